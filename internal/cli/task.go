package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

func (a *app) newTask() *cobra.Command {
	return parent("task", "List and add tasks, work on one yourself, and decide about those that need you",
		a.newTaskList(), a.newTaskShow(), a.newTaskNext(), a.newTaskAdd(), a.newTaskImport(),
		a.newTaskStart(), a.newTaskCheckpoint(), a.newTaskStop(), a.newTaskDone(),
		a.newTaskRetry(), a.newTaskSkip(), a.newTaskAccept(), a.newTaskReject())
}

// onTask returns a command that acts on one task.
func (a *app) onTask(verb, short string, do func(cmd *cobra.Command, project *engine.Project, id string) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeTask,
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.openLast(cmd)
			if err != nil {
				return err
			}
			return do(cmd, project, args[0])
		},
	}
	settingsFlags(cmd, "tasks", "branch")
	return cmd
}

func (a *app) newTaskShow() *cobra.Command {
	return a.onTask("show", "Show one task, with where it stands and what it cost", func(_ *cobra.Command, project *engine.Project, id string) error {
		history, err := project.History(id)
		if err != nil {
			return err
		}
		return a.show(history, func() { a.printTask(history) })
	})
}

func (a *app) printTask(h *engine.History) {
	a.printf("%s: %s\n\n", line(h.ID), text.Line(h.Title, 2000))
	attempts := ""
	if h.Attempts > 0 {
		attempts = fmt.Sprint(h.Attempts)
	}
	var rows [][]string
	for _, row := range [][]string{
		{"status", string(h.Status)}, {"outcome", outcomeText(h.Outcome)}, {"reason", h.Reason}, {"level", string(h.Level)}, {"commit", h.Commit}, {"after", h.After},
		{"category", h.Category}, {"priority", h.PriorityName()},
		{"phase", h.Phase.Name}, {"depends on", strings.Join(h.DependsOn, ", ")}, {"check", cmp.Or(h.Check, h.TestFile)},
		{"may edit", strings.Join(h.MayEdit, ", ")}, {"pipeline", string(h.Pipeline)}, {"attempts", attempts},
		{"calls", callsText(h.ByRole)}, {"spent", h.Usage.String()}, {"work", h.Kept}, {"next", h.Next},
	} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	a.table("", rows)
	a.section("Open findings", rowsOf(h.Findings, func(f pipeline.OpenFinding) []string { return []string{f.String()} }))
	if h.Description != "" {
		a.printf("\n%s\n", h.Description)
	}
	if len(h.Criteria) > 0 {
		a.printf("\nDone when:\n- %s\n", strings.Join(h.Criteria, "\n- "))
	}
}

func (a *app) newTaskRetry() *cobra.Command {
	var note string
	cmd := a.onTask("retry", "Give a task fresh attempts, from the work that was kept", func(_ *cobra.Command, project *engine.Project, id string) error {
		entry, err := project.Retry(id, note)
		if err != nil {
			return err
		}
		return a.show(entry, func() { a.printf("Task %s is %s. Next: %s\n", line(entry.ID), entry.Status, project.RunCommand()) })
	})
	cmd.Flags().StringVar(&note, "note", "", "tell the next agent this `TEXT`")
	return cmd
}

func (a *app) newTaskSkip() *cobra.Command {
	return a.onTask("skip", "Leave a task out, and let those that depend on it go on", func(_ *cobra.Command, project *engine.Project, id string) error {
		entry, err := project.Skip(id)
		if err != nil {
			return err
		}
		return a.show(entry, func() {
			a.printf("Task %s is skipped. To undo that: bridle task retry %s\n", line(entry.ID), text.ShellWord(line(entry.ID)))
		})
	})
}

func (a *app) newTaskAccept() *cobra.Command {
	return a.onTask("accept", "Land a task's kept work on your word; the checks must still pass", func(cmd *cobra.Command, project *engine.Project, id string) error {
		return a.follow(false, func(report func(ledger.Event)) (*engine.Summary, error) {
			return project.Accept(cmd.Context(), id, report)
		})
	})
}

func (a *app) newTaskReject() *cobra.Command {
	var note string
	cmd := a.onTask("reject", "Refuse work that waits for you; it stays kept, and the task has failed", func(_ *cobra.Command, project *engine.Project, id string) error {
		entry, err := project.Reject(id, note)
		if err != nil {
			return err
		}
		return a.show(entry, func() { a.printf("Task %s is %s. To have it mended: %s\n", line(entry.ID), entry.Status, entry.Next) })
	})
	cmd.Flags().StringVar(&note, "note", "", "say why in this `TEXT`, which a retry hands to the agent")
	return cmd
}
