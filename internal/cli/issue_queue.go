package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

func (a *app) runQueue(cmd *cobra.Command, args []string, queue engine.Queue, options engine.IssueOptions) error {
	switch {
	case len(args) > 0:
		return fault.Input("--label and --limit are for a queue of issues").Try("leave them out, or leave out the issue's number")
	case len(queue.Labels) == 0:
		return fault.Input("no issue was named").Try("give the number of an issue, or --label for all that have a label")
	case cmd.Flags().Changed("limit") && queue.Limit < 1:
		return fault.Input("--limit: %d is not a number of issues", queue.Limit).Try("use a whole number of at least 1")
	case strings.TrimSpace(strings.Join(queue.Labels, "")) == "":
		return fault.Input("--label is empty").Try("give the name of a label")
	case options.ExpectedHead != "" || cmd.Flags().Changed("branch"):
		return fault.Input("--branch and --expected-head are for one issue").Try("leave them out, or give its number in place of --label")
	}
	project, err := a.open(cmd)
	if err != nil {
		return err
	}
	results, err := watching(a, func(report func(ledger.Event)) ([]engine.QueuedIssue, error) {
		if !queue.Execute {
			report = a.reportWaits
		}
		return project.RunQueue(cmd.Context(), queue, options, report)
	})
	switch {
	case results == nil:
	case !a.json:
		a.printQueue(results, queue)
	case !queue.Execute:
		return cmp.Or(writeJSON(a.stdout, results, "  "), err)
	default:
		for _, result := range results {
			if result.Error != "" {
				a.notef("issue %d: %s", result.Issue, result.Error)
			}
		}
	}
	return err
}

func (a *app) printQueue(results []engine.QueuedIssue, queue engine.Queue) {
	if len(results) == 0 {
		a.printf("No open issue has the label %s.\n", line(strings.Join(queue.Labels, " and ")))
		return
	}
	for _, result := range results {
		state := "refused"
		if s := result.Standing; s != nil {
			state = strings.TrimSpace(string(s.State) + " " + s.PullURL)
		} else if plan := result.Plan; plan != nil {
			state = fmt.Sprintf("%s; would run %s on %s", plan.State, text.Count(len(plan.Plan.Tasks), "task"), plan.Branch)
		}
		if a.printf("%d %s: %s\n", result.Issue, line(result.Title), state); result.Error != "" {
			a.printf("    %s\n", result.Error)
		}
	}
	if !queue.Execute {
		a.printf("\nNothing was changed or spent. Add --execute to do it.\n")
	}
}
