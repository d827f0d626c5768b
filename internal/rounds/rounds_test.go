package rounds

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"bridle/internal/evidence"
	"bridle/internal/pipeline"
)

func limits() Limits { return Limits{Rounds: 3, Attempts: 2, MinScore: 7} }

func reply(verdict pipeline.Verdict, key string, document any) Reply {
	data, _ := json.Marshal(map[string]any{key: document})
	return Reply{Report: &pipeline.Report{Verdict: verdict, Summary: "because"}, Data: data}
}

func silence() Reply { return Reply{Why: "gave no report"} }

func shelf() Spec {
	return Spec{Title: "Shelf", Problem: "Lost books", UserOutcomes: []string{"Finds them"}, Scope: Scope{MustHave: []string{"lend", "return"}}, AcceptanceThemes: []string{"quality"}}
}

func lending(edits ...func(*Terms)) Terms {
	t := Terms{Goal: "Lend a book", Deliverables: []string{"lend"}, HandoffPaths: []string{"lend.go"}, VerificationPlan: []Criterion{
		{Criterion: "A second loan exits 1", HowToCheck: "lend twice", HardFail: true, Command: "sh twice.sh"},
		{Criterion: "The help names each flag", HowToCheck: "read the help text", HardFail: true},
		{Criterion: "The error names the borrower", HowToCheck: "read the message"},
	}}
	for _, edit := range edits {
		edit(&t)
	}
	return t
}

func seenWell(edits ...func(*Assessment)) Assessment {
	a := Assessment{Scores: map[string]float64{"quality": 7}, Criteria: []Sighting{{1, true, "saw it"}, {2, true, "saw it"}, {3, true, "saw it"}}}
	for _, edit := range edits {
		edit(&a)
	}
	return a
}

func (s State) see(o Observation) State { return s.Observe(o, limits()) }

func (s State) work(o pipeline.Observation) State {
	s.Work = s.Work.Observe(o, limits().Attempts)
	return s
}

func specified() State {
	return Start("001", "idea", "base").see(Specified{Reply: reply(pipeline.Pass, "spec", shelf())})
}

func (s State) offer(t Terms) State {
	return s.see(Proposed{reply(pipeline.Pass, "contract", t), Means{Browser: true}})
}

func (s State) agree(t Terms) State {
	s = s.offer(t)
	return s.see(Negotiated{reply(pipeline.Pass, "", nil), s.Draft.Digest()})
}

func proof(tree string, met bool) pipeline.Proved {
	return pipeline.Proved{Proof: evidence.Proof{Tree: tree, Changed: true, Criteria: []evidence.CriterionRun{{Number: 1, Met: met, Account: "ran"}}}}
}

func (s State) built(met bool) State {
	return s.work(pipeline.Wrote{Work: "work"}).work(proof("work", met))
}

func (s State) verdict(r Reply) Evaluated {
	return Evaluated{Reply: r, Tree: s.Work.Proof.Tree, Contract: s.Contract.Digest(), Browsed: true}
}

func (s State) judge(verdict pipeline.Verdict, a Assessment) State {
	return s.see(s.verdict(reply(verdict, "evaluation", a)))
}

func (s State) imported() State {
	return s.built(true).judge(pipeline.Pass, seenWell()).work(pipeline.Halted{Cause: pipeline.Landed}).see(Closed{Commit: "c", Files: []string{"lend.go"}})
}

func (s State) failed() State {
	return s.built(false).judge(pipeline.Pass, seenWell()).see(Closed{Kept: "ref"})
}

