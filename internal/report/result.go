// Package report holds the verdicts of checks that run in place, and the reports made of them.
//
// It reads the JSON that a check prints, judges artifacts and checklists, and pages reports.
// The package is pure. Field order is part of the file format.
package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"bridle/internal/jsonval"
	"bridle/internal/text"
)

// A Severity says what a failed check means for the work.
type Severity string

// Only Error blocks.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// SeverityOf returns the first severity that is given. An unknown word blocks, as does none.
func SeverityOf(words ...string) Severity {
	switch s := Severity(strings.ToLower(cmp.Or(words...))); s {
	case Info, Warning:
		return s
	}
	return Error
}

// A Result is the verdict of one check.
type Result struct {
	Check    string         `json:"check"`
	Passed   bool           `json:"passed"`
	Severity Severity       `json:"severity"`
	Summary  string         `json:"summary"`
	Reasons  []Reason       `json:"reasons"`
	Score    jsonval.Value  `json:"score,omitempty"`
	Metadata jsonval.Object `json:"metadata,omitzero"`
}

// Blocks reports whether the result stands in the way of handing the work over.
func (r Result) Blocks() bool { return !r.Passed && r.Severity == Error }

// A Reason is one finding of a check. The optional fields hold whatever the check put there.
type Reason struct {
	Message           string        `json:"message"`
	RequiresUserInput bool          `json:"requires_user_input"`
	File              jsonval.Value `json:"file,omitempty"`
	Line              jsonval.Value `json:"line,omitempty"`
	Suggestion        jsonval.Value `json:"suggestion,omitempty"`
	Evidence          jsonval.Value `json:"evidence,omitempty"`
}

// Place returns "file:line", "file" or nothing.
func (r Reason) Place() string {
	switch {
	case !r.File.Truthy():
		return ""
	case r.Line.Truthy():
		return r.File.Text() + ":" + r.Line.Text()
	}
	return r.File.Text()
}

// A Problem is a failure that Bridle found itself, where the check gave no verdict of its own.
type Problem struct {
	Summary, Message, Suggestion string
	Evidence                     jsonval.Object
}

// Result returns the problem as the failed result of a check.
func (p Problem) Result(check string, severity Severity) Result {
	return Result{Check: check, Severity: severity, Summary: p.Summary, Reasons: []Reason{p.reason()}, Score: "0.0"}
}

func (p Problem) reason() Reason {
	r := Reason{Message: p.Message, Suggestion: jsonval.Of(p.Suggestion)}
	if p.Evidence != nil {
		r.Evidence = jsonval.Of(p.Evidence)
	}
	return r
}

// Brief lists the failed results that block, in a few lines each, for an agent to act on.
func Brief(results []Result) string {
	const maxChecks, maxReasons = 5, 2
	var lines []string
	blocking := 0
	for _, r := range results {
		if !r.Blocks() {
			continue
		}
		if blocking++; blocking <= maxChecks {
			lines = append(lines, r.Explain(maxReasons))
		}
	}
	if blocking > maxChecks {
		lines = append(lines, fmt.Sprintf("- and %d more", blocking-maxChecks))
	}
	return strings.Join(lines, "\n")
}

// Explain returns the result's summary and its first reasons as a list item.
func (r Result) Explain(maxReasons int) string {
	lines := []string{fmt.Sprintf("- %s (%s): %s", text.Line(r.Check, 80), r.Severity, text.Line(r.Summary, 160))}
	for i, reason := range r.Reasons {
		if i == maxReasons {
			lines = append(lines, fmt.Sprintf("  and %d more", len(r.Reasons)-i))
			break
		}
		message := text.Clip(strings.TrimSpace(text.Plain(reason.Message)), 500)
		if place := reason.Place(); place != "" {
			message = text.Line(place, 120) + ": " + message
		}
		lines = append(lines, "  "+strings.ReplaceAll(message, "\n", "\n  "))
		if reason.Suggestion.Truthy() {
			lines = append(lines, "  Fix: "+text.Line(reason.Suggestion.Text(), 240))
		}
	}
	return strings.Join(lines, "\n")
}

// NeedsPerson reports whether some result blocks, and only a person can clear any that does.
func NeedsPerson(results []Result) bool {
	needs := false
	for _, r := range results {
		if !r.Blocks() {
			continue
		}
		if needs = len(r.Reasons) > 0; !needs {
			return false
		}
		for _, reason := range r.Reasons {
			if !reason.RequiresUserInput {
				return false
			}
		}
	}
	return needs
}

// Timestamp returns t as reports and state files write it.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000+00:00") }
