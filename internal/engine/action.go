package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
	"bridle/internal/text"
)

// An Action is something that a person can decide.
type Action string

// The actions. Each is about a task, and cancelling may also be about a whole run.
const (
	Accepting  Action = "accept"
	Rejecting  Action = "reject"
	Retrying   Action = "retry"
	Cancelling Action = "cancel"
)

// actions returns the decisions that would move the task on.
func (e *Entry) actions() []Action {
	switch {
	case !e.begun() || e.record.Intent != nil || e.Status == task.Running || e.Status == task.Done || e.Status == task.Skipped:
	case cause(e.record) == pipeline.InTheWay:
		return []Action{Rejecting, Retrying}
	case e.Status == task.Waiting:
		return []Action{Accepting, Rejecting, Retrying}
	case e.Status == task.Pending && e.record.State.Accepted:
		return []Action{Accepting, Rejecting}
	case e.Status == task.Failed, cause(e.record) == pipeline.AgentBlocked:
		if e.record.State.Work == e.record.Base.Tree {
			return []Action{Retrying}
		}
		return []Action{Retrying, Accepting}
	}
	return nil
}

// decide changes a task's record on a person's word, and adds that word to its story.
// A run that is under way sees it before its next task.
func (p *Project) decide(id, word string, change func(*Entry, *ledger.Record) error) (*Entry, error) {
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	if p.launched() {
		return nil, fault.Refuse("this is for a person to decide, not for an agent that Bridle launched").Try("report that you are blocked")
	}
	entry, err := p.Task(id)
	if errors.Is(err, ErrNoList) {
		// With no list, the task can only be a build's round.
		p.NoBuilds = false
		err = cmp.Or(p.FollowLastRun(), p.refuseBuildList(), err)
	}
	if err = cmp.Or(err, p.refuseBuildList()); err != nil {
		return nil, err
	}
	if entry.Status == task.Running && !entry.Supervised {
		return nil, fault.Refuse("task %s is running", entry.ID).Try("wait for it, or stop the run with `bridle cancel`")
	}
	record := entry.record
	if record == nil {
		record = &ledger.Record{Key: entry.Key, ID: entry.ID, Title: entry.Title}
	}
	if record.Intent != nil {
		return nil, fault.Refuse("the landing of task %s was cut off", entry.ID).Try("finish it with `%s`", p.RunCommand())
	}
	attempt := record.State.Attempt
	if err := change(entry, record); err != nil {
		return nil, err
	}
	// Whatever is decided, the task leaves the person's hands.
	if record.Supervision != nil {
		record.Supervision.Paused = true
	}
	store, err := p.durableLedger()
	if err != nil {
		return nil, err
	}
	if err := store.Save(p.book.Scope, record); err != nil {
		return nil, err
	}
	last, err := store.LastRun(p.book.Scope)
	if p.Dispatched {
		last = &ledger.Run{Scope: p.book.Scope} // the runs were on other machines
	}
	if last != nil {
		err = store.AddEvent(last, ledger.Event{
			Time: time.Now(), Kind: ledger.Decision, Task: entry.ID, Key: entry.Key, Attempt: attempt,
			Message: text.Line(p.mask(word), 1000),
		})
	}
	if err != nil {
		return nil, err
	}
	return p.Task(id)
}

// withNote joins a decision and the person's note on it, if they gave one.
func withNote(word, note string) string {
	if strings.TrimSpace(note) == "" {
		return word
	}
	return word + ": " + note
}

// Task returns one task as it stands.
func (p *Project) Task(id string) (*Entry, error) {
	board, err := p.Board()
	if err != nil {
		return nil, err
	}
	return board.Find(id)
}

// settledInList refuses a task whose status is the list's own word.
func (p *Project) settledInList(entry *Entry) error {
	byList := entry.Status == task.Done || entry.Status == task.Skipped && (entry.record == nil || !entry.record.Skipped) ||
		entry.Status == task.Blocked && cause(entry.record) != pipeline.AgentBlocked
	if !byList {
		return nil
	}
	return fault.Refuse("%s marks task %s as %s", place(p.book.List, &entry.Task), entry.ID, entry.Status).Try("change that in the list to have it done again")
}

