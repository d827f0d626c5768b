package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

// Teamwork is what the team pipeline knows beyond the proof and the review.
// The passes are of the state's work: they go when that is sent back, and survive a move of the branch.
type Teamwork struct {
	// Tested is the test-engineer's pass, and Tests the files that it has written in any attempt.
	Tested *Report  `json:"tested,omitempty"`
	Tests  []string `json:"tests,omitempty"`
	// Audit is the auditor's pass. Its approved paths are exactly those of the change, in order.
	Audit *Report `json:"audit,omitempty"`
	// Commit has passed Bridle's own audit, and is the one that lands. Each new proof withdraws it.
	Commit *CommitAudit `json:"commit,omitempty"`
	// Confirm is set where an agent audits the commit too, and Confirmed is its pass.
	Confirm   bool    `json:"confirm,omitempty"`
	Confirmed *Report `json:"confirmed,omitempty"`
	// Turns are the reports that have counted, oldest first.
	Turns []Turn `json:"turns,omitempty"`
}

// A Turn is one report that counted.
type Turn struct {
	Role    Role    `json:"role"`
	Attempt int     `json:"attempt"`
	Ticket  string  `json:"ticket,omitempty"`
	Outcome Outcome `json:"outcome"`
}

// A CommitAudit is a commit as Bridle read it back from Git.
type CommitAudit struct {
	ID      string   `json:"id"`
	Parents []string `json:"parents"`
	Tree    string   `json:"tree"`
	// Paths are those that it changes, in order, without Bridle's own tick and notes.
	Paths []string `json:"paths"`
}

// An OpenFinding is an objection that no fresh review has cleared yet.
type OpenFinding struct {
	Role    Role    `json:"role"`
	Attempt int     `json:"attempt"`
	Finding Finding `json:"finding"`
}

func (f OpenFinding) String() string {
	return fmt.Sprintf("%s (%s, attempt %d)", f.Finding, f.Role, f.Attempt)
}

// Committed is Bridle's commit of the proven tree, on no branch yet.
type Committed struct {
	CommitAudit
	// Base is the commit that the work builds on, if the branch has one.
	Base string
	// Labelled is set if its trailer names the task.
	Labelled bool
	// Confirm is set if the user has asked for a post-commit auditor.
	Confirm bool
}

func (Committed) observation() {}

// next returns the team's step after the review.
func (t Teamwork) next() Step {
	switch {
	case t.Tested == nil:
		return Step{Call, TestEngineer}
	case t.Audit == nil:
		return Step{Call, Auditor}
	case t.Commit == nil:
		return Step{Action: Commit}
	case t.Confirm && t.Confirmed == nil:
		return Step{Call, CommitAuditor}
	}
	return Step{Action: Land}
}

// withdrawn returns what is left of the team's knowledge once the work changes.
func (t Teamwork) withdrawn() Teamwork { return Teamwork{Tests: t.Tests, Turns: t.Turns} }

// misfit says why a report is not this turn's, or "".
func (s State) misfit(role Role, r *Report) string {
	switch {
	case s.Pipeline != Team || r == nil:
		return ""
	case r.Ticket != "" && slices.ContainsFunc(s.Team.Turns, func(t Turn) bool { return t.Ticket == r.Ticket }):
		return "replayed the report of an earlier call"
	case r.Role != role && slices.Contains(Roles(), r.Role) && (role != CommitAuditor || r.Role != Auditor):
		return "gave a report of the " + string(r.Role)
	}
	return ""
}

// heard records a report that counts, and opens its findings unless it is a pass.
func (s State) heard(role Role, r *Report) State {
	s.Silences, s.Refusal = 0, ""
	if s.Pipeline != Team {
		return s
	}
	s.Team.Turns = append(slices.Clip(s.Team.Turns), Turn{role, s.Attempt, r.Ticket, r.Word()})
	if role == Implementer || r.Verdict == Pass {
		return s
	}
	findings := r.Findings
	if len(findings) == 0 && r.Verdict == Rework {
		findings = []Finding{{Message: r.Reason()}}
	}
	for _, finding := range findings {
		if !slices.ContainsFunc(s.Findings, func(open OpenFinding) bool { return open.Finding == finding }) {
			s.Findings = append(slices.Clip(s.Findings), OpenFinding{role, s.Attempt, finding})
		}
	}
	return s
}

// strict returns a team member's report, in which a pass that names a serious finding is rework.
func (s State) strict(r *Report) *Report {
	if s.Pipeline != Team || r.Verdict != Pass || !slices.ContainsFunc(r.Findings, Finding.serious) {
		return r
	}
	rework := *r
	rework.Verdict, rework.Summary = Rework, r.Findings[slices.IndexFunc(r.Findings, Finding.serious)].Message
	return &rework
}

func (f Finding) serious() bool {
	return slices.Contains([]string{"p0", "p1", "p2", "blocker", "critical", "high", "major", "medium"}, strings.ToLower(f.Severity))
}

