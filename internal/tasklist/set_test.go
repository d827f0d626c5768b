package tasklist

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSet(t *testing.T) {
	tick, gates := Mark{Done: true}, Mark{Done: true, Gates: &Gates{TestFile: "a&b_test.go"}}
	const all = `"test_file": "a&b_test.go", "test_fails_before": true, "test_passes_after": true`
	for _, c := range []struct {
		name, path, text string
		mark             Mark
		want             string
	}{
		{"quoted flag", "a.json", `[{"id": 1, "passes": "false"}]`, tick, `[{"id": 1, "passes": "true"}]`},
		{
			"another row's date", "tasks.md", "| ID | Status |\n|-|-|\n| T1 | Todo |\n| T2 | Done 2026-01-02 |\n", tick,
			"| ID | Status |\n|-|-|\n| T1 | Done |\n| T2 | Done 2026-01-02 |\n",
		},
		{"null flag", "a.json", `[{"id": 1, "passes": null}]`, tick, `[{"id": 1, "passes": true}]`},
		{"repeated key", "a.json", `[{"id": 1, "passes": false, "passes": false}]`, tick, `[{"id": 1, "passes": false, "passes": true}]`},
		{"no mark yet", "a.json", "[{\r\n\t\"id\": 1\r\n}]", tick, "[{\r\n\t\"id\": 1,\r\n\t\"passes\": true\r\n}]"},
		{"word's case", "a.json", `[{"id": 1, "status": "TODO"}]`, tick, `[{"id": 1, "status": "DONE"}]`},
		{"file's pending word", "a.json", `[{"id": 1, "status": "done"}, {"id": 2, "status": "todo"}]`, Mark{}, `[{"id": 1, "status": "todo"}, {"id": 2, "status": "todo"}]`},
		{"reopen", "issues.json", `{"issues": [{"id": 1, "status": "closed"}]}`, Mark{}, `{"issues": [{"id": 1, "status": "open"}]}`},
		{"gates unused", "a.json", `[{"id": 1, "passes": false}]`, gates, `[{"id": 1, "passes": true}]`},
		{"gates in a PRD", "prd.json", `[{"id": 1, "passes": false, "test_fails_before": false}]`, gates, `[{"id": 1, "passes": true, "test_fails_before": false}]`},
		{"file only", "a.json", `[{"id": 1, "passes": false, "test_file": null}]`, gates, `[{"id": 1, "passes": true, "test_file": "a&b_test.go"}]`},
		{
			"gates in another entry", "a.json", `[{"id": 1, "passes": false}, {"id": 2, "test_fails_before": true}]`, gates,
			`[{"id": 1, "passes": true, ` + all + `}, {"id": 2, "test_fails_before": true}]`,
		},
		{
			"gates in the rules", "a.json", `{"_rules": ["set test_passes_after"], "features": [{"id": 1, "passes": false}]}`, gates,
			`{"_rules": ["set test_passes_after"], "features": [{"id": 1, "passes": true, ` + all + `}]}`,
		},
		{
			"gates in issues", "issues.json", `{"issues": [{"id": 1, "status": "open", "test_fails_before": false}]}`, gates,
			`{"issues": [{"id": 1, "status": "closed", "test_fails_before": true, "regression_test_file": "a&b_test.go", "test_passes_after": true}]}`,
		},
		{"YAML key after", "tasks.yml", "- title: a # c\n- title: b\n", tick, "- title: a # c\n  status: done\n- title: b\n"},
		{"YAML key before", "tasks.yml", "- title: >\n    a\n", tick, "- status: done\n  title: >\n    a\n"},
		{"YAML without a value", "tasks.yml", "- status: # c\n  title: a\n", tick, "- status: done # c\n  title: a\n"},
		{"YAML value below", "tasks.yml", "- title: a\n  status:\n    todo\n", tick, "- title: a\n  status:\n    done\n"},
		{"YAML flow", "tasks.yml", `[{title: "é status: x", "done": no}]`, tick, `[{title: "é status: x", "done": yes}]`},
		{"YAML alias", "tasks.yml", "s: &s todo\ntasks:\n- id: 1\n  status: *s\n", tick, "s: &s todo\ntasks:\n- id: 1\n  status: done\n"},
		{
			"YAML merge", "tasks.yml", "d: &d {status: todo}\ntasks:\n- <<: *d\n  id: 1\n", tick,
			"d: &d {status: todo}\ntasks:\n- <<: *d\n  id: 1\n  status: done\n",
		},
		{"legacy bytes", "TODO.md", "caf\xe9\r\n\n- [ ] a\r", tick, "caf\xe9\r\n\n- [x] a\r"},
		{"first box of a numbered list", "tasks.md", "1. T001 a\n2. T002 b", tick, "1. [x] T001 a\n2. T002 b"},
		{"empty box", "TODO.md", "- [] a", tick, "- [x] a"},
		{"closed heading", "tasks.md", "## T001 a ##\n", tick, "## T001 a ✅ ##\n"},
		{"untick a heading", "tasks.md", "## ✅ T001 a\n- [x] b\n", Mark{}, "## T001 a\n- [ ] b\n"},
		{"box in a table", "tasks.md", "T001 | a | [ ]\n", tick, "T001 | a | [x]\n"},
		{"untick a row", "tasks.md", "| T001 | a | [D] |\n", Mark{}, "| T001 | a | |\n"},
		{"skipped stays skipped", "TODO.md", "- [~] a", Mark{}, "- [~] a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := mustParse(t, c.path, c.text).Tasks[0]
			got := mustSet(t, c.path, c.text, target, c.mark)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
			if again := mustSet(t, c.path, got, target, c.mark); again != got {
				t.Errorf("a second call gives %q", again)
			}
		})
	}
}

