package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bridle/internal/check"
	"bridle/internal/crash"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/prove"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// A job is one task on its way through its pipeline.
type job struct {
	*runner
	task   task.Task
	record *ledger.Record
	check  *check.Check
	// start is the board as it was when the task was picked.
	start *Board
	// counted is the last attempt that was counted against --max-iterations.
	counted int
	// offer is set where the work comes from the user's checkout, and no writer is called.
	offer *taking
	// against is the last answer of [job.reference].
	against reference
	// parent is set once a role has been given to a subagent.
	parent *parent
	// berth is nil for a job that is the only one of its command, and so waits for nobody.
	berth *berth
	// group is set where the job carries other tasks too.
	group *group
}

// drive carries out a task's steps until its pipeline stops. The record is saved after every
// step, so an error or a crash loses at most the step in hand.
func (r *runner) drive(ctx context.Context, entry *Entry, board *Board) error {
	return r.newJob(entry, board).carryOut(ctx)
}

func (r *runner) newJob(entry *Entry, board *Board) *job {
	if record := entry.record; record != nil && !record.State.Accepted {
		record.Supervision = nil // the run takes over a task that was put aside
	}
	return &job{runner: r, task: entry.Task, record: entry.record, start: board}
}

func (j *job) carryOut(ctx context.Context) (err error) {
	if err := j.gather(); err != nil {
		return err
	}
	crash.Point("begun")
	defer func() {
		err = cmp.Or(err, j.parent.dismiss())
		for _, m := range j.members() {
			m.record.Active = false
			err = cmp.Or(err, j.save(m.record))
		}
		j.focus(nil)
	}()
	for j.record.State.Next().Action != pipeline.Stop {
		var seen pipeline.Observation
		served := false
		if err = j.mayGoOn(); err == nil {
			served, err = j.takePlace(ctx)
		}
		if served {
			continue
		} else if err == nil {
			seen, err = blockIfUnobserved(j.step(ctx))
		}
		if halted := stopped(ctx, err); halted != nil {
			seen, err = halted, nil
		}
		if errors.Is(err, errHandOn) {
			j.handOn()
			return nil
		} else if errors.Is(err, errTicked) {
			j.notice("the task has been ticked in the list, so it is left at that")
			return nil
		} else if err != nil {
			return err
		}
		if j.group != nil && j.setsBack(seen) {
			return j.split()
		}
		if err := j.observe(seen); err != nil {
			return err
		}
	}
	for _, m := range j.members() {
		err = cmp.Or(err, m.finish(ctx))
	}
	return err
}

func (j *job) begin() (err error) {
	if err := j.refuseBuildList(); err != nil {
		return err
	}
	j.check = j.taskCheck(&j.task, j.record, j.Root)
	if j.record == nil || j.record.Started.IsZero() {
		if err := j.noteRepeat(); err != nil {
			return err
		}
		state := j.firstState(j.start, &j.task, j.check)
		if j.record != nil {
			state.Feedback = j.record.State.Feedback
		}
		j.record = &ledger.Record{Key: j.task.Key, Title: j.task.Title, Started: time.Now(), State: state}
		if j.record.Base, err = j.tip(); err != nil {
			return err
		}
		j.record.State.Work = j.record.Base.Tree
	} else if j.Settings.Pipeline != "" && j.record.Reopened == 0 && !needsRegressionTest(&j.task) {
		j.record.State = j.record.State.Switch(j.Settings.Pipeline)
	}
	j.record.ID = j.task.ID
	// A proof from an earlier run may have been made with other checks.
	j.record.State = j.record.State.Observe(pipeline.Moved{}, j.Settings.Attempts)
	j.focus(j.record)
	if err := j.mayAttempt(); err != nil {
		return err
	}
	j.record.Active = true
	j.Emit(ledger.Event{Kind: ledger.TaskStarted, Status: task.Running, Message: fmt.Sprintf("%s (%s)", text.Line(j.task.Title, 200), j.record.State.Pipeline)})
	return j.save(j.record)
}

// noteRepeat says so when a task that has landed is open again, and stops a run that would go round for ever.
func (j *job) noteRepeat() error {
	old := j.records[j.task.Key]
	if cause(old) != pipeline.Landed || old.Title != j.task.Title {
		return nil
	}
	if old.Started.After(j.run.Started) {
		return fault.Refuse("task %s landed in this run as %.8s, and the list has lost its tick", j.task.ID, old.Landing.Commit.ID).
			Try("tick it again, or run again to have it done a second time")
	}
	j.warn("task %s landed before, as %.8s, and is open in the list again", j.task.ID, old.Landing.Commit.ID)
	return nil
}

func (j *job) step(ctx context.Context) (pipeline.Observation, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Seeing red may have given the task a check, and a dispute takes that away.
	if j.record.State.Pipeline == pipeline.TDD && j.task.TestFile == "" {
		j.check = j.taskCheck(&j.task, j.record, j.Root)
	}
	step := j.record.State.Next()
	if step.Action == pipeline.Land { // The receipt needs the parent's usage.
		if err := j.parent.dismiss(); err != nil {
			return nil, err
		}
	}
	if !step.Role.Judges() {
		if moved, err := j.followBranch(); moved != nil || err != nil {
			return moved, err
		}
	}
	if j.offer != nil && step.Action == pipeline.Call {
		if seen, err := j.stand(step.Role); seen != nil || err != nil {
			return seen, err
		}
	}
	switch {
	case step.Action == pipeline.SeeRed:
		return j.seeRed(ctx)
	case step.Action == pipeline.Prove && j.group != nil:
		return j.proveGroup(ctx)
	case step.Action == pipeline.Land && j.group != nil:
		return j.landGroup()
	case step.Action == pipeline.Prove:
		return j.prove(ctx)
	case step.Action == pipeline.Commit:
		return j.commit()
	case step.Action == pipeline.Land:
		return j.land()
	case j.agentless:
		return nil, fault.New(fault.Failed, "the work no longer applies to %s", j.book.Branch).Try("have an agent resolve that with `bridle run`")
	case step.Role.Judges():
		return j.judge(ctx, step.Role)
	}
	return j.write(ctx, step.Role)
}

