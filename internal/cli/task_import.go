package cli

import (
	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/text"
)

func (a *app) newTaskImport() *cobra.Command {
	var options engine.ImportOptions
	cmd := &cobra.Command{
		Use:   "import [PATH]",
		Short: "Turn a tasks.md into memory/feature_list.json, keeping ids, dependencies and progress",
		Long: "Reads the current feature's tasks.md, or any list that you name. A feature list is built test first.\n" +
			"Run it again after the list has changed: features that pass go on passing. It commits nothing.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			if len(args) > 0 {
				options.File = args[0]
			}
			result, err := project.Import(options)
			if err != nil {
				return err
			}
			return a.show(result, func() {
				for _, note := range result.Notes {
					a.notef("note: %s", note)
				}
				counts := text.Count(result.Total, "feature")
				if options.DryRun {
					a.printf("%s would have %s from %s: %d new, %d passing\n", result.To, counts, result.From, result.Added, result.Passing)
				} else {
					a.printf("%s has %s from %s: %d new, %d passing\nNext: %s\n", result.To, counts, result.From, result.Added, result.Passing, result.Next)
				}
			})
		},
	}
	settingsFlags(cmd, "tasks")
	cmd.Flags().BoolVar(&options.Replace, "replace", false, "drop what the feature list holds, progress included")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "print what would be done, and write nothing")
	return cmd
}
