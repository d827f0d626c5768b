package ledger

import (
	"strings"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/task"
)

// An Event is one thing that happened in a run. `bridle run --json` prints one a line.
type Event struct {
	Time time.Time `json:"time"`
	Kind EventKind `json:"event"`
	// Task is the task's id, and Key its key.
	Task    string        `json:"task,omitempty"`
	Key     string        `json:"-"`
	Attempt int           `json:"attempt,omitempty"`
	Role    pipeline.Role `json:"role,omitempty"`
	// Worker numbers, from 1, the workspace that the task has. It is set only in a run with several.
	Worker int `json:"worker,omitempty"`
	// Batch holds the ids of the tasks that the merge queue proves together, where the event is about them all.
	Batch []string `json:"batch,omitempty"`
	// Machine names the worker of a fleet on which it happened.
	Machine string `json:"machine,omitempty"`
	// Message says it all in one line of plain text.
	Message string `json:"message"`
	// Detail is longer text, such as the output of a failed check.
	Detail string         `json:"detail,omitempty"`
	Status task.Status    `json:"status,omitempty"`
	Commit string         `json:"commit,omitempty"`
	Level  evidence.Level `json:"level,omitempty"`
	Usage  task.Usage     `json:"usage,omitempty"`
	// Until is when a wait ends.
	Until time.Time `json:"until,omitzero"`
	// Log is a file with the whole output.
	Log string `json:"log,omitempty"`
	// Planned is how many tasks a run sets out to do.
	Planned int `json:"planned,omitempty"`
	// Outcome is how a check ended, and Report what a judge said.
	Outcome evidence.Outcome `json:"outcome,omitempty"`
	Report  *pipeline.Report `json:"report,omitempty"`
	// Work is what was rejected, or what a task had when it came to a halt.
	Work Work `json:"work,omitzero"`
}

// Work is a change, as the tree that it builds on and the tree that it makes.
type Work struct {
	Base string `json:"base"`
	Tree string `json:"tree"`
}

// Work returns the task's change so far.
func (r *Record) Work() Work { return Work{r.Base.Tree, r.State.Work} }

// An EventKind is what an event is about.
type EventKind string

// The kinds of event.
const (
	RunStarted    EventKind = "run_started"
	TaskStarted   EventKind = "task_started"
	Stage         EventKind = "stage"    // a role, setup or a check begins
	Activity      EventKind = "activity" // an agent's latest action; shown, but not stored
	AgentFinished EventKind = "agent_finished"
	CheckFinished EventKind = "check_finished"
	Verdict       EventKind = "verdict"
	Rework        EventKind = "rework"
	Wait          EventKind = "wait"
	Notice        EventKind = "notice"
	Warning       EventKind = "warning"
	TaskFinished  EventKind = "task_finished"
	RunFinished   EventKind = "run_finished"
	Decision      EventKind = "decision"  // a person accepted, rejected, retried or skipped a task
	Published     EventKind = "published" // a pull request has a new head; the detail is its address
	PullReady     EventKind = "pr_ready"
)

// AddEvent stores an event of a run.
func (l *Ledger) AddEvent(run *Run, event Event) error {
	return l.exec("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", run.Branch, run.List, run.ID, event.Key, document(event))
}

// TaskEvents returns all that happened to a task, oldest first.
func (l *Ledger) TaskEvents(scope Scope, key string) ([]*Event, error) {
	return query[Event](l, "SELECT event FROM events WHERE branch = ? AND list = ? AND key = ? ORDER BY id", scope.Branch, scope.List, key)
}

// Told returns the message as a person reads it, with the word for rework.
func (e Event) Told() string {
	if e.Kind == Rework && !strings.HasPrefix(e.Message, "sent back ") {
		return "sent back: " + e.Message
	}
	return e.Message
}
