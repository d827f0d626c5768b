package pipeline

import (
	"encoding/json"
	"slices"

	"bridle/internal/text"
)

// A TaskReport is a role's word on one of the several tasks of its call.
type TaskReport struct {
	ID          string  `json:"id"`
	Verdict     Verdict `json:"verdict"`
	Summary     string  `json:"summary,omitempty"`
	NeedsPerson string  `json:"needs_person,omitempty"`
}

// UnmarshalJSON also takes an id that is a number. A verdict that is not known is left empty.
func (t *TaskReport) UnmarshalJSON(data []byte) error {
	type fields TaskReport
	var given struct {
		fields
		ID json.RawMessage `json:"id"`
	}
	_ = json.Unmarshal(data, &given) // a field of the wrong type is left empty
	if *t = TaskReport(given.fields); json.Unmarshal(given.ID, &t.ID) != nil {
		t.ID = string(given.ID)
	}
	t.Verdict, _, _ = ParseVerdict(string(t.Verdict))
	t.Summary, t.NeedsPerson = text.Line(t.Summary, 1000), text.Line(t.NeedsPerson, 500)
	return nil
}

// Clears reports whether the word leaves nothing of the task to do.
func (t TaskReport) Clears() bool { return t.Verdict == Pass && t.NeedsPerson == "" }

// On returns a report's word on one of its tasks, which has no verdict if there is none.
// Of several, one that holds the task back counts.
func (r *Report) On(id string) (word TaskReport) {
	if r == nil {
		return word
	}
	for _, t := range r.Tasks {
		if t.ID == id && t.Verdict != "" && (word.Verdict == "" || word.Clears()) {
			word = t
		}
	}
	return word
}

// For returns a report on several tasks as a report on one of them.
func (r *Report) For(id string) *Report {
	own, word := *r, r.On(id)
	if own.Tasks = nil; word.Summary != "" {
		own.Summary = word.Summary
	}
	if own.Verdict == Pass {
		own.Verdict = word.Verdict
	}
	return &own
}

// HoldsBack reports whether a writer's report says that some task is not done. No report says nothing.
func (r *Report) HoldsBack() bool {
	return r != nil && (r.Verdict == Blocked || r.NeedsPerson != "" ||
		slices.ContainsFunc(r.Tasks, func(t TaskReport) bool { return t.Verdict != "" && !t.Clears() }))
}
