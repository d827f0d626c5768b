// Package evidence holds what checks reported about a Git tree, and the rules for reading it.
//
// A result holds for one tree only. The package is pure: it runs nothing and reads no files.
package evidence

import "bridle/internal/report"

// An Outcome is how one test ended.
type Outcome string

// A test that was expected to fail, or is marked to do, counts as skipped.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// A Test is one named test in a runner's report. Its fields hold no line numbers, durations
// or absolute paths, so the same test is equal in every checkout.
type Test struct {
	// Suite is the package or the test file (relative to the check's directory); it may be empty.
	Suite string `json:"suite,omitempty"`
	// Name is unique within the suite, and does not repeat the file's name or module path.
	Name string `json:"name"`
	// Parent is the Name of the test function that this is a subtest or a parameter set of.
	// The parent is reported too. Groups such as describe blocks and classes are part of Name instead.
	Parent  string  `json:"parent,omitempty"`
	Outcome Outcome `json:"outcome"`
}

// A Result is one run of one check.
type Result struct {
	ExitCode int  `json:"exit_code"`
	TimedOut bool `json:"timed_out,omitempty"`
	// Runners names the test runners or report formats that were recognised, even with no tests.
	// With none, the check has no per-test results.
	Runners []string `json:"runners,omitempty"`
	Tests   []Test   `json:"tests,omitempty"`
	// Broken lists the suites that failed outside any test: build, import and collection errors, crashes.
	Broken []string `json:"broken,omitempty"`
	// Unfinished lists the tests that were running when their process exited 0.
	Unfinished []Test `json:"unfinished,omitempty"`
	// NoTests is set when a runner exited non-zero only because it found no tests.
	NoTests bool `json:"no_tests,omitempty"`
	// Unexplained is set when there is a sign of failure beyond Tests and Broken, such as
	// an exit code that is not the runner's own, or a later step of the command that failed.
	Unexplained bool `json:"unexplained,omitempty"`
	// Modified lists the tracked files that the check changed.
	Modified []string `json:"modified,omitempty"`
	// Litter lists the untracked files, and directories with a closing slash, that were there afterwards.
	Litter []string `json:"litter,omitempty"`
	// Excerpt is the part of the output that explains a failure, as plain text of a few kilobytes.
	Excerpt string `json:"excerpt,omitempty"`
	// Digest is the SHA-256 of the whole output, in hex.
	Digest string `json:"digest"`
	// Verdict is what a check that speaks the JSON protocol said. ExitCode already reflects it.
	Verdict *report.Result `json:"verdict,omitempty"`
}
