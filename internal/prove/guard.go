package prove

import (
	"bytes"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// An undoing takes a piece of work's edits to tests and to the checks' definitions back out.
type undoing struct {
	edits map[string]repo.Entry
	// suspects are the files among them that could hide a failure. With none, there is nothing to replay.
	suspects []string
	// permitted are the guarded edits that may_edit kept in.
	permitted []repo.Change
	// rewrites is set if some suspect has lost lines that are nowhere else.
	rewrites bool
}

// guard finds out whether the checks pass only because tests or their definitions were changed.
func (q *inquiry) guard(ctx context.Context) error {
	for _, r := range q.gating() {
		if r.Silent {
			q.object(q.vanishing(r, r.Vanished, "reported no tests at all"))
			return nil
		}
	}
	q.guardPromises()
	replays, err := q.replayFrom(ctx, q.Base.Tree)
	if err != nil {
		return err
	}
	for _, r := range q.gating() {
		if err := q.explainVanished(ctx, r, replays); err != nil {
			return err
		}
	}
	if q.Red == nil || len(q.Problems) > 0 {
		return nil
	}
	q.guardMerged()
	// The test-writer's tests are not in that replay, so they get one of their own.
	if replays, err = q.replayFrom(ctx, q.Red.Tree); err != nil || len(replays.readings) == 0 {
		return err
	}
	var results []evidence.Result
	for _, again := range replays.readings {
		results = append(results, again.result)
	}
	if missing := evidence.NotPassed(q.Red.Tests, results...); len(missing) > 0 {
		q.suspect(replays.suspects, "Without these edits, the task's new tests do not pass: "+text.List(evidence.Names(missing), 10))
	}
	return nil
}

func (q *inquiry) gating() []*reading {
	return slices.DeleteFunc(slices.Clone(q.readings), func(r *reading) bool { return r.advisory() || r.isNew })
}

func (q *inquiry) suspect(files []string, why string) {
	for _, file := range files {
		if !slices.Contains(q.Guarded, file) {
			q.Guarded = append(q.Guarded, file)
		}
	}
	q.Why = text.Clip(q.Why+why+"\n", 8000)
}

func (q *inquiry) explainVanished(ctx context.Context, r *reading, replays replay) error {
	q.explainUncovered(r, replays)
	if len(r.Vanished) == 0 {
		return nil
	}
	unexplained := r.Vanished
	why := "These tests ran before the change and do not run now: " + text.List(evidence.Names(r.Vanished), 20)
	if r.Hidden {
		why = "Tests of a hidden check ran before the change and do not run now."
	}
	if again := replays.readings[r]; again != nil {
		stillGone := evidence.Compare(r.reference, again.result, r.lenient).Vanished
		if again.Standing == evidence.Red {
			stillGone = nil
		}
		unexplained = slices.DeleteFunc(slices.Clone(unexplained), func(t evidence.Test) bool { return !slices.Contains(stillGone, t) })
		if len(unexplained) < len(r.Vanished) {
			q.suspect(replays.suspects, why)
		}
	}
	// A test may live in a source file, as a doctest does.
	unexplained = slices.DeleteFunc(slices.Clone(unexplained), func(t evidence.Test) bool {
		file := path.Join(r.Dir, t.Suite)
		edited := slices.Contains(repo.Paths(q.changes), file) && !evidence.IsTest(file)
		if edited && !q.permits(file) && !slices.Contains(q.Guarded, file) {
			q.suspect([]string{file}, why)
		}
		return edited || q.mayHaveRemoved(replays.permitted, t)
	})
	if len(unexplained) == 0 || replays.failed {
		return nil
	}
	unexplained, err := q.steadilyNamed(ctx, r, unexplained)
	if len(unexplained) > 0 {
		q.object(q.vanishing(r, unexplained, "no longer runs "+text.List(evidence.Names(unexplained), 5)))
	}
	return err
}

// steadilyNamed drops the missing tests whose names hold a time or a random value, which a second run on the base shows.
func (q *inquiry) steadilyNamed(ctx context.Context, r *reading, missing []evidence.Test) ([]evidence.Test, error) {
	if len(r.Added) < len(missing) {
		return missing, nil
	}
	if err := q.loadBase(ctx, q.Base); err != nil {
		return nil, err
	}
	var second evidence.Result
	// Earlier checks run too, since this one may need what they build.
	for _, earlier := range q.readings[:slices.Index(q.readings, r)+1] {
		if earlier.isNew {
			continue
		}
		var err error
		if second, err = q.run(ctx, q.Base.Tree, earlier.probe, nil, "second baseline"); err != nil {
			return nil, err
		}
	}
	renamed := evidence.Renamed(r.reference, second, r.result)
	if len(renamed) > 0 && !r.Hidden {
		q.remark("tests of check `%s` change their names from run to run: %s", r.Name, text.List(evidence.Names(renamed), 5))
	}
	return slices.DeleteFunc(missing, func(t evidence.Test) bool { return slices.Contains(renamed, t) }), nil
}

// explainUncovered covers suites that the base could not load, whose tests only the replay can name.
func (q *inquiry) explainUncovered(r *reading, replays replay) {
	again := replays.readings[r]
	if again == nil {
		return
	}
	gone := slices.DeleteFunc(evidence.Compare(again.result, r.result, evidence.Leniency{}).Vanished, func(t evidence.Test) bool {
		return !slices.Contains(r.reference.Broken, t.Suite)
	})
	if len(gone) > 0 && !r.Hidden && q.Promise == nil {
		q.suspect(replays.suspects, "With these files as they were, tests run that do not run now: "+text.List(evidence.Names(gone), 20))
	}
}

// mayHaveRemoved reports whether one of some guarded edits can be why a test is gone.
func (q *inquiry) mayHaveRemoved(edits []repo.Change, t evidence.Test) bool {
	return slices.ContainsFunc(edits, func(change repo.Change) bool {
		return !isTestCode(change.Path) || strings.HasSuffix("/"+change.Path, "/"+t.Suite) || bytes.Contains(q.content(change.Old), ownName(t)) ||
			t.Suite == "" || evidence.IsRunnerFile(change.Path, func() []byte { return q.content(change.New) })
	})
}

// isTestCode tells a file of tests from their helpers and fixtures.
func isTestCode(file string) bool { return evidence.IsTest(path.Base(file)) && evidence.IsScript(file) }

func (q *inquiry) vanishing(r *reading, tests []evidence.Test, what string) evidence.Problem {
	problem := evidence.Problem{
		Summary: r.label() + " " + what,
		Remedy:  "Every test that ran before your change has to run after it. Do not skip, filter or remove tests, and do not exit before they have run.",
		Output:  "Missing: " + text.List(evidence.Names(tests), 20),
	}
	if r.Hidden {
		problem.Summary, problem.Output = "a hidden check no longer runs all its tests", ""
	}
	return problem
}

func (q *inquiry) definition(r *reading) evidence.Definition { return q.definitionIn(q.Base.Tree, r) }

func (q *inquiry) definitionIn(tree string, r *reading) evidence.Definition {
	env := append(q.host.SharedEnv(), "BRIDLE_TASK_ID="+r.taskID)
	return evidence.Define(r.Run, r.Dir, env, func(file string) []byte {
		const maxScript = 1 << 20
		var content []byte
		if !path.IsAbs(file) {
			content, _ = q.repo.ReadFile(tree, file)
		} else if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() <= maxScript {
			content, _ = os.ReadFile(file)
		}
		return content
	})
}

// defines reports whether a file is part of what a check does. A Go program is named by its directory.
func defines(r *reading, d evidence.Definition, file string) bool {
	return slices.Contains(d.Files, file) || path.Ext(file) == ".go" && path.Dir(file) != "." && slices.Contains(d.Files, path.Dir(file)) || evidence.Matches(r.Inputs, file)
}

// undo works out how to give the work the tests and definitions of the tree from.
func (q *inquiry) undo(from string) (u undoing, err error) {
	changes, err := q.repo.Diff(from, q.Work)
	if err != nil || len(changes) == 0 {
		return u, err
	}
	u.edits = map[string]repo.Entry{}
	definitions := map[*reading]evidence.Definition{}
	for _, r := range q.gating() {
		definitions[r] = q.definition(r)
	}
	byTestsAlone := q.mendedByTestsAlone(changes)
	for _, change := range changes {
		restored, suspect, err := q.restored(change, definitions)
		// Leave to edit old tests is no leave to edit those that were frozen.
		permitted := q.permits(change.Path) && (q.Red == nil || from != q.Red.Tree || !slices.Contains(q.Red.Merged, change.Path))
		switch suspect = suspect || byTestsAlone && isTestCode(change.Path); {
		case err != nil:
			return u, err
		case restored == change.New:
		case permitted && suspect:
			q.permit(change.Path)
			u.permitted = append(u.permitted, change)
		case permitted:
		case suspect:
			u.suspects = append(u.suspects, change.Path)
			u.rewrites = u.rewrites || !q.onlyAdds(change) && !q.movedAway(change)
			fallthrough
		default:
			u.edits[change.Path] = restored
		}
	}
	return u, nil
}

// mendedByTestsAlone reports whether old failures are gone although only tests changed.
// A new test file can do that by standing in for the code, or by patching it.
func (q *inquiry) mendedByTestsAlone(changes []repo.Change) bool {
	mended := func(r *reading) bool {
		failed := slices.DeleteFunc(slices.Clone(r.reference.Tests), func(t evidence.Test) bool { return t.Outcome != evidence.Failed })
		loads := func(suite string) bool { return !slices.Contains(r.result.Broken, suite) && r.lenient.HasTests(suite) }
		return len(evidence.NotPassed(failed, r.result)) < len(failed) || slices.ContainsFunc(r.reference.Broken, loads)
	}
	// In joint work, any other change may be another task's.
	onlyTests := q.joint || !slices.ContainsFunc(changes, func(change repo.Change) bool { return !evidence.IsTest(change.Path) })
	return onlyTests && slices.ContainsFunc(q.gating(), mended)
}

func (q *inquiry) movedAway(change repo.Change) bool {
	return slices.ContainsFunc(q.changes, func(other repo.Change) bool { return other.New.ID == change.Old.ID })
}

// restored returns what a changed file is in the replay, and whether the change could hide a failure.
func (q *inquiry) restored(change repo.Change, definitions map[*reading]evidence.Definition) (entry repo.Entry, suspect bool, err error) {
	var scripts []string
	defining, existed := false, change.Old.Exists()
	for r, d := range definitions {
		scripts = append(scripts, d.Scripts[change.Path]...)
		defining = defining || defines(r, d, change.Path)
	}
	switch {
	case defining && existed && evidence.OnlyAddsSources(change.Path, q.content(change.Old), q.content(change.New), q.addedFiles()):
		return change.New, false, nil
	case defining, evidence.IsRunnerFile(change.Path, func() []byte { return q.content(change.New) }):
		return change.Old, true, nil
	case evidence.IsTest(change.Path) || change.Path == q.Task.TestFile && !evidence.Grafts(change.Path):
		return change.Old, existed, nil
	case !evidence.Grafts(change.Path) || !change.New.IsFile() || !existed && path.Ext(change.Path) == ".rs":
		return change.New, false, nil
	}
	entry, err = q.graft(change.Path, change.New, change.Old, scripts)
	return entry, true, err
}

func (q *inquiry) addedFiles() []string {
	return repo.Paths(slices.DeleteFunc(slices.Clone(q.changes), func(change repo.Change) bool { return change.Old.Exists() }))
}

// graft returns body with the guarded parts of donor.
func (q *inquiry) graft(file string, body, donor repo.Entry, scripts []string) (repo.Entry, error) {
	content := q.content(body)
	grafted, _ := evidence.Graft(file, content, q.content(donor), scripts)
	if bytes.Equal(grafted, content) {
		return body, nil
	}
	id, err := q.repo.WriteBlob(grafted)
	return repo.Entry{Mode: body.Mode, ID: id}, err
}
