package land

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bridle/internal/crash"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A Lander is the one writer of a branch.
type Lander struct {
	Book   *Book
	Ledger *ledger.Ledger
}

// A Delivery is proven work, ready to become a commit.
type Delivery struct {
	Tick    Tick
	Record  *ledger.Record
	Landing ledger.Landing
	Receipt Receipt
	// Mask hides secrets in the receipt.
	Mask func(string) string
}

// Land commits the record's proven tree and moves the branch to it. It returns what the pipeline
// is to observe: that the task has landed, that something is in the way, or that the tree to land
// is no longer the proven one. The caller saves the record with that observation applied.
func (l *Lander) Land(d Delivery) (pipeline.Observation, error) {
	r, record := l.Book.Repo, d.Record
	inPlace, current, err := l.stillProven(d)
	if err != nil || !current {
		return pipeline.Moved{}, err
	}
	if d.Landing.Commit, err = l.commit(d); err != nil {
		return nil, err
	}
	crash.Point("committed")
	if err := r.SetNote(d.Landing.Commit.ID, []byte(d.Mask(string(d.Receipt.Encode())))); err != nil {
		return nil, err
	}
	crash.Point("noted")
	if err := r.SetRef(record.Ref, d.Landing.Commit.ID); err != nil {
		return nil, err
	}
	crash.Point("pinned")
	d.Landing.At = time.Now()
	record.Intent = &ledger.Intent{Landing: d.Landing, From: record.Base, InPlace: inPlace}
	if err := l.Ledger.Save(l.Book.Scope, record); err != nil {
		return nil, err
	}
	crash.Point("intended")
	seen, err := l.finish(record, r.Advance(l.Book.Branch, record.Base, d.Landing.Commit))
	if halted, ok := seen.(pipeline.Halted); ok && halted.Cause == pipeline.InTheWay {
		// The user may have started to edit the list just now, which moves the tick out of the commit.
		if _, current, err := l.stillProven(d); err != nil || !current {
			return pipeline.Moved{}, err
		}
	}
	return seen, err
}

func (l *Lander) stillProven(d Delivery) (inPlace ledger.InPlace, current bool, err error) {
	tip, err := l.Book.Repo.Tip(l.Book.Branch)
	if err != nil || tip.ID != d.Record.Base.ID {
		return inPlace, false, err
	}
	tree, inPlace, err := l.Book.Compose(d.Record.State.Work, d.Tick)
	return inPlace, tree == d.Record.State.Proof.Tree, err
}

// finish does what follows from the outcome of moving the branch. An error leaves the intent for the next run.
func (l *Lander) finish(record *ledger.Record, err error) (pipeline.Observation, error) {
	r, intent := l.Book.Repo, record.Intent
	if blocked, ok := errors.AsType[*repo.InTheWayError](err); ok {
		record.Intent = nil
		return pipeline.Halted{Cause: pipeline.InTheWay, Reason: "proven, but not landed: " + blocked.Reason}, nil
	}
	if errors.Is(err, repo.ErrMoved) {
		var landed bool
		if landed, err = r.Contains("refs/heads/"+l.Book.Branch, intent.Commit.ID); err == nil && !landed {
			record.Intent = nil
			return pipeline.Moved{}, nil
		}
	}
	if err != nil {
		return nil, cutOff(record, err)
	}
	crash.Point("advanced")
	if err := l.Book.WriteInPlace(task.Task{ID: record.ID, Key: record.Key, Title: record.Title}, true, intent.InPlace); err != nil {
		return nil, err
	}
	crash.Point("ticked")
	if err := r.DeleteRefs(record.Ref); err != nil {
		return nil, err
	}
	crash.Point("unpinned")
	record.Landing, record.Intent, record.Ref, record.Ticked = &intent.Landing, nil, "", false
	record.Base, record.State.Work = intent.Commit, intent.Commit.Tree
	if !record.State.Ticks() {
		return pipeline.Halted{Cause: pipeline.NeedsPerson, Reason: "the code has landed; a person has to: " + record.State.Person}, nil
	}
	return pipeline.Halted{Cause: pipeline.Landed}, nil
}

func (l *Lander) message(d Delivery) string {
	t := d.Tick.Task
	own, _ := t.AtHome(l.Book.List)
	subject := text.Line(t.ID+": "+t.Title, 72)
	if own.ID != own.Key {
		subject = text.Line(t.Title, 72) // a position names nothing
	}
	var message strings.Builder
	fmt.Fprintf(&message, "%s\n\n", subject)
	if strings.HasSuffix(subject, "…") {
		fmt.Fprintf(&message, "Task: %s\n\n", text.Line(t.Title, 1000))
	}
	fmt.Fprintf(&message, "Proof level %s. %s\n\n", d.Landing.Level, d.Receipt.Predicate.Summary())
	fmt.Fprintf(&message, "Task-ID: %s\nBridle-Task: %s\n", text.Line(t.ID, 200), l.Book.Trailer(t))
	return message.String()
}

// Trailer returns the value of a task's Bridle-Task trailer, which names the task in its own list.
func (b *Book) Trailer(t task.Task) string {
	own, home := t.AtHome(b.List)
	return text.Line(home+"#"+own.Key, 4096)
}

// Amend makes a tick that comes with no work, in a commit of its own. Holds is given that commit's
// tree; where the tree does not hold, or the commit cannot land, the files are changed in place.
// The record holds the intent while the branch moves.
func (l *Lander) Amend(record *ledger.Record, tick Tick, subject, why string, holds func(base repo.Commit, tree string) (bool, error)) error {
	r := l.Book.Repo
	tip, err := r.Tip(l.Book.Branch)
	if err != nil {
		return err
	}
	tree, inPlace, err := l.Book.Compose(tip.Tree, tick)
	if err != nil {
		return err
	}
	if tree != tip.Tree {
		ok, err := holds(tip, tree)
		if err != nil {
			return err
		}
		commit, err := r.Commit(tree, tip, fmt.Sprintf("%s\n\n%s\n", text.Line(subject, 72), text.Line(why, 1000)))
		if err != nil {
			return err
		}
		if ok {
			if ok, err = l.landAmendment(record, tip, commit); err != nil {
				return err
			}
		}
		if !ok {
			return l.Book.Write(tick)
		}
	}
	return l.Book.write(tick, func(file string) bool { return slices.Contains(inPlace.Files, file) })
}

func (l *Lander) landAmendment(record *ledger.Record, from, to repo.Commit) (landed bool, err error) {
	record.Intent = &ledger.Intent{Landing: ledger.Landing{Commit: to, At: time.Now()}, From: from, Untick: true}
	if err := l.Ledger.Save(l.Book.Scope, record); err != nil {
		return false, err
	}
	crash.Point("untick-intended")
	if err = l.Book.Repo.Advance(l.Book.Branch, from, to); err != nil && !declined(err) {
		return false, cutOff(record, err)
	}
	record.Intent = nil
	return err == nil, l.Ledger.Save(l.Book.Scope, record)
}
