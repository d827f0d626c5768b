package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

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

// sweep runs the checks of landed tasks again on the branch's tip, and reports whether it reopened any.
func (r *runner) sweep(ctx context.Context) (again bool, err error) {
	board, err := r.board()
	if err != nil {
		return false, err
	}
	for _, entry := range board.landed() {
		landing := entry.record.Landing
		// A check that tests fail is meant to stop holding.
		if entry.Status != task.Done || landing.Check == nil || entry.WritesFailingTests() {
			continue
		}
		tip, err := r.Repo.Tip(r.book.Branch)
		if err != nil {
			return false, err
		}
		if tip.Tree == landing.Commit.Tree {
			continue
		}
		result, holds, err := r.prover.Holds(ctx, tip, entry.ID, *landing.Check)
		crash.Point("swept")
		if err == nil && !holds {
			err = r.reopen(ctx, entry, tip, result)
			again = again || cause(entry.record) == ""
		}
		if err != nil {
			return false, err
		}
	}
	if again {
		return true, nil
	}
	return false, r.checkPromises(ctx, board)
}

// reopen sends a broken task back to an agent once. Broken again, it is unticked and failed.
func (r *runner) reopen(ctx context.Context, entry *Entry, tip repo.Commit, result evidence.Result) error {
	record := entry.record
	breaker, err := r.culprit(ctx, entry, tip)
	if err != nil {
		return err
	}
	culprit := "a later change"
	if breaker.ID != "" {
		culprit = fmt.Sprintf("commit %.8s (%s)", breaker.ID, text.Line(breaker.Subject, 72))
	}
	// What a person did on purpose is not for an agent to undo.
	if breaker.ID != "" && breaker.Task == "" {
		r.warn("the check of task %s has failed since your %s; `bridle verify --reopen` unticks it", entry.ID, culprit)
		return nil
	}
	problem := evidence.Problem{
		Summary: "this task was done, but " + culprit + " broke its check",
		Remedy:  "Make `" + record.Landing.Check.Run + "` pass again, without undoing what that commit was for.",
		Output:  result.Excerpt,
	}
	record.Reopened, record.Ticked, record.Base, record.Started = record.Reopened+1, true, tip, time.Now()
	record.State = pipeline.Reopen(record.State, tip.Tree, problem)
	r.focus(record)
	defer r.focus(nil)
	if r.selection != nil {
		r.selection[record.Key] = true
	}
	if record.Reopened == 1 {
		r.warn("reopened task %s: %s broke its check", entry.ID, culprit)
		defer crash.Point("reopened")
		return r.save(record)
	}
	record.State = record.State.Observe(pipeline.Halted{Cause: pipeline.Stuck, Reason: "broken a second time, by " + culprit}, r.Settings.Attempts)
	if err := r.untick(ctx, entry.Task, record); err != nil {
		return err
	}
	r.finished = append(r.finished, record)
	r.reportHalt(record)
	return r.save(record)
}

// culprit finds, by halving, the commit after which a task's check stopped passing.
func (r *runner) culprit(ctx context.Context, entry *Entry, tip repo.Commit) (repo.LogEntry, error) {
	landing := entry.record.Landing
	// History may have been rewritten since, and the task's own commit pruned.
	since, _ := r.Repo.Log(landing.Commit.ID + ".." + tip.ID)
	if len(since) == 0 {
		return repo.LogEntry{}, nil
	}
	slices.Reverse(since)
	for len(since) > 1 {
		middle := (len(since) - 1) / 2
		_, holds, err := r.prover.Holds(ctx, since[middle].Commit, entry.ID, *landing.Check)
		if err != nil {
			return repo.LogEntry{}, err
		}
		if holds {
			since = since[middle+1:]
		} else {
			since = since[:middle+1]
		}
	}
	return since[0], nil
}

// untick takes back the tick of a task that could not be kept done.
func (r *runner) untick(ctx context.Context, t task.Task, record *ledger.Record) error {
	// Once the halt is stored, the next run finishes an untick that is cut off.
	if err := r.save(record); err != nil {
		return err
	}
	crash.Point("untick-due")
	err := r.takeBack(ctx, land.Tick{Task: t, Mark: &tasklist.Mark{}}, record.State.Halt.Reason)
	crash.Point("unticked")
	record.Ticked = err != nil
	return err
}

func (r *runner) takeBack(ctx context.Context, tick land.Tick, why string) error {
	tick.At = time.Now()
	return r.amend(ctx, tick, "Reopen "+tick.Task.ID+": "+tick.Task.Title, why)
}

// amend changes only Bridle's own files. Even so, the branch moves only to a tree that was proven.
func (r *runner) amend(ctx context.Context, tick land.Tick, subject, why string) error {
	record := cmp.Or(r.records[tick.Task.Key], &ledger.Record{Key: tick.Task.Key, ID: tick.Task.ID, Title: tick.Task.Title})
	return r.lander.Amend(record, tick, subject, why, func(base repo.Commit, tree string) (bool, error) {
		proof, _, err := r.prover.Prove(ctx, prove.Subject{
			Task: &tick.Task, Base: base, Work: base.Tree,
			Compose: func(work string) (string, string, error) { return work, tree, nil },
		})
		return len(proof.Problems) == 0, err
	})
}

// checkPromises fails a list that is all done while tests that were landed failing still fail.
func (r *runner) checkPromises(ctx context.Context, board *Board) error {
	promises := board.promises()
	if len(promises) == 0 || !board.isLast("") {
		return nil
	}
	tip, err := r.Repo.Tip(r.book.Branch)
	if err != nil {
		return err
	}
	failing, err := r.prover.Unkept(ctx, tip, promises)
	if err != nil || len(failing) == 0 {
		return err
	}
	return fault.New(fault.Failed, "the list is done, but tests that it wrote to fail still do: %s", text.List(failing, 5)).
		Try("add a task that makes them pass")
}
