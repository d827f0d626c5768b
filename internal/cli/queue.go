package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
	if !a.interactive() {
		return fault.Input("--select needs a terminal").Try("name the package with --package, or use --limit")
	}
	fmt.Fprint(a.stderr, "Which package? ")
	answer, err := a.readLine(cmd.Context())
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(answer)
	if err != nil || n < 1 || n > len(queue) {
		return fault.Input("%q is not one of the numbers", line(answer)).Try("answer with 1 to %d", len(queue))
	}
	options.Packages = []string{queue[n-1]}
	return nil
}

// readLine waits for an answer, or for an interrupt.
func (a *app) readLine(ctx context.Context) (string, error) {
	answer := make(chan string, 1)
	go func() {
		typed, _ := bufio.NewReader(a.stdin).ReadString('\n') // what came before the end is the answer
		answer <- strings.TrimSpace(typed)
	}()
	select {
	case typed := <-answer:
		return typed, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (a *app) interactive() bool {
	file, ok := a.stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
