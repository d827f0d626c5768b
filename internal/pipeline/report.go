package pipeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

// A Verdict is a role's conclusion.
type Verdict string

// The verdicts.
const (
	Pass    Verdict = "pass"
	Rework  Verdict = "rework"
	Blocked Verdict = "blocked"
)

// A Report is what a role tells Bridle. Only one with the ticket of its own call counts.
type Report struct {
	Ticket        string    `json:"ticket"`
	Verdict       Verdict   `json:"verdict"`
	Summary       string    `json:"summary,omitempty"`
	ApprovedPaths []string  `json:"approved_paths,omitempty"`
	Findings      []Finding `json:"findings,omitempty"`
	// NeedsPerson says what only a person can still do or see.
	NeedsPerson string `json:"needs_person,omitempty"`
	// Outcome keeps a verdict that was given in one of the longer words.
	Outcome Outcome `json:"outcome,omitempty"`
	// Role is who the report says it is from, if it says.
	Role Role `json:"role,omitempty"`
	// Criteria is an auditor's evidence for each of the task's criteria.
	Criteria []Support `json:"criteria,omitempty"`
	// Tasks has a word on each task, where one call has several.
	Tasks []TaskReport `json:"tasks,omitempty"`
}

// A Support is the evidence for one criterion, which is named by its number from 1 or in its own words.
type Support struct {
	Criterion string `json:"criterion"`
	Evidence  string `json:"evidence"`
}

// UnmarshalJSON also takes a criterion that is a number, and evidence that is a list.
func (s *Support) UnmarshalJSON(data []byte) error {
	var given struct{ Criterion, Evidence json.RawMessage }
	_ = json.Unmarshal(data, &given) // anything but an object supports nothing
	if json.Unmarshal(given.Criterion, &s.Criterion) != nil {
		s.Criterion = string(given.Criterion)
	}
	var several []string
	if json.Unmarshal(given.Evidence, &s.Evidence) != nil && json.Unmarshal(given.Evidence, &several) == nil {
		s.Evidence = strings.Join(several, "; ")
	}
	return nil
}

// A Finding is one thing that a role objects to.
type Finding struct {
	Severity string `json:"severity,omitempty"`
	File     string `json:"file,omitempty"`
	Message  string `json:"message"`
}

func (f Finding) String() string {
	return fmt.Sprintf("[%s] %s: %s", cmp.Or(f.Severity, "note"), cmp.Or(f.File, "general"), f.Message)
}

// UnmarshalJSON also takes a finding that is written as a bare string.
func (f *Finding) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f.Message) != nil {
		type fields Finding
		_ = json.Unmarshal(data, (*fields)(f)) // a field of the wrong type is left empty
	}
	return nil
}

const (
	blockedMarker = "FEATURE_BLOCKED:"
	maxFindings   = 30
	maxSupport    = 500
)

// ReadReport finds a call's report: in its report file, or else as the last fenced JSON block of
// its final message. With neither, a line that starts with the blocked marker stands for one.
func ReadReport(ticket string, file []byte, message string) *Report {
	if data := ReportData(ticket, file, message); data != nil {
		return decodeReport(ticket, data)
	}
	for line := range strings.Lines(message) {
		if reason, ok := strings.CutPrefix(line, blockedMarker); ok {
			return &Report{Ticket: ticket, Verdict: Blocked, Summary: text.Line(reason, 1000)}
		}
	}
	return nil
}

// ReportData returns the JSON of a call's report, or nil. Some roles' reports also hold a document.
func ReportData(ticket string, file []byte, message string) []byte {
	for _, data := range [][]byte{bytes.TrimPrefix(file, []byte("\ufeff")), lastJSONBlock(message)} {
		if decodeReport(ticket, data) != nil {
			return data
		}
	}
	return nil
}

func decodeReport(ticket string, data []byte) *Report {
	var r Report
	// A syntax error leaves the report empty; an optional field of the wrong type loses only that field.
	_ = json.Unmarshal(data, &r)
	var known bool
	if r.Verdict, r.Outcome, known = ParseVerdict(string(r.Verdict)); r.Ticket != ticket || !known {
		return nil
	}
	r.Role = Role(strings.ToLower(strings.ReplaceAll(text.Line(string(r.Role), 40), "_", "-")))
	for i, c := range r.Criteria {
		r.Criteria[i] = Support{text.Line(c.Criterion, maxSupport), text.Line(c.Evidence, maxSupport)}
	}
	r.Summary, r.NeedsPerson = text.Line(r.Summary, 2000), text.Line(r.NeedsPerson, 500)
	// The serious ones must not be those that are cut.
	if len(r.Findings) > maxFindings {
		minor := func(f Finding) bool { return !f.serious() }
		r.Findings = append(slices.DeleteFunc(slices.Clone(r.Findings), minor), slices.DeleteFunc(r.Findings, Finding.serious)...)
	}
	r.Findings = r.Findings[:min(len(r.Findings), maxFindings)]
	for i, f := range r.Findings {
		r.Findings[i] = Finding{text.Line(f.Severity, 20), text.Line(f.File, 200), text.Line(f.Message, 1000)}
	}
	for i, file := range r.ApprovedPaths {
		r.ApprovedPaths[i] = path.Clean(file)
	}
	return &r
}

func lastJSONBlock(message string) []byte {
	var last, block []byte
	inside := false
	for line := range strings.Lines(message) {
		if !strings.HasPrefix(strings.TrimSpace(line), "```") {
			if inside {
				block = append(block, line...)
			}
			continue
		}
		if inside && bytes.HasPrefix(bytes.TrimSpace(block), []byte("{")) {
			last = block
		}
		// A fence that names a language always opens a block, so that one stray fence cannot hide the report.
		inside, block = !inside || strings.Trim(line, "` \t\r\n") != "", nil
	}
	return last
}

// Prose returns a final message without a closing fenced block.
func Prose(message string) string {
	if at := strings.LastIndex(message, "```json"); at >= 0 {
		message = message[:at]
	}
	return strings.TrimSpace(message)
}

// Reason returns why the role gave its verdict.
func (r *Report) Reason() string {
	if r.Summary == "" && len(r.Findings) > 0 {
		return r.Findings[0].Message
	}
	return cmp.Or(r.Summary, "no reason given")
}

func (r *Report) problem(what string) evidence.Problem {
	var findings strings.Builder
	fmt.Fprintln(&findings, r.Summary)
	for _, f := range r.Findings {
		fmt.Fprintln(&findings, "-", f)
	}
	return evidence.Problem{Summary: what + ": " + text.Line(r.Reason(), 200), Output: strings.TrimSpace(findings.String())}
}