func TestContractsThatAreSentBack(t *testing.T) {
	second := func(c Criterion) func(*Terms) { return func(t *Terms) { t.VerificationPlan[1] = c } }
	command := func(line string) func(*Terms) { return func(t *Terms) { t.VerificationPlan[0].Command = line } }
	for _, c := range []struct {
		want  string
		cause Cause
		edit  func(*Terms)
	}{
		{"goal", SpecTooVague, func(t *Terms) { t.Goal = "Make it better" }},
		{"deliverables", SpecTooVague, func(t *Terms) { t.Deliverables = []string{" "} }},
		{"handoffPaths is empty", SpecTooVague, func(t *Terms) { t.HandoffPaths = []string{} }},
		{"inside the project", SpecTooVague, func(t *Terms) { t.HandoffPaths = []string{"a/../../b"} }},
		{"inside the project", SpecTooVague, func(t *Terms) { t.HandoffPaths = []string{"/etc"} }},
		{"missing properties", SpecTooVague, func(t *Terms) { t.Deliverables = nil }},
		{"over 64 KB", SpecTooVague, func(t *Terms) { t.Notes = []string{strings.Repeat("x", maxDocument)} }},
		{"no criterion has hardFail", Unverifiable, func(t *Terms) { t.VerificationPlan = t.VerificationPlan[2:] }},
		{"over 30", Unverifiable, func(t *Terms) { t.VerificationPlan = slices.Repeat(t.VerificationPlan, 11) }},
		{`vague ("intuitive")`, SpecTooVague, second(Criterion{Criterion: "The page is intuitive", HowToCheck: "open the page"})},
		{"criterion 2 is vague", SpecTooVague, second(Criterion{Criterion: "It works", HowToCheck: "open the page"})},
		{"gives no steps", Unverifiable, second(Criterion{Criterion: "The list is sorted", HowToCheck: "Check manually."})},
		{"repeats", SpecTooVague, second(Criterion{Criterion: "a second loan  exits 1.", HowToCheck: "lend twice"})},
		{"no app to open", Unverifiable, second(Criterion{Criterion: "The list is sorted", HowToCheck: "open the page", Browser: true})},
		{"no browser tool", ToolUnavailable, func(t *Terms) { t.App, t.VerificationPlan[1].Browser = &App{"serve", 3000}, true }},
		{"a port from", Unverifiable, func(t *Terms) { t.App = &App{"serve", 80} }},
		{"cannot fail", Unverifiable, command("echo ok; true")},
		{"cannot fail", Unverifiable, command("npm test || true")},
		{"cannot fail", Unverifiable, command("sh twice.sh && echo ok || echo no")},
		{"listens on port 3001", Unverifiable, func(t *Terms) { t.App = &App{"serve", 3001} }},
		{"not installed", ToolUnavailable, command("absent")},
		{"may not be run", Unverifiable, command("forbidden")},
		{"none of the open", SpecTooVague, func(t *Terms) { t.Deferred = []string{"fines"} }},
		{"build nothing", SpecTooVague, func(t *Terms) { t.Deferred = []string{"lend", "Return"} }},
	} {
		offer := Proposed{reply(pipeline.Pass, "contract", lending(c.edit)), Means{Missing: map[string]string{"absent": "absent"}, Denied: map[string]string{"forbidden": "no"}}}
		offer.Means.PortTaken = strings.Contains(c.want, "listens")
		s := specified().see(offer)
		if s.Next() != Propose || len(s.Feedback) == 0 || !strings.Contains(s.Feedback[0], c.want) {
			t.Errorf("%s: next is %s, with %q", c.want, s.Next(), s.Feedback)
		} else if s = s.see(offer); s.Halt == nil || s.Halt.Cause != c.cause {
			t.Errorf("%s: halt %v, want %s", c.want, s.Halt, c.cause)
		}
	}
}

func TestHonestCriteriaGetThrough(t *testing.T) {
	for _, c := range []Criterion{
		{Criterion: `The page says "Good morning"`, HowToCheck: "open it before noon"},
		{Criterion: "A search of 10000 books is fast: under 200 ms", HowToCheck: "time it"},
		{Criterion: "Dates are parsed correctly", HowToCheck: "run the tests", Command: "go test ./dates"},
		{Criterion: "Empty input exits 2", HowToCheck: "pipe nothing in", Command: `echo "" | ./shelf; test $? = 2`},
		{Criterion: "本の一覧が題名順に並ぶ", HowToCheck: "一覧を読む"},
	} {
		if s := specified().offer(lending(func(t *Terms) { t.VerificationPlan[2] = c })); s.Next() != Negotiate {
			t.Errorf("%s: %q", c.Criterion, s.Feedback)
		}
	}
	withNulls := Reply{Report: &pipeline.Report{Verdict: pipeline.Pass}, Data: []byte(`{"contract": {"goal": "Lend", "deliverables": ["x"], "handoffPaths": ["src/**"], "app": null,
		"verificationPlan": [{"criterion": "The list is sorted", "howToCheck": "read the list", "hardFail": true, "command": null, "extra": 1}]}}`)}
	if s := specified().see(Proposed{Reply: withNulls}); s.Next() != Negotiate {
		t.Errorf("nulls and unknown keys: %q", s.Feedback)
	}
}

