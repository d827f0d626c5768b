package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
)

// PackagesFirst reports whether the flags are about task packages.
func (c *RunChoices) PackagesFirst() bool {
	return c.choose || c.Options.Limit > 0 || len(c.Options.Packages) > 0
}

// Settle returns the run's options. For --select, it asks the user.
func (c *RunChoices) Settle(project *engine.Project) (engine.Options, error) {
	project.PackagesFirst = c.PackagesFirst()
	err := c.app.queueOptions(c.cmd, project, c.choose, &c.Options)
	return c.Options, err
}

// queueOptions checks the flags that pick packages, and asks for one under --select.
func (a *app) queueOptions(cmd *cobra.Command, project *engine.Project, choose bool, options *engine.Options) error {
	switch limited := cmd.Flags().Changed("limit"); {
	case limited && options.Limit < 1:
		return fault.Input("--limit: %d is not a number of packages", options.Limit).Try("use a whole number of at least 1")
	case !choose:
		return nil
	case limited || len(options.Packages) > 0:
		return fault.Input("--select cannot go with --limit or --package").Try("give one of them")
	}
	board, err := project.Board()
	if err != nil {
		return err
	}
	queue := board.Queue()
	if len(queue) == 0 {
		options.Limit = 1 // the run says why there is nothing to choose from
		return nil
	}
	for i, dir := range queue {
		a.notef("%d: %s", i+1, dir)
	}
	if !isTerminal(a.stdin) {
		return fault.Input("--select needs a terminal").Try("name the package with --package, or use --limit")
	}
	typed, err := a.ask(cmd.Context(), "Which package?")
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(typed.text)
	if err != nil || n < 1 || n > len(queue) {
		return fault.Input("%q is not one of the numbers", line(typed.text)).Try("answer with 1 to %d", len(queue))
	}
	options.Packages = []string{queue[n-1]}
	return nil
}
