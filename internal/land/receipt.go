package land

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"bridle/internal/agent"
	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
	"bridle/internal/rounds"
	"bridle/internal/task"
	"bridle/internal/text"
)

const (
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "urn:bridle:receipt:v1"
)

// A Receipt is an in-toto Statement about the tree of a landed commit.
// It is a record to run again, and not a signature.
type Receipt struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

// A Subject names a tree.
type Subject struct {
	Name   string `json:"name"`
	Digest struct {
		GitTree string `json:"gitTree"`
	} `json:"digest"`
}

// A Predicate is what Bridle observed.
type Predicate struct {
	Task     TaskRef        `json:"task"`
	Level    evidence.Level `json:"level"`
	Pipeline pipeline.Name  `json:"pipeline"`
	// Fallback says why the task left the tdd pipeline.
	Fallback string `json:"fallback,omitempty"`
	Attempts int    `json:"attempts"`
	// Base is the commit that the checks' results were compared with.
	Base   string                 `json:"base,omitempty"`
	Checks []evidence.CheckRecord `json:"checks"`
	// Batch is set if the repository checks ran once for several tasks, on the tree of the last one's commit.
	Batch *evidence.Batch `json:"batch,omitempty"`
	// TaskCheck is the task's own check, in full.
	TaskCheck *check.Check `json:"task_check,omitempty"`
	// Red is the sight of the task's tests failing, and Promise the tests that it lands failing.
	Red     *pipeline.Red      `json:"red,omitempty"`
	Promise *evidence.Failures `json:"promise,omitempty"`
	// NewTests names the task's tests where Red could not.
	NewTests  []evidence.Test `json:"new_tests,omitempty"`
	Verdicts  []Verdict       `json:"verdicts,omitempty"`
	Approvals []Approval      `json:"approvals,omitempty"`
	// Team is set where the whole team passed the work.
	Team *Teamwork `json:"team,omitempty"`
	// Round is set for the import of a build's round.
	Round *rounds.Certificate `json:"round,omitempty"`
	// NeedsPerson is set where the code landed and the task was left for a person.
	NeedsPerson string     `json:"needs_person,omitempty"`
	Remarks     []string   `json:"remarks,omitempty"`
	Calls       []Call     `json:"calls,omitempty"`
	Usage       task.Usage `json:"usage,omitempty"`
	Sandbox     string     `json:"sandbox"`
}

// A TaskRef names a task of a list.
type TaskRef struct {
	List  string `json:"list"`
	Key   string `json:"key"`
	ID    string `json:"id"`
	Title string `json:"title"`
}

// A Verdict is a judge's report on the work that landed.
type Verdict struct {
	Role pipeline.Role `json:"role"`
	pipeline.Report
}

// An Approver is who let a guarded edit through.
type Approver string

// The approvers.
const (
	ByMayEdit  Approver = "may_edit"
	ByReviewer Approver = "reviewer"
	ByPerson   Approver = "person"
)

// An Approval is one guarded or protected edit.
type Approval struct {
	Path string   `json:"path"`
	By   Approver `json:"by"`
}

// A Call is one launch of an agent for the task.
type Call struct {
	Role    pipeline.Role `json:"role"`
	Attempt int           `json:"attempt"`
	Agent   string        `json:"agent"`
	Model   string        `json:"model,omitempty"`
	Usage   task.Usage    `json:"usage,omitempty"`
	// Billing is set for a call of Copilot.
	Billing *agent.Billing `json:"billing_policy,omitempty"`
	// HooksMissing is set if the command policy was not applied.
	HooksMissing bool `json:"hooks_missing,omitempty"`
	// Checkpoint is set for a subagent, and says how Bridle knows of it.
	Checkpoint *relay.Checkpoint `json:"checkpoint,omitempty"`
}

// NewReceipt describes a record whose next step is to land.
func NewReceipt(list string, record *ledger.Record, calls []*ledger.Call) Receipt {
	state, proof := record.State, record.State.Proof
	p := Predicate{
		Task: TaskRef{list, record.Key, record.ID, record.Title}, Level: state.Level(),
		Pipeline: state.Pipeline, Fallback: state.Fallback, Attempts: state.Attempt, Base: record.Base.ID,
		Checks: append([]evidence.CheckRecord{}, proof.Checks...), Red: state.Red, Promise: proof.Promise, NewTests: proof.NewTests,
		Remarks: proof.Remarks, Batch: proof.Batch, Usage: ledger.Total(calls),
	}
	if !state.Ticks() {
		p.NeedsPerson = state.Person
	}
	if state.Approval != nil {
		p.Verdicts = []Verdict{{pipeline.Reviewer, *state.Approval}}
	}
	p.addTeam(state, calls)
	for _, file := range proof.Permitted {
		p.Approvals = append(p.Approvals, Approval{file, ByMayEdit})
	}
	for _, file := range slices.Concat(proof.Guarded, proof.Protected) {
		if state.Accepted {
			p.Approvals = append(p.Approvals, Approval{file, ByPerson})
		} else {
			p.Approvals = append(p.Approvals, Approval{file, ByReviewer})
		}
	}
	for _, call := range calls {
		p.Calls = append(p.Calls, Call{call.Role, call.Attempt, call.Agent, call.Model, call.Usage, call.Billing, call.HooksMissing, call.Checkpoint})
	}
	if build := record.Build; build != nil {
		p.Pipeline, p.Verdicts = rounds.Name, []Verdict{{rounds.Evaluator, *state.Approval}}
		p.Round = &rounds.Certificate{RunID: build.ID, Contract: build.Contract, Evaluation: build.Evaluation}
	}
	subject := Subject{Name: "tree"}
	subject.Digest.GitTree = proof.Tree
	return Receipt{Type: statementType, Subject: []Subject{subject}, PredicateType: predicateType, Predicate: p}
}

// Encode returns the receipt as it is stored.
func (r Receipt) Encode() []byte {
	data, _ := json.MarshalIndent(r, "", "  ") // a receipt holds nothing that JSON cannot
	return append(data, '\n')
}

// ParseReceipt reads a git note.
func ParseReceipt(note []byte) (Receipt, error) {
	var r Receipt
	if err := json.Unmarshal(note, &r); err != nil {
		return r, fmt.Errorf("it is not a receipt's JSON: %w", err)
	}
	if r.Type != statementType || r.PredicateType != predicateType || len(r.Subject) != 1 {
		return r, errors.New("it is not a statement of type " + predicateType + " about one tree")
	}
	return r, nil
}

// Tree returns the tree that the receipt is about.
func (r Receipt) Tree() string { return r.Subject[0].Digest.GitTree }

// Summary says in a sentence what the checks showed, and never that checks passed when none ran.
func (p Predicate) Summary() string {
	counts := map[evidence.Standing]int{}
	for _, c := range p.Checks {
		counts[c.Result]++
	}
	var parts []string
	for _, part := range []struct {
		count int
		what  string
	}{
		{counts[evidence.Green], "passed"},
		{counts[evidence.Forgiven], "had only known failures"},
		{counts[evidence.StillRed] + counts[evidence.Red], "failed without blocking"},
	} {
		if part.count > 0 {
			parts = append(parts, text.Count(part.count, "check")+" "+part.what)
		}
	}
	if len(parts) == 0 {
		return "No check ran."
	}
	return text.List(parts, len(parts)) + "."
}
