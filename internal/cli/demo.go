package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"bridle/internal/config"
	"bridle/internal/demo"
	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

func (a *app) newDemo() *cobra.Command {
	var target string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the real engine work on a small project, with a scripted agent",
		Long:  "Makes a small project in a new folder, and runs it. The agent is a shell script, so no account is needed.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := a.dir()
			if err != nil {
				return err
			}
			if target != "" && !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			root, env, err := demo.Create(target, a.env)
			if err != nil {
				return err
			}
			if a.project, err = engine.Open(root, config.Flags{}, env); err != nil {
				return err
			}
			a.notef("Made a project in %s. Its agent is scripted (agent.sh), and is no model; all else is real.", root)
			err = a.follow(false, func(report func(ledger.Event)) (*engine.Summary, error) {
				return a.project.Run(cmd.Context(), engine.Options{}, report)
			})
			if err == nil && !a.json {
				a.printf("\n%s\nLook round:\n  cd %s\n  git log\n  bridle log 3\n  bridle receipt\n", demo.Moral, text.ShellWord(root))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&target, "dir", "", "make the project at `PATH` (default: a new temporary folder)")
	return cmd
}
