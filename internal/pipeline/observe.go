package pipeline

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

const (
	// MaxSilences is how often a judge is asked for one verdict.
	MaxSilences = 2
	// maxConflicts bounds the trips back to the agent that use up no attempt.
	maxConflicts = 5
)

// An Observation is something that Bridle saw, or that a person decided.
type Observation interface{ observation() }

// Wrote is a writing role's turn, ended.
type Wrote struct {
	Work string `json:"-"`
	// Report is nil if the agent gave none.
	Report *Report `json:"report,omitempty"`
	Said   string  `json:"said,omitempty"`
	// Ended says how the agent ended, if it did not finish.
	Ended string `json:"ended,omitempty"`
	// Person is set if the task's own words call for a person.
	Person string `json:"person,omitempty"`
	// Problems were found while taking the snapshot.
	Problems []evidence.Problem `json:"-"`

	// Tests are the test files that a test-engineer changed, and WithTests is the work with those changes.
	Tests     []string `json:"-"`
	WithTests string   `json:"-"`
	// Strayed are the existing files that it changed and that are no tests.
	Strayed []string `json:"-"`
}

// SawRed is the result of running the test-writer's tests on the base's code.
type SawRed struct {
	// Red is nil if nothing failed; Why then says what happened instead.
	Red *Red
	Why evidence.Problem
}

// Proved is the result of running the checks.
type Proved struct{ Proof evidence.Proof }

// Judged is a judging role's turn, ended.
type Judged struct {
	// Tree is the tree that the judge was shown.
	Tree string
	// Report is nil if the judge crashed, changed files or gave no verdict; Why then says which.
	Report *Report
	Why    string
	// Futile is set where asking again would end the same way.
	Futile bool
	// Paths are the changed files that an auditor has to approve, and Criteria what it has to find evidence for.
	Paths, Criteria []string
}

// NoVerdict is why an answer without a report of its own call does not count.
const NoVerdict = "gave no verdict with this call's ticket"

// Moved says that the tree that would land is no longer the one that was proven.
type Moved struct {
	// Conflicts lists the files in which the work no longer applies.
	Conflicts []string
}

// Halted ends the task's progress for a cause that the engine observed.
type Halted Halt

// Resumed is the start of a new run, which tries again what only circumstances held up.
type Resumed struct{}

// Retried is a person asking for fresh attempts from the work so far.
type Retried struct{ Note string }

// Accepted is a person vouching for the work. The checks must still pass.
type Accepted struct{}

func (Wrote) observation()    {}
func (SawRed) observation()   {}
func (Proved) observation()   {}
func (Judged) observation()   {}
func (Moved) observation()    {}
func (Halted) observation()   {}
func (Resumed) observation()  {}
func (Retried) observation()  {}
func (Accepted) observation() {}

// Observe returns the state after an observation, given the number of attempts allowed.
// An observation that does not answer the current step changes nothing.
func (s State) Observe(o Observation, attempts int) State {
	step := s.Next()
	switch o := o.(type) {
	case Wrote:
		if step.Role == TestEngineer {
			return s.tested(o, attempts)
		} else if step.Action == Call && !step.Role.Judges() {
			return s.wrote(o, attempts)
		}
	case SawRed:
		if step.Action == SeeRed {
			return s.sawRed(o, attempts)
		}
	case Proved:
		if step.Action == Prove {
			return s.proved(o.Proof, attempts)
		}
	case Judged:
		if step.Action == Call && step.Role.Judges() && o.Tree == s.Proof.Tree {
			return s.judged(step.Role, o, attempts)
		}
	case Committed:
		if step.Action == Commit {
			return s.committed(o)
		}
	case Moved:
		if step.Action != Stop {
			return s.moved(o.Conflicts)
		}
	case Halted:
		if lands := o.Cause == Landed || o.Cause == NeedsPerson || o.Cause == InTheWay; !lands || step.Action == Land {
			s.Halt = new(Halt(o))
		}
	case Resumed:
		return s.resumed(attempts)
	case Retried:
		return s.retried(o.Note)
	case Accepted:
		s.Accepted, s.Proof, s.Halt, s.Findings = true, nil, nil, nil
	}
	return s
}

func (s State) halt(cause Cause, reason string) State {
	s.Halt = &Halt{Cause: cause, Reason: reason}
	return s
}

