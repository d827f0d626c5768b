package prove

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/repo"
)

// A replay is the checks run on the work's code with an earlier tree's tests and definitions.
type replay struct {
	suspects []string
	// permitted is set if may_edit kept some guarded edit in.
	permitted bool
	// readings maps each check's reading on the work to its reading in the replay.
	readings map[*reading]*reading
}

// replayFrom replays with the guarded files of the tree from. Where a check does worse
// than on the work as it stands, the edits are what makes it pass, and they need approval.
func (q *inquiry) replayFrom(ctx context.Context, from string) (replay, error) {
	u, permitted, err := q.undo(from)
	result := replay{suspects: u.suspects, permitted: permitted, readings: map[*reading]*reading{}}
	if err != nil || len(u.suspects) == 0 {
		return result, err
	}
	var order []*reading
	for _, r := range q.gating() {
		if from != q.Base.Tree || q.worthReplaying(r, u) {
			r.replayed = true
			result.readings[r] = &reading{probe: r.probe, reference: r.result, lenient: evidence.Leniency{TrustExit: r.lenient.TrustExit}}
			order = append(order, result.readings[r])
		}
	}
	if len(order) == 0 {
		return result, nil
	}
	tree, err := q.repo.Edit(q.Tree, u.edits)
	if err != nil {
		return result, err
	}
	on, err := q.target(ctx, tree, "replay")
	if err != nil {
		return result, err
	}
	if problem, err := on.load(); problem != nil {
		q.suspect(u.suspects, "With these files as they were, "+problem.Summary+".\n"+problem.Output)
		return replay{permitted: true}, nil
	} else if err != nil {
		return result, err
	}
	if err := q.read(ctx, on, order); err != nil {
		return result, err
	}
	for _, r := range q.gating() {
		if again := result.readings[r]; again != nil && again.blocks() && !q.lacksOnlyNewTests(r, again, u) {
			failure := q.failure(again)
			q.suspect(u.suspects, "With these files as they were, "+failure.Summary+".\n"+failure.Output)
		}
	}
	return result, nil
}

// worthReplaying is false for a check that the base gave nothing to protect: one that the work
// itself brings into being, or whose own tests are new.
func (q *inquiry) worthReplaying(r *reading, u undoing) bool {
	nothingRan := r.reference.Ran() == 0 && len(r.reference.Broken) == 0
	if nothingRan && r.reference.ExitCode != 0 && u.additive {
		return false
	}
	return !r.own() || !nothingRan || !q.suppliesOwnTest(r)
}

// suppliesOwnTest reports whether the work adds the very test or script that a check names.
func (q *inquiry) suppliesOwnTest(r *reading) bool {
	d := q.definition(r)
	return slices.ContainsFunc(q.changes, func(change repo.Change) bool {
		isCheck := evidence.IsTest(change.Path) || slices.Contains(d.Files, change.Path)
		return !change.Old.Exists() && isCheck && slices.Contains(d.Named, change.Path)
	}) || q.namesNewTest(r)
}

// namesNewTest reports whether a check selects, by name, a test that the work wrote.
func (q *inquiry) namesNewTest(r *reading) bool {
	return slices.ContainsFunc(r.Added, func(t evidence.Test) bool {
		name := []byte(t.Name[strings.LastIndexAny(t.Name, ".:/>")+1:])
		had := func(change repo.Change) bool { return bytes.Contains(q.content(change.Old), name) }
		has := func(change repo.Change) bool { return bytes.Contains(q.content(change.New), name) }
		return len(name) > 0 && strings.Contains(r.Run, string(name)) && slices.ContainsFunc(q.changes, has) && !slices.ContainsFunc(q.changes, had)
	})
}

// lacksOnlyNewTests reports whether a task check failed in the replay just because the tests
// that it selects are the work's own, and so were not there.
func (q *inquiry) lacksOnlyNewTests(r, again *reading, u undoing) bool {
	d := q.definition(r)
	redefined := slices.ContainsFunc(u.suspects, func(file string) bool { return defines(r, d, file) || d.Scripts[file] != nil })
	return r.own() && !redefined && len(r.Added) > 0 && !r.reference.FailedByName() && !again.result.FailedByName()
}
