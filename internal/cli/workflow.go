package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/live"
	"bridle/internal/taskfile"
	"bridle/internal/workflow"
)

func (a *app) newWorkflow() *cobra.Command {
	verbs := []*cobra.Command{a.newWorkflowValidate(), a.newWorkflowStep(), a.newWorkflowRun(), a.newWorkflowGraph()}
	return parent("workflow", "Take work through your own graph of checks, choices and approvals", append(verbs, a.newWorkflowControls()...)...)
}

// workflowFlags are those of every verb that has a state.
type workflowFlags struct {
	inPlace
	state string
}

func (o *workflowFlags) add(cmd *cobra.Command) {
	o.fileFlag(cmd, "workflow")
	cmd.Flags().StringVar(&o.state, "state", "", "keep the state at `PATH` (default .bridle/state/ID.json)")
}

func (a *app) openFlow(cmd *cobra.Command, o *workflowFlags, args []string) (*live.Service, *live.Flow, error) {
	service, err := a.enter(cmd, &o.inPlace, args)
	if err != nil {
		return nil, nil, err
	}
	path, err := live.FindWorkflow(o.file, o.state)
	if err != nil {
		return nil, nil, err
	}
	flow, err := service.OpenFlow(path, o.state, o.filing.Dir)
	return service, flow, err
}

func (a *app) newWorkflowValidate() *cobra.Command {
	var o inPlace
	cmd := &cobra.Command{
		Use: "validate [FILE]", Short: "List a workflow's errors and warnings; exits 1 if there are errors", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := a.enter(cmd, &o, args); err != nil {
				return err
			}
			path, err := live.FindWorkflow(o.file, "")
			if err != nil {
				return err
			}
			w, findings, err := taskfile.LoadWorkflow(path)
			if err == nil {
				err = a.show(findings.For(w), func() { a.printf("%s", findings.Text()) })
			}
			if err == nil && !findings.Valid() {
				return errSaid
			}
			return err
		},
	}
	o.fileFlag(cmd, "workflow")
	return cmd
}

func (a *app) newWorkflowStep() *cobra.Command {
	var o workflowFlags
	var node string
	cmd := &cobra.Command{
		Use:   "step [FILE]",
		Short: "Run the checks of the active nodes, and take their transitions",
		Long: "Steps each active node once. Nodes that this activates wait for the next step.\n\n" +
			"Exit codes: 0 the workflow moved on or is over; 1 checks or the workflow failed; 2 bad usage or input;\n" +
			"3 a person is awaited; 4 the --node is not active.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, flow, err := a.openFlow(cmd, &o, args)
			if err != nil {
				return err
			}
			done, err := service.Step(cmd.Context(), flow, node, o.filing.ID)
			if err != nil {
				return err
			}
			return cmp.Or(a.show(done.JSON(true), func() { a.printf("%s\n", done.Message) }), stepError(done))
		},
	}
	o.add(cmd)
	o.checkFlags(cmd)
	o.reportIDFlag(cmd)
	cmd.Flags().StringVar(&node, "node", "", "step only the node `ID`")
	settingsFlags(cmd, "agent", "agent-cmd", "model", "sandbox")
	return cmd
}

func stepError(done live.Stepped) error {
	switch {
	case done.NotActive:
		return fault.Refuse("%w", errSaid)
	case done.After.Status == workflow.StatusFailed:
		return errSaid
	case done.AwaitsPerson:
		return fault.New(fault.Waiting, "%w", errSaid)
	}
	return nil
}

func (a *app) newWorkflowRun() *cobra.Command {
	var o workflowFlags
	var visits int
	cmd := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Drive a workflow with an agent, unattended, until it ends or needs a person",
		Long: "Gives each active node to a fresh agent, which works in place, and then steps it.\n" +
			"Stop it at any moment; the same command carries on.\n\n" + exitCodes,
		Example: "  bridle workflow run --agent claude",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if visits < 1 {
				return fault.Input("--max-visits: %d is too few", visits).Try("use a whole number of at least 1")
			}
			service, flow, err := a.openFlow(cmd, &o, args)
			if err != nil {
				return err
			}
			progress := a.newProgress()
			state, err := service.Drive(cmd.Context(), flow, visits, progress.report)
			progress.close()
			if state != nil && a.json {
				last := jsonval.Object{}.With("event", "workflow_state").With("state_path", flow.State).With("state", state.Compact())
				return cmp.Or(err, writeJSON(a.stdout, last, ""))
			} else if state != nil {
				a.printf("%s\n", flow.Manner.Voice(flow.State).Standing(flow.Workflow, state))
			}
			return err
		},
	}
	o.add(cmd)
	o.checkFlags(cmd)
	cmd.Flags().IntVar(&visits, "max-visits", live.DefaultVisits, "stop a loop that has passed through one node `N` times")
	settingsFlags(cmd, strings.Fields("agent agent-cmd model narrow-tools attempts max-iterations until rate-limit-wait agent-timeout idle-timeout check-timeout sandbox profile")...)
	return cmd
}

func (a *app) newWorkflowGraph() *cobra.Command {
	var o workflowFlags
	cmd := &cobra.Command{
		Use: "graph [FILE]", Short: "Print a workflow as a Mermaid flowchart, coloured by its state", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, flow, err := a.openFlow(cmd, &o, args)
			if err != nil {
				return err
			}
			var state *workflow.State
			if flow.State.Exists() {
				if state, err = flow.State.Read(); err != nil {
					return err
				}
			}
			graph := workflow.Mermaid(flow.Workflow, state)
			return a.show(jsonval.Object{}.With("task_path", flow.Source.Path).With("mermaid", graph), func() { a.printf("%s", graph) })
		},
	}
	o.add(cmd)
	return cmd
}
