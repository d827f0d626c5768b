package pipeline

import (
	"bridle/internal/evidence"
	"bridle/internal/text"
)

// A State is where one task stands. It is stored as JSON after every observation.
type State struct {
	Pipeline Name `json:"pipeline"`
	// Forced is set if the user named the pipeline, which forbids falling back to another.
	Forced bool `json:"forced,omitempty"`
	// Fallback says why the task left the tdd pipeline.
	Fallback string `json:"fallback,omitempty"`
	Attempt  int    `json:"attempt"`
	// Turn is the role that has to write next, if any.
	Turn Role `json:"turn,omitempty"`
	// Work is the tree that the last writer left.
	Work string `json:"work,omitempty"`
	// Said is the last writer's own account, which is shown and never believed.
	Said string `json:"said,omitempty"`
	// Ended says how the last writer ended, if it did not finish.
	Ended string `json:"ended,omitempty"`
	// Person says what only a person can still do or see.
	Person string `json:"person,omitempty"`

	Red      *Red `json:"red,omitempty"`
	Disputed bool `json:"disputed,omitempty"`
	// Proof passed, on the tree that would land. It is dropped whenever that tree changes.
	Proof *evidence.Proof `json:"proof,omitempty"`
	// Approval is the reviewer's pass of Work. It survives a move of the branch.
	Approval *Report `json:"approval,omitempty"`
	Silences int     `json:"silences,omitempty"`
	Accepted bool    `json:"accepted,omitempty"`
	// Refusal says why the last answer of the role that is asked again did not count.
	Refusal string   `json:"refusal,omitempty"`
	Team    Teamwork `json:"team,omitzero"`
	// Findings stay open, whatever else happens, until a fresh review passes or a person accepts the work.
	Findings []OpenFinding `json:"findings,omitempty"`

	// Feedback is what the next writer is told.
	Feedback []evidence.Problem `json:"feedback,omitempty"`
	// Rejected identifies the last rejection: the work, and how it failed.
	Rejected  Rejection `json:"rejected,omitzero"`
	Conflicts int       `json:"conflicts,omitempty"`
	Halt      *Halt     `json:"halt,omitempty"`
}

// Red is Bridle's own sight of a task's new tests failing on the base's code.
type Red struct {
	evidence.Failures
	// Tree is the base with the test-writer's tests. Files are frozen as they stand in it.
	Tree string `json:"tree"`
	// Merged holds the files that were frozen until they had to be merged by hand. Tree keeps them as the test-writer left them.
	Merged []string `json:"merged,omitempty"`
	// ByBuild is set if the tests failed only to build or import.
	ByBuild bool `json:"by_build,omitempty"`
	// Run, in Dir, is the command that runs the tests where no check of the project does. It becomes the task's check.
	Run string `json:"run,omitempty"`
	Dir string `json:"dir,omitempty"`
}

// String names what failed.
func (r *Red) String() string {
	if names := evidence.DistinctNames(r.Tests, r.Suites); len(names) > 0 {
		return text.List(names, 5)
	}
	return "check " + text.List(r.Checks, 5)
}

// A Rejection names a piece of work and the way in which it failed.
type Rejection struct {
	Work    string `json:"work"`
	Failure string `json:"failure"`
}

// A Halt is why a task is not moving.
type Halt struct {
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason"`
	// Outcome is the role's own word, if it gave one.
	Outcome Outcome `json:"outcome,omitempty"`
}

// A Cause is a kind of halt.
type Cause string

// The causes.
const (
	OutOfAttempts Cause = "out_of_attempts"
	// Stuck is a failure that more attempts would not mend.
	Stuck         Cause = "stuck"
	AgentBlocked  Cause = "blocked"
	NeedsApproval Cause = "needs_approval"
	// Awaiting is a task that waits for something outside, and that the next run tries again.
	Awaiting Cause = "awaiting"
	// NeedsPerson is a task whose code has landed, and that a person has to confirm.
	NeedsPerson Cause = "needs_person"
	// InTheWay is a proven commit that the user's uncommitted work keeps from landing.
	InTheWay Cause = "in_the_way"
	Landed   Cause = "landed"
)

// A Step is what the engine has to do next.
type Step struct {
	Action Action
	// Role is set for Call.
	Role Role
}

// An Action is a kind of step.
type Action string

// The actions.
const (
	Call   Action = "call"
	SeeRed Action = "see_red"
	Prove  Action = "prove"
	Commit Action = "commit"
	Land   Action = "land"
	Stop   Action = "stop"
)

// Start returns the state of a task that has not been tried.
func Start(name Name, forced bool) State {
	return State{Pipeline: name, Forced: forced, Attempt: 1, Turn: name.Stages()[0]}
}

// Switch moves a task that is under way to the pipeline that the user now names, and keeps its work.
func (s State) Switch(name Name) State {
	if s.Pipeline == name {
		s.Forced = true
		return s
	}
	switched := Start(name, true)
	switched.Attempt, switched.Work, switched.Said, switched.Feedback, switched.Accepted = s.Attempt, s.Work, s.Said, s.Feedback, s.Accepted
	switched.Findings = s.Findings
	if s.Turn == "" && name != TDD && (s.Pipeline != TDD || s.Red != nil) {
		switched.Turn, switched.Person = "", s.Person
	}
	return switched
}

// Next returns the step that the state calls for.
func (s State) Next() Step {
	switch {
	case s.Halt != nil:
		return Step{Action: Stop}
	case s.Accepted && s.Proof == nil:
		return Step{Action: Prove}
	case s.Accepted:
		return Step{Action: Land}
	case s.Turn != "":
		return Step{Action: Call, Role: s.Turn}
	case s.Pipeline == TDD && s.Red == nil:
		return Step{Action: SeeRed}
	case s.Proof == nil:
		return Step{Action: Prove}
	case s.needsReview():
		return Step{Action: Call, Role: Reviewer}
	case s.Pipeline == Team && s.Approval != nil:
		return s.Team.next()
	}
	return Step{Action: Land}
}

func (s State) needsReview() bool {
	if s.Approval != nil {
		return len(s.Unapproved(s.Approval)) > 0 || len(s.Findings) > 0
	}
	if !s.Proof.Changed {
		return s.Person == ""
	}
	return s.Pipeline.Judged() || len(s.Findings) > 0 || len(s.Proof.Doubts) > 0 || len(s.Proof.Guarded) > 0
}

// Unapproved returns the guarded edits of the proof that a report does not approve.
func (s State) Unapproved(report *Report) []string {
	return without(s.Proof.Guarded, report.ApprovedPaths)
}

// Ticks reports whether landing this work also marks the task done.
func (s State) Ticks() bool { return s.Accepted || s.Person == "" }

// Level returns the proof level of a state whose next step is Land.
func (s State) Level() evidence.Level {
	switch {
	case s.Accepted:
		return evidence.Attested
	case s.Proof.TurnedGreen:
		return evidence.Proven
	case s.Approval != nil:
		return evidence.Reviewed
	}
	return evidence.Checked
}

// Reopen returns the state of a landed task whose check has stopped passing on tree.
// Its tests exist by now, so it is no longer test-first.
func Reopen(landed State, tree string, why evidence.Problem) State {
	s := Start(Solo, landed.Forced)
	if landed.Pipeline.Judged() {
		s.Pipeline = landed.Pipeline
	}
	s.Work, s.Feedback = tree, []evidence.Problem{why}
	return s
}
