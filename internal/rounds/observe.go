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

// An Observation is something that Bridle saw. What concerns the worker alone goes to [State.Work].
type Observation interface{ observation() }

// A Reply is a planner's or an evaluator's turn, ended.
type Reply struct {
	// Report is nil if the role crashed, changed files or gave no report; Why then says which.
	Report *pipeline.Report
	Why    string
	// Data is the whole of the report's JSON, which also holds the role's document.
	Data []byte
}

// Specified is the planner's answer to the idea.
type Specified struct {
	Reply
	// Browser is set if the evaluator has a browser tool.
	Browser bool
}

// Proposed is the planner's offer of a contract.
type Proposed struct {
	Reply
	Means Means
}

// Negotiated is the evaluator's answer to the draft with a digest.
type Negotiated struct {
	Reply
	Contract string
}

// Evaluated is the evaluator's answer on a tree, under the contract with a digest.
type Evaluated struct {
	Reply
	Tree, Contract string
	// Browsed is false if Bridle could see the evaluator's tool calls, and none was the browser's.
	Browsed bool
	// AppFailure says how the app failed, if it did not start or crashed meanwhile.
	AppFailure string
}

// Closed says what became of a round's work: the commit and the files of an import, or else the ref that keeps it.
type Closed struct {
	Commit string   `json:"commit,omitempty"`
	Files  []string `json:"files,omitempty"`
	Kept   string   `json:"kept,omitempty"`
}

// Unequipped says that a tool which the build needs is not there.
type Unequipped struct{ Why string }

// Resumed is a person starting a build again, with a note or without.
type Resumed struct{ Note string }

func (Specified) observation()  {}
func (Proposed) observation()   {}
func (Negotiated) observation() {}
func (Evaluated) observation()  {}
func (Closed) observation()     {}
func (Unequipped) observation() {}
func (Resumed) observation()    {}

// Observe returns the state after an observation. One that does not answer the current step changes nothing.
func (s State) Observe(o Observation, limits Limits) State {
	step := s.Next()
	switch o := o.(type) {
	case Specified:
		if step == Specify {
			return s.specified(o, limits)
		}
	case Proposed:
		if step == Propose {
			return s.proposed(o, limits)
		}
	case Negotiated:
		if step == Negotiate && o.Contract == s.Draft.Digest() {
			return s.negotiated(o.Reply, limits)
		}
	case Evaluated:
		if step == Evaluate && o.Tree == s.Work.Proof.Tree && o.Contract == s.Contract.Digest() {
			return s.evaluated(o, limits)
		}
	case Closed:
		if step == Close && s.landed() == (o.Commit != "") {
			return s.closed(o, limits)
		}
	case Unequipped:
		if step != Stop {
			return s.halt(ToolUnavailable, o.Why)
		}
	case Resumed:
		return s.resumed(o.Note, limits)
	}
	return s
}

func (s State) halt(cause Cause, reason string) State {
	s.Halt = &Halt{cause, text.Line(reason, 1000)}
	return s
}

// moveOn forgets what it took to get through a step.
func (s State) moveOn() State {
	s.Tries, s.Silences, s.Feedback = 0, 0, nil
	return s
}

// sendBack gives the planner another try, if it has one left.
func (s State) sendBack(limits Limits, objections ...objection) State {
	s.Offered, s.Silences, s.Feedback = false, 0, nil
	for _, o := range objections {
		s.Feedback = append(s.Feedback, o.message)
	}
	if s.Tries++; s.Tries >= limits.Attempts {
		return s.halt(objections[0].cause, fmt.Sprintf("after %s: %s", text.Count(s.Tries, "attempt"), objections[0].message))
	}
	return s
}

// askAgain gives the evaluator a second chance of a usable answer.
func (s State) askAgain(lacks ...string) State {
	s.Feedback = lacks
	if s.Silences++; s.Silences >= pipeline.MaxSilences {
		return s.halt(InsufficientEvidence, text.List(lacks, 3))
	}
	return s
}

// NoBrowser is why a web app cannot be evaluated.
const NoBrowser = "the app has to be seen in a browser, and the evaluator has no browser tool (an MCP server under roles.evaluator.mcp, such as @playwright/mcp)"

func (s State) specified(o Specified, limits Limits) State {
	if o.blocked() {
		return s.halt(o.condition(SpecTooVague), o.Report.Reason())
	}
	spec, err := o.spec()
	if err != nil {
		return s.sendBack(limits, o.unreadable(err))
	}
	if objections := spec.objections(); len(objections) > 0 {
		return s.sendBack(limits, objections...)
	}
	if len(spec.AcceptanceThemes) == 0 {
		spec.AcceptanceThemes = standardThemes()
	}
	if s.Spec = spec; spec.WebApp && !o.Browser {
		s = s.halt(ToolUnavailable, NoBrowser)
	}
	return s.moveOn()
}

func (s State) proposed(o Proposed, limits Limits) State {
	if o.blocked() {
		return s.halt(o.condition(SpecTooVague), o.Report.Reason())
	}
	terms, err := o.Terms()
	if err != nil {
		return s.sendBack(limits, o.unreadable(err))
	}
	s.Draft = &Contract{Round: s.Round, OwnedTasks: []string{nodeID(s.Round, buildNode)}, Terms: *terms}
	if objections := s.objections(terms, o.Means); len(objections) > 0 {
		return s.sendBack(limits, objections...)
	}
	s.Offered, s.Feedback = true, nil
	return s
}

