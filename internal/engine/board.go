package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/rounds"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// A Board is the task list together with what the ledger knows of each task.
type Board struct {
	ledger.Scope
	Entries []*Entry
	list    *tasklist.List
	// build is set if the list is a build's.
	build *BuildStanding
}

// An Entry is one task as it stands.
type Entry struct {
	task.Task
	// Reason says why a task is failed, blocked or waiting.
	Reason string `json:"reason,omitempty"`
	// After says what has to be finished first. Held is set if that will not happen by itself.
	After string `json:"after,omitempty"`
	Held  bool   `json:"held,omitempty"`
	// Next is the command that moves the task on.
	Next     string         `json:"next,omitempty"`
	Attempts int            `json:"attempts,omitempty"`
	Level    evidence.Level `json:"level,omitempty"`
	Commit   string         `json:"commit,omitempty"`
	// Kept is the ref of work that has not landed.
	Kept string `json:"kept,omitempty"`
	// Outcome is the team pipeline's word for where the task stands, and Findings are its open objections.
	Outcome  pipeline.Outcome       `json:"outcome,omitempty"`
	Findings []pipeline.OpenFinding `json:"open_findings,omitempty"`

	// Stale marks an issue that has been open for too long, and Supervised the task that a person has in hand.
	Stale      bool `json:"stale,omitempty"`
	Supervised bool `json:"supervised,omitempty"`

	// record is nil for a task that has not been tried.
	record *ledger.Record
}

// Board returns the project's tasks.
func (p *Project) Board() (*Board, error) {
	book, err := p.Book()
	if err != nil {
		return nil, err
	}
	list, err := book.Read()
	if err != nil {
		return nil, p.explainMissing(err)
	}
	store, err := p.Ledger()
	if err != nil {
		return nil, err
	}
	records, err := store.Records(book.Scope)
	if err != nil {
		return nil, err
	}
	run, err := store.LastRun(book.Scope)
	board := newBoard(book.Scope, list, records, run.Live())
	if board.schedule(nil); p.Dispatched {
		p.showAsFleet(board)
	}
	return board, err
}

func newBoard(scope ledger.Scope, list *tasklist.List, records map[string]*ledger.Record, live bool) *Board {
	board := &Board{Scope: scope, list: list, Entries: make([]*Entry, 0, len(list.Tasks))}
	now, entries := time.Now(), make([]Entry, len(list.Tasks))
	for i, t := range list.Tasks {
		entry := &entries[i]
		entry.Task = t
		if record := records[t.Key]; record != nil && describes(record, t) {
			entry.record = record
		}
		entry.settle(live)
		// Several issues can be under way beside the project's own list, so a command has to say which it means.
		if tasklist.IsRemote(scope.List) && strings.HasPrefix(entry.Next, "bridle task ") {
			entry.Next += " --tasks " + scope.List
		}
		entry.Stale = entry.Overdue(now)
		board.Entries = append(board.Entries, entry)
	}
	if rounds.IsList(scope.List) {
		board.settleRounds(records, live)
	}
	return board
}

// describes is false for a record that the user's edits have overtaken: the task was reworded, or unticked after it landed.
func describes(record *ledger.Record, t task.Task) bool {
	if cause(record) == pipeline.Landed {
		return t.Status == task.Done
	}
	return record.Title == t.Title
}

func cause(record *ledger.Record) pipeline.Cause {
	if record == nil || record.State.Halt == nil {
		return ""
	}
	return record.State.Halt.Cause
}

// reopened reports whether a task is being mended while the list still has it ticked.
func reopened(record *ledger.Record) bool {
	return record != nil && record.Reopened > 0 && record.Ticked
}

func (e *Entry) settle(live bool) {
	record, id := e.record, text.ShellWord(e.ID)
	switch {
	case e.Status == task.Done && !reopened(record):
		if e.Level = evidence.Unproven; cause(record) == pipeline.Landed {
			e.Level, e.Commit, e.Attempts = record.Landing.Level, record.Landing.Commit.ID, record.State.Attempt
			e.Outcome = record.State.Outcome()
		}
		return
	case e.Status == task.Blocked:
		e.Reason = "the list marks it as blocked; change that there to have it run"
		return
	case record == nil:
		return
	case e.Status == task.Skipped:
		e.Attempts = record.State.Attempt
		return
	case record.Skipped:
		e.Status, e.Attempts, e.Kept = task.Skipped, record.State.Attempt, record.Ref
		return
	}
	e.Status, e.Attempts, e.Kept = task.Pending, record.State.Attempt, record.Ref
	e.Outcome, e.Findings = record.State.Outcome(), record.State.Findings
	if record.State.Halt != nil {
		e.Reason, e.Next = record.State.Halt.Reason, "bridle task retry "+id
	}
	switch cause(record) {
	case pipeline.OutOfAttempts, pipeline.Stuck:
		e.Status = task.Failed
	case pipeline.AgentBlocked:
		e.Status = task.Blocked
	case pipeline.NeedsApproval, pipeline.NeedsPerson:
		e.Status, e.Next = task.Waiting, "bridle task accept "+id
		if record.Landing != nil && cause(record) == pipeline.NeedsPerson {
			e.Commit = record.Landing.Commit.ID
		}
	case pipeline.Awaiting:
		e.Status, e.Next = task.Waiting, "run again once that has happened"
	case pipeline.InTheWay:
		e.Status, e.Next = task.Waiting, "clear the way (for a file: commit it, or `git stash push --all -- FILE`), and run again"
		if inHand(record) {
			e.Next = "move that out of the way, then: bridle task done"
		}
	default:
		e.Supervised = inHand(record) && !record.State.Accepted
		if e.Supervised {
			e.Next = "bridle task done"
		}
		if e.Supervised || live && record.Active {
			e.Status = task.Running
		}
	}
}

