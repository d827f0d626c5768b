package workflow

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

func sampleFacts() Facts {
	metadata := jsonval.Value(`{"words": 500, "text": "12", "status": "needs review", "odd": "a && (b)", "on": true, "tags": ["x", 1], "none": null}`)
	return Facts{
		Outcome: WarningOnly,
		Results: []report.Result{{Check: "size", Score: "0.1"}, {Check: "size", Passed: true, Score: "0.5", Metadata: metadata.Object()}},
		State:   ReadState(`{"completed": ["draft", "7"], "artifacts": {"noted": {"by": "hand"}}, "mine": {"n": 2}}`),
		Exists:  func(name string) bool { return name == "docs/guide.md" },
	}
}

func TestConditions(t *testing.T) {
	for want, sources := range map[bool][]string{
		true: {
			"", "always", "true", "passed", "warning_only", "!failed", "!!passed", "false && false || true", "!(passed && failed)",
			"state.completed contains draft", "state.completed contains 'draft'", "state.completed contains 7", "state.mine.n == 2",
			"artifact.noted.exists", "artifacts.docs/guide.md.exists", "artifacts.docs/guide.md.exists == true", "artifacts.noted.by == hand",
			"outcome == warning_only", "user_decision == null", "checks.size.passed", "checks.size.passed == TRUE", "checks.size.score > 0.25",
			"checks.size.metadata.words>=500", "checks.size.metadata.words == '500'", "checks.size.metadata.text > 9", "checks.size.metadata.text < '9'",
			"checks.size.metadata.on == 1", "checks.size.metadata.status == needs review", "(checks.size.metadata.status == needs review) && passed",
			`checks.size.metadata.odd == "a && (b)"`, "checks.size.metadata.missing == null", "checks.size.metadata.missing != x",
			"checks.size.metadata.tags contains x", "checks.size.metadata.tags != x",
		},
		false: {
			"false", "failed", "user.approved", "user.rejected", "false && (false || true)", "!passed || failed",
			"state.completed contains dra", "state.status contains running", "artifact.other.exists", "outcome == passed",
			"checks.size.metadata.status != 1", "checks.size.metadata.missing != 1", "checks.size.metadata.missing < 'a'",
			"checks.size.metadata.none >= null", "checks.size.metadata.tags contains 1", "checks.size.metadata.tags.0 == x", "checks.other.passed",
		},
	} {
		for _, source := range sources {
			if c, err := parseCondition(source); err != nil || c.Holds(sampleFacts()) != want {
				t.Errorf("%q is not %v (%v)", source, want, err)
			}
		}
	}
}

func TestConditionErrors(t *testing.T) {
	for source, want := range map[string]string{
		"passsed":                        "Did you mean 'passed'?",
		"passed && user.aproved":         "column 11: unknown condition 'user.aproved'. Did you mean 'user.approved'?",
		"check.size.passed == true":      "Did you mean 'checks'?",
		"checks.size.metdata.n > 1":      "Did you mean 'metadata'?",
		"outcome == faild":               "Did you mean 'failed'?",
		"artifact.notes.exist":           "artifact.<name>.exists",
		"passed and always":              "column 8",
		"state.n == 1 and passed":        "Join tests with &&",
		"state.n === 1":                  "expected one value",
		"state.n = 1":                    "column 9",
		"(passed":                        "expected ')'",
		"passed ||":                      "expected a word",
		"state.status == 'open":          "not closed",
		strings.Repeat("(", 100_000):     "longer than",
		"state.completed contanis draft": "found 'contanis",
	} {
		if _, err := parseCondition(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", source, err, want)
		}
	}
}

// formula draws a condition with only the parentheses that precedence needs, and its value.
func formula(t *rapid.T, depth, binds int) (string, bool) {
	kind := rapid.IntRange(0, min(depth, 1)*3).Draw(t, "kind")
	if kind == 0 {
		value := rapid.Bool().Draw(t, "value")
		return map[bool]string{true: "checks.size.metadata.status == needs review", false: "failed"}[value], value
	}
	left, l := formula(t, depth-1, kind)
	right, r := formula(t, depth-1, kind)
	source, value := []string{left + " || " + right, left + "&&" + right, "!" + left}[kind-1], []bool{l || r, l && r, !l}[kind-1]
	if kind < binds {
		source = "(" + source + ")"
	}
	return source, value
}

func TestPrecedence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, want := formula(t, 4, 0)
		if c, err := parseCondition(source); err != nil || c.Holds(sampleFacts()) != want {
			t.Fatalf("%q is not %v (%v)", source, want, err)
		}
	})
}

func FuzzCondition(f *testing.F) {
	for _, seed := range []string{"!(passed || checks.size.score >= 0.5) && state.completed contains 'a'", "artifact.a.exists", "state.x < é)", "state.a == 1e999."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		c, err := parseCondition(source)
		if err != nil {
			if at, ok := errors.AsType[*ConditionError](err); !ok || at.Column < 1 || at.Column > len(source)+1 {
				t.Fatalf("%q gave %v", source, err)
			}
			return
		}
		value := c.Holds(sampleFacts())
		// Bare text may hold a lone parenthesis, which means something else inside a pair.
		if negated, err := parseCondition("!(" + c.String() + ")"); err == nil && !strings.ContainsAny(source, "()") && negated.Holds(sampleFacts()) == value {
			t.Fatalf("%q and its negation are both %v", source, value)
		}
	})
}
