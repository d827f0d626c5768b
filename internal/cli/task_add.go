package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/task"
	"bridle/internal/tasklist"
)

func (a *app) newTaskAdd() *cobra.Command {
	var issue tasklist.Issue
	cmd := &cobra.Command{
		Use:   "add TEXT",
		Short: "Add an issue to " + tasklist.IssuesPath,
		Long: "Adds an open issue, and commits nothing. Critical issues run before any task, high ones after the task\n" +
			"in hand, and the rest last. A bug is closed only with a test that failed before the fix.",
		Example: "  bridle task add 'The due date is a day early' --category bug --priority critical --related 3",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.openLast(cmd)
			if err != nil {
				return err
			}
			issue.Description = strings.Join(args, " ")
			id, err := project.AddIssue(issue)
			if err != nil {
				return err
			}
			added := struct {
				ID   string `json:"id"`
				File string `json:"file"`
			}{id, tasklist.IssuesPath}
			return a.show(added, func() { a.printf("Added %s to %s\n", added.ID, added.File) })
		},
	}
	settingsFlags(cmd, "tasks")
	choiceFlag(cmd, &issue.Category, "category", "adhoc", "the `KIND` of issue", tasklist.Categories())
	choiceFlag(cmd, &issue.Priority, "priority", "medium", "its `PRIORITY`", task.PriorityNames())
	cmd.Flags().StringVar(&issue.Related, "related", "", "the `ID` of the task that it is about")
	return cmd
}