func TestAFailedRoundsCriteriaAreNotDroppedInSilence(t *testing.T) {
	after := specified().agree(lending()).failed()
	for name, edit := range map[string]func(*Terms){
		"left out":   func(t *Terms) { t.VerificationPlan = t.VerificationPlan[1:] },
		"soft":       func(t *Terms) { t.VerificationPlan[0].HardFail = false },
		"no command": func(t *Terms) { t.VerificationPlan[0].Command = "" },
	} {
		if s := after.offer(lending(edit)); s.Next() != Propose {
			t.Errorf("%s: it was offered", name)
		}
	}
	waiving := lending(func(t *Terms) {
		t.NonGoals, t.VerificationPlan = []string{"The help names each flag"}, t.VerificationPlan[:1]
	})
	if risks := after.agree(waiving).imported().Report().UnresolvedRisks; !slices.Equal(risks, []string{"waived in round 2: The help names each flag"}) {
		t.Errorf("risks: %q", risks)
	}
	easier := lending(func(t *Terms) { t.VerificationPlan[0].Command = "test -f lend.go" })
	if risks := after.agree(easier).imported().Report().UnresolvedRisks; len(risks) != 1 || !strings.Contains(risks[0], "by another command than `sh twice.sh`") {
		t.Errorf("risks of a changed command: %q", risks)
	}
}

func TestAnUntidyFailureStillReachesTheNextRound(t *testing.T) {
	s := specified().agree(lending()).built(true)
	untidy := Reply{
		Report: &pipeline.Report{Verdict: pipeline.Rework, Findings: []pipeline.Finding{{File: "lend.go", Message: "it leaks"}}},
		Data:   []byte(`{"evaluation": {"criteria": [{"number": 2, "met": true, "evidence": "read it"}], "findings": [{"evidence": "it is slow", "repro": "no list"}]}}`),
	}
	s = s.see(s.verdict(untidy)).see(Closed{Kept: "ref"})
	told := s.Work.Feedback[0].Output
	if !strings.Contains(told, "it is slow") || !strings.Contains(told, "lend.go: it leaks") || len(s.Failed().Evaluation.HardFailures) > 0 {
		t.Errorf("want both findings, and no criterion blamed:\n%s", told)
	}
}

