package workflow

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// A Status sums up a state.
type Status string

// StatusFailed is both a node whose checks have to be mended and the end that a fail transition
// leads to; [State.Halted] tells them apart.
const (
	StatusRunning   Status = "running"
	StatusWaiting   Status = "waiting"
	StatusChoosing  Status = "choosing"
	StatusFailed    Status = "failed"
	StatusHandoff   Status = "handoff"
	StatusCompleted Status = "completed"
	StatusCancelled Status = "cancelled"
)

// A Set is a list of node ids without duplicates, in the order in which they were added.
type Set []string

// Has reports whether id is in the set.
func (s Set) Has(id string) bool { return slices.Contains(s, id) }

// Neither add nor remove writes to the old array, so copies of a state stay apart.
func (s *Set) add(id string) {
	if !s.Has(id) {
		*s = append(slices.Clip(*s), id)
	}
}

func (s *Set) remove(id string) {
	if i := slices.Index(*s, id); i >= 0 {
		*s = slices.Delete(slices.Clone(*s), i, i+1)
	}
}

// A Position is where every node stands.
type Position struct {
	Status    Status `json:"status"`
	Active    Set    `json:"active"`
	Completed Set    `json:"completed"`
	Blocked   Set    `json:"blocked"`
	Waiting   Set    `json:"waiting"`
	Choosing  Set    `json:"choosing"`
	Failed    Set    `json:"failed"`
}

// An Identity names the workflow that a state was made for.
type Identity struct {
	WorkflowID      string        `json:"workflow_id"`
	WorkflowVersion jsonval.Value `json:"workflow_version"`
}

// A State is the progress of one workflow. Field order is part of the file format.
type State struct {
	Identity
	Position
	Choices   map[string]Choice   `json:"choices"`
	Artifacts jsonval.Value       `json:"artifacts"`
	Locks     jsonval.Value       `json:"locks"`
	Decisions map[string]Decision `json:"user_decisions"`
	LastStep  jsonval.Value       `json:"last_step"`
	History   []jsonval.Value     `json:"history"`
	// Children holds the state of each subworkflow that has started, by node.
	Children map[string]*State `json:"subworkflows,omitempty"`

	// Source is the file as it was at the last step. It is kept beside the state file.
	Source Source `json:"-"`
	// foreign holds keys that Bridle does not know, to write them back.
	foreign jsonval.Object
}

func stateKeys() []string {
	return []string{"workflow_id", "workflow_version", "status", "active", "completed", "blocked", "waiting", "choosing",
		"failed", "choices", "artifacts", "locks", "user_decisions", "last_step", "history", "subworkflows"}
}

// A Compact is a state without its records.
type Compact struct {
	Identity
	Position
	LastStep jsonval.Value `json:"last_step"`
}

// Compact returns the state without its records.
func (s *State) Compact() Compact { return Compact{s.Identity, s.Position, s.LastStep} }

// A Verdict is a person's answer.
type Verdict string

// The verdicts.
const (
	Approved Verdict = "approved"
	Rejected Verdict = "rejected"
)

// A Decision is a person's answer at a node. It holds for one visit of that node.
type Decision struct {
	Verdict Verdict       `json:"decision"`
	Reason  jsonval.Value `json:"reason"`
	At      string        `json:"at"`
	By      string        `json:"by,omitempty"`
	// Optional marks a rejection that does not keep the workflow from completing.
	Optional bool `json:"optional,omitempty"`
}

// NewState returns the state of a workflow that is about to take its first step.
func NewState(w *Workflow, now time.Time) *State {
	s := ReadState("{}")
	s.Identity, s.Source = Identity{w.ID, w.Version}, w.Source
	for _, id := range w.Initial {
		s.Active.add(id)
	}
	s.log(now, "state_initialized", field("active", s.Active))
	return s
}

// ReadState reads a state file. A collection that is missing or of the wrong type is empty.
func ReadState(raw jsonval.Value) *State {
	o := raw.Object()
	set := func(key string) Set {
		ids := Set{}
		for _, id := range o.Get(key).Items() {
			ids.add(id.Text())
		}
		return ids
	}
	s := &State{
		Identity: Identity{o.Get("workflow_id").Text(), o.Get("workflow_version")},
		Position: Position{Status(o.Get("status").Or(`"running"`).Text()),
			set("active"), set("completed"), set("blocked"), set("waiting"), set("choosing"), set("failed")},
		Choices: readMap[Choice](o.Get("choices")), Decisions: readMap[Decision](o.Get("user_decisions")),
		Artifacts: jsonval.Of(o.Get("artifacts").Object()), Locks: jsonval.Of(o.Get("locks").Object()),
		LastStep: o.Get("last_step"), History: append([]jsonval.Value{}, o.Get("history").Items()...),
		Children: map[string]*State{},
	}
	for _, child := range o.Get("subworkflows").Object() {
		s.Children[child.Key] = ReadState(child.Value)
	}
	s.foreign = slices.DeleteFunc(o, func(m jsonval.Member) bool { return slices.Contains(stateKeys(), m.Key) })
	return s
}

func readMap[T any](v jsonval.Value) map[string]T {
	byNode := map[string]T{}
	for _, m := range v.Object() {
		var record T
		if json.Unmarshal([]byte(m.Value), &record) == nil {
			byNode[m.Key] = record
		}
	}
	return byNode
}

// MarshalJSON writes the state file.
func (s *State) MarshalJSON() ([]byte, error) {
	type known State
	encoded := jsonval.Of((*known)(s))
	if len(s.foreign) > 0 {
		encoded = jsonval.Of(append(encoded.Object(), s.foreign...))
	}
	return []byte(encoded), nil
}

// Clone returns a copy that can be changed freely.
func (s *State) Clone() *State {
	c := *s
	c.Choices, c.Decisions, c.History = maps.Clone(s.Choices), maps.Clone(s.Decisions), slices.Clip(s.History)
	c.Children = map[string]*State{}
	for id, child := range s.Children {
		c.Children[id] = child.Clone()
	}
	return &c
}

func field(key string, value any) jsonval.Member { return jsonval.Field(key, value) }

func (s *State) log(now time.Time, event string, fields ...jsonval.Member) {
	entry := append(jsonval.Object{field("at", report.Timestamp(now)), field("event", event)}, fields...)
	s.History = append(s.History, jsonval.Of(entry))
}

// Over reports whether the workflow is completed or cancelled.
func (s *State) Over() bool { return s.Status == StatusCompleted || s.Status == StatusCancelled }

// Halted reports whether the workflow has failed or was handed off. Only a reset moves it on.
func (s *State) Halted() bool {
	if s.Status != StatusFailed {
		return s.Status == StatusHandoff
	}
	if s.idle() {
		return true
	}
	for _, entry := range slices.Backward(s.History) {
		switch o := entry.Object(); o.Get("event").Text() {
		case "node_reset":
			return false
		case "transition_applied":
			return Action(o.Get("action").Text()) == Fail
		}
	}
	return false
}

func (s *State) idle() bool { return len(s.Active)+len(s.Waiting)+len(s.Choosing) == 0 }

// haltedAt returns the node that a halted workflow stopped at.
func (s *State) haltedAt() string {
	if stuck := slices.Concat(s.Blocked, s.Failed); s.Status == StatusFailed && len(stuck) > 0 {
		return stuck[len(stuck)-1]
	}
	return s.LastStep.At("node_id").Text()
}