// objected answers a team member's report that is no pass.
func (s State) objected(role Role, r *Report, attempts int) State {
	if s.Halt = r.gaveUp(string(role) + ": "); s.Halt != nil {
		return s
	}
	return s.reject(Implementer, attempts, r.problem("the "+string(role)+" asks for rework"))
}

func (s State) tested(o Wrote, attempts int) State {
	why := s.misfit(TestEngineer, o.Report)
	switch {
	case len(o.Problems) > 0:
		why = "left work that cannot be taken (" + o.Problems[0].Summary + ")"
	case len(o.Strayed) > 0:
		why = "changed " + text.List(o.Strayed, 5) + ", which voids its verdict: it may change only tests"
	case o.Ended != "":
		why = "did not finish (" + o.Ended + ")"
	case o.Report == nil:
		why = NoVerdict
	}
	if why != "" {
		return s.refuse(TestEngineer, why, false)
	}
	report := s.strict(o.Report)
	if s = s.heard(TestEngineer, report); len(o.Tests) > 0 {
		// New tests are new work, which has to be proven and reviewed afresh.
		s.Work, s.Proof, s.Approval = o.WithTests, nil, nil
		s.Team.Tests = sorted(slices.Concat(s.Team.Tests, o.Tests))
	}
	if report.Verdict != Pass {
		return s.objected(TestEngineer, report, attempts)
	}
	s.Team.Tested = report
	return s.noteStep(report)
}

// audited takes the verdict of either auditor.
func (s State) audited(role Role, o Judged, attempts int) State {
	report := s.strict(o.Report)
	if report.Verdict != Pass {
		return s.heard(role, report).objected(role, report, attempts)
	}
	if role == CommitAuditor {
		s.Team.Confirmed = report
		return s.heard(role, report).noteStep(report)
	}
	if why := cmp.Or(inexact(report.ApprovedPaths, o.Paths), unmapped(report.Criteria, o.Criteria)); why != "" {
		return s.refuse(role, why, false)
	}
	audit := *report
	audit.ApprovedPaths, s.Team.Audit = sorted(report.ApprovedPaths), &audit
	return s.heard(role, report).noteStep(report)
}

func sorted(files []string) []string { return slices.Compact(slices.Sorted(slices.Values(files))) }

// inexact says how approved paths differ from the changed ones, or "".
func inexact(approved, changed []string) string {
	if missing := without(changed, approved); len(missing) > 0 {
		return "passed the work without approving " + text.List(missing, 5)
	}
	if extra := without(approved, changed); len(extra) > 0 {
		return "approved " + text.List(extra, 5) + ", which the work does not change"
	}
	return ""
}

// without compares names as a report or the ledger holds them: in JSON, a byte that is not UTF-8 is U+FFFD.
func without(files, others []string) []string {
	listed := map[string]bool{}
	for _, file := range others {
		listed[string([]rune(file))] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return listed[string([]rune(file))] })
}

// unmapped names the criteria that have no evidence, or returns "". One is given by its number or in its own words.
func unmapped(mapped []Support, criteria []string) string {
	var missing []string
	for i, criterion := range criteria {
		number, words := strconv.Itoa(i+1), text.Line(criterion, maxSupport)
		if !slices.ContainsFunc(mapped, func(m Support) bool {
			return m.Evidence != "" && (m.Criterion == number || strings.EqualFold(m.Criterion, words))
		}) {
			missing = append(missing, number)
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return "passed the work with no evidence for criterion " + text.List(missing, 10)
}

// committed is Bridle's own audit of its commit.
func (s State) committed(o Committed) State {
	flaw := ""
	switch {
	case !slices.Equal(o.Parents, strings.Fields(o.Base)):
		flaw = "its parent is not the commit that the work builds on"
	case o.Tree != s.Proof.Tree:
		flaw = "its tree is not the proven one"
	case !o.Labelled:
		flaw = "its Task-ID trailer does not name the task"
	case inexact(s.Team.Audit.ApprovedPaths, o.Paths) != "":
		// The tree is the proven one, so a move of the branch has changed which files the work touches.
		s.Team.Audit, s.Team.Confirmed = nil, nil
		return s
	}
	if flaw != "" {
		return s.halt(Stuck, fmt.Sprintf("commit %.8s fails its audit: %s", o.ID, flaw))
	}
	s.Team.Commit, s.Team.Confirm = &o.CommitAudit, o.Confirm
	return s
}

// unmet returns the mandatory checks of a proof that are not known to pass.
func unmet(proof evidence.Proof) (problems []evidence.Problem) {
	for _, c := range proof.Checks {
		if c.Mandatory && c.Result != evidence.Green {
			problems = append(problems, evidence.Problem{Summary: "check `" + c.Name + "` is mandatory, and has not passed", Remedy: "Make `" + c.Command + "` pass."})
		}
	}
	return problems
}
