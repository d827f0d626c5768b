// Package cli is the command line. It translates and presents, and decides nothing.
//
// Results go to stdout and progress to stderr. Other people's text reaches neither with control characters in it.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	_ "bridle/internal/early" // serves as a hook or a supervisor, before main
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/text"
)

// An app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            []string
	dirs           []string
	json           bool
	// started is set once a command's own code runs. Any error before that is one of usage.
	started bool
	project *engine.Project
	// answers buffers stdin from the first question on.
	answers *bufio.Reader
	// program is the name of the root command, and lent is the project of a command that a [Shell] has borrowed.
	program string
	lent    *engine.Project
}

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	return asMain(func(ctx context.Context, a *app) int {
		if code, ran := a.asPredecessor(ctx, os.Args); ran {
			return code
		}
		return a.execute(ctx, os.Args[1:])
	})
}

// asMain gives a program this process's streams, and a context that an interrupt ends.
func asMain(program func(context.Context, *app) int) int {
	ctx, stop := signal.NotifyContext(context.Background(), interrupts()...)
	defer stop()
	// A second interrupt ends Bridle at once; supervisors then end the agents.
	context.AfterFunc(ctx, stop)
	return program(ctx, &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, env: os.Environ()})
}

func interrupts() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // under nohup
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func (a *app) execute(ctx context.Context, args []string) int {
	return a.executeRoot(ctx, a.furnish(a.newCommands()), args)
}

func (a *app) executeRoot(ctx context.Context, root *cobra.Command, args []string) int {
	a.program = root.Name()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if a.project != nil {
		a.project.Close()
	}
	if err != nil && !a.started {
		if strings.Contains(err.Error(), " arg(s), ") { // cobra's words do not say what the arguments are
			err = fmt.Errorf("got %s, but the usage is `%s`", text.Count(cmd.Flags().NArg(), "argument"), strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		advice := fmt.Sprintf("see `%s --help`", cmd.CommandPath())
		if problem, guesses, found := strings.Cut(err.Error(), "\n\nDid you mean this?"); found {
			err, advice = errors.New(problem), "did you mean "+strings.Join(strings.Fields(guesses), " or ")+"?"
		}
		err = fault.Input("%w", err).Try("%s", advice)
	}
	// An interrupt can also reach a child that is just being started, whose death is then no news.
	if err != nil && ctx.Err() != nil {
		err = context.Canceled
	}
	return a.exit(err)
}

func (a *app) newCommands() *cobra.Command {
	root := &cobra.Command{
		Use:   "bridle",
		Short: "Run coding agents over a task list, and land only proven work",
		Long: "Bridle gives each task of your list to a coding agent in a private workspace, runs the checks\n" +
			"itself, and lands one commit a task. Start with `bridle demo`.",
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start", []*cobra.Command{a.newDemo(), a.newInit(), a.newDoctor(), a.newConfig(), a.newSchema()}},
		{"Plan", []*cobra.Command{a.newPlan(), a.newSkill()}},
		{"Work", []*cobra.Command{a.newRun(), a.newBuild(), a.newIssue(), a.newTask(), a.newRole()}},
		{"Judge", []*cobra.Command{a.newVerify(), a.newReceipt(), a.newCheck(), a.newReport(), a.newWorkflow(), a.newPolicy()}},
		{"Follow", []*cobra.Command{a.newStatus(), a.newLog(), a.newWatch(), a.newServe(), a.newCancel(), a.newClean()}},
		{"Be called", []*cobra.Command{a.newHook(), a.newMCP(), a.newCompat()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// furnish gives a root command what both programs have.
func (a *app) furnish(root *cobra.Command) *cobra.Command {
	root.Long += "\n\n" + exitCodes
	root.Version, root.SilenceErrors, root.SilenceUsage = version(), true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { a.started = true }
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringArrayVarP(&a.dirs, "directory", "C", nil, "run as if started in `DIR`")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.AddCommand(a.newVersion())
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
	return root
}

// parent returns a command that only holds others. A word that names none of them is an error.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(children...)
	return cmd
}

// dir returns the directory that the command acts in. Each -C is relative to the one before, as in git.
func (a *app) dir() (string, error) {
	dir, err := os.Getwd()
	for _, next := range a.dirs {
		if filepath.IsAbs(next) {
			dir, err = next, nil
		} else {
			dir = filepath.Join(dir, next)
		}
	}
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return "", fault.Input("%s is not a directory", dir).Try("give -C one that exists")
	}
	return dir, nil
}

// open opens the project with the settings that the command's flags give.
func (a *app) open(cmd *cobra.Command) (*engine.Project, error) {
	if a.lent != nil {
		return a.lent, nil
	}
	dir, err := a.dir()
	if err != nil {
		return nil, err
	}
	a.project, err = engine.Open(dir, givenFlags(cmd), a.env)
	return a.project, err
}

// openLast is open for commands that look back at a run.
func (a *app) openLast(cmd *cobra.Command) (*engine.Project, error) {
	project, err := a.open(cmd)
	if err != nil || a.lent != nil {
		return project, err
	}
	project.NoBuilds = cmd.Parent().Name() == "task" && cmd.Name() != "list" && cmd.Name() != "show"
	return project, project.FollowLastRun()
}

const exitCodes = `Exit codes: 0 done; 1 something failed, or a limit left work undone; 2 bad usage or input;
3 all that is left is blocked or waiting; 4 refused; 130 interrupted.`

// errSaid is a failure that the command's own output has already explained.
var errSaid = errors.New("failed")

// exit reports an error on one line, and returns its exit code.
func (a *app) exit(err error) int {
	if err == nil {
		return 0
	}
	code := map[fault.Kind]int{fault.Failed: 1, fault.BadInput: 2, fault.Waiting: 3, fault.Refused: 4}[fault.KindOf(err)]
	message := err.Error()
	switch {
	case errors.Is(err, context.Canceled):
		code, message = 130, "interrupted; the work so far is kept, and the same command carries on"
	case errors.Is(err, engine.ErrUnfinished), errors.Is(err, errSaid):
		return code
	case code == 1 && (errors.Is(err, syscall.ENOSPC) || strings.Contains(message, "No space left on device")):
		code, message = 4, message+"; the disk is full: make room, and run the same command"
	}
	fmt.Fprintln(a.stderr, a.name()+": "+text.Line(a.ownCommands(message), 2000))
	return code
}

func (a *app) name() string { return cmp.Or(a.program, "bridle") }

// ownCommands makes the commands that Bridle's own words suggest those of this program.
func (a *app) ownCommands(words string) string {
	if a.name() == "bridle" {
		return words
	}
	for _, verb := range []string{"run", "status", "log", "cancel", "task"} {
		for _, before := range []string{"`", ": "} {
			words = strings.ReplaceAll(words, before+"bridle "+verb, before+a.name()+" "+verb)
		}
	}
	return words
}