func TestLeastPromptsCountDown(t *testing.T) {
	agreed := specified().agree(lending())
	var got []int
	for _, s := range []State{
		Start("001", "idea", "base"), specified(), specified().offer(lending()), agreed, agreed.built(true),
		agreed.built(true).judge(pipeline.Pass, seenWell()), agreed.imported(), agreed.failed(),
	} {
		got = append(got, s.LeastPrompts())
	}
	if want := []int{5, 4, 3, 2, 1, 0, 0, 4}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEvaluations(t *testing.T) {
	agreed := specified().agree(lending())
	met, unmet := agreed.built(true), agreed.built(false)
	guarded := agreed.built(true)
	guarded.Work.Proof.Guarded = []string{"old_test.go"}
	inBrowser := specified().agree(lending(func(t *Terms) { t.App, t.VerificationPlan[1].Browser = &App{"serve", 3000}, true })).built(true)
	pass := func(edits ...func(*Assessment)) Reply { return reply(pipeline.Pass, "evaluation", seenWell(edits...)) }
	with := func(o Evaluated, edit func(*Evaluated)) Evaluated { edit(&o); return o }
	for _, c := range []struct {
		name string
		from State
		seen Evaluated
		next Step
		said string
	}{
		{"a pass", met, met.verdict(pass()), Import, ""},
		{"a soft criterion unmet", met, met.verdict(pass(func(a *Assessment) { a.Criteria[2].Met = false })), Import, ""},
		{"a passing command outranks", met, met.verdict(pass(func(a *Assessment) { a.Criteria[0].Met = false })), Import, ""},
		{"a failing command outranks", unmet, unmet.verdict(pass()), Close, "criterion 1 is not met"},
		{"a failing command needs no verdict", unmet, unmet.verdict(silence()), Close, "criterion 1 is not met"},
		{"a hard criterion unmet", met, met.verdict(pass(func(a *Assessment) { a.Criteria[1].Met = false })), Close, "criterion 2 is not met"},
		{"both met and unmet", met, met.verdict(pass(func(a *Assessment) { a.Criteria = append([]Sighting{{2, false, "no"}}, a.Criteria...) })), Close, "criterion 2"},
		{"a low score", met, met.verdict(pass(func(a *Assessment) { a.Scores["quality"] = 6.5 })), Close, "scores 6.5, and needs 7"},
		{"the evaluator fails it", met, met.verdict(reply(pipeline.Rework, "evaluation", seenWell())), Close, "fails the round: because"},
		{"a bare fail", met, met.verdict(reply(pipeline.Rework, "", nil)), Close, "fails the round"},
		{"the app crashed", met, with(met.verdict(pass()), func(o *Evaluated) { o.AppFailure = "exit 1" }), Close, "did not stay up"},
		{"an edit not approved", guarded, guarded.verdict(pass()), Close, "old_test.go"},
		{"an edit approved", guarded, with(guarded.verdict(pass()), func(o *Evaluated) { o.Report.ApprovedPaths = []string{"old_test.go"} }), Import, ""},
		{"no evidence", met, met.verdict(pass(func(a *Assessment) { a.Criteria[1].Evidence = " " })), Evaluate, "criterion 2 has no evidence"},
		{"no score", met, met.verdict(pass(func(a *Assessment) { a.Scores = nil })), Evaluate, "no score"},
		{"a score off the scale", met, met.verdict(pass(func(a *Assessment) { a.Scores["quality"] = 70 })), Evaluate, "no score"},
		{"a bare pass", met, met.verdict(reply(pipeline.Pass, "", nil)), Evaluate, `no "evaluation"`},
		{"no browser was used", inBrowser, with(inBrowser.verdict(pass()), func(o *Evaluated) { o.Browsed = false }), Evaluate, "no browser tool was called"},
		{"another tree", met, with(met.verdict(pass()), func(o *Evaluated) { o.Tree = "other" }), Evaluate, ""},
		{"another contract", met, with(met.verdict(pass()), func(o *Evaluated) { o.Contract = "other" }), Evaluate, ""},
		{"blocked", met, met.verdict(reply(pipeline.Blocked, "", nil)), Stop, ""},
	} {
		s := c.from.see(c.seen)
		said := s.Feedback
		if s.Evaluation != nil {
			said = s.Evaluation.Reasons
		}
		if s.Next() != c.next || !strings.Contains(strings.Join(said, "\n"), c.said) {
			t.Errorf("%s: next is %s, with %q", c.name, s.Next(), said)
		}
	}
}

func TestTransitions(t *testing.T) {
	start, offered, agreed := Start("001", "idea", "base"), specified().offer(lending()), specified().agree(lending())
	passed := agreed.built(true).judge(pipeline.Pass, seenWell())
	answer := func(s State, r Reply) State { return s.see(Negotiated{r, s.Draft.Digest()}) }
	spec := func(edit func(*Spec)) Specified {
		s := shelf()
		edit(&s)
		return Specified{Reply: reply(pipeline.Pass, "spec", s)}
	}
	rejected := func(summary string) State {
		s := agreed
		for _, tree := range []string{"one", "two"} {
			s = s.work(pipeline.Wrote{Work: tree}).work(pipeline.Proved{Proof: evidence.Proof{Changed: true, Problems: []evidence.Problem{{Summary: summary}}}})
		}
		return s.see(Closed{Kept: "ref"})
	}
	emptySpec, blocked := spec(func(s *Spec) { s.Scope.MustHave = []string{} }), reply(pipeline.Blocked, "", nil)
	deferring := lending(func(t *Terms) { t.Deferred = []string{"return"} })
	capped := agreed.failed().agree(lending()).failed().agree(lending()).failed()
	inTheWay := passed.work(pipeline.Halted{Cause: pipeline.InTheWay}).see(Closed{})
	silent := agreed.built(true).see(agreed.built(true).verdict(silence()))
	for _, c := range []struct {
		name  string
		s     State
		next  Step
		round int
		cause Cause
	}{
		{"a start", start, Specify, 1, ""},
		{"a spec", specified(), Propose, 1, ""},
		{"an empty spec", start.see(emptySpec), Specify, 1, ""},
		{"an empty spec and none", start.see(emptySpec).see(Specified{Reply: silence()}), Stop, 1, PlannerFailed},
		{"an empty spec twice", start.see(emptySpec).see(emptySpec), Stop, 1, SpecTooVague},
		{"no proposal twice", specified().see(Proposed{Reply: silence()}).see(Proposed{Reply: silence()}), Stop, 1, PlannerFailed},
		{"a blocked planner", start.see(Specified{Reply: blocked}), Stop, 1, SpecTooVague},
		{"one that names its condition", start.see(Specified{Reply: reply(pipeline.Blocked, "stop", Unverifiable)}), Stop, 1, Unverifiable},
		{"one that names an end", start.see(Specified{Reply: reply(pipeline.Blocked, "stop", Complete)}), Stop, 1, SpecTooVague},
		{"a web app with no browser", start.see(spec(func(s *Spec) { s.WebApp = true })), Stop, 1, ToolUnavailable},
		{"a web app with no server", start.see(spec(func(s *Spec) { s.WebApp = true })).see(Resumed{}).offer(lending()), Propose, 1, ""},
		{"a missing tool", agreed.see(Unequipped{}), Stop, 1, ToolUnavailable},
		{"no contract", specified().see(Proposed{Reply: blocked}), Stop, 1, SpecTooVague},
		{"a note on a vague spec", specified().see(Proposed{Reply: blocked}).see(Resumed{"this"}), Specify, 1, ""},
		{"an offer", offered, Negotiate, 1, ""},
		{"assent to another draft", offered.see(Negotiated{reply(pipeline.Pass, "", nil), "other"}), Negotiate, 1, ""},
		{"dissent", answer(offered, reply(pipeline.Rework, "", nil)), Propose, 1, ""},
		{"dissent twice", answer(answer(offered, reply(pipeline.Rework, "", nil)).offer(lending()), reply(pipeline.Rework, "", nil)), Stop, 1, Unverifiable},
		{"silence twice", answer(answer(offered, silence()), silence()), Stop, 1, InsufficientEvidence},
		{"an evaluator that could not check it", answer(offered, blocked).see(Resumed{}), Propose, 1, ""},
		{"assent", agreed, Write, 1, ""},
		{"an offer after assent", agreed.offer(deferring).imported(), Stop, 1, Complete},
		{"work", agreed.work(pipeline.Wrote{Work: "work"}), Prove, 1, ""},
		{"a blocked worker", agreed.work(pipeline.Wrote{Report: blocked.Report}).see(Closed{}), Stop, 1, Blocked},
		{"an answer to it", agreed.work(pipeline.Wrote{Report: blocked.Report}).see(Closed{}).see(Resumed{"here"}), Write, 1, ""},
		{"work that fails its checks", rejected("tests fail"), Propose, 2, ""},
		{"work that is not handed over", rejected(Unmapped + "nothing"), Stop, 1, OutputUnmapped},
		{"no evaluation twice", silent.see(silent.verdict(silence())), Stop, 1, InsufficientEvidence},
		{"a pass, proven again", passed.work(pipeline.Moved{}).work(proof("work", true)), Import, 1, ""},
		{"a pass whose command now fails", passed.work(pipeline.Moved{}).work(proof("work", false)), Evaluate, 1, ""},
		{"a pass of an earlier tree", passed.work(pipeline.Moved{}).work(proof("moved", true)), Evaluate, 1, ""},
		{"something in the way", inTheWay, Stop, 1, InTheWay},
		{"the way cleared", inTheWay.see(Resumed{}).work(proof("work", true)), Import, 1, ""},
		{"a commit of failed work", agreed.built(false).judge(pipeline.Pass, seenWell()).see(Closed{Commit: "c"}), Close, 1, ""},
		{"an import", agreed.imported().see(Resumed{"more"}), Stop, 1, Complete},
		{"an import of a part", specified().agree(deferring).imported(), Propose, 2, ""},
		{"a part at the cap", agreed.failed().agree(lending()).failed().agree(deferring).imported(), Stop, 3, RoundCap},
		{"the cap", capped.see(Resumed{}), Stop, 3, RoundCap},
		{"a higher cap", capped.Observe(Resumed{}, Limits{Rounds: 4}), Propose, 4, ""},
	} {
		var cause Cause
		if c.s.Halt != nil {
			cause = c.s.Halt.Cause
		}
		if c.s.Next() != c.next || c.s.Round != c.round || cause != c.cause {
			t.Errorf("%s: %s in round %d, with halt %v", c.name, c.s.Next(), c.s.Round, c.s.Halt)
		}
	}
}
