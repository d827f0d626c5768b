package prove

import (
	"bytes"
	"slices"

	"bridle/internal/evidence"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// acceptPromise lets a task that is to write failing tests land them as known failures.
// Only the tests that it adds may fail, and only work that is all tests may break a build.
func (q *inquiry) acceptPromise() {
	if !q.Task.WritesFailingTests() {
		return
	}
	promise, onlyTests := &evidence.Failures{}, true
	for _, change := range q.changes {
		if onlyTests = onlyTests && q.supportsTests(change); evidence.IsTest(change.Path) {
			promise.Files = append(promise.Files, change.Path)
		}
	}
	var excused []*reading
	for _, r := range q.readings {
		if !r.blocks() || r.lenient.Strict {
			continue
		}
		oldFails := slices.ContainsFunc(r.Failing, func(t evidence.Test) bool { return !slices.Contains(r.Added, t) })
		byNameAlone := len(r.Failing) > 0 && len(r.Broken) == 0
		if oldFails || len(r.Modified) > 0 || r.result.TimedOut || !byNameAlone && (!onlyTests || len(promise.Files) == 0) {
			return
		}
		promise.Tests, promise.Suites = append(promise.Tests, r.Failing...), append(promise.Suites, r.Broken...)
		if !r.reference.Failed() {
			promise.Checks = append(promise.Checks, r.Name)
		}
		excused = append(excused, r)
	}
	for _, r := range excused {
		r.Vanished = slices.DeleteFunc(r.Vanished, func(t evidence.Test) bool { return len(r.Broken) > 0 })
		r.Standing, r.Known, r.Failing, r.Broken = evidence.StillRed, append(r.Known, r.Failing...), nil, nil
		q.Promise = promise
	}
	if q.Promise != nil {
		q.remark("lands failing tests on purpose, which have to pass by the end of the list: %s", text.List(promise.Files, 5))
	}
}

// holdToPromises requires of the list's last task that tests which landed failing now pass.
func (q *inquiry) holdToPromises() {
	if !q.Last || q.Promise != nil {
		return
	}
	for _, r := range q.readings {
		if unkept := unkept(q.Promises, r.Name, r.result); len(unkept) > 0 && !r.advisory() && !r.Hidden {
			q.object(evidence.Problem{
				Summary: "this is the last task, and tests that earlier tasks wrote still fail: " + text.List(unkept, 5),
				Remedy:  "They were written to fail until the work was done. Make them pass without changing them.",
				Output:  r.result.Excerpt,
			})
		}
	}
}

// unkept names what was promised to pass and fails in one check's result.
func unkept(promises []evidence.Failures, check string, result evidence.Result) []string {
	var names []string
	for _, promise := range promises {
		for _, test := range result.Tests {
			if slices.Contains(promise.Tests, test) || test.Outcome == evidence.Failed && slices.Contains(promise.Suites, test.Suite) {
				names = append(names, test.String())
			}
		}
		for _, suite := range result.Broken {
			if slices.Contains(promise.Suites, suite) {
				names = append(names, suite)
			}
		}
		if len(names) == 0 && slices.Contains(promise.Checks, check) && result.Failed() {
			names = append(names, "check "+check)
		}
	}
	return names
}

// guardPromises freezes promised tests while they fail, since a replay cannot tell
// a failing test from a weaker one that fails too. Lines may be added.
func (q *inquiry) guardPromises() {
	for _, promise := range q.Promises {
		outstanding := slices.ContainsFunc(q.readings, func(r *reading) bool {
			return len(unkept([]evidence.Failures{promise}, r.Name, r.reference)) > 0
		})
		for _, change := range q.changes {
			if outstanding && slices.Contains(promise.Files, change.Path) && !q.permits(change.Path) && !q.onlyAdds(change) {
				q.suspect([]string{change.Path}, change.Path+" holds tests that an earlier task wrote to fail. They are frozen until they pass.")
			}
		}
	}
}

func (q *inquiry) onlyAdds(change repo.Change) bool {
	old := slices.Collect(bytes.Lines(q.content(change.Old)))
	for line := range bytes.Lines(q.content(change.New)) {
		if len(old) > 0 && bytes.Equal(bytes.TrimSpace(line), bytes.TrimSpace(old[0])) {
			old = old[1:]
		}
	}
	return len(old) == 0
}
