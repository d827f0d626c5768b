// Package workflow is a user's own graph over checks: its file format, its conditions and its
// state machine.
//
// The package is pure. What it needs to know of checks, files and time it asks of a [World].
// A workflow completes only when every branch has ended well: a fail or handoff transition halts
// it until a node is reset, and a rejection stands until the same node is approved.
package workflow

import (
	"cmp"
	"slices"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// A Workflow is a graph of nodes, as read by [Read].
type Workflow struct {
	ID      string
	Version jsonval.Value
	Initial []string
	Nodes   []*Node
	// Artifacts are the declarations at the top of the file.
	Artifacts []report.Artifact
	Defaults  Defaults
	// Raw is the whole file, which checks are given.
	Raw jsonval.Value
	// Root is the directory that checks run in. Like Source, it is set by whoever loads the file.
	Root   string
	Source Source
}

// A Source identifies a workflow file and the content that it, with its subworkflows, had.
type Source struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
}

// Defaults are a workflow's own settings.
type Defaults struct {
	StatePath, ReportDir string
	// FailFast is absent, or says whether a node with failed checks holds up its siblings.
	FailFast jsonval.Value
	// StopBetweenNodes lets a live agent stop whenever nothing is failing.
	StopBetweenNodes bool
	// RelayedDecisions lets a live agent record what the person told it.
	RelayedDecisions bool
}

// A NodeType says what a node does when it is stepped.
type NodeType string

// Gate and Router are stages that need no new work. A word that is none of these acts as Stage.
const (
	Stage       NodeType = "stage"
	Gate        NodeType = "gate"
	Router      NodeType = "router"
	Parallel    NodeType = "parallel"
	Subworkflow NodeType = "subworkflow"
	Join        NodeType = "join"
	Approval    NodeType = "human_approval"
	Terminal    NodeType = "terminal"
)

// A Mode says who picks among the transitions whose conditions hold.
type Mode string

// An unknown mode acts as Auto.
const (
	Auto          Mode = "auto"
	AutoFirst     Mode = "auto_first"
	ModelChoice   Mode = "model_choice"
	UserChoice    Mode = "user_choice"
	RouterCommand Mode = "router_command"
)

// A Policy is a node's decision_policy.
type Policy struct {
	Mode          Mode
	AlwaysChoose  bool
	RequireReason bool
	// Command is the argument list of the router.
	Command []string
}

// A Node is one step of the work.
type Node struct {
	ID, Title string
	Type      NodeType
	// Prompt tells an agent what to do here, and Question asks a person for an approval.
	Prompt, Question string
	Checks           []jsonval.Value
	Artifacts        []report.Artifact
	Transitions      []Transition
	Policy           Policy
	WaitFor          []string
	// Optional says that a rejection here does not keep the workflow from completing.
	Optional bool
	FailFast jsonval.Value
	// File names a subworkflow's file, and Child is that workflow once it is loaded.
	File  string
	Child *Workflow
	Raw   jsonval.Value
	// At is the node's place in the file, as in "nodes[2]".
	At string
}

// An Action is what a transition does.
type Action string

// Advance, Branch, FanOut and JoinUp are alike: they complete the node and activate its targets.
const (
	Advance     Action = "advance"
	Branch      Action = "branch"
	FanOut      Action = "fan_out"
	JoinUp      Action = "join"
	Repeat      Action = "repeat"
	WaitForUser Action = "wait_for_user"
	Complete    Action = "complete"
	Fail        Action = "fail"
	Handoff     Action = "handoff"
)

func (a Action) advances() bool { return a == Advance || a == Branch || a == FanOut || a == JoinUp }

// A Transition is a way out of a node.
type Transition struct {
	ID            string
	Action        Action
	To            []string
	Label, Prompt string
	When          Condition
	// OnFailure makes the transition eligible when the node's checks have failed.
	OnFailure     bool
	RequireReason bool
	// Commands are shown to the agent with the prompt. Bridle does not run them.
	Commands []string
	Raw      jsonval.Value
	at       string
}

// Node returns the node with an id, or nil. A nil workflow has no nodes.
func (w *Workflow) Node(id string) *Node {
	if w == nil {
		return nil
	}
	if i := slices.IndexFunc(w.Nodes, func(n *Node) bool { return n.ID == id }); i >= 0 {
		return w.Nodes[i]
	}
	return nil
}

func (w *Workflow) child(id string) *Workflow {
	if n := w.Node(id); n != nil {
		return n.Child
	}
	return nil
}

func (n *Node) title() string { return cmp.Or(n.Title, n.ID) }

func (n *Node) successors() []string {
	var ids []string
	for _, t := range n.Transitions {
		if t.Action.advances() {
			ids = append(ids, t.To...)
		}
	}
	return ids
}

// ArtifactsOf returns the artifacts that a node declares, produces or consumes.
func (w *Workflow) ArtifactsOf(n *Node) []report.Artifact {
	var all []report.Artifact
	named := func(name string) func(report.Artifact) bool {
		return func(a report.Artifact) bool { return a.Name == name }
	}
	for _, a := range n.Artifacts {
		if i := slices.IndexFunc(w.Artifacts, named(a.Name)); i >= 0 && (a.Path == "" || a.Path == a.Name) {
			a.Required = a.Required || w.Artifacts[i].Required
			a.Path, a.MinBytes, a.Schema = w.Artifacts[i].Path, max(a.MinBytes, w.Artifacts[i].MinBytes), a.Schema.Or(w.Artifacts[i].Schema)
		}
		all = append(all, a)
	}
	for _, a := range w.DeclaredArtifacts() {
		if (a.Producer == n.ID || slices.Contains(a.Consumers, n.ID)) && !slices.ContainsFunc(all, named(a.Name)) {
			all = append(all, a)
		}
	}
	return all
}

// DeclaredArtifacts returns the artifacts of the workflow and of all its nodes.
func (w *Workflow) DeclaredArtifacts() []report.Artifact {
	all := slices.Clone(w.Artifacts)
	for _, n := range w.Nodes {
		all = append(all, n.Artifacts...)
	}
	return all
}

// finalArtifacts returns the artifacts that belong to no node, and so are due when the workflow completes.
func (w *Workflow) finalArtifacts() []report.Artifact {
	return slices.DeleteFunc(slices.Clone(w.Artifacts), func(a report.Artifact) bool {
		return slices.ContainsFunc(w.Nodes, func(n *Node) bool {
			return a.Producer == n.ID || slices.ContainsFunc(n.Artifacts, func(own report.Artifact) bool { return own.Name == a.Name })
		})
	})
}
