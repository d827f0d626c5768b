package ledger

import (
	"time"

	"bridle/internal/config"
	"bridle/internal/proc"
)

// A Run is one invocation that held a branch.
type Run struct {
	ID int64 `json:"id"`
	Scope
	Process proc.Identity `json:"process"`
	Started time.Time     `json:"started"`
	// Ended is zero while the run lasts, and for one that was killed.
	Ended time.Time `json:"ended,omitzero"`
	// Stopped says why the run ended with work left.
	Stopped string `json:"stopped,omitempty"`
	// Deadline is the moment that the run's --until stood for.
	Deadline time.Time        `json:"deadline,omitzero"`
	Settings *config.Settings `json:"settings"`
	Flags    config.Flags     `json:"flags,omitzero"`
	// Accepts is the id of a task, where the run was only to land it on a person's word.
	Accepts string `json:"accepts,omitempty"`
}

// Live reports whether the run's process is still at work.
func (r *Run) Live() bool { return r != nil && r.Ended.IsZero() && r.Process.Alive() }

// StartRun stores a new run and gives it its ID.
func (l *Ledger) StartRun(run *Run) error {
	err := l.db.QueryRow("INSERT INTO runs (branch, list, run) VALUES (?, ?, ?) RETURNING id", run.Branch, run.List, document(run)).Scan(&run.ID)
	return l.explain(err)
}

// SaveRun stores a run's changes.
func (l *Ledger) SaveRun(run *Run) error {
	return l.exec("UPDATE runs SET run = ? WHERE id = ?", document(run), run.ID)
}

// LastRun returns the newest run in a scope, or nil. An empty field of the scope matches any.
func (l *Ledger) LastRun(scope Scope) (*Run, error) {
	return first[Run](l, `SELECT json_set(run, '$.id', id) FROM runs
		WHERE ?1 IN ('', branch) AND ?2 IN ('', list) ORDER BY id DESC LIMIT 1`, scope.Branch, scope.List)
}

// LastRunUntil returns the newest run in a scope that was given this --until time, or nil.
func (l *Ledger) LastRunUntil(scope Scope, until string) (*Run, error) {
	if until == "" {
		return nil, nil
	}
	return first[Run](l, `SELECT run FROM runs WHERE branch = ? AND list = ? AND run ->> '$.settings.until' = ? ORDER BY id DESC LIMIT 1`,
		scope.Branch, scope.List, until)
}

// LastRuns returns the newest run of every scope, newest first.
func (l *Ledger) LastRuns() ([]*Run, error) {
	return query[Run](l, `SELECT json_set(run, '$.id', id) FROM runs
		WHERE id IN (SELECT max(id) FROM runs GROUP BY branch, list) ORDER BY id DESC`)
}
