package workflow

import (
	"maps"
	"slices"
	"time"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// Applied is a transition as reports show it.
type Applied struct {
	ID     string        `json:"id"`
	Action Action        `json:"action"`
	To     []string      `json:"to"`
	Label  jsonval.Value `json:"label"`
	Prompt jsonval.Value `json:"prompt"`
}

func (t Transition) applied() *Applied {
	return &Applied{t.ID, t.Action, append([]string{}, t.To...), textOrNull(t.Label), textOrNull(t.Prompt)}
}

// A move is a transition taken from a node.
type move struct {
	node string
	Transition
	outcome Outcome
	reason  string
}

// apply makes a move. The workflow is nil when only the state is at hand.
func (s *State) apply(w *Workflow, m move, now time.Time) {
	s.leave(m.node)
	s.Status = StatusRunning
	if m.outcome != Failed && (m.Action.advances() || m.Action == Complete || m.Action == Handoff) {
		s.Completed.add(m.node)
	}
	switch {
	case m.Action.advances():
		for _, target := range m.To {
			s.reopen(w, target)
		}
		for _, target := range m.To {
			s.activate(target)
		}
	case m.Action == Complete:
	case m.Action == Repeat:
		s.activate(m.node)
	case m.Action == WaitForUser:
		delete(s.Decisions, m.node)
		s.Waiting.add(m.node)
		s.Status = StatusWaiting
	case m.Action == Handoff:
		s.Status = StatusHandoff
	default:
		s.fail(m.node)
	}
	step := []jsonval.Member{field("node_id", m.node), field("transition_id", m.ID), field("action", m.Action), field("outcome", m.outcome)}
	s.LastStep = jsonval.Of(append(jsonval.Object{field("at", report.Timestamp(now))}, step...))
	s.log(now, "transition_applied", append(step, field("reason", textOrNull(m.reason)))...)
	if s.Status == StatusRunning && s.idle() {
		s.end()
	}
}

func (s *State) leave(id string) {
	for _, set := range []*Set{&s.Active, &s.Blocked, &s.Waiting, &s.Choosing} {
		set.remove(id)
	}
}

func (s *State) fail(id string) {
	s.Completed.remove(id)
	s.Failed.add(id)
	s.Blocked.add(id)
	s.Status = StatusFailed
}

// activate starts a new visit of a node, unless one is under way. What was decided on an earlier
// visit does not carry over.
func (s *State) activate(id string) {
	if s.Active.Has(id) || s.Choosing.Has(id) {
		return
	}
	s.leave(id)
	s.Completed.remove(id)
	s.Failed.remove(id)
	delete(s.Decisions, id)
	delete(s.Children, id)
	s.Active.add(id)
}

// reopen withdraws the completion of a node and of all that was completed as a result of it, so
// that a join waits for the work to be done again. Completed is in order of time, so following
// only edges that go forward in it leaves the node's finished siblings alone.
func (s *State) reopen(w *Workflow, id string) {
	if !s.Completed.Has(id) {
		return
	}
	order := s.Completed
	for stale := range w.reach([]string{id}, func(from, to string) bool { return slices.Index(order, to) > slices.Index(order, from) }) {
		s.Completed.remove(stale)
	}
}

// end settles a workflow that has nothing left to do.
func (s *State) end() {
	for _, id := range slices.Sorted(maps.Keys(s.Decisions)) {
		if d := s.Decisions[id]; d.Verdict == Rejected && !d.Optional {
			s.fail(id)
		}
	}
	s.Status = StatusCompleted
	if len(s.Failed)+len(s.Blocked) > 0 {
		s.Status = StatusFailed
	}
}

// candidates returns the transitions that a node may take, in file order.
func candidates(n *Node, f Facts) []Transition {
	var eligible []Transition
	ifApproved, approvalRouted := f, false
	ifApproved.Verdict = Approved
	for _, t := range n.Transitions {
		if f.Outcome == Failed && !t.OnFailure {
			continue
		}
		suitsApproval := f.Verdict == Rejected && t.When.Holds(ifApproved)
		// A rejection goes forward only on a route of its own: one that an approval could not
		// take, or a written fallback below the one that it would.
		fallback := approvalRouted && t.When.source != "passed"
		forward := t.Action.advances() || t.Action == Complete
		if t.When.Holds(f) && (!suitsApproval || fallback || !forward) {
			eligible = append(eligible, t)
		}
		approvalRouted = approvalRouted || suitsApproval
	}
	return eligible
}

// together merges the advancing candidates of a parallel node into one fan-out. A first
// candidate that is not a plain advance stands as it is.
func together(options []Transition) Transition {
	merged := options[0]
	if !merged.Action.advances() || merged.Action == FanOut {
		return merged
	}
	for _, t := range options[1:] {
		if t.Action.advances() {
			merged.Action, merged.To = FanOut, slices.Concat(merged.To, t.To)
			merged.Prompt, merged.Commands = lines(merged.Prompt, t.Prompt), slices.Concat(merged.Commands, t.Commands)
		}
	}
	return merged
}
