package engine

import (
	"context"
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

// errLimit marks a stop at one of the user's own limits.
var errLimit = errors.New("stopped at a limit")

// deadlineMemory is how long after an --until time a restart still means that same moment, and not tomorrow's.
const deadlineMemory = 6 * time.Hour

// deadline returns the moment that a time of day stands for, or zero for none.
func deadline(until string, previous *ledger.Run, now time.Time) time.Time {
	clock, err := time.Parse("15:04", until)
	if err != nil {
		return time.Time{}
	}
	if previous != nil && previous.Settings.Until == until && now.Before(previous.Deadline.Add(deadlineMemory)) {
		return previous.Deadline
	}
	moment := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
	if now.Sub(moment) >= time.Minute {
		moment = moment.AddDate(0, 0, 1)
	}
	return moment
}

// checkLimits is asked before every launch of an agent.
func (s *Session) checkLimits() error {
	spent, err := s.store.Spend(s.run.Scope)
	if err != nil {
		return err
	}
	// After the first launch, the calls without a price may be this run's own, which are still under way.
	first := !s.limitsAsked
	s.limitsAsked = true
	if calls := spent[task.Unmetered]; first && calls > 0 && slices.ContainsFunc(task.Units()[1:], func(unit task.Unit) bool { return s.Settings.Spend[unit] > 0 }) {
		s.warn("an earlier run was killed during %s; what that cost is unknown, and the limits do not count it", text.Count(int(calls), "call"))
	}
	return s.reached(s.run.Deadline, spent)
}

// reached returns the limit that a deadline or an amount of spend has reached, if any.
func (p *Project) reached(deadline time.Time, spent task.Usage) error {
	if !deadline.IsZero() && !time.Now().Before(deadline) {
		return fault.New(fault.Failed, "%w: it is past %s", errLimit, p.Settings.Until).Try("run again with a later --until, or with --until none")
	}
	for _, unit := range task.Units() {
		// Sums of prices are not exact in binary.
		if limit, set := p.Settings.Spend[unit]; set && spent[unit] >= limit-1e-9 {
			return fault.New(fault.Failed, "%w: %s used, and limits.%s is %g", errLimit, unit.Format(spent[unit]), unit, limit).
				Try("raise it in bridle.yaml, or count from zero with --reset")
		}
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

// A patience tracks one call's waits for a provider.
type patience struct {
	waited time.Duration
	// backoff is the last wait that the provider gave no time for.
	backoff time.Duration
	// least doubles with every wait, so that a reset time that is always a moment away cannot cause a launch a second.
	least time.Duration
}

// next returns how long to wait after an outcome, and false if waiting is of no use or would pass the cap.
func (p *patience) next(outcome agent.Outcome, limit time.Duration) (time.Duration, bool) {
	const firstBackoff, longestBackoff = 15 * time.Second, 10 * time.Minute
	p.least = min(max(2*p.least, time.Second), longestBackoff)
	wait := max(time.Until(outcome.RetryAt), p.least)
	if outcome.RetryAt.IsZero() {
		if outcome.Ending == agent.Quota {
			return 0, false
		}
		p.backoff = min(max(2*p.backoff, firstBackoff), longestBackoff)
		wait = p.backoff
	}
	if p.waited+wait > limit {
		return 0, false
	}
	p.waited += wait
	return wait, true
}

// A pause keeps every task from launching an agent that its provider has turned away.
type pause struct {
	ledger.Event
	// final is set where waiting is of no use.
	final error
}

func pauseKey(choice config.Agent) string { return choice.Name + choice.Command }

// wait pauses an agent, for this task and for every other.
func (s *Session) wait(ctx context.Context, choice config.Agent, name string, outcome agent.Outcome, wait time.Duration) error {
	// The wall clock goes on while a laptop sleeps, and timers do not.
	until := time.Now().Add(wait).Round(0)
	if at := s.run.Deadline; !at.IsZero() && at.Before(until) {
		until = at
	}
	if paused := s.pauses[pauseKey(choice)]; until.After(paused.Until) {
		paused.Event = ledger.Event{
			Kind: ledger.Wait, Until: until, Detail: outcome.Detail,
			Message: fmt.Sprintf("%s %s; trying again at %s", name, unavailable(outcome), until.Format(time.TimeOnly)),
		}
		s.pauses[pauseKey(choice)] = paused
	}
	_, err := s.sitOut(ctx, choice)
	return err
}

// giveUp keeps the run's other workers from launching an agent that will not be back in time.
func (s *Session) giveUp(choice config.Agent, why error) error {
	if s.worker > 0 {
		s.pauses[pauseKey(choice)] = pause{final: why}
	}
	return why
}

// sitOut waits for the end of an agent's pause, and reports whether there was one.
func (s *Session) sitOut(ctx context.Context, choice config.Agent) (waited bool, err error) {
	paused := s.pauses[pauseKey(choice)]
	if paused.final != nil || !time.Now().Before(paused.Until) {
		return false, paused.final
	}
	s.Emit(paused.Event)
	defer s.aside()()
	for time.Now().Before(paused.Until) {
		select {
		case <-ctx.Done():
			return true, ctx.Err()
		case <-time.After(min(time.Until(paused.Until), 10*time.Second)):
		}
	}
	return true, nil
}

func unavailable(outcome agent.Outcome) string {
	switch outcome.Ending {
	case agent.Quota:
		return "has used up its quota"
	case agent.Overloaded:
		return "cannot reach its provider"
	}
	return "is rate limited"
}

func comeBack(name string, outcome agent.Outcome) error {
	when := "later"
	if !outcome.RetryAt.IsZero() {
		when = "after " + outcome.RetryAt.Local().Format("2006-01-02 15:04 MST")
	} else if outcome.Ending == agent.Quota {
		when = "when the quota has been renewed"
	}
	return fault.New(fault.Waiting, "%s %s (%s)", name, unavailable(outcome), outcome.Detail).Try("run the same command %s; no attempt was used", when)
}
