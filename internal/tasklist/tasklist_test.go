package tasklist

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/fault"
)

// A saving is a way in which an editor writes text to a file.
type saving struct {
	name string
	save func(string) string
}

var savings = []saving{
	{"UTF-8", func(s string) string { return s }},
	{"BOM and CRLF", func(s string) string { return "\ufeff" + crlf(s) }},
	{"CR", func(s string) string { return strings.ReplaceAll(s, "\n", "\r") }},
	{"no final newline", func(s string) string { return strings.TrimSuffix(s, "\n") }},
	{"UTF-16LE", func(s string) string { return wide(binary.LittleEndian, "\ufeff"+crlf(s)) }},
	{"UTF-16BE", func(s string) string { return wide(binary.BigEndian, "\ufeff"+s) }},
	{"UTF-16LE without a BOM", func(s string) string { return wide(binary.LittleEndian, s) }},
}

func crlf(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }

func wide(order binary.AppendByteOrder, s string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestReadings(t *testing.T) {
	for _, c := range []struct{ name, path, text, tasks, note string }{
		{"zero bytes", "feature_list.json", "", "", ""},
		{"empty YAML", "tasks.yaml", "# none yet\ntasks:\n", "", ""},
		{"template", "f.json", `{"_example": {"id": 1, "name": "x"}, "features": []}`, "", ""},
		{"prose", "TODO.md", "Nothing yet.\n", "", "no tasks found"},
		{"JSON by content", "prd.json.example", `{"stories": [{"title": "a"}]}`, "1 pending a", ""},
		{"YAML by content", "TASKS", "tasks:\n  - title: a\n", "1 pending a", ""},
		{"Markdown by content", "TODO", "[link](x)\n\n- [x] a\n", "1 done a", ""},
		{"stray brace", "prd.json", "[{\"title\": \"a\"}]\n}\n", "1 pending a", "line 2: text after"},
		{"names beside tasks", "t.json", `{"features": ["auth"], "tasks": [{"title": "a"}]}`, "1 pending a", ""},
		{"two lists", "t.json", `{"features": [{"name": "a"}], "tasks": [{"title": "b"}]}`, "1 pending a", `"tasks" is not read`},
		{"unknown status", "t.json", `[{"title": "a", "status": "spec_ready"}]`, "1 pending a", `"spec_ready" is read as pending`},
		{"flag over status", "t.json", `[{"title": "a", "status": "done", "passes": false}]`, "1 pending a", "is false although"},
		{"odd flag", "t.json", `[{"title": "a", "passes": "partly"}]`, "1 pending a", "neither true nor false"},
		{"date is no flag", "t.json", `[{"title": "a", "completed": "2026-01-01", "status": "done"}]`, "1 done a", ""},
		{"position taken", "t.json", `[{"title": "a"}, {"id": 1, "title": "b"}]`, "1-2 pending a; 1 pending b", ""},
		{"Windows-1252", "TODO.md", "- [ ] caf\xe9\n", "1 pending café", "Windows-1252"},
		{"no-break spaces", "TODO.md", "-\u00a0[\u00a0]\u00a0a\n", "1 pending a", ""},
		{"no-break space in an id", "plan.md", "### Task\u00a01: a\n", "1 pending a", ""},
		{"loose boxes", "TODO.md", "- [] a\n+ [x ] b\n* [✓] c\n- [x](link) d\n- [!] e\n", "1 pending a; 2 done b; 3 done c; 4 blocked e", ""},
		{"no space", "TODO.md", "- [ ] a\n\n-[ ] b\n", "1 pending a", "line 3: not read as a task"},
		{"indented as code", "TODO.md", "# T\n\n    - [ ] a\n", "", "line 3: not read as a task"},
		{"open fence", "TODO.md", "- [ ] a\n\n```\n- [ ] b\n", "1 pending a", "line 3: this code fence is never closed"},
		{"closed fence", "TODO.md", "- [ ] a\n\n~~~\n- [ ] b\n~~~\n", "1 pending a", ""},
		{"open comment", "TODO.md", "- [ ] a\n\n<!--\n- [ ] b\n", "1 pending a", "line 3: this comment is never closed"},
		{"quote", "TODO.md", "- [ ] a <!-- soon -->\n> - [ ] b\n", "1 pending a", ""},
		{"details", "TODO.md", "<details>\n- [ ] a\n</details>\n", "1 pending a", ""},
		{"under plain bullets", "TODO.md", "- Web\n\t- [ ] a\n\t\t- [ ] step\n\t- [x] b\n", "1 pending a; 2 done b", ""},
		{"title like an id", "TODO.md", "- [ ] T5 support\n- [ ] b\n- [ ] c\n", "1 pending T5 support; 2 pending b; 3 pending c", ""},
		{"numbered groups", "TODO.md", "### 1. Web\n- [ ] a\n- [ ] b\n", "1 pending a; 2 pending b", ""},
		{"numbers restart", "TODO.md", "## A\n1. [ ] a\n## B\n1. [ ] b\n", "1 pending a; 2 pending b", "line 4: repeats an earlier number"},
		{"steps before tasks", "TODO.md", "1. Read this\n\n## Do\n1. [ ] a\n", "1 pending a", "read as prose"},
		{"mention", "tasks.md", "- [ ] T001 a\n- [x] T001 b\n", "T001 pending a", "line 2: repeats an earlier id"},
		{"box without id", "tasks.md", "- [ ] T001 a\n- [ ] b\n", "T001 pending a", "line 2: not read as a task"},
		{"id without box", "tasks.md", "- [x] T001 a\n- T002 b\n- T001 is first\n", "T001 done a", "line 2: not read as a task"},
		{"table disagrees", "tasks.md", "| T001 | a | [x] |\n\n- [ ] T001 a\n", "T001 pending a", "the box counts"},
		{"box in heading", "tasks.md", "### [x] T001 a\n### [ ] T002 b\n", "T001 done a; T002 pending b", ""},
		{"box in a title", "tasks.md", "### T001 Parse [x] boxes\n### T002 Use `a [x]`\n", "T001 pending Parse [x] boxes; T002 pending Use `a [x]`", ""},
		{"tags before the id", "tasks.md", "- [x] [P] [US1] T001 a\n- [ ] T002 b\n", "T001 done a; T002 pending b", ""},
		{"numbered ids", "tasks.md", "1. [ ] **T001** a\n\n## Review\n- [x] b\n- [x] c\n", "T001 pending a", "not read as a task"},
		{"ids after the boxes", "tasks.md", "- [ ] a\n\n## Order\n- T1 first\n- T2 last\n", "1 pending a", "lines 4, 5: not read as a task"},
		{
			"status with a remark", "tasks.md", "| ID | Task | Status |\n|-|-|-|\n| T1 | a | ✅ Done - merged |\n| T2 | b | Completed on 2026-01-02 |\n| T3 | c | ✔️ |\n| T4 | d | Done when merged |\n",
			"T1 done a; T2 done b; T3 done c; T4 pending d", "",
		},
		{"skipped in words", "TODO.md", "- [ ] a (deferred to v2)\n- [ ] b - SKIPPED\n", "1 skipped a (deferred to v2); 2 skipped b - SKIPPED", "lines 1, 2"},
		{"about skipping", "TODO.md", "- [ ] Count SKIPPED tests (deferred loading)\n", "1 pending Count SKIPPED tests (deferred loading)", ""},
		{"dash", "TODO.md", "- [-] a\n", "1 skipped a", "[-] is read as skipped"},
		{"dash in Kiro", ".kiro/specs/a/tasks.md", "- [-] 1. a\n", "1 pending a", "work in progress"},
	} {
		t.Run(c.name, func(t *testing.T) {
			list := mustParse(t, c.path, c.text)
			notes := strings.Join(list.Notes, "\n")
			if got := summary(list); got != c.tasks || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("read %q with notes %q\nwant %q with %q", got, notes, c.tasks, c.note)
			}
		})
	}
}

