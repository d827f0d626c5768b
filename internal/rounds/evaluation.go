package rounds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

// MaxScore is the top of the scale, which starts at 0.
const MaxScore = 10

// An Assessment is what the evaluator says of a round's work.
type Assessment struct {
	Scores      map[string]float64 `json:"scores,omitempty"`
	Criteria    []Sighting         `json:"criteria,omitempty"`
	Findings    []Finding          `json:"findings,omitempty"`
	NextActions []string           `json:"nextActions,omitempty"`
}

// A Sighting is the evaluator's word on the criterion with a number, from 1.
type Sighting struct {
	Number   int    `json:"number"`
	Met      bool   `json:"met"`
	Evidence string `json:"evidence,omitempty"`
}

// A Finding is one thing that is wrong with the work. A pass may have some too.
type Finding struct {
	Severity     string   `json:"severity,omitempty"`
	Criterion    string   `json:"criterion,omitempty"`
	Evidence     string   `json:"evidence"`
	Repro        []string `json:"repro,omitempty"`
	SuggestedFix string   `json:"suggestedFix,omitempty"`
}

// A Decision is how a round ended.
type Decision string

// The decisions. Only a report has Undecided, for a build in which no round was evaluated.
const (
	Pass      Decision = "pass"
	Fail      Decision = "fail"
	Undecided Decision = "none"
)

// An Evaluation is Bridle's decision on a round, from its own commands and the evaluator's assessment.
type Evaluation struct {
	Round          int                `json:"round"`
	Decision       Decision           `json:"decision"`
	Scores         map[string]float64 `json:"scores" jsonschema:"By theme, from 0 to 10. Empty if the evaluator gave none."`
	HardFailures   []string           `json:"hardFailures" jsonschema:"The hard criteria that are not met."`
	Findings       []Finding          `json:"findings"`
	NextActions    []string           `json:"nextActions"`
	ImportApproved bool               `json:"importApproved"`
	Reasons        []string           `json:"reasons,omitempty" jsonschema:"Why the decision is fail."`
	Criteria       []Result           `json:"criteria,omitempty"`
	Tree           string             `json:"tree" jsonschema:"The Git tree that was evaluated."`
	Contract       string             `json:"contractSha256" jsonschema:"The SHA-256 of the contract, as compact JSON."`
}

// A Result is how one criterion fared.
type Result struct {
	Criterion string `json:"criterion"`
	Met       bool   `json:"met"`
	ByCommand bool   `json:"byCommand,omitempty" jsonschema:"Set if Bridle ran its command. Otherwise it is the evaluator's word."`
	Evidence  string `json:"evidence"`
}

// noEvidence stands where a criterion was left out, which counts against it.
const noEvidence = "no evidence was given"

func (s State) newEvaluation(tree string) *Evaluation {
	return &Evaluation{
		Round: s.Round, Tree: tree, Contract: s.Contract.Digest(),
		Scores: map[string]float64{}, HardFailures: []string{}, Findings: []Finding{}, NextActions: []string{},
	}
}

func (e *Evaluation) decide() *Evaluation {
	if e.Decision, e.ImportApproved = Fail, len(e.Reasons) == 0; e.ImportApproved {
		e.Decision = Pass
	}
	return e
}

// result reads the criterion at an index. Where there is a command, what the evaluator says of it does not count.
func (s State) result(index int, a *Assessment) Result {
	c := s.Contract.VerificationPlan[index]
	r := Result{Criterion: c.Criterion, ByCommand: c.Command != "", Evidence: noEvidence}
	if r.ByCommand {
		if at := slices.IndexFunc(s.Work.Proof.Criteria, func(run evidence.CriterionRun) bool { return run.Number == index+1 }); at >= 0 {
			r.Met, r.Evidence = s.Work.Proof.Criteria[at].Met, s.Work.Proof.Criteria[at].Account
		}
		return r
	}
	for _, seen := range a.Criteria {
		if seen.Number == index+1 && !blank(seen.Evidence) {
			if r.Met, r.Evidence = seen.Met, text.Clip(seen.Evidence, 2000); !seen.Met {
				break
			}
		}
	}
	return r
}

// commandFailed reports whether the round has failed whatever the evaluator says.
func (s State) commandFailed() bool {
	for i, c := range s.Contract.VerificationPlan {
		if c.HardFail && c.Command != "" && !s.result(i, nil).Met {
			return true
		}
	}
	return false
}

