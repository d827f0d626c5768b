package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/prove"
	"bridle/internal/secret"
	"bridle/internal/task"
)

// Selection returns the keys of the tasks that the plan's options came to, or none for the whole list.
func (plan *Plan) Selection() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(plan.selection)), func(key string) bool { return !plan.selection[key] })
}

// Routes returns those that the plan's roles need.
func (p *Project) Routes(plan *Plan) (routes []Route) {
	for role := range plan.Agents {
		routes = append(routes, routeOf(p.Settings.AgentFor(role)))
	}
	slices.Sort(routes)
	return slices.Compact(routes)
}

// OpenRun does for a fleet what a local run does before its first task.
func (p *Project) OpenRun(ctx context.Context, e Errand, options Options) error {
	plan, err := p.Plan(options)
	if err != nil {
		return err
	}
	r, err := p.beginErrand(ctx, &e, options)
	if err != nil {
		return err
	}
	switch err = cmp.Or(r.announce(plan), r.checkLimits()); {
	case err == nil && options.Preflight:
		err = r.preflight(ctx, plan)
	case err == nil:
		err = r.resume(ctx)
	}
	return errors.Join(err, r.End(err))
}

// Survey returns at most so many tasks, or groups of them, that may start beside those in hand. It writes nothing.
func (p *Project) Survey(e Errand, options Options, inHand []string, most int) ([]Handover, error) {
	board, err := p.Board()
	if err != nil {
		return nil, err
	}
	records, err := p.ledger.Records(board.Scope)
	selection, running := e.selection(records), keySet(inHand)
	for _, entry := range board.Entries {
		running[entry.Key] = running[entry.Key] && entry.open()
	}
	var ready []Handover
	for _, group := range p.nextGroups(board, options, func(entry *Entry) bool { return selection == nil || selection[entry.Key] }, running, most) {
		next := e.next(p, board, board.Entries[group[0]])
		for _, i := range group[1:] {
			next.With = append(next.With, board.Entries[i].Key)
		}
		ready = append(ready, next)
	}
	return ready, err
}

// An Ending is how a fleet's run stands when it has no task in hand.
type Ending struct {
	Started time.Time
	Spent   task.Usage
	// Stopped is why it launched no more agents. Halted is set unless that was one of the user's limits.
	Stopped error
	Halted  bool
	// Last is set if it takes no more tasks, and Only is the key of the one task of --once.
	Last bool
	Only string
}

// A Verdict is what a conclusion finds: that a task was reopened, or else what is left.
type Verdict struct {
	Again bool
	Left  error
}

// Conclude does for a fleet what a local run does after its last task.
func (p *Project) Conclude(ctx context.Context, e Errand, ending Ending) (Verdict, error) {
	r, err := p.beginErrand(ctx, &e, Options{Once: ending.Only != ""})
	if err != nil {
		return Verdict{}, err
	}
	if record := r.records[ending.Only]; record != nil {
		r.finished = append(r.finished, record)
	}
	var failed error
	if !ending.Halted {
		again, err := r.sweep(ctx)
		if err == nil && again && !ending.Last {
			return Verdict{Again: true}, r.End(nil)
		}
		failed = r.recordPackages(ctx, err)
	}
	r.spent, r.run.Started = ending.Spent, ending.Started
	summary, left := r.end(cmp.Or(failed, ending.Stopped))
	if r.herald != nil && summary != nil {
		r.herald.needsPerson = summary.Counts[task.Waiting]+summary.Counts[task.Blocked] > 0
	}
	r.Conclude(left)
	return Verdict{Left: left}, failed
}

// showAsFleet adds what only the fleet's run knows, and names its commands.
func (p *Project) showAsFleet(board *Board) {
	for _, entry := range board.Entries {
		entry.Next = p.ownCommand(entry.Next)
		if where, inHand := cmp.Or(p.Standing, &Standing{}).InHand[entry.Key]; inHand && entry.open() {
			entry.Status, entry.Reason = task.Running, where
		}
	}
}

// Portable returns a task's dossier as another machine may have it. What only this machine could use is left out.
// So are files of unproven work that could never land, since a remote would keep a secret or a huge file for good.
func (p *Project) Portable(key string) (ledger.Dossier, error) {
	book, err := p.Book()
	if err != nil {
		return ledger.Dossier{}, err
	}
	store, err := p.Ledger()
	if err != nil {
		return ledger.Dossier{}, err
	}
	dossier, err := store.Dossier(book.Scope, key)
	record := dossier.Record
	if record == nil || err != nil {
		return dossier, err
	}
	record.Active, record.Workspace, record.Answered, record.Session = false, "", nil, nil
	if state := &record.State; state.Work != "" && state.Work != record.Base.Tree && state.Proof == nil {
		err = p.withhold(book, record)
	}
	return dossier, err
}

func (p *Project) withhold(book *land.Book, record *ledger.Record) error {
	list, err := book.Read()
	if err != nil {
		return err
	}
	t, _ := list.Find(task.Task{Key: record.Key, ID: record.ID, Title: record.Title})
	mayEdit, state := slices.Concat(t.MayEdit, p.Settings.MayEdit), &record.State
	masker := secret.NewMasker(p.Env)
	var left []evidence.Problem
	if state.Work, left, err = prove.Withhold(p.Repo, masker, record.Base.Tree, state.Work, mayEdit); err == nil && state.Red != nil {
		state.Red.Tree, _, err = prove.Withhold(p.Repo, masker, record.Base.Tree, state.Red.Tree, mayEdit)
	}
	state.Feedback = append(state.Feedback, left...)
	return err
}
