package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
)

// An Errand is one worker's part in a run that a fleet carries out. The steps are those of a local run,
// but the run's limits, waits and order of work are kept elsewhere.
type Errand struct {
	// Selection holds the keys of the run's tasks. With none, it is the whole list.
	Selection []string
	// Machine is the worker's name.
	Machine string
	// Routes are this worker's, and Exhausted those that the fallback agent stands in for.
	Routes, Exhausted []Route
	// Permit is asked before every launch of an agent.
	Permit func(context.Context, Launch) (bool, error)
	// Checkpoint is called when a prompt has been counted and is about to be sent, and when a paid turn has been stored.
	Checkpoint func() error
	Report     func(ledger.Event)

	// due is the kind of work in hand, and paid is set from a launch until the next checkpoint.
	due  Due
	paid bool
	// parted holds the keys of the tasks whose group was split. The run has to schedule those afresh.
	parted []string
}

// A Route names the agent that a worker needs for a piece of work.
type Route string

const (
	// AnyWorker is for work that needs no agent, or only a command.
	AnyWorker Route = agent.CommandName
	// anyAgent is for a role whose agent is the first that is installed.
	anyAgent Route = "any"
)

// Routes returns those that a machine can serve.
func Routes(env []string) []Route {
	routes := []Route{AnyWorker}
	for _, name := range agent.Installed(env) {
		routes = append(routes, Route(name))
	}
	if len(routes) > 1 {
		routes = append(routes, anyAgent)
	}
	return routes
}

// Words names the agent in a sentence.
func (r Route) Words() string {
	if r == anyAgent {
		return "an agent installed"
	}
	return string(r)
}

func routeOf(choice config.Agent) Route {
	switch {
	case !choice.Chosen():
		return anyAgent
	case choice.Command == "" && slices.Contains(agent.Names(), choice.Name):
		return Route(choice.Name)
	}
	return AnyWorker
}

// Due is the kind of work that a task needs next.
type Due string

// The kinds of work.
const (
	Nothing Due = ""
	// Turn is the work of agents and the proof of it, which many workers do at once.
	Turn Due = "turn"
	// Landing is the last proof and the commit, which one worker at a time does.
	Landing Due = "landing"
)

// A Handover says what a task needs next, and of which worker.
type Handover struct {
	Key     string `json:"key"`
	Task    string `json:"task"`
	Attempt int    `json:"attempt,omitempty"`
	Due     Due    `json:"due,omitempty"`
	Agent   Route  `json:"agent,omitempty"`
	// With holds the keys of the tasks that share this one's calls.
	With []string `json:"with,omitempty"`
	// Launches is set if the work cannot go on without launching that agent.
	Launches bool `json:"launches,omitempty"`
	// Finished is the last event of a task that has come to a halt, and Failure is how it failed.
	Finished *ledger.Event `json:"finished,omitempty"`
	Failure  Failure       `json:"failure,omitzero"`
}

// Keys returns those of all the tasks that the work is for.
func (h Handover) Keys() []string { return append([]string{h.Key}, h.With...) }

// A Launch is an agent that is about to be paid for.
type Launch struct {
	Key     string `json:"key"`
	Attempt int    `json:"attempt"`
	Agent   Route  `json:"agent"`
	// Writes is set for a role whose first turn begins an attempt.
	Writes bool `json:"writes,omitempty"`
}

// errHandOn ends a task's part in an errand, and leaves it open.
var errHandOn = errors.New("handed on")

// permit asks the run for leave to launch an agent.
func (e *Errand) permit(ctx context.Context, choice config.Agent, a Assignment) error {
	if e == nil {
		return nil
	}
	granted, err := e.Permit(ctx, Launch{Key: a.Key, Attempt: a.Attempt, Agent: routeOf(choice), Writes: !a.Role.Examines()})
	if e.paid = granted; err == nil && !granted {
		return errHandOn
	}
	return err
}

func (e *Errand) checkpoint() error {
	if e == nil {
		return nil
	}
	return e.Checkpoint()
}

// beginErrand holds the mirror's branch, and selects what the run does.
func (p *Project) beginErrand(ctx context.Context, e *Errand, options Options) (*runner, error) {
	book, err := p.Book()
	if err != nil {
		return nil, err
	}
	r, err := p.beginRunner(ctx, book, options, e.Report)
	if err != nil {
		return nil, err
	}
	r.errand = e
	for _, role := range pipeline.Roles() {
		if choice := p.Settings.AgentFor(role); slices.Contains(e.Exhausted, routeOf(choice)) {
			r.exhausted[pauseKey(choice)] = true
		}
	}
	if err := cmp.Or(r.refresh(), r.clearLocks()); err != nil {
		return nil, errors.Join(err, r.End(err))
	}
	r.selection = e.selection(r.records)
	return r, nil
}

