package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
)

// A Shell lends the command line's flags, output and exit codes to bridle-fleet, so that the two cannot drift apart.
type Shell struct{ app *app }

// MainOf is [Main] for a program with other commands. To the agents that it launches, and their hooks, it is still bridle.
func MainOf(newRoot func(Shell) *cobra.Command) int {
	if len(os.Args) > 1 && os.Args[1] == "hook" || filepath.Base(os.Args[0]) == "bridle" || os.Getenv("BRIDLE_TICKET") != "" {
		return Main()
	}
	return asMain(func(ctx context.Context, a *app) int {
		return a.executeRoot(ctx, a.furnish(newRoot(Shell{a})), os.Args[1:])
	})
}

// Tree returns bridle's commands, to be described and not run.
func Tree() *cobra.Command {
	return TreeOf(func(s Shell) *cobra.Command { return s.app.newCommands() })
}

// TreeOf is [Tree] for a program with other commands.
func TreeOf(newRoot func(Shell) *cobra.Command) *cobra.Command {
	a := &app{stdout: io.Discard, stderr: io.Discard}
	root := a.furnish(newRoot(Shell{a}))
	root.InitDefaultVersionFlag()
	return root
}

// Env returns the user's environment.
func (s Shell) Env() []string { return s.app.env }

// Dir returns the directory that the command acts in.
func (s Shell) Dir() (string, error) { return s.app.dir() }

// Open opens the user's own project, and returns the settings that the command's flags give.
func (s Shell) Open(cmd *cobra.Command) (*engine.Project, config.Flags, error) {
	project, err := s.app.open(cmd)
	return project, givenFlags(cmd), err
}

// Notef writes a remark that is no part of the result.
func (s Shell) Notef(format string, args ...any) { s.app.notef(format, args...) }

// Say prints a result: as JSON under --json, and otherwise as one line.
func (s Shell) Say(result any, line string) error {
	return s.app.show(result, func() { s.app.printf("%s\n", line) })
}

// Follow shows the progress of a run, and then its summary.
func (s Shell) Follow(preflight bool, run func(report func(ledger.Event)) (*engine.Summary, error)) error {
	return s.app.follow(preflight, run)
}

// DryRun prints what a run would do.
func (s Shell) DryRun(project *engine.Project, options engine.Options) error {
	return s.app.dryRun(project, options)
}

// SettingsFlags adds the flags of the named settings.
func SettingsFlags(cmd *cobra.Command, names ...string) { settingsFlags(cmd, names...) }

// RunFlags adds the flags of `bridle run`. Those that are about publishing are hidden, and refused with the way to publish.
func (s Shell) RunFlags(cmd *cobra.Command) *RunChoices {
	choices := s.app.runFlags(cmd)
	var refused []*pflag.Flag
	s.app.newRun().Flags().VisitAll(func(flag *pflag.Flag) {
		// A fleet has a --remote of its own.
		if cmd.Flags().Lookup(flag.Name) == nil && flag.Name != "remote" {
			flag.Hidden, refused = true, append(refused, flag)
			cmd.Flags().AddFlag(flag)
		}
	})
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if at := slices.IndexFunc(refused, func(flag *pflag.Flag) bool { return flag.Changed }); at >= 0 {
			return fault.Input("--%s is for publishing, which a fleet does not do", refused[at].Name).
				Try("run without it; then pull the branch and its receipts, and give --publish to a run of `bridle` itself")
		}
		return nil
	}
	return choices
}

// Within gives a command its project, once or several times over.
type Within func(cmd *cobra.Command, args []string, do func(*engine.Project) error) error

// Borrow returns one of bridle's commands, by its words, to act on the project that within gives it.
// What it prints is held back until within has returned, since it is not true before.
func (s Shell) Borrow(within Within, words ...string) *cobra.Command {
	a := s.app
	cmd, _, _ := a.newCommands().Find(words) // the caller names one that exists
	cmd.Parent().RemoveCommand(cmd)
	cmd.Short = strings.TrimSuffix(cmd.Short, "; needs no repository")
	cmd.Example = strings.ReplaceAll(cmd.Example, "  bridle ", "  bridle-fleet ")
	own := cmd.RunE
	cmd.GroupID, cmd.RunE = "", func(cmd *cobra.Command, args []string) error {
		var held bytes.Buffer
		err := within(cmd, args, func(project *engine.Project) error {
			defer func(stdout io.Writer) { a.stdout, a.lent = stdout, nil }(a.stdout)
			held.Reset()
			a.stdout, a.lent = &held, project
			return own(cmd, args)
		})
		if err == nil {
			_, err = held.WriteTo(a.stdout)
		}
		return err
	}
	return cmd
}
