package kit

import "bridle/internal/relay"

// ParentPrompt returns the prompt of the one process whose subagents take a task's roles.
// It says nothing of the task, which is not the parent's to do.
func ParentPrompt() (string, error) { return render("parent.md", relay.Handoff) }

// SubagentInstructions returns what every one of its subagents is told before its brief.
func SubagentInstructions() (string, error) { return render("subagent.md", nil) }

// SubagentBrief returns the prompt of a call, for a subagent.
func SubagentBrief(prompt, ticket string, examines bool) (string, error) {
	return render("subagent-brief.md", struct {
		Prompt, Ticket string
		Examines       bool
	}{prompt, ticket, examines})
}

// BriefInFile stands in for a brief that is too long for a hook to pass on.
func BriefInFile(file string) (string, error) { return render("subagent-file.md", file) }
