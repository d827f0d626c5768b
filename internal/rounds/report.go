package rounds

import (
	"cmp"
	"fmt"
	"slices"

	"bridle/internal/text"
)

// A FinalReport says how a build ended.
type FinalReport struct {
	RunID                string        `json:"runId"`
	Title                string        `json:"title" jsonschema:"The spec's title, or the idea if there is no spec."`
	RoundsCompleted      int           `json:"roundsCompleted"`
	FinalDecision        Decision      `json:"finalDecision" jsonschema:"That of the last round that was completed."`
	Outcome              Cause         `json:"outcome" jsonschema:"complete, or why the build stopped."`
	Reason               string        `json:"reason,omitempty"`
	ImportedFiles        []string      `json:"importedFiles" jsonschema:"The files that the imports added, changed or deleted."`
	UnresolvedRisks      []string      `json:"unresolvedRisks"`
	RecommendedNextTasks []string      `json:"recommendedNextTasks"`
	Rounds               []RoundReport `json:"rounds"`
}

// A RoundReport is one completed round.
type RoundReport struct {
	Round    int      `json:"round"`
	Goal     string   `json:"goal"`
	Decision Decision `json:"decision"`
	Reasons  []string `json:"reasons,omitempty"`
	Commit   string   `json:"commit,omitempty" jsonschema:"The import."`
	Kept     string   `json:"kept,omitempty" jsonschema:"The Git ref of work that was not imported."`
}

// Title returns what the build is called.
func (s State) Title() string {
	if s.Spec == nil {
		return text.Line(s.Idea, 100)
	}
	return text.Line(s.Spec.Title, 100)
}

// RoundReports returns what came of each round that is over.
func (s State) RoundReports() []RoundReport {
	reports := []RoundReport{}
	for _, past := range s.Past {
		e := past.Evaluation
		reports = append(reports, RoundReport{e.Round, past.Contract.Goal, e.Decision, e.Reasons, past.Commit, past.Kept})
	}
	return reports
}

// Report returns the final report, or nil for a build that has not halted.
func (s State) Report() *FinalReport {
	if s.Halt == nil {
		return nil
	}
	r := &FinalReport{
		RunID: s.ID, Title: s.Title(), RoundsCompleted: len(s.Past), FinalDecision: Undecided, Outcome: s.Halt.Cause, Reason: s.Halt.Reason,
		ImportedFiles: []string{}, UnresolvedRisks: []string{}, RecommendedNextTasks: []string{}, Rounds: s.RoundReports(),
	}
	for i, past := range s.Past {
		e := past.Evaluation
		r.FinalDecision, r.ImportedFiles = e.Decision, append(r.ImportedFiles, past.Files...)
		if last := i == len(s.Past)-1; past.Commit != "" || last {
			r.UnresolvedRisks = append(r.UnresolvedRisks, past.risks()...)
			r.RecommendedNextTasks = append(r.RecommendedNextTasks, e.NextActions...)
		} else {
			r.UnresolvedRisks = append(r.UnresolvedRisks, past.waivedBy(s.Past[i+1].Contract)...)
		}
	}
	slices.Sort(r.ImportedFiles)
	if r.ImportedFiles = slices.Compact(r.ImportedFiles); s.Spec != nil {
		r.UnresolvedRisks = append(r.UnresolvedRisks, s.Spec.Risks...)
		r.RecommendedNextTasks = append(append(r.RecommendedNextTasks, s.Open()...), s.Spec.Scope.ShouldHave...)
	}
	return r
}

func (o Outcome) risks() (risks []string) {
	for _, result := range o.Evaluation.Criteria {
		if !result.Met {
			risks = append(risks, "not met: "+result.Criterion)
		}
	}
	for _, f := range o.Evaluation.Findings {
		if !names(o.Evaluation.HardFailures, f.Criterion) {
			risks = append(risks, fmt.Sprintf("%s: %s", cmp.Or(f.Severity, "finding"), text.Line(f.Evidence, 300)))
		}
	}
	if o.ForPerson != "" {
		risks = append(risks, "left for a person: "+o.ForPerson)
	}
	return risks
}

func (o Outcome) waivedBy(next *Contract) (risks []string) {
	for _, c := range o.Contract.VerificationPlan {
		sameCommand := func(n Criterion) bool { return n.HardFail && n.Command == c.Command }
		switch {
		case !c.HardFail:
		case !next.keeps(c):
			risks = append(risks, fmt.Sprintf("waived in round %d: %s", next.Round, c.Criterion))
		case c.Command != "" && !slices.ContainsFunc(next.VerificationPlan, sameCommand):
			risks = append(risks, fmt.Sprintf("checked from round %d by another command than `%s`: %s", next.Round, c.Command, c.Criterion))
		}
	}
	return risks
}

// A Certificate is what the receipt of an import holds of its round.
type Certificate struct {
	RunID      string      `json:"run_id"`
	Contract   *Contract   `json:"contract"`
	Evaluation *Evaluation `json:"evaluation"`
}
