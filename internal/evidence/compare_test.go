package evidence

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}

// result reads words such as "+a", "-other:b", "~a/row" (passed, failed, skipped), "!suite" (broken), "?" (unexplained),
// "exit0", "timeout", "notests", ">a" (unfinished), "M:file" (modified) and "L:file" (litter).
func result(words string) Result {
	var r Result
	exitsZero := false
	for word := range strings.FieldsSeq(words) {
		suite, name, found := strings.Cut(word[1:], ":")
		if !found {
			suite, name = "s", suite
		}
		test := Test{Suite: suite, Name: name, Outcome: map[byte]Outcome{'+': Passed, '-': Failed, '~': Skipped}[word[0]]}
		if parent, _, isSubtest := strings.Cut(name, "/"); isSubtest {
			test.Parent = parent
		}
		switch word[0] {
		case '!':
			r.Broken = append(r.Broken, name)
		case '>':
			r.Unfinished = append(r.Unfinished, test)
		case 'M':
			r.Modified = append(r.Modified, name)
		case 'L':
			r.Litter = append(r.Litter, name)
		case '+', '-', '~':
			r.Tests = append(r.Tests, test)
		}
		r.Unexplained, r.TimedOut, r.NoTests = r.Unexplained || word == "?", r.TimedOut || word == "timeout", r.NoTests || word == "notests"
		exitsZero = exitsZero || word == "exit0"
	}
	if !exitsZero && (r.FailedByName() || r.Unexplained || r.TimedOut || r.NoTests) {
		r.ExitCode = 1
	}
	return r
}

func names(tests []Test) string {
	var all []string
	for _, test := range tests {
		all = append(all, test.Name)
	}
	return strings.Join(all, " ")
}

