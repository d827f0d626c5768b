package rounds

import (
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"bridle/internal/evidence"
	"bridle/internal/pipeline"
)

// mostly draws the first value three times in four, so that runs get far.
func mostly[T any](t *rapid.T, usual T, others ...T) T {
	if rapid.IntRange(0, 3).Draw(t, "odd") < 3 {
		return usual
	}
	return rapid.SampledFrom(others).Draw(t, "other")
}

func anyReply(t *rapid.T, key string, document any) Reply {
	return mostly(t, reply(pipeline.Pass, key, document), reply(pipeline.Rework, key, document), reply(pipeline.Blocked, key, document), reply(pipeline.Pass, key, 7), silence())
}

// A witness plays every role, honestly or not, and keeps its own account of what deserves an import.
type witness struct {
	State
	agreed, passed map[string]bool
}

func (w *witness) play(t *rapid.T, step Step) {
	tree := mostly(t, "one", "two")
	switch step {
	case Specify:
		w.State = w.see(Specified{Reply: anyReply(t, "spec", shelf())})
	case Propose:
		terms := lending(func(terms *Terms) {
			terms.Goal, terms.Deferred = mostly(t, "Lend", "Lend books", "Nicer"), mostly(t, nil, []string{"return"})
		})
		w.State = w.see(Proposed{Reply: anyReply(t, "contract", terms)})
	case Negotiate:
		o := Negotiated{anyReply(t, "", nil), mostly(t, w.Draft.Digest(), "other")}
		w.agreed[o.Contract] = w.agreed[o.Contract] || o.Report != nil && o.Report.Verdict == pipeline.Pass
		w.State = w.see(o)
	case Write:
		w.State = w.work(pipeline.Wrote{Work: tree, Report: mostly(t, nil, &pipeline.Report{Verdict: pipeline.Blocked}, &pipeline.Report{NeedsPerson: "look"})})
	case Prove:
		o := proof(tree, mostly(t, true, false))
		o.Proof.Problems = mostly(t, nil, []evidence.Problem{{Summary: "red"}}, []evidence.Problem{{Summary: Unmapped}})
		w.State = w.work(o)
	case Evaluate:
		score, met := mostly(t, 7.0, 6, 11), mostly(t, true, false)
		r := anyReply(t, "evaluation", seenWell(func(a *Assessment) { a.Scores["quality"], a.Criteria[1].Met = score, met }))
		o := Evaluated{Reply: r, Tree: tree, Contract: mostly(t, w.Contract.Digest(), "other")}
		if r.Report != nil && r.Report.Verdict == pipeline.Pass && score == 7 && met {
			w.passed[o.Tree+o.Contract] = true
		}
		w.State = w.see(o)
	case Import:
		w.State = w.work(mostly[pipeline.Observation](t, pipeline.Halted{Cause: pipeline.Landed}, pipeline.Moved{}, pipeline.Moved{Conflicts: []string{"a"}}, pipeline.Halted{Cause: pipeline.InTheWay}))
	case Close:
		w.State = w.see(mostly(t, Closed{Commit: map[bool]string{true: "c"}[w.landed()]}, Closed{Commit: "c"}, Closed{}))
	case Stop:
		w.State = w.see(mostly[Observation](t, Resumed{}, Resumed{"note"}, Unequipped{}))
	}
}

func (w *witness) check(t *rapid.T) {
	switch step := w.Next(); {
	case w.Round > limits().Rounds || w.Tries > limits().Attempts || w.Silences > pipeline.MaxSilences:
		t.Fatalf("past a limit: %+v", w.State)
	case step == Write && !w.agreed[w.Contract.Digest()]:
		t.Fatal("work began under a contract that the evaluator had not agreed to")
	case step == Import && (!w.passed[w.Work.Proof.Tree+w.Contract.Digest()] || !w.Work.Proof.Criteria[0].Met || !w.Work.Ticks()):
		t.Fatalf("an import with no pass of that tree and contract: %+v", w.State)
	case w.Halt != nil && w.Halt.Cause == Complete && len(w.Imported()) == 0:
		t.Fatal("complete with nothing imported")
	}
	for _, past := range w.Past {
		if (past.Commit != "") != past.Evaluation.ImportApproved {
			t.Fatalf("what was imported is not what passed: %+v", past)
		}
	}
	nodes := w.Graph(true).Tasks
	for i, node := range nodes {
		if (node.Status == NodeBlocked) != slices.ContainsFunc(nodes[:i], func(n Node) bool { return n.Status != NodeCompleted && slices.Contains(node.BlockedBy, n.ID) }) {
			t.Fatalf("%s waits for nothing, or does not wait: %+v", node.ID, nodes)
		}
	}
}

// restart is a kill: only what was stored is left.
func (w *witness) restart(t *rapid.T) {
	data, _ := json.Marshal(w.State)
	stored := State{Work: w.Work}
	if err := json.Unmarshal(data, &stored); err != nil || stored.Next() != w.Next() {
		t.Fatalf("stored, it goes on with %s and not %s (%v)", stored.Next(), w.Next(), err)
	}
	w.State = stored
}

func TestNoOrderOfObservationsImportsWhatDidNotPass(t *testing.T) {
	imports := 0
	rapid.Check(t, func(t *rapid.T) {
		w := &witness{Start("001", "idea", "base"), map[string]bool{}, map[string]bool{}}
		for range 50 {
			step := mostly(t, w.Next(), Specify, Propose, Negotiate, Prove, Evaluate, Import, Close, Stop)
			w.play(t, step)
			w.check(t)
			w.restart(t)
		}
		files, err := w.Files(false)
		if err != nil || (files[len(files)-1].Name == ReportFile) != (w.Halt != nil) {
			t.Fatalf("want files that fit their schemas, with the report last once it has halted: %v", err)
		}
		imports += len(w.Imported())
	})
	if imports == 0 {
		t.Error("no run got as far as an import")
	}
}
