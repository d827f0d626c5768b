package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/repo"
	"bridle/internal/secret"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

const fetchNotes = "git fetch origin " + repo.NotesRef + ":" + repo.NotesRef

// A Landed is a commit that Bridle made, or that has a note among the receipts.
type Landed struct {
	repo.LogEntry
	// Receipt is nil if the commit has none, or none that can be read.
	Receipt *land.Receipt
	// Flaw says why the commit's note cannot be relied on.
	Flaw string
}

// Statement returns the receipt as it is stored.
func (l *Landed) Statement() json.RawMessage { return json.RawMessage(l.Note) }

// sound reports whether the commit has a receipt that is about it.
func (l *Landed) sound() bool { return l != nil && l.Receipt != nil && l.Flaw == "" }

func readLanded(entry repo.LogEntry) *Landed {
	l := &Landed{LogEntry: entry}
	if entry.Note == "" {
		return l
	}
	receipt, err := land.ParseReceipt([]byte(entry.Note))
	if err != nil {
		l.Flaw = "cannot be read: " + text.Line(err.Error(), 200)
		return l
	}
	l.Receipt = &receipt
	named := receipt.Predicate.Task
	switch trailer := (&land.Book{Scope: scopeOf(named.List)}).Trailer(task.Task{Key: named.Key}); {
	case receipt.Tree() != entry.Tree:
		l.Flaw = fmt.Sprintf("does not match it: the receipt is about tree %.8s, and the commit has tree %.8s", receipt.Tree(), entry.Tree)
	case entry.Task != "" && entry.Task != trailer:
		l.Flaw = fmt.Sprintf("does not match it: the receipt is about task %s, and the commit about %s", trailer, entry.Task)
	}
	return l
}

// A trail is the landed commits of a history, newest first. It needs no ledger.
type trail []*Landed

func (p *Project) trail(revisions string) (trail, error) {
	entries, err := p.Repo.Log(revisions)
	return trailOf(entries), err
}

func trailOf(entries []repo.LogEntry) (t trail) {
	for _, entry := range entries {
		if entry.Task != "" || entry.Note != "" {
			t = append(t, readLanded(entry))
		}
	}
	return t
}

func (t trail) newest(wanted func(*Landed) bool) *Landed {
	if at := slices.IndexFunc(t, wanted); at >= 0 {
		return t[at]
	}
	return nil
}

// list returns the task list of the newest commit, or "".
func (t trail) list() string {
	// The commit of an issue or a build says nothing of the list that it stood beside.
	if others := slices.DeleteFunc(slices.Clone(t), func(l *Landed) bool {
		return strings.HasPrefix(l.Task, tasklist.IssuesPath+"#") || tasklist.IsRemote(l.Task) || l.imports()
	}); len(others) > 0 {
		t = others
	}
	if l := t.newest(func(l *Landed) bool { return l.sound() || strings.Contains(l.Task, "#") }); l.sound() {
		named := l.Receipt.Predicate.Task
		// In a queue, a task's id starts with its package's name.
		if strings.HasPrefix(named.List, tasklist.PackagesPath+"/") && strings.HasPrefix(named.ID, path.Base(named.List)+".") {
			return tasklist.PackagesPath
		}
		return named.List
	} else if l != nil {
		return l.Task[:strings.LastIndex(l.Task, "#")]
	}
	return ""
}

// of returns the newest commit of a task, or nil. A list that was written afresh may use an old id
// for another task, so a receipt has to have the title too. Receipts have secrets masked.
// Source is the list that the book's was imported from, if any, where the task may have landed under another key.
func (t trail) of(book *land.Book, source string, wanted task.Task, mask func(string) string) *Landed {
	trailer := book.Trailer(wanted)
	wanted, home := wanted.AtHome(book.List)
	return t.newest(func(l *Landed) bool {
		if !l.sound() {
			return l.Task == trailer
		}
		named := l.Receipt.Predicate.Task
		imported := source != "" && named.List == source && home == book.List && named.ID == wanted.ID
		return (imported || named.List == home && named.Key == wanted.Key) && (named.Title == wanted.Title || named.Title == mask(wanted.Title))
	})
}

