package cli

import (
	"cmp"

	"github.com/spf13/cobra"
)

func (a *app) newConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Print each setting with its source",
		Long:  "A flag comes first, then bridle.yaml, then the environment, then the default. Give it a run's flags to see their effect.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			values := project.Values()
			return a.show(values, func() {
				var rows [][]string
				for _, value := range values {
					rows = append(rows, []string{value.Key, cmp.Or(line(value.Value), "-"), value.Source})
				}
				a.table("", rows)
			})
		},
	}
	settingsFlags(cmd)
	return cmd
}
