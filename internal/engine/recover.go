package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"bridle/internal/config"
	"bridle/internal/crash"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/site"
)

// bookToRecover returns the book of a new run, and whether a landing of it was cut off.
//
// A killed run of any other list on the branch is recovered first, since it has used the same workspace
// and checkout. That includes a list which cannot be found because its own file was being written.
func (p *Project) bookToRecover(ctx context.Context, report func(ledger.Event)) (book *land.Book, landing bool, err error) {
	target, err := p.bookOf(ledger.Scope{Branch: p.Settings.Branch})
	if err != nil {
		return nil, false, err
	}
	store, err := p.Ledger()
	if err != nil {
		return nil, false, err
	}
	runs, err := store.LastRuns()
	if err != nil {
		return nil, false, err
	}
	book, _ = p.Book() // its error counts only after the recovery
	for _, run := range runs {
		if run.Branch != target.Branch || run.List == "" {
			continue
		}
		intent, unsaved, err := p.leftBy(run)
		switch {
		case err != nil:
			return nil, false, err
		case book != nil && book.Scope == run.Scope:
			landing = intent
		case (intent || unsaved) && !run.Live():
			if err := p.recoverRun(ctx, run, report); err != nil {
				return nil, false, err
			}
			p.book = nil
		}
	}
	book, err = p.Book()
	return book, landing, err
}

// leftBy reports whether a run's scope has a landing under way, and work that is only in the workspace.
func (p *Project) leftBy(run *ledger.Run) (intent, unsaved bool, err error) {
	records, err := p.ledger.Records(run.Scope)
	for _, record := range records {
		intent, unsaved = intent || record.Intent != nil, unsaved || record.Workspace != ""
	}
	return intent, unsaved, err
}

// recoverRun recovers a run under its own settings, and does nothing else.
func (p *Project) recoverRun(ctx context.Context, run *ledger.Run, report func(ledger.Event)) error {
	book, err := p.bookOf(run.Scope)
	if err != nil {
		return err
	}
	defer func(settings *config.Settings, flags config.Flags) { p.Settings, p.flags = settings, flags }(p.Settings, p.flags)
	p.Settings, p.flags = run.Settings, run.Flags
	r, err := p.beginRunner(ctx, book, Options{}, report)
	if err != nil {
		return err
	}
	err = r.recover()
	return errors.Join(err, r.End(err))
}

// recover picks up after a run that was killed: it saves what the agent had written, and finishes
// a landing that was under way. The old run's processes are gone by now.
func (r *runner) recover() error {
	if err := r.refresh(); err != nil {
		return err
	}
	if err := r.clearLocks(); err != nil {
		return err
	}
	defer r.focus(nil)
	left := slices.DeleteFunc(slices.Collect(maps.Values(r.records)), func(record *ledger.Record) bool {
		return !record.Active && record.Intent == nil && record.Workspace == ""
	})
	// The commits of a batch are finished in their order.
	slices.SortFunc(left, func(a, b *ledger.Record) int {
		return cmp.Or(a.Intent, &ledger.Intent{}).At.Compare(cmp.Or(b.Intent, &ledger.Intent{}).At)
	})
	for _, record := range left {
		r.focus(record)
		j := &job{runner: r, record: record}
		if err := j.recover(); err != nil {
			return err
		}
	}
	crash.Point("recovered")
	adopted, err := r.lander.Adopt(func(record *ledger.Record) string { return refPrefix(r.book.Scope, record) })
	for _, record := range adopted {
		r.records[record.Key], r.recovered = record, append(r.recovered, record)
		r.reportHalt(record)
	}
	return err
}

func (r *runner) clearLocks() error {
	tip, err := r.Repo.Tip(r.book.Branch)
	if err != nil {
		return err
	}
	midLanding := false
	for _, record := range r.records {
		midLanding = midLanding || record.Intent != nil && record.Intent.From.ID == tip.ID
	}
	return r.Repo.ClearLocks(r.book.Branch, midLanding)
}

func (j *job) recover() error {
	record := j.record
	if err := j.rescueWork(); err != nil {
		return err
	}
	record.Active, record.Workspace, record.Answered = false, "", nil
	if record.Intent == nil {
		return j.save(record)
	}
	j.notice("finishing a landing that was cut off")
	seen, err := j.lander.Resume(record)
	if err != nil {
		return err
	}
	if seen == nil {
		return j.save(record)
	}
	if err := j.observe(seen); err != nil {
		return err
	}
	if cause(record) == pipeline.Landed || cause(record) == pipeline.NeedsPerson {
		j.recovered = append(j.recovered, record)
		j.reportHalt(record)
	}
	return nil
}

// rescueWork saves what a writer left in its workspace, which may be under another BRIDLE_HOME than this run's.
func (j *job) rescueWork() error {
	record := j.record
	if _, err := os.Stat(record.Workspace); err != nil {
		return nil
	}
	defer func(own *site.Site) { j.work = own }(j.work)
	if j.work = j.Host.Site(j.Repo, filepath.Dir(record.Workspace)); j.work.Dir != record.Workspace || !j.work.Holds(record.State.Work) {
		return nil
	}
	answered := record.Answered
	// What holds back one task of a group must not be laid on the first.
	if len(record.Group) > 1 && answered != nil && answered.Report.HoldsBack() {
		answered = nil
	}
	wrote, err := j.collect(*cmp.Or(answered, &pipeline.Wrote{}))
	if err == nil && answered != nil {
		return j.observe(wrote)
	}
	if err == nil && wrote.Work != record.State.Work {
		j.notice("saved the work of an agent that was cut off")
		record.State.Work = wrote.Work
	}
	return err
}

// untickDue reports whether a task that could not be kept done is still ticked.
func untickDue(record *ledger.Record) bool {
	return reopened(record) && cause(record) != "" && cause(record) != pipeline.InTheWay
}

func (r *runner) finishUnticks(ctx context.Context) error {
	board, err := r.board()
	if err != nil {
		return err
	}
	for _, entry := range board.Entries {
		if !untickDue(entry.record) {
			continue
		}
		if err := r.untick(ctx, entry.Task, entry.record); err != nil {
			return err
		}
		if err := r.save(entry.record); err != nil {
			return err
		}
		r.reportHalt(entry.record)
	}
	return nil
}

// resume opens again what only circumstances had stopped, or with --reset everything that has not landed.
func (r *runner) resume(ctx context.Context) error {
	if err := r.finishUnticks(ctx); err != nil {
		return err
	}
	if r.Reset {
		r.records = nil
		if err := cmp.Or(r.store.ForgetWork(r.book.Scope), r.store.ForgetSpend(r.book.Scope), r.store.ForgetResults()); err != nil {
			return err
		}
	}
	if err := r.refresh(); err != nil {
		return err
	}
	for _, record := range r.records {
		var seen pipeline.Observation = pipeline.Resumed{}
		if r.Reset && cause(record) != pipeline.Landed && cause(record) != pipeline.NeedsPerson {
			seen = pipeline.Retried{}
		}
		if state := record.State.Observe(seen, r.Settings.Attempts); state.Halt != record.State.Halt {
			record.State = state
			if err := r.save(record); err != nil {
				return err
			}
		}
	}
	return nil
}
