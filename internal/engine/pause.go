package engine

import (
	"context"
	"fmt"
	"time"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
)

// A Refusal is a provider's turning an agent away for the time being.
type Refusal struct {
	Agent   Route        `json:"agent"`
	Name    string       `json:"name"`
	Ending  agent.Ending `json:"ending"`
	Detail  string       `json:"detail,omitempty"`
	RetryAt time.Time    `json:"retry_at,omitzero"`
	// HasFallback is set if another agent could take over.
	HasFallback bool `json:"has_fallback,omitempty"`
}

func (r *Refusal) Error() string {
	switch r.Ending {
	case agent.Quota:
		return r.Name + " has used up its quota"
	case agent.Overloaded:
		return r.Name + " cannot reach its provider"
	}
	return r.Name + " is rate limited"
}

// Patience tracks the waits for a provider since it last answered.
type Patience struct {
	waited time.Duration
	// backoff is the last wait that the provider gave no time for.
	backoff time.Duration
	// least doubles with every wait, so that a reset time that is always a moment away cannot cause a launch a second.
	least time.Duration
}

// next returns how long to wait after a refusal, and false if waiting is of no use or would pass the cap.
func (p *Patience) next(refusal Refusal, limit time.Duration, now time.Time) (time.Duration, bool) {
	const firstBackoff, longestBackoff = 15 * time.Second, 10 * time.Minute
	p.least = min(max(2*p.least, time.Second), longestBackoff)
	wait := max(refusal.RetryAt.Sub(now), p.least)
	if refusal.RetryAt.IsZero() {
		if refusal.Ending == agent.Quota {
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

// Answer decides between the fallback agent, a wait until the event says, and an error that ends the run.
func (l Limits) Answer(refusal Refusal, waits *Patience, now time.Time) (useFallback bool, event ledger.Event, err error) {
	wait, worthIt := waits.next(refusal, l.RateLimitWait, now)
	if refusal.HasFallback && (refusal.Ending == agent.Quota || !worthIt) {
		*waits = Patience{}
		return true, ledger.Event{Kind: ledger.Warning, Message: refusal.Error() + "; going on with the fallback agent"}, nil
	}
	if !worthIt {
		return false, event, refusal.comeBack()
	}
	// The wall clock goes on while a laptop sleeps, and timers do not.
	until := now.Add(wait).Round(0)
	if !l.Deadline.IsZero() && l.Deadline.Before(until) {
		until = l.Deadline
	}
	message := fmt.Sprintf("%s; trying again at %s", refusal.Error(), until.Local().Format(time.TimeOnly))
	return false, ledger.Event{Kind: ledger.Wait, Until: until, Detail: refusal.Detail, Message: message}, nil
}

func (r *Refusal) comeBack() error {
	when := "later"
	if !r.RetryAt.IsZero() {
		when = "after " + r.RetryAt.Local().Format("2006-01-02 15:04 MST")
	} else if r.Ending == agent.Quota {
		when = "when the quota has been renewed"
	}
	return fault.New(fault.Waiting, "%s (%s)", r.Error(), r.Detail).Try("run the same command %s; no attempt was used", when)
}

// A pause keeps every task from launching an agent that its provider has turned away.
type pause struct {
	ledger.Event
	// final is set where waiting is of no use.
	final error
}

func pauseKey(choice config.Agent) string { return choice.Name + choice.Command }

// turnedAway deals with a refusal of the choice that a call had come to. With no error, the call is made again.
func (s *Session) turnedAway(ctx context.Context, a Assignment, choice config.Agent, refusal Refusal, waits *Patience) error {
	primary := pauseKey(s.Settings.AgentFor(a.Role))
	// Another worker has turned to the fallback since this call was launched.
	if s.exhausted[primary] && choice != s.Settings.Fallback {
		return nil
	}
	refusal.Agent, refusal.HasFallback = routeOf(choice), s.Settings.Fallback.Chosen() && !s.exhausted[primary]
	// A fleet's run answers for all its workers.
	if s.errand != nil {
		return fault.New(fault.Waiting, "%w", &refusal)
	}
	useFallback, event, err := s.limits().Answer(refusal, waits, time.Now())
	switch {
	case err != nil:
		// The run's other workers are not to launch an agent that will not be back in time.
		if s.worker > 0 {
			s.pauses[pauseKey(choice)] = pause{final: err}
		}
		return err
	case useFallback:
		s.exhausted[primary] = true
		s.warn("%s", event.Message)
		return nil
	}
	if a.Pause != nil {
		if err := a.Pause(a.Resume); err != nil {
			return err
		}
	}
	if paused := s.pauses[pauseKey(choice)]; event.Until.After(paused.Until) {
		paused.Event = event
		s.pauses[pauseKey(choice)] = paused
	}
	_, err = s.sitOut(ctx, choice)
	return err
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
