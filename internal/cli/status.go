package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A summary names only so many tasks. Held ones say less than the tasks that hold them.
const (
	maxHeld     = 5
	maxProblems = 50
	maxLanded   = 10
)

func (a *app) newStatus() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Say what landed, what needs you and why, and what it cost",
		Example: "  bridle status\n  bridle status --markdown >> \"$GITHUB_STEP_SUMMARY\"",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if markdown && a.json {
				return fault.Input("--markdown cannot go with --json").Try("give one of them")
			}
			summary, err := a.status(cmd)
			if err != nil {
				return err
			} else if markdown {
				a.printMarkdown(summary)
				return nil
			}
			return a.show(summary, func() { a.printSummary(summary) })
		},
	}
	settingsFlags(cmd, "tasks", "branch")
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print Markdown, for a pull request or a CI summary")
	return cmd
}

func (a *app) status(cmd *cobra.Command) (*engine.Summary, error) {
	project, err := a.openLast(cmd)
	if err != nil {
		return nil, err
	}
	return project.Status()
}

func (a *app) printSummary(s *engine.Summary) {
	if s.Build != nil {
		a.printBuild(s)
		return
	}
	if s.Lead != "" {
		a.printf("%s\n\n", s.Lead)
	}
	a.printf("%s\n", standing(s))
	for _, fact := range a.facts(s) {
		a.printf("%s\n", fact)
	}
	a.printAttention("Not done", s.Attention)
	earlier := max(len(s.Landed)-maxLanded, 0)
	title := "Landed"
	if s.Commits != nil && len(s.Landed) < s.Commits.Tasks {
		title = "Landed in this run"
	}
	a.section(title, rowsOf(s.Landed[earlier:], func(entry *engine.Entry) []string {
		return []string{entry.ID, entry.Commit[:8], levelOf(entry), line(entry.Title)}
	}))
	if earlier > 0 {
		a.printf("  and %d before these; `bridle task list` names them\n", earlier)
	}
	a.printOutlook(s)
	if s.Next != "" {
		a.printf("\nNext: %s\n", s.Next)
	}
}

// levelOf gives the status of a task whose code has landed, and that is not done yet.
func levelOf(entry *engine.Entry) string { return cmp.Or(string(entry.Level), string(entry.Status)) }

func standing(s *engine.Summary) string {
	where := s.List
	if s.Branch != "" {
		where += " on " + s.Branch
	}
	return text.Line(where, 300) + ": " + s.Headline()
}

// facts returns a line each on spend, commits and the last run.
func (a *app) facts(s *engine.Summary) (lines []string) {
	if spent, all := s.RunSpend.String(), s.Spend.String(); all != "" && (spent == all || spent == "") {
		lines = append(lines, "Spent on this list: "+all)
	} else if all != "" {
		lines = append(lines, fmt.Sprintf("Spent in this run: %s; on this list: %s", spent, all))
	}
	describe := func(r *engine.Range) string { return fmt.Sprintf("%s (%s)", r.Range, text.Count(r.Tasks, "task")) }
	if all, run := s.Commits, s.RunCommits; all != nil && (run == nil || *run == *all) {
		lines = append(lines, "Commits: "+describe(all))
	} else if all != nil {
		lines = append(lines, fmt.Sprintf("Commits in this run: %s; on this list: %s", describe(run), describe(all)))
	}
	switch started := s.Started.Local().Format("Mon 2 Jan 15:04"); {
	case s.Running && a.lent != nil:
		lines = append(lines, "A run is at work; the command that started it follows it.")
	case s.Running:
		lines = append(lines, "A run is at work; `bridle log --follow` follows it.")
	case !s.Ended.IsZero():
		lines = append(lines, fmt.Sprintf("The last run began on %s, and took %s.", started, s.Ended.Sub(s.Started).Round(time.Second)))
	}
	if s.Stopped != "" && !s.Running {
		lines = append(lines, "The last run ended early: "+s.Stopped)
	}
	return lines
}

// shortlist returns at most limit tasks with a problem of their own, then a few that those hold, and counts the rest.
func shortlist(entries []*engine.Entry, limit int) (shown []*engine.Entry, more int) {
	var own, held []*engine.Entry
	for _, entry := range entries {
		if entry.Held {
			held = append(held, entry)
		} else {
			own = append(own, entry)
		}
	}
	shown = append(own[:min(len(own), limit)], held[:min(len(held), maxHeld)]...)
	return shown, len(entries) - len(shown)
}

// explain says in a word how a task stands, why, and what moves it on.
func (a *app) explain(entry *engine.Entry) (word, cause, next string) {
	switch {
	case entry.Held:
		return "held", "needs " + line(entry.After), ""
	case entry.Status == task.Running && entry.Next == "" && a.lent == nil:
		return string(entry.Status), "", "bridle log --follow " + text.ShellWord(entry.ID)
	case entry.Next == "":
		return string(entry.Status), entry.Reason, a.name() + " task show " + text.ShellWord(entry.ID)
	}
	return string(entry.Status), entry.Reason, entry.Next
}

func (a *app) printAttention(title string, entries []*engine.Entry) {
	if len(entries) > 0 {
		a.printf("\n%s:\n", title)
	}
	shown, more := shortlist(entries, maxProblems)
	for _, entry := range shown {
		word, cause, next := a.explain(entry)
		a.printf("  %s %s: %s\n", line(entry.ID), word, line(entry.Title))
		if cause != "" {
			a.printf("      %s\n", text.Line(cause, 600))
		}
		if entry.Outcome != "" {
			a.printf("      outcome: %s\n", entry.Outcome)
		}
		if n := len(entry.Findings); n > 0 {
			a.printf("      %s: bridle task show %s\n", text.Count(n, "open finding"), text.ShellWord(line(entry.ID)))
		}
		if entry.Kept != "" && !entry.Held {
			a.printf("      work: %s\n", entry.Kept)
		}
		if next != "" {
			a.printf("      next: %s\n", text.Line(next, 300))
		}
	}
	if more > 0 {
		a.printf("  and %d more; `bridle task list --open` names them\n", more)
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
	pr := s.Readiness
	switch {
	case pr == nil:
		return
	case pr.URL != "":
		a.printf("\nPull request: %s\n", text.Line(pr.URL, 600))
	case pr.Ready:
		a.printf("\nReady for a pull request: the tasks are done, and the checks pass on this commit.\n")
	default:
		a.printf("\nNot ready for a pull request:\n")
	}
	for _, obstacle := range pr.InTheWay {
		a.printf("  %s\n", text.Line(obstacle, 600))
	}
}
