package prove

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// SeeRed runs a test-writer's tests on the base's code. It returns what it saw, the tree that holds
// just those tests, and the other files of the work, which that tree leaves out.
func (p *Prover) SeeRed(ctx context.Context, s Subject) (seen pipeline.SawRed, tree string, dropped []string, err error) {
	defer p.borrowing()()
	q := &inquiry{Prover: p, Subject: s, seeksRed: true}
	q.Last, q.Promises = false, nil
	if err := q.compose(ctx); err != nil {
		return seen, "", nil, err
	}
	edits, dropped, err := q.testsOnly()
	if err != nil {
		return seen, "", nil, err
	}
	if q.Work, err = p.repo.Edit(s.Base.Tree, edits); err != nil {
		return seen, "", nil, err
	}
	q.Compose = func(work string) (string, string, error) { return work, work, nil }
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(edits)), func(file string) bool {
		return evidence.IsManifest(file) && !evidence.IsTest(file)
	})
	seen.Why = evidence.Problem{Summary: "no test was written", Remedy: "Write a test that fails until the task is done. Only test files count for this step."}
	if own, _ := p.repo.Lookup(q.Work, s.Task.TestFile); s.Task.TestFile != "" && !own.Exists() {
		seen.Why.Summary = "the task's test file " + s.Task.TestFile + " was not written"
		return seen, q.Work, dropped, nil
	}
	if len(files) == 0 && s.Check == nil {
		return seen, q.Work, dropped, nil
	}
	for _, step := range []func(context.Context) error{q.compose, q.runChecks} {
		if err := step(ctx); err != nil {
			return seen, "", nil, err
		}
	}
	if len(q.Problems) > 0 {
		seen.Why = q.Problems[0]
	} else if seen.Red = q.red(files); seen.Red == nil && len(files) > 0 {
		seen.Why.Summary = "no new test fails on the code as it was"
		seen.Red, err = q.redAlone(ctx, files)
	}
	return seen, q.Work, dropped, err
}

// redAlone runs a new test file with the project's runner, where the task has no check and no other ran it.
// A file that does not load is not red here, since the runner may be the wrong one.
func (q *inquiry) redAlone(ctx context.Context, files []string) (*pipeline.Red, error) {
	if q.Check != nil || slices.ContainsFunc(q.readings, func(r *reading) bool { return len(r.Added) > 0 }) {
		return nil, nil
	}
	added := slices.DeleteFunc(q.addedFiles(), func(file string) bool { return !evidence.IsTest(file) })
	// A file that only lies among the tests may be their helper.
	if named := slices.DeleteFunc(slices.Clone(added), func(file string) bool { return !evidence.IsTest(path.Base(file)) }); len(named) > 0 {
		added = named
	}
	const maxTried, cannotStart = 3, 126
	for _, file := range added[:min(len(added), maxTried)] {
		c, known := check.ForTestFile(os.DirFS(q.site.Dir), q.host.Env, file)
		if _, installed := q.site.Finds(c); !known || !installed {
			continue
		}
		alone := &inquiry{Prover: q.Prover, Subject: q.Subject, Proof: q.Proof, changes: q.changes, seeksRed: true}
		alone.Check = AsTaskCheck(c.Run, c.Dir)
		if err := alone.runOwnCheck(ctx); err != nil || len(alone.readings) == 0 {
			return nil, err
		}
		scriptFailed := strings.HasSuffix(file, "sh") && alone.readings[0].result.ExitCode < cannotStart
		if red := alone.red(files); red != nil && (len(red.Tests) > 0 || scriptFailed) {
			red.Run, red.Dir = c.Run, c.Dir
			return red, nil
		}
	}
	return nil, nil
}

// AsTaskCheck returns a command as a task's own check.
func AsTaskCheck(run, dir string) *check.Check { return &check.Check{Name: "task", Run: run, Dir: dir} }

// testsOnly splits the work into tests, with what they need to run, and the rest.
func (q *inquiry) testsOnly() (edits map[string]repo.Entry, rest []string, err error) {
	edits = map[string]repo.Entry{}
	for _, change := range q.changes {
		entry := change.New
		if path.Ext(change.Path) == ".rs" && evidence.Grafts(change.Path) && change.Old.IsFile() && change.New.IsFile() {
			if entry, err = q.graft(change.Path, change.Old, change.New, nil); err != nil {
				return nil, nil, err
			}
		} else if !q.supportsTests(change) {
			entry = change.Old
		}
		if entry == change.Old {
			rest = append(rest, change.Path)
		} else {
			edits[change.Path] = entry
		}
	}
	return edits, rest, nil
}

func (q *inquiry) supportsTests(change repo.Change) bool {
	return change.Path == q.Task.TestFile || evidence.IsTest(change.Path) || evidence.IsManifest(change.Path) ||
		evidence.IsRunnerFile(change.Path, func() []byte { return nil })
}

