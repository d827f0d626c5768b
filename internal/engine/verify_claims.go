package engine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/land"
	"bridle/internal/prove"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/tasklist"
)

// listOf returns the task list that a history is about: the one that the settings name, else that of the
// newest landed commit, else the one that is found. It is read from a commit, or with none from the
// user's checkout. The book is nil if there is no list there.
func (p *Project) listOf(history trail, at repo.Commit) (*land.Book, []task.Task, error) {
	file := history.list()
	if _, err := os.Stat(filepath.Join(p.Root, file)); err != nil || !filepath.IsLocal(file) || p.Settings.Tasks != "" {
		if file, err = p.findList(); errors.Is(err, ErrNoList) {
			return nil, nil, nil
		} else if err != nil {
			return nil, nil, err
		}
	}
	book, err := p.bookOf(scopeOf(file))
	if err != nil {
		return nil, nil, err
	}
	var list *tasklist.List
	if at.ID == "" {
		list, err = book.Read()
	} else if list, err = book.ReadAt(at.Tree); list == nil {
		return nil, nil, err
	}
	if err != nil {
		return nil, nil, p.explainMissing(err)
	}
	return book, list.Tasks, nil
}

// A doneTask is a task that is said to be done, and the commit that landed it, if there is one.
type doneTask struct {
	task.Task
	landed *Landed
}

func (t doneTask) receipted() bool {
	return t.landed.sound() && t.landed.Receipt.Predicate.NeedsPerson == ""
}

// doneIn returns the ticked tasks of a list. With no list, they are the tasks that the receipts name.
func (v *verifier) doneIn(history trail, book *land.Book, list []task.Task) (done []doneTask) {
	if book != nil {
		source := v.sourceOf(book.List)
		for _, t := range list {
			if t.Status == task.Done {
				done = append(done, doneTask{t, history.of(book, source, t, v.host.Masker.Mask)})
			}
		}
		return done
	}
	seen, file := map[string]bool{}, history.list()
	for _, l := range history {
		if t := (doneTask{landed: l}); t.receipted() && l.Receipt.Predicate.Task.List == file && !seen[l.Receipt.Predicate.Task.Key] {
			t.Task = receiptTask(l.Receipt)
			done, seen[t.Key] = append(done, t), true
		}
	}
	slices.Reverse(done)
	return done
}

func receiptTask(r *land.Receipt) task.Task {
	named := r.Predicate.Task
	return task.Task{ID: named.ID, Key: named.Key, Title: named.Title}
}

// repositoryClaims returns the repository checks of the newest commit of a history. The settings are
// today's, so they give way to the receipt of an older commit, unless a flag names the checks.
func (v *verifier) repositoryClaims(d duty, current bool, detected []check.Check) (claims []prove.Claim) {
	history, held := d.history, unforgivable(d.tasks, d.history)
	newest := history.newest((*Landed).sound)
	checks := v.Settings.Checks
	if newest != nil && len(v.flags.Checks) == 0 && (len(checks) == 0 || !current) {
		checks = v.checksNamed(newest.Receipt)
	}
	if len(checks) == 0 && (current || newest == nil) {
		checks = detected
	}
	if newest != nil && slices.ContainsFunc(newest.Receipt.Predicate.Checks, func(c evidence.CheckRecord) bool { return c.Mandatory }) {
		checks, _ = prove.Gated(v.Repo, d.on.Tree, checks) // the tree has been checked out, so it can be read
	}
	for _, c := range checks {
		claim := prove.Claim{Check: c}
		// A check of some paths only is not in every receipt.
		if l := history.newest(func(l *Landed) (found bool) { claim.Record, found = v.recordOf(l, c, false); return found }); l != nil {
			// The count of a batch that history has lost the end of includes tests that are gone with it.
			if claim.Known = claim.Record.Known; !l.insideBatch() || v.batchTop(l) != nil {
				claim.Least = claim.Record.Passed
			}
		} else if newest != nil {
			for _, record := range newest.Receipt.Predicate.Checks {
				claim.Known = append(claim.Known, record.Known...)
			}
		}
		claim.Known = slices.DeleteFunc(slices.Clone(claim.Known), func(name string) bool { return held[name] })
		claims = append(claims, claim)
	}
	return claims
}

// ownTests returns the tests that were written for a task, and that Bridle saw fail before they passed.
func (t doneTask) ownTests() []evidence.Test {
	if !t.receipted() || t.landed.Receipt.Predicate.Red == nil {
		return nil
	}
	return slices.Concat(t.landed.Receipt.Predicate.Red.Tests, t.landed.Receipt.Predicate.NewTests)
}

