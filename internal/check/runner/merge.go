package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"bridle/internal/evidence"
)

// merge makes one result, in a fixed order, of all the runs in a command.
func merge(reports []*report, exit int) (evidence.Result, []Failure) {
	result := evidence.Result{ExitCode: exit}
	var broken []Failure
	for _, r := range reports {
		result.Runners = append(result.Runners, r.runner)
		broken = append(broken, r.broken...)
		result.Unfinished = append(result.Unfinished, r.unfinished...)
	}
	for _, f := range broken {
		result.Broken = append(result.Broken, f.Suite)
	}
	slices.Sort(result.Runners)
	slices.Sort(result.Broken)
	result.Runners, result.Broken = slices.Compact(result.Runners), slices.Compact(result.Broken)

	entries := mergeTests(reports, exit == 0)
	failsThroughChild := map[identity]bool{}
	for _, e := range entries {
		result.Tests = append(result.Tests, e.Test)
		if e.Outcome == evidence.Failed {
			failsThroughChild[identity{e.Suite, e.Parent}] = true
		}
	}
	failures := slices.Compact(broken)
	for _, e := range entries {
		redundant := failsThroughChild[identify(e.Test)] && strings.TrimSpace(e.message) == ""
		if e.Outcome == evidence.Failed && !redundant {
			failures = append(failures, Failure{e.Suite, e.Name, e.message})
		}
	}
	return result, failures
}

// mergeTests gives a test that ran more than once its worst outcome, unless the command
// succeeded: then an earlier failure was retried. It adds the parents that runners leave out.
func mergeTests(reports []*report, succeeded bool) []entry {
	merged := map[identity]entry{}
	for _, r := range reports {
		for _, e := range r.tests {
			earlier, ok := merged[identify(e.Test)]
			if !ok || weight(e.Outcome) > weight(earlier.Outcome) || succeeded && e.Outcome == evidence.Passed {
				merged[identify(e.Test)] = e
			}
		}
	}
	implied := map[identity]entry{}
	for _, e := range merged {
		parent := identity{e.Suite, e.Parent}
		if _, reported := merged[parent]; e.Parent != "" && !reported && weight(e.Outcome) > weight(implied[parent].Outcome) {
			implied[parent] = entry{Test: evidence.Test{Suite: e.Suite, Name: e.Parent, Outcome: e.Outcome}}
		}
	}
	entries := slices.AppendSeq(slices.Collect(maps.Values(merged)), maps.Values(implied))
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.Suite, b.Suite), cmp.Compare(a.Name, b.Name)) })
	return entries
}

func weight(o evidence.Outcome) int {
	return slices.Index([]evidence.Outcome{evidence.Skipped, evidence.Passed, evidence.Failed}, o)
}
