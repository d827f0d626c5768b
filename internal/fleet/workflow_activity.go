package fleet

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"bridle/internal/fault"
	"bridle/internal/task"
	"bridle/internal/text"
)

const (
	// tries is how often one piece of work is handed out before the run stops.
	tries = 10
	// lastTries is for the conclusion of a run that has stopped already, most likely for what would fail again.
	lastTries = 3
	// longestActivity only satisfies Temporal. The engine bounds agents and checks, and heartbeats bound silence.
	longestActivity = 7 * 24 * time.Hour
)

// start runs an activity in the context work, and returns its id. Then gets its answer, which is empty if it has none.
func (c *conductor) start(ctx, work workflow.Context, name, queue string, ask request, then func(result)) (id string) {
	c.Activities++
	id = fmt.Sprintf("%s-%d", name, c.Activities)
	ask.Branch, ask.Order, ask.Exhausted = c.Branch, c.Order, c.Exhausted
	c.flights[id] = task.Usage{}
	retries := &temporal.RetryPolicy{InitialInterval: time.Second / 2, MaximumInterval: 5 * time.Minute, BackoffCoefficient: 2.5, MaximumAttempts: tries}
	if ask.Halted {
		retries.MaximumAttempts = lastTries
	}
	future := workflow.ExecuteActivity(workflow.WithActivityOptions(work, workflow.ActivityOptions{
		ActivityID: id, TaskQueue: queue, StartToCloseTimeout: longestActivity, HeartbeatTimeout: c.Heartbeat,
		// A cancelled activity gets to push its work.
		WaitForCancellation: true,
		RetryPolicy:         retries,
	}), name, ask)
	workflow.Go(ctx, func(ctx workflow.Context) {
		var answer result
		if err := future.Get(ctx, &answer); err != nil && !c.Cancelled {
			answer.Trouble = troubleOf(gaveUp(err))
		}
		c.charge(id, answer.Spent)
		c.Spent = c.Spent.Plus(c.flights[id])
		delete(c.flights, id)
		c.tell(ctx, answer.Events...)
		if answer.Trouble != nil && (c.Stopped == nil || c.Stopped.Limit) {
			c.Stopped = answer.Trouble
		}
		then(answer)
		c.changed = true
	})
	return id
}

func gaveUp(err error) error {
	cause := "each worker that took it fell silent"
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		cause = text.Line(failure.Message(), 600)
	}
	return fault.Refuse("the fleet gave up a piece of work after %d tries: %s", tries, cause).Try("see the workers' output, and run the same command")
}
