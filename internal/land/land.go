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
	seen, err := l.LandAll([]Delivery{d})
	if err != nil {
		return nil, err
	}
	return seen[0], nil
}

// LandAll is [Lander.Land] for work that is stacked, each delivery's on the tree of the one before. Each gets
// a commit, and the branch moves once, to the last, so it never has a tree that the repository checks did not see.
func (l *Lander) LandAll(stack []Delivery) ([]pipeline.Observation, error) {
	seen := slices.Repeat([]pipeline.Observation{pipeline.Moved{}}, len(stack))
	inPlace, current, err := l.stillProven(stack)
	if err != nil || !current {
		return seen, err
	}
	from := stack[0].Record.Base
	top, records := from, make([]*ledger.Record, len(stack))
	for i := range stack {
		d := &stack[i]
		if records[i], d.Record.Base = d.Record, top; i > 0 {
			d.Receipt.Predicate.Base = top.ID
		}
		if top, err = l.prepare(*d); err != nil {
			return nil, err
		}
		d.Landing.Commit, d.Landing.At = top, time.Now()
	}
	for i, d := range stack {
		if d.Record.Intent = (&ledger.Intent{Landing: d.Landing, From: from, InPlace: inPlace[i]}); d.Landing.Commit != top {
			d.Record.Intent.Through = top
		}
	}
	if err := l.Ledger.SaveAll(l.Book.Scope, records); err != nil {
		return nil, err
	}
	crash.Point("intended")
	advancing := l.Book.Repo.Advance(l.Book.Branch, from, top)
	for i, record := range records {
		if seen[i], err = l.finish(record, advancing); err != nil {
			return nil, err
		}
	}
	if halted, ok := seen[0].(pipeline.Halted); ok && halted.Cause == pipeline.InTheWay {
		// The user may have started to edit the list just now, which moves the tick out of the commit.
		if _, current, err := l.stillProven(stack); err != nil || !current {
			return slices.Repeat([]pipeline.Observation{pipeline.Moved{}}, len(stack)), err
		}
	}
	return seen, nil
}

// prepare makes a delivery's commit, with its receipt, and pins it.
func (l *Lander) prepare(d Delivery) (repo.Commit, error) {
	r := l.Book.Repo
	commit, err := l.commit(d)
	if err != nil {
		return commit, err
	}
	crash.Point("committed")
	if err := r.SetNote(commit.ID, []byte(d.Mask(string(d.Receipt.Encode())))); err != nil {
		return commit, err
	}
	crash.Point("noted")
	err = r.SetRef(d.Record.Ref, commit.ID)
	crash.Point("pinned")
	return commit, err
}

// stillProven reports whether a stack stands on the branch's tip, and ends in the tree that all its proofs name.
func (l *Lander) stillProven(stack []Delivery) (inPlace []ledger.InPlace, current bool, err error) {
	tip, err := l.Book.Repo.Tip(l.Book.Branch)
	if err != nil || tip.ID != stack[0].Record.Base.ID {
		return nil, false, err
	}
	top := stack[len(stack)-1].Record.State.Proof.Tree
	for _, d := range stack {
		state := d.Record.State
		tree, rest, err := l.Book.Compose(state.Work, d.Tick)
		if err != nil || tree != state.Proof.Tree || state.Proof.CheckedTree() != top {
			return nil, false, err
		}
		inPlace = append(inPlace, rest)
	}
	return inPlace, true, nil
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
	record.Base, record.State.Work, record.Group = intent.Commit, intent.Commit.Tree, nil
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
	if batch := d.Receipt.Predicate.Batch; batch != nil && batch.OneCall {
		fmt.Fprintf(&message, "One call did tasks %s. The first commit has all their work,\nand the checks ran on tree %.8s.\n\n", text.Line(text.List(batch.Tasks, 20), 1000), batch.Tree)
	} else if batch != nil {
		fmt.Fprintf(&message, "The repository checks ran on tree %.8s, for %s together.\n\n", batch.Tree, text.Count(len(batch.Tasks), "task"))
	}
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
