package report

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/jsonval"
)

func TestVerdicts(t *testing.T) {
	for _, tc := range []struct {
		name, declared, stdout string
		exit                   int
		passed                 bool
		severity               Severity
	}{
		{"pass", "", `{"passed": true}`, 0, true, Error},
		{"byte order mark and space", "", "\uFEFF {\"passed\": true}\r\n", 0, true, Error},
		{"one", "", `{"passed": 1}`, 0, true, Error},
		{"pass with a bad exit code", "", `{"passed": true}`, 3, false, Error},
		{"the word false", "", `{"passed": "false"}`, 0, false, Error},
		{"a list", "", `{"passed": [false]}`, 0, false, Error},
		{"absent", "", `{}`, 0, false, Error},
		{"two objects", "", `{"passed": true}{"passed": true}`, 0, false, Error},
		{"bad bytes in a string", "", "{\"passed\": true, \"summary\": \"\xff\"}", 0, false, Error},
		{"declared severity wins", "error", `{"severity": "info"}`, 0, false, Error},
		{"own severity when none is declared", "", `{"severity": "warning"}`, 0, false, Warning},
		{"unknown severity blocks", "", `{"severity": "critical"}`, 0, false, Error},
		{"unknown declared severity blocks", "fatal", `{"severity": "info"}`, 0, false, Error},
		{"silence keeps the declared severity", "warning", "", 0, false, Warning},
	} {
		got := Read("c", tc.declared, Output{Stdout: tc.stdout, ExitCode: tc.exit})
		if got.Passed != tc.passed || got.Severity != tc.severity {
			t.Errorf("%s: passed %v with severity %s, want %v with %s", tc.name, got.Passed, got.Severity, tc.passed, tc.severity)
		}
	}
}

func TestPythonsNonFiniteNumbersAreNull(t *testing.T) {
	got := Read("c", "", Output{Stdout: `{"passed": true, "summary": "\" NaN", "score": NaN, "metadata": {"low": -Infinity}}`})
	if !got.Passed || got.Summary != `" NaN` || got.Score != "null" || got.Metadata.Get("low") != "null" {
		t.Errorf("got %+v", got)
	}
	if Read("c", "", Output{Stdout: `{"passed": NaN}`}).Passed {
		t.Error("NaN passed")
	}
}

func TestStreamsAreCutToTheirLastCharacters(t *testing.T) {
	got := Read("c", "", Output{Stdout: `{}`, Stderr: "start" + strings.Repeat("é", 2000)})
	if tail := got.Metadata.Get("stderr_tail").Text(); tail != strings.Repeat("é", 2000) {
		t.Errorf("the tail has %d characters and starts %.9q", utf8.RuneCountInString(tail), tail)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"passed": true, "score": 1.0, "metadata": {"command": 1}}`, "log", 0)
	f.Add(`{"passed": "false", "reasons": [1, null, {"line": [], "evidence": {"a": "\u00e9"}}]}`, "\xff", 1)
	f.Add("[]", "", 0)
	f.Fuzz(func(t *testing.T, stdout, stderr string, exit int) {
		result := Read("c", "error", Output{Command: []string{"x"}, Stdout: stdout, Stderr: stderr, ExitCode: exit})
		if result.Passed && (exit != 0 || !strings.ContainsAny(stdout, "{")) || !result.Passed && !result.Blocks() {
			t.Fatalf("verdict %+v for exit code %d", result, exit)
		}
		file := jsonval.Document(New(Header{}, time.Time{}, []Result{result}))
		if !json.Valid(file) || !utf8.Valid(file) {
			t.Fatalf("the report is not JSON: %q", file)
		}
		page := Paginate(jsonval.Value(file).Object(), "", Query{Size: 1})
		if page.TotalItems != max(len(result.Reasons), 1) || strings.Contains(page.Text(Query{}, "", "")+Brief([]Result{result}), "\x1b") {
			t.Fatalf("page %+v of %s", page, file)
		}
	})
}

func TestSlug(t *testing.T) {
	for id, want := range map[string]string{"Release Notes_2.4!": "release-notes-2-4", "--": "task", "../é": "task"} {
		if got := Slug(id); got != want {
			t.Errorf("Slug(%q) = %q, want %q", id, got, want)
		}
	}
}

func TestGradeCountsOnlyWhatWasAsked(t *testing.T) {
	asked := ReadChecklist("# Tone\r\n- [ ] item_id: tone\r\n  Criterion: Calm\r\n    throughout.\r\n- [ ] Has a title\r\n- [ ] item_id: links\r\n")
	if diff := cmp.Diff([]Criterion{{ID: "tone", Text: "Calm throughout."}, {ID: "item_2", Text: "Has a title"}, {ID: "links"}}, asked); diff != "" {
		t.Fatal(diff)
	}
	answer := BlankChecklist(asked[:1]) + "* [X] item_id: `tone`\n- [ ] item_id: item_2\n  - **Reason:** None.\n  Suggestion: Add one.\n- [x] item_id: extra\n"
	got := Grade("judge", Warning, asked, answer)
	if got.Passed || got.Summary != "1 of 3 criteria are met." || len(got.Reasons) != 2 ||
		got.Reasons[0].Message != "item_2: None." || got.Reasons[0].Suggestion.Text() != "Add one." || !strings.Contains(got.Reasons[1].Message, "left this item out") {
		t.Errorf("result %+v", got)
	}
	if got := Grade("judge", Error, asked, `{"passed": true}`); !got.Blocks() {
		t.Errorf("an answer with no checklist gave %+v", got)
	}
}
