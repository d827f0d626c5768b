package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"bridle/internal/compat"
	"bridle/internal/fault"
	"bridle/internal/ledger"
)

func isPredecessor(name string) bool {
	return name == compat.AgentHarnessName || name == compat.TaskHarnessName
}

// asPredecessor runs the command line as that of an older tool, if the program was called by
// that tool's name or as `bridle compat NAME`. It does not wait for the command tree.
func (a *app) asPredecessor(ctx context.Context, argv []string) (code int, ran bool) {
	name, args := filepath.Base(argv[0]), argv[1:]
	if !isPredecessor(name) {
		var dirs []string
		for ; len(args) > 2 && args[0] == "-C"; args = args[2:] {
			dirs = append(dirs, args[1])
		}
		if len(args) < 2 || args[0] != "compat" || !isPredecessor(args[1]) {
			return 0, false
		}
		a.dirs, name, args = dirs, args[1], args[2:]
		if dir, err := a.dir(); err != nil || os.Chdir(dir) != nil {
			return a.exit(fault.Input("cannot enter %s", filepath.Join(dirs...)).Try("give -C a directory that exists")), true
		}
	}
	if name == compat.AgentHarnessName {
		return compat.AgentHarness(ctx, args, a.env, a.stdin, a.stdout, a.stderr), true
	}
	return compat.TaskHarness(ctx, args, compat.Console{
		Env: a.env, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr,
		Ask: func(ctx context.Context, question string) (string, error) {
			typed, err := a.ask(ctx, question)
			return typed.text, err
		},
		Follow: func(run func(func(ledger.Event))) {
			progress := a.newProgress()
			defer progress.close()
			run(progress.report)
		},
	}), true
}

// newCompat lists the older tools in the help. Their command lines are taken by asPredecessor.
func (a *app) newCompat() *cobra.Command {
	cmd := parent("compat", "Answer to the command line of a tool that Bridle replaces")
	for _, name := range []string{compat.AgentHarnessName, compat.TaskHarnessName} {
		cmd.AddCommand(&cobra.Command{
			Use: name + " ARGS...", Short: "Act as " + name + ", as a link of that name also does", DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return fault.Input("only -C can come before `compat %s`", name).Try("put other flags after its subcommand")
			},
		})
	}
	return cmd
}
