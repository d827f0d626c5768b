// Package pipeline decides what happens next to a task.
//
// It is a pure state machine: [State.Observe] takes what Bridle saw, and [State.Next] names the
// next step. The step is derived from the evidence in the state and is never stored, so a state
// that was saved at any moment can be carried on, and none reaches Land without a proof.
package pipeline

import (
	"slices"

	"bridle/internal/task"
)

// A Name is a pipeline.
type Name string

// The pipelines.
const (
	Solo   Name = "solo"
	Review Name = "review"
	TDD    Name = "tdd"
	Team   Name = "team"
)

// A Role is one job that an agent is called for.
type Role string

// The roles.
const (
	TestWriter   Role = "test-writer"
	Implementer  Role = "implementer"
	Reviewer     Role = "reviewer"
	TestEngineer Role = "test-engineer"
	Auditor      Role = "evidence-auditor"
	// CommitAuditor is called only where the user has set that role up.
	CommitAuditor Role = "post-commit-auditor"
)

// Roles returns every role.
func Roles() []Role {
	return []Role{TestWriter, Implementer, Reviewer, TestEngineer, Auditor, CommitAuditor}
}

// Judges reports whether the role gives a verdict and may change nothing.
func (r Role) Judges() bool { return r == Reviewer || r == Auditor || r == CommitAuditor }

// Examines reports whether the role is given proven work, and has to give a verdict on it.
func (r Role) Examines() bool { return r.Judges() || r == TestEngineer }

// Names returns every pipeline.
func Names() []Name { return []Name{Solo, Review, TDD, Team} }

// Stages returns the roles that a pipeline always calls, in order. Any pipeline also calls
// a reviewer when a proof leaves a doubt.
func (n Name) Stages() []Role {
	switch n {
	case Review:
		return []Role{Implementer, Reviewer}
	case Team:
		return []Role{Implementer, Reviewer, TestEngineer, Auditor}
	case TDD:
		return []Role{TestWriter, Implementer}
	}
	return []Role{Implementer}
}

// Judged reports whether the pipeline always has a judging role.
func (n Name) Judged() bool { return slices.ContainsFunc(n.Stages(), Role.Judges) }

// Choose picks the pipeline for a task where the user named none.
func Choose(t *task.Task, testFirstList, hasOwnCheck bool) Name {
	switch {
	case (testFirstList || t.Bug) && !t.WritesFailingTests():
		return TDD
	case hasOwnCheck:
		return Solo
	}
	return Review
}
