package fleet

import (
	"context"
	"fmt"
	"time"

	"bridle/internal/ledger"
)

// lookEvery is how often a client asks for news.
const lookEvery = 400 * time.Millisecond

// A follower reports each of a run's events once. Most come twice: in a heartbeat, and when their activity has ended.
type follower struct {
	handle
	report func(ledger.Event)
	told   int
	seen   map[sighting]bool
	cutOff bool
}

// A sighting tells one event from another.
type sighting struct {
	time          int64
	task, message string
}

// follow reports a run's events until it ends, through any outage of the server.
func (h handle) follow(ctx context.Context, report func(ledger.Event)) (course, error) {
	f := &follower{handle: h, report: report, seen: map[sighting]bool{}}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan course, 1)
	go func() {
		defer stop()
		for {
			if run, err := h.result(waiting); err == nil {
				ended <- run
				return
			} else if pause(waiting, time.Second) != nil {
				return
			}
		}
	}()
	for pause(waiting, lookEvery) == nil {
		f.look(waiting)
	}
	select {
	case run := <-ended:
		run.Events = run.since(f.told)
		f.catchUp(run)
		return run, nil
	default:
		return course{}, ctx.Err()
	}
}

// look reads the heartbeats before it asks the run, so that no event comes ahead of those of an activity that has ended.
func (f *follower) look(ctx context.Context) {
	described, err := f.describe(ctx)
	if cutOff := err != nil; cutOff != f.cutOff && ctx.Err() == nil {
		if f.cutOff = cutOff; cutOff {
			f.report(ledger.Event{Time: time.Now(), Kind: ledger.Warning, Message: "Temporal does not answer; the run goes on when it does"})
		}
	}
	if err != nil {
		return
	}
	run, err := f.progress(ctx, f.told)
	if err != nil {
		return
	}
	f.catchUp(run)
	for _, flight := range flights(described) {
		f.show(flight.events)
	}
}

func (f *follower) catchUp(run course) {
	if missed := run.Told - len(run.Events) - f.told; missed > 0 {
		f.report(ledger.Event{Time: time.Now(), Kind: ledger.Notice, Message: fmt.Sprintf("%d earlier events are not shown", missed)})
	}
	f.show(run.Events)
	f.told = max(f.told, run.Told)
}

func (f *follower) show(events []ledger.Event) {
	for _, event := range events {
		key := sighting{event.Time.UnixNano(), event.Task, event.Message}
		// Each activity warns afresh of what a local run would say once.
		if event.Kind == ledger.Warning {
			key = sighting{message: event.Message}
		}
		if !f.seen[key] {
			f.seen[key] = true
			f.report(event)
		}
	}
}
