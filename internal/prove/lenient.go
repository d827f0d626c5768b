package prove

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/repo"
)

func (q *inquiry) leniency(pr probe) evidence.Leniency {
	return evidence.Leniency{
		Strict:    pr.own() || q.heldTo(pr) || q.mustPass(pr),
		TrustExit: pr.own() && (q.Task.WritesFailingTests() || evidence.Tolerates(pr.Run)),
		HasTests: func(suite string) bool {
			return q.holdsTests(path.Join(pr.Dir, suite)) || q.holdsGoTests(pr.Dir, suite)
		},
		// A task that makes a suite load uncovers tests that may be a later task's to pass.
		Inherited: func(t evidence.Test) bool { return pr.Hidden || q.promised(t) || !q.Last && !q.wrote(t) },
	}
}

func (q *inquiry) promised(t evidence.Test) bool {
	return slices.ContainsFunc(q.Promises, func(promise evidence.Failures) bool { return slices.Contains(promise.Suites, t.Suite) })
}

// blind reports whether a check that was forgiven may have failed to see the work at all.
func (q *inquiry) blind(r *reading) bool {
	uncovered := func(t evidence.Test) bool {
		return slices.Contains(r.reference.Broken, t.Suite) && slices.Contains(r.Added, t) && !q.promised(t)
	}
	touchedAndUntested := func(suite string) bool {
		dir, found := q.goPackage(r.Dir, suite)
		return found && slices.ContainsFunc(q.changes, func(change repo.Change) bool { return path.Dir(change.Path) == dir && path.Ext(change.Path) == ".go" }) &&
			!slices.ContainsFunc(r.result.Tests, func(t evidence.Test) bool { return t.Suite == suite })
	}
	return r.Standing == evidence.StillRed || slices.ContainsFunc(r.Known, uncovered) || slices.ContainsFunc(r.result.Broken, touchedAndUntested)
}

// ownName returns the part of a test's name that its source spells out.
func ownName(t evidence.Test) []byte {
	name := cmp.Or(t.Parent, t.Name)
	return bytes.TrimSpace([]byte(name[strings.LastIndexAny(name, ".:/>")+1:]))
}

// wrote reports whether a test's name first appears in the work's own test code.
func (q *inquiry) wrote(t evidence.Test) bool {
	name, has := ownName(t), false
	for _, change := range q.changes {
		if !evidence.IsTest(change.Path) && !evidence.Grafts(change.Path) {
			continue
		}
		if bytes.Contains(q.content(change.Old), name) {
			return false
		}
		has = has || bytes.Contains(q.content(change.New), name)
	}
	return has
}

// holdsTests reports whether a suite is a test file of the base, and not one that only supports tests.
func (q *inquiry) holdsTests(file string) bool {
	entry, _ := q.repo.Lookup(q.Base.Tree, file)
	return entry.IsFile() && evidence.IsTest(path.Base(file))
}

// holdsGoTests reports whether an import path names a directory of the base with tests in it.
func (q *inquiry) holdsGoTests(module, importPath string) bool {
	dir, found := q.goPackage(module, importPath)
	if !found {
		return false
	}
	entry, _ := q.repo.Lookup(q.Base.Tree, dir)
	if entry.Mode != repo.Directory {
		return false
	}
	files, _ := q.repo.List(entry.ID)
	for name, file := range files {
		if strings.HasSuffix(name, "_test.go") && strings.Contains(string(q.content(file)), "\nfunc Test") {
			return true
		}
	}
	return false
}

// goPackage returns the directory of an import path, in the base's module at a directory.
func (q *inquiry) goPackage(module, importPath string) (dir string, found bool) {
	for line := range strings.Lines(string(q.baseFile(path.Join(module, "go.mod")))) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "module" {
			rest, inModule := strings.CutPrefix(importPath, strings.Trim(fields[1], `"`))
			return path.Join(".", module, rest), inModule
		}
	}
	return "", false
}
