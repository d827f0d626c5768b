package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/prove"
	"bridle/internal/repo"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// followBranch carries the work over to the branch's tip, if that has moved. It returns nil if it has not.
func (j *job) followBranch() (pipeline.Observation, error) {
	record := j.record
	tip, err := j.tip()
	if err != nil || tip.ID == record.Base.ID {
		return nil, err
	}
	hadWork := record.State.Work != record.Base.Tree
	conflicts, err := j.reapply(tip)
	if err != nil {
		return nil, err
	}
	if hadWork {
		j.notice("%s has moved; the work is reapplied on %.8s", j.book.Branch, tip.ID)
	}
	switch {
	case len(conflicts) > 0:
		err = cmp.Or(j.keep(record.State.Work), j.claimFiles())
	case hadWork:
		err = j.keepMoved()
	}
	return pipeline.Moved{Conflicts: conflicts}, err
}

// reapply gives the record another base, and returns the files in which the work then has conflict markers.
func (j *job) reapply(onto repo.Commit) (conflicts []string, err error) {
	record := j.record
	work, conflicts, err := j.Repo.Reapply(record.Base, record.State.Work, onto)
	if err != nil {
		return nil, err
	}
	if record.State.Red != nil {
		red, err := prove.ReapplyRed(j.Repo, *record.State.Red, record.Base, onto, conflicts)
		if err != nil {
			return nil, err
		}
		record.State.Red = &red
	}
	record.Base, record.State.Work = onto, work
	return conflicts, nil
}

// tick is what Bridle writes if the work lands.
func (j *job) tick() land.Tick {
	state := j.record.State
	tick := land.Tick{Task: j.task, At: j.record.Proving}
	if state.Ticks() {
		tick.Mark = &tasklist.Mark{Done: true}
		if state.Red != nil && !state.Accepted {
			if file := j.testFile(); file != "" {
				tick.Mark.Gates = &tasklist.Gates{TestFile: file}
			}
		}
	}
	if j.book.HasNotes() {
		tick.Note = fmt.Sprintf("## %s: task %s, %s\n", j.record.Started.Format(time.DateOnly), text.Line(j.task.ID, 60), text.Line(j.task.Title, 120))
		if said := text.Line(state.Said, 500); said != "" {
			tick.Note += "\nThe agent's account: " + said + "\n"
		}
	}
	return tick
}

func (j *job) testFile() string {
	red := j.record.State.Red
	candidates, files := []string{j.task.TestFile}, slices.Concat(red.Files, red.Merged)
	for _, test := range red.Tests {
		if slices.Contains(files, test.Suite) {
			candidates = append(candidates, test.Suite)
		}
	}
	for _, file := range files {
		if evidence.IsTest(file[strings.LastIndex(file, "/")+1:]) {
			candidates = append(candidates, file)
		}
	}
	return cmp.Or(append(candidates, files...)...)
}

func (j *job) land() (pipeline.Observation, error) {
	state := j.record.State
	if !state.Ticks() && !state.Proof.Changed {
		return pipeline.Halted{Cause: pipeline.NeedsPerson, Reason: "a person has to: " + state.Person}, nil
	}
	list, err := j.book.Read()
	if err != nil {
		return nil, err
	}
	if _, found := list.Find(j.task); !found {
		return pipeline.Halted{Cause: pipeline.Stuck, Reason: "the task is no longer in the list; its work is kept at " + j.record.Ref}, nil
	}
	if j.record.Supervision != nil {
		if halted, err := j.handOver(); halted != nil || err != nil {
			return halted, err
		}
	}
	delivery, err := j.delivery()
	if err != nil {
		return nil, err
	}
	// The next task starts from this tree.
	var preparing sync.WaitGroup
	defer preparing.Wait()
	if work, tree := j.work, state.Proof.Tree; work != nil {
		preparing.Go(func() { work.Approach(tree) })
	}
	return j.lander.Land(delivery)
}

// delivery describes the proven work for its commit and its receipt.
func (j *job) delivery() (land.Delivery, error) {
	state := j.record.State
	calls, err := j.store.Calls(j.book.Scope, j.record.Key)
	if err != nil {
		return land.Delivery{}, err
	}
	if j.record.Ref == "" {
		j.record.Ref = refPrefix(j.book.Scope, j.record) + landingPin
	}
	calls = slices.DeleteFunc(calls, func(call *ledger.Call) bool { return call.Started.Before(j.record.Started) })
	receipt := land.NewReceipt(j.book.List, j.record, calls)
	against, err := j.reference()
	if err != nil {
		return land.Delivery{}, err
	}
	receipt.Predicate.Base = against.ID
	own, home := j.task.AtHome(j.book.List)
	receipt.Predicate.Task.List, receipt.Predicate.Task.Key = home, own.Key
	receipt.Predicate.TaskCheck, receipt.Predicate.Sandbox = j.check, sandboxName(j.Host)
	return land.Delivery{
		Tick: j.tick(), Record: j.record, Receipt: receipt, Mask: j.Host.Masker.Mask,
		Landing: ledger.Landing{Level: state.Level(), Summary: text.Line(state.Said, 240), Check: j.check, Promise: state.Proof.Promise},
	}, nil
}
