package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/kit"
	"bridle/internal/scaffold"
	"bridle/internal/text"
)

func (a *app) newInit() *cobra.Command {
	var options scaffold.Options
	var withKit bool
	var tools []string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a bridle.yaml from what the project has; --kit adds agents and skills",
		Long: "Detects the stack, the task list and the installed agents, and writes a short bridle.yaml.\n" +
			"Outside a repository it runs `git init`. It never overwrites a file, and commits nothing.",
		Example: "  bridle init\n  bridle init --kit\n  bridle init --kit --for copilot,claude",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.open(cmd)
			if err == nil && (withKit || len(tools) > 0) {
				options.Kit, err = kit.Tools(tools...)
			}
			if err != nil {
				return err
			}
			start, err := scaffold.Init(project, options)
			if err != nil {
				return err
			}
			return a.show(start, func() { a.printStart(start, options.DryRun) })
		},
	}
	settingsFlags(cmd, "tasks", "agent", "agent-cmd", "check")
	cmd.Flags().BoolVar(&withKit, "kit", false, "add agents, prompts, skills, instructions, editor settings and memory/")
	toolsFlag(cmd, &tools)
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "print what would be done, and write nothing")
	return cmd
}

func toolsFlag(cmd *cobra.Command, tools *[]string) {
	cmd.Flags().StringSliceVar(tools, "for", nil, "write only for these `TOOLS`: copilot (with VS Code), claude, codex")
}

func (a *app) printStart(s *scaffold.Start, dryRun bool) {
	found := func(names ...string) string { return cmp.Or(text.List(names, 10), "none found") }
	rows := [][]string{{"stack", found(s.Stack.String())}, {"list", cmp.Or(s.Tasks, found(s.Lists...))}, {"agents", found(s.Agents...)}}
	for _, c := range s.Checks {
		rows = append(rows, []string{"check", c.Run})
	}
	a.table("", rows)
	a.printf("\n")
	verb := "Created"
	if dryRun {
		verb = "Would create"
	}
	if s.NewRepository {
		a.printf("%s a Git repository in %s\n", verb, s.Root)
	}
	if len(s.Created) > 0 {
		a.printf("%s %s\n", verb, summarizeFiles(s.Created))
	}
	if len(s.Kept) > 0 {
		a.printf("Kept your %s\n", summarizeFiles(s.Kept))
	}
	a.printf("Next: %s\n", s.Next)
	for _, note := range s.Notes {
		a.notef("note: %s", note)
	}
}

// summarizeFiles names a few files, and of many only their top folders.
func summarizeFiles(files []string) string {
	const few = 8
	if len(files) <= few {
		return strings.Join(files, ", ")
	}
	var tops []string
	for _, file := range files {
		tops = append(tops, strings.SplitAfter(file, "/")[0])
	}
	return text.Count(len(files), "file") + ": " + strings.Join(slices.Compact(tops), " ")
}