func (s State) negotiated(o Reply, limits Limits) State {
	switch {
	case o.Report == nil:
		return s.askAgain("the evaluator " + o.Why)
	case o.blocked():
		s.Offered = false
		s.Feedback = []string{"the evaluator could not check this contract: " + o.Report.Reason()}
		return s.halt(o.condition(Unverifiable), o.Report.Reason())
	case o.Report.Verdict != pipeline.Pass:
		objections := []objection{object(o.condition(Unverifiable), "the evaluator does not agree: %s", o.Report.Reason())}
		for _, f := range o.Report.Findings {
			objections = append(objections, object(Unverifiable, "%s", f.Message))
		}
		return s.sendBack(limits, objections...)
	}
	s.Contract, s.Draft, s.Offered = s.Draft, nil, false
	return s.moveOn()
}

func (s State) evaluated(o Evaluated, limits Limits) State {
	assessment, err := o.assessment()
	// Doubt is failure, so only a pass has to be complete.
	if fails := s.commandFailed() || o.AppFailure != "" || o.Report != nil && o.Report.Verdict == pipeline.Rework; !fails {
		switch {
		case o.blocked():
			return s.halt(o.condition(InsufficientEvidence), o.Report.Reason())
		case err != nil:
			return s.askAgain(err.Error())
		}
		if lacks := s.unsupported(assessment, o.Browsed); len(lacks) > 0 {
			return s.askAgain(lacks...)
		}
	}
	if s.Evaluation = s.evaluate(o, assessment, limits.MinScore); s.Evaluation.ImportApproved {
		// What is left for a person goes into the final report, and holds nothing up.
		approval := pipeline.Report{Ticket: o.Report.Ticket, Verdict: pipeline.Pass, Summary: o.Report.Summary, ApprovedPaths: o.Report.ApprovedPaths}
		s.ForPerson, s.Work.Person, s.Work.Approval = cmp.Or(s.Work.Person, o.Report.NeedsPerson, s.ForPerson), "", nil
		s.Work = s.Work.Observe(pipeline.Judged{Tree: o.Tree, Report: &approval}, limits.Attempts)
	} else {
		s.Work.Approval = nil // an earlier pass of this tree does not outlast a failure
	}
	return s.moveOn()
}

func (s State) landed() bool { return s.Work.Halt != nil && s.Work.Halt.Cause == pipeline.Landed }

// Unmapped starts the summary of a problem with what the worker handed over, as opposed to how well it works.
const Unmapped = "the handoff is incomplete: "

func (s State) closed(o Closed, limits Limits) State {
	if halt := s.Work.Halt; halt != nil && !s.landed() {
		switch missing := slices.IndexFunc(s.Work.Feedback, func(p evidence.Problem) bool { return strings.HasPrefix(p.Summary, Unmapped) }); {
		case halt.Cause == pipeline.InTheWay:
			return s.halt(InTheWay, halt.Reason)
		case halt.Cause != pipeline.OutOfAttempts && halt.Cause != pipeline.Stuck:
			return s.halt(Blocked, halt.Reason)
		case missing >= 0:
			reason := strings.TrimPrefix(s.Work.Feedback[missing].Summary, Unmapped)
			if s.Work.Ended != "" {
				reason += ", and the worker did not finish (" + s.Work.Ended + ")"
			}
			return s.halt(OutputUnmapped, reason)
		}
		s.Evaluation = s.unproven()
	}
	s.Past = append(slices.Clip(s.Past), Outcome{s.Contract, s.Evaluation, s.ForPerson, o})
	return s.nextRound(limits)
}

// nextRound starts from the last round's work, whether that was imported or failed.
func (s State) nextRound(limits Limits) State {
	failed := s.Failed()
	switch {
	case len(s.Open()) == 0:
		return s.halt(Complete, "")
	case s.Round >= limits.Rounds && failed != nil:
		return s.halt(RoundCap, failed.Evaluation.Problems()[0].Summary)
	case s.Round >= limits.Rounds:
		return s.halt(RoundCap, "still to be built: "+text.List(s.Open(), 5))
	}
	next := State{ID: s.ID, Idea: s.Idea, Notes: s.Notes, Spec: s.Spec, Round: s.Round + 1, Work: freshWork(s.Work.Work), Past: s.Past}
	if failed != nil {
		next.Work.Feedback = failed.Evaluation.Problems()
	}
	return next
}

func (s State) resumed(note string, limits Limits) State {
	if note != "" && !slices.Contains(s.Notes, note) && (s.Halt == nil || s.Halt.Cause != Complete) {
		s.Notes = append(slices.Clip(s.Notes), note)
	}
	if s.Halt == nil {
		return s
	}
	if s.Over() {
		return s.nextRound(limits)
	}
	if s.Halt.Cause == SpecTooVague && note != "" && len(s.Past) == 0 && s.Contract == nil {
		s.Spec, s.Draft, s.Offered, s.Feedback = nil, nil, false, nil // the note may change what is to be built
	}
	if s.Work.Halt != nil && !s.landed() {
		s.Work = s.Work.Observe(pipeline.Retried{}, limits.Attempts)
	}
	s.Halt, s.Tries, s.Silences = nil, 0, 0
	return s
}
