package workflow

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// A scripted world fails the checks of the nodes that it lists.
type scripted struct{ failing Set }

func (w *scripted) Check(v Visit) []report.Result {
	return []report.Result{{Check: "c", Passed: !w.failing.Has(v.Address), Severity: report.Error}}
}
func (*scripted) Route(Visit, []Option) report.Output          { return report.Output{} }
func (*scripted) Inspect(string, report.Artifact) report.Found { return report.Found{} }
func (*scripted) Now() time.Time                               { return time.Time{} }

type trial struct {
	*testing.T
	w *Workflow
	s *State
	scripted
}

func start(t *testing.T, nodes string) *trial {
	t.Helper()
	w, findings := Read(jsonval.Value(`{"id": "w", "nodes": [` + nodes + `]}`))
	if !findings.Valid() {
		t.Fatal(findings.Text())
	}
	return &trial{T: t, w: w, s: NewState(w, time.Time{})}
}

// step takes a step for each expectation, written as "status: active nodes".
func (t *trial) step(wants ...string) {
	t.Helper()
	for _, want := range wants {
		t.s = Step(t.w, t.s, t, StepOptions{}).After
		if got := strings.TrimSpace(fmt.Sprintf("%s: %s", t.s.Status, strings.Join(t.s.Active, " "))); got != want {
			t.Fatalf("got %q, want %q\n%s", got, want, t.s.HistoryText())
		}
	}
}

func (t *trial) decide(node string, v Verdict) {
	t.Helper()
	if err := t.s.Decide(t.w, node, v, Act{Who: "someone"}); err != nil {
		t.Fatal(err)
	}
}

const unevenBranches = `
	{"id": "plan", "transitions": [{"action": "fan_out", "to": ["long1", "short"]}]},
	{"id": "long1", "transitions": [{"to": "long2"}]}, {"id": "long2", "transitions": [{"to": "both"}]},
	{"id": "short", "transitions": [{"to": "both"}]},
	{"id": "both", "type": "join", "wait_for": ["long2", "short"], "transitions": [{"to": "review"}]},
	{"id": "review", "allow_failure_transition": true, "transitions": [{"when": "failed", "to": %s}, {"when": "false", "to": "long1"}, {}]}`

func TestAJoinWaitsAgainForReworkedBranches(t *testing.T) {
	run := start(t, fmt.Sprintf(unevenBranches, `"plan"`))
	run.failing = Set{"review"}
	run.step("running: long1 short", "running: long2 both", "running: review", "running: plan", "running: long1 short")
	run.failing = Set{"long1"}
	run.step("failed: long1 both", "failed: long1 both")
	run.failing = nil
	run.step("running: both long2", "running: both", "running: review", "completed:")
}

func TestReworkOfOneBranchLeavesItsSiblingDone(t *testing.T) {
	run := start(t, fmt.Sprintf(unevenBranches, `"short"`))
	run.failing = Set{"review"}
	run.step("running: long1 short", "running: long2 both", "running: review", "running: short")
	run.failing = nil
	run.step("running: both", "running: review", "completed:")
}

func TestWhereARejectionLeads(t *testing.T) {
	for transitions, wants := range map[string][]string{
		``:                                       {"failed:", "failed:"},
		`{"to": "end"}`:                          {"failed:"},
		`{"when": "always", "to": "end"}`:        {"failed:"},
		`{"when": "!failed", "to": "end"}`:       {"failed:"},
		`{"action": "repeat"}`:                   {"running: ask", "waiting:"},
		`{"when": "user.rejected"}`:              {"failed:"},
		`{"when": "user.rejected", "to": "end"}`: {"running: end", "failed:"},
		`{"to": "end"}, {"when": "user.rejected", "to": "redo"}`:                 {"running: redo", "running: ask", "waiting:"},
		`{"when": "user.approved", "to": "end"}, {"when": "true", "to": "redo"}`: {"running: redo"},
	} {
		t.Run(transitions, func(t *testing.T) {
			run := start(t, `{"id": "ask", "type": "human_approval", "transitions": [`+transitions+`]},
				{"id": "redo", "transitions": [{"to": "ask"}]}, {"id": "end", "type": "terminal"}`)
			run.step("waiting:")
			run.decide("ask", Rejected)
			run.step(wants...)
		})
	}
}

func TestAnOptionalApprovalMayBeDeclined(t *testing.T) {
	run := start(t, `{"id": "ask", "type": "human_approval", "optional": true, "transitions": [{"when": "user.rejected"}]}`)
	run.step("waiting:")
	run.decide("ask", Rejected)
	run.step("completed:")
}

