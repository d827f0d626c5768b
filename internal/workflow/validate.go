package workflow

import (
	"cmp"
	"fmt"
	"slices"

	"bridle/internal/report"
	"bridle/internal/text"
)

// checkGraph validates what one part of a workflow says about another.
func (f *Findings) checkGraph(w *Workflow) {
	var ids []string
	for _, n := range w.Nodes {
		ids = append(ids, n.ID)
	}
	exist := func(at, what string, named []string) {
		for _, id := range named {
			if !slices.Contains(ids, id) {
				f.Fail(at, "Unknown %s '%s'.%s", what, id, didYouMean(id, ids))
			}
		}
	}
	exist("initial", "initial node", w.Initial)
	for _, n := range w.Nodes {
		if n.Type == Join {
			if len(n.WaitFor) == 0 {
				f.Fail(n.At+".wait_for", "A join must name the nodes that it waits for.")
			}
			exist(n.At+".wait_for", "node", n.WaitFor)
		}
		for _, t := range n.Transitions {
			exist(t.at+".to", "transition target", t.To)
			f.checkNames(n, t, ids)
		}
	}
	for _, a := range w.DeclaredArtifacts() {
		for _, id := range append([]string{a.Producer}, a.Consumers...) {
			if id != "" && !slices.Contains(ids, id) {
				f.Warn("artifacts", "The artifact '%s' names the unknown node '%s'.%s", a.Name, id, didYouMean(id, ids))
			}
		}
	}
	if f.Valid() {
		f.checkReach(w)
	}
}

// checkNames only warns, since a check may report under another name than it was declared with,
// and a state file may have keys of the user's own.
func (f *Findings) checkNames(n *Node, t Transition, ids []string) {
	var checks []string
	for _, check := range n.Checks {
		checks = append(checks, cmp.Or(check.At("name").Text(), report.Unnamed))
	}
	lists := []string{"active", "completed", "blocked", "waiting", "choosing", "failed"}
	for _, a := range t.When.atoms() {
		if len(a.path) < 2 {
			continue
		}
		switch root, name := a.path[0], a.path[1]; {
		case root == "checks" && !slices.Contains(checks, name):
			f.Warn(t.at+".when", "The node has no check named '%s'.%s", name, didYouMean(name, checks))
		case root == "state" && !slices.Contains(stateKeys(), name):
			f.Warn(t.at+".when", "The state has no key '%s'.%s", name, didYouMean(name, stateKeys()))
		case root == "state" && a.op == "contains" && slices.Contains(lists, name) && !slices.Contains(ids, a.literal.Text()):
			f.Warn(t.at+".when", "There is no node '%s'.%s", a.literal.Text(), didYouMean(a.literal.Text(), ids))
		}
	}
}

func (f *Findings) checkReach(w *Workflow) {
	reached := w.reach(w.Initial, func(_, _ string) bool { return true })
	for _, n := range w.Nodes {
		if !reached[n.ID] {
			f.Warn(n.At, "The node '%s' is unreachable: no transition leads to it from an initial node.", n.ID)
		}
	}
}

// reach returns the given nodes and all that the edges which follow accepts lead to.
func (w *Workflow) reach(start []string, follow func(from, to string) bool) map[string]bool {
	reached := map[string]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if reached[id] {
			continue
		}
		reached[id] = true
		if n := w.Node(id); n != nil {
			queue = append(queue, slices.DeleteFunc(n.successors(), func(to string) bool { return !follow(id, to) })...)
		}
	}
	return reached
}

func didYouMean[S ~string](word S, known []S) string {
	if near := nearest(word, known); near != "" {
		return fmt.Sprintf(" Did you mean '%s'?", near)
	}
	return ""
}

// nearest returns the known word that word is most likely a slip for, if there is one.
func nearest[S ~string](word S, known []S) S {
	if len(word) > 80 || slices.Contains(known, word) {
		return ""
	}
	candidates := make([]string, len(known))
	for i, k := range known {
		candidates[i] = string(k)
	}
	return S(text.Nearest(string(word), candidates))
}
