package kit

import "bridle/internal/planning"

// A StepBrief is all that an agent is told about one step of planning.
type StepBrief struct {
	Step planning.Step
	// Instructions, if set, replace the step's own.
	Instructions string
	// File is the document to write, and Dir the feature's folder. Revises is set if the file exists.
	File, Dir string
	Revises   bool
	// Idea and Note are the user's words.
	Idea, Note string
	Documents  []string
	Stack      planning.Stack
	// Checks are the commands that the project has already.
	Checks []string
	// Live is set for an agent that works with the user, in their own checkout.
	Live bool

	Attempt, Attempts  int
	Feedback           []string
	Ticket, ReportFile string
}

// StepPrompt returns the prompt of a step of planning.
func StepPrompt(b StepBrief) (string, error) {
	var err error
	if b.Instructions == "" {
		if b.Instructions, err = render("planning-"+string(b.Step)+".md", b); err != nil {
			return "", err
		}
	}
	return render("planning.md", b)
}