func TestStateKeepsForeignKeysAndMendsCollections(t *testing.T) {
	s := ReadState(`{"mine": [1.0], "active": "a", "completed": ["b", "b"], "history": {}, "choices": [], "locks": 3}`)
	want := `{"workflow_id": "", "workflow_version": null, "status": "running", "active": [], "completed": ["b"], "blocked": [], "waiting": [], ` +
		`"choosing": [], "failed": [], "choices": {}, "artifacts": {}, "locks": {}, "user_decisions": {}, "last_step": null, "history": [], "mine": [1.0]}`
	if diff := cmp.Diff(want, jsonval.Line(s)); diff != "" {
		t.Error(diff)
	}
}

func anyWorkflow(t *rapid.T) *Workflow {
	ids := []string{"a", "b", "c", "d"}
	pick := func(words ...string) string { return rapid.SampledFrom(words).Draw(t, "word") }
	var nodes []string
	for _, id := range ids {
		var transitions []string
		for range rapid.IntRange(0, 3).Draw(t, "transitions") {
			transitions = append(transitions, fmt.Sprintf(`{"when": %q, "action": %q, "to": [%q, %q]}`,
				pick("passed", "always", "failed", "user.approved", "user.rejected"),
				pick("advance", "fan_out", "complete", "repeat", "wait_for_user", "fail", "handoff"), pick(ids...), pick(ids...)))
		}
		nodes = append(nodes, fmt.Sprintf(`{"id": %q, "type": %q, "wait_for": %q, "decision_policy": {"mode": %q}, "allow_failure_transition": true, "transitions": [%s]}`,
			id, pick("stage", "human_approval", "terminal", "join", "parallel"), pick(ids...), pick("auto", "model_choice", "user_choice"), strings.Join(transitions, ",")))
	}
	w, findings := Read(jsonval.Value(`{"id": "w", "nodes": [` + strings.Join(nodes, ",") + `]}`))
	if !findings.Valid() {
		t.Fatal(findings.Text())
	}
	return w
}

// badEnding reads from the history alone why the workflow must not be completed.
func badEnding(s *State) string {
	rejected := Set{}
	for _, entry := range s.History {
		switch event, action := entry.At("event").Text(), Action(entry.At("action").Text()); {
		case event == "cancelled", action == Fail, action == Handoff:
			return string(entry)
		case event == "user_rejected":
			rejected.add(entry.At("node_id").Text())
		case event == "user_approved":
			rejected.remove(entry.At("node_id").Text())
		}
	}
	return strings.Join(rejected, " ")
}

func TestNoSequenceOfCommandsTurnsABadEndingIntoCompletion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorkflow(t)
		s := NewState(w, time.Time{})
		for range 20 {
			node, before := rapid.SampledFrom(w.Nodes).Draw(t, "node").ID, jsonval.Of(s)
			if awaited := s.awaited(w); len(awaited) > 0 && rapid.Bool().Draw(t, "decide") {
				_ = s.Decide(w, awaited[0], rapid.SampledFrom([]Verdict{Approved, Rejected}).Draw(t, "verdict"), Act{})
			} else if pending := s.Pending(); pending != nil {
				if _, err := s.Choose(w, rapid.SampledFrom(pending.Options).Draw(t, "option").ID, Act{}, Voice{}); err != nil {
					t.Fatal(err)
				}
			} else {
				result := Step(w, s, &scripted{Set{node}}, StepOptions{OneAtATime: rapid.Bool().Draw(t, "one")})
				if jsonval.Of(s) != before || result.Message == "" {
					t.Fatalf("the step changed its input, or said nothing: %+v", result)
				}
				s = result.After
			}
			if why := badEnding(s); s.Status == StatusCompleted && (why != "" || !s.idle()) {
				t.Fatalf("completed in spite of %q:\n%s", why, s.HistoryText())
			}
			if slices.ContainsFunc(s.Active, s.Completed.Has) || jsonval.Of(ReadState(jsonval.Of(s))) != jsonval.Of(s) {
				t.Fatalf("unsound state %s", jsonval.Line(s))
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(`{"id": "w", "nodes": [` + fmt.Sprintf(unevenBranches, `"plan"`) + `]}`)
	f.Add(`{"id": 1, "initial": [], "artifacts": ["x"], "nodes": [{"id": "a\"", "type": "terminal", "artifacts": {"x": {"required": 1}}}]}`)
	f.Fuzz(func(t *testing.T, file string) {
		raw, _ := jsonval.Parse([]byte(file))
		w, findings := Read(raw)
		if !findings.Valid() {
			return
		}
		s := NewState(w, time.Time{})
		for range 4 {
			s = Step(w, s, &scripted{}, StepOptions{}).After
			if graph := Mermaid(w, s); strings.Count(graph, `"`)%2 != 0 {
				t.Fatalf("a label broke out of its quotes:\n%s", graph)
			}
		}
	})
}
