package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/fault"
	"bridle/internal/live"
	"bridle/internal/taskfile"
	"bridle/internal/workflow"
)

// A control is one call of a verb that needs only a workflow's state.
type control struct {
	*live.Service
	ctx             context.Context
	state           taskfile.StateFile
	operand, reason string
}

type reasonUse int

const (
	noReason reasonUse = iota
	optionalReason
	requiredReason
)

func (a *app) newWorkflowControls() []*cobra.Command {
	look := func(view func(workflow.Voice, *workflow.State) live.Shown) func(control) (live.Shown, error) {
		return func(c control) (live.Shown, error) { return live.Look(c.state, c.Manner(), view) }
	}
	decide := func(verdict workflow.Verdict) func(control) (live.Shown, error) {
		return func(c control) (live.Shown, error) { return c.Decide(c.ctx, c.state, c.operand, verdict, c.reason) }
	}
	return []*cobra.Command{
		a.newControl("status [FILE]", "Show where every node stands", noReason, look(live.ShowStatus)),
		a.newControl("history [FILE]", "List all that has happened", noReason, look(live.ShowHistory)),
		a.newControl("options [FILE]", "Show the pending choice", noReason, look(live.ShowOptions)),
		a.newControl("choose OPTION", "Take an option of the pending choice", requiredReason, func(c control) (live.Shown, error) {
			return c.Choose(c.ctx, c.state, c.Manner(), c.operand, c.reason)
		}),
		a.newControl("approve NODE", "Approve at a node that awaits a person", optionalReason, decide(workflow.Approved)),
		a.newControl("reject NODE", "Reject at a node that awaits a person", requiredReason, decide(workflow.Rejected)),
		a.newControl("cancel [FILE]", "End a workflow, and any step or run that is under way", optionalReason, func(c control) (live.Shown, error) {
			return c.Cancel(c.ctx, c.state, c.reason)
		}),
		a.newControl("reset-node NODE", "Make a node active again, also after the workflow has ended", optionalReason, func(c control) (live.Shown, error) {
			return c.Reset(c.ctx, c.state, c.operand, c.reason)
		}),
	}
}

func (a *app) newControl(use, short string, reason reasonUse, run func(control) (live.Shown, error)) *cobra.Command {
	var o workflowFlags
	var c control
	takesFile := strings.HasSuffix(use, "[FILE]")
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) (err error) {
		if c.ctx = cmd.Context(); !takesFile {
			c.operand, args = args[0], nil
		}
		if c.Service, err = a.enter(cmd, &o.inPlace, args); err != nil {
			return err
		}
		if c.state, err = live.FindState(o.state, o.file); err != nil {
			return err
		}
		shown, err := run(c)
		if err != nil {
			return err
		}
		return a.show(shown.JSON, func() { a.printf("%s\n", shown.Text) })
	}}
	if o.add(cmd); takesFile {
		cmd.Args = cobra.MaximumNArgs(1)
	}
	if reason != noReason {
		cmd.Flags().StringVar(&c.reason, "reason", "", "record `TEXT` as the reason")
	}
	if reason == requiredReason {
		cmd.PreRunE = func(*cobra.Command, []string) error {
			if strings.TrimSpace(c.reason) == "" {
				return fault.Input("%s needs a reason", cmd.Name()).Try("give one with --reason")
			}
			return nil
		}
	}
	return cmd
}
