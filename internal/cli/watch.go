package cli

import (
	"github.com/spf13/cobra"

	"bridle/internal/tui"
)

func (a *app) newWatch() *cobra.Command {
	var run int64
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow a run on the whole screen, and decide about its tasks",
		Long: "Shows a run's progress, its workers and its tasks, during the run or after it. Leaving does not stop the run.\n" +
			"Without a terminal it prints the first screen once; with --json, all that the screen is drawn from.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			viewer, view, err := a.openViewer(cmd, run)
			if err != nil {
				return err
			}
			if !isTerminal(a.stdin) || !a.canDraw(a.stdout) {
				return a.show(view, func() { a.printf("%s", tui.Still(view)) })
			}
			return tui.Watch(cmd.Context(), viewer, run, view, tui.Terminal{In: a.stdin, Out: a.stdout, Env: a.env})
		},
	}
	viewerFlags(cmd, &run)
	return cmd
}