// observe moves the pipeline on, saves it, and says what a rejection was for.
func (j *job) observe(seen pipeline.Observation) error {
	before := j.record.State
	j.record.State = before.Observe(seen, j.Settings.Attempts)
	after := j.record.State
	j.reportTurn(before, after)
	j.parent.observe(seen)
	if after.Fallback != before.Fallback {
		j.notice("%s, so the task goes from tdd to review", after.Fallback)
	}
	if len(after.Feedback) > 0 && (len(before.Feedback) == 0 || &after.Feedback[0] != &before.Feedback[0]) {
		for _, problem := range after.Feedback {
			j.Emit(ledger.Event{Kind: ledger.Rework, Message: problem.Summary, Detail: problem.Output, Work: j.record.Work()})
		}
	}
	j.focus(j.record)
	err := j.save(j.record)
	crash.Point(strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", seen), "pipeline.")))
	return err
}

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
		red := *record.State.Red
		if red.Tree, _, err = j.Repo.Reapply(record.Base, red.Tree, onto); err != nil {
			return nil, err
		}
		// A file that has to be merged by hand cannot stay frozen.
		red.Files = slices.DeleteFunc(slices.Clone(red.Files), func(file string) bool { return slices.Contains(conflicts, file) })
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
	candidates := []string{j.task.TestFile}
	for _, test := range red.Tests {
		if slices.Contains(red.Files, test.Suite) {
			candidates = append(candidates, test.Suite)
		}
	}
	for _, file := range red.Files {
		if evidence.IsTest(file[strings.LastIndex(file, "/")+1:]) {
			candidates = append(candidates, file)
		}
	}
	return cmp.Or(append(candidates, red.Files...)...)
}

func (j *job) subject(work string) (prove.Subject, error) {
	board, err := j.board()
	if err != nil {
		return prove.Subject{}, err
	}
	return j.subjectOn(board, work)
}

func (j *job) subjectOn(board *Board, work string) (prove.Subject, error) {
	base, err := j.reference()
	if err != nil {
		return prove.Subject{}, err
	}
	return prove.Subject{
		Task: &j.task, Check: j.check, Base: base, Work: work, Red: j.record.State.Red,
		Last: board.isLast(j.task.Key), Promises: board.promises(), Build: j.record.Build,
		Compose: func(work string) (bare, tree string, err error) {
			if bare, _, err = j.book.Strip(j.record.Base, work); err == nil {
				tree, _, err = j.book.Compose(bare, j.tick())
			}
			return bare, tree, err
		},
	}, nil
}

func (j *job) seeRed(ctx context.Context) (pipeline.Observation, error) {
	subject, err := j.subject(j.record.State.Work)
	if err != nil {
		return nil, err
	}
	seen, tests, dropped, err := j.prover.SeeRed(ctx, subject)
	if err != nil {
		return nil, err
	}
	if j.record.State.Work = tests; len(dropped) > 0 && j.offer == nil {
		j.notice("left out the test-writer's changes to %s, which are not tests", text.List(dropped, 5))
		err = j.keep(tests)
	}
	if seen.Red != nil {
		j.notice("saw red: %s", seen.Red)
	}
	return seen, err
}

func (j *job) prove(ctx context.Context) (pipeline.Observation, error) {
	j.record.Proving = time.Now()
	subject, err := j.subject(j.record.State.Work)
	if err != nil {
		return nil, err
	}
	proof, work, err := j.prover.Prove(ctx, subject)
	crash.Point("checked")
	if err != nil {
		return nil, err
	}
	return j.proved(proof, work)
}

func (j *job) proved(proof evidence.Proof, work string) (_ pipeline.Observation, err error) {
	if work != j.record.State.Work {
		j.record.State.Work = work
		err = j.keep(work)
	}
	for _, remark := range proof.Remarks {
		j.notice("%s", remark)
	}
	return pipeline.Proved{Proof: proof}, err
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

// finish reports a task whose pipeline has stopped.
func (j *job) finish(ctx context.Context) error {
	record := j.record
	if untickDue(record) {
		if err := j.untick(ctx, j.task, record); err != nil {
			return err
		}
	}
	j.finished = append(j.finished, record)
	j.reportHalt(record)
	return j.release()
}

func (r *runner) reportHalt(record *ledger.Record) { r.Emit(haltEvent(record)) }

func haltEvent(record *ledger.Record) ledger.Event {
	entry := &Entry{Task: task.Task{ID: record.ID, Status: task.Pending}, record: record}
	if cause(record) == pipeline.Landed {
		entry.Status = task.Done
	}
	entry.settle(false)
	event := ledger.Event{
		Kind: ledger.TaskFinished, Task: record.ID, Key: record.Key, Attempt: record.State.Attempt, Work: record.Work(),
		Status: entry.Status, Commit: entry.Commit, Level: entry.Level, Message: fmt.Sprintf("%s: %s", entry.Status, entry.Reason),
	}
	if entry.Status == task.Done {
		event.Message = fmt.Sprintf("landed %.8s (%s)", entry.Commit, entry.Level)
	}
	return event
}
