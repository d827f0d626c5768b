package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/link"
	"bridle/internal/task"
	"bridle/internal/text"
)

// Looking asks the run that launched an agent what [Project.Look] would say. The agent's workspace has no ledger.
const Looking link.Method[Query, json.RawMessage] = "look"

// A Topic is what a query is about.
type Topic string

// The topics.
const (
	AboutStatus Topic = "status"
	AboutList   Topic = "list"
	AboutNext   Topic = "next"
	AboutTask   Topic = "task"
)

// A Query is an agent's question about the task list.
type Query struct {
	Topic Topic  `json:"topic"`
	ID    string `json:"id,omitempty"`
	// Open and Page, which counts from 1, are for the list.
	Open bool `json:"open,omitempty"`
	Page int  `json:"page,omitempty"`
}

// These bounds keep an answer small in a model's context, however long the list is.
const (
	rowsPerPage = 100
	rowsToMend  = 30
	maxTaskText = 16 << 10
)

// A row is a task in brief.
type row struct {
	ID     string         `json:"id"`
	Title  string         `json:"title"`
	Status task.Status    `json:"status"`
	Level  evidence.Level `json:"level,omitempty"`
	Reason string         `json:"reason,omitempty"`
	After  string         `json:"after,omitempty"`
	Held   bool           `json:"held,omitempty"`
	Next   string         `json:"next,omitempty"`
}

func rowsFor(entries []*Entry) []row {
	rows := make([]row, len(entries))
	for i, e := range entries {
		rows[i] = row{e.ID, text.Line(e.Title, 160), e.Status, e.Level, text.Line(e.Reason, 300), text.Line(e.After, 100), e.Held, e.Next}
	}
	return rows
}

type listPage struct {
	ledger.Scope
	Total int   `json:"total"`
	Page  int   `json:"page"`
	Pages int   `json:"pages"`
	Tasks []row `json:"tasks"`
}

type shortStatus struct {
	Lead string `json:"lead"`
	ledger.Scope
	Counts map[task.Status]int `json:"counts"`
	// Held counts the pending tasks that a failure or a person holds. They say less than those that hold them, and are not in Attention.
	Held      int        `json:"held"`
	Running   bool       `json:"running"`
	Stopped   string     `json:"stopped,omitempty"`
	Spend     task.Usage `json:"spend,omitempty"`
	Commits   *Range     `json:"commits,omitempty"`
	Attention []row      `json:"attention"`
	// More counts the tasks for which Attention has no room.
	More int `json:"more,omitempty"`
}

// Look answers a query in JSON, and changes nothing. It tells of no call's ticket or log.
func (p *Project) Look(q Query) (json.RawMessage, error) {
	switch q.Topic {
	case AboutStatus:
		return asJSON(p.shortStatus())
	case AboutList:
		return asJSON(p.listPage(q.Open, cmp.Or(q.Page, 1)))
	case AboutNext:
		return asJSON(p.nextInFull())
	case AboutTask:
		return asJSON(p.inFull(q.ID))
	}
	return nil, fault.Input("there is nothing called %.40q to look at", q.Topic).Try("use the same version of bridle as the run does")
}

func asJSON[T any](value T, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func (p *Project) shortStatus() (*shortStatus, error) {
	s, err := p.Status()
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(slices.Clone(s.Attention), func(e *Entry) bool { return e.Held })
	shown := rowsFor(own[:min(len(own), rowsToMend)])
	return &shortStatus{s.Lead, s.Scope, s.Counts, s.Held, s.Running, s.Stopped, s.Spend, s.Commits, shown, len(own) - len(shown)}, nil
}

func (p *Project) listPage(open bool, page int) (*listPage, error) {
	board, err := p.Board()
	if err != nil {
		return nil, err
	}
	entries, err := board.Filter(Filter{Open: open})
	if err != nil {
		return nil, err
	}
	pages := max((len(entries)+rowsPerPage-1)/rowsPerPage, 1)
	if page < 1 || page > pages {
		return nil, fault.Input("there is no page %d", page).Try("the list has %s", text.Count(pages, "page"))
	}
	return &listPage{board.Scope, len(entries), page, pages, rowsFor(entries[(page-1)*rowsPerPage : min(page*rowsPerPage, len(entries))])}, nil
}

// nextInFull is nil once nothing is left to do.
func (p *Project) nextInFull() (*History, error) {
	board, err := p.Board()
	if err != nil {
		return nil, err
	}
	next, err := board.Next()
	if next == nil {
		return nil, err
	}
	return p.inFull(next.ID)
}

func (p *Project) inFull(id string) (*History, error) {
	if id == "" {
		return nil, fault.Input("no task is named").Try("give its id")
	}
	history, err := p.History(id)
	if err != nil {
		return nil, err
	}
	entry := *history.Entry
	entry.Title, entry.Description = text.Clip(entry.Title, maxTaskText), text.Clip(entry.Description, maxTaskText)
	history.Entry, history.Calls = &entry, nil
	return history, nil
}

// lookFor answers a launched agent. Its own task is its next, and the one that it means if it names none.
func (s *Session) lookFor(a Assignment) func(context.Context, Query) (json.RawMessage, error) {
	return func(_ context.Context, q Query) (json.RawMessage, error) {
		if q.Topic == AboutNext || q.Topic == AboutTask && q.ID == "" {
			q = Query{Topic: AboutTask, ID: a.TaskID}
		}
		return s.Look(q)
	}
}