// open reports whether a run may take the task.
func (e *Entry) open() bool {
	return e.Status == task.Pending || e.Status == task.Running && !e.Supervised
}

func (e *Entry) begun() bool { return e.record != nil && !e.record.Started.IsZero() }

// cleared reports whether the task's dependants may go on.
func (e *Entry) cleared() bool {
	return e.Status == task.Done || e.Status == task.Skipped || cause(e.record) == pipeline.NeedsPerson
}

func (b *Board) items(selected func(*Entry) bool) []task.Item {
	items := make([]task.Item, len(b.Entries))
	for i, entry := range b.Entries {
		items[i] = task.Item{Task: &entry.Task, Ready: entry.open(), Cleared: entry.cleared(), Begun: entry.begun()}
		if selected != nil && !selected(entry) {
			// A task that was not asked for holds only those that name it.
			outside := entry.Task
			outside.Phase = task.Phase{}
			items[i].Task, items[i].Ready = &outside, false
		}
	}
	return items
}

// schedule returns the selected tasks that can run, in order, and notes on the others what holds them.
// A nil selection is every task.
func (b *Board) schedule(selected func(*Entry) bool) []*Entry {
	items := b.items(selected)
	plan := task.Schedule(items)
	for i, entry := range b.Entries {
		entry.After, entry.Held = plan.After[i], items[i].Ready
	}
	var order []*Entry
	for _, i := range plan.Order {
		b.Entries[i].Held = false
		order = append(order, b.Entries[i])
	}
	return order
}

func (b *Board) unmetDependencies() (unmet []error) {
	for _, err := range task.CheckDependencies(b.items(nil)) {
		unmet = append(unmet, fault.Input("%s: %w", place(b.List, err.Task), err).Try("mend its dependencies"))
	}
	return unmet
}

func (b *Board) checkDependencies() error { return cmp.Or(b.unmetDependencies()...) }

// place returns the file and line of a task.
func place(list string, t *task.Task) string {
	return fmt.Sprintf("%s:%d", cmp.Or(t.File, t.Origin.List, list), t.Line)
}

// Notes returns which readings were taken where the list is ambiguous, and any dependency that can never be met.
func (b *Board) Notes() []string {
	notes := slices.Clone(b.list.Notes)
	for _, err := range b.unmetDependencies() {
		notes = append(notes, err.Error())
	}
	return notes
}

// Find returns the task with an id.
func (b *Board) Find(id string) (*Entry, error) {
	var ids []string
	for _, entry := range b.Entries {
		if entry.ID == id {
			return entry, nil
		}
		ids = append(ids, entry.ID)
	}
	if at := slices.IndexFunc(ids, func(other string) bool { return strings.EqualFold(other, id) }); at >= 0 {
		return b.Entries[at], nil
	}
	absent := fault.Input("%s has no task %q", b.List, text.Line(id, 80))
	if number, ok := strings.CutPrefix(id, issuePrefix); ok && strings.Trim(number, "0123456789") == "" && b.List != tasklist.RemotePrefix+id {
		return nil, absent.Try("an issue is a list of its own: add --tasks %s", tasklist.RemotePrefix+id)
	}
	return nil, absent.Try("its ids are %s", cmp.Or(text.List(ids, 8), "none"))
}

// isLast reports whether a task is the only one that is still to be done. Issues beside the list do not put off its end.
func (b *Board) isLast(key string) bool {
	beside := func(e *Entry) bool { return e.Issue && e.Origin.List != "" }
	isIssue := slices.ContainsFunc(b.Entries, func(e *Entry) bool { return e.Key == key && beside(e) })
	return !slices.ContainsFunc(b.Entries, func(e *Entry) bool { return e.Key != key && !e.cleared() && (isIssue || !beside(e)) })
}

func (b *Board) without(keys []string) *Board {
	rest := *b
	rest.Entries = slices.DeleteFunc(slices.Clone(b.Entries), func(e *Entry) bool { return slices.Contains(keys, e.Key) })
	return &rest
}

// landed returns the tasks that Bridle has landed, oldest first.
func (b *Board) landed() []*Entry {
	entries := slices.DeleteFunc(slices.Clone(b.Entries), func(e *Entry) bool { return e.Commit == "" })
	slices.SortStableFunc(entries, func(x, y *Entry) int { return x.record.Landing.At.Compare(y.record.Landing.At) })
	return entries
}

func (b *Board) promises() []evidence.Failures {
	var promises []evidence.Failures
	for _, entry := range b.Entries {
		if entry.Commit != "" && entry.record.Landing.Promise != nil {
			promises = append(promises, *entry.record.Landing.Promise)
		}
	}
	return promises
}
