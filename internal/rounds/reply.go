package rounds

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"bridle/internal/pipeline"
	"bridle/internal/schema"
)

// maxDocument bounds a spec, a contract or an assessment, each of which goes into later prompts.
const maxDocument = 64 << 10

func (r Reply) blocked() bool { return r.Report != nil && r.Report.Verdict == pipeline.Blocked }

// condition returns the stop condition that the role named, or else the usual one.
func (r Reply) condition(usual Cause) Cause {
	var named struct {
		Stop Cause `json:"stop"`
	}
	if json.Unmarshal(r.Data, &named) == nil && slices.Contains(stopConditions(), named.Stop) {
		return named.Stop
	}
	return usual
}

// unreadable objects to a planner's reply that holds no usable document.
func (r Reply) unreadable(err error) objection {
	if r.Report == nil {
		return object(PlannerFailed, "%v", err)
	}
	return object(SpecTooVague, "%v", err)
}

func (r Reply) spec() (*Spec, error) { return document[Spec](r, Planner, "spec") }

// Terms returns the contract that a planner's reply holds.
func (r Reply) Terms() (*Terms, error) { return document[Terms](r, Planner, "contract") }

func (r Reply) assessment() (*Assessment, error) {
	return document[Assessment](r, Evaluator, "evaluation")
}

// document reads the value of a key of the report, and holds it to its type's schema.
// With an error it holds what could be read, which is fit only to explain a failure.
func document[T any](r Reply, role pipeline.Role, key string) (*T, error) {
	if r.Report == nil {
		return new(T), fmt.Errorf("the %s %s", role, r.Why)
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(r.Data, &fields) // what is no object has no keys
	data := fields[key]
	switch {
	case data == nil:
		return new(T), fmt.Errorf("the %s's report has no %q", role, key)
	case len(data) > maxDocument:
		return new(T), fmt.Errorf("the %s's %s is over %d KB", role, key, maxDocument>>10)
	}
	value := new(T)
	unfit := schema.Document{Name: key, Build: func() *schema.Schema { return schema.Of[T]() }}.Validate(withoutNulls(data))
	if err := cmp.Or(unfit, json.Unmarshal(data, value)); err != nil {
		return value, fmt.Errorf("the %s's %s cannot be read: %w", role, key, err)
	}
	return value, nil
}

// withoutNulls drops the keys whose value is null, which is how models often leave one out.
func withoutNulls(data []byte) []byte {
	var value any
	var prune func(any)
	prune = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				prune(item)
			}
		case map[string]any:
			for key, item := range value {
				if prune(item); item == nil {
					delete(value, key)
				}
			}
		}
	}
	_ = json.Unmarshal(data, &value) // it is part of valid JSON
	prune(value)
	pruned, _ := json.Marshal(value)
	return pruned
}
