package agents

import (
	"strings"
	"testing"

	model "bridle/internal/agent/agenttest"
	"bridle/internal/engine"
	"bridle/internal/github/githubtest"
	"bridle/internal/task"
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

// The old hook file stays in the project, and would leave a file behind if Copilot loaded it.
func TestTheOldNameDeliversAnIssueInOnePrompt(t *testing.T) {
	p := newProject(t, "copilot", "bridle.yaml", "pipeline: review\n", ".github/hooks/task-harness.json",
		`{"version": 1, "hooks": {"subagentStart": [{"type": "command", "bash": "touch loaded; python3 -m task_harness.cli issue-hook-event"}]}}`)
	github := githubtest.Start(t, p.Env)
	p.Machine.Setenv(github.Env()...)
	p.run(0, "git", "remote", "add", "origin", github.Remote())
	p.run(0, "git", "worktree", "add", "-q", "-b", "issue-7", ".worktree/issue-7")
	p.run(0, "git", "push", "-q", github.Bare, "main", "issue-7")
	github.With(func(s *githubtest.State) {
		s.Add(githubtest.Issue{Number: 7, Title: "Write a.txt"})
		s.Add(githubtest.Issue{Title: "Write a.txt", Branch: "issue-7", Base: "main"})
	})
	p.Play(orchestrating(func(role, ticket string, c model.Conversation) model.Reply {
		if role == "implementer" && len(c.Results) == 0 {
			return model.Shell("echo issue $ISSUE_NUMBER > a.txt")
		}
		return reporting(ticket, `"verdict": "pass"`)
	}))
	p.bridle(0, "compat", "task-harness", "issue-run", "--issue", "7", "--execute", "--repo", "acme/widgets", "--expected-head", p.run(0, "git", "rev-parse", "HEAD"))
	p.wantSaid("is the old hook file", `"status": "SESSION_EXITED"`, `"require_subagent_hooks": true`, `"unit": "UNKNOWN"`, `"role": "reviewer"`)
	if change := p.run(0, "git", "diff", "main", "issue-7"); !strings.HasSuffix(change, "+issue 7") || strings.Contains(change, "loaded") {
		t.Errorf("want only a.txt, with the issue's number:\n%s", change)
	}
	if spent := decoded[engine.IssueStanding](p, "issue", "status", "7").Tasks.Spend; spent[task.Prompts] != 1 {
		t.Errorf("want one prompt: %v", spent)
	}
}
