package kit

import "bridle/internal/workflow"

// A NodeBrief is what an agent is told about one node of a workflow.
type NodeBrief struct {
	workflow.Assignment
	Workflow, Description string
	// Feedback is what the last step found wrong with the node.
	Feedback string
	// Protected lists the files that define the workflow and its checks.
	Protected []string
}

// NodePrompt returns the prompt for the work of a node.
func NodePrompt(b NodeBrief) (string, error) { return render("workflow-node.md", b) }

// A ChoiceBrief is what an agent is told when it has to pick a transition.
type ChoiceBrief struct {
	*workflow.Pending
	Workflow string
	Files    []string
	// Feedback is what was wrong with the last answer.
	Feedback string
}

// ChoicePrompt returns the prompt for a choice.
func ChoicePrompt(b ChoiceBrief) (string, error) { return render("workflow-choice.md", b) }

// ChecklistPrompt returns the prompt of a judge that is to fill in a checklist about some files.
// Guidance is the checklist's file, which may say more than its items do.
func ChecklistPrompt(files []string, guidance, blank string) (string, error) {
	return render("checklist.md", struct {
		Files           []string
		Guidance, Blank string
	}{files, guidance, blank})
}

// ServerInstructions returns what the MCP server tells an agent, which Bridle may have launched.
func ServerInstructions(launched bool) (string, error) { return render("mcp.md", launched) }
