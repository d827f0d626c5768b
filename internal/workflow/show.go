package workflow

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"bridle/internal/jsonval"
	"bridle/internal/report"
	"bridle/internal/text"
)

// A Hook is a step's result as the answer of a Stop hook.
type Hook struct {
	Decision      string `json:"decision,omitempty"`
	Reason        string `json:"reason,omitempty"`
	SystemMessage string `json:"systemMessage,omitempty"`
}

// Block returns the answer that sends an agent back to work.
func Block(reason string) Hook { return Hook{Decision: "block", Reason: reason} }

// A Report is the file that a step leaves. It can be paged like any other report.
type Report struct {
	report.Header
	Identity
	StatePath   string          `json:"state_path"`
	CreatedAt   string          `json:"created_at"`
	Passed      bool            `json:"passed"`
	Summary     report.Summary  `json:"summary"`
	Checks      []report.Result `json:"checks"`
	Nodes       []NodeReport    `json:"nodes"`
	NextActions []string        `json:"next_actions"`
	StateBefore Compact         `json:"state_before"`
	StateAfter  Position        `json:"state_after"`
	Hook        Hook            `json:"hook"`
}

// Report returns the report on a step.
func (r StepResult) Report(w *Workflow, id, statePath string, now time.Time, hook Hook) Report {
	plain := report.New(report.Header{ID: id, TaskID: w.ID, TaskPath: w.Source.Path}, now, r.Results())
	return Report{
		plain.Header, Identity{w.ID, w.Version}, statePath, plain.CreatedAt, plain.Passed && r.After.Status != StatusFailed,
		plain.Summary, plain.Checks, r.Nodes, plain.NextActions, r.Before.Compact(), r.After.Position, hook,
	}
}

// Status returns where every node stands, followed by the pending choice if there is one.
func (v Voice) Status(s *State) string {
	out := fmt.Sprintf("state_path: %s\nworkflow_id: %s\nstatus: %s\nactive: %s\ncompleted: %s\nwaiting: %s\nchoosing: %s\nblocked: %s\nfailed: %s",
		v.StatePath, s.WorkflowID, s.Status,
		joined(s.Active), joined(s.Completed), joined(s.Waiting), joined(s.Choosing), joined(s.Blocked), joined(s.Failed))
	if pending := s.Pending(); pending != nil {
		out += "\n\n" + v.Choice(pending)
	}
	return out
}

// HistoryText returns one line for each event.
func (s *State) HistoryText() string {
	var entries []string
	for _, entry := range s.History {
		entries = append(entries, entry.At("at").Text()+" "+entry.At("event").Text()+" "+jsonval.Line(entry))
	}
	return lines(entries...)
}

// Mermaid draws the workflow as a flowchart. With a state, each node is coloured by where it stands.
func Mermaid(w *Workflow, s *State) string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	if s != nil {
		fmt.Fprintf(&b, "  %%%% status: %s\n", text.Line(string(s.Status), 40))
	}
	draw(&b, "n", w, s)
	if s != nil {
		for _, class := range [][2]string{{"completed", "#d3f2d8"}, {"active", "#cfe3ff"}, {"waiting", "#fff1bf"},
			{"choosing", "#e8d9ff"}, {"blocked", "#ffdcb8"}, {"failed", "#ffc9c9"}} {
			fmt.Fprintf(&b, "  classDef %s fill:%s,color:#000\n", class[0], class[1])
		}
	}
	return b.String()
}

// draw numbers the nodes, because an id such as "end" is a Mermaid keyword.
func draw(b *strings.Builder, prefix string, w *Workflow, s *State) {
	names := map[string]string{}
	for i, n := range w.Nodes {
		names[n.ID] = fmt.Sprint(prefix, i)
	}
	for _, n := range w.Nodes {
		name, label, class := names[n.ID], n.ID, ""
		if n.Title != "" {
			label += ": " + n.Title
		}
		var inner *State
		if s != nil {
			if inner = s.Children[n.ID]; s.standing(n.ID) != "" {
				class = ":::" + s.standing(n.ID)
			}
		}
		fmt.Fprintf(b, "  %s"+shape(n.Type)+"%s\n", name, quoted(label), class)
		if n.Child != nil {
			fmt.Fprintf(b, "  subgraph %s_sub[%s]\n", name, quoted(n.Child.ID))
			draw(b, name+"_", n.Child, inner)
			fmt.Fprintf(b, "  end\n  %s -.- %s_sub\n", name, name)
		}
	}
	for _, n := range w.Nodes {
		for i, t := range n.Transitions {
			drawTransition(b, names[n.ID], i, t, names)
		}
	}
}

// label is what a drawing writes on a transition.
func (t Transition) label() string {
	label := t.Raw.Object().First("label", "id").Text()
	if t.When.source != "passed" {
		label = strings.TrimPrefix(label+": "+t.When.source, ": ")
	}
	return label
}

func drawTransition(b *strings.Builder, from string, index int, t Transition, names map[string]string) {
	arrow := "-->"
	if label := t.label(); label != "" {
		arrow += "|" + quoted(label) + "|"
	}
	switch {
	case t.Action.advances():
		for _, to := range t.To {
			fmt.Fprintf(b, "  %s %s %s\n", from, arrow, names[to])
		}
	case t.Action == Repeat || t.Action == WaitForUser:
		fmt.Fprintf(b, "  %s %s %s\n", from, arrow, from)
	default:
		fmt.Fprintf(b, "  %s %s %s_t%d((%s))\n", from, arrow, from, index, quoted(string(t.Action)))
	}
}

func (s *State) standing(id string) string {
	for i, set := range []Set{s.Failed, s.Blocked, s.Choosing, s.Waiting, s.Active, s.Completed} {
		if set.Has(id) {
			return []string{"failed", "blocked", "choosing", "waiting", "active", "completed"}[i]
		}
	}
	return ""
}

func shape(t NodeType) string {
	switch t {
	case Terminal:
		return "([%s])"
	case Approval:
		return "{{%s}}"
	case Join:
		return "(%s)"
	case Gate, Router:
		return "{%s}"
	case Subworkflow:
		return "[[%s]]"
	}
	return "[%s]"
}

// quoted keeps a label from being read as markup, a formula ($$) or an icon (fa:fa-car).
// It is never empty, which Mermaid cannot parse.
func quoted(label string) string {
	entities := strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "|", "#124;", "`", "#96;", "%", "#37;",
		"$", "#36;", ":fa-", "#58;fa-")
	return `"` + cmp.Or(entities.Replace(text.Line(label, 120)), "#32;") + `"`
}
