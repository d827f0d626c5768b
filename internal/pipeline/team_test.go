package pipeline

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bridle/internal/evidence"
)

func word(w string) *Report {
	verdict, outcome, _ := ParseVerdict(w)
	return &Report{Verdict: verdict, Outcome: outcome}
}

func tested(r *Report, tests ...string) Wrote {
	return Wrote{Report: r, Tests: tests, WithTests: "w+t"}
}

func judged(r *Report) Judged { return Judged{Tree: "a", Report: r} }

func audit(change func(*Report)) Judged {
	report := &Report{Verdict: Pass, ApprovedPaths: []string{"y", "x"}, Criteria: []Support{{"1", "TestOne"}, {"it IS fast", "a benchmark"}}}
	change(report)
	return Judged{Tree: "a", Report: report, Paths: []string{"x", "y"}, Criteria: []string{"It works", "It is fast"}}
}

func commit(change func(*Committed)) Committed {
	c := Committed{CommitAudit: CommitAudit{ID: "c", Parents: []string{"base"}, Tree: "a", Paths: []string{"x", "y"}}, Base: "base", Labelled: true}
	change(&c)
	return c
}

func after(s State, seen ...Observation) State {
	for _, o := range seen {
		s = s.Observe(o, 3)
	}
	return s
}

