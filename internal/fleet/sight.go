package fleet

import (
	"context"
	"slices"
	"time"

	"bridle/internal/engine"
	"bridle/internal/fault"
)

// A sight is what Temporal knows of a branch's newest run. It is zero if it knows of none.
type sight struct {
	course
	running bool
	aloft   []flight
}

func (d *desk) look(ctx context.Context) (seen sight, err error) {
	if err := d.connect(ctx); err != nil {
		return seen, err
	}
	described, err := d.describe(ctx)
	switch {
	case described == nil:
	case !live(described):
		seen.course, err = d.result(ctx)
	default:
		if seen.course, err = d.progress(ctx, 0); err != nil {
			err = fault.Refuse("a run is under way, but no worker answers for it").Try("start `bridle-fleet worker`")
		}
		seen.aloft, seen.running = flights(described), true
	}
	return seen, err
}

func (s sight) standing() engine.Standing {
	standing := engine.Standing{Started: s.Started, Ended: s.Ended, Running: s.running, RunSpend: s.Spent, InHand: map[string]string{}}
	switch {
	case s.Cancelled:
		standing.Stopped = engine.Interrupted
	case s.Stopped != nil:
		standing.Stopped = s.Stopped.Message
	}
	for _, seat := range s.Seats {
		for _, key := range seat.Keys() {
			standing.InHand[key] = s.whereabouts(seat)
		}
	}
	return standing
}

// whereabouts says who has a task, or what it waits for.
func (s sight) whereabouts(seat *seat) string {
	at := slices.IndexFunc(s.aloft, func(f flight) bool { return f.id == seat.Activity })
	if at < 0 {
		if until := s.Pauses[seat.Agent]; seat.Launches && time.Now().Before(until) {
			return "waits for its provider, until " + until.Local().Format(time.TimeOnly)
		}
		return "waits for its turn"
	}
	switch f := s.aloft[at]; {
	case f.machine != "" && len(f.events) > 0:
		return "on " + f.machine + ": " + f.events[len(f.events)-1].Message
	case f.machine != "":
		return "on " + f.machine
	case seat.Agent != engine.AnyWorker:
		return "waits for a worker that has " + seat.Agent.Words()
	}
	return "waits for a worker"
}
