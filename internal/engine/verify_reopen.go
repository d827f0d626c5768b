package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/prove"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// mayReopen refuses before the checks run, if tasks could not be reopened after them.
func (v *verifier) mayReopen() error {
	if !v.Reopen {
		return nil
	}
	if v.Range != "" {
		return fault.Input("--reopen unticks what is broken at HEAD, and takes no range").Try("leave one of them out")
	}
	branch, err := v.Repo.CurrentBranch()
	if err == nil && branch == "" {
		return fault.Refuse("HEAD is detached, so there is no branch to reopen tasks on").Try("switch to one, or leave --reopen out")
	}
	return cmp.Or(err, v.Repo.CheckIdentity())
}

// reopen unticks the tasks whose checks failed, as a run would: under the branch's lock, with a commit if the list is committed.
func (v *verifier) reopen(ctx context.Context, report func(ledger.Event)) error {
	head := v.result.Commits[0]
	broken := slices.DeleteFunc(slices.Clone(head.Checks), func(f prove.Finding) bool { return f.TaskID == "" || !f.Blocks() })
	if len(broken) == 0 {
		return nil
	}
	if v.book == nil {
		v.note("there is no task list to untick tasks in; name it with --tasks")
		return nil
	}
	store, err := v.Ledger()
	if err != nil {
		return err
	}
	last, err := store.LastRun(v.book.Scope)
	if err != nil {
		return err
	}
	// This becomes the last run, whose checks `task accept` holds work to, and whose flags `status` repeats.
	if last != nil {
		v.Settings, v.flags = last.Settings, last.Flags
	}
	r, err := v.beginRunner(ctx, v.book, Options{}, report)
	if err != nil {
		return err
	}
	err = v.untickAll(ctx, r, head, broken)
	return cmp.Or(err, r.End(err))
}

func (v *verifier) untickAll(ctx context.Context, r *runner, verified VerifiedCommit, broken []prove.Finding) error {
	if err := r.recover(); err != nil {
		return err
	}
	if tip, err := v.Repo.Tip(v.book.Branch); err != nil || tip.ID != verified.ID {
		return cmp.Or(err, error(fault.Refuse("%s moved while it was verified, so nothing was reopened", v.book.Branch).Try("run the same command again")))
	}
	for _, f := range broken {
		t := v.done[slices.IndexFunc(v.done, func(t doneTask) bool { return t.ID == f.TaskID })]
		tick := land.Tick{Task: t.Task, Mark: &tasklist.Mark{}}
		why := fmt.Sprintf("Its check no longer holds on %.8s (%s).", verified.ID, text.Line(f.Why, 500))
		if v.book.HasNotes() {
			tick.Note = fmt.Sprintf("## %s: reopened task %s, %s\n\n%s\n", time.Now().Format(time.DateOnly), text.Line(t.ID, 60), text.Line(t.Title, 120), why)
		}
		if err := r.takeBack(ctx, tick, why); err != nil {
			return err
		}
		v.result.Reopened = append(v.result.Reopened, t.ID)
	}
	return nil
}