func TestTeam(t *testing.T) {
	pass, rework := word("pass"), &Report{Verdict: Rework, Summary: "wrong"}
	goodAudit, goodCommit := audit(func(*Report) {}), commit(func(*Committed) {})
	atImplementer := Start(Team, false)
	atProof := after(atImplementer, Wrote{Work: "w", Report: &Report{Verdict: Pass, Ticket: "first"}})
	atReview := after(atProof, passed("a"))
	atTest := after(atReview, judged(pass))
	atAudit := after(atTest, tested(pass))
	atCommit := after(atAudit, goodAudit)
	atConfirm := after(atCommit, commit(func(c *Committed) { c.Confirm = true }))
	atLand := after(atCommit, goodCommit)
	objected := after(atTest, tested(rework))
	gate := func(result evidence.Standing) Proved {
		return with(passed("a"), func(p *evidence.Proof) { p.Checks = []evidence.CheckRecord{{Mandatory: true, Result: result}} })
	}
	finding := func(severity string) *Report {
		return &Report{Verdict: Pass, Findings: []Finding{{Severity: severity}}}
	}
	replayed, strayed := &Report{Verdict: Pass, Ticket: "first"}, Wrote{Report: pass, Strayed: []string{"main.go"}, Tests: []string{"t"}, WithTests: "w+t"}
	moved := []Observation{Moved{}, passed("b")}

	type want struct {
		// Next is the role to call, the action, or the cause of the halt.
		Next     string
		Attempt  int
		Outcome  Outcome
		Findings int
	}
	for name, test := range map[string]struct {
		state State
		want  want
		// why is part of the halt's reason, or of the refusal.
		why string
	}{
		"the implementer starts":      {atImplementer, want{"implementer", 1, "", 0}, ""},
		"then the checks":             {atProof, want{"prove", 1, "", 0}, ""},
		"then the reviewer":           {atReview, want{"reviewer", 1, "", 0}, ""},
		"then the test-engineer":      {atTest, want{"test-engineer", 1, "", 0}, ""},
		"then the auditor":            {atAudit, want{"evidence-auditor", 1, "", 0}, ""},
		"then the commit":             {atCommit, want{"commit", 1, "", 0}, ""},
		"then the landing":            {atLand, want{"land", 1, "", 0}, ""},
		"and it is audited":           {after(atLand, Halted{Cause: Landed}), want{"landed", 1, LocalAudited, 0}, ""},
		"no landing before the audit": {after(atCommit, Halted{Cause: Landed}), want{"commit", 1, "", 0}, ""},
		"no commit before its turn":   {after(atAudit, goodCommit), want{"evidence-auditor", 1, "", 0}, ""},

		"a green gate":    {after(atProof, gate(evidence.Green)), want{"reviewer", 1, "", 0}, ""},
		"a forgiven gate": {after(atProof, gate(evidence.Forgiven)), want{"implementer", 2, NeedsRework, 0}, ""},
		"an unknown gate": {after(atProof, gate("")), want{"implementer", 2, NeedsRework, 0}, ""},

		"the reviewer's rework":    {after(atReview, judged(rework)), want{"implementer", 2, NeedsRework, 1}, ""},
		"a pass with a P2":         {after(atReview, judged(finding("P2"))), want{"implementer", 2, NeedsRework, 1}, ""},
		"a pass with a nit":        {after(atReview, judged(finding("low"))), want{"test-engineer", 1, "", 0}, ""},
		"a replayed review":        {after(atReview, judged(replayed)), want{"reviewer", 1, "", 0}, "replayed"},
		"a review of another tree": {after(atReview, verdict("b", Pass)), want{"reviewer", 1, "", 0}, ""},
		"another role's report":    {after(atReview, judged(&Report{Verdict: Pass, Role: Auditor})), want{"reviewer", 1, "", 0}, "of the evidence-auditor"},

		"a name that JSON cannot hold": {
			after(atAudit, Judged{Tree: "a", Paths: []string{"b\xff"}, Report: &Report{Verdict: Pass, ApprovedPaths: []string{"b\ufffd"}}}), want{"commit", 1, "", 0}, "",
		},

		"new tests are proven":         {after(atTest, tested(pass, "t")), want{"prove", 1, "", 0}, ""},
		"and reviewed afresh":          {after(atTest, tested(pass, "t"), passed("a")), want{"reviewer", 1, "", 0}, ""},
		"and then audited":             {after(atTest, tested(pass, "t"), passed("a"), judged(pass)), want{"evidence-auditor", 1, "", 0}, ""},
		"new tests that fail":          {after(atTest, tested(pass, "t"), failed("x")), want{"implementer", 2, NeedsRework, 0}, ""},
		"a product bug":                {objected, want{"implementer", 2, NeedsRework, 1}, ""},
		"a tester edits the product":   {after(atTest, strayed), want{"test-engineer", 1, "", 0}, "main.go"},
		"twice":                        {after(atTest, strayed, strayed), want{"stuck", 1, BlockedEnvironment, 0}, "only tests"},
		"a silent tester":              {after(atTest, tested(nil, "t")), want{"test-engineer", 1, "", 0}, "no verdict"},
		"a tester that crashed":        {after(atTest, Wrote{Report: pass, Ended: "exited 1"}), want{"test-engineer", 1, "", 0}, "exited 1"},
		"a tester's nested repository": {after(atTest, Wrote{Report: pass, Problems: failed("nested").Proof.Problems}), want{"test-engineer", 1, "", 0}, "nested"},
		"a replayed test report":       {after(atTest, tested(replayed)), want{"test-engineer", 1, "", 0}, "replayed"},
		"a blocked tester's tests":     {after(atTest, tested(word("blocked"), "t"), Retried{}, passed("a")), want{"reviewer", 1, "", 0}, ""},

		"a path left out":        {after(atAudit, audit(func(r *Report) { r.ApprovedPaths = []string{"x"} })), want{"evidence-auditor", 1, "", 0}, "without approving y"},
		"a path too many":        {after(atAudit, audit(func(r *Report) { r.ApprovedPaths = []string{"x", "y", "../z"} })), want{"evidence-auditor", 1, "", 0}, "approved ../z"},
		"a criterion left out":   {after(atAudit, audit(func(r *Report) { r.Criteria = r.Criteria[:1] })), want{"evidence-auditor", 1, "", 0}, "criterion 2"},
		"empty evidence":         {after(atAudit, audit(func(r *Report) { r.Criteria[0].Evidence = "" })), want{"evidence-auditor", 1, "", 0}, "criterion 1"},
		"a second bad audit":     {after(atAudit, judged(nil), audit(func(r *Report) { r.Criteria = nil })), want{"stuck", 1, BlockedEnvironment, 0}, "criterion 1, 2"},
		"a second, good audit":   {after(atAudit, judged(nil), goodAudit), want{"commit", 1, "", 0}, ""},
		"rework needs no paths":  {after(atAudit, audit(func(r *Report) { *r = *rework })), want{"implementer", 2, NeedsRework, 1}, ""},
		"an auditor's hand-over": {after(atAudit, audit(func(r *Report) { r.NeedsPerson = "look" })), want{"prove", 1, "", 0}, ""},

		"a wrong parent":        {after(atCommit, commit(func(c *Committed) { c.Base = "other" })), want{"stuck", 1, BlockedEnvironment, 0}, "parent"},
		"two parents":           {after(atCommit, commit(func(c *Committed) { c.Parents = []string{"base", "b"} })), want{"stuck", 1, BlockedEnvironment, 0}, "parent"},
		"a first commit":        {after(atCommit, commit(func(c *Committed) { c.Base, c.Parents = "", nil })), want{"land", 1, "", 0}, ""},
		"a wrong tree":          {after(atCommit, commit(func(c *Committed) { c.Tree = "b" })), want{"stuck", 1, BlockedEnvironment, 0}, "tree"},
		"no trailer":            {after(atCommit, commit(func(c *Committed) { c.Labelled = false })), want{"stuck", 1, BlockedEnvironment, 0}, "trailer"},
		"other paths":           {after(atCommit, commit(func(c *Committed) { c.Paths = []string{"x", "z"} })), want{"evidence-auditor", 1, "", 0}, ""},
		"a post-commit auditor": {atConfirm, want{"post-commit-auditor", 1, "", 0}, ""},
		"who passes":            {after(atConfirm, judged(pass)), want{"land", 1, "", 0}, ""},
		"or asks for rework":    {after(atConfirm, judged(rework)), want{"implementer", 2, NeedsRework, 1}, ""},

		"a move repeats only the commit": {after(atLand, moved...), want{"commit", 1, "", 0}, ""},
		"a conflict repeats all":         {after(atLand, Moved{[]string{"x"}}, wrote("v"), passed("a"), judged(pass)), want{"test-engineer", 1, "", 0}, ""},

		"a finding outlives the implementer": {after(objected, wrote("v"), passed("a")), want{"reviewer", 2, "", 1}, ""},
		"and a retry":                        {after(objected, Retried{}), want{"implementer", 1, NeedsRework, 1}, ""},
		"and another pipeline":               {after(objected.Switch(Solo), wrote("v"), passed("a")), want{"reviewer", 2, "", 1}, ""},
		"a fresh review clears it":           {after(objected, wrote("v"), passed("a"), judged(pass)), want{"test-engineer", 2, "", 0}, ""},
		"and so does a person":               {after(objected, Accepted{}, passed("a"), Halted{Cause: Landed}), want{"landed", 2, "", 0}, ""},
		"rework has a cap": {
			after(objected, wrote("u"), passed("a"), judged(rework), wrote("v"), passed("a"), judged(rework)), want{"out_of_attempts", 3, FailedImplementation, 1}, "wrong",
		},

		"the implementer gives up": {after(atImplementer, Wrote{Report: word("FAILED_IMPLEMENTATION")}), want{"stuck", 1, FailedImplementation, 0}, ""},
		"a plain blocked":          {after(atReview, judged(word("blocked"))), want{"blocked", 1, BlockedExternal, 0}, "reviewer"},
		"no authority":             {after(atAudit, judged(word("blocked_authority"))), want{"blocked", 1, BlockedAuthority, 0}, "evidence-auditor"},
		"no tool":                  {after(atTest, tested(word("BLOCKED_ENVIRONMENT")), Resumed{}), want{"blocked", 1, BlockedEnvironment, 0}, "test-engineer"},
		"waiting":                  {after(atAudit, judged(word("WAITING_EXTERNAL"))), want{"awaiting", 1, WaitingExternal, 0}, ""},
		"ends with the next run":   {after(atAudit, judged(word("WAITING_EXTERNAL")), Resumed{}), want{"evidence-auditor", 1, "", 0}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s, step := test.state, test.state.Next()
			got, why := want{string(step.Action), s.Attempt, s.Outcome(), len(s.Findings)}, s.Refusal
			if s.Halt != nil {
				got.Next, why = string(s.Halt.Cause), s.Halt.Reason
			} else if step.Action == Call {
				got.Next = string(step.Role)
			}
			if diff := cmp.Diff(test.want, got); diff != "" || !strings.Contains(why, test.why) {
				t.Errorf("%s\nbecause %q, want %q", diff, why, test.why)
			}
		})
	}
	if work := after(atTest, strayed).Work; work != "w" {
		t.Errorf("a void turn left the work at %s", work)
	}
}

