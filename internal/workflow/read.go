package workflow

import (
	"cmp"
	"fmt"
	"slices"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// MaxNodes is the size of the largest workflow that is read.
const MaxNodes = 2000

// A Finding is something wrong at one place in a workflow file.
type Finding struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (f Finding) String() string { return f.Path + ": " + f.Message }

// Findings are the result of validation. A workflow with errors must not be stepped.
type Findings struct {
	Errors   []Finding `json:"errors"`
	Warnings []Finding `json:"warnings"`
}

// Valid reports whether there are no errors.
func (f Findings) Valid() bool { return len(f.Errors) == 0 }

// Fail adds an error.
func (f *Findings) Fail(path, format string, args ...any) {
	f.Errors = append(f.Errors, Finding{path, fmt.Sprintf(format, args...)})
}

// Warn adds a warning.
func (f *Findings) Warn(path, format string, args ...any) {
	f.Warnings = append(f.Warnings, Finding{path, fmt.Sprintf(format, args...)})
}

// A Validation is the findings on one file.
type Validation struct {
	Path  string `json:"task_path"`
	Valid bool   `json:"valid"`
	Findings
}

// For returns the findings as those on a workflow's file.
func (f Findings) For(w *Workflow) Validation { return Validation{w.Source.Path, f.Valid(), f} }

// Text returns the findings for reading.
func (f Findings) Text() string {
	out := "Workflow validation passed.\n"
	if !f.Valid() {
		out = "Workflow validation failed.\n"
	}
	for _, e := range f.Errors {
		out += "- " + e.String() + "\n"
	}
	if len(f.Warnings) > 0 {
		out += "Warnings:\n"
	}
	for _, w := range f.Warnings {
		out += "- " + w.String() + "\n"
	}
	return out
}

// Read builds a workflow from its file and validates it. It does not load subworkflows.
func Read(raw jsonval.Value) (*Workflow, Findings) {
	f := Findings{Errors: []Finding{}, Warnings: []Finding{}}
	o := raw.Object()
	defaults := o.Get("defaults").Object()
	w := &Workflow{
		ID: o.Get("id").Text(), Version: o.Get("version").Or("1"), Initial: o.Get("initial").Names(),
		Artifacts: report.ReadArtifacts(o.Get("artifacts")), Raw: raw,
		Defaults: Defaults{
			StatePath: defaults.Get("state_path").Text(), ReportDir: defaults.Get("report_dir").Text(),
			FailFast:         defaults.Get("fail_fast").Or(o.Get("fail_fast")),
			StopBetweenNodes: defaults.Get("stop_hook_blocks_until_completed") == "false",
			RelayedDecisions: defaults.Get("allow_relayed_decisions") == "true",
		},
	}
	if w.ID == "" {
		f.Fail("id", "The workflow id is required.")
	}
	f.misspeltKeys("", o, "id", "version", "initial", "defaults", "nodes", "artifacts", "description")
	nodes := o.Get("nodes").Items()
	if len(nodes) == 0 || len(nodes) > MaxNodes {
		f.Fail("nodes", "The nodes must be a non-empty list of at most %d.", MaxNodes)
		return w, f
	}
	for i, item := range nodes {
		f.addNode(w, fmt.Sprintf("nodes[%d]", i), item)
	}
	if len(w.Initial) == 0 && len(w.Nodes) > 0 {
		w.Initial = []string{w.Nodes[0].ID}
	}
	f.checkGraph(w)
	return w, f
}

func (f *Findings) addNode(w *Workflow, at string, raw jsonval.Value) {
	if raw.Kind() != jsonval.Map {
		f.Fail(at, "A node must be an object.")
		return
	}
	o := raw.Object()
	n := &Node{
		ID: o.Get("id").Text(), Title: o.Get("title").Text(), Type: NodeType(cmp.Or(o.Get("type").Text(), string(Stage))),
		Prompt: o.First("prompt", "description").Text(), Question: o.Get("question").Text(),
		Artifacts: report.ReadArtifacts(o.Get("artifacts")), WaitFor: o.Get("wait_for").Names(),
		Optional: o.Get("optional") == "true", FailFast: o.Get("fail_fast"), Raw: raw, At: at,
	}
	if n.ID == "" {
		f.Fail(at+".id", "The node id is required.")
	} else if w.Node(n.ID) != nil {
		f.Fail(at+".id", "Duplicate node id '%s'.", n.ID)
	}
	f.misspeltKeys(at+".", o, "title", "type", "checks", "transitions", "decision_policy", "wait_for", "artifacts",
		"allow_failure_transition", "prompt", "question", "workflow", "optional", "fail_fast", "description")
	f.readType(n, o)
	f.readChecks(n, o.Get("checks"))
	f.readPolicy(n, o)
	for j, item := range f.list(at+".transitions", o.Get("transitions")) {
		f.addTransition(n, fmt.Sprintf("%s.transitions[%d]", at, j), item, o.Get("allow_failure_transition").Truthy())
	}
	w.Nodes = append(w.Nodes, n)
}

func (f *Findings) list(at string, v jsonval.Value) []jsonval.Value {
	if v.Given() && v.Kind() != jsonval.List {
		f.Fail(at, "This must be a list.")
	}
	return v.Items()
}

// readType lets a word of the user's own stand, but not a slip that would turn an approval or a
// join into a stage.
func (f *Findings) readType(n *Node, o jsonval.Object) {
	known := []NodeType{Stage, Gate, Router, Parallel, Subworkflow, Join, Approval, Terminal}
	switch near := nearest(n.Type, known); {
	case n.Type == Subworkflow:
		if n.File = o.First("workflow", "subworkflow", "workflow_path", "path").Text(); n.File == "" {
			f.Warn(n.At+".workflow", "No workflow file is named, so the node acts as a stage.")
		}
	case slices.Contains(known, n.Type):
	case near == Approval || near == Terminal || near == Subworkflow || near == Join && len(n.WaitFor) > 0:
		f.Fail(n.At+".type", "Unknown node type '%s'.%s", n.Type, didYouMean(n.Type, known))
	default:
		f.Warn(n.At+".type", "Unknown node type '%s' acts as a stage.%s", n.Type, didYouMean(n.Type, known))
	}
}

func (f *Findings) readChecks(n *Node, checks jsonval.Value) {
	n.Checks = f.list(n.At+".checks", checks)
	for j, check := range n.Checks {
		at, command := fmt.Sprintf("%s.checks[%d]", n.At, j), check.At("command")
		if check.Kind() != jsonval.Map {
			f.Fail(at, "A check must be an object.")
		} else if _, ok := command.Strings(); !ok && command.Kind() != jsonval.Absent {
			f.Fail(at+".command", `The command must be a list of strings. For a shell line, use "run".`)
		}
	}
}

func (f *Findings) readPolicy(n *Node, node jsonval.Object) {
	o, at := node.Get("decision_policy").Object(), n.At+".decision_policy"
	n.Policy = Policy{
		Mode:          Mode(cmp.Or(o.Get("mode").Text(), string(Auto))),
		AlwaysChoose:  o.Get("always_require_choice").Truthy(),
		RequireReason: o.Get("require_reason").Or(node.Get("require_reason")).Truthy(),
	}
	command := o.First("command", "router_command", "run").Or(node.Get("router_command"))
	if n.Policy.Command, _ = command.Strings(); command.Kind() == jsonval.String {
		n.Policy.Command = []string{"sh", "-c", command.Text(), "router", "{input}"}
	}
	known := []Mode{Auto, AutoFirst, ModelChoice, UserChoice, RouterCommand}
	if !slices.Contains(known, n.Policy.Mode) {
		f.Warn(at+".mode", "Unknown decision mode '%s' is treated as auto.%s", n.Policy.Mode, didYouMean(n.Policy.Mode, known))
	} else if n.Policy.Mode == RouterCommand && len(n.Policy.Command) == 0 {
		f.Warn(at+".mode", `The mode router_command has no "command", and is treated as auto.`)
		n.Policy.Mode = Auto
	}
}

func (f *Findings) addTransition(n *Node, at string, raw jsonval.Value, onFailure bool) {
	if raw.Kind() != jsonval.Map {
		f.Fail(at, "A transition must be an object.")
		return
	}
	o, t := raw.Object(), readTransition(raw)
	t.at, t.OnFailure, t.RequireReason = at, t.OnFailure || onFailure, t.RequireReason || n.Policy.RequireReason
	f.misspeltKeys(at+".", o, "when", "action", "targets", "label", "prompt", "allow_failure_transition", "requires_reason", "commands")
	known := []Action{Advance, Branch, FanOut, JoinUp, Repeat, WaitForUser, Complete, Fail, Handoff}
	if !slices.Contains(known, t.Action) {
		f.Fail(at+".action", "Unknown action '%s'.%s", t.Action, didYouMean(t.Action, known))
	} else if t.Action.advances() && len(t.To) == 0 {
		f.Warn(at+".to", `The transition leads nowhere, so it ends this branch. Only fan_out reads "targets".`)
	}
	var err error
	if t.When, err = parseCondition(o.Get("when").Text()); err != nil {
		f.Fail(at+".when", "%v", err)
	} else if t.When.asksForFailure() && !t.OnFailure {
		f.Fail(at+".allow_failure_transition", "A transition on 'failed' needs allow_failure_transition: true, here or on its node.")
	}
	n.Transitions = append(n.Transitions, t)
}

// readTransition reads all but the condition.
func readTransition(raw jsonval.Value) Transition {
	o := raw.Object()
	t := Transition{
		Action: Action(o.Get("action").Text()), To: o.Get("to").Names(), Label: o.Get("label").Text(), Prompt: o.Get("prompt").Text(),
		OnFailure: o.Get("allow_failure_transition").Truthy(), RequireReason: o.Get("requires_reason").Truthy(),
		Commands: o.Get("commands").Names(), Raw: raw,
	}
	targets := o.Get("targets").Names()
	switch {
	case t.Action == FanOut && len(targets) > 0:
		t.To = targets
	case t.Action == "" && len(t.To)+len(targets) > 0:
		t.Action = Advance
	case t.Action == "":
		t.Action = Complete
	}
	t.ID = cmp.Or(o.Get("id").Text(), string(t.Action))
	return t
}

// MisspeltInTask finds the keys of a task file, and of its artifacts, that are near misses of ones that it lacks.
func MisspeltInTask(o jsonval.Object) []Finding {
	var f Findings
	f.misspeltKeys("", o, "id", "checks", "artifacts")
	for i, artifact := range o.Get("artifacts").Items() {
		f.misspeltKeys(fmt.Sprintf("artifacts[%d].", i), artifact.Object(), "name", "path", "required", "min_bytes", "schema")
	}
	return f.Warnings
}

func (f *Findings) misspeltKeys(prefix string, o jsonval.Object, known ...string) {
	for _, m := range o {
		if near := nearest(m.Key, known); near != "" && o.Get(near).Kind() == jsonval.Absent {
			f.Warn(prefix+m.Key, "The key is not read.%s", didYouMean(m.Key, known))
		}
	}
}
