package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/task"
	"bridle/internal/text"
)

// supervisedFlags are the settings that bear on proving one task's work.
func supervisedFlags(cmd *cobra.Command) {
	settingsFlags(cmd, "tasks", "check", "task-check", "pipeline", "agent", "agent-cmd", "model", "sandbox", "check-timeout", "agent-timeout")
}

// supervising returns a command's body. Under --json the result is all that is printed.
func (a *app) supervising(do func(*cobra.Command, *engine.Project, string, func(ledger.Event)) (func() error, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		project, err := a.openLast(cmd)
		if err != nil {
			return err
		}
		progress := a.newProgress()
		show, err := do(cmd, project, strings.Join(args, " "), func(event ledger.Event) {
			if !a.json {
				progress.report(event)
			}
		})
		if progress.close(); show != nil {
			err = errors.Join(err, show())
		}
		return err
	}
}

func (a *app) newTaskStart() *cobra.Command {
	var options engine.StartOptions
	cmd := &cobra.Command{
		Use:   "start [ID]",
		Short: "Begin or resume a task in your own checkout, and print its briefing",
		Long: "Takes a snapshot of your checkout, and prints what an agent needs to know. Without an id, it resumes the task\n" +
			"in hand, or else begins the next. Flags given here also apply to `bridle task done`.",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeTask,
		RunE: a.supervising(func(cmd *cobra.Command, project *engine.Project, id string, report func(ledger.Event)) (func() error, error) {
			options.ID = id
			briefing, err := project.Start(cmd.Context(), options, report)
			if errors.Is(err, engine.ErrAllDone) {
				return func() error { return a.show(nil, func() { a.printf("Nothing is left to do.\n") }) }, nil
			} else if err != nil {
				return nil, err
			}
			return func() error { return a.show(briefing, func() { a.printf("%s", briefing.Text) }) }, nil
		}),
	}
	supervisedFlags(cmd)
	cmd.Flags().StringArrayVar(&options.Include, "include", nil, "make earlier uncommitted changes to `GLOB` part of the task; repeatable")
	cmd.Flags().BoolVar(&options.Restore, "restore", false, "put the last checkpoint's files, or a failed run's, into the checkout")
	return cmd
}

func (a *app) newTaskCheckpoint() *cobra.Command {
	return a.checkpointCommand("checkpoint", "Keep the work on the task in hand, with a note for whoever resumes it", false)
}

func (a *app) newTaskStop() *cobra.Command {
	return a.checkpointCommand("stop", "Take a checkpoint, and put the task in hand aside; your files stay as they are", true)
}

func (a *app) checkpointCommand(verb, short string, stop bool) *cobra.Command {
	cmd := &cobra.Command{
		Use: verb + " [NOTE]", Short: short,
		RunE: a.supervising(func(cmd *cobra.Command, project *engine.Project, note string, report func(ledger.Event)) (func() error, error) {
			saved, err := project.Checkpoint(cmd.Context(), note, stop, report)
			if err != nil {
				return nil, err
			}
			return func() error { return a.show(saved, func() { a.printSaved(saved) }) }, nil
		}),
	}
	settingsFlags(cmd, "tasks")
	return cmd
}

func (a *app) printSaved(saved *engine.Saved) {
	kept := "no file has changed yet"
	if saved.Ref != "" {
		kept = text.Count(len(saved.Files), "file") + " kept at " + saved.Ref
	}
	a.printf("Checkpoint of task %s: %s.\nTo resume: bridle task start %s\n", line(saved.Task), kept, text.ShellWord(line(saved.Task)))
}

func (a *app) newTaskDone() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "done [ID]",
		Short: "Prove what has changed since `task start`, and commit just that",
		Long: "Proves HEAD plus what has changed since the start, in a clean checkout and under the rules of `bridle run`.\n" +
			"Exits 0 once it has landed; 1 with what to mend; 3 if it waits for `bridle task accept` or for something in the way.",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeTask,
		RunE: a.supervising(func(cmd *cobra.Command, project *engine.Project, id string, report func(ledger.Event)) (func() error, error) {
			outcome, err := project.Done(cmd.Context(), id, report)
			if outcome == nil {
				return nil, err
			}
			return func() error { return a.show(outcome, func() { a.printOutcome(outcome) }) }, err
		}),
	}
	supervisedFlags(cmd)
	return cmd
}

func (a *app) printOutcome(o *engine.Outcome) {
	switch {
	case o.Status == task.Done:
		a.printf("Task %s landed as %.8s (%s).\n", line(o.ID), o.Commit, o.Level)
		if len(o.Files) > 0 {
			a.printf("Committed: %s\n", text.Line(text.List(o.Files, 20), 2000))
		}
		for _, broken := range o.Broken {
			a.printf("Task %s no longer passes its check, and is %s. To mend it: bridle task start %s\n", line(broken.ID), broken.Status, text.ShellWord(line(broken.ID)))
		}
	case len(o.Problems) > 0:
		a.printf("Task %s is not done, and nothing was committed.\n", line(o.ID))
		for _, problem := range o.Problems {
			a.printf("\n%s\n", strings.TrimSpace(problem.Summary+"\n"+problem.Remedy))
			if problem.Output != "" {
				a.printf("%s", indented(problem.Output, "    "))
			}
		}
		a.printf("\nPut that right, then: bridle task done\n")
	default:
		a.printf("Task %s is %s: %s\nNext: %s\n", line(o.ID), o.Status, text.Line(o.Reason, 600), text.Line(o.Next, 300))
	}
}
