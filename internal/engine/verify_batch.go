package engine

import (
	"slices"

	"bridle/internal/repo"
)

// A duty is what one commit is held to: the repository checks of a history's receipts, and the checks of some tasks.
type duty struct {
	on      repo.LogEntry
	history trail
	tasks   []doneTask
	// checkedAt is set where the repository checks are a later commit's duty.
	checkedAt string
}

// duties holds each earlier commit of a range to its own receipt, oldest first, and then the range's end.
// What ran once for a batch runs once again, on the commit that has the batch's tree.
func (v *verifier) duties(earlier trail, end duty) []duty {
	var own []duty
	for _, l := range slices.Backward(earlier) {
		own = append(own, duty{on: l.LogEntry, history: trail{l}, tasks: v.ownTask(l)})
	}
	own = append(own, end)
	for i := range own {
		l := v.lineage.newest(func(l *Landed) bool { return l.ID == own[i].on.ID })
		top := v.batchTop(l)
		if top == nil {
			continue
		}
		at := slices.IndexFunc(own, func(d duty) bool { return d.on.ID == top.ID })
		if at < 0 {
			at, own = len(own), append(own, duty{on: top.LogEntry, history: trail{top}})
		}
		if own[i].checkedAt = top.ID; l.Receipt.Predicate.Batch.OneCall {
			own[at].tasks, own[i].tasks = withTasks(own[i].tasks, own[at].tasks), nil
		}
	}
	age := func(d duty) int {
		return slices.IndexFunc(v.lineage, func(l *Landed) bool { return l.ID == d.on.ID })
	}
	slices.SortStableFunc(own, func(a, b duty) int { return age(b) - age(a) })
	return own
}

func withTasks(more, tasks []doneTask) []doneTask {
	more = slices.DeleteFunc(slices.Clone(more), func(t doneTask) bool {
		return slices.ContainsFunc(tasks, func(had doneTask) bool { return had.landed == t.landed })
	})
	return slices.Concat(more, tasks)
}

// extendLineage lets a range that ends inside a batch find the batch's last commit.
func (v *verifier) extendLineage(end repo.LogEntry, head repo.Commit) error {
	if end.ID == head.ID || len(v.lineage) == 0 || v.lineage[0].ID != end.ID || !v.lineage[0].insideBatch() {
		return nil
	}
	behind, err := v.Repo.Contains(head.ID, end.ID)
	if behind {
		v.lineage, err = v.trail(head.ID)
	}
	return err
}

// insideBatch reports whether a commit's receipt says that the repository checks ran on a later tree.
func (l *Landed) insideBatch() bool {
	return l.sound() && l.Receipt.Predicate.Batch != nil && l.Receipt.Predicate.Batch.Tree != l.Tree
}

// batchTop returns the later commit that has that tree. Where history has none, it says so and returns nil,
// and the commit is held to its own tree: naming a tree that never landed excuses nothing.
func (v *verifier) batchTop(l *Landed) *Landed {
	if !l.insideBatch() {
		return nil
	}
	tree, later := l.Receipt.Predicate.Batch.Tree, v.lineage[:max(slices.IndexFunc(v.lineage, func(other *Landed) bool { return other.ID == l.ID }), 0)]
	top := later.newest(func(other *Landed) bool {
		return other.Tree == tree && other.sound() && other.Receipt.Predicate.Batch != nil && !other.insideBatch()
	})
	if top == nil {
		v.note("the receipt of commit %.8s says that the repository checks ran on tree %.8s, which no later commit has; the commit is held to its own tree", l.ID, tree)
	}
	return top
}
