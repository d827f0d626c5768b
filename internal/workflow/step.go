package workflow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// A World answers what a step has to know about the outside.
type World interface {
	// Check runs a node's checks.
	Check(Visit) []report.Result
	// Route runs a node's router command.
	Route(Visit, []Option) report.Output
	// Inspect looks for an artifact under a root.
	Inspect(root string, a report.Artifact) report.Found
	Now() time.Time
}

// A Visit is a node that is being stepped.
type Visit struct {
	Workflow *Workflow
	Node     *Node
	State    *State
	// Address is the node's id, after those of the subworkflow nodes that it is inside: "review/signoff".
	Address string
}

// StepOptions adjust a step.
type StepOptions struct {
	// Only is the one active node to step. Empty means all of them.
	Only string
	// OneAtATime ends the step at a node that fails or waits, unless the workflow says otherwise.
	OneAtATime bool
	Voice      Voice
}

// A NodeReport is what happened at one node.
type NodeReport struct {
	NodeID     string          `json:"node_id"`
	Type       NodeType        `json:"node_type"`
	Title      string          `json:"title"`
	Outcome    Outcome         `json:"outcome"`
	Summary    report.Summary  `json:"summary"`
	Checks     []report.Result `json:"checks"`
	Transition *Applied        `json:"transition,omitempty"`
	Choice     *ChoiceReport   `json:"choice,omitempty"`
	Message    string          `json:"message,omitempty"`
	// Nodes is what happened inside a subworkflow.
	Nodes []NodeReport `json:"nodes,omitempty"`
}

// A ChoiceReport is a choice as reports show it.
type ChoiceReport struct {
	NodeID  string       `json:"node_id"`
	Options []Option     `json:"options"`
	Status  ChoiceStatus `json:"status"`
}

func (r *NodeReport) add(results ...report.Result) {
	r.Checks = append(r.Checks, results...)
	r.Summary = report.Summarize(r.Checks)
}

// A StepResult is what one step did. It has no nodes if there was nothing to step.
type StepResult struct {
	Before, After *State
	Nodes         []NodeReport
	// Message tells an agent what happened and what to do next.
	Message string
	// NotActive is set when the node that was asked for could not be stepped.
	NotActive bool
	// Notice says that the workflow file was edited since the step before.
	Notice string
}

// Results returns the results of every node.
func (r StepResult) Results() []report.Result {
	all := []report.Result{}
	for _, n := range r.Nodes {
		all = append(all, n.Checks...)
	}
	return all
}

// Step visits the nodes that are active, once each. Nodes that it activates wait for the next step.
// The given state is not changed.
func Step(w *Workflow, before *State, world World, opts StepOptions) StepResult {
	s := before.Clone()
	notice := s.noticeEdit(w, world.Now())
	result := (&stepper{w, s, world, opts}).run()
	result.Before, result.After, result.Notice = before, s, notice
	return result
}

// noticeEdit records a changed file, and takes back the choices that were offered under the old one.
func (s *State) noticeEdit(w *Workflow, now time.Time) string {
	old := s.Source
	s.Source = w.Source
	if old.Digest == "" || old.Digest == w.Source.Digest {
		return ""
	}
	s.log(now, "workflow_changed", field("previous_digest", old.Digest), field("digest", w.Source.Digest))
	s.withdrawChoices()
	return "The workflow file has changed since the last step. The edit is recorded in the history."
}

type stepper struct {
	w     *Workflow
	s     *State
	world World
	StepOptions
}

func (p *stepper) run() StepResult {
	s, result := p.s, StepResult{Nodes: []NodeReport{}}
	pending := s.Pending()
	switch {
	case s.Over() || s.Halted():
		result.Message = p.Voice.ending(s)
	case pending != nil:
		result.Message = p.Voice.Choice(pending)
	case p.Only != "" && !s.Active.Has(p.Only):
		result.Message, result.NotActive = p.Voice.notActive(p.Only, s), true
	case len(s.Active) == 0 && len(s.Waiting) > 0:
		s.Status = StatusWaiting
		result.Message = p.Voice.approval(p.w, s.Waiting[0])
	case len(s.Active) == 0:
		s.end()
		result.Message = p.Voice.ending(s)
	default:
		result.Nodes = p.visitActive()
		var messages []string
		for _, n := range result.Nodes {
			messages = append(messages, n.Message)
		}
		result.Message = strings.Join(messages, "\n\n")
	}
	return result
}

