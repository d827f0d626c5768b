package engine

import (
	"fmt"
	"strings"

	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// landingPin ends the ref of a commit that is about to land, for a task that has no work of its own to keep.
const landingPin = "landing"

func refPrefix(scope ledger.Scope, record *ledger.Record) string {
	return fmt.Sprintf("refs/bridle/%s-%.6s/", text.Slug(record.Key), text.Digest(scope.Branch, scope.List, record.Key))
}

func (j *job) attemptPrefix() string {
	return fmt.Sprintf("%s%d-", refPrefix(j.book.Scope, j.record), j.record.State.Attempt)
}

func (j *job) draft(work string) (repo.Commit, error) {
	record := j.record
	return j.Repo.Draft(work, record.Base, fmt.Sprintf("Attempt %d at %s", record.State.Attempt, text.Line(record.ID+": "+record.Title, 60)))
}

// keep pins a piece of work under refs/bridle/. Earlier pieces keep their own refs.
func (j *job) keep(work string) error {
	kept, err := j.draft(work)
	if err != nil {
		return err
	}
	j.record.Ref = fmt.Sprintf("%s%.8s", j.attemptPrefix(), kept.ID)
	return j.Repo.SetRef(j.record.Ref, kept.ID)
}

// keepMoved is keep for work that has only been given another base. Finished work takes its ref along,
// or every task that lands beside others would leave one behind.
func (j *job) keepMoved() error {
	record := j.record
	if !j.hasCompany() || record.State.Turn != "" || !strings.HasPrefix(record.Ref, j.attemptPrefix()) {
		return j.keep(record.State.Work)
	}
	kept, err := j.draft(record.State.Work)
	if err != nil {
		return err
	}
	return j.Repo.SetRef(record.Ref, kept.ID)
}
