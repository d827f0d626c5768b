package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bridle/internal/check"
	"bridle/internal/crash"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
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