// sendBack gives the turn to a writer, and withdraws all that was known of the earlier work.
func (s State) sendBack(to Role, feedback ...evidence.Problem) State {
	s.Turn, s.Feedback = to, feedback
	s.Proof, s.Approval, s.Accepted, s.Silences = nil, nil, false, 0
	s.Team, s.Refusal = s.Team.withdrawn(), ""
	if to == TestWriter {
		s.Red = nil
	}
	return s
}

// reject is sendBack at the price of an attempt.
func (s State) reject(to Role, attempts int, problems ...evidence.Problem) State {
	previous, reason := s.Rejected, problems[0].Summary
	s = s.sendBack(to, problems...)
	s.Rejected = Rejection{Work: s.Work, Failure: signature(problems)}
	switch {
	case s.Attempt >= attempts:
		return s.halt(OutOfAttempts, reason)
	case s.Rejected == previous:
		return s.halt(Stuck, reason+" (the same work failed the same way twice)")
	}
	s.Attempt++
	return s
}

func (s State) wrote(o Wrote, attempts int) State {
	role := s.Turn
	s.Work, s.Said, s.Ended, s.Person = o.Work, o.Said, o.Ended, o.Person
	report := &Report{Verdict: Pass}
	if o.Report != nil && s.misfit(role, o.Report) == "" {
		report = o.Report
	}
	s = s.heard(role, report)
	s.Person, s.Halt = cmp.Or(report.NeedsPerson, s.Person), report.gaveUp("")
	switch {
	case s.Halt != nil:
		return s
	case len(o.Problems) > 0:
		return s.reject(role, attempts, o.Problems...)
	case report.Verdict == Rework && role == Implementer && s.Red != nil && !s.Disputed:
		s.Disputed = true
		return s.sendBack(TestWriter, report.problem("the implementer disputes the tests"))
	}
	s.Turn = ""
	return s
}

func (s State) sawRed(o SawRed, attempts int) State {
	switch {
	case o.Red != nil:
		s.Red = o.Red
	case s.Forced:
		return s.reject(TestWriter, attempts, o.Why)
	default:
		s.Pipeline, s.Fallback = Review, o.Why.Summary
	}
	return s.sendBack(Implementer)
}

func (s State) proved(proof evidence.Proof, attempts int) State {
	if s.Team.Commit = nil; len(proof.Problems) == 0 {
		proof.Problems = unmet(proof)
	}
	if len(proof.Problems) > 0 && s.Accepted {
		return s.sendBack(cmp.Or(s.Turn, Implementer), proof.Problems...).halt(Stuck, proof.Problems[0].Summary)
	}
	// An agent that broke down without a change has made no claim that a reviewer could confirm.
	if len(proof.Problems) > 0 || !proof.Changed && s.Ended != "" && !s.Accepted {
		if !proof.Changed {
			proof.Problems = append([]evidence.Problem{s.noChange()}, proof.Problems...)
		}
		return s.reject(Implementer, attempts, proof.Problems...)
	}
	s.Proof = &proof
	if len(proof.Protected) > 0 && !s.Accepted {
		return s.halt(NeedsApproval, "changes "+text.List(proof.Protected, 5)+", which only may_edit or a person can approve")
	}
	return s
}

func (s State) noChange() evidence.Problem {
	problem := evidence.Problem{Summary: "no file changed", Remedy: "Make the change that the task asks for, or report that you are blocked."}
	if s.Ended != "" {
		problem.Summary += " (" + text.Line(s.Ended, 300) + ")"
	}
	if s.Said != "" {
		problem.Summary += fmt.Sprintf("; the agent said %q", text.Line(s.Said, 200))
	}
	return problem
}

func (s State) judged(role Role, o Judged, attempts int) State {
	if why := s.misfit(role, o.Report); why != "" {
		o.Report, o.Why = nil, why
	}
	switch {
	case o.Report == nil && role == Reviewer && !s.Proof.Changed:
		return s.reject(Implementer, attempts, s.noChange())
	case o.Report == nil:
		return s.refuse(role, o.Why, o.Futile)
	case role != Reviewer:
		return s.audited(role, o, attempts)
	}
	return s.reviewed(s.strict(o.Report), attempts)
}