// unforgivable names the own tests of tasks, and their suites, but for those that a task has since made fail on purpose.
func unforgivable(tasks []doneTask, history trail) map[string]bool {
	names, own := map[string]bool{}, map[*Landed][]evidence.Test{}
	for _, t := range tasks {
		own[t.landed] = t.ownTests()
	}
	for _, l := range slices.Backward(history) {
		if l.sound() && l.Receipt.Predicate.Promise != nil {
			promise := l.Receipt.Predicate.Promise
			for _, name := range slices.Concat(evidence.Names(promise.Tests), promise.Suites) {
				delete(names, name)
			}
		}
		for _, test := range own[l] {
			names[test.String()], names[test.Suite] = true, true
		}
	}
	return names
}

// checksNamed returns a receipt's repository checks, in full where the settings still have them.
func (v *verifier) checksNamed(receipt *land.Receipt) (checks []check.Check) {
	for _, record := range receipt.Predicate.Checks {
		c := check.Check{Name: record.Name, Run: record.Command, Dir: record.Dir}
		if record.Advisory {
			c.Severity = check.Warning
		}
		at := slices.IndexFunc(v.Settings.Checks, func(c check.Check) bool { return v.describes(record, c) })
		switch {
		case record.Task:
		case at >= 0:
			checks = append(checks, v.Settings.Checks[at])
		case record.Hidden:
			v.note("the hidden check `%s` was not run: only a receipt names it, and its files are not in the repository", record.Name)
		default:
			checks = append(checks, c)
		}
	}
	return checks
}

func (v *verifier) describes(record evidence.CheckRecord, c check.Check) bool {
	return record.Dir == c.Dir && (record.Command == c.Run || record.Command == v.host.Masker.Mask(c.Run))
}

func (v *verifier) recordOf(l *Landed, c check.Check, own bool) (evidence.CheckRecord, bool) {
	if l.sound() {
		for _, record := range l.Receipt.Predicate.Checks {
			if record.Task == own && v.describes(record, c) {
				return record, true
			}
		}
	}
	return evidence.CheckRecord{}, false
}

// tickNamedFile reports whether a task's check comes from a test file that was no part of the check that it landed with.
func (v *verifier) tickNamedFile(t doneTask) bool {
	if t.Check != "" || len(t.ownTests()) == 0 {
		return false
	}
	ofFile, recorded := prove.TaskCheck(&t.Task, "", v.Root, v.Env), t.landed.Receipt.Predicate.TaskCheck
	return ofFile != nil && (recorded == nil || !strings.Contains(recorded.Run, ofFile.Run))
}

// taskClaim returns the check of a done task on a commit, if it has one.
func (v *verifier) taskClaim(t doneTask, on repo.Commit, current bool) (prove.Claim, bool) {
	ownCommit := t.landed != nil && t.landed.ID == on.ID
	// A check that tests fail is meant to stop holding.
	if t.WritesFailingTests() && !ownCommit {
		return prove.Claim{}, false
	}
	claim := prove.Claim{TaskID: t.ID, ExpectsFailures: t.WritesFailingTests()}
	// The task never had to pass the other tests in a file that only its tick named. Joined to another check, their failure would hide that one's.
	if byTick := v.tickNamedFile(t); byTick && (v.Settings.TaskCheck != "" || t.landed.Receipt.Predicate.TaskCheck != nil) {
		t.TestFile = ""
	} else if byTick {
		claim.Only = t.ownTests()
	}
	c := prove.TaskCheck(&t.Task, v.Settings.TaskCheck, v.Root, v.Env)
	_, byFlag := v.flags.Values["task-check"]
	if t.receipted() && !byFlag {
		// The receipt's check is the task's own together with the one that the run was given.
		if recorded := t.landed.Receipt.Predicate.TaskCheck; !current || recorded != nil && (c == nil || strings.Contains(recorded.Run, "(\n"+c.Run+"\n)")) {
			c = recorded
		}
	}
	if c == nil {
		return claim, false
	}
	claim.Check = *c
	if record, found := v.recordOf(t.landed, *c, true); found {
		claim.Record, claim.LandedAs = record, t.landed.Receipt.Predicate.Task.ID
	}
	// Later tasks may have had leave to remove some of its tests, but a check that runs none shows nothing.
	if claim.Least = claim.Record.Passed; !ownCommit {
		claim.Least = min(claim.Least, 1)
	}
	return claim, true
}