func TestAuditorsReport(t *testing.T) {
	got := ReadReport("t", []byte(`{"ticket": "t", "verdict": " waiting-external", "role": "Evidence_Auditor", "outcome": "LOCAL_AUDITED",
		"criteria": [{"criterion": 1, "evidence": ["a", "b"]}, {"criterion": "It works", "evidence": 3}, "all"]}`), "")
	want := &Report{Ticket: "t", Verdict: Blocked, Outcome: WaitingExternal, Role: Auditor, Criteria: []Support{{"1", "a; b"}, {"It works", ""}, {}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := ReadReport("t", []byte(`{"ticket": "t", "verdict": "LOCAL_AUDITED"}`), ""); got != nil {
		t.Errorf("a role declared the audit itself: %+v", got)
	}
	buried := ReadReport("t", []byte(`{"ticket": "t", "verdict": "pass", "findings": [`+strings.Repeat(`"nit", `, maxFindings)+`{"severity": "P0"}]}`), "")
	if !slices.ContainsFunc(buried.Findings, Finding.serious) {
		t.Error("the serious finding was cut")
	}
}

// fitting mostly answers the step that is due, and mostly well, so that long runs of the team are tried.
func fitting(t *rapid.T, s State) Observation {
	if rapid.IntRange(0, 9).Draw(t, "stray") == 5 || s.Halt != nil {
		return anyObservation().Draw(t, "any")
	}
	flaw := rapid.IntRange(0, 24).Draw(t, "flaw") - 10
	report := &Report{Verdict: Pass, ApprovedPaths: []string{"x", "y"}, Criteria: []Support{{"1", "seen"}}}
	switch flaw {
	case 1:
		report.Verdict = Rework
	case 2:
		report.Findings = []Finding{{Severity: "high"}}
	case 3:
		report.ApprovedPaths = nil
	case 4:
		report.Criteria = nil
	}
	switch step := s.Next(); {
	case step.Action == Prove:
		return passed(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "tree"))
	case step.Action == Commit:
		return commit(func(c *Committed) {
			if c.Confirm = flaw%2 == 0; flaw != 1 {
				c.Tree = s.Proof.Tree
			}
			if flaw == 2 {
				c.Paths = []string{"z"}
			}
		})
	case step.Action == Land:
		return Moved{}
	case step.Role == TestEngineer && flaw > 8:
		return tested(report, "t")
	case step.Role.Judges():
		return Judged{Tree: s.Proof.Tree, Report: report, Paths: []string{"x", "y"}, Criteria: []string{"It works"}}
	}
	return Wrote{Work: "w", Report: report}
}

// A teamWitness keeps its own account of who has passed the work since it last changed.
type teamWitness struct {
	passed   map[Role]bool
	approved []string
	commit   *Committed
}

func (w *teamWitness) see(before State, o Observation) {
	step := before.Next()
	passes := func(r *Report) bool { return r != nil && r.Verdict == Pass && len(r.Findings) == 0 }
	switch o := o.(type) {
	case Wrote:
		switch step.Role {
		case Implementer:
			clear(w.passed)
		case TestEngineer:
			w.passed[TestEngineer], w.passed[Reviewer] = passes(o.Report), w.passed[Reviewer] && len(o.Tests) == 0
		}
	case Judged:
		if step.Role.Judges() && o.Tree == before.Proof.Tree {
			w.passed[step.Role] = passes(o.Report) && (step.Role != Auditor || len(o.Report.Criteria) == len(o.Criteria))
			if step.Role == Auditor && o.Report != nil {
				w.approved = o.Report.ApprovedPaths
			}
		}
	case Proved:
		if step.Action == Prove {
			w.commit = nil
		}
	case Committed:
		if step.Action == Commit {
			w.commit = &o
		}
	}
}

func TestTheTeamLandsOnlyWhatAllHavePassed(t *testing.T) {
	landings := 0
	rapid.Check(t, func(t *rapid.T) {
		s, w := Start(Team, false), teamWitness{passed: map[Role]bool{}}
		for range 30 {
			before, o := s, fitting(t, s)
			w.see(before, o)
			s = s.Observe(o, 3)
			_, byPerson := o.(Accepted)
			if review, ok := o.(Judged); len(s.Findings) < len(before.Findings) && !byPerson && (!ok || before.Next().Role != Reviewer || review.Report.Verdict != Pass) {
				t.Fatalf("%T cleared a finding", o)
			}
			if s.Next().Role == Auditor && (!w.passed[Reviewer] || !w.passed[TestEngineer] || len(s.Findings) > 0) {
				t.Fatalf("the auditor is paid for too early: %+v", s)
			}
			if s.Next().Action != Land || s.Accepted || !s.Proof.Changed && !s.Ticks() {
				continue
			}
			landings++
			switch c := w.commit; {
			case !w.passed[Reviewer] || !w.passed[TestEngineer] || !w.passed[Auditor] || len(s.Findings) > 0:
				t.Fatalf("lands with the passes %v and the findings %v", w.passed, s.Findings)
			case c == nil || c.Tree != s.Proof.Tree || !slices.Equal(c.Paths, w.approved) || c.Confirm && !w.passed[CommitAuditor]:
				t.Fatalf("lands %+v, with %v approved and the passes %v", c, w.approved, w.passed)
			}
		}
	})
	if landings < 500 {
		t.Errorf("reached Land only %d times, so the property says little", landings)
	}
}

func TestOnlyTheTeamKeepsTurnsAndHoldsReportsToThem(t *testing.T) {
	s := after(Start(Review, false), Wrote{Work: "w", Report: word("pass")}, passed("a"), judged(&Report{Verdict: Pass, Role: Auditor}))
	if s.Next().Action != Land || len(s.Team.Turns) > 0 {
		t.Errorf("next is %+v, after the turns %+v", s.Next(), s.Team.Turns)
	}
}

func TestAPassOpensNoFindingAndReworkKeepsItsOwnWords(t *testing.T) {
	atTest := after(Start(Team, false), Wrote{Work: "w", Report: word("pass")}, passed("a"), judged(word("pass")))
	if s := after(atTest, tested(&Report{Verdict: Pass, Findings: []Finding{{Severity: "low", Message: "a nit"}}})); len(s.Findings) > 0 {
		t.Errorf("open findings: %+v", s.Findings)
	}
	serious := []Finding{{Severity: "critical", Message: "a leak"}}
	if s := after(atTest, tested(&Report{Verdict: Blocked, Summary: "no database", Findings: serious})); s.Halt == nil || !strings.Contains(s.Halt.Reason, "no database") {
		t.Errorf("halt: %+v", s.Halt)
	}
}

func TestEachVerdictHasItsOutcome(t *testing.T) {
	for want, report := range map[Outcome]*Report{Passed: {Verdict: Pass}, NeedsRework: {Verdict: Rework}, BlockedExternal: {Verdict: Blocked}} {
		if got := report.Word(); got != want {
			t.Errorf("%s is %s, want %s", report.Verdict, got, want)
		}
	}
}
