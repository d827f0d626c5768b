package evidence

import (
	"slices"
	"strconv"
	"strings"
)

// A Standing is what a check's result means for the change that it ran on.
type Standing string

const (
	// Green is a check that passed.
	Green Standing = "passed"
	// Forgiven is a check whose whole failure is explained by tests and suites that failed on the base too.
	Forgiven Standing = "known_failures"
	// StillRed is a check that failed on the base and fails now, with no test results to compare.
	// It is evidence of nothing.
	StillRed Standing = "still_red"
	// Red is a check that the change has to answer for.
	Red Standing = "failed"
)

// Leniency says which failures a comparison may forgive.
type Leniency struct {
	// Strict forgives nothing, as for a task check.
	Strict bool
	// TrustExit lets exit code 0 stand beside failed tests, for commands that expect them.
	TrustExit bool
	// Inherited reports whether a test, in a suite that the base could not load, counts as a known failure. It may be nil.
	Inherited func(Test) bool
	// HasTests reports whether the tree holds tests for a suite. It may be nil.
	HasTests func(suite string) bool
}

func (l Leniency) inherits(base Result, t Test) bool {
	return slices.Contains(base.Broken, t.Suite) && l.Inherited != nil && l.Inherited(t)
}

// A Comparison is a result read against the same check's result on the base.
type Comparison struct {
	Standing Standing
	// Failing and Broken are what the change must answer for; Known failed on the base too.
	Failing, Known []Test
	Broken         []string
	// Added holds the tests that the base did not have.
	Added []Test
	// Vanished holds the tests that ran on the base and did not run now.
	Vanished []Test
	// Silent is set if the base had per-test results and now there are none.
	Silent bool
	// Modified holds tracked files that the check changed, and did not change on the base.
	Modified []string
	// MayBeFlaky is set if all that fails passed on the base, so that a second run could clear it.
	MayBeFlaky bool
}

// Compare reads now against base.
func Compare(base, now Result, lenient Leniency) Comparison {
	var c Comparison
	before := match(base.Tests, now.Tests)
	regressed := 0
	for i, test := range now.Tests {
		old, existed := before.of(i)
		if !existed {
			c.Added = append(c.Added, test)
		}
		if test.Outcome != Failed || lenient.TrustExit && now.ExitCode == 0 {
			continue
		}
		known := existed && old.Outcome == Failed || !existed && (before.replacesFailure(test) || lenient.inherits(base, test))
		if known && !lenient.Strict {
			c.Known = append(c.Known, test)
			continue
		}
		c.Failing = append(c.Failing, test)
		if existed && old.Outcome == Passed {
			regressed++
		}
	}
	if !lenient.TrustExit || now.ExitCode != 0 {
		c.Broken = now.Broken
	}
	if !lenient.Strict {
		c.Broken = without(c.Broken, base.Broken)
	}
	c.Vanished = append(before.vanished(), emptiedSuites(base, now, lenient.HasTests)...)
	for _, test := range now.Unfinished {
		if !slices.Contains(base.Unfinished, test) && !slices.ContainsFunc(c.Vanished, func(t Test) bool { return t.id() == test.id() }) {
			c.Vanished = append(c.Vanished, test)
		}
	}
	c.Silent = len(c.Vanished) > 0 && len(now.Tests) == 0 && len(now.Broken) == 0
	c.Modified = slices.DeleteFunc(without(now.Modified, base.Modified), base.Littered)
	c.Standing = c.standing(base, now, lenient.Strict)
	c.MayBeFlaky = c.Standing == Red && !now.TimedOut && len(c.Modified) == 0 && regressed == len(c.Failing) &&
		(regressed > 0 || base.ExitCode == 0 && !base.Failed() && len(c.Broken) == 0)
	return c
}

