package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
	"bridle/internal/text"
)

// maxNote bounds a checkpoint's note, in bytes.
const maxNote = 16 << 10

// inHand reports whether a person has started the task, and has neither landed it nor put it aside.
func inHand(record *ledger.Record) bool {
	landed := cause(record) == pipeline.Landed || cause(record) == pipeline.NeedsPerson
	return record != nil && record.Supervision != nil && !record.Supervision.Paused && !landed
}

// supervise holds the branch while a supervised command acts on the task that pick chooses.
// The flags that the task was started with apply, under the command's own.
func (p *Project) supervise(ctx context.Context, report func(ledger.Event), pick func(*Board) (*Entry, error), do func(*job, *Entry) error) error {
	entry, err := p.pickSupervised(pick)
	if err != nil {
		return err
	}
	if entry.record != nil && entry.record.Supervision != nil {
		// The list was a path from wherever that command ran.
		if err := p.inherit(entry.record.Supervision.Flags, "tasks"); err != nil {
			return err
		}
	}
	r, err := p.beginRunner(ctx, p.book, Options{Once: true}, report)
	if err != nil {
		return err
	}
	err = func() error {
		if err := r.recover(); err != nil {
			return err
		}
		board, err := r.board()
		if err != nil {
			return err
		}
		if entry, err = board.Find(entry.ID); err != nil {
			return err
		}
		return do(&job{runner: r, task: entry.Task, record: entry.record, start: board}, entry)
	}()
	r.focus(nil)
	return cmp.Or(err, r.End(ctx.Err()))
}

// pickSupervised refuses before anything is written.
func (p *Project) pickSupervised(pick func(*Board) (*Entry, error)) (*Entry, error) {
	if err := cmp.Or(p.NeedRepo(), p.notLaunched("do the work and stop: Bridle then proves and commits it")); err != nil {
		return nil, err
	}
	book, err := p.Book()
	if err == nil && book.Elsewhere && p.Settings.Branch == "" {
		book, err = p.bookOf(scopeOf(book.List)) // the last run's branch is not the one at hand
	}
	if err != nil {
		return nil, err
	}
	switch p.book = book; {
	case book.Branch == "":
		return nil, fault.Refuse("HEAD is detached, so there is no branch to land on").Try("switch to one")
	case book.Elsewhere:
		return nil, fault.Refuse("supervised work is done in your checkout, which is not on the branch %s", book.Branch).Try("switch to it")
	}
	if operation := p.Repo.Unfinished(book.Branch); operation != "" {
		return nil, fault.Refuse("a %s is under way on %s", operation, book.Branch).Try("finish or abort it")
	}
	if _, err := p.Repo.Version(); err != nil {
		return nil, err
	}
	board, err := p.Board()
	if err = cmp.Or(err, p.Repo.CheckIdentity()); err != nil {
		return nil, err
	}
	return pick(board)
}

// started returns the picker of the task that is in hand, which must have the id if one is given.
func started(id string) func(*Board) (*Entry, error) {
	return func(b *Board) (*Entry, error) {
		if id != "" {
			entry, err := b.Find(id)
			switch {
			case err != nil || inHand(entry.record):
				return entry, err
			case entry.Status == task.Done:
				return nil, fault.Refuse("task %s is already done", entry.ID).Try("see `bridle task next`")
			}
			return nil, fault.Refuse("task %s is not started", entry.ID).
				Try("run `bridle task start %s`, with --include '**' if its work is already in your checkout", text.ShellWord(entry.ID))
		}
		if at := slices.IndexFunc(b.Entries, func(e *Entry) bool { return inHand(e.record) }); at >= 0 {
			return b.Entries[at], nil
		}
		return nil, fault.Refuse("no task of %s is started on %s", b.List, b.Branch).
			Try("run `bridle task start`, with --include '**' if the work is already in your checkout")
	}
}

// A Saved is a checkpoint as it was taken.
type Saved struct {
	Task string `json:"task"`
	ledger.Checkpoint
	Files []string `json:"files"`
}

// Checkpoint keeps the work on the task in hand under a ref, with a note for whoever resumes it.
// With stop, the task is also put aside. The checkout is left as it is.
func (p *Project) Checkpoint(ctx context.Context, note string, stop bool, report func(ledger.Event)) (saved *Saved, err error) {
	if len(note) > maxNote {
		return nil, fault.Input("the note is longer than %d KB", maxNote>>10).Try("put the details in a file, and name that")
	}
	err = p.supervise(ctx, report, started(""), func(j *job, _ *Entry) error {
		if j.record.Supervision == nil {
			return fault.Refuse("task %s has landed", j.task.ID).Try("see `bridle task next`")
		}
		taken, err := j.take(j.record.Supervision)
		if err != nil {
			return err
		}
		j.focus(j.record)
		j.mention(taken)
		point := ledger.Checkpoint{At: time.Now(), Note: j.Host.Masker.Mask(note), Base: taken.base, Work: taken.work}
		if err := j.adopt(taken); err != nil {
			return err
		}
		if len(taken.files) > 0 {
			point.Ref = j.record.Ref
		}
		s := j.record.Supervision
		s.Checkpoints, s.Paused = append(s.Checkpoints, point), stop
		saved = &Saved{j.task.ID, point, append([]string{}, taken.files...)}
		j.notice("checkpoint with %s: %s", text.Count(len(taken.files), "file"), cmp.Or(note, "no note"))
		return j.save(j.record)
	})
	return saved, err
}
