package engine

import (
	"errors"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// maxIssueText keeps an issue to what a prompt can hold.
const maxIssueText = 16 << 10

// AddIssue adds an open issue to the project's issues file, and returns its id. It commits nothing.
func (p *Project) AddIssue(issue tasklist.Issue) (id string, err error) {
	if err := p.notLaunched("name the issue in your final message"); err != nil {
		return "", err
	}
	issue.Description, issue.At = strings.TrimSpace(issue.Description), time.Now()
	switch {
	case issue.Description == "":
		return "", fault.Input("the issue has no text").Try("say what is wrong or wanted")
	case len(issue.Description) > maxIssueText:
		return "", fault.Input("the issue's text is longer than %d KB", maxIssueText>>10).Try("put the details in a file, and name that")
	}
	if issue.Category, err = oneOf("--category", issue.Category, tasklist.Categories()); err != nil {
		return "", err
	}
	if issue.Priority, err = oneOf("--priority", issue.Priority, task.PriorityNames()); err != nil {
		return "", err
	}
	if issue.Related != "" {
		related, err := p.Task(issue.Related)
		if errors.Is(err, ErrNoList) {
			return "", fault.Input("--related: %w", ErrNoList).Try("name it with --tasks, or leave --related out")
		} else if err != nil {
			return "", err
		}
		issue.Related = related.ID
	}
	return land.AddIssue(p.Root, issue)
}

func oneOf(flag, word string, choices []string) (string, error) {
	if lower := strings.ToLower(word); slices.Contains(choices, lower) {
		return lower, nil
	}
	return "", fault.Input("%s: %q is not known", flag, text.Line(word, 40)).Try("use one of %s", strings.Join(choices, ", "))
}
