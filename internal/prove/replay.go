package prove

import (
	"context"
	"slices"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/repo"
)

// A replay is the checks run on the work's code with an earlier tree's tests and definitions.
type replay struct {
	undoing
	// failed is set if the replay could not be set up, which already calls for approval.
	failed bool
	// readings maps each check's reading on the work to its reading in the replay.
	readings map[*reading]*reading
}

// replayFrom replays with the guarded files of the tree from. Where a check does worse
// than on the work as it stands, the edits are what makes it pass, and they need approval.
func (q *inquiry) replayFrom(ctx context.Context, from string) (replay, error) {
	u, err := q.undo(from)
	result := replay{undoing: u, readings: map[*reading]*reading{}}
	if err != nil || len(u.suspects) == 0 {
		return result, err
	}
	var order []*reading
	for _, r := range q.gating() {
		if from != q.Base.Tree || q.worthReplaying(r, u) {
			r.replayed = true
			result.readings[r] = &reading{probe: r.probe, reference: r.result, lenient: evidence.Leniency{TrustExit: r.lenient.TrustExit}}
			// A failure that the base had too, and that went with a rewritten test, needs no second look.
			if u.rewrites && r.reference.Failed() {
				result.readings[r].familiar = &r.reference
			}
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
		return replay{failed: true}, nil
	} else if err != nil {
		return result, err
	}
	if err := q.read(ctx, on, order); err != nil {
		return result, err
	}
	for _, r := range q.gating() {
		if again := result.readings[r]; again != nil && again.blocks() && !q.lacksOnlyItsSubject(r, again, u) {
			failure := q.failure(again)
			q.suspect(u.suspects, "With these files as they were, "+failure.Summary+".\n"+failure.Output)
		}
	}
	return result, nil
}

// worthReplaying is false for a check that the base gave nothing to protect: one that the work
// itself brings into being, or whose own tests are new.
func (q *inquiry) worthReplaying(r *reading, u undoing) bool {
	if r.reference.Ran() == 0 && q.createsCheck(r) {
		d := q.definition(r)
		return slices.ContainsFunc(u.suspects, func(file string) bool {
			return defines(r, d, file) && !slices.ContainsFunc(d.Missing, func(t evidence.Target) bool { return t.File == file })
		})
	}
	sharesTests := len(r.Added) < len(r.result.Tests) && r.reference.Ran() > 0
	return !r.own() || sharesTests || !q.suppliesOwnTest(r)
}

// createsCheck reports whether the work defines a script or goal that a check failed for want of.
func (q *inquiry) createsCheck(r *reading) bool {
	missing := q.definition(r).Missing
	if r.reference.ExitCode == 0 || len(missing) == 0 {
		return false
	}
	now := q.definitionIn(q.Work, r)
	return slices.ContainsFunc(missing, func(t evidence.Target) bool {
		created := slices.ContainsFunc(q.changes, func(change repo.Change) bool { return change.Path == t.File && change.New.Exists() })
		return created && !slices.Contains(now.Missing, t)
	})
}

// writesHollowCheck reports whether the task's check passes by a script that the work added, and that cannot fail.
func (q *inquiry) writesHollowCheck(r *reading) bool {
	if !r.own() || r.reference.ExitCode == 0 || r.result.Ran() > 0 || evidence.Tolerates(r.Run) {
		return false
	}
	missing := q.definition(r).Missing
	return slices.ContainsFunc(q.changes, func(change repo.Change) bool {
		return change.New.IsFile() && slices.Contains(missing, evidence.Target{File: change.Path}) && evidence.IsHollow(change.Path, q.content(change.New))
	})
}

// suppliesOwnTest reports whether the work adds the very test or script that a check names.
func (q *inquiry) suppliesOwnTest(r *reading) bool {
	d := q.definition(r)
	return slices.ContainsFunc(q.changes, func(change repo.Change) bool {
		isCheck := evidence.IsTest(change.Path) || slices.Contains(d.Files, change.Path)
		return !change.Old.Exists() && isCheck && slices.Contains(d.Named, change.Path)
	}) || slices.ContainsFunc(r.Added, func(t evidence.Test) bool {
		return len(ownName(t)) > 0 && strings.Contains(r.Run, string(ownName(t))) && q.wrote(t)
	})
}

// lacksOnlyItsSubject reports whether a check failed in the replay just because what it selects
// or looks for is the work's own, and so was not there.
func (q *inquiry) lacksOnlyItsSubject(r, again *reading, u undoing) bool {
	// unittest reports a name that it cannot find as a suite that does not load.
	notFound := r.own() && len(again.result.Tests) == 0 && !slices.ContainsFunc(again.result.Broken, r.lenient.HasTests) &&
		len(r.result.Tests) > 0 && !slices.ContainsFunc(r.result.Tests, func(t evidence.Test) bool { return !q.wrote(t) })
	if again.result.FailedByName() && !notFound || !r.own() && (r.reference.ExitCode == 0 || r.reference.Ran() > 0) {
		return false
	}
	d, sought := q.definition(r), false
	for _, change := range q.changes {
		if _, undone := u.edits[change.Path]; !undone {
			continue
		}
		searched := r.own() && among(d.Searched, change.Path)
		redefines := slices.Contains(u.suspects, change.Path) && (defines(r, d, change.Path) || d.Scripts[change.Path] != nil)
		if redefines && (!searched || !q.onlyAdds(change)) {
			return false
		}
		sought = sought || searched || r.own() && among(d.Probed, change.Path) && change.Old.Exists() != change.New.Exists()
	}
	return sought || notFound || len(r.Added) > 0 && !r.reference.FailedByName()
}

// among reports whether paths from a command line, which may be globs or directories, cover a file.
func among(paths []string, file string) bool {
	return slices.ContainsFunc(paths, func(name string) bool { return name == "." || evidence.Matches([]string{"/" + name}, file) })
}
