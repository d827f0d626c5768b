package kit

import (
	"encoding/json"
	"strings"

	"bridle/internal/rounds"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A RoundBrief is all that an agent is told about one step of a build.
type RoundBrief struct {
	rounds.State
	rounds.Limits
	// Instructions, if set, replace the role's own.
	Instructions string
	// Checks are the repository's, and Browser names the evaluator's browser tool, if it has one.
	Checks  []string
	Browser string
	// Patch is the round's change, and GuardedPatch the part of it that needs approval.
	Patch, GuardedPatch string

	Ticket, ReportFile string
}

// RoundPrompt returns the prompt of a planner's or an evaluator's step.
func RoundPrompt(b RoundBrief) (string, error) {
	role := rounds.Evaluator
	if step := b.Next(); step == rounds.Specify || step == rounds.Propose {
		role = rounds.Planner
	}
	var err error
	if b.Instructions == "" {
		if b.Instructions, err = render(string(role)+".md", b); err != nil {
			return "", err
		}
	}
	return render("build-"+string(b.Next())+".md", b)
}

// RoundTask returns the current round as the task that its worker is given.
func RoundTask(s rounds.State) (t task.Task, err error) {
	if t = s.Task(); s.Contract == nil {
		return t, nil
	}
	for _, c := range s.Contract.VerificationPlan {
		criterion, err := render("build-criterion", c)
		if err != nil {
			return t, err
		}
		t.Criteria = append(t.Criteria, strings.TrimSpace(criterion))
	}
	t.Description, err = render("build-work.md", RoundBrief{State: s})
	return t, err
}

// JSON quotes a document of the build.
func (RoundBrief) JSON(document any) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(document)
	return text.CodeBlock(out.String()), err
}
