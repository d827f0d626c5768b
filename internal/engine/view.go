package engine

import (
	"cmp"
	"path/filepath"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A View is all that `watch` and the dashboard show of one run. The tasks are as they stand now.
type View struct {
	Project string `json:"project"`
	ledger.Scope
	// Run is nil before the first run. Runs holds the recent ones, newest first.
	Run  *RunInfo   `json:"run"`
	Runs []*RunInfo `json:"runs"`
	// Headline says it all in one line, and Next is the command that carries on, if any task is ready.
	Headline string `json:"headline"`
	Next     string `json:"next,omitempty"`
	// Problem says why the list cannot be read. The tasks are then those that the ledger knows.
	Problem string `json:"problem,omitempty"`

	Cards  []*Card                `json:"tasks"`
	Lanes  map[Lane]int           `json:"lanes"`
	Levels map[evidence.Level]int `json:"levels"`
	// Finish is when a live run will end at its pace so far. It is zero until a task has finished.
	Finish  time.Time `json:"finish,omitzero"`
	Workers []Worker  `json:"workers"`
	Spend   []Amount  `json:"spend"`
	// Curve is the run's spend as it grew.
	Curve []SpendPoint `json:"curve"`
	// Spans is the end of the run's timeline, and EarlierSpans counts the rest.
	Spans        []Span `json:"spans"`
	EarlierSpans int    `json:"earlier_spans,omitempty"`
	// Feed holds the latest events that are news.
	Feed      []ledger.Event `json:"feed"`
	Workflows []Workflow     `json:"workflows"`
}

// A RunInfo names a run.
type RunInfo struct {
	ID int64 `json:"id"`
	ledger.Scope
	// Name says what the run works on.
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	// Ended is the last sign of life of a run that was killed.
	Ended   time.Time `json:"ended,omitzero"`
	Live    bool      `json:"live"`
	Stopped string    `json:"stopped,omitempty"`
}

func describeRun(run *ledger.Run) *RunInfo {
	info := &RunInfo{ID: run.ID, Scope: run.Scope, Name: scopeName(run.Scope), Started: run.Started, Ended: run.Ended, Live: run.Live(), Stopped: run.Stopped}
	if run.Ended.IsZero() && !info.Live {
		info.Stopped = killed
	}
	return info
}

// A Lane groups tasks by whom they wait for.
type Lane string

// The lanes, in the order in which they matter to a person.
const (
	Attention Lane = "attention"
	AtWork    Lane = "running"
	Queued    Lane = "queued"
	Finished  Lane = "done"
)

// A Card is a task in brief. Its text is one plain line.
type Card struct {
	ID       string         `json:"id"`
	Title    string         `json:"title"`
	Status   task.Status    `json:"status"`
	Lane     Lane           `json:"lane"`
	Reason   string         `json:"reason,omitempty"`
	After    string         `json:"after,omitempty"`
	Held     bool           `json:"held,omitempty"`
	Next     string         `json:"next,omitempty"`
	Attempts int            `json:"attempts,omitempty"`
	Level    evidence.Level `json:"level,omitempty"`
	Commit   string         `json:"commit,omitempty"`
	Landed   time.Time      `json:"landed,omitzero"`
	// Accepted is set from a person's accepting the work until it lands.
	Accepted bool `json:"accepted,omitempty"`
	// Actions are what a person can decide, the likeliest first.
	Actions []Action `json:"actions,omitempty"`
}

func (o *opened) card(e *Entry) *Card {
	card := &Card{
		ID: e.ID, Title: text.Line(e.Title, maxTitle), Status: e.Status, Lane: Queued, Reason: text.Line(e.Reason, 600), After: text.Line(e.After, 200),
		Held: e.Held, Next: text.Line(e.Next, 300), Attempts: e.Attempts, Level: e.Level, Commit: e.Commit,
	}
	// A build's rounds land only by passing, and a decision needs the list.
	if o.board.build == nil && o.problem == nil {
		card.Actions = e.actions()
		if e.Status == task.Running && !e.Supervised && len(o.runs) > 0 && o.runs[0].Live() {
			card.Actions = []Action{Cancelling}
		}
	}
	switch {
	case e.Status.Finished():
		card.Lane = Finished
	case e.Status == task.Running:
		card.Lane = AtWork
	case e.Status != task.Pending:
		card.Lane = Attention
	default:
		card.Accepted = e.record != nil && e.record.State.Accepted
	}
	if e.Commit != "" {
		card.Landed = e.record.Landing.At
	}
	return card
}

// An Amount is the spend in one unit: the run's, and the list's since it was last reset, which is what a limit counts.
type Amount struct {
	Unit  task.Unit `json:"unit"`
	Run   float64   `json:"run"`
	Total float64   `json:"total"`
	Limit float64   `json:"limit,omitempty"`
}

// amounts puts first the units that have a limit, and then money.
func amounts(run, total task.Usage, limits task.Usage) []Amount {
	all := []Amount{}
	for _, limited := range []bool{true, false} {
		for _, unit := range []task.Unit{task.CostUSD, task.AICredits, task.PremiumRequests, task.Prompts, task.Tokens} {
			if _, known := total[unit]; limits[unit] > 0 == limited && (known || limited || run[unit] > 0) {
				all = append(all, Amount{unit, run[unit], total[unit], limits[unit]})
			}
		}
	}
	return all
}

// build makes the view of the run that is open.
func (o *opened) build(recent []*ledger.Run) (*View, error) {
	p := o.project
	view := &View{Project: filepath.Base(p.Root), Scope: o.board.Scope, Runs: []*RunInfo{}, Cards: []*Card{}, Lanes: map[Lane]int{}, Workflows: p.workflows()}
	for _, run := range recent {
		view.Runs = append(view.Runs, describeRun(run))
	}
	if o.problem != nil {
		view.Problem = text.Line(o.problem.Error(), 1000)
	}
	for _, entry := range o.board.Entries {
		card := o.card(entry)
		view.Cards = append(view.Cards, card)
		view.Lanes[card.Lane]++
	}
	var run *ledger.Run
	var spent, limits task.Usage
	total, err := p.ledger.Spend(o.board.Scope)
	if err != nil {
		return nil, err
	}
	if len(o.runs) > 0 {
		run, limits, view.Run = o.runs[0], o.runs[0].Settings.Spend, describeRun(o.runs[0])
		if spent, err = p.ledger.RunSpend(run); err != nil {
			return nil, err
		}
	}
	view.Spend = amounts(spent, total, limits)
	o.story.fill(view, o.board, o.live() != nil)
	view.Levels, view.Headline, view.Next = o.summarize(run, view.Run)
	return view, nil
}

func (o *opened) summarize(run *ledger.Run, info *RunInfo) (levels map[evidence.Level]int, headline, next string) {
	if len(o.board.Entries) == 0 {
		if info != nil && info.Live {
			return map[evidence.Level]int{}, "At work", ""
		}
		return map[evidence.Level]int{}, cmp.Or(o.story.ending, "No tasks"), ""
	}
	var started time.Time
	if run != nil {
		started = run.Started
	}
	summary := o.project.newSummary(o.board, started)
	if summary.Running = o.busy; info != nil {
		summary.Stopped = info.Stopped
	}
	if o.busy || o.problem != nil {
		summary.Next = ""
	}
	return summary.Levels, summary.lead(), text.Line(summary.Next, 2000)
}
