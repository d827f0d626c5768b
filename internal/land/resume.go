package land

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/tasklist"
)

// Resume carries on with a landing that an earlier run began. For the commit of an untick it only
// moves the branch, and returns no observation; [Lander.Amend] then does the rest.
func (l *Lander) Resume(record *ledger.Record) (pipeline.Observation, error) {
	intent := record.Intent
	err := l.Book.Repo.FinishAdvance(l.Book.Branch, intent.From, cmp.Or(intent.Through, intent.Commit), intent.At)
	if !intent.Untick {
		return l.finish(record, err)
	}
	if err != nil && !declined(err) {
		return nil, cutOff(record, err)
	}
	record.Intent = nil
	return nil, nil
}

// declined reports whether a branch was left alone, as opposed to a move that was cut off.
func declined(advancing error) bool {
	_, inTheWay := errors.AsType[*repo.InTheWayError](advancing)
	return inTheWay || errors.Is(advancing, repo.ErrMoved)
}

// cutOff explains a move of the branch that the next run has to finish.
func cutOff(record *ledger.Record, advancing error) error {
	if fault.KindOf(advancing) == fault.Refused {
		return fmt.Errorf("land task %s: %w", record.ID, advancing)
	}
	return fault.Refuse("land task %s: %w", record.ID, advancing).Try("mend that, and the same command finishes the landing")
}

// Adopt finishes the landings that reached the branch and that the ledger knows nothing of, because it
// was lost. A landing's commit stays pinned until its task is ticked, so Git alone shows them.
// Pins returns the prefix of a task's refs.
func (l *Lander) Adopt(pins func(*ledger.Record) string) (adopted []*ledger.Record, err error) {
	r := l.Book.Repo
	refs, err := r.RefsOn(l.Book.Branch, "refs/bridle/")
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		record, err := l.recordOf(ref)
		if err != nil {
			return nil, err
		}
		if record == nil || !strings.HasPrefix(ref, pins(record)) {
			continue
		}
		if err := l.tickIfOpen(record); err != nil {
			return nil, err
		}
		if err := l.Ledger.Save(l.Book.Scope, record); err != nil {
			return nil, err
		}
		if err := r.DeleteRefs(ref); err != nil {
			return nil, err
		}
		adopted = append(adopted, record)
	}
	return adopted, nil
}

// recordOf rebuilds a landed task's record from its receipt. It returns nil for a commit without one.
func (l *Lander) recordOf(ref string) (*ledger.Record, error) {
	commit, err := l.Book.Repo.Resolve(ref)
	if err != nil {
		return nil, err
	}
	note, err := l.Book.Repo.Note(commit.ID)
	receipt, unfit := ParseReceipt(note)
	if err != nil || unfit != nil || receipt.Predicate.NeedsPerson != "" {
		return nil, err
	}
	p := receipt.Predicate
	// A receipt names a task as its own list does, and the ledger as the book does.
	if list, err := l.Book.Read(); err == nil {
		for _, t := range list.Tasks {
			if t.Origin.List == p.Task.List && t.Origin.Key == p.Task.Key {
				p.Task.ID, p.Task.Key = t.ID, t.Key
				break
			}
		}
	}
	var team pipeline.Teamwork
	if p.Team != nil {
		team.Commit = &p.Team.Commit
	}
	return &ledger.Record{
		Key: p.Task.Key, ID: p.Task.ID, Title: p.Task.Title, Base: commit,
		State:   pipeline.State{Pipeline: p.Pipeline, Attempt: p.Attempts, Work: commit.Tree, Team: team, Halt: &pipeline.Halt{Cause: pipeline.Landed}},
		Landing: &ledger.Landing{Commit: commit, Level: p.Level, Check: p.TaskCheck, Promise: p.Promise},
	}, nil
}

func (l *Lander) tickIfOpen(record *ledger.Record) error {
	list, err := l.Book.Read()
	if err != nil {
		return err
	}
	t, found := list.Find(task.Task{ID: record.ID, Key: record.Key, Title: record.Title})
	if !found || t.Status == task.Done {
		return nil
	}
	return l.Book.Write(Tick{Task: t, Mark: &tasklist.Mark{Done: true}, At: time.Now()})
}
