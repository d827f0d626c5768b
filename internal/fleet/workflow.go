package fleet

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/task"
)

const (
	// keptEvents bounds the events that wait for a client.
	keptEvents = 400
	// maxHistorySize is a fifth of what Temporal allows.
	maxHistorySize = 10 << 20
	// maxPleas leaves room, in the 2,000 updates that Temporal allows, to turn away each activity that is then under way.
	maxPleas = 900
)

// A conductor is the workflow. It decides nothing about tasks: the engine says what each is due, and
// the conductor hands that to a task queue. A change to what it asks of Temporal needs workflow.GetVersion.
type conductor struct {
	course
	queue queue
	// work is the context of the activities that a cancel ends.
	work     workflow.Context
	stopWork workflow.CancelFunc
	// flights holds what each activity under way has spent.
	flights map[string]task.Usage
	waits   map[engine.Route]*engine.Patience
	pleas   int

	changed, surveying, landing bool
}

func conduct(ctx workflow.Context, run course) (course, error) {
	c := &conductor{
		course: run, queue: queue(workflow.GetInfo(ctx).TaskQueueName),
		flights: map[string]task.Usage{}, waits: map[engine.Route]*engine.Patience{},
	}
	c.work, c.stopWork = workflow.WithCancel(ctx)
	// Temporal's own cancellation is taken as a cancel, which still has to conclude the run.
	steady, _ := workflow.NewDisconnectedContext(ctx)
	if err := c.listen(ctx, steady); err != nil {
		return c.course, err
	}
	if c.Started.IsZero() {
		c.Started = workflow.Now(steady)
		c.open(steady)
	}
	for !c.Preflight {
		c.changed = false
		outgrown := c.outgrown(steady)
		if !outgrown {
			c.dispatch(steady)
		}
		switch {
		case len(c.flights) > 0 || !outgrown && len(c.Seats) > 0:
			c.await(steady)
		case outgrown:
			c.drainSignals(steady)
			return c.course, workflow.NewContinueAsNewError(steady, runWorkflow, c.course)
		case c.conclude(steady):
			c.Ended = workflow.Now(steady)
			return c.course, nil
		}
	}
	return c.course, nil
}

// outgrown reports whether the workflow has to continue as new. Activities cannot be carried over, so it first lets them end.
func (c *conductor) outgrown(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > c.History || info.GetCurrentHistorySize() > maxHistorySize || c.pleas > maxPleas
}

// await returns when something has changed, or a rate limit has ended. That wait is a durable timer.
func (c *conductor) await(ctx workflow.Context) {
	var soonest time.Duration
	for _, s := range c.Seats {
		if wait := c.pausedFor(ctx, s.Agent); s.Activity == "" && s.Launches && wait > 0 && (soonest == 0 || wait < soonest) {
			soonest = wait
		}
	}
	// The context is never cancelled, so neither wait can fail.
	if changed := func() bool { return c.changed }; soonest > 0 {
		_, _ = workflow.AwaitWithTimeout(ctx, soonest, changed)
	} else {
		_ = workflow.Await(ctx, changed)
	}
}

// dispatch starts every activity that is due.
func (c *conductor) dispatch(ctx workflow.Context) {
	// After a stop, what is proven still lands. The rest is kept on the remote for the next run.
	c.Seats = slices.DeleteFunc(c.Seats, func(s *seat) bool {
		return s.Activity == "" && (c.Cancelled || c.Stopped != nil && s.Launches)
	})
	var ready []*seat
	turns, working := 0, 0
	for _, s := range c.Seats {
		if s.Due == engine.Turn {
			if turns++; s.Activity != "" {
				working++
			}
		}
	}
	for _, s := range c.Seats {
		switch {
		case s.Activity != "" || s.Launches && c.pausedFor(ctx, s.Agent) > 0:
		case s.Due == engine.Turn && working < c.Jobs:
			working++
			c.carry(ctx, attemptActivity, c.queue.attempts(s.Agent), []*seat{s})
		case s.Due == engine.Landing && !c.landing && (len(ready) == 0 || ready[0].Agent == s.Agent):
			ready = append(ready, s)
		}
	}
	if len(ready) > 0 {
		c.carry(ctx, landActivity, c.queue.landings(ready[0].Agent), ready)
	}
	// With one job, a task starts from the commit of the one before it, as in a local run.
	if c.Jobs == 1 {
		turns = len(c.Seats)
	}
	if room := engine.Room(c.Jobs, c.Jobs-turns, len(c.Seats)); room > 0 && !c.Surveyed && !c.surveying && !c.over() && (!c.Once || len(c.Seats) == 0) {
		c.survey(ctx, room)
	}
}