// selection includes the tasks that the run's sweep has reopened.
func (e *Errand) selection(records map[string]*ledger.Record) map[string]bool {
	if len(e.Selection) == 0 {
		return nil
	}
	selection := keySet(e.Selection)
	for key, record := range records {
		selection[key] = selection[key] || reopened(record)
	}
	return selection
}

func keySet(keys []string) map[string]bool {
	set := map[string]bool{}
	for _, key := range keys {
		set[key] = true
	}
	return set
}

// Advance takes tasks as far as one kind of work goes, and says what each needs next.
// Its error is a [Refusal] if a provider turned an agent away.
func (p *Project) Advance(ctx context.Context, e Errand, due Due, keys []string) ([]Handover, error) {
	// Tasks that are to land together go through the merge queue. Those of a turn are one group.
	if e.due, p.Settings.Jobs = due, 1; due == Landing {
		p.Settings.Jobs = len(keys)
	}
	r, err := p.beginErrand(ctx, &e, Options{})
	if err != nil {
		return nil, err
	}
	r.selection = keySet(keys)
	stopped := r.runReady(ctx)
	if errors.Is(stopped, errSameFailure) {
		stopped = nil // the run as a whole keeps that count
	}
	board, err := r.board()
	var handovers []Handover
	if err == nil {
		board.schedule(func(entry *Entry) bool { return slices.Contains(keys, entry.Key) })
		for _, entry := range board.Entries {
			if slices.Contains(keys, entry.Key) {
				handovers = append(handovers, r.handover(board, entry))
			}
		}
	}
	return handovers, cmp.Or(stopped, err, r.End(stopped))
}

func (r *runner) handover(board *Board, entry *Entry) Handover {
	// An earlier try of this errand may have brought it there, and died before it could say so.
	if record := entry.record; cause(record) != "" {
		event := haltEvent(record)
		event.Time = time.Now()
		return Handover{Key: entry.Key, Task: entry.ID, Finished: &event, Failure: failureOf(record)}
	}
	group := cmp.Or(entry.record, &ledger.Record{}).Group
	if !entry.open() || entry.Held || slices.Contains(r.errand.parted, entry.Key) || slices.Index(group, entry.Key) > 0 {
		return Handover{Key: entry.Key, Task: entry.ID}
	}
	next := r.errand.next(r.Project, board, entry)
	if len(group) > 1 {
		next.With = group[1:]
	}
	return next
}

// next returns what an open task needs.
func (e *Errand) next(p *Project, board *Board, entry *Entry) Handover {
	var state pipeline.State
	if entry.begun() {
		state = entry.record.State
	} else {
		state = p.firstState(board, &entry.Task, p.taskCheck(&entry.Task, entry.record, p.Root))
	}
	step := state.Next()
	h := Handover{Key: entry.Key, Task: entry.ID, Attempt: state.Attempt, Due: dueFor(step), Agent: AnyWorker}
	if step.Action == pipeline.Commit && p.auditsCommits() {
		step = pipeline.Step{Action: pipeline.Call, Role: pipeline.CommitAuditor}
	}
	if h.Launches = step.Action == pipeline.Call; h.Launches {
		h.Agent = e.route(p.Settings, step.Role)
	}
	return h
}

func (e *Errand) route(settings *config.Settings, role pipeline.Role) Route {
	route := routeOf(settings.AgentFor(role))
	if slices.Contains(e.Exhausted, route) {
		return routeOf(settings.Fallback)
	}
	return route
}

func dueFor(step pipeline.Step) Due {
	if step.Action == pipeline.Land || step.Action == pipeline.Commit || step.Role == pipeline.CommitAuditor {
		return Landing
	}
	return Turn
}

// mayGoOn returns errHandOn if the job's next step is for another errand. Before any other, it stores what has been paid for.
func (j *job) mayGoOn() error {
	e, state := j.errand, j.record.State
	if e == nil {
		return nil
	}
	step := state.Next()
	calls := step.Action == pipeline.Call
	switch {
	case step.Action != pipeline.Prove && dueFor(step) != e.due, calls && !slices.Contains(e.Routes, e.route(j.Settings, step.Role)):
		return errHandOn
	// A parent process that is still there takes the next attempt for no new prompt.
	case calls && j.counted != 0 && j.counted != state.Attempt && !j.parent.running():
		return errHandOn
	case e.paid && e.due == Turn:
		e.paid = false
		return e.Checkpoint()
	}
	return nil
}

// handOn keeps the errand from taking the job's tasks again.
func (j *job) handOn() {
	for _, m := range j.members() {
		delete(j.selection, m.task.Key)
	}
}
