package prove

import (
	"bytes"
	"context"
	"path"
	"slices"

	"bridle/internal/evidence"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// An undoing takes a piece of work's edits to tests and to the checks' definitions back out.
type undoing struct {
	edits map[string]repo.Entry
	// suspects are the files among them that could hide a failure. With none, there is nothing to replay.
	suspects []string
	// additive is set if every suspect is a new file.
	additive bool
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
		q.explainVanished(r, replays)
	}
	if q.Red == nil || len(q.Problems) > 0 {
		return nil
	}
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

func (q *inquiry) explainVanished(r *reading, replays replay) {
	if len(r.Vanished) == 0 {
		return
	}
	unexplained := r.Vanished
	why := "These tests ran before the change and do not run now: " + text.List(evidence.Names(r.Vanished), 20)
	if r.Hidden {
		why = "Tests of a held-out check ran before the change and do not run now."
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
		return edited
	})
	if len(unexplained) > 0 && !replays.permitted {
		q.object(q.vanishing(r, unexplained, "no longer runs "+text.List(evidence.Names(unexplained), 5)))
	}
}

func (q *inquiry) vanishing(r *reading, tests []evidence.Test, what string) evidence.Problem {
	problem := evidence.Problem{
		Summary: r.label() + " " + what,
		Remedy:  "Every test that ran before your change has to run after it. Do not skip, filter or remove tests, and do not exit before they have run.",
		Output:  "Missing: " + text.List(evidence.Names(tests), 20),
	}
	if r.Hidden {
		problem.Summary, problem.Output = "a held-out check no longer runs all its tests", ""
	}
	return problem
}

func (q *inquiry) definition(r *reading) evidence.Definition {
	env := []string{"BRIDLE_TASK_ID=" + r.taskID}
	return evidence.Define(r.Run, r.Dir, env, q.baseFile)
}

// defines reports whether a file is part of what a check does.
func defines(r *reading, d evidence.Definition, file string) bool {
	return slices.Contains(d.Files, file) || evidence.Matches(r.Inputs, file)
}

// undo works out how to give the work the tests and definitions of the tree from.
// It also reports whether may_edit kept a guarded edit in.
func (q *inquiry) undo(from string) (u undoing, permitted bool, err error) {
	changes, err := q.repo.Diff(from, q.Work)
	if err != nil {
		return u, false, err
	}
	u = undoing{edits: map[string]repo.Entry{}, additive: true}
	definitions := map[*reading]evidence.Definition{}
	for _, r := range q.gating() {
		definitions[r] = q.definition(r)
	}
	for _, change := range changes {
		restored, suspect, err := q.restored(change, definitions)
		switch {
		case err != nil:
			return u, false, err
		case restored == change.New:
		case suspect && q.permits(change.Path):
			q.permit(change.Path)
			permitted = true
		case suspect:
			u.suspects, u.additive = append(u.suspects, change.Path), u.additive && !change.Old.Exists()
			fallthrough
		default:
			u.edits[change.Path] = restored
		}
	}
	return u, permitted, nil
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
