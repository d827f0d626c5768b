package planning

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestName(t *testing.T) {
	for idea, want := range map[string]string{
		"I want to track who has borrowed my books": "track-who-has-borrowed",
		"Add OAuth2 sign-in":                        "oauth2-sign-in",
		"Café menus, don't ../panic":                "cafe-menus-dont-panic",
		"図書の貸し出し":                                   "feature",
	} {
		if got := Name(idea); got != want {
			t.Errorf("Name(%q) = %q, want %q", idea, got, want)
		}
	}
}

func allowAll(string) string { return "" }

func TestAPlansChecksAreOnlyItsCommands(t *testing.T) {
	const plan = "# Plan for spelling checks\n\n- `not this`\n\n## 1. Tech stack\n\n| Go |\n\n## Constitution Check\n\n- `nor this`\n\n" +
		"## Checks\n\nThey read `go.mod`.\n\n- `go test ./...` runs `TestMain` too\n- **Lint:** `go vet ./...`\n- Keep `main.go` short\n\n" +
		"### Slow\n\n```sh\n# end to end\n$ make \\\ne2e\n```\n\n## Risks\n\n- `never`\n"
	review := Validate(Plan, "plan.md", []byte(plan), allowAll)
	if diff := cmp.Diff([]string{"go test ./...", "go vet ./...", "make  e2e"}, review.Checks); diff != "" || review.Problems != nil {
		t.Errorf("problems %q, checks:\n%s", review.Problems, diff)
	}
}

func TestValidate(t *testing.T) {
	for _, c := range []struct {
		step             Step
		content, problem string
	}{
		{Constitution, "# Shelf\n## Core Principles\n### I. Simple\nNo servers.", ""},
		{Constitution, "# Shelf\n## Principles\n<!-- fill in -->\nTBD\n## Other\nText", "Principles"},
		{Constitution, "```\n## Principles\nNo servers.\n```", "Principles"},
		{Constitution, " \n", "is empty"},
		{Constitution, strings.Repeat("a", MaxSize+1), "over 256 KB"},
		{Spec, "## User Scenarios\nLend.\n## Requirements *(mandatory)*\n- FR-001 借りる", ""},
		{Spec, "## Requirements\nUse ghp_" + "q7Zr2LmX9vKd4TnB8wYc1HsJ6pGf3NuE5aRb\n## Acceptance\nYes", "holds a secret"},
		{Plan, "## Stack\nGo\n## Checks\nRun the tests.", "at least one command"},
		{Plan, "## Stack\nGo\n## Checks\n- `go test (`", "not a shell command"},
		{Tasks, "- [ ] T001 Lend\n  - Test file: `lend_test.go`\n- [ ] T002 Look at it (manual)", ""},
		{Tasks, "- [ ] T001 Lend\n  - Check: see that it works", "has no check"},
		{Tasks, "- [ ] T001 Lend\n  - Check: `make a`\n- [ ] T001 Return\n  - Check: `make b`", "repeats an earlier id"},
		{Tasks, "```markdown\n- [ ] T001 Lend\n```", "holds no tasks"},
	} {
		got := strings.Join(Validate(c.step, string(c.step)+".md", []byte(c.content), allowAll).Problems, "\n")
		if (got == "") != (c.problem == "") || !strings.Contains(got, c.problem) {
			t.Errorf("%.60q: problems %q, want %q", c.content, got, c.problem)
		}
	}
}

func TestProgressFollowsTheTitleAndNotTheID(t *testing.T) {
	old, revised := "- [x] T001 Lend\n- [x] T002 Return\n", "- [x] T001 Set up\n- [ ] T002 Lend\n"
	marked, lost, err := KeepProgress("tasks.md", []byte(old), []byte(revised))
	if string(marked) != "- [ ] T001 Set up\n- [x] T002 Lend\n" || !cmp.Equal(lost, []string{"T002"}) || err != nil {
		t.Errorf("got %q, lost %q, %v", marked, lost, err)
	}
}
