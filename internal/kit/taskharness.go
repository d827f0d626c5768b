package kit

import (
	"bytes"
	"slices"
)

// HarnessHooks is where task-harness kept its subagent hooks. Bridle gives an agent its hooks itself, so its version holds none.
const HarnessHooks = ".github/hooks/task-harness.json"

// TaskHarnessFiles returns the files of `task-harness init`, made on a date.
func TaskHarnessFiles(date string) []File {
	const example = ".scratch/todo/example-feature/"
	file := func(target, name string) File { return File{Path: target, Content: source("taskharness/" + name)} }
	status := file(example+"task-status.yaml", "task-status.yaml")
	status.Content = bytes.ReplaceAll(status.Content, []byte("{{.}}"), []byte(date))
	files := []File{
		status, file(example+"spec.md", "spec.md"), file(example+"issues/001-example.md", "task.md"),
		file(".github/prompts/deliver-task.prompt.md", "deliver-task.md"), file(HarnessHooks, "hooks.json"), file("harness.yaml.example", "harness.yaml"),
		{Path: ".scratch/done/.gitkeep"}, {Path: ".copilot-workflow/runs/.gitkeep"}, IgnoreAll(".copilot-workflow"), IgnoreAll(".worktree"),
	}
	for _, p := range pieces("agents") {
		if p.name == "coder" {
			p.name = "implementer"
		}
		if slices.Contains([]string{"orchestrator", "implementer", "reviewer", "test-engineer", "evidence-auditor"}, p.name) {
			p.name, p.Next = "task-harness-"+p.name, ""
			files = append(files, copilotAgent(p)...)
		}
	}
	return files
}

// IgnoreAll returns the file that keeps a folder out of Git, with no edit to the project's own rules.
func IgnoreAll(dir string) File { return File{Path: dir + "/.gitignore", Content: []byte("*\n")} }
