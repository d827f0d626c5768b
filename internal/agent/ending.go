package agent

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"bridle/internal/proc"
	"bridle/internal/text"
)

// TurnedAway reports the endings at which a prompt that got no reply was never served.
func (e Ending) TurnedAway() bool {
	return e == RateLimited || e == Quota || e == Unauthenticated || e == Overloaded || e == Unusable
}

func (c *call) end(ending Ending, detail string) {
	c.out.Ending, c.out.Detail = ending, text.Line(detail, maxDetail)
}

func (c *call) endWith(f *failure) {
	c.end(f.ending, f.message)
	c.out.RetryAt = f.retryAt
	if f.unexplainedRefusal() && !c.worked { // Another attempt would be refused too, and the task is not at fault.
		c.out.Ending = Unusable
		c.out.Cure = "the provider refused the request: check your account with it, the model's name and the agent's own settings"
	}
}

// stopped ends the call if it was Bridle that stopped the process, and reports whether it was.
func (c *call) stopped(result proc.Result) bool {
	asleep := c.pending != nil && c.pending.ending.TurnedAway()
	switch {
	case c.abandoned:
		c.endWith(c.failed)
	case result.Ending == proc.Exited:
		return false
	case result.Ending == proc.Cancelled:
		c.end(Cancelled, "stopped on request")
	case asleep && (result.Ending == proc.WentIdle || !c.worked):
		c.endWith(c.pending)
	case result.Ending == proc.WentIdle:
		c.end(Hung, fmt.Sprintf("no sign of work for %s", c.IdleTimeout))
	default:
		c.end(Hung, fmt.Sprintf("still running after %s", c.Timeout))
	}
	return true
}

// conclude decides how a CLI's run ended. Exit 0 alone is never enough to have finished.
func (c *call) conclude(result proc.Result) {
	c.endMessage()
	switch {
	case c.stopped(result):
	case c.sessionLost():
		c.end(Crashed, "the agent no longer has session "+c.Session)
		c.out.Session, c.out.SessionLost, c.Billed = "", true, nil
	case c.failed != nil:
		c.endWith(c.failed)
	case c.completed && result.Code == 0:
		c.end(Finished, "")
	case !c.started && result.Code != 0 && result.Code < 128:
		c.endWith(c.startFailure())
	default:
		c.end(Crashed, "it ended without completing its turn, "+c.exitDetail())
	}
}

func (c *call) sessionLost() bool {
	said := c.stderr.String()
	if c.failed != nil {
		said += c.failed.message
	}
	return c.Session != "" && !c.worked && !c.completed && mentions(said, "no conversation found", "no rollout found",
		"session not found", "no session", "error resuming session")
}

// startFailure explains an exit before the first event. No model has spoken, so stderr is the CLI's own.
func (c *call) startFailure() *failure {
	f := classify(0, c.complaint(), time.Time{})
	if f.ending == Crashed || f.ending == ContextFull {
		f.ending = Unusable
	}
	f.message = c.exitDetail()
	return f
}

func (c *call) exitDetail() string {
	return strings.TrimSuffix(fmt.Sprintf("exit %d: %s", c.out.ExitCode, c.complaint()), ": ")
}

// complaint returns the line of stderr that best explains an exit: the last that names an error, or else the last.
func (c *call) complaint() string {
	var last, lastError string
	for line := range strings.Lines(text.Plain(c.stderr.String())) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "at ") {
			continue
		}
		if last = line; mentions(line, "error", "unknown argument") {
			lastError = line
		}
	}
	return cmp.Or(lastError, last)
}

// prescribe adds the cure for a fault of the environment, unless the adapter knew a better one.
func (c *call) prescribe(name, login string) {
	cures := map[Ending]string{
		Unauthenticated: login,
		Quota:           "add credit or wait for the plan to renew, or use another agent",
		Overloaded:      "check the network and the provider's status, then run again",
		Unusable:        fmt.Sprintf("check the model's name and %s's own settings, and run `bridle doctor`", name),
	}
	c.out.Cure = cmp.Or(c.out.Cure, cures[c.out.Ending])
}