func TestCompare(t *testing.T) {
	strict := Leniency{Strict: true}
	for name, c := range map[string]struct {
		base, now         string
		lenient           Leniency
		want              Standing
		failing, vanished string
		flaky, silent     bool
	}{
		"all pass":                              {base: "+a", now: "+a +b", want: Green},
		"an old failure":                        {base: "+a -b", now: "+a -b", want: Forgiven},
		"an old failure, strictly":              {base: "-b", now: "-b", lenient: strict, want: Red, failing: "b"},
		"a regression beside an old failure":    {base: "+a -b", now: "-a -b", want: Red, failing: "a", flaky: true},
		"a new test that fails":                 {base: "+a", now: "+a -b", want: Red, failing: "b"},
		"a skipped test that now fails":         {base: "~a", now: "-a", want: Red, failing: "a"},
		"an old failure in a renamed file":      {base: "-old:a", now: "-new:a", want: Forgiven},
		"a namesake of an old failure":          {base: "-old:a", now: "-old:a -new:a", want: Red, failing: "a"},
		"a failing row with a varying name":     {base: "-a -a/1", now: "-a -a/2", want: Forgiven},
		"another failing row":                   {base: "-a -a/1", now: "-a -a/1 -a/2", want: Red, failing: "a/2"},
		"more than the old failure":             {base: "-a", now: "-a ?", want: Red},
		"red without names, as before":          {base: "?", now: "?", want: StillRed},
		"red without names, newly":              {base: "", now: "?", want: Red, flaky: true},
		"exit 0 beside a failed test":           {base: "+a", now: "-a exit0", want: Red, failing: "a", flaky: true},
		"exit 0 that is trusted":                {base: "-a", now: "-a exit0", lenient: Leniency{Strict: true, TrustExit: true}, want: Green},
		"exit 0 beside a broken suite":          {base: "+x:a", now: "+x:a !s exit0", want: Red},
		"a broken suite, with the exit trusted": {base: "+x:a", now: "+x:a !s", lenient: Leniency{TrustExit: true}, want: Red},
		"a timeout beside an old failure":       {base: "-a timeout", now: "-a timeout", want: StillRed},
		"no tests yet":                          {base: "notests", now: "notests", want: Green},
		"no tests, strictly":                    {base: "notests", now: "notests", lenient: strict, want: Red},
		"a new timeout":                         {base: "?", now: "timeout", want: Red},
		"an old timeout":                        {base: "timeout", now: "timeout", want: StillRed},
		"a suite that stops loading":            {base: "+a", now: "!s", want: Red, vanished: "a"},
		"an old broken suite, alone":            {base: "!s", now: "!s", want: StillRed},
		"an old broken suite, among others":     {base: "!x +a", now: "!x +a", want: Forgiven},
		"a suite that loads and fails":          {base: "!s", now: "-a", want: Red, failing: "a"},
		"an inherited failure":                  {base: "!s", now: "-a", lenient: Leniency{Inherited: func(Test) bool { return true }}, want: Forgiven},
		"a suite that loads and is empty":       {base: "!s", now: "", lenient: Leniency{HasTests: func(string) bool { return true }}, want: Green, vanished: "(all its tests)", silent: true},
		"an exit in the middle of a test":       {base: "!s", now: "+a >b", want: Green, vanished: "b"},
		"a test that is gone or skipped":        {base: "+a -b +c ~d", now: "~a +c", want: Green, vanished: "a b"},
		"a row that is gone, and one skipped":   {base: "+a +a/1 +a/2", now: "+a ~a/2", want: Green, vanished: "a/2"},
		"no results at all":                     {base: "+a", now: "", want: Green, vanished: "a", silent: true},
		"a rewritten file":                      {base: "M:lock", now: "M:lock M:src", want: Red},
		"files that the base wrote too":         {base: "M:lock L:out/ L:log", now: "M:lock M:out/x M:log", want: Green},
	} {
		got := Compare(result(c.base), result(c.now), c.lenient)
		if got.Standing != c.want || names(got.Failing) != c.failing || names(got.Vanished) != c.vanished || got.MayBeFlaky != c.flaky || got.Silent != c.silent {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAddedTestsAreThoseThatTheBaseLacks(t *testing.T) {
	if got := names(Compare(result("+a +old:b"), result("+a +new:b +c"), Leniency{}).Added); got != "c" {
		t.Errorf("got %q", got)
	}
}

func TestFailed(t *testing.T) {
	for words, want := range map[string]bool{"+a": false, "notests": false, "-a": true, "!s": true, "?": true, "timeout exit0": true} {
		if result(words).Failed() != want {
			t.Errorf("%q: not %t", words, want)
		}
	}
}

func TestRenamedExcusesNoTestThatIsGone(t *testing.T) {
	for name, c := range map[string]struct{ second, later, want string }{
		"its name varies":           {"+a +t2", "+a +t3", "t1"},
		"the work drops it":         {"+a +t2", "+a", ""},
		"the work skips it":         {"+a +t2", "+a ~t3", ""},
		"the base only ran it once": {"+a", "+a +t3", ""},
	} {
		if got := names(Renamed(result("+a +t1"), result(c.second), result(c.later))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSettle(t *testing.T) {
	for name, c := range map[string]struct{ base, first, second, want, flaky string }{
		"fails once":             {"+a", "-a", "+a", "+a", "a"},
		"fails twice":            {"+a", "-a", "-a", "-a", ""},
		"two take turns":         {"+a +b", "-a +b", "+a -b", "+a +b", "a b"},
		"a new test is flaky":    {"+a", "-a +b", "+a -b", "+a -b", "a"},
		"something else is left": {"+a +b", "-a +b", "+a -b ?", "+a +b ?", "a b"},
	} {
		got, flaky := Settle(result(c.base), result(c.first), result(c.second))
		if diff := cmp.Diff(result(c.want), got); diff != "" || names(flaky) != c.flaky {
			t.Errorf("%s: flaky %q\n%s", name, names(flaky), diff)
		}
	}
}

// results draws runs of a few tests, which may share a name across suites.
func results(extras ...string) *rapid.Generator[Result] {
	return rapid.Custom(func(t *rapid.T) Result {
		var words []string
		for _, id := range []string{"s:a", "s:b", "s:c", "x:a", "x:d"} {
			if mark := rapid.SampledFrom([]string{"", "+", "+", "-", "~"}).Draw(t, id); mark != "" {
				words = append(words, mark+id)
			}
		}
		return result(strings.Join(words, " ") + " " + rapid.SampledFrom(append(extras, "")).Draw(t, "extra"))
	})
}

func anyResult() *rapid.Generator[Result] { return results("?", "!x", "timeout", "exit0", "M:f") }

func TestAResultIsNeverHeldAgainstItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := anyResult().Draw(t, "result")
		renamed := r
		renamed.Tests = rapid.Permutation(slices.Clone(r.Tests)).Draw(t, "order")
		for i, test := range renamed.Tests {
			renamed.Tests[i].Suite = strings.Replace(test.Suite, "s", "moved", 1)
		}
		if c := Compare(r, renamed, Leniency{}); c.Standing == Red || len(c.Vanished)+len(c.Added) > 0 {
			t.Fatalf("%+v", c)
		}
	})
}

func TestNoTestThatPassedIsLostUnnoticed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, now := anyResult().Draw(t, "base"), anyResult().Draw(t, "now")
		c := Compare(base, now, Leniency{})
		if c.Standing != Red && len(c.Vanished) == 0 && now.Count(Passed) < base.Count(Passed) {
			t.Fatalf("fewer tests pass, and nothing is said: %+v", c)
		}
		if len(c.Known) > base.Count(Failed) || len(c.Known)+len(c.Failing) != now.Count(Failed) {
			t.Fatalf("the failures do not add up: %+v", c)
		}
	})
}

func TestStrictnessForgivesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, now := anyResult().Draw(t, "base"), anyResult().Draw(t, "now")
		if c := Compare(base, now, Leniency{Strict: true}); now.Failed() && c.Standing != Red {
			t.Fatalf("%+v", c)
		}
	})
}

func TestSettlingClearsOnlyOldTestsThatPassedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, first, second := results().Draw(t, "base"), results().Draw(t, "first"), results().Draw(t, "second")
		before := slices.Clone(second.Tests)
		settled, _ := Settle(base, first, second)
		for i, test := range settled.Tests {
			cleared := before[i].Outcome == Failed && outcomes(base)[test.id()] == Passed && outcomes(first)[test.id()] == Passed
			if (test != before[i]) != cleared {
				t.Fatalf("%v became %s", before[i], test.Outcome)
			}
		}
		if !slices.Equal(before, second.Tests) || settled.Failed() != settled.FailedByName() {
			t.Fatalf("settled as %+v", settled)
		}
	})
}

func TestRanNothing(t *testing.T) {
	for _, c := range []struct {
		command, result string
		want            bool
	}{
		{"go test -run TestNew ./...", "", true}, {"go test -run TestNew ./...", "+a", false}, {"pytest", "~a", true},
		{"go test ./...", "", false}, {"go test -run '^$' ./...", "", false}, {"go test -run X -bench . ./...", "", false}, {"docker run go test -run X", "", false},
	} {
		if got := RanNothing(c.command, result(c.result)); got != c.want {
			t.Errorf("%s with %q: got %t", c.command, c.result, got)
		}
	}
}

func TestDistinctNamesHasATestOfTwoRunnersOnce(t *testing.T) {
	tests := []Test{{Suite: "a.py", Name: "M.test_a"}, {Suite: "a.py", Name: "M::test_a"}, {Suite: "b.py", Name: "M::test_a"}}
	got := strings.Join(DistinctNames(tests, []string{"c.py", "c.py"}), ", ")
	if want := "M.test_a (a.py), M::test_a (b.py), c.py"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
