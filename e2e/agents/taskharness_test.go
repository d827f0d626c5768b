package agents

import (
	"strings"
	"testing"

	model "bridle/internal/agent/agenttest"
)

// A denied line would leave a file behind, and the task's check says which of them ran.
func TestTheStricterDenyListHoldsUnderTheOldNameOnly(t *testing.T) {
	const taskFile = "# T001 — Write a.txt\n\nCheck: `test -f a.txt`\n"
	p := newProject(t, "copilot", "bridle.yaml", "pipeline: solo\n", "harness.yaml", "workflow: {deny_shell_patterns: [git tag]}\n",
		".scratch/old/issues/1.md", taskFile, ".scratch/new/issues/1.md", strings.ReplaceAll(taskFile, "a.txt", "listed"))
	p.Machine.Setenv("COPILOT_REASONING_EFFORT=low")
	p.Play(doing(model.Shell("git checkout -q HEAD; touch listed"), model.Shell("git -C . clean -n; touch disguised"),
		model.Shell("git tag mine; touch configured"), model.Shell("touch a.txt")))
	wantFiles := func(want string) {
		t.Helper()
		said := p.said
		if got := p.run(0, "git", "ls-files", "a.txt", "configured", "disguised", "listed"); strings.Join(strings.Fields(got), " ") != want {
			t.Errorf("want the files %s, and got %q:\n%s", want, got, said)
		}
	}
	p.bridle(0, "compat", "task-harness", "run", "--source", ".scratch/old")
	wantFiles("a.txt")
	p.bridle(0, "run", "--tasks", ".scratch/new")
	wantFiles("a.txt configured disguised listed")
}
