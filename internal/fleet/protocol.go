// Package fleet spreads a run over many machines, on Temporal. Only bridle-fleet imports it.
//
// A run is a workflow, and each piece of work is an activity that calls the engine in a worker's own
// [mirror]. Code, feedback and settings travel through the Git remote. The types in this file are all
// that reaches Temporal, and running workflows hold them, so their JSON only ever gains fields.
package fleet

import (
	"errors"
	"time"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/task"
)

// The names under which Temporal knows things.
const (
	runWorkflow = "BridleRun"

	openActivity     = "Open"
	surveyActivity   = "Survey"
	attemptActivity  = "Attempt"
	landActivity     = "Land"
	concludeActivity = "Conclude"

	permitUpdate  = "permit"
	progressQuery = "progress"
	decidedSignal = "decided"
	cancelSignal  = "cancel"
)

// A queue is the task queue of one repository's workflows. Those of its activities are named after it.
type queue string

// workflowID lets one run at a time hold a branch.
func (q queue) workflowID(branch string) string { return string(q) + "/" + branch }

// attempts and landings are served by the workers that have an agent. They are apart so that no landing waits for an attempt.
func (q queue) attempts(agent engine.Route) string { return string(q) + "/attempt/" + string(agent) }
func (q queue) landings(agent engine.Route) string { return string(q) + "/land/" + string(agent) }

// A charter is the part of a run that never changes.
type charter struct {
	Branch string `json:"branch"`
	// Order is the commit, on the remote, that holds the run's flags and selection.
	Order     string        `json:"order"`
	Jobs      int           `json:"jobs"`
	Once      bool          `json:"once,omitempty"`
	Preflight bool          `json:"preflight,omitempty"`
	Limits    engine.Limits `json:"limits"`
	// Heartbeat is how long a worker may be silent before its work goes to another.
	Heartbeat time.Duration `json:"heartbeat"`
	// History is the number of events after which the workflow continues as new.
	History int `json:"history"`
}

// A course is a run as it stands. It is the workflow's input, its result, and the answer to the progress query.
type course struct {
	charter
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	Seats   []*seat   `json:"seats,omitempty"`
	// Surveyed is set while nothing has happened that could free another task.
	Surveyed bool `json:"surveyed,omitempty"`
	// Before is what the list had spent when the run began, and Spent what the run has.
	Before task.Usage `json:"before,omitempty"`
	Spent  task.Usage `json:"spent,omitempty"`
	// Attempts counts those that were begun, and Activities gives each its id.
	Attempts   int `json:"attempts,omitempty"`
	Activities int `json:"activities,omitempty"`
	// First is the key of the first task that finished, and Failures holds how the last few did.
	First    string           `json:"first,omitempty"`
	Failures []engine.Failure `json:"failures,omitempty"`
	// Pauses holds the end of each agent's rate limit, and Exhausted the agents that the fallback stands in for.
	Pauses    map[engine.Route]time.Time `json:"pauses,omitempty"`
	Exhausted []engine.Route             `json:"exhausted,omitempty"`
	// Stopped is why no more agents are launched, and Left why a run that ended is not all done.
	Stopped   *trouble `json:"stopped,omitempty"`
	Cancelled bool     `json:"cancelled,omitempty"`
	Left      *trouble `json:"left,omitempty"`
	// Events holds the newest, of Told in all.
	Events []ledger.Event `json:"events,omitempty"`
	Told   int            `json:"told,omitempty"`
}

// A seat is a task that the run has in hand, with any that share its calls.
type seat struct {
	engine.Handover
	// Activity is the one that has the task now, if any.
	Activity string `json:"activity,omitempty"`
	// Begun is set once the task's start was told, and Counted is its last attempt that was counted.
	Begun   bool `json:"begun,omitempty"`
	Counted int  `json:"counted,omitempty"`
}

// A request is an activity's input.
type request struct {
	Branch    string         `json:"branch"`
	Order     string         `json:"order"`
	Exhausted []engine.Route `json:"exhausted,omitempty"`
	// Keys names the tasks to work on. For a survey, it names those that are in hand, and Most is how many more may start.
	Keys []string `json:"keys,omitempty"`
	Most int      `json:"most,omitempty"`
	// Begun is set if the task's start has been told.
	Begun bool `json:"begun,omitempty"`
	// The rest is for the conclusion. Halted is set if the run stopped early, and not at a limit, and Last if it takes no more tasks.
	Started time.Time  `json:"started,omitzero"`
	Stopped *trouble   `json:"stopped,omitempty"`
	Halted  bool       `json:"halted,omitempty"`
	Last    bool       `json:"last,omitempty"`
	Spent   task.Usage `json:"spent,omitempty"`
}

// A pulse is what an activity has seen so far. Its heartbeats carry it.
type pulse struct {
	Events []ledger.Event `json:"events,omitempty"`
	Spent  task.Usage     `json:"spent,omitempty"`
}

// A result is an activity's answer.
type result struct {
	pulse
	Tasks []engine.Handover `json:"tasks,omitempty"`
	// Before is the opening's answer. Again is set if the conclusion reopened a task, and Left is its verdict.
	Before task.Usage `json:"before,omitempty"`
	Again  bool       `json:"again,omitempty"`
	Left   *trouble   `json:"left,omitempty"`
	// Refusal is set if a provider turned an agent away, and Trouble for what would end a local run.
	Refusal *engine.Refusal `json:"refusal,omitempty"`
	Trouble *trouble        `json:"trouble,omitempty"`
}

// A plea asks the run for leave to launch an agent.
type plea struct {
	engine.Launch
	Activity string     `json:"activity"`
	Spent    task.Usage `json:"spent,omitempty"`
}

// A trouble is an error on its way from a worker to the client.
type trouble struct {
	Kind    fault.Kind `json:"kind"`
	Message string     `json:"message"`
	// Limit is set for one of the user's own limits, and Unfinished where the summary says it all.
	Limit      bool `json:"limit,omitempty"`
	Unfinished bool `json:"unfinished,omitempty"`
}

func troubleOf(err error) *trouble {
	if err == nil {
		return nil
	}
	return &trouble{Kind: fault.KindOf(err), Message: err.Error(), Limit: errors.Is(err, engine.ErrLimit), Unfinished: errors.Is(err, engine.ErrUnfinished)}
}

func (t *trouble) err() error {
	switch {
	case t == nil:
		return nil
	case t.Unfinished:
		return fault.New(t.Kind, "%w", engine.ErrUnfinished)
	}
	return fault.New(t.Kind, "%s", t.Message)
}
