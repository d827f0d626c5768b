package workflow

import (
	"cmp"
	"slices"
	"time"

	"bridle/internal/report"
)

// A Need is what has to happen next in a workflow.
type Need int

// The needs, from least to most pressing.
const (
	// NeedsNothing is a workflow that is completed or cancelled.
	NeedsNothing Need = iota
	// NeedsPerson is an approval, a person's choice, a halt, or a join that nothing will satisfy.
	NeedsPerson
	// NeedsStep means that another step will get further with no new work.
	NeedsStep
	// NeedsWork is an active node for an agent to work on.
	NeedsWork
	// NeedsChoice is a choice for the agent.
	NeedsChoice
)

// An Assignment is the work that an active node asks for.
type Assignment struct {
	// Node is the node to step afterwards. Address may go on into a subworkflow.
	Node, Address, Title string
	// Prompt is what the node says, after what the transition that led to it said.
	Prompt    string
	Root      string
	Checks    []string
	Artifacts []report.Artifact
}

// An Agenda says who has to act next, and on what.
type Agenda struct {
	Need Need
	Work []Assignment
}

// Agenda looks at a state without changing it.
func (s *State) Agenda(w *Workflow) Agenda {
	switch pending := s.Pending(); {
	case s.Over():
		return Agenda{Need: NeedsNothing}
	case s.Halted(), pending != nil && pending.ForPerson:
		return Agenda{Need: NeedsPerson}
	case pending != nil:
		return Agenda{Need: NeedsChoice}
	case s.idle():
		return Agenda{Need: NeedsStep}
	}
	all := Agenda{Need: NeedsPerson}
	for _, id := range s.Active {
		if n := w.Node(id); n != nil {
			own := s.agendaOf(w, n)
			all.Need, all.Work = max(all.Need, own.Need), append(all.Work, own.Work...)
		}
	}
	return all
}

func (s *State) agendaOf(w *Workflow, n *Node) Agenda {
	prompt := lines(s.promptInto(w, n.ID), n.Prompt)
	if child := s.Children[n.ID]; n.Child != nil && (child == nil || child.Status != StatusCompleted) {
		inner := cmp.Or(child, NewState(n.Child, time.Time{})).Agenda(n.Child)
		if child != nil && (child.Over() || child.Halted()) {
			inner.Need = NeedsStep
		}
		for i, a := range inner.Work {
			inner.Work[i].Node, inner.Work[i].Address, inner.Work[i].Prompt = n.ID, n.ID+"/"+a.Address, lines(prompt, a.Prompt)
		}
		return inner
	}
	routesOnly := slices.Contains([]NodeType{Gate, Router, Parallel, Terminal}, n.Type) || n.Child != nil
	switch {
	case s.Blocked.Has(n.ID):
	case n.Type == Join && !s.ready(n):
		return Agenda{Need: NeedsPerson}
	case n.Type == Join, n.Type == Approval, s.Decisions[n.ID].Verdict != "", routesOnly && prompt == "":
		return Agenda{Need: NeedsStep}
	}
	a := Assignment{Node: n.ID, Address: n.ID, Title: n.title(), Prompt: prompt, Root: w.Root, Artifacts: w.ArtifactsOf(n)}
	for _, check := range n.Checks {
		a.Checks = append(a.Checks, cmp.Or(check.At("name").Text(), report.Unnamed))
	}
	return Agenda{NeedsWork, []Assignment{a}}
}

// promptInto returns the prompt of the latest transition to a node, and the reason for it if it
// followed a rejection.
func (s *State) promptInto(w *Workflow, id string) string {
	for _, entry := range slices.Backward(s.History) {
		o := entry.Object()
		from := w.Node(o.Get("node_id").Text())
		if from == nil || o.Get("event").Text() != "transition_applied" {
			continue
		}
		for _, t := range from.Transitions {
			taken := t.ID == o.Get("transition_id").Text() || from.Type == Parallel
			if taken && (slices.Contains(t.To, id) || t.Action == Repeat && from.ID == id) {
				return lines(t.instructions(), s.Decisions[from.ID].objection())
			}
		}
	}
	return ""
}

// Standing says in words who has to do what next.
func (v Voice) Standing(w *Workflow, s *State) string {
	if s.Over() || s.Halted() {
		return v.ending(s)
	}
	if pending := s.Pending(); pending != nil {
		return v.Choice(pending)
	}
	agenda := s.Agenda(w)
	var parts []string
	for _, a := range agenda.Work {
		parts = append(parts, "Work on node "+titled(a.Address, a.Title)+".", a.Prompt)
	}
	if agenda.Need != NeedsPerson {
		return lines(parts...)
	}
	for _, address := range s.awaited(w) {
		at, inner := s.locate(w, address), v
		inner.inside = address[:len(address)-len(at.id)]
		parts = append(parts, inner.approval(at.workflow, at.id))
	}
	return cmp.Or(lines(parts...), lines("The workflow cannot go on: node(s) "+joined(s.Active)+" wait for work that no branch will do, or are not in the file.", v.resetHint("<node-id>")))
}
