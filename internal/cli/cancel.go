package cli

import (
	"github.com/spf13/cobra"

	"bridle/internal/rounds"
)

func (a *app) newCancel() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "cancel",
		Short:       "Stop a run from another terminal; its work is kept",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{noSettingsFile: "yes"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			scopes, err := project.Cancel(cmd.Context())
			if err != nil {
				return err
			}
			return a.show(scopes, func() {
				for _, scope := range scopes {
					verb := "run"
					if rounds.IsList(scope.List) {
						verb = "build"
					}
					a.printf("stopped the %s on %s; `bridle %[1]s` carries on from there\n", verb, scope.Branch)
				}
				if len(scopes) == 0 {
					a.printf("no run is at work\n")
				}
			})
		},
	}
	settingsFlags(cmd, "branch")
	return cmd
}
