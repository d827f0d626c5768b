package engine

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
)

// A History is all that the ledger holds about one task.
type History struct {
	*Entry
	Usage task.Usage     `json:"usage,omitempty"`
	Calls []*ledger.Call `json:"calls,omitempty"`
	// Pipeline is set once the task has been begun, and ByRole counts its calls.
	Pipeline pipeline.Name         `json:"pipeline,omitempty"`
	ByRole   map[pipeline.Role]int `json:"calls_by_role,omitempty"`
	Events   []*ledger.Event       `json:"-"`
	// Step is what the pipeline would do next.
	Step pipeline.Step `json:"-"`
}

// History returns a task with its calls and events.
func (p *Project) History(id string) (*History, error) {
	entry, err := p.Task(id)
	if err != nil {
		return nil, err
	}
	h := &History{Entry: entry}
	if h.Calls, err = p.ledger.Calls(p.book.Scope, entry.Key); err != nil {
		return nil, err
	}
	if h.Usage, h.ByRole = ledger.Total(h.Calls), ledger.CallsByRole(h.Calls); entry.begun() {
		h.Pipeline, h.Step = entry.record.State.Pipeline, entry.record.State.Next()
	}
	h.Events, err = p.ledger.TaskEventsWithBatches(p.book.Scope, entry.Key, entry.ID)
	return h, err
}

// An EventReader reads a run's events as they come, each once, with those of the accepted tasks that landed after it.
type EventReader struct {
	store     *ledger.Ledger
	run, read int64
}

// LastEvents returns the reader of the newest run, which is empty if there is none.
func (p *Project) LastEvents() (*EventReader, error) {
	store, err := p.Ledger()
	if err != nil {
		return nil, err
	}
	// A plan has a run before there is a list.
	var scope ledger.Scope
	book, noList := p.Book()
	if noList == nil {
		scope = book.Scope
	} else if !errors.Is(noList, ErrNoList) {
		return nil, noList
	}
	recent, err := store.RecentRuns(scope, 1)
	if len(recent) == 0 {
		return &EventReader{store: store}, cmp.Or(err, noList)
	}
	return &EventReader{store: store, run: recent[0].ID}, err
}

// Next returns the events since the last call, and whether more may come.
func (r *EventReader) Next() (events []*ledger.Event, live bool, err error) {
	runs, err := r.store.RunWithSequels(r.run)
	live = slices.ContainsFunc(runs, (*ledger.Run).Live)
	for _, run := range runs {
		fresh, err := r.store.EventsAfter(run.ID, r.read)
		if err != nil {
			return nil, false, err
		}
		for _, numbered := range fresh {
			events, r.read = append(events, &numbered.Event), numbered.Number
		}
	}
	return events, live, err
}

// RunIsLive reports whether a run is at work on the project's list.
func (p *Project) RunIsLive() (bool, error) {
	book, err := p.Book()
	if err != nil {
		return false, err
	}
	store, err := p.Ledger()
	if err != nil {
		return false, err
	}
	run, err := store.LastRun(book.Scope)
	return run.Live(), err
}

// WriteDiff writes a task's change: its commit's, or else that of the work that was kept.
func (p *Project) WriteDiff(w io.Writer, entry *Entry) error {
	record := entry.record
	switch {
	case entry.Commit != "":
		parent, err := p.Repo.Resolve(entry.Commit + "^")
		if err != nil {
			return err
		}
		return p.Repo.Patch(w, parent.Tree, record.Landing.Commit.Tree)
	case record == nil || record.Started.IsZero():
		return fault.Refuse("task %s has no work to show", entry.ID).Try("run it first")
	}
	return p.Repo.Patch(w, record.Base.Tree, record.State.Work)
}
