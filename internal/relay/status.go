package relay

import (
	"fmt"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/pipeline"
)

// A State is a desk's stage as the parent is told it.
type State string

// The states. The last two are also those of a task that has no parent at work.
const (
	StateWorking      State = "WORKING"
	StateReady        State = "ROLE_READY"
	StatePending      State = "ROLE_PENDING"
	StateDone         State = "DONE"
	StateCheckpointed State = "CHECKPOINTED"
	StateNoEvidence   State = "NO_ROLE_EVIDENCE"
)

// A Recovery is what came of reconciling.
type Recovery string

// The recoveries.
const (
	NotNeeded    Recovery = "NOT_NEEDED"
	RetryAllowed Recovery = "RETRY_SAME_ROLE_ALLOWED"
	OutOfTickets Recovery = "BLOCKED_OUT_OF_TICKETS"
)

// Evidence says how Bridle knows of a role.
type Evidence string

// The kinds of evidence. Only Observed counts.
const (
	// Observed is a matching start and stop. It is not attested, since hooks can be forged.
	Observed Evidence = "hook_observed_unattested"
	// Incomplete is a start with no stop.
	Incomplete Evidence = "incomplete"
	// Asserted is the parent's word alone.
	Asserted Evidence = "asserted"
)

// Words says the same to a person.
func (e Evidence) Words() string {
	return map[Evidence]string{
		Observed: "observed by hooks, not attested", Incomplete: "started, and not seen to stop", Asserted: "asserted by the parent, which does not count",
	}[e]
}

// A Checkpoint is what is kept of one ticket. Of the subagent's response it holds only a hash.
type Checkpoint struct {
	Role           pipeline.Role    `json:"role"`
	Attempt        int              `json:"attempt"`
	Evidence       Evidence         `json:"evidence"`
	Subagent       string           `json:"subagent_id,omitempty"`
	Verdict        pipeline.Verdict `json:"verdict,omitempty"`
	ResponseSHA256 string           `json:"response_sha256,omitempty"`
	// Before is the workspace's tree as the subagent started, and After as it stopped.
	Before string `json:"tree_before,omitempty"`
	After  string `json:"tree_after,omitempty"`
}

// A Request is one of the parent's commands.
type Request struct {
	Claim
	// Wait bounds the wait for Bridle's own steps. Zero is [DefaultWait].
	Wait time.Duration `json:"wait,omitempty"`
}

// DefaultWait is inside the two minutes that agent CLIs give a command.
const DefaultWait = 100 * time.Second

// A Status answers a command. It never holds the ticket, which only the subagent is told.
type Status struct {
	State   State  `json:"status"`
	Task    string `json:"task"`
	Session string `json:"parent_session_id,omitempty"`
	// Role is ready or pending. AgentType and Prompt say how to start its subagent.
	Role      pipeline.Role `json:"role,omitempty"`
	AgentType string        `json:"agent_type,omitempty"`
	Prompt    string        `json:"prompt,omitempty"`
	// Outcome is how the task's roles ended, where the pipeline has a word for it.
	Outcome pipeline.Outcome `json:"outcome,omitempty"`
	// Next is what the parent should do now.
	Next        string       `json:"next,omitempty"`
	Recovery    Recovery     `json:"recovery,omitempty"`
	Completed   *Checkpoint  `json:"completed,omitempty"`
	Checkpoints []Checkpoint `json:"checkpoints,omitempty"`
}

// Status says where the desk stands.
func (d Desk) Status() Status {
	s := Status{State: StateWorking, Session: d.Session, Next: d.next()}
	switch {
	case d.Stage == Closed:
		s.State = StateDone
	case d.Stage == Offered:
		s.State, s.Role = StateReady, d.Role
	case d.pending():
		s.State, s.Role, s.AgentType, s.Prompt = StatePending, d.Role, AgentType(d.Role), Handoff
	}
	return s
}

func (d Desk) next() string {
	switch d.Stage {
	case Closed:
		return "end your turn"
	case Begun:
		return fmt.Sprintf("start one new subagent of type %s with exactly the prompt %q, wait for it, and run `bridle role complete`; "+
			"if that has failed, run `bridle role reconcile`", AgentType(d.Role), Handoff)
	case Started:
		return "wait for the subagent, and run `bridle role complete`; if it has failed, run `bridle role reconcile`"
	case Stopped:
		return "run `bridle role complete`, with no flags"
	}
	return "run `bridle role begin`"
}

// A GateState is how the checks stand on the work in hand.
type GateState string

// The states of the gate.
const (
	GatePass    GateState = "PASS"
	GateFail    GateState = "FAIL"
	GateRunning GateState = "RUNNING"
	GateNotRun  GateState = "NOT_RUN"
)

// A Gate is Bridle's own proof of the last writer's work, less the hidden checks.
type Gate struct {
	Status   GateState              `json:"status"`
	Tree     string                 `json:"tree,omitempty"`
	Checks   []evidence.CheckRecord `json:"checks,omitempty"`
	Problems []string               `json:"problems,omitempty"`
	// Base is the commit that the work builds on.
	Base string `json:"base,omitempty"`
}

// GateOf returns what the parent may know of a proof.
func GateOf(proof evidence.Proof) Gate {
	gate := Gate{Status: GatePass, Tree: proof.Tree}
	for _, c := range proof.Checks {
		if !c.Hidden {
			gate.Checks = append(gate.Checks, c)
		}
	}
	for _, problem := range proof.Problems {
		gate.Status, gate.Problems = GateFail, append(gate.Problems, problem.Summary)
	}
	return gate
}
