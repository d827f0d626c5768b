package prove

import (
	"context"
	"slices"

	"bridle/internal/evidence"
)

// A reading is one check's result on a tree, read against a reference result.
type reading struct {
	probe
	lenient   evidence.Leniency
	reference evidence.Result
	result    evidence.Result
	evidence.Comparison
	flaky    []string
	replayed bool
	// familiar is a result whose failures are known not to be chance. It may be nil.
	familiar *evidence.Result
}

// mayBeFlaky reports whether a second run could clear the failure.
func (r *reading) mayBeFlaky() bool {
	return r.MayBeFlaky && (r.familiar == nil || evidence.Compare(*r.familiar, r.result, evidence.Leniency{}).Standing == evidence.Red)
}

func (r *reading) blocks() bool { return r.Standing == evidence.Red && !r.advisory() }

// A target is a tree, with the means to put a clean copy of it in the proving checkout.
type target struct {
	tree, purpose string
	load          func() (*evidence.Problem, error)
}

// read runs checks in order in the proving checkout, which holds a clean copy of the target.
// If only things that used to pass have failed, it runs them again in a new copy before it blames anyone.
func (p *Prover) read(ctx context.Context, on target, readings []*reading) error {
	for _, r := range readings {
		var err error
		if r.result, err = p.run(ctx, on.tree, r.probe, r.reference.Tests, on.purpose); err != nil {
			return err
		}
		r.Comparison = evidence.Compare(r.reference, r.result, r.lenient)
	}
	return p.readAgain(ctx, on, readings)
}

func (p *Prover) readAgain(ctx context.Context, on target, readings []*reading) error {
	if slices.ContainsFunc(readings, func(r *reading) bool { return r.blocks() && !r.mayBeFlaky() }) {
		return nil
	}
	for len(readings) > 0 && !readings[len(readings)-1].blocks() {
		readings = readings[:len(readings)-1]
	}
	if len(readings) == 0 {
		return nil
	}
	if problem, err := on.load(); problem != nil || err != nil {
		return err
	}
	// Those that passed run too, since a later check may need what they build.
	for _, r := range readings {
		second, err := p.run(ctx, on.tree, r.probe, r.reference.Tests, "second run")
		if err != nil {
			return err
		}
		if r.blocks() {
			r.settle(second)
		}
	}
	return nil
}

func (r *reading) settle(second evidence.Result) {
	settled, flaky := evidence.Settle(r.reference, r.result, second)
	again := evidence.Compare(r.reference, settled, r.lenient)
	// A test that vanished from the second run has not passed in it.
	if len(evidence.NotPassed(r.Failing, settled)) > 0 && again.Standing != evidence.Red {
		return
	}
	r.result, r.Comparison, r.flaky = settled, again, evidence.Names(flaky)
	if len(flaky) == 0 && again.Standing != evidence.Red {
		r.flaky = []string{"the whole check"}
	}
}

func (r *reading) record() evidence.CheckRecord {
	return evidence.CheckRecord{
		Name: r.Name, Command: r.Run, Dir: r.Dir, Task: r.own(), Hidden: r.Hidden, Advisory: r.advisory(),
		Mandatory: r.Mandatory && r.lenient.Strict, Result: r.Standing, ExitCode: r.result.ExitCode, FailedBefore: r.reference.Failed() && !r.isNew,
		PerTest: len(r.result.Runners) > 0, Passed: r.result.Count(evidence.Passed), Skipped: r.result.Count(evidence.Skipped),
		Known: append(evidence.Names(r.Known), r.knownBroken()...), Flaky: r.flaky, Replayed: r.replayed, Digest: r.result.Digest,
	}
}

func (r *reading) knownBroken() []string {
	return slices.DeleteFunc(slices.Clone(r.result.Broken), func(suite string) bool { return slices.Contains(r.Broken, suite) })
}