func (p *stepper) visitActive() (reports []NodeReport) {
	s, ids, blocked := p.s, p.s.Active, false
	if p.Only != "" {
		ids = Set{p.Only}
	}
	for _, id := range ids {
		s.Status = StatusRunning
		reports = append(reports, p.visit(id))
		blocked = blocked || s.Status == StatusFailed
		if p.holdsUpSiblings(id) {
			break
		}
	}
	if blocked && (s.Status == StatusRunning || s.Status == StatusWaiting) {
		s.Status = StatusFailed
	}
	if !p.OneAtATime && s.Status == StatusRunning && s.Agenda(p.w).Need == NeedsPerson {
		s.Status = StatusWaiting
	}
	return reports
}

func (p *stepper) holdsUpSiblings(id string) bool {
	switch p.s.Status {
	case StatusRunning:
		return false
	case StatusWaiting:
		return p.OneAtATime
	case StatusFailed:
		failFast := p.w.Defaults.FailFast.Or(jsonval.Of(p.OneAtATime))
		if n := p.w.Node(id); n != nil {
			failFast = n.FailFast.Or(failFast)
		}
		return failFast.Truthy() || p.s.Halted()
	}
	return true
}

func (p *stepper) visit(id string) NodeReport {
	r := NodeReport{NodeID: id, Type: "unknown", Title: id, Outcome: Failed, Checks: []report.Result{}}
	n := p.w.Node(id)
	if n == nil {
		p.block(&r, report.Problem{
			Summary: "An active node is not in the workflow.", Message: fmt.Sprintf("The workflow file has no node '%s'.", id),
			Suggestion: "Put the node back in the workflow file, or delete the state file to start again.", Evidence: jsonval.Object{field("node_id", id)},
		}.Result("workflow_node", report.Error))
		return r
	}
	r.Type, r.Title = n.Type, n.title()
	switch {
	case n.Type == Join:
		p.join(n, &r)
	case n.Type == Approval:
		p.approval(n, &r)
	case n.Child != nil:
		p.subworkflow(n, &r)
	default:
		p.stage(n, &r)
	}
	return r
}

func (p *stepper) at(n *Node) Visit { return Visit{p.w, n, p.s, p.Voice.inside + n.ID} }

// block leaves a node active, to be stepped again once the work is mended.
func (p *stepper) block(r *NodeReport, causes ...report.Result) {
	r.add(causes...)
	p.s.Blocked.add(r.NodeID)
	p.s.Status = StatusFailed
	r.Message = p.Voice.blocked(r)
}

func (p *stepper) facts(n *Node, outcome Outcome, results []report.Result) Facts {
	exists := func(name string) bool {
		artifact, declared := report.Artifact{Path: name}, slices.Concat(p.w.ArtifactsOf(n), p.w.DeclaredArtifacts())
		if i := slices.IndexFunc(declared, func(a report.Artifact) bool { return a.Name == name && a.Path != "" }); i >= 0 {
			artifact.Path = declared[i].Path
		}
		return p.world.Inspect(p.w.Root, artifact).Exists
	}
	return Facts{outcome, p.s.Decisions[n.ID].Verdict, results, p.s, exists}
}

func (p *stepper) judge(artifacts []report.Artifact) (failures []report.Result) {
	for _, a := range artifacts {
		failures = append(failures, a.Judge(p.world.Inspect(p.w.Root, a))...)
	}
	return failures
}

// take applies a transition, unless it would complete the workflow with an artifact still owed.
func (p *stepper) take(r *NodeReport, m move) {
	if p.owesArtifacts(r, m) {
		return
	}
	verdict := p.s.Decisions[m.node].Verdict
	p.s.apply(p.w, m, p.world.Now())
	r.Transition, r.Message = m.applied(), p.Voice.moved(m, verdict, p.s)
}

func (p *stepper) owesArtifacts(r *NodeReport, m move) bool {
	trial := p.s.Clone()
	if trial.apply(p.w, m, time.Time{}); trial.Status != StatusCompleted {
		return false
	}
	failures := p.judge(p.w.finalArtifacts())
	if len(failures) > 0 {
		r.Outcome = Failed
		p.block(r, failures...)
	}
	return len(failures) > 0
}