// Retry gives a task fresh attempts, from the work that was kept. The note, if any, goes to the agent.
func (p *Project) Retry(id, note string) (*Entry, error) {
	return p.decide(id, withNote("you asked for a retry", note), func(entry *Entry, record *ledger.Record) error {
		if record.Started.IsZero() {
			record.Skipped, record.State.Feedback = false, pipeline.State{}.Observe(pipeline.Retried{Note: note}, 1).Feedback
			return p.settledInList(entry)
		}
		err := p.settledInList(entry)
		record.Skipped, record.State = false, record.State.Observe(pipeline.Retried{Note: note}, p.Settings.Attempts)
		return err
	})
}

// Reject refuses work that waits for a person. The task has then failed, and its work stays kept:
// a retry carries on from there with the note, and accepting it is still possible.
func (p *Project) Reject(id, note string) (*Entry, error) {
	word := withNote("you rejected the work", note)
	return p.decide(id, word, func(entry *Entry, record *ledger.Record) error {
		if err := p.settledInList(entry); err != nil {
			return err
		}
		if !slices.Contains(entry.actions(), Rejecting) {
			return fault.Refuse("task %s is %s, and has no work that waits for you", entry.ID, entry.Status).
				Try("to leave it out, run `bridle task skip %s`", text.ShellWord(entry.ID))
		}
		state := record.State.Observe(pipeline.Retried{Note: withNote("I rejected this work", note)}, p.Settings.Attempts)
		state.Attempt = record.State.Attempt
		record.State = state.Observe(pipeline.Halted{Cause: pipeline.Stuck, Reason: text.Line(word, 300)}, p.Settings.Attempts)
		return nil
	})
}

// Skip leaves a task out of runs, and lets its dependants go on.
func (p *Project) Skip(id string) (*Entry, error) {
	return p.decide(id, "you skipped the task", func(entry *Entry, record *ledger.Record) error {
		if record.Skipped = true; entry.Status == task.Skipped {
			return nil
		}
		return p.settledInList(entry)
	})
}

// Accept lands a task's kept work on a person's word, in place of a reviewer's. The checks of
// the run that made the work must still pass. If a run is under way, that run does the landing,
// and the summary is nil.
func (p *Project) Accept(ctx context.Context, id string, report func(ledger.Event)) (*Summary, error) {
	entry, err := p.decide(id, "you accepted the work", func(entry *Entry, record *ledger.Record) error {
		if err := p.settledInList(entry); err != nil {
			return err
		}
		if record.Started.IsZero() {
			return fault.Refuse("task %s has no work to accept", entry.ID).
				Try("run it with `bridle run --task %s`, or tick it in the list yourself", text.ShellWord(entry.ID))
		}
		if err := p.takeForAccepting(entry); err != nil {
			return err
		}
		record.Skipped, record.State = false, record.State.Observe(pipeline.Accepted{}, p.Settings.Attempts)
		return nil
	})
	if err != nil || p.Dispatched {
		return nil, err
	}
	last, err := p.ledger.LastRun(p.book.Scope)
	if err != nil {
		return nil, err
	}
	if last.Live() {
		report(ledger.Event{Time: time.Now(), Kind: ledger.Notice, Task: entry.ID, Message: "accepted; the run that is at work will land it"})
		return nil, nil
	}
	if last != nil {
		p.Settings, p.flags = last.Settings, last.Flags
	}
	p.accepts = entry.ID
	r, err := p.beginRunner(ctx, p.book, Options{Once: true}, report)
	if err != nil {
		return nil, err
	}
	r.selection = map[string]bool{entry.Key: true}
	return r.end(r.recordPackages(ctx, r.landAccepted(ctx, id)))
}

func (r *runner) landAccepted(ctx context.Context, id string) error {
	if err := r.recover(); err != nil {
		return err
	}
	board, err := r.board()
	if err != nil {
		return err
	}
	entry, err := board.Find(id)
	if err != nil || !entry.open() {
		return err
	}
	r.agentless = true
	return r.drive(ctx, entry, board)
}
