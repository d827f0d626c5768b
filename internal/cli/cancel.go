package cli

import (
	"github.com/spf13/cobra"

	"bridle/internal/rounds"
	"bridle/internal/tasklist"
)

func (a *app) newCancel() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:         "cancel",
		Short:       "Stop a run, or one of its tasks, from another terminal; the work is kept",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{noSettingsFile: "yes"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("task") {
				return a.cancelTask(cmd, id)
			}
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
					switch {
					case scope.List == "":
						a.printf("stopped the run; the same command carries on from there\n")
					case tasklist.IsRemote(scope.List):
						a.printf("stopped the run of %s on %s; the same command carries on from there\n", scope.List, scope.Branch)
					case rounds.IsList(scope.List):
						a.printf("stopped the build on %s; `bridle build` carries on from there\n", scope.Branch)
					default:
						a.printf("stopped the run on %s; `bridle run` carries on from there\n", scope.Branch)
					}
				}
				if len(scopes) == 0 {
					a.printf("no run is at work\n")
				}
			})
		},
	}
	settingsFlags(cmd, "branch")
	cmd.Flags().StringVar(&id, "task", "", "stop only the task `ID`, and let the run go on")
	_ = cmd.RegisterFlagCompletionFunc("task", a.completeTask) // the flag exists
	return cmd
}

func (a *app) cancelTask(cmd *cobra.Command, id string) error {
	project, err := a.openLast(cmd)
	if err != nil {
		return err
	}
	entry, err := project.CancelTask(cmd.Context(), id)
	if err != nil {
		return err
	}
	return a.show(entry, func() {
		if a.printf("task %s is %s", line(entry.ID), entry.Status); entry.Next != "" {
			a.printf("; `%s` carries on from its work", entry.Next)
		}
		a.printf("\n")
	})
}
