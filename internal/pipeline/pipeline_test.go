package pipeline

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"bridle/internal/evidence"
	"bridle/internal/task"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	_ = flag.Set("rapid.checks", "2000")
	os.Exit(m.Run())
}

func wrote(work string) Wrote { return Wrote{Work: work} }

func passed(tree string) Proved { return Proved{evidence.Proof{Tree: tree, Changed: true}} }

func failed(summary string) Proved {
	return Proved{evidence.Proof{Changed: true, Problems: []evidence.Problem{{Summary: summary}}}}
}

func with(p Proved, change func(*evidence.Proof)) Proved {
	change(&p.Proof)
	return p
}

func verdict(tree string, v Verdict, approved ...string) Judged {
	return Judged{Tree: tree, Report: &Report{Verdict: v, ApprovedPaths: approved}}
}

func TestTransitions(t *testing.T) {
	guarded := with(passed("a"), func(p *evidence.Proof) { p.Guarded = []string{"x_test.go", "y_test.go"} })
	protected := with(passed("a"), func(p *evidence.Proof) { p.Protected = []string{"bridle.yaml"} })
	unchanged := with(passed("a"), func(p *evidence.Proof) { p.Changed = false })
	green := with(passed("a"), func(p *evidence.Proof) { p.TurnedGreen = true })
	silent, red, dispute := Judged{Tree: "a"}, SawRed{Red: &Red{}}, Wrote{Report: &Report{Verdict: Rework}}
	implement, review, land := Step{Call, Implementer}, Step{Call, Reviewer}, Step{Action: Land}
	type outcome struct {
		Step    Step
		Attempt int
		Cause   Cause
		Level   evidence.Level
	}
	halted := func(cause Cause, attempt int) outcome { return outcome{Step{Action: Stop}, attempt, cause, ""} }
	for name, test := range map[string]struct {
		start State
		seen  []Observation
		want  outcome
	}{
		"solo lands on its checks":           {Start(Solo, false), []Observation{wrote("w"), passed("a")}, outcome{land, 1, "", evidence.Checked}},
		"a check that turned green":          {Start(Solo, false), []Observation{wrote("w"), green}, outcome{land, 1, "", evidence.Proven}},
		"review needs a reviewer":            {Start(Review, false), []Observation{wrote("w"), passed("a")}, outcome{review, 1, "", ""}},
		"review lands on a pass":             {Start(Review, false), []Observation{wrote("w"), passed("a"), verdict("a", Pass)}, outcome{land, 1, "", evidence.Reviewed}},
		"a pass of another tree is void":     {Start(Review, false), []Observation{wrote("w"), passed("a"), verdict("b", Pass)}, outcome{review, 1, "", ""}},
		"a pass cannot outweigh a check":     {Start(Review, false), []Observation{wrote("w"), failed("x"), verdict("a", Pass)}, outcome{implement, 2, "", ""}},
		"the last attempt fails the task":    {Start(Solo, false), []Observation{wrote("1"), failed("x"), wrote("2"), failed("x"), wrote("3"), failed("x")}, halted(OutOfAttempts, 3)},
		"a repeat ends it early":             {Start(Solo, false), []Observation{wrote("1"), failed("x"), wrote("1"), failed("x")}, halted(Stuck, 2)},
		"a new failure is progress":          {Start(Solo, false), []Observation{wrote("1"), failed("x"), wrote("1"), failed("y")}, outcome{implement, 3, "", ""}},
		"blocked is not punished":            {Start(Solo, false), []Observation{Wrote{Report: &Report{Verdict: Blocked}}}, halted(AgentBlocked, 1)},
		"no change needs a reviewer":         {Start(Solo, false), []Observation{wrote("w"), unchanged}, outcome{review, 1, "", ""}},
		"a crash with no change needs none":  {Start(Review, false), []Observation{Wrote{Ended: "exited 1"}, unchanged}, outcome{implement, 2, "", ""}},
		"no change and no answer":            {Start(Solo, false), []Observation{wrote("w"), unchanged, silent}, outcome{implement, 2, "", ""}},
		"a silent reviewer is asked again":   {Start(Review, false), []Observation{wrote("w"), passed("a"), silent}, outcome{review, 1, "", ""}},
		"but only once":                      {Start(Review, false), []Observation{wrote("w"), passed("a"), silent, silent}, halted(Stuck, 1)},
		"guarded edits, all approved":        {Start(Solo, false), []Observation{wrote("w"), guarded, verdict("a", Pass, "y_test.go", "x_test.go")}, outcome{land, 1, "", evidence.Reviewed}},
		"guarded edits, some approved":       {Start(Solo, false), []Observation{wrote("w"), guarded, verdict("a", Pass, "x_test.go")}, outcome{implement, 2, "", ""}},
		"guarded edits, no answer":           {Start(Solo, false), []Observation{wrote("w"), guarded, silent, silent}, halted(NeedsApproval, 1)},
		"protected edits need a person":      {Start(Review, false), []Observation{wrote("w"), protected}, halted(NeedsApproval, 1)},
		"who accepts them":                   {Start(Review, false), []Observation{wrote("w"), protected, Accepted{}, protected}, outcome{land, 1, "", evidence.Attested}},
		"but not past a failed check":        {Start(Review, false), []Observation{wrote("w"), protected, Accepted{}, failed("x")}, halted(Stuck, 1)},
		"approval survives a move":           {Start(Review, false), []Observation{wrote("w"), passed("a"), verdict("a", Pass), Moved{}, passed("b")}, outcome{land, 1, "", evidence.Reviewed}},
		"but not new guarded edits":          {Start(Review, false), []Observation{wrote("w"), passed("a"), verdict("a", Pass), Moved{}, guarded}, outcome{review, 1, "", ""}},
		"a conflict costs no attempt":        {Start(Solo, false), []Observation{wrote("w"), passed("a"), Moved{[]string{"f"}}}, outcome{implement, 1, "", ""}},
		"conflicts without end fail it":      {Start(Solo, false), slices.Repeat([]Observation{wrote("w"), Moved{[]string{"f"}}}, maxConflicts+1), halted(Stuck, 1)},
		"a person can stop it at any step":   {Start(Solo, false), []Observation{Halted{Cause: AgentBlocked}}, halted(AgentBlocked, 1)},
		"a faulty turn is not proven":        {Start(Solo, false), []Observation{Wrote{Problems: []evidence.Problem{{Summary: "x"}}}}, outcome{implement, 2, "", ""}},
		"blocked comes before a faulty turn": {Start(Solo, false), []Observation{Wrote{Report: &Report{Verdict: Blocked}, Problems: []evidence.Problem{{Summary: "x"}}}}, halted(AgentBlocked, 1)},
		"tdd sees red first":                 {Start(TDD, false), []Observation{wrote("t"), passed("a")}, outcome{Step{Action: SeeRed}, 1, "", ""}},
		"tdd without red goes to review":     {Start(TDD, false), []Observation{wrote("t"), SawRed{}, wrote("w"), passed("a")}, outcome{review, 1, "", ""}},
		"unless tdd was asked for":           {Start(TDD, true), []Observation{wrote("t"), SawRed{}}, outcome{Step{Call, TestWriter}, 2, "", ""}},
		"tests can be disputed":              {Start(TDD, false), []Observation{wrote("t"), red, dispute}, outcome{Step{Call, TestWriter}, 1, "", ""}},
		"but only one time":                  {Start(TDD, false), []Observation{wrote("t"), red, dispute, wrote("t"), red, dispute}, outcome{Step{Action: Prove}, 1, "", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := test.start
			for _, o := range test.seen {
				s = s.Observe(o, 3)
			}
			got := outcome{Step: s.Next(), Attempt: s.Attempt}
			if s.Halt != nil {
				got.Cause = s.Halt.Cause
			} else if got.Step == land {
				got.Level = s.Level()
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMoreAttemptsReviveATaskThatRanOut(t *testing.T) {
	spent := Start(Solo, false).Observe(wrote("w"), 1).Observe(failed("x"), 1)
	if same := spent.Observe(Resumed{}, 1); same.Halt == nil {
		t.Error("it goes on with no attempt left")
	}
	if more := spent.Observe(Resumed{}, 2); more.Halt != nil || more.Attempt != 2 {
		t.Errorf("got %+v", more)
	}
}

func TestARetryAfterAPersonsStepStartsAfreshOnTheLandedCode(t *testing.T) {
	s := Start(Solo, false).Observe(Wrote{Work: "w", Person: "look at it"}, 3).Observe(passed("a"), 3)
	if s.Ticks() || !s.Observe(Accepted{}, 3).Ticks() {
		t.Error("only a person's acceptance may tick it")
	}
	s = s.Observe(Halted{Cause: NeedsPerson}, 3).Observe(Retried{}, 3)
	if s.Next() != (Step{Call, Implementer}) || s.Work != "w" || !s.Ticks() {
		t.Errorf("got %+v", s)
	}
}

func TestSwitchPaysForNoTurnTwice(t *testing.T) {
	written := Start(Solo, false).Observe(wrote("w"), 3)
	if got := written.Switch(Review).Next(); got.Action != Prove {
		t.Errorf("written work goes to %v", got)
	}
	seenRed := Start(TDD, false).Observe(wrote("t"), 3).Observe(SawRed{Red: &Red{}}, 3)
	if got := seenRed.Switch(TDD); got.Red == nil || !got.Forced {
		t.Errorf("naming the same pipeline gives %+v", got)
	}
}

func TestAReopenedTaskKeepsItsJudges(t *testing.T) {
	for landed, want := range map[Name]Name{Solo: Solo, TDD: Solo, Review: Review, Team: Team} {
		if got := Reopen(Start(landed, false), "tree", evidence.Problem{}).Pipeline; got != want {
			t.Errorf("%s: got %s, want %s", landed, got, want)
		}
	}
}

func TestOnlyTheTeamTakesAPassWithASeriousFindingAsRework(t *testing.T) {
	pass := Judged{Tree: "a", Report: &Report{Verdict: Pass, Findings: []Finding{{Severity: "high", Message: "m"}}}}
	for name, want := range map[Name]Step{Review: {Action: Land}, Team: {Call, Implementer}} {
		if got := Start(name, false).Observe(wrote("w"), 3).Observe(passed("a"), 3).Observe(pass, 3).Next(); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestChoose(t *testing.T) {
	for _, test := range []struct {
		task                task.Task
		testFirst, ownCheck bool
		want                Name
	}{
		{task.Task{}, false, false, Review},
		{task.Task{}, false, true, Solo},
		{task.Task{}, true, false, TDD},
		{task.Task{Bug: true}, false, true, TDD},
		{task.Task{Title: "Write failing tests for loans"}, true, false, Review},
	} {
		if got := Choose(&test.task, test.testFirst, test.ownCheck); got != test.want {
			t.Errorf("Choose(%+v) = %s", test, got)
		}
	}
}

func anyObservation() *rapid.Generator[Observation] {
	tree := rapid.SampledFrom([]string{"a", "b"})
	files := rapid.SampledFrom([][]string{nil, nil, nil, {"x"}, {"x", "y"}})
	report := rapid.Custom(func(t *rapid.T) *Report {
		v := rapid.SampledFrom([]Verdict{Pass, Pass, Pass, Pass, Rework, Blocked, ""}).Draw(t, "verdict")
		if v == "" {
			return nil
		}
		return &Report{Verdict: v, ApprovedPaths: files.Draw(t, "approved"), NeedsPerson: rapid.SampledFrom([]string{"", "", "", "look"}).Draw(t, "person")}
	})
	rarely := rapid.Map(rapid.IntRange(0, 4), func(n int) bool { return n == 3 })
	return rapid.Custom(func(t *rapid.T) Observation {
		switch rapid.IntRange(0, 11).Draw(t, "kind") {
		case 0, 1:
			return Wrote{Work: tree.Draw(t, "work"), Report: report.Draw(t, "report")}
		case 2, 3, 4:
			proof := evidence.Proof{Tree: tree.Draw(t, "tree"), Changed: !rarely.Draw(t, "same"), Guarded: files.Draw(t, "guarded")}
			if rarely.Draw(t, "fails") {
				proof.Problems = []evidence.Problem{{Summary: "red"}}
			}
			if rarely.Draw(t, "protected") {
				proof.Protected = []string{"p"}
			}
			if rarely.Draw(t, "doubt") {
				proof.Doubts = []evidence.Doubt{evidence.NoEvidence}
			}
			return Proved{proof}
		case 5, 6:
			return Judged{Tree: tree.Draw(t, "tree"), Report: report.Draw(t, "report")}
		case 7:
			return rapid.SampledFrom([]Observation{SawRed{Red: &Red{}}, SawRed{}}).Draw(t, "red")
		case 8:
			return Moved{Conflicts: files.Draw(t, "conflicts")}
		case 9:
			return Halted{Cause: rapid.SampledFrom([]Cause{Landed, InTheWay, Stuck}).Draw(t, "cause")}
		}
		return rapid.SampledFrom([]Observation{Resumed{}, Retried{}, Retried{Note: "n"}, Accepted{}}).Draw(t, "person")
	})
}

// A witness keeps its own account of the observations that answered a step, apart from the state.
type witness struct {
	proof            *evidence.Proof
	pass             *Report
	sawRed, accepted bool
}

func (w *witness) see(step Step, o Observation) {
	switch o := o.(type) {
	case Wrote:
		if step.Action == Call && !step.Role.Examines() {
			*w = witness{sawRed: w.sawRed && step.Role == Implementer}
		}
	case SawRed:
		w.sawRed = w.sawRed || step.Action == SeeRed && o.Red != nil
	case Proved:
		if step.Action == Prove {
			w.proof = &o.Proof
		}
	case Judged:
		if step.Role == Reviewer && o.Tree == w.proof.Tree && o.Report != nil && o.Report.Verdict == Pass {
			w.pass = o.Report
		}
	case Moved:
		if step.Action != Stop {
			w.proof = nil
		}
	case Accepted:
		w.accepted = true
	}
}

func (w *witness) objection(s State) string {
	switch {
	case w.proof == nil || w.proof.Tree != s.Proof.Tree:
		return "no proof of this tree since it last changed"
	case len(w.proof.Problems) > 0:
		return "a failed proof"
	case w.accepted:
		return ""
	case len(w.proof.Protected) > 0:
		return "protected edits and no person"
	case s.Pipeline == TDD && !w.sawRed:
		return "no sight of red"
	case !w.proof.Changed && !s.Ticks():
		return "" // nothing lands: the task is only handed to a person
	case w.pass == nil && (s.Pipeline.Judged() || !w.proof.Changed || len(w.proof.Doubts)+len(w.proof.Guarded) > 0):
		return "no reviewer's pass of this work"
	case slices.ContainsFunc(w.proof.Guarded, func(file string) bool { return !slices.Contains(w.pass.ApprovedPaths, file) }):
		return "a guarded edit that nobody approved"
	}
	return ""
}

func TestNoOrderOfObservationsLandsWithoutEvidence(t *testing.T) {
	landings := map[Name]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := Start(rapid.SampledFrom(Names()).Draw(t, "pipeline"), rapid.Bool().Draw(t, "forced"))
		var w witness
		for _, o := range rapid.SliceOfN(anyObservation(), 30, 60).Draw(t, "observations") {
			before := s
			w.see(s.Next(), o)
			if s = s.Observe(o, 3); s.Attempt < 1 || s.Attempt > 3 {
				t.Fatalf("attempt %d", s.Attempt)
			}
			if s.Halt != nil && s.Halt != before.Halt && s.Halt.Cause == Landed && before.Next().Action != Land {
				t.Fatalf("landed from %+v", before.Next())
			}
			if s.Next().Action != Land {
				continue
			}
			if objection := w.objection(s); objection != "" {
				t.Fatalf("reached Land with %s: %+v", objection, s)
			}
			if !s.Accepted {
				landings[s.Pipeline]++
			}
		}
	})
	// The team's way is too long for chance, and has a property of its own.
	for _, name := range []Name{Solo, Review, TDD} {
		if landings[name] < 20 {
			t.Errorf("%s reached Land only %d times, so the property says little", name, landings[name])
		}
	}
}

func TestAStoredStateCarriesOn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Start(rapid.SampledFrom(Names()).Draw(t, "pipeline"), false)
		for _, o := range rapid.SliceOfN(anyObservation(), 0, 20).Draw(t, "observations") {
			s = s.Observe(o, 3)
		}
		for range rapid.IntRange(0, 8).Draw(t, "answers") {
			s = s.Observe(fitting(t, s), 3)
		}
		data, err := json.Marshal(s)
		var stored State
		if err != nil || json.Unmarshal(data, &stored) != nil {
			t.Fatalf("store %+v: %v", s, err)
		}
		if diff := cmp.Diff(s, stored, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}
