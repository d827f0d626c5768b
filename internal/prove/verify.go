package prove

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// A Claim is a check, and what a receipt says of it.
type Claim struct {
	check.Check
	// TaskID is set for a task's own check, which is forgiven nothing unless Only says so.
	TaskID string
	// LandedAs, if set, is the id that the check is given. An id that is a position moves when the list is edited.
	LandedAs string
	// Record is zero if no receipt has this check.
	Record evidence.CheckRecord
	// Known names the failures to forgive.
	Known []string
	// Only holds the tests that the check answers for, where it runs a whole file for their sake.
	Only []evidence.Test
	// Least is the number of tests that have to pass.
	Least int
	// ExpectsFailures is set for the check of a task that is to write failing tests.
	ExpectsFailures bool
}

// A Finding is how a claim fared when its check ran again.
type Finding struct {
	evidence.CheckRecord
	TaskID string `json:"task_id,omitempty"`
	// Why says what is wrong with a check that failed, and Output is the part of its output that explains it.
	Why    string `json:"why,omitempty"`
	Output string `json:"output,omitempty"`
}

// Blocks reports whether the finding fails a verification.
func (f Finding) Blocks() bool { return f.Result == evidence.Red && !f.Advisory }

// Verify runs checks on a commit and reads them against receipts. It neither reads nor writes the cache, and
// adds no object to the repository. The claims are asked for with the checks that the commit's files call for.
func (p *Prover) Verify(ctx context.Context, on repo.Commit, claimsFor func(detected []check.Check) []Claim) ([]Finding, error) {
	defer p.borrowing()()
	tree := target{on.Tree, fmt.Sprintf("verify %.8s", on.ID), func() (*evidence.Problem, error) { return p.load(ctx, on.Tree, on) }}
	problem, err := tree.load()
	if err != nil {
		return nil, err
	}
	if problem != nil {
		if path := p.host.Denied(problem.Output); path != "" {
			return nil, deniedFault("setup", path)
		}
		return []Finding{{CheckRecord: evidence.CheckRecord{Name: "setup", Result: evidence.Red}, Why: problem.Summary, Output: problem.Output}}, nil
	}
	claims := claimsFor(p.site.Detected.Checks)
	readings := make([]*reading, len(claims))
	for i, claim := range claims {
		if readings[i], err = p.readClaim(ctx, tree, claim); err != nil {
			return nil, err
		}
	}
	if err := p.readAgain(ctx, tree, readings); err != nil {
		return nil, err
	}
	findings := make([]Finding, len(claims))
	for i, claim := range claims {
		findings[i] = claim.finding(readings[i])
		findings[i].Command = p.host.Masker.Mask(claim.Run)
	}
	return findings, nil
}

func (p *Prover) readClaim(ctx context.Context, on target, claim Claim) (_ *reading, err error) {
	r := &reading{probe: probe{Check: claim.Check, taskID: cmp.Or(claim.LandedAs, claim.TaskID)}}
	if r.own() {
		r.Name = "task " + claim.TaskID
		r.lenient = evidence.Leniency{Strict: true, TrustExit: claim.ExpectsFailures || evidence.Tolerates(claim.Run)}
	}
	if r.result, err = p.run(ctx, on.tree, r.probe, nil, on.purpose); err != nil {
		return nil, err
	}
	if others, found := claim.beside(r.result); found {
		claim.Known, r.lenient.Strict = others, false
	}
	r.reference = claim.expected(r.result)
	if r.Comparison = evidence.Compare(r.reference, r.result, r.lenient); r.blocks() {
		err = p.blameEnvironment(r.probe, r.result)
	}
	return r, err
}

// beside names the tests of a result that the check does not answer for. Found is false unless one that it does answer for ran.
func (c Claim) beside(result evidence.Result) (others []string, found bool) {
	own := evidence.Names(c.Only)
	for _, test := range result.Tests {
		if slices.Contains(own, test.String()) {
			found = found || test.Outcome != evidence.Skipped
		} else {
			others = append(others, test.String())
		}
	}
	return others, found
}

// expected stands in for the base's result, which a receipt does not keep: the same tests, all passing but the known failures.
func (c Claim) expected(now evidence.Result) evidence.Result {
	was := evidence.Result{Modified: now.Modified, Tests: slices.Clone(now.Tests)}
	for i, test := range was.Tests {
		if test.Outcome == evidence.Failed && !slices.Contains(c.Known, test.String()) {
			was.Tests[i].Outcome = evidence.Passed
		}
	}
	was.Broken = slices.DeleteFunc(slices.Clone(now.Broken), func(suite string) bool { return !slices.Contains(c.Known, suite) })
	if c.Record.Result == evidence.StillRed {
		was.ExitCode, was.Unexplained, was.TimedOut = 1, true, now.TimedOut && now.ExitCode == c.Record.ExitCode
	}
	return was
}

func (c Claim) finding(r *reading) Finding {
	f := Finding{CheckRecord: r.record(), TaskID: c.TaskID}
	f.FailedBefore = c.Record.FailedBefore
	switch {
	case len(r.Failing) > 0:
		f.Why, f.Output = "fails: "+text.List(evidence.Names(r.Failing), 5), r.result.Excerpt
	case len(r.Broken) > 0:
		f.Why, f.Output = "cannot build or load "+text.List(r.Broken, 5), r.result.Excerpt
	case r.Standing == evidence.Red:
		f.Why, f.Output = r.result.Ending(), r.result.Excerpt
	case c.beyondKnown(r.result) < c.Least:
		f.Result = evidence.Red
		f.Why = fmt.Sprintf("tests stopped running: the receipt records %d passing, and now %d do", c.Record.Passed, c.beyondKnown(r.result))
	case r.own() && !c.ExpectsFailures && evidence.RanNothing(r.Run, r.result):
		f.Result, f.Why = evidence.Red, "ran no test"
	}
	return f
}

// beyondKnown counts the tests that pass and are no known failure, so that mending one cannot hide the loss of another.
func (c Claim) beyondKnown(result evidence.Result) (passed int) {
	for _, test := range result.Tests {
		if test.Outcome == evidence.Passed && !slices.Contains(c.Known, test.String()) {
			passed++
		}
	}
	return passed
}
