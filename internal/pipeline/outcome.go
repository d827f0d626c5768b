package pipeline

import "strings"

// An Outcome is a verdict, or a task's standing, in one word that also says whose move it is.
type Outcome string

// The outcomes. A role may give any of them as its verdict, but for [LocalAudited].
const (
	Passed               Outcome = "PASS"
	NeedsRework          Outcome = "REWORK"
	FailedImplementation Outcome = "FAILED_IMPLEMENTATION"
	BlockedExternal      Outcome = "BLOCKED_EXTERNAL"
	BlockedEnvironment   Outcome = "BLOCKED_ENVIRONMENT"
	BlockedAuthority     Outcome = "BLOCKED_AUTHORITY"
	WaitingExternal      Outcome = "WAITING_EXTERNAL"
	// LocalAudited is a commit that the whole team passed and Bridle audited. It says nothing
	// of a remote's checks or reviews, so it does not mean ready to merge.
	LocalAudited Outcome = "LOCAL_AUDITED"
)

// ParseVerdict reads a role's word in any case. The outcome is empty where the verdict says it all.
func ParseVerdict(word string) (_ Verdict, _ Outcome, ok bool) {
	word = strings.TrimSpace(word)
	switch verdict := Verdict(strings.ToLower(word)); verdict {
	case Pass, Rework, Blocked:
		return verdict, "", true
	}
	switch outcome := Outcome(strings.ToUpper(strings.ReplaceAll(word, "-", "_"))); outcome {
	case FailedImplementation:
		return Rework, outcome, true
	case BlockedExternal, BlockedEnvironment, BlockedAuthority, WaitingExternal:
		return Blocked, outcome, true
	}
	return "", "", false
}

// Word returns the report's verdict as an outcome.
func (r *Report) Word() Outcome {
	switch {
	case r.Outcome != "":
		return r.Outcome
	case r.Verdict == Pass:
		return Passed
	case r.Verdict == Rework:
		return NeedsRework
	}
	return BlockedExternal
}

// gaveUp returns the halt that a report asks for, or nil. The speaker starts its reason.
func (r *Report) gaveUp(speaker string) *Halt {
	halt := &Halt{Cause: AgentBlocked, Reason: speaker + r.Reason(), Outcome: r.Outcome}
	switch {
	case r.Outcome == FailedImplementation:
		halt.Cause = Stuck
	case r.Outcome == WaitingExternal:
		halt.Cause = Awaiting
	case r.Verdict != Blocked:
		return nil
	}
	return halt
}

// Outcome returns where a task of the team pipeline stands, or the word that a role of any pipeline stopped it with.
// It is empty while the work goes forward, and for work that a person accepted.
func (s State) Outcome() Outcome {
	switch {
	case s.Halt != nil && s.Halt.Outcome != "":
		return s.Halt.Outcome
	case s.Pipeline != Team:
		return ""
	case s.Halt == nil && s.Turn != "" && len(s.Feedback) > 0:
		return NeedsRework
	case s.Halt == nil:
		return ""
	}
	switch s.Halt.Cause {
	case Landed:
		if s.Team.Commit == nil {
			return ""
		}
		return LocalAudited
	case OutOfAttempts, Stuck:
		// With no writer to turn to, it is a judge or the repository that has failed, and not the work.
		if s.Turn == "" {
			return BlockedEnvironment
		}
		return FailedImplementation
	case NeedsApproval, NeedsPerson:
		return BlockedAuthority
	case InTheWay:
		return BlockedEnvironment
	}
	return BlockedExternal
}
