package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
	"bridle/internal/tasklist"
)

const (
	// recentRuns is how many runs a view offers, and openRuns how many a viewer keeps folded.
	recentRuns, openRuns = 30, 4
	// viewAge bounds how long a change goes unseen that the ledger knows nothing of, such as an edit of the list.
	viewAge = 2 * time.Second
)

// A Viewer follows a project's runs from outside, and carries out a person's decisions on them.
// It is safe for concurrent use. A run is named by its id; zero is whichever is the latest.
type Viewer struct {
	mu      sync.Mutex
	project *Project
	wanted  ledger.Scope
	open    map[int64]*opened
	// stop interrupts the landing of an accepted task, which runs in this process.
	stop context.CancelFunc

	// deciding lets one decision be carried out at a time.
	deciding sync.Mutex
}

// An opened is one run as it was last read.
type opened struct {
	// project is the viewer's, with the run's own book.
	project *Project
	// runs holds the run and its sequels. It is empty before the first run.
	runs  []*ledger.Run
	story story
	board *Board
	// problem is why the list could not be read, and busy is set while any run has the scope.
	problem error
	busy    bool

	view     *View
	revision int64
	built    time.Time
	// rest is how long the view stands even if it is out of date, so that a large one does not keep a core busy.
	rest time.Duration
}

// Viewer returns a viewer of the runs on the list and branch that the flags name, or of all. It takes the project over.
func (p *Project) Viewer() *Viewer {
	v := &Viewer{project: p, open: map[int64]*opened{}}
	if _, named := p.flags.Values["branch"]; named {
		v.wanted.Branch = p.Settings.Branch
	}
	if _, named := p.flags.Values["tasks"]; named {
		v.wanted.List = p.namedList()
	}
	return v
}

// View returns a run as it stands. The caller must not change it.
func (v *Viewer) View(run int64) (*View, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	o, err := v.read(run)
	if err != nil {
		return nil, err
	}
	view := *o.view
	view.Workers = slices.Clone(view.Workers)
	for i, worker := range view.Workers {
		if worker.log != "" {
			view.Workers[i].Action = ledger.ReadLatestAction(worker.log)
		}
	}
	return &view, nil
}

func (v *Viewer) read(id int64) (*opened, error) {
	store, err := v.ledger()
	if err != nil {
		return nil, err
	}
	revision, err := store.Revision()
	if err != nil {
		return nil, err
	}
	recent, err := store.RecentRuns(v.wanted, recentRuns)
	if err != nil {
		return nil, err
	}
	if id == 0 && len(recent) > 0 {
		id = latest(recent).ID
	}
	o := v.open[id]
	if o == nil {
		if len(v.open) >= openRuns {
			clear(v.open)
		}
		own := *v.project
		o, own.book = &opened{project: &own}, nil
	}
	o.project.ledger = store
	if age := time.Since(o.built); age < o.rest || age < viewAge && revision == o.revision {
		return o, nil
	}
	start := time.Now()
	if err := o.refresh(id); err != nil {
		return nil, err
	}
	if o.view, err = o.build(recent); err != nil {
		return nil, err
	}
	v.open[id], o.revision, o.built, o.rest = o, revision, time.Now(), min(4*time.Since(start), viewAge)
	return o, nil
}

// ledger looks again for a ledger that was not there before.
func (v *Viewer) ledger() (*ledger.Ledger, error) {
	if p := v.project; p.ledger != nil && p.ledger.InMemory() {
		p.ledger.Close()
		p.ledger = nil
	}
	return v.project.Ledger()
}

// latest returns the newest live run, or else the last to have ended.
func latest(recent []*ledger.Run) *ledger.Run {
	if at := slices.IndexFunc(recent, (*ledger.Run).Live); at >= 0 {
		return recent[at]
	}
	return slices.MaxFunc(recent, func(a, b *ledger.Run) int { return cmp.Or(a.Ended, a.Started).Compare(cmp.Or(b.Ended, b.Started)) })
}

// live returns the run or the sequel that is at work, or nil.
func (o *opened) live() *ledger.Run {
	if at := slices.IndexFunc(o.runs, (*ledger.Run).Live); at >= 0 {
		return o.runs[at]
	}
	return nil
}

func (o *opened) refresh(id int64) (err error) {
	store := o.project.ledger
	if o.runs, err = store.RunWithSequels(id); err != nil {
		return err
	}
	if id != 0 && len(o.runs) == 0 {
		return fault.Input("there is no run %d", id).Try("leave the run out to see the latest")
	}
	for i, run := range o.runs {
		o.story.workers = max(o.runs[0].Settings.Jobs, 1)
		events, err := store.EventsAfter(run.ID, o.story.read)
		if err != nil {
			return err
		}
		for _, numbered := range events {
			numbered.Event.Key, o.story.read = numbered.Key, numbered.Number
			o.story.add(numbered.Event, i > 0)
		}
	}
	return o.readBoard()
}

// readBoard falls back on the ledger's records where the list cannot be read, or the run has none.
func (o *opened) readBoard() error {
	p, scope := o.project, ledger.Scope{}
	if len(o.runs) > 0 {
		scope = o.runs[0].Scope
	}
	if o.problem = nil; len(o.runs) == 0 || scope.List != "" {
		if o.problem = p.turnTo(scope); o.problem == nil {
			o.board, o.problem = p.Board()
			scope = p.book.Scope
		}
	}
	last, err := p.ledger.LastRun(scope)
	if o.busy = last.Live(); err != nil || o.problem == nil && scope.List != "" {
		return err
	}
	records, err := p.ledger.Records(scope)
	list := &tasklist.List{}
	for _, record := range slices.SortedFunc(maps.Values(records), func(a, b *ledger.Record) int { return a.Started.Compare(b.Started) }) {
		known := task.Task{ID: record.ID, Key: record.Key, Title: record.Title, Status: task.Pending}
		if cause(record) == pipeline.Landed {
			known.Status = task.Done
		}
		list.Tasks = append(list.Tasks, known)
	}
	o.board = newBoard(scope, list, records, o.busy)
	return err
}

// turnTo makes a scope the project's book; an empty one is the list that the settings name.
// It keeps the book that it has, and so what that has parsed, unless the user has switched branches.
func (p *Project) turnTo(scope ledger.Scope) (err error) {
	if scope.List == "" {
		if scope.List, err = p.findList(); err != nil {
			return err
		}
		scope.Branch = p.Settings.Branch
	}
	book, err := p.bookOf(scope)
	if err == nil && (p.book == nil || p.book.Scope != book.Scope || p.book.Elsewhere != book.Elsewhere) {
		p.book = book
	}
	return err
}
