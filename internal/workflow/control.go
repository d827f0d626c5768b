package workflow

import (
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// An Act is someone's say in a workflow.
type Act struct {
	// Who is the person whose account is being used.
	Who string
	// Agent names the agent whose shell the act came from, if it came from one.
	Agent string
	// Unattended is set if Bridle launched that agent, so that no person is there to be relayed.
	Unattended bool
	// Relay lets a live agent's shell speak for the person, whatever the workflow says.
	Relay  bool
	Reason string
	Now    time.Time
}

func (a Act) by() string {
	if a.Agent != "" {
		return a.Who + " (relayed by " + a.Agent + ")"
	}
	return a.Who
}

func (a Act) asPerson(w *Workflow, what string) error {
	if a.Agent == "" || !a.Unattended && (a.Relay || w != nil && w.Defaults.RelayedDecisions) {
		return nil
	}
	return fault.Refuse("only a person may %s, and this command was run by %s", what, a.Agent).
		Try("ask the user to run it in a terminal of their own")
}

func (a Act) explained(n *Node, required bool) error {
	if (required || n != nil && n.Policy.RequireReason) && strings.TrimSpace(a.Reason) == "" {
		return fault.Input("this decision needs a reason").Try("give one with --reason")
	}
	return nil
}

// A place is a node together with the state and workflow that it belongs to.
type place struct {
	workflow *Workflow
	state    *State
	id       string
	// outer lists the subworkflow nodes that it is inside.
	outer []place
}

// locate follows an address into subworkflows. An id with a slash of its own is left whole.
func (s *State) locate(w *Workflow, address string) place {
	for i, r := range address {
		if child := s.Children[address[:i]]; r == '/' && child != nil && w.Node(address) == nil {
			at := child.locate(w.child(address[:i]), address[i+1:])
			at.outer = append(at.outer, place{workflow: w, state: s, id: address[:i]})
			return at
		}
	}
	return place{workflow: w, state: s, id: address}
}

// resume lets the enclosing workflows run again.
func (at place) resume() {
	for _, outer := range at.outer {
		outer.state.Status = StatusRunning
	}
}

// awaited lists the addresses of the nodes at which a person can approve or reject.
// Without the workflow, those are only the nodes that have started to wait.
func (s *State) awaited(w *Workflow) []string {
	if s.Over() || s.Halted() {
		return nil
	}
	ids := slices.DeleteFunc(slices.Clone(s.Waiting), s.Active.Has)
	for _, id := range s.Active {
		_, decided := s.Decisions[id]
		if n := w.Node(id); decided || n != nil && n.Type == Approval {
			ids = append(ids, id)
		} else if child := s.Children[id]; child != nil {
			for _, inner := range child.awaited(w.child(id)) {
				ids = append(ids, id+"/"+inner)
			}
		}
	}
	return ids
}

// Decide records a person's answer at a node that awaits one. The next step acts on it.
func (s *State) Decide(w *Workflow, address string, verdict Verdict, act Act) error {
	if err := act.asPerson(w, "approve or reject"); err != nil {
		return err
	}
	awaited := s.awaited(w)
	if i := slices.IndexFunc(awaited, func(a string) bool { return strings.HasSuffix(a, "/"+address) }); i >= 0 && !slices.Contains(awaited, address) {
		address = awaited[i]
	}
	switch {
	case s.Over() || s.Halted():
		return fault.Refuse("the workflow has ended with the status %s", s.Status).Try("use reset-node to start it again")
	case len(awaited) == 0:
		return fault.Refuse("node %q is not waiting for a decision, and no other is", address).Try("step the workflow until it asks for one")
	case !slices.Contains(awaited, address):
		return fault.Refuse("node %q is not waiting for a decision", address).Try("name one that is: %s", strings.Join(awaited, ", "))
	}
	at := s.locate(w, address)
	n := at.workflow.Node(at.id)
	if err := act.explained(n, false); err != nil {
		return err
	}
	at.state.Decisions[at.id] = Decision{verdict, textOrNull(act.Reason), report.Timestamp(act.Now), act.by(), n != nil && n.Optional}
	at.state.Waiting.remove(at.id)
	at.state.Active.add(at.id)
	at.state.Status = StatusRunning
	at.state.log(act.Now, "user_"+string(verdict), field("node_id", at.id), field("reason", textOrNull(act.Reason)), field("by", act.by()))
	if len(at.outer) > 0 {
		s.log(act.Now, "user_"+string(verdict), field("node_id", address), field("reason", textOrNull(act.Reason)), field("by", act.by()))
	}
	at.resume()
	return nil
}

// FollowsByHand reports whether s is an earlier state, or what a person's decision, reset or cancel
// has made of it. A step, a choice or an edit of the file makes it false.
func (s *State) FollowsByHand(earlier *State) bool {
	if len(s.History) <= len(earlier.History) {
		return jsonval.Of(s) == jsonval.Of(earlier)
	}
	return s.Status != StatusCompleted && !slices.ContainsFunc(s.History[len(earlier.History):], func(entry jsonval.Value) bool {
		return !slices.Contains([]string{"user_approved", "user_rejected", "node_reset", "cancelled"}, entry.At("event").Text())
	}) || s.Status == StatusCancelled
}

// Cancel ends the workflow.
func (s *State) Cancel(act Act) {
	s.Status = StatusCancelled
	s.log(act.Now, "cancelled", field("reason", textOrNull(act.Reason)))
}

// Reset makes a node active, as if it had just been reached. It is the way out of every ending,
// and since it can skip any part of the workflow, it is for a person.
func (s *State) Reset(w *Workflow, address string, act Act) error {
	if err := act.asPerson(w, "reset a node"); err != nil {
		return err
	}
	at := s.locate(w, address)
	if at.workflow != nil && at.workflow.Node(at.id) == nil {
		return fault.Input("the workflow has no node %q", address).Try("take an id from %s", at.workflow.Source.Path)
	}
	for _, p := range append(at.outer, at) {
		p.state.reset(p.id, act)
	}
	delete(at.state.Children, at.id)
	return nil
}

func (s *State) reset(id string, act Act) {
	for _, set := range []*Set{&s.Completed, &s.Blocked, &s.Waiting, &s.Choosing, &s.Failed} {
		set.remove(id)
	}
	delete(s.Choices, id)
	delete(s.Decisions, id)
	s.Active.add(id)
	s.Status = StatusRunning
	s.log(act.Now, "node_reset", field("node_id", id), field("reason", textOrNull(act.Reason)))
}
