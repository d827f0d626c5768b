// Package rounds decides what happens next to a build: an idea becomes a spec, and each round agrees
// a contract, has it built, has it evaluated, and imports it or hands its findings to the next round.
//
// It is a pure state machine of the same shape as [pipeline.State], which it holds for the worker's
// part. No order of observations reaches Import without a pass of that very tree and that very contract.
package rounds

import (
	"fmt"
	"path"
	"strings"

	"bridle/internal/pipeline"
)

// Name is the pipeline that a build's receipts name.
const Name pipeline.Name = "rounds"

// The roles.
const (
	Planner   pipeline.Role = "planner"
	Worker    pipeline.Role = "worker"
	Evaluator pipeline.Role = "evaluator"
)

// Roles returns the roles of a build.
func Roles() []pipeline.Role { return []pipeline.Role{Planner, Worker, Evaluator} }

// Dir holds a folder for each build, under the project's root.
const Dir = ".agents/runtime/harness"

const listFile = "tasks.json"

// List returns the task list of a build, which has a task for each round.
func List(id string) string { return path.Join(Dir, id, listFile) }

// IsList reports whether a task list is a build's.
func IsList(list string) bool { return strings.HasPrefix(list, Dir+"/") && path.Base(list) == listFile }

// TaskID returns the id of a round in its build's list.
func TaskID(round int) string { return fmt.Sprintf("round-%02d", round) }

// Limits are the user's bounds on a build.
type Limits struct {
	// Rounds caps the rounds, and Attempts the tries at one spec, one contract or one round's work.
	Rounds, Attempts int
	// MinScore is the least score, in every theme, of work that is imported.
	MinScore int
}

// A Halt is why a build is not moving.
type Halt struct {
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason,omitempty"`
}

// A Cause is a kind of halt.
type Cause string

// The causes. The first five are the conditions under which going on would only spend money.
const (
	Unverifiable         Cause = "unverifiable"
	ToolUnavailable      Cause = "tool_unavailable"
	SpecTooVague         Cause = "spec_too_vague"
	OutputUnmapped       Cause = "output_unmapped"
	InsufficientEvidence Cause = "insufficient_evidence"

	// PlannerFailed is a planner whose last try gave no report at all, which says nothing of the idea.
	PlannerFailed Cause = "planner_failed"
	// Blocked is a worker that cannot go on, for a reason of its own.
	Blocked  Cause = "blocked"
	RoundCap Cause = "round_cap"
	// InTheWay is a passed round that the user's uncommitted work keeps from being imported.
	InTheWay Cause = "in_the_way"
	Complete Cause = "complete"
)

// stopConditions returns the stop conditions, which a blocked planner or evaluator may name.
func stopConditions() []Cause {
	return []Cause{Unverifiable, ToolUnavailable, SpecTooVague, OutputUnmapped, InsufficientEvidence}
}

// causes returns every cause.
func causes() []Cause {
	return append(stopConditions(), PlannerFailed, Blocked, RoundCap, InTheWay, Complete)
}

// String says what happened, in a line.
func (h Halt) String() string {
	what := map[Cause]string{
		Unverifiable:         "nothing can verify the behaviour",
		ToolUnavailable:      "a required tool is unavailable",
		SpecTooVague:         "the spec is too vague for a contract",
		OutputUnmapped:       "the worker's output does not map to the deliverables",
		InsufficientEvidence: "the evaluator has too little evidence",
		PlannerFailed:        "the planner gave no answer that counts",
		Blocked:              "the worker is blocked",
		RoundCap:             "the rounds are used up",
		InTheWay:             "your uncommitted work is in the way",
		Complete:             "the build is complete",
	}[h.Cause]
	if h.Reason == "" {
		return what
	}
	return what + ": " + h.Reason
}

// WayOut says how a person moves a build on from a halt, given the command that carries on and the round that it has reached.
func (h Halt) WayOut(command string, round int) string {
	switch h.Cause {
	case Complete:
		return ""
	case ToolUnavailable:
		return "install the tool, or set it under roles.<role>.mcp in bridle.yaml, then: " + command
	case PlannerFailed:
		return "see why with `bridle log " + TaskID(round) + "`, mend that, then: " + command
	case RoundCap:
		return fmt.Sprintf("allow more rounds with: %s --rounds %d", command, 2*round)
	case InTheWay:
		return "commit it or move it, then: " + command
	case SpecTooVague:
		return "say what you want with: " + command + " --note TEXT"
	case Unverifiable, InsufficientEvidence:
		return "say how it can be checked with: " + command + " --note TEXT"
	}
	return "answer or guide the worker with: " + command + " --note TEXT"
}
