package engine

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"time"

	"bridle/internal/ledger"
	"bridle/internal/pipeline"
)

func (p *Project) hasIntent(scope ledger.Scope) (bool, error) {
	store, err := p.Ledger()
	if err != nil {
		return false, err
	}
	records, err := store.Records(scope)
	return slices.ContainsFunc(slices.Collect(maps.Values(records)), func(r *ledger.Record) bool { return r.Intent != nil }), err
}

// recover picks up after a run that was killed: it saves what the agent had written, and finishes
// a landing that was under way. The old run's processes are gone by now.
func (r *runner) recover() error {
	if err := r.refresh(); err != nil {
		return err
	}
	var landingSince time.Time
	for _, record := range r.records {
		if record.Intent != nil {
			landingSince = record.Intent.At
		}
	}
	if err := r.Repo.ClearLocks(r.book.Branch, landingSince); err != nil {
		return err
	}
	defer r.focus(nil)
	for _, record := range r.records {
		if !record.Active && record.Intent == nil && record.Workspace == "" {
			continue
		}
		r.focus(record)
		j := &job{runner: r, record: record}
		if err := j.recover(); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) recover() error {
	record := j.record
	if _, err := os.Stat(j.work.Dir); err == nil && record.Workspace == j.work.Dir && j.work.Holds(record.State.Work) {
		wrote, err := j.collect()
		if err != nil {
			return err
		}
		if wrote.Work != record.State.Work {
			j.notice("saved the work of an agent that was cut off")
		}
		record.State.Work = wrote.Work
	}
	record.Active, record.Workspace = false, ""
	if record.Intent == nil {
		return j.save(record)
	}
	j.notice("finishing a landing that was cut off")
	seen, err := j.lander.Resume(record)
	if err != nil {
		return err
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

// resume opens again what only circumstances had stopped, or with --reset everything that has not landed.
func (r *runner) resume() error {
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
