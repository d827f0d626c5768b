// Package task describes units of work and the order in which they may run.
//
// It is pure: it knows nothing of the files that tasks come from.
package task

import "time"

// A Status is where a task stands.
type Status string

// The statuses that commands print.
const (
	Pending Status = "pending"
	Running Status = "running"
	Done    Status = "done"
	Failed  Status = "failed"
	Blocked Status = "blocked"
	Waiting Status = "waiting"
	Skipped Status = "skipped"
)

// A Task is one entry of a task list.
type Task struct {
	// ID is the list's own id, or the task's position from 1.
	ID string `json:"id"`
	// Key names the task across edits of the list: its own id, or else a digest of its title.
	Key   string `json:"key"`
	Title string `json:"title"`
	// Status is what the list says: Pending, Done, Skipped or Blocked.
	Status Status `json:"status"`
	// Origin is set for a task that a project's list takes in from another: an issue, or a task of one of many packages.
	Origin Origin `json:"origin,omitzero"`
	// File is set where the task has a file to itself.
	File string `json:"file,omitempty"`
	// Line is where the task starts in its file, from 1.
	Line        int      `json:"line,omitempty"`
	Description string   `json:"description,omitempty"`
	Criteria    []string `json:"criteria,omitempty"`
	// Section is the headings above the task and the short notes directly under them.
	Section string `json:"section,omitempty"`

	// Priority sorts lowest first; nil sorts last. The words critical, high, medium and low are 0 to 3.
	Priority *int  `json:"priority,omitempty"`
	Phase    Phase `json:"phase,omitzero"`
	// Parallel is Spec Kit's [P] mark.
	Parallel  bool     `json:"parallel,omitempty"`
	DependsOn []string `json:"depends_on,omitempty"`

	Category string    `json:"category,omitempty"`
	Created  time.Time `json:"created,omitzero"`
	// Issue is set for an entry of an issues file.
	Issue bool `json:"issue,omitempty"`

	// Bug is set for a task that needs a regression test.
	Bug bool `json:"bug,omitempty"`
	// Check is the task's own test command, to be run by a shell.
	Check string `json:"check,omitempty"`
	// TestFile is the file that holds the task's own tests.
	TestFile string `json:"test_file,omitempty"`
	// MayEdit holds globs of guarded files that the task is allowed to change.
	MayEdit []string `json:"may_edit,omitempty"`
}

// An Origin names a task as its own list does.
type Origin struct {
	List string `json:"list"`
	ID   string `json:"id"`
	Key  string `json:"key"`
}

// AtHome returns the task as its own list has it, and that list's path, which is list for a task with no other origin.
func (t Task) AtHome(list string) (Task, string) {
	if origin := t.Origin; origin.List != "" {
		t.ID, t.Key, t.Origin, list = origin.ID, origin.Key, Origin{}, origin.List
	}
	return t, list
}

// The priorities that have names.
const (
	Critical = iota
	High
	Medium
	Low
)

// PriorityNames returns the name of each priority from [Critical] to [Low].
func PriorityNames() []string { return []string{"critical", "high", "medium", "low"} }

// PriorityName returns the name of the task's priority, or "" if it has none.
func (t *Task) PriorityName() string {
	if p := rank(t.Priority); p >= Critical && p <= Low {
		return PriorityNames()[p]
	}
	return ""
}

// Urgent reports whether the task is an issue of critical or high priority.
func (t *Task) Urgent() bool { return t.Issue && rank(t.Priority) <= High }

// Finished reports whether nothing is left to do.
func (s Status) Finished() bool { return s == Done || s == Skipped }

// StaleAfter is how long an issue may stay open before it is stale.
const StaleAfter = 7 * 24 * time.Hour

// Overdue reports whether the task is an issue that has been open for too long.
func (t *Task) Overdue(now time.Time) bool {
	return t.Issue && !t.Status.Finished() && !t.Created.IsZero() && now.Sub(t.Created) > StaleAfter
}

// A Phase is a group of tasks that starts when the groups before it are finished.
type Phase struct {
	// Number counts phases in file order from 1. Zero means that the task is in no phase.
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Story marks a user-story phase. Stories run in order, but a failure in one does not hold another.
	Story bool `json:"story,omitempty"`
}
