package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/text"
)

// maxHeld is how many held tasks a summary names. They say less than the tasks that hold them.
const maxHeld = 5

func (a *app) newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say what landed, what did not and why, and what to do next",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.openLast(cmd)
			if err != nil {
				return err
			}
			summary, err := project.Status()
			if err != nil {
				return err
			}
			return a.show(summary, func() { a.printSummary(summary) })
		},
	}
	settingsFlags(cmd, "tasks", "branch")
	return cmd
}

func (a *app) printSummary(s *engine.Summary) {
	if s.Build != nil {
		a.printBuild(s)
		return
	}
	where := s.List
	if s.Branch != "" {
		where += " on " + s.Branch
	}
	a.printf("%s: %s\n", text.Line(where, 300), s.Headline())
	if s.Running {
		a.printf("A run is at work; `bridle log --follow` follows it.\n")
	} else if s.Stopped != "" {
		a.printf("The last run ended early: %s\n", s.Stopped)
	}
	if len(s.Landed) > 0 {
		a.printf("\nLanded:\n")
		var rows [][]string
		for _, entry := range s.Landed {
			rows = append(rows, []string{entry.ID, entry.Commit[:8], string(entry.Level), line(entry.Title)})
		}
		a.table("  ", rows)
	}
	a.printAttention("Not done", s.Attention)
	if spent, all := s.RunSpend.String(), s.Spend.String(); all != "" && (spent == all || spent == "") {
		a.printf("\nSpent on this list: %s\n", all)
	} else if all != "" {
		a.printf("\nSpent in this run: %s; on this list: %s\n", spent, all)
	}
	a.printOutlook(s)
	if s.Next != "" {
		a.printf("\nNext: %s\n", s.Next)
	}
}

func (a *app) printAttention(title string, entries []*engine.Entry) {
	if len(entries) > 0 {
		a.printf("\n%s:\n", title)
	}
	held := 0
	for _, entry := range entries {
		if entry.Held {
			if held++; held <= maxHeld {
				a.printf("  %s held: %s\n      needs %s\n", line(entry.ID), line(entry.Title), line(entry.After))
			}
			continue
		}
		a.printf("  %s %s: %s\n", line(entry.ID), entry.Status, line(entry.Title))
		if entry.Reason != "" {
			a.printf("      %s\n", text.Line(entry.Reason, 600))
		}
		if entry.Outcome != "" {
			a.printf("      outcome: %s\n", entry.Outcome)
		}
		if n := len(entry.Findings); n > 0 {
			a.printf("      %s: bridle task show %s\n", text.Count(n, "open finding"), text.ShellWord(line(entry.ID)))
		}
		if entry.Kept != "" {
			a.printf("      work: %s\n", entry.Kept)
		}
		if entry.Next != "" {
			a.printf("      next: %s\n", text.Line(entry.Next, 300))
		}
	}
	if held > maxHeld {
		a.printf("  and %d more held; `bridle task list` names them\n", held-maxHeld)
	}
}

// printOutlook prints the packages, the issues and the branch's fitness for a pull request.
func (a *app) printOutlook(s *engine.Summary) {
	if len(s.Packages) > 0 {
		a.printf("\nPackages:\n")
		var rows [][]string
		for _, p := range s.Packages {
			rows = append(rows, []string{p.Dir, string(p.Status), fmt.Sprintf("%d of %d done", p.Done, p.Total)})
		}
		a.table("  ", rows)
	}
	if n := s.Issues; n != nil {
		a.printf("\nIssues: %d of %d open (%d critical or high, %d stale)\n", n.Open, n.Total, n.Urgent, n.Stale)
	}
	if pr := s.Readiness; pr != nil && pr.Ready {
		a.printf("\nReady for a pull request: the tasks are done, and the checks pass on this commit.\n")
	} else if pr != nil {
		a.printf("\nNot ready for a pull request:\n")
		for _, obstacle := range pr.InTheWay {
			a.printf("  %s\n", text.Line(obstacle, 600))
		}
	}
}