// unsupported says what an evaluator's pass lacks.
func (s State) unsupported(a *Assessment, browsed bool) (lacks []string) {
	for i := range s.Contract.VerificationPlan {
		if r := s.result(i, a); !r.ByCommand && r.Evidence == noEvidence {
			lacks = append(lacks, fmt.Sprintf("criterion %d has no evidence", i+1))
		}
	}
	for _, theme := range s.Spec.AcceptanceThemes {
		if score, given := a.Scores[theme]; !given || score < 0 || score > MaxScore {
			lacks = append(lacks, fmt.Sprintf("%s has no score from 0 to %d", theme, MaxScore))
		}
	}
	if s.Contract.NeedsBrowser() && !browsed {
		lacks = append(lacks, "a criterion is to be checked in the browser, and no browser tool was called")
	}
	return lacks
}

// evaluate applies every condition of an import.
func (s State) evaluate(o Evaluated, a *Assessment, minScore int) *Evaluation {
	e, report := s.newEvaluation(o.Tree), o.Report
	if o.AppFailure != "" {
		e.Reasons, e.Findings = []string{"the app did not stay up"}, []Finding{{Severity: "high", Evidence: o.AppFailure}}
	}
	for i, c := range s.Contract.VerificationPlan {
		r := s.result(i, a)
		if e.Criteria = append(e.Criteria, r); r.Met || !c.HardFail {
			continue
		}
		e.HardFailures = append(e.HardFailures, c.Criterion)
		e.Reasons = append(e.Reasons, fmt.Sprintf("criterion %d is not met: %s", i+1, text.Line(c.Criterion, 200)))
		if !slices.ContainsFunc(a.Findings, func(f Finding) bool { return !r.ByCommand && same(f.Criterion, c.Criterion) }) {
			e.Findings = append(e.Findings, Finding{Severity: "high", Criterion: c.Criterion, Evidence: r.Evidence, Repro: []string{cmp.Or(c.Command, c.HowToCheck)}})
		}
	}
	for _, theme := range s.Spec.AcceptanceThemes {
		if score, given := a.Scores[theme]; given && score >= 0 && score <= MaxScore {
			if e.Scores[theme] = score; score < float64(minScore) {
				e.Reasons = append(e.Reasons, fmt.Sprintf("%s scores %g, and needs %d", theme, score, minScore))
			}
		}
	}
	e.Findings, e.NextActions = append(e.Findings, a.Findings...), append(e.NextActions, a.NextActions...)
	e.Findings = append(e.Findings, findingsOf(report)...)
	if report != nil && report.Verdict == pipeline.Rework {
		e.Reasons = append(e.Reasons, "the evaluator fails the round: "+text.Line(report.Reason(), 300))
	}
	if refused := s.Work.Unapproved(cmp.Or(report, &pipeline.Report{})); len(refused) > 0 {
		e.Reasons = append(e.Reasons, "the evaluator did not approve the edits to "+text.List(refused, 5))
	}
	return e.decide()
}

// findingsOf returns the findings that an evaluator gave as any other judge would, outside its evaluation.
func findingsOf(report *pipeline.Report) (findings []Finding) {
	if report == nil {
		return nil
	}
	for _, f := range report.Findings {
		if f.Message != "" {
			findings = append(findings, Finding{Severity: f.Severity, Evidence: strings.TrimPrefix(f.File+": "+f.Message, ": ")})
		}
	}
	return findings
}

// unproven is the evaluation of work that never passed Bridle's checks, and so was shown to no evaluator.
func (s State) unproven() *Evaluation {
	e := s.newEvaluation(s.Work.Work)
	e.Reasons = []string{s.Work.Halt.Reason}
	for _, problem := range s.Work.Feedback {
		e.Findings = append(e.Findings, Finding{Severity: "high", Evidence: strings.TrimSpace(problem.Summary + "\n" + problem.Output), SuggestedFix: problem.Remedy})
	}
	return e.decide()
}

// Problems returns a failed evaluation as feedback.
func (e *Evaluation) Problems() []evidence.Problem {
	var detail strings.Builder
	for _, reason := range e.Reasons {
		fmt.Fprintf(&detail, "- %s\n", reason)
	}
	for _, f := range e.Findings {
		fmt.Fprintf(&detail, "\n[%s] %s\n%s\n", cmp.Or(f.Severity, "note"), cmp.Or(f.Criterion, "general"), f.Evidence)
		if len(f.Repro) > 0 {
			fmt.Fprintf(&detail, "To see it: %s\n", strings.Join(f.Repro, "; "))
		}
		if f.SuggestedFix != "" {
			fmt.Fprintf(&detail, "Suggested: %s\n", f.SuggestedFix)
		}
	}
	summary := fmt.Sprintf("round %d failed: %s", e.Round, cmp.Or(e.Reasons...))
	return []evidence.Problem{{Summary: summary, Remedy: text.Line(strings.Join(e.NextActions, "; "), 2000), Output: text.Clip(detail.String(), 16<<10)}}
}