// over reports whether the run takes no more tasks.
func (c *conductor) over() bool { return c.Cancelled || c.Stopped != nil || c.Once && c.First != "" }

func (c *conductor) open(ctx workflow.Context) {
	c.start(ctx, c.work, openActivity, c.queue.landings(engine.AnyWorker), request{}, func(answer result) { c.Before = answer.Before })
	c.settle(ctx)
}

func (c *conductor) survey(ctx workflow.Context, most int) {
	if c.Once {
		most = 1
	}
	c.surveying, c.Surveyed = true, true
	c.start(ctx, c.work, surveyActivity, c.queue.landings(engine.AnyWorker), request{Keys: keys(c.Seats), Most: most}, func(answer result) {
		c.surveying = false
		if err := engine.SameFailure(c.Failures); err != nil && len(answer.Tasks) > 0 {
			c.stop(err)
		}
		for _, next := range answer.Tasks {
			c.Seats = append(c.Seats, &seat{Handover: next})
		}
	})
}

// carry has one activity take some tasks as far as it can.
func (c *conductor) carry(ctx workflow.Context, name, queue string, seats []*seat) {
	lands := name == landActivity
	c.landing = c.landing || lands
	id := c.start(ctx, c.work, name, queue, request{Keys: keys(seats), Begun: seats[0].Begun}, func(answer result) {
		c.landing, c.Surveyed = c.landing && !lands, false
		if answer.Refusal != nil {
			c.refused(ctx, *answer.Refusal)
		} else if c.pausedFor(ctx, seats[0].Agent) == 0 {
			delete(c.waits, seats[0].Agent)
		}
		for _, s := range seats {
			c.handOver(s, answer)
		}
		for _, h := range answer.Tasks {
			if h.Finished != nil {
				c.tell(ctx, *h.Finished)
				c.First, c.Failures = cmp.Or(c.First, h.Key), engine.RecentFailures(append(c.Failures, h.Failure))
			}
		}
	})
	for _, s := range seats {
		s.Activity, s.Begun = id, true
	}
}

// handOver takes a task back from an activity. After any trouble the task is left to the next run, so nothing goes round for ever.
func (c *conductor) handOver(s *seat, answer result) {
	s.Activity, s.Due = "", engine.Nothing
	if at := slices.IndexFunc(answer.Tasks, func(h engine.Handover) bool { return h.Key == s.Key }); at >= 0 {
		s.Handover = answer.Tasks[at]
	}
	if s.Due == engine.Nothing || answer.Trouble != nil {
		c.Seats = slices.DeleteFunc(c.Seats, func(other *seat) bool { return other == s })
	}
}

// conclude sweeps the finished list, and reports whether the run is over.
func (c *conductor) conclude(ctx workflow.Context) (over bool) {
	ask := request{Started: c.Started, Halted: c.Cancelled || c.Stopped != nil && !c.Stopped.Limit, Spent: c.Spent}
	if ask.Stopped = c.Stopped; c.Cancelled {
		ask.Stopped = &trouble{Message: engine.Interrupted}
	}
	if c.Once && c.First != "" {
		ask.Keys = []string{c.First}
	}
	work, again := c.work, false
	if c.Cancelled {
		work = ctx
	}
	ask.Last, c.Surveyed = c.over(), true
	c.start(ctx, work, concludeActivity, c.queue.landings(engine.AnyWorker), ask, func(answer result) { again, c.Left = answer.Again, answer.Left })
	c.settle(ctx)
	// A person may have decided something meanwhile.
	c.drainSignals(ctx)
	c.Surveyed = c.Surveyed && !again
	return c.Surveyed || c.over()
}

func (c *conductor) settle(ctx workflow.Context) {
	_ = workflow.Await(ctx, func() bool { return len(c.flights) == 0 }) // the context is never cancelled
}

func (c *conductor) stop(err error) {
	c.Stopped = cmp.Or(c.Stopped, troubleOf(err))
	c.changed = true
}

// tell keeps events for the client.
func (c *conductor) tell(ctx workflow.Context, events ...ledger.Event) {
	for _, event := range events {
		if event.Time.IsZero() {
			event.Time = workflow.Now(ctx)
		}
		c.Events, c.Told = append(c.Events, event), c.Told+1
	}
	c.Events = c.Events[max(len(c.Events)-keptEvents, 0):]
}

func keys(seats []*seat) (all []string) {
	for _, s := range seats {
		all = append(all, s.Keys()...)
	}
	return all
}