func TestBadInputNamesLineCauseAndWayOut(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, c := range []struct{ path, text, want string }{
		{"a.json", "[\n{\"title\": \"a\"}\n{\"title\": \"b\"}]", "a.json:3: not valid JSON: no comma"},
		{"a.json", "[\n{\"title\": \"a\n\"}]", "a.json:2: not valid JSON: a string is not closed"},
		{"a.json", "[\n{\"title\": \"a\"},\n", "a.json:2: not valid JSON: the file ends too soon"},
		{"a.json", "[\n{'title': 1}]", "a.json:2: not valid JSON: wrong kind of quotes"},
		{"a.json", "[\n{\"passes\": False}]", "a.json:2: not valid JSON: invalid literal: False"},
		{"a.json", "```json\n[]\n```", "a.json:1: the list is wrapped in a Markdown code fence"},
		{"a.json", "[]\n[{\"title\": \"b\"}]", "a.json:2: not valid JSON: more data"},
		{"a.json", "[{\"id\": 1},\n{\"id\": \"1\"}]", `a.json:2: id "1" is already used on line 1`},
		{"a.json", "[\n\"a\"]", "a.json:2: this entry is not a task"},
		{"a.json", "[\n{\"passes\": false}]", "a.json:2: this task has no title"},
		{"a.json", `{"name": "a package"}`, "a.json:1: no list of tasks"},
		{"a.json", "{\n\"tasks\": 3}", `a.json:2: "tasks" is not a list`},
		{"a.json", strings.Repeat("[", 1<<16), "a.json:1: nested more than"},
		{"a.yaml", "tasks:\n  - title: a: b\n", "a.yaml:2: not valid YAML"},
		{"a.yaml", "tasks:\n  - title: *a\n", "a.yaml:2: not valid YAML: no anchor"},
		{"a.yaml", "tasks: []\n---\ntasks: []\n", "a.yaml:3: a second YAML document"},
		{"a.yaml", strings.Repeat("[", 1000), "a.yaml:1: nested more than"},
		{"a.yaml", bomb, "aliases stand for more than"},
		{"a.md", nested(150) + strings.Repeat("\n", 500_000), "a.md:101: nested more than"},
		{"a.md", nested(90) + "lazy\n" + strings.Repeat("\n", 500_000), "a.md:8699: too many blank lines"},
		{"a.md", strings.Repeat("> - ", 1000) + "a", "a.md:1: nested more than"},
		{"a.md", "- [ ] a\n<<<<<<< HEAD\n- [ ] b\n=======\n- [x] b\n>>>>>>> x\n", "a.md:2: unresolved merge conflict"},
		{"a.md", "PK\x03\x04\n\x00", "a.md:2: holds a NUL byte"},
		{"a.md", strings.Repeat("a", MaxSize+1), "a.md: larger than the 20 MB"},
	} {
		_, err := Parse(c.path, []byte(c.text))
		f, ok := errors.AsType[*fault.Error](err)
		if !ok || f.Kind != fault.BadInput || f.WayOut == "" || !strings.Contains(f.Error(), c.want) || strings.Contains(f.Error(), "\n") {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}

func TestMarkdownDependencies(t *testing.T) {
	const others = "- [ ] T001 a\n- [ ] T002 b\n- [ ] T002a c\n- [ ] T015 d\n- [ ] T016 e"
	for _, c := range []struct{ text, want, note string }{
		{" (depends on T001, T002)", "T001 T002", ""},
		{", which depends on T002. See T015", "T002", ""},
		{" (after 3 retries)", "", ""},
		{" (depends on 1 and 2)", "T001 T002", ""},
		{" (after T015)", "T015", ""},
		{" that depends on 2 libraries", "", ""},
		{" for `depends on T001`", "", ""},
		{"\n  - Depends on: T15 and T016", "T015", ""},
		{"\n  - **Dependencies:** T002–T015", "T002 T002a T015", ""},
		{"\n  - Depends on: T001 through T002", "T001 T002", ""},
		{"\n  - Depends on: Tasks 1, 15 | Estimate: 2 days", "T001 T015", ""},
		{"\n  - Depends on: `T001` (not T002)", "T001", ""},
		{"\n  Depends on: T002", "T002", ""},
		{"\n  - Depends on:\n    - T001\n    - T015\n  - Unlike T002", "T001 T015", ""},
		{"\n  - Depends on: None (runs beside T001)", "", ""},
		{"\n  - Depends on: React 2", "", "names no task"},
		{"\n  - **Depends On**: All tasks", "T001 T002 T002a T015", ""},
		{"\n  - Depends on: All UI tasks", "", "names no task"},
		{"\n  - Depends on: T001, T099", "T001", `line 6: dependency "T099" matches no task`},
	} {
		list := mustParse(t, "tasks.md", others+c.text)
		got, notes := strings.Join(list.Tasks[4].DependsOn, " "), strings.Join(list.Notes, "\n")
		if got != c.want || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%q: got %q with notes %q, want %q with %q", c.text, got, notes, c.want, c.note)
		}
	}
}

func TestUnknownJSONDependenciesAreKept(t *testing.T) {
	list := mustParse(t, "a.json", `[{"id": 1, "dependencies": [7, "x", 7]}, {"id": 2, "dependsOn": "None"}, {"id": 3, "deps": "1, 2"}]`)
	got := [][]string{list.Tasks[0].DependsOn, list.Tasks[1].DependsOn, list.Tasks[2].DependsOn}
	if diff := cmp.Diff([][]string{{"7", "x"}, nil, {"1", "2"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyCommandsBecomeChecks(t *testing.T) {
	for text, want := range map[string]string{
		"\n  - **Check**: `ls | wc -l`":                  "ls | wc -l",
		"\n  - Check: `grep a\u00a0b f`":                 "grep a\u00a0b f",
		" (Check: `make a`)":                             "make a",
		"\n  Check: `cd web; make`\n  - Check: `make b`": "( cd web; make ) && make b",
		"\n  - Check: `a # why`, `b`.":                   "( a # why\n) && b",
		"\n  - Check: ``echo `date` ``":                  "echo `date`",
		"\n  - Check: `Parse` returns nil":               "",
		"\n  - Check: that it works":                     "",
		"\n  - Spell check: `aspell`":                    "",
		"\n  - [ ] Check: `rm x`":                        "",
		"\n  ```\n  Check: `rm x`\n  ```":                "",
	} {
		if got := mustParse(t, "TODO.md", "- [ ] a"+text).Tasks[0].Check; got != want {
			t.Errorf("%q: check is %q, want %q", text, got, want)
		}
	}
}

func TestPhaseHeadings(t *testing.T) {
	for heading, want := range map[string]string{
		"## Phase 3.1: Setup":                    "phase",
		"## 🚀 **Wave 2**":                        "phase",
		"## Phase N: Polish":                     "phase",
		"Phase 1\n---":                           "phase",
		"## Phase 2: Foundation (needed by US3)": "phase",
		"## Phase 3: US1 — Lend":                 "story",
		"## Phase 4 - User Story 2":              "story",
		"## Phase Dependencies":                  "",
		"## 1. Lending":                          "",
	} {
		got := ""
		if phase := mustParse(t, "tasks.md", heading+"\n- [ ] T001 a\n").Tasks[0].Phase; phase.Story {
			got = "story"
		} else if phase.Number > 0 {
			got = "phase"
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", heading, got, want)
		}
	}
}

func nested(levels int) string {
	var list strings.Builder
	for level := range levels {
		list.WriteString(strings.Repeat("  ", level) + "- [ ] a\n")
	}
	return list.String()
}
