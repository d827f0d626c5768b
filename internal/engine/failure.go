package engine

import (
	"cmp"
	"errors"
	"slices"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

// sameFailureLimit is how many tasks in a row may fail in one way before the run stops.
const sameFailureLimit = 3

var errSameFailure = errors.New("tasks in a row failed the same way")

// A Failure is how a task failed. It is zero for one that did not.
type Failure struct {
	Task string `json:"task,omitempty"`
	// Way is equal for tasks that failed alike.
	Way    string `json:"way,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func failureOf(record *ledger.Record) Failure {
	way := record.State.Rejected.Failure
	if cause(record) == pipeline.Stuck {
		way = cmp.Or(way, record.State.Halt.Reason)
	} else if cause(record) != pipeline.OutOfAttempts || way == "" {
		return Failure{}
	}
	return Failure{Task: record.ID, Way: text.Digest(way), Reason: record.State.Halt.Reason}
}

// RecentFailures returns as many of the last as [SameFailure] reads.
func RecentFailures(failures []Failure) []Failure {
	return failures[max(len(failures)-sameFailureLimit, 0):]
}

// SameFailure returns an error if the tasks that finished last all failed in one way.
func SameFailure(failures []Failure) error {
	last := RecentFailures(failures)
	if len(last) < sameFailureLimit || slices.ContainsFunc(last, func(f Failure) bool { return f.Way == "" || f.Way != last[0].Way }) {
		return nil
	}
	return fault.New(fault.Failed, "%d %w (%s)", sameFailureLimit, errSameFailure, last[0].Reason).
		Try("look for a common cause with `bridle log %s`, mend it, and `bridle task retry` each of %[1]s, %s and %s", last[0].Task, last[1].Task, last[2].Task)
}

func (r *runner) sameFailure() error {
	var failures []Failure
	for _, record := range r.finished[max(len(r.finished)-sameFailureLimit, 0):] {
		failures = append(failures, failureOf(record))
	}
	return SameFailure(failures)
}
