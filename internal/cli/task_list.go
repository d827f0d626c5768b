package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// onBoard returns a command that looks at the whole list, and says how it was read.
func (a *app) onBoard(use, short string, do func(*engine.Board) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.openLast(cmd)
			if err != nil {
				return err
			}
			board, err := project.Board()
			if err != nil {
				return err
			}
			return do(board)
		},
	}
	settingsFlags(cmd, "tasks", "branch")
	return cmd
}

func (a *app) newTaskList() *cobra.Command {
	var filter engine.Filter
	cmd := a.onBoard("list", "List the tasks in file order, and then the issues; needs no repository", func(board *engine.Board) error {
		entries, err := board.Filter(filter)
		if err != nil {
			return err
		}
		for _, note := range board.Notes() {
			a.notef("note: %s", note)
		}
		return a.show(entries, func() { a.printTasks(board, entries) })
	})
	cmd.Flags().BoolVar(&filter.Open, "open", false, "list only what is neither done nor skipped")
	cmd.Flags().BoolVar(&filter.Stale, "stale", false, "list only issues that have been open for more than 7 days")
	choiceFlag(cmd, &filter.Category, "category", "", "list only the category `NAME`", tasklist.Categories())
	choiceFlag(cmd, &filter.Priority, "priority", "", "list only the priority `NAME`", task.PriorityNames())
	return cmd
}

func choiceFlag(cmd *cobra.Command, value *string, name, otherwise, usage string, choices []string) {
	cmd.Flags().StringVar(value, name, otherwise, usage+": "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (a *app) printTasks(board *engine.Board, entries []*engine.Entry) {
	if len(board.Entries) == 0 {
		a.printf("%s holds no tasks\n", board.List)
	} else if len(entries) == 0 {
		a.notef("no task matches")
	}
	var rows [][]string
	for _, entry := range entries {
		title := labelled(entry)
		if remark := cmp.Or(line(entry.Reason), string(entry.Level)); remark != "" {
			title += " (" + remark + ")"
		} else if entry.Supervised {
			title += " (in your hands)"
		} else if entry.Held {
			title += " (held by " + line(entry.After) + ")"
		} else if entry.After != "" {
			title += " (after " + line(entry.After) + ")"
		}
		rows = append(rows, []string{entry.ID, string(entry.Status), title})
	}
	a.table("", rows)
}

// labelled returns a task's title, and for an issue its kind too.
func labelled(entry *engine.Entry) string {
	if !entry.Issue {
		return line(entry.Title)
	}
	label := strings.TrimSpace(entry.PriorityName() + " " + text.Line(cmp.Or(entry.Category, "issue"), 20))
	if entry.Stale {
		label += ", stale"
	}
	return "[" + label + "] " + line(entry.Title)
}

func (a *app) newTaskNext() *cobra.Command {
	cmd := a.onBoard("next", "Say which task is next; needs no repository", func(board *engine.Board) error {
		next, left := board.Next()
		if left != nil && !a.json {
			return left
		}
		return cmp.Or(left, a.show(next, func() {
			if next == nil {
				a.printf("Nothing is left to do in %s.\n", board.List)
			} else {
				a.table("", [][]string{{next.ID, labelled(next)}})
			}
		}))
	})
	cmd.Long = "Prints the task that is in hand, or else the one that `bridle run` would take first. With --json, no task is null.\n" +
		"Exits 0 with a task or when all is done; 1 if a failed task holds the rest; 3 if all that is left is blocked or waiting."
	return cmd
}
