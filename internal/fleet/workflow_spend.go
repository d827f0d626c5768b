package fleet

import (
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"bridle/internal/engine"
	"bridle/internal/task"
)

// permit is asked before every launch of an agent, anywhere. The prompt is counted before it is sent,
// so the limit on prompts is exact, and a worker that dies cannot hide one.
func (c *conductor) permit(ctx workflow.Context, asked plea) (bool, error) {
	at := slices.IndexFunc(c.Seats, func(s *seat) bool { return s.Activity == asked.Activity && slices.Contains(s.Keys(), asked.Key) })
	if c.pleas++; at < 0 || c.pleas > maxPleas {
		return false, nil
	}
	s := c.Seats[at]
	c.charge(asked.Activity, asked.Spent)
	if c.Cancelled || c.Stopped != nil || c.pausedFor(ctx, asked.Agent) > 0 {
		return false, nil
	}
	begins := asked.Writes && s.Counted != asked.Attempt
	err := c.Limits.Reached(workflow.Now(ctx), c.Before.Plus(c.spentSoFar()))
	if err == nil && begins {
		err = c.Limits.Iterations(c.Attempts)
	}
	if err != nil {
		c.stop(err)
		return false, nil
	}
	if begins {
		c.Attempts, s.Counted = c.Attempts+1, asked.Attempt
	}
	c.flights[asked.Activity][task.Prompts]++
	return true, nil
}

// charge takes an activity's own running total. Prompts are left out, since permits count those.
func (c *conductor) charge(activity string, spent task.Usage) {
	for _, unit := range task.Units() {
		if amount, reported := spent[unit]; reported && unit != task.Prompts {
			c.flights[activity][unit] = max(c.flights[activity][unit], amount)
		}
	}
}

// spentSoFar includes the activities that are under way. It adds in a fixed order, so that a replay rounds alike.
func (c *conductor) spentSoFar() task.Usage {
	spent := c.Spent.Plus(nil)
	for _, id := range slices.Sorted(maps.Keys(c.flights)) {
		spent = spent.Plus(c.flights[id])
	}
	return spent
}

// pausedFor returns what is left of an agent's rate limit.
func (c *conductor) pausedFor(ctx workflow.Context, agent engine.Route) time.Duration {
	return max(c.Pauses[agent].Sub(workflow.Now(ctx)), 0)
}

// refused pauses an agent on every worker, turns to the fallback, or stops the run, as a local run would.
func (c *conductor) refused(ctx workflow.Context, refusal engine.Refusal) {
	now := workflow.Now(ctx)
	// Workers that were turned away together share one wait.
	if until := c.Pauses[refusal.Agent]; until.After(now) && !refusal.RetryAt.After(until) {
		return
	}
	if c.waits[refusal.Agent] == nil {
		c.waits[refusal.Agent] = new(engine.Patience)
	}
	useFallback, event, err := c.Limits.Answer(refusal, c.waits[refusal.Agent], now)
	switch {
	case err != nil:
		c.stop(err)
	case useFallback && slices.Contains(c.Exhausted, refusal.Agent):
	case useFallback:
		c.Exhausted = append(c.Exhausted, refusal.Agent)
		c.tell(ctx, event)
	default:
		if c.Pauses == nil {
			c.Pauses = map[engine.Route]time.Time{}
		}
		c.Pauses[refusal.Agent] = event.Until
		c.tell(ctx, event)
	}
}
