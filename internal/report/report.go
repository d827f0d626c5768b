package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A Summary counts results. A failed check of severity Info counts only as failed.
type Summary struct {
	Total    int `json:"total_checks"`
	Failed   int `json:"failed_checks"`
	Blocking int `json:"blocking_failures"`
	Warnings int `json:"warning_failures"`
}

// Summarize counts results.
func Summarize(results []Result) Summary {
	s := Summary{Total: len(results)}
	for _, r := range results {
		if r.Passed {
			continue
		}
		s.Failed++
		switch r.Severity {
		case Error:
			s.Blocking++
		case Warning:
			s.Warnings++
		}
	}
	return s
}

// Headline returns the verdict in one line.
func (s Summary) Headline() string {
	switch {
	case s.Blocking > 0:
		return fmt.Sprintf("FAILED %d/%d checks", s.Failed, s.Total)
	case s.Warnings > 0:
		return fmt.Sprintf("PASSED with %d warning check(s)", s.Warnings)
	}
	return fmt.Sprintf("PASSED %d/%d checks", s.Total, s.Total)
}

// NextActions lists the suggestions of every failed result, in order.
func NextActions(results []Result) []string {
	actions := []string{}
	for _, r := range results {
		for _, reason := range r.Reasons {
			if !r.Passed && reason.Suggestion.Truthy() {
				actions = append(actions, reason.Suggestion.Text())
			}
		}
	}
	return actions
}

// A Header opens every report file.
type Header struct {
	ID       string `json:"report_id"`
	TaskID   string `json:"task_id"`
	TaskPath string `json:"task_path"`
}

// A Report is one run of a task's checks.
type Report struct {
	Header
	CreatedAt   string   `json:"created_at"`
	Passed      bool     `json:"passed"`
	Summary     Summary  `json:"summary"`
	Checks      []Result `json:"checks"`
	NextActions []string `json:"next_actions"`
}

// New returns the report on some results.
func New(header Header, now time.Time, results []Result) Report {
	summary := Summarize(results)
	return Report{header, Timestamp(now), summary.Blocking == 0, summary, results, NextActions(results)}
}

// DefaultID returns the id of a report that was given none.
func DefaultID(now time.Time, taskID string) string {
	return now.UTC().Format("20060102-150405-") + Slug(taskID)
}

// Slug returns an id in a form that is safe in a file name.
func Slug(id string) string {
	const longest = 160
	words := strings.FieldsFunc(strings.ToLower(id), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	slug := strings.Join(words, "-")
	return cmp.Or(slug[:min(len(slug), longest)], "task")
}