func (s State) reviewed(report *Report, attempts int) State {
	s = s.heard(Reviewer, report)
	refused := s.Unapproved(report)
	switch s.Halt = report.gaveUp("reviewer: "); {
	case s.Halt != nil:
		return s
	case report.Verdict != Pass && !s.Proof.Changed:
		return s.reject(Implementer, attempts, s.noChange(), report.problem("the reviewer asks for rework"))
	case report.Verdict != Pass:
		return s.reject(Implementer, attempts, append([]evidence.Problem{report.problem("the reviewer asks for rework")}, s.refusal(refused)...)...)
	case len(refused) > 0:
		return s.reject(Implementer, attempts, s.refusal(refused)...)
	}
	s.Approval, s.Findings = report, nil
	return s.noteStep(report)
}

// noteStep takes from a pass the step that only a person can do.
func (s State) noteStep(report *Report) State {
	if s.Person == "" && report.NeedsPerson != "" {
		// The tick comes out of the tree, so the tree has to be proven again.
		s.Person, s.Proof = report.NeedsPerson, nil
	}
	return s
}

func (s State) refusal(files []string) []evidence.Problem {
	if len(files) == 0 {
		return nil
	}
	return []evidence.Problem{{
		Summary: "the reviewer did not approve the edits to " + text.List(files, 5),
		Remedy:  "Restore those files and make the existing tests and checks pass as they were written.",
		Output:  s.Proof.Why,
	}}
}

// refuse sets an answer aside, and asks a fresh agent unless that was tried or is futile. It uses up no attempt.
func (s State) refuse(role Role, why string, futile bool) State {
	if s.Silences, s.Refusal = s.Silences+1, why; s.Silences < MaxSilences && !futile {
		return s
	}
	s.Silences = 0
	if role == Reviewer && len(s.Proof.Guarded) > 0 {
		return s.halt(NeedsApproval, "edits to "+text.List(s.Proof.Guarded, 5)+" need approval, and the reviewer "+why)
	}
	return s.halt(Stuck, "the "+string(role)+" "+why)
}

func (s State) moved(conflicts []string) State {
	if s.Proof = nil; len(conflicts) == 0 {
		return s
	}
	problem := evidence.Problem{
		Summary: "the branch moved, and the work conflicts with it in " + text.List(conflicts, 5),
		Remedy: "Resolve the conflicts in those files, keeping both sides' intent, and remove the conflict markers. " +
			"A file without markers is binary, or was moved or deleted on one side. It holds one side only, so redo what the task needs there.",
	}
	s = s.sendBack(cmp.Or(s.Turn, Implementer), problem)
	if s.Conflicts++; s.Conflicts > maxConflicts {
		return s.halt(Stuck, problem.Summary)
	}
	return s
}

func (s State) resumed(attempts int) State {
	if s.Halt == nil {
		return s
	}
	switch s.Halt.Cause {
	case OutOfAttempts:
		if s.Attempt < attempts {
			s.Attempt, s.Halt = s.Attempt+1, nil
		}
	case InTheWay, Awaiting:
		s.Halt = nil
	}
	return s
}

func (s State) retried(note string) State {
	awaitedPerson := s.Halt != nil && s.Halt.Cause == NeedsPerson
	s.Attempt, s.Conflicts, s.Rejected, s.Halt, s.Proof = 1, 0, Rejection{}, nil, nil
	if awaitedPerson {
		landed := s.Work
		s = Start(s.Pipeline, s.Forced)
		s.Work = landed
	}
	if note == "" {
		return s
	}
	feedback := []evidence.Problem{{Summary: "a note from the user", Output: note}}
	return s.sendBack(cmp.Or(s.Turn, Implementer), append(feedback, s.Feedback...)...)
}

// varying matches what differs between two runs of one failure: times, addresses and temporary paths.
var varying = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d+[.:]\d+[\d.:]*|\d+ ?[mµn]?s\b|0x[0-9a-f]+|\d{5,}|\S*/(tmp|bridle-)\S*`)
})

func signature(problems []evidence.Problem) string {
	var all strings.Builder
	for _, problem := range problems {
		all.WriteString(problem.Summary + "\n" + varying().ReplaceAllString(problem.Output, "#") + "\n")
	}
	return text.Digest(all.String())
}
