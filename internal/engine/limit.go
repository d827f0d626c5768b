package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/task"
	"bridle/internal/text"
)

// ErrLimit marks a stop at one of the user's own limits.
var ErrLimit = errors.New("stopped at a limit")

// deadlineMemory is how long after an --until time a restart still means that same moment, and not tomorrow's.
const deadlineMemory = 6 * time.Hour

// deadline returns the moment that a time of day stands for after the previous run, if there was one.
func deadline(until string, previous *ledger.Run, now time.Time) time.Time {
	if previous == nil {
		return Deadline(until, "", time.Time{}, now)
	}
	return Deadline(until, previous.Settings.Until, previous.Deadline, now)
}

// Deadline returns the moment that a time of day stands for, or zero for none. The last run had lastUntil, which stood for last.
func Deadline(until, lastUntil string, last, now time.Time) time.Time {
	clock, err := time.Parse("15:04", until)
	if err != nil {
		return time.Time{}
	}
	if lastUntil == until && now.Before(last.Add(deadlineMemory)) {
		return last
	}
	moment := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
	if now.Sub(moment) >= time.Minute {
		moment = moment.AddDate(0, 0, 1)
	}
	return moment
}

// spend returns what counts against a scope's limits. A mirror's ledger has totals only of its own calls, so there the fleet says.
func (p *Project) spend(scope ledger.Scope) (task.Usage, error) {
	if p.Dispatched {
		return cmp.Or(p.Standing, &Standing{}).Spend, nil
	}
	return p.ledger.Spend(scope)
}

// checkLimits is asked before every launch of an agent.
func (s *Session) checkLimits() error {
	spent, err := s.spend(s.run.Scope)
	if err != nil {
		return err
	}
	// After the first launch, the calls without a price may be this run's own, which are still under way.
	first := !s.limitsAsked
	s.limitsAsked = true
	if calls := spent[task.Unmetered]; first && calls > 0 && slices.ContainsFunc(task.Units()[1:], func(unit task.Unit) bool { return s.Settings.Spend[unit] > 0 }) {
		s.warn("an earlier run was killed during %s; what that cost is unknown, and the limits do not count it", text.Count(int(calls), "call"))
	}
	return s.limits().Reached(time.Now(), spent)
}

// Limits are the user's own bounds on a run. Their methods read no clock, so a fleet's workflow holds them too.
type Limits struct {
	Spend         task.Usage    `json:"spend,omitempty"`
	MaxIterations int           `json:"max_iterations,omitempty"`
	RateLimitWait time.Duration `json:"rate_limit_wait,omitempty"`
	Until         string        `json:"until,omitempty"`
	Deadline      time.Time     `json:"deadline,omitzero"`
}

// LimitsOf returns those of some settings, whose --until stands for deadline.
func LimitsOf(settings *config.Settings, deadline time.Time) Limits {
	return Limits{Spend: settings.Spend, MaxIterations: settings.MaxIterations, RateLimitWait: settings.RateLimitWait, Until: settings.Until, Deadline: deadline}
}

// limits returns none for an errand, whose run holds them.
func (s *Session) limits() Limits {
	if s.errand != nil {
		return Limits{}
	}
	return LimitsOf(s.Settings, s.run.Deadline)
}

// Reached returns the limit that the time or an amount of spend has reached, if any.
func (l Limits) Reached(now time.Time, spent task.Usage) error {
	if !l.Deadline.IsZero() && !now.Before(l.Deadline) {
		return fault.New(fault.Failed, "%w: it is past %s", ErrLimit, l.Until).Try("run again with a later --until, or with --until none")
	}
	for _, unit := range task.Units() {
		// Sums of prices are not exact in binary.
		if limit, set := l.Spend[unit]; set && spent[unit] >= limit-1e-9 {
			return fault.New(fault.Failed, "%w: %s used, and limits.%s is %g", ErrLimit, unit.Format(spent[unit]), unit, limit).
				Try("raise it in bridle.yaml, or count from zero with --reset")
		}
	}
	return nil
}

// Iterations refuses one more attempt after so many, if that would pass the limit.
func (l Limits) Iterations(begun int) error {
	if l.MaxIterations > 0 && begun >= l.MaxIterations {
		return fault.New(fault.Failed, "%w: --max-iterations is %d", ErrLimit, l.MaxIterations).Try("run the same command to carry on")
	}
	return nil
}

// unheld says which of the limits an agent could never reach.
func (p *Project) unheld(name string) (warnings []string) {
	for _, unit := range task.Units() {
		if _, limited := p.Settings.Spend[unit]; limited && !slices.Contains(agent.Reports(name), unit) {
			warnings = append(warnings, cannotHold(unit, name))
		}
	}
	return warnings
}

func cannotHold(unit task.Unit, name string) string {
	return fmt.Sprintf("limits.%s cannot hold: the agent (%s) does not report it; limits.prompts always can", unit, name)
}

// ForgetSpend makes the limits of the session's scope count from zero.
func (s *Session) ForgetSpend() error { return s.store.ForgetSpend(s.run.Scope) }
