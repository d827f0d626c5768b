package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
)

func (a *app) printStanding(s *engine.IssueStanding) {
	name := fmt.Sprint("issue ", s.Issue)
	if s.Issue == 0 {
		name = "\n" + s.Branch
	}
	a.printf("%s: %s\n", name, s.State)
	if s.Delivery != nil {
		rows := [][]string{{"branch", fmt.Sprintf("%s at %.8s, for %s of %s", s.Branch, cmp.Or(s.Head, "none"), s.Base, s.Repository)}}
		if s.Refresh != nil {
			verdict := string(s.Refresh.Verdict)
			if s.Refresh.Merged {
				verdict += ", by a merge of " + s.Base
			}
			rows = append(rows, []string{"refresh", verdict})
		}
		if s.PullURL != "" {
			rows = append(rows, []string{"pull request", s.PullURL})
		}
		for _, check := range s.Checks {
			if s.Published == s.Head {
				rows = append(rows, []string{"remote check", line(check.Name) + ": " + string(check.Result)})
			}
		}
		if s.Reason != "" {
			rows = append(rows, []string{"ended early", s.Reason})
		}
		if a.table("  ", rows); s.Tasks.Total > 0 {
			a.printf("\n")
			a.printSummary(s.Tasks)
		}
	}
	if s.Next != "" {
		a.printf("\nNext: %s\n", s.Next)
	}
}

func (a *app) newIssueStatus() *cobra.Command {
	return a.newIssueLook("status N", "Say where an issue stands; GitHub is not asked", func(_ *cobra.Command, project *engine.Project, number int) (*engine.IssueStanding, error) {
		return project.IssueStatus(number)
	})
}

func (a *app) newIssueCancel() *cobra.Command {
	return a.newIssueLook("cancel N", "Stop an issue's run; its work is kept", func(cmd *cobra.Command, project *engine.Project, number int) (*engine.IssueStanding, error) {
		return project.CancelIssue(cmd.Context(), number)
	})
}

func (a *app) newIssueLook(use, short string, look func(*cobra.Command, *engine.Project, int) (*engine.IssueStanding, error)) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1), Annotations: map[string]string{noSettingsFile: "yes"},
		RunE: func(cmd *cobra.Command, args []string) error {
			project, number, err := a.openIssue(cmd, args[0])
			if err != nil {
				return err
			}
			standing, err := look(cmd, project, number)
			if err != nil {
				return err
			}
			return a.show(standing, func() { a.printStanding(standing) })
		},
	}
}
