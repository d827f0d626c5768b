package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

func (a *app) newClean() *cobra.Command {
	var all, dryRun bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove workspaces, cached results, and rejected work of tasks that have since landed",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			cleaned, err := project.Clean(cmd.Context(), all, dryRun)
			if err != nil {
				return err
			}
			return a.show(cleaned, func() {
				verb := "removed"
				if dryRun {
					verb = "would remove"
				}
				removed := slices.Concat(cleaned.Directories, cleaned.Refs)
				for _, name := range removed {
					a.printf("%s %s\n", verb, name)
				}
				if len(removed) == 0 {
					a.printf("nothing to remove\n")
				}
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "also remove the logs, and the kept work of tasks that have not landed")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print what would be removed")
	return cmd
}
