package ledger

import (
	"time"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/rounds"
	"bridle/internal/task"
)

// A Record is what Bridle knows of a task beyond the task list. The list alone says what is done.
type Record struct {
	Key     string         `json:"key"`
	ID      string         `json:"id"`
	Title   string         `json:"title"`
	State   pipeline.State `json:"state"`
	Started time.Time      `json:"started,omitzero"`
	// Proving is when the last proof began. It dates the tick, so that the tree that lands is the proven one.
	Proving time.Time `json:"proving,omitzero"`
	// Base is the commit that State.Work builds on, and Ref keeps that work.
	Base repo.Commit `json:"base,omitzero"`
	Ref  string      `json:"ref,omitempty"`
	// Active is set while a run has the task in hand.
	Active bool `json:"active,omitempty"`
	// Workspace is set while a writer is at work there, so that its files can be saved after a crash.
	Workspace string `json:"workspace,omitempty"`
	// Answered is how that writer ended, from then until its files have been read.
	Answered *pipeline.Wrote `json:"answered,omitempty"`
	// Session is an agent's session that was cut short, and can be carried on.
	Session *Session `json:"session,omitempty"`
	Skipped bool     `json:"skipped,omitempty"`
	// Group holds the keys of the tasks that share this one's calls, in order. The first one's record has the work of them all.
	Group []string `json:"group,omitempty"`
	// Supervision is set from `task start` until the task lands, or a run takes it over.
	Supervision *Supervision `json:"supervision,omitempty"`

	// Build is set for a round of a build. The newest round has the build's present state.
	Build *rounds.State `json:"build,omitempty"`

	// Intent is a landing that was begun and has not been seen to finish.
	Intent  *Intent  `json:"intent,omitempty"`
	Landing *Landing `json:"landing,omitempty"`
	// Reopened counts the times that a later task broke this one.
	Reopened int `json:"reopened,omitempty"`
	// Ticked is set while a reopened task is still ticked in the list.
	Ticked bool `json:"ticked,omitempty"`
}

// Round returns the state of a record's build, with the worker's part of it.
func (r *Record) Round() rounds.State {
	state := *r.Build
	state.Work = r.State
	return state
}

// An Intent is all that is needed to finish a landing after a crash.
type Intent struct {
	Landing
	From repo.Commit `json:"from"`
	// Through is set where the branch moves past the task's commit, to the last one of its batch.
	Through repo.Commit `json:"through,omitzero"`
	// InPlace is what is left to write into the user's checkout, where it is not in the commit.
	InPlace InPlace `json:"in_place,omitzero"`
	// Untick is set where the commit lands no work: it takes the task's tick back, or records where its package stands.
	Untick bool `json:"untick,omitempty"`
}

// InPlace is the part of a tick that goes straight into uncommitted files.
type InPlace struct {
	// Files are those that are still to be written.
	Files []string  `json:"files,omitempty"`
	At    time.Time `json:"at,omitzero"`
	// Origin is that of the task.
	Origin task.Origin `json:"origin,omitzero"`
	// TestFile is set where the tick also records that this file's tests failed and then passed.
	TestFile string `json:"test_file,omitempty"`
	// Note is the entry for the progress notes.
	Note string `json:"note,omitempty"`
}

// A Landing is a task's commit.
type Landing struct {
	Commit repo.Commit    `json:"commit"`
	At     time.Time      `json:"at"`
	Level  evidence.Level `json:"level"`
	// Summary is the writer's own account, for later prompts.
	Summary string `json:"summary,omitempty"`
	// Check is the task check that it landed with, which has to go on passing.
	Check *check.Check `json:"check,omitempty"`
	// Promise holds failing tests that must pass by the end of the list.
	Promise *evidence.Failures `json:"promise,omitempty"`
}

// Records returns the records of a scope by key.
func (l *Ledger) Records(scope Scope) (map[string]*Record, error) {
	list, err := query[Record](l, "SELECT record FROM tasks WHERE branch = ? AND list = ?", scope.Branch, scope.List)
	records := make(map[string]*Record, len(list))
	for _, record := range list {
		records[record.Key] = record
	}
	return records, err
}

const saveRecord = "INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?)"

// Save stores a record.
func (l *Ledger) Save(scope Scope, record *Record) error {
	return l.exec(saveRecord, scope.Branch, scope.List, record.Key, document(record))
}

// ForgetWork forgets the state of each of a scope's tasks that has never landed.
func (l *Ledger) ForgetWork(scope Scope) error {
	return l.exec("DELETE FROM tasks WHERE branch = ? AND list = ? AND record -> '$.landing' IS NULL", scope.Branch, scope.List)
}
