package engine

import (
	"cmp"
	"errors"

	"bridle/internal/check"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
	"bridle/internal/text"
)

// endRun is end for a session that is the whole of an unattended run.
func (r *runner) endRun(stopped error) (*Summary, error) {
	defer r.Conclude(stopped)
	return r.end(stopped)
}

// end closes the run, and works out what is left.
func (r *runner) end(stopped error) (*Summary, error) {
	r.focus(nil)
	board, err := r.board()
	if err != nil {
		return nil, errors.Join(cmp.Or(stopped, err), r.End(cmp.Or(stopped, err)))
	}
	board.schedule(r.selected)
	result := stopped
	if stopped == nil && !r.Preflight {
		result = r.whatIsLeft(board)
	}
	if r.accepts != "" {
		board.schedule(nil) // the person chose no tasks, and is told what holds the rest
	}
	summary := r.summarize(board)
	r.noteStaleSetup(summary.Landed)
	if r.herald != nil && summary.Counts[task.Waiting]+summary.Counts[task.Blocked] > 0 {
		r.herald.needsPerson = true // perhaps since an earlier run
	}
	r.Emit(ledger.Event{Kind: ledger.RunFinished, Message: summary.Headline(), Usage: r.spent})
	err = r.End(stopped)
	summary.Stopped = r.run.Stopped
	return summary, cmp.Or(result, err)
}

// noteStaleSetup says which setup the user's own checkout needs again, since the landed work changed its inputs.
// It is only advice, so what git cannot tell is left unsaid.
func (r *runner) noteStaleSetup(landed []*Entry) {
	if len(landed) == 0 || r.book.Elsewhere {
		return
	}
	before, _ := r.Repo.Resolve(landed[0].Commit + "^")
	after, _ := r.Repo.Resolve(landed[len(landed)-1].Commit)
	if after.ID == "" {
		return
	}
	steps := r.Settings.Setup
	if len(steps) == 0 {
		steps = r.detect().Setup
	}
	if len(steps) == 0 {
		return
	}
	changes, _ := r.Repo.Diff(cmp.Or(before.Tree, r.Repo.EmptyTree()), after.Tree)
	for _, step := range steps {
		var inputs []string
		for _, change := range changes {
			if step.Reads(change.Path) {
				inputs = append(inputs, change.Path)
			}
		}
		if len(inputs) > 0 {
			r.notice("%s changed, so your checkout may need setup again: %s", text.List(inputs, 3), check.Check{Run: step.Run, Dir: step.Dir}.FromRoot())
		}
	}
}

// ErrUnfinished is the cause of a run's error where its summary says it all.
var ErrUnfinished = errors.New("not every task is done")

func (r *runner) whatIsLeft(board *Board) error {
	var left error
	// The user may have taken the task out of the list meanwhile.
	if r.Once && len(r.finished) > 0 && cause(r.finished[0]) == pipeline.Stuck {
		return fault.New(fault.Failed, "%w", ErrUnfinished)
	}
	for _, entry := range board.Entries {
		if !r.selected(entry) || r.Once && len(r.finished) > 0 && r.finished[0].Key != entry.Key {
			continue
		}
		switch {
		case entry.Status == task.Failed, entry.open() && !entry.Held:
			return fault.New(fault.Failed, "%w", ErrUnfinished)
		case entry.Status != task.Done && entry.Status != task.Skipped:
			left = fault.New(fault.Waiting, "%w", ErrUnfinished)
		}
	}
	return left
}
