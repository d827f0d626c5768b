package fleet

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"bridle/internal/ledger"
)

// listen answers workers and clients. Of the two contexts, only ctx ends when Temporal cancels the workflow.
func (c *conductor) listen(ctx, steady workflow.Context) error {
	workflow.Go(steady, func(steady workflow.Context) {
		ctx.Done().Receive(steady, nil)
		c.cancel()
	})
	workflow.Go(steady, func(steady workflow.Context) {
		for signals := c.signals(steady); ; {
			signals.Select(steady)
		}
	})
	return cmp.Or(workflow.SetUpdateHandler(steady, permitUpdate, c.permit), workflow.SetQueryHandler(steady, progressQuery, c.progress))
}

// signals takes a cancel, and word of an accept, retry or skip. The decision itself is on the remote.
func (c *conductor) signals(ctx workflow.Context) workflow.Selector {
	on := func(do func()) func(workflow.ReceiveChannel, bool) {
		return func(signal workflow.ReceiveChannel, _ bool) {
			signal.ReceiveAsync(nil)
			do()
		}
	}
	return workflow.NewSelector(ctx).
		AddReceive(workflow.GetSignalChannel(ctx, cancelSignal), on(c.cancel)).
		AddReceive(workflow.GetSignalChannel(ctx, decidedSignal), on(func() { c.Surveyed, c.changed, c.Failures = false, true, nil }))
}

// drainSignals keeps a signal from being lost when the workflow ends.
func (c *conductor) drainSignals(ctx workflow.Context) {
	for signals := c.signals(ctx); signals.HasPending(); {
		signals.Select(ctx)
	}
}

func (c *conductor) cancel() {
	c.Cancelled, c.changed = true, true
	c.stopWork()
}

// progress returns the run, without the events that the asker has been told.
func (c *conductor) progress(told int) (course, error) {
	now := c.course
	now.Spent, now.Events = c.spentSoFar(), c.since(told)
	return now, nil
}

func (c *course) since(told int) []ledger.Event {
	return c.Events[len(c.Events)-min(max(c.Told-told, 0), len(c.Events)):]
}
