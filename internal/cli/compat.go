package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"bridle/internal/compat"
	"bridle/internal/fault"
)

// asPredecessor runs the command line as that of an older tool, if the program was called by
// that tool's name or as `bridle compat NAME`. It does not wait for the command tree.
func (a *app) asPredecessor(ctx context.Context, argv []string) (code int, ran bool) {
	name, args := filepath.Base(argv[0]), argv[1:]
	if name != compat.AgentHarnessName {
		var dirs []string
		for ; len(args) > 2 && args[0] == "-C"; args = args[2:] {
			dirs = append(dirs, args[1])
		}
		if len(args) < 2 || args[0] != "compat" || args[1] != compat.AgentHarnessName {
			return 0, false
		}
		a.dirs, args = dirs, args[2:]
		if dir, err := a.dir(); err != nil || os.Chdir(dir) != nil {
			return a.exit(fault.Input("cannot enter %s", filepath.Join(dirs...)).Try("give -C a directory that exists")), true
		}
	}
	return compat.AgentHarness(ctx, args, a.env, a.stdin, a.stdout, a.stderr), true
}

// newCompat lists the older tools in the help. Their command lines are taken by asPredecessor.
func (a *app) newCompat() *cobra.Command {
	return parent("compat", "Answer to the command line of a tool that Bridle replaces", &cobra.Command{
		Use: compat.AgentHarnessName + " ARGS...", Short: "Act as agent-harness, as a link of that name also does", DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return fault.Input("only -C can come before `compat %s`", compat.AgentHarnessName).Try("put other flags after its subcommand")
		},
	})
}