// Receipt returns the commit of a task's id, or the commit that a revision names, or with neither
// the newest one that Bridle landed. A receipt that is not about its commit is returned with an error.
func (p *Project) Receipt(name string) (*Landed, error) {
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	found, err := p.findLanded(name)
	switch {
	case err != nil:
		return nil, err
	case found.Note == "" && found.Task == "":
		return nil, fault.New(fault.Failed, "commit %.8s has no receipt: Bridle did not land it", found.ID).Try("leave the name out to see the newest receipt")
	case found.Note == "":
		return nil, fault.New(fault.Failed, "commit %.8s has no receipt here", found.ID).Try("fetch the receipts with `%s`", fetchNotes)
	case found.Flaw != "":
		return found, fault.New(fault.Failed, "the receipt of commit %.8s %s", found.ID, found.Flaw).Try("%s", dropReceipt(found.ID))
	}
	return found, nil
}

func dropReceipt(commit string) string {
	return fmt.Sprintf("if the commit was rewritten on purpose, drop the receipt with `git notes --ref bridle remove %.8s`", commit)
}

func (p *Project) findLanded(name string) (*Landed, error) {
	from := "HEAD"
	if book, err := p.Book(); err == nil && book.Elsewhere {
		from = "refs/heads/" + book.Branch
	}
	tip, err := p.Repo.Resolve(from)
	var history trail
	if err == nil && tip.ID != "" {
		history, err = p.trail(tip.ID)
	}
	switch {
	case err != nil:
		return nil, err
	case name != "":
		return p.findNamed(history, name)
	case len(history) == 0:
		return nil, fault.New(fault.Failed, "Bridle has landed no commit here, so there is no receipt").Try("start with `bridle run`")
	}
	return history[0], nil
}

func (p *Project) findNamed(history trail, name string) (*Landed, error) {
	book, list, err := p.listOf(history, repo.Commit{})
	if err != nil && p.Settings.Tasks != "" {
		return nil, err
	}
	if at := slices.IndexFunc(list, func(t task.Task) bool { return strings.EqualFold(t.ID, name) }); at >= 0 {
		if found := history.of(book, p.sourceOf(book.List), list[at], secret.NewMasker(p.Env).Mask); found != nil {
			return found, nil
		}
		if list[at].Status != task.Done {
			return nil, notLanded(list[at].ID)
		}
		return nil, fault.New(fault.Failed, "task %s is ticked without a receipt", list[at].ID).Try("Bridle did not land it; `bridle verify` runs whatever checks there are")
	}
	commit, err := p.Repo.Resolve(name)
	if err != nil {
		return nil, err
	}
	if commit.ID != "" {
		entries, err := p.Repo.Log(commit.ID + "^!")
		if len(entries) == 0 {
			return nil, cmp.Or(err, error(fault.Input("commit %.8s cannot be read", commit.ID)))
		}
		return readLanded(entries[0]), nil
	}
	if found := history.newest(func(l *Landed) bool { return l.Receipt != nil && l.Receipt.Predicate.Task.ID == name }); found != nil {
		return found, nil
	}
	// An issue's list is no file, so only the board knows its open tasks.
	if board, err := p.Board(); err == nil {
		if entry, err := board.Find(name); err == nil && entry.Status != task.Done {
			return nil, notLanded(entry.ID)
		}
	}
	return nil, fault.Input("%q is neither a task nor a commit", text.Line(name, 80)).Try("see `bridle task list` or `git log`")
}

func notLanded(id string) error {
	return fault.New(fault.Failed, "task %s has not landed, so it has no receipt", id).Try("see `bridle status`")
}
