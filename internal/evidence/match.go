package evidence

import (
	"slices"
	"strings"
)

type testID struct{ suite, name string }

func (t Test) id() testID { return testID{t.Suite, t.Name} }

// String returns the test's name as messages show it.
func (t Test) String() string {
	if t.Suite == "" {
		return t.Name
	}
	return t.Name + " (" + t.Suite + ")"
}

// Names returns the names of tests as messages show them.
func Names(tests []Test) []string {
	var names []string
	for _, test := range tests {
		names = append(names, test.String())
	}
	return names
}

// DistinctNames names tests and then suites, each once, even where two runners reported it and spell it differently.
func DistinctNames(tests []Test, suites []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(append(Names(tests), suites...), func(name string) bool {
		key := strings.ReplaceAll(name, "::", ".")
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// Renamed returns the tests of a result that a second run on the same tree has under other names,
// provided that a later result runs as many tests in their suite.
func Renamed(first, second, later Result) []Test {
	ran := func(r Result) map[string]int {
		count := map[string]int{}
		for _, test := range r.Tests {
			if test.Outcome != Skipped {
				count[test.Suite]++
			}
		}
		return count
	}
	inFirst, inSecond, inLater := ran(first), ran(second), ran(later)
	return slices.DeleteFunc(match(first.Tests, second.Tests).vanished(), func(t Test) bool {
		return inSecond[t.Suite] != inFirst[t.Suite] || inLater[t.Suite] < inFirst[t.Suite]
	})
}

// A matching pairs each test with the same test on the base: first by suite and name, then,
// among those left over, by name alone, which follows a test into a renamed file.
type matching struct {
	base, now []Test
	// baseOf maps an index of now to one of base, and nowOf the other way.
	baseOf, nowOf map[int]int
	// lostFailures holds the parents that had a failing subtest whose name is gone.
	lostFailures map[testID]bool
}

func match(base, now []Test) matching {
	m := matching{base: base, now: now, baseOf: map[int]int{}, nowOf: map[int]int{}, lostFailures: map[testID]bool{}}
	m.pair(Test.id)
	m.pair(func(t Test) testID { return testID{name: t.Name} })
	for i, test := range base {
		if _, found := m.nowOf[i]; !found && test.Parent != "" && test.Outcome == Failed {
			m.lostFailures[testID{test.Suite, test.Parent}] = true
		}
	}
	return m
}

func (m matching) pair(key func(Test) testID) {
	free := map[testID][]int{}
	for i, test := range m.base {
		if _, taken := m.nowOf[i]; !taken {
			free[key(test)] = append(free[key(test)], i)
		}
	}
	for i, test := range m.now {
		if _, taken := m.baseOf[i]; !taken && len(free[key(test)]) > 0 {
			old := free[key(test)][0]
			free[key(test)] = free[key(test)][1:]
			m.baseOf[i], m.nowOf[old] = old, i
		}
	}
}

func (m matching) of(i int) (Test, bool) {
	if old, ok := m.baseOf[i]; ok {
		return m.base[old], true
	}
	return Test{}, false
}

// replacesFailure reports whether a subtest stands in for a failing one whose name varies from run to run.
func (m matching) replacesFailure(t Test) bool {
	return t.Parent != "" && m.lostFailures[testID{t.Suite, t.Parent}]
}

// vanished returns the tests that no longer run. Subtest names come from data and may change,
// so a missing subtest counts under its parent; one that is now skipped counts by itself.
func (m matching) vanished() []Test {
	var gone []Test
	for i, test := range m.base {
		at, found := m.nowOf[i]
		if test.Outcome != Skipped && (found && m.now[at].Outcome == Skipped || !found && test.Parent == "") {
			gone = append(gone, test)
		}
	}
	return gone
}
