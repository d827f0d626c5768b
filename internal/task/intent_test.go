package task

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWritesFailingTests(t *testing.T) {
	for _, c := range []struct {
		task Task
		want bool
	}{
		{Task{Title: "Write failing tests for lending"}, true},
		{Task{Title: "Add a contract test for POST /loans (must fail)"}, true},
		{Task{Title: "Failing unit tests for the parser"}, true},
		{Task{Title: "Contract test in tests/loans.py", Section: "Write these tests FIRST, ensure they FAIL before implementation"}, true},
		{Task{Title: "Add loan tests", Criteria: []string{"They should fail until T5"}}, true},
		{Task{Title: "Add loan tests"}, false},
		{Task{Title: "Fix the failing tests"}, false},
		{Task{Title: "Make the tests pass", Section: "Tests first"}, false},
		{Task{Title: "Add a test that a login should fail with a wrong password"}, false},
		{Task{Title: "Store loans", Section: "Tests first"}, false},
	} {
		if got := c.task.WritesFailingTests(); got != c.want {
			t.Errorf("%q: got %t", c.task.Title, got)
		}
	}
}

func TestNeedsPerson(t *testing.T) {
	for title, want := range map[string]bool{
		"Check the printout (manual)": true, "[HUMAN] Sign the release": true, "Manually verify the layout": true,
		"Manual QA of the form": true, "Manual: plug it in": true,
		"Write the user manual": false, "Manual override for fines": false, "Add a person to a loan": false, "Let staff manually verify loans": false,
	} {
		if got := (&Task{Title: title}).NeedsPerson(); got != want {
			t.Errorf("%q: got %t", title, got)
		}
	}
}

func TestIntentIgnoresCaseAndNeverExcusesAFix(t *testing.T) {
	word := rapid.SampledFrom([]string{"write", "add", "failing", "tests", "first", "must", "fail", "they", "(red)", "(manual)", "loans", "é"})
	rapid.Check(t, func(t *rapid.T) {
		title := strings.Join(rapid.SliceOfN(word, 1, 6).Draw(t, "words"), " ")
		lower, upper := &Task{Title: title}, &Task{Title: strings.ToUpper(title)}
		if lower.WritesFailingTests() != upper.WritesFailingTests() || lower.NeedsPerson() != upper.NeedsPerson() {
			t.Fatalf("%q is read differently in capitals", title)
		}
		if (&Task{Title: "Fix " + title, Description: title}).WritesFailingTests() {
			t.Fatalf("a fix of %q may land failing tests", title)
		}
	})
}