// red reads the checks' results on the tests alone. It returns nil if they show no failure of this task's.
func (q *inquiry) red(files []string) *pipeline.Red {
	red := &pipeline.Red{Tree: q.Work, Failures: evidence.Failures{Files: files}}
	named, anyAdded, ownFailed := false, false, false
	for _, r := range q.readings {
		named, anyAdded = named || len(r.result.Runners) > 0, anyAdded || len(r.Added) > 0
	}
	for _, r := range q.readings {
		if !r.blocks() || r.Hidden || r.result.TimedOut {
			continue
		}
		failed := r.Comparison
		if anyAdded {
			// The task check's old failures say nothing about the new tests.
			failed = evidence.Compare(r.reference, r.result, evidence.Leniency{})
		}
		for _, test := range failed.Failing {
			if !slices.Contains(red.Tests, test) {
				red.Tests = append(red.Tests, test)
			}
		}
		red.Suites = append(red.Suites, failed.Broken...)
		red.Checks, ownFailed = append(red.Checks, r.Name), ownFailed || r.own()
	}
	switch {
	case len(red.Tests) > 0:
	case len(red.Suites) > 0:
		red.ByBuild = true
	case len(red.Checks) == 0 || anyAdded:
		// New tests that ran and passed are not red, whatever a linter says of them.
		return nil
	default:
		red.ByBuild = named && !ownFailed
	}
	return red
}

// Freeze puts the test-writer's files back into a later piece of work, and names those that had changed.
func (p *Prover) Freeze(work string, red *pipeline.Red) (tree string, restored []string, err error) {
	q := &inquiry{Prover: p}
	changes, err := p.repo.Diff(red.Tree, work)
	edits := map[string]repo.Entry{}
	for _, change := range changes {
		entry := change.Old
		if evidence.Grafts(change.Path) && change.New.IsFile() && err == nil {
			entry, err = q.graft(change.Path, change.New, change.Old, nil)
		}
		if slices.Contains(red.Files, change.Path) && entry != change.New {
			edits[change.Path], restored = entry, append(restored, change.Path)
		}
	}
	if err != nil {
		return "", nil, err
	}
	tree, err = p.repo.Edit(work, edits)
	return tree, restored, err
}

// ReapplyRed carries a test-writer's tests over to another base, where the work has some conflicts.
// A file that has to be merged by hand cannot stay frozen. The replay then holds the merge to the file as it was written.
func ReapplyRed(r *repo.Repo, red pipeline.Red, from, onto repo.Commit, conflicts []string) (pipeline.Red, error) {
	tree, marked, err := r.Reapply(from, red.Tree, onto)
	if err != nil {
		return red, err
	}
	asWritten := map[string]repo.Entry{}
	for _, file := range marked {
		if asWritten[file], err = r.Lookup(red.Tree, file); err != nil {
			return red, err
		}
	}
	var frozen []string
	for _, file := range red.Files {
		if slices.Contains(conflicts, file) || slices.Contains(marked, file) {
			red.Merged = append(slices.Clip(red.Merged), file)
		} else {
			frozen = append(frozen, file)
		}
	}
	red.Files = frozen
	red.Tree, err = r.Edit(tree, asWritten)
	return red, err
}

// holdToRed requires that the tests that were seen failing are now reported as passed.
func (q *inquiry) holdToRed() {
	if q.Red == nil {
		return
	}
	const remedy = "The tests that were written for this task have to run and pass."
	if missing := evidence.NotPassed(q.Red.Tests, q.results()...); len(missing) > 0 {
		q.object(evidence.Problem{Summary: "the task's tests did not pass: " + text.List(evidence.Names(missing), 5), Remedy: remedy})
	}
	newPassed := func(r *reading) bool {
		return slices.ContainsFunc(r.Added, func(t evidence.Test) bool { return t.Outcome == evidence.Passed }) ||
			slices.ContainsFunc(r.result.Tests, func(t evidence.Test) bool {
				return t.Outcome == evidence.Passed && slices.Contains(q.Red.Suites, t.Suite)
			})
	}
	if len(q.Red.Suites) > 0 && !slices.ContainsFunc(q.readings, newPassed) {
		q.object(evidence.Problem{Summary: "none of the task's new tests was reported as passed", Remedy: remedy})
	}
	if len(q.Red.Tests) == 0 {
		q.NewTests = q.newlyPassing()
	}
}

// newlyPassing returns the tests that the work wrote and that pass, as many as suit a receipt.
func (q *inquiry) newlyPassing() (tests []evidence.Test) {
	const most = 200
	for _, r := range q.readings {
		for _, t := range r.Added {
			if !r.Hidden && t.Outcome == evidence.Passed && len(tests) < most && q.wrote(t) && !slices.Contains(tests, t) {
				tests = append(tests, t)
			}
		}
	}
	return tests
}

// guardMerged calls for approval where a file that was merged by hand has a test of the task's under a name that the
// base has too, since a runner may then run only one of the two.
func (q *inquiry) guardMerged() {
	if len(q.Red.Merged) == 0 {
		return
	}
	for _, r := range q.gating() {
		missing := evidence.NotPassed(q.Red.Tests, r.reference)
		shared := slices.DeleteFunc(slices.Clone(q.Red.Tests), func(t evidence.Test) bool { return slices.Contains(missing, t) })
		if len(shared) > 0 {
			q.suspect(q.Red.Merged, "Work that landed meanwhile has tests with the names of this task's, and one may hide the other: "+text.List(evidence.Names(shared), 10))
			return
		}
	}
}

func (q *inquiry) results() []evidence.Result {
	var results []evidence.Result
	for _, r := range q.readings {
		results = append(results, r.result)
	}
	return results
}
