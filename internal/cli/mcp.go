package cli

import (
	"os"

	"github.com/spf13/cobra"

	"bridle/internal/mcp"
)

func (a *app) newMCP() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve the task list, checks and workflows to an agent, over MCP on stdin and stdout",
		Long: "An agent's CLI or editor starts this. Its tools read the list, start and prove tasks, run checks, step workflows,\n" +
			"and start or cancel a run. None accepts, approves or ticks anything without proof.",
		Example: "  claude mcp add bridle -- bridle mcp",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := a.dir()
			if err != nil {
				return err
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			if isTerminal(a.stdin) {
				a.notef("waiting for an MCP client on stdin; this command is for an agent's settings, and Ctrl-C ends it")
			}
			return mcp.Serve(cmd.Context(), mcp.Options{Dir: dir, Env: a.env, Self: self, Version: version()}, a.stdin, a.stdout)
		},
	}
}
