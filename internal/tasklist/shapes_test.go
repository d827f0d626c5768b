package tasklist

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bridle/internal/task"
)

// A shape is a file in testdata, how it reads, and what ticking its first open task changes.
type shape struct {
	file     string
	format   Format
	tasks    string
	old, new string
}

var shapes = []shape{
	{"bare/feature_list.json", FeatureList, "1 done Lend a book; 2 pending Due date is a day early — café; 3 pending Return a book", `e9", "passes": false`, `e9", "passes": true`},
	{"memory/feature_list.json", FeatureList, "1 done Lend a book; 2 pending Return a book", "false,\n            \"test_file\": null", "true,\n            \"test_file\": null"},
	{"legend/feature_list.json", FeatureList, "lend pending Lend a book; fines blocked Charge fines; fax skipped Send a fax", "in_progress", "pass"},
	{"stories/prd.json", PRD, "US-001 pending Lend a book; US-002 done List books", `2, "passes": false`, `2, "passes": true`},
	{"waves/task.json", JSON, "T-1 pending Store loans; T-2 done Draw the schema", `**"]}`, `**"], "passes":  true}`},
	{"single/task.json", JSON, "report pending Write the report", `}]}`, `}],"status":"done"}`},
	{"memory/issues.json", Issues, "I001 pending Due date is early", "in-progress", "closed"},
	{"map/task-status.yaml", YAML, "T2 done Lend a book; T10 pending 返却する; T1 skipped Envoyé", "Not Started", "Complete"},
	{"sequence/tasks.yaml", YAML, "1 done Lend a book; 2 pending Return a book; 3 pending Renew a book", "False", "True"},
	{"speckit/tasks.md", SpecKit, "T001 done Create the module; T002 done ~~Add a fax gateway~~; T003 pending Test `Lend` and `[P]` in tests/lend_test.go; " +
		"T003a pending Write the code in src/**/*.go (depends on T1-T003); T-HF01 pending Fix the date; T004 skipped Print a receipt", "[ ] T003 ", "[X] T003 "},
	{"id-first/tasks.md", SpecKit, "T001 done Create the module; T002 pending Store loans", "[ ]", "[X]"},
	{"id-headings/tasks.md", SpecKit, "T001 done Lend a book; T002 pending Return a book", "Return a book", "Return a book ✅"},
	{"fields/tasks.md", Checklist, "T001 done Lend a book; T002 pending Return a book", "[ ]", "[x]"},
	{"properties/tasks.md", SpecKit, "T001 done Lend a book; T002 pending Return a book", "Not Started", "Completed"},
	{"numbered-headings/tasks.md", SpecKit, "1 done Lend a book; 2 pending Return a book", "[P]", "[P] ✅"},
	{"packages/tasks.md", SpecKit, "T001 done Lend a book; T002 pending Split on `a|b`; T003 pending Return a book", "[P] |", "[P] | [D] |"},
	{"id-cells/tasks.md", SpecKit, "T001 done Lend a book; T002 done List books; T003 pending Return a book", "T003", "✅ T003"},
	{"status-column/tasks.md", SpecKit, "T001 done Lend a book; T002 pending Return a book", "Todo", "✅ Done"},
	{"index/tasks.md", SpecKit, "T001 pending Lend a book", "[ ]", "[x]"},
	{"numbered/tasks.md", SpecKit, "1 done Lend a book; 2 pending Return a book", "2. ", "2. [X] "},
	{"bare-ids/tasks.md", SpecKit, "T001 done Create the module; T002 pending Store loans; T003 pending List loans", "Store loans", "Store loans ✅"},
	{"bold-ids/tasks.md", SpecKit, "T001 done Create the module; T002 pending Store loans", "Store loans", "Store loans ✅"},
	{"heading-marks/tasks.md", SpecKit, "T001 done Lend; T002 done Return; T003 done Renew; T004 done List; T005 pending Fine; " +
		"T006 pending Mark a loan done; T007 done Print", "[ ]", "[x]"},
	{"plan/2026-loans.md", Checklist, "1 pending Lend a book; 2 pending Return a book", "[ ] Save it\n- [ ]", "[x] Save it\n- [x]"},
	{"flat/fix_plan.md", Checklist, "1 pending 5 loans at most; 2 pending Return a book; 3 done Lend a book", "[ ] 5", "[x] 5"},
	{"openspec/tasks.md", Checklist, "1.1 done Add the form; 1.2 pending Save it", "[ ]", "[x]"},
	{"kiro/tasks.md", Checklist, "1 done Lend a book; 2 pending Return a book; 3 pending Write a manual", "[ ] 2. ", "[x] 2. "},
	{"package/001-lend.md", SpecKit, "T001 pending Lend a book", "[ ]", "[x]"},
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustParse(t testing.TB, path, text string) *List {
	t.Helper()
	list, err := Parse(path, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func mustSet(t testing.TB, path, text string, target task.Task, m Mark) string {
	t.Helper()
	out, err := Set(path, []byte(text), target, m)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func summary(list *List) string {
	var parts []string
	for _, t := range list.Tasks {
		parts = append(parts, fmt.Sprintf("%s %s %s", t.ID, t.Status, t.Title))
	}
	return strings.Join(parts, "; ")
}

func firstOpen(list *List) task.Task {
	for _, t := range list.Tasks {
		if !isDone(t) {
			return t
		}
	}
	return task.Task{}
}

func TestShapesReadAndTickHoweverSaved(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.file, func(t *testing.T) {
			text := fixture(t, s.file)
			plain := mustParse(t, s.file, text)
			if got := summary(plain); got != s.tasks || plain.Format != s.format {
				t.Fatalf("read as %s: %s\nwant %s: %s", plain.Format, got, s.format, s.tasks)
			}
			for _, way := range savings {
				list := mustParse(t, s.file, way.save(text))
				if diff := cmp.Diff(plain, list); diff != "" {
					t.Errorf("%s reads differently:\n%s", way.name, diff)
				}
				want := way.save(strings.ReplaceAll(text, s.old, s.new))
				if diff := cmp.Diff(want, mustSet(t, s.file, way.save(text), firstOpen(list), Mark{Done: true})); diff != "" {
					t.Errorf("%s, ticked:\n%s", way.name, diff)
				}
			}
		})
	}
}

func TestEveryTaskOfEveryShapeCanBeTickedAndUnticked(t *testing.T) {
	for _, s := range shapes {
		text := fixture(t, s.file)
		for i, target := range mustParse(t, s.file, text).Tasks {
			now := text
			for _, done := range []bool{false, true, false, true} {
				now = mustSet(t, s.file, now, target, Mark{Done: done})
				if got := mustParse(t, s.file, now).Tasks[i]; isDone(got) != done {
					t.Errorf("%s: task %s is %s after setting done to %t", s.file, got.ID, got.Status, done)
				}
				if again := mustSet(t, s.file, now, target, Mark{Done: done}); again != now {
					t.Errorf("%s: marking task %s twice changed the file", s.file, target.ID)
				}
			}
		}
	}
}

func TestFields(t *testing.T) {
	const story = "Phase 2: User Story 1 - Lend (Priority: P1)"
	const section = story + "\nGoal: A member borrows a book.\nTests First\nThese MUST FAIL before the code exists."
	for _, c := range []struct {
		file  string
		index int
		want  task.Task
	}{
		{"bare/feature_list.json", 0, task.Task{Line: 2, Category: "functional", Criteria: []string{"Open the form", "Verify: the loan is listed"}}},
		{"bare/feature_list.json", 1, task.Task{Line: 8, Bug: true, Category: "bug"}},
		{"memory/feature_list.json", 0, task.Task{Line: 7, TestFile: "tests/lend.spec.ts"}},
		{"memory/feature_list.json", 1, task.Task{Line: 14, Description: "Close the loan", Priority: new(1), DependsOn: []string{"1"}}},
		{"stories/prd.json", 0, task.Task{
			Line: 2, Priority: new(2), DependsOn: []string{"US-002"}, Criteria: []string{"The form exists", "It saves"},
			Check: "( test -f a || test -f b ) && go test ./loan",
		}},
		{"waves/task.json", 0, task.Task{Line: 4, Phase: task.Phase{Number: 2, Name: "Wave 10"}, Check: "make store", MayEdit: []string{"tests/**"}}},
		{"single/task.json", 0, task.Task{Line: 1, Check: "test -s 'my report.md'"}},
		{"memory/issues.json", 0, task.Task{Line: 2, Bug: true, Issue: true, Category: "bug", Priority: new(0), Description: "steps_to_reproduce: Lend at 23:30"}},
		{"sequence/tasks.yaml", 1, task.Task{Line: 5, Description: "Close the loan.\nFree the copy."}},
		{"sequence/tasks.yaml", 2, task.Task{Line: 10, MayEdit: []string{"tests/**", "go.mod"}}},
		{"speckit/tasks.md", 0, task.Task{Line: 12, Section: "Phase 1: Setup", Phase: task.Phase{Number: 1, Name: "Phase 1: Setup"}}},
		{"speckit/tasks.md", 2, task.Task{Line: 23, Section: section, Priority: new(1), Parallel: true, Phase: task.Phase{Number: 2, Name: story, Story: true}}},
		{"speckit/tasks.md", 3, task.Task{
			Line: 25, Section: section, Priority: new(1), Phase: task.Phase{Number: 2, Name: story, Story: true},
			Description: "- Check: `go test ./loan`\n- May edit: `tests/**`, `go.mod`",
			DependsOn:   []string{"T001", "T002", "T003"}, Check: "go test ./loan", MayEdit: []string{"tests/**", "go.mod"},
		}},
		{"id-first/tasks.md", 1, task.Task{Line: 4, Parallel: true, DependsOn: []string{"T001"}, Description: "- **Depends on**: T001"}},
		{"fields/tasks.md", 1, task.Task{
			Line: 13, Section: "Category: Loans", Priority: new(2), DependsOn: []string{"T001"},
			Criteria: []string{"The book is available again.", "The member is told."},
			Description: "- **ID**: T002\n- **Priority**: P2\n- **Depends On**: Task 1\n\n**Description**:\nClose the open loan.\n\n" +
				"**Testing Notes**:\nLend, return, then list.",
		}},
		{"properties/tasks.md", 1, task.Task{
			Line: 7, Priority: new(1), DependsOn: []string{"T001"},
			Description: "| Property | Value |\n|---|---|\n| **Priority** | P1 (High) |\n| **Depends On** | T001 |",
		}},
		{"packages/tasks.md", 1, task.Task{Line: 4, Parallel: true, Section: "WP01 — Lending\nMembers borrow books.", Phase: task.Phase{Number: 1, Name: "WP01 — Lending"}}},
		{"packages/tasks.md", 2, task.Task{Line: 5, Phase: task.Phase{Number: 2, Name: "WP02"}}},
		{"id-cells/tasks.md", 2, task.Task{Line: 5, DependsOn: []string{"T001", "T002"}}},
		{"flat/fix_plan.md", 1, task.Task{Line: 9, Section: "High Priority", Priority: new(1), Criteria: []string{"Free the copy", "The copy can be lent again"}}},
		{"kiro/tasks.md", 1, task.Task{Line: 5, Criteria: []string{"2.1 Free the copy"}, Description: "  - _Requirements: 2.1_\n- 2.1 Free the copy\n  - Use the index"}},
	} {
		got := mustParse(t, c.file, fixture(t, c.file)).Tasks[c.index]
		if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(task.Task{}, "ID", "Key", "Title", "Status")); diff != "" {
			t.Errorf("%s, task %s:\n%s", c.file, got.ID, diff)
		}
	}
}

func TestWrapper(t *testing.T) {
	text := fixture(t, "memory/feature_list.json")
	list := mustParse(t, "/repo/memory/feature_list.json", text)
	if list.Context != "Shelf: Loan tracker" || list.Spec != "specs/002-loans/spec.md" || !list.TestFirst {
		t.Errorf("context %q, spec %q, test first %t", list.Context, list.Spec, list.TestFirst)
	}
	if mustParse(t, "inmemory/feature_list.json", text).TestFirst {
		t.Error("a list outside memory/ is test first")
	}
}

func TestSurroundingTextIsBounded(t *testing.T) {
	long := strings.Repeat("é word ", 2000)
	list := mustParse(t, "TODO.md", fmt.Sprintf("# %s\n## %[1]s\n%[1]s\n### %[1]s\n%[1]s\n- [ ] a\n", long))
	if context, section := len([]rune(list.Context)), len([]rune(list.Tasks[0].Section)); context > maxContext || section > maxSection || section < 400 {
		t.Errorf("context has %d characters and section %d", context, section)
	}
}