func TestSetRefusesToChangeAnotherTask(t *testing.T) {
	const text = "- &first {title: a, status: todo}\n- {<<: *first, title: b}\n"
	out, err := Set("tasks.yaml", []byte(text), mustParse(t, "tasks.yaml", text).Tasks[0], Mark{Done: true})
	if err == nil || !strings.Contains(err.Error(), "tasks.yaml:1: task \"1\" cannot be marked") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestSetFindsTheTaskAfterAnEdit(t *testing.T) {
	for _, c := range []struct {
		name, before string
		index        int
		after, want  string
	}{
		{"moved", "- [ ] a\n- [ ] b", 0, "- [ ] new\n- [ ] a", "- [ ] new\n- [x] a"},
		{"renumbered", "- [ ] T001 a", 0, "- [ ] T001 new\n- [ ] T002 a", "- [ ] T001 new\n- [x] T002 a"},
		{"reworded", "- [ ] T001 a", 0, "- [ ] T001 b", "- [x] T001 b"},
		{"same title", "- [ ] T001 a\n- [ ] T002 a", 1, "- [ ] T002 a\n- [ ] T001 a", "- [x] T002 a\n- [ ] T001 a"},
		{"same title, no ids", "- [ ] a\n- [ ] a", 1, "- [ ] b\n- [ ] a\n- [ ] a", "- [ ] b\n- [ ] a\n- [x] a"},
		{"same title, other section", "## B\n- [ ] a", 0, "## A\n- [ ] a\n## B\n- [ ] a", "## A\n- [ ] a\n## B\n- [x] a"},
		{"only its position is left", "- [ ] a\n- [ ] b", 0, "- [ ] b", ""},
		{"only its number is left", "1. [ ] a\n2. [ ] b", 0, "1. [ ] b", ""},
		{"its id is now a position", "- [ ] 1. a", 0, "- [ ] b", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := mustParse(t, "TODO.md", c.before).Tasks[c.index]
			got, err := Set("TODO.md", []byte(c.after), target, Mark{Done: true})
			_, found := mustParse(t, "TODO.md", c.after).Find(target)
			if gone := c.want == ""; string(got) != c.want || errors.Is(err, ErrTaskGone) != gone || found == gone {
				t.Errorf("got %q, %v, found %t; want %q", got, err, found, c.want)
			}
		})
	}
}

func TestKeysAreOneWordAndSurviveEdits(t *testing.T) {
	const entries = `{"id": "US-1"}, {"id": "a b\n#c"}, {"title": "x"}, {"title": "x"}]`
	before, after := mustParse(t, "a.json", "["+entries), mustParse(t, "a.json", `[{"title": "new"}, `+entries)
	for i, want := range []string{"US-1", "id-" + digest("a b #c"), digest("x"), digest("x") + "-2"} {
		if before.Tasks[i].Key != want || after.Tasks[i+1].Key != want {
			t.Errorf("key %q became %q, want %q", before.Tasks[i].Key, after.Tasks[i+1].Key, want)
		}
	}
}