func (c Comparison) standing(base, now Result, strict bool) Standing {
	switch {
	case len(c.Failing) > 0 || len(c.Broken) > 0 || len(c.Modified) > 0:
		return Red
	case strict && (now.ExitCode != 0 || now.TimedOut):
		return Red
	case now.TimedOut && !base.TimedOut:
		return Red
	case now.failedNamelessly() && !base.failedNamelessly() && len(base.Broken) == 0:
		return Red
	case now.failedNamelessly() || !strict && len(now.Broken) > 0 && now.Count(Passed) == 0:
		return StillRed
	case len(c.Known) > 0 || !strict && len(now.Broken) > 0:
		return Forgiven
	}
	return Green
}

// Failed reports whether the check failed in any way but finding no tests.
func (r Result) Failed() bool { return r.failedNamelessly() || r.FailedByName() }

// FailedByName reports whether a test or a suite is named as failing.
func (r Result) FailedByName() bool {
	return len(r.Broken) > 0 || slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Outcome == Failed })
}

func (r Result) failedNamelessly() bool {
	return r.TimedOut || r.ExitCode != 0 && (r.Unexplained || !r.NoTests && !r.FailedByName())
}

// Littered reports whether the check left an untracked file at a path, or a directory above it.
func (r Result) Littered(file string) bool {
	return slices.ContainsFunc(r.Litter, func(litter string) bool {
		return file == litter || strings.HasSuffix(litter, "/") && strings.HasPrefix(file, litter)
	})
}

// Count returns the number of tests with an outcome.
func (r Result) Count(outcome Outcome) int {
	n := 0
	for _, test := range r.Tests {
		if test.Outcome == outcome {
			n++
		}
	}
	return n
}

// Ran returns the number of tests that were not skipped.
func (r Result) Ran() int { return len(r.Tests) - r.Count(Skipped) }

// emptiedSuites finds suites that could not even be loaded on the base, and now load but run nothing.
func emptiedSuites(base, now Result, hasTests func(string) bool) []Test {
	var emptied []Test
	for _, suite := range without(base.Broken, now.Broken) {
		ran := slices.ContainsFunc(now.Tests, func(t Test) bool { return t.Suite == suite && t.Outcome != Skipped })
		if !ran && hasTests != nil && hasTests(suite) {
			emptied = append(emptied, Test{Suite: suite, Name: "(all its tests)"})
		}
	}
	return emptied
}

// Settle merges two runs on one tree, the first of which failed in a way that may be flaky.
// An old test is blamed only if it failed both times; those that failed once are returned as flaky.
func Settle(base, first, second Result) (settled Result, flaky []Test) {
	passedOnBase, inFirst := outcomes(base), outcomes(first)
	settled = second
	settled.Tests = slices.Clone(second.Tests)
	for i, test := range settled.Tests {
		earlier := inFirst[test.id()]
		differs := earlier == Failed && test.Outcome == Passed || earlier == Passed && test.Outcome == Failed
		if differs && passedOnBase[test.id()] == Passed {
			settled.Tests[i].Outcome = Passed
			flaky = append(flaky, test)
		}
	}
	if second.FailedByName() && !settled.FailedByName() && !second.failedNamelessly() {
		settled.ExitCode = 0
	}
	return settled, flaky
}

// NotPassed returns those of the tests that no result reports as passed.
func NotPassed(tests []Test, results ...Result) []Test {
	for _, result := range results {
		now := outcomes(result)
		tests = slices.DeleteFunc(slices.Clone(tests), func(t Test) bool { return now[t.id()] == Passed })
	}
	return tests
}

func outcomes(r Result) map[testID]Outcome {
	all := make(map[testID]Outcome, len(r.Tests))
	for _, test := range r.Tests {
		all[test.id()] = test.Outcome
	}
	return all
}

func without(items, drop []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(drop, item) })
}

// Ending says how the command ended, as the end of a sentence about it.
func (r Result) Ending() string {
	if r.TimedOut {
		return "timed out"
	}
	return "exited " + strconv.Itoa(r.ExitCode)
}
