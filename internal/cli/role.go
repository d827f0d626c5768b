package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/fault"
	"bridle/internal/link"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
	"bridle/internal/text"
)

func (a *app) newRole() *cobra.Command {
	cmd := parent("role", "Pass a task's roles to subagents, in one-parent mode",
		a.newRoleBegin(), a.newRoleComplete(), a.newRoleStatus(), a.newRoleReconcile(), a.newRoleGate())
	cmd.Long = "These are the commands of the parent agent that `bridle run --orchestrated` launches.\n" +
		"Outside one, only `bridle role status TASK` works. A refusal exits 4, and changes nothing."
	return cmd
}

// roleCommand returns a command that waits for the run, and then does what ask does.
func (a *app) roleCommand(use, short string, request *relay.Request, ask func(cmd *cobra.Command, socket string) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.Wait <= 0 {
				return fault.Input("--wait: %s is no time", request.Wait).Try("give a duration above zero, as in 30s")
			}
			if socket := link.ParentSocket(a.env); socket != "" {
				return ask(cmd, socket)
			}
			return fault.Refuse("this is for the parent agent of a task in one-parent mode").Try("start one with `bridle run --orchestrated`")
		},
	}
	cmd.Flags().DurationVar(&request.Wait, "wait", relay.DefaultWait, "wait this `DURATION` at most for Bridle's own steps")
	return cmd
}

func (a *app) newRoleBegin() *cobra.Command {
	var request relay.Request
	cmd := a.roleCommand("begin", "Take the next role, and learn which subagent to start", &request, func(cmd *cobra.Command, socket string) error {
		return a.showRole(link.RoleBegin.Ask(cmd.Context(), socket, request))
	})
	cmd.Flags().StringVar(&request.Subagent, "subagent-id", "", "accept only the subagent with this `ID`")
	return cmd
}

func (a *app) newRoleComplete() *cobra.Command {
	var request relay.Request
	var verdict string
	cmd := a.roleCommand("complete", "End the role, once the hooks have seen its subagent start and stop", &request, func(cmd *cobra.Command, socket string) error {
		var known bool
		if request.Verdict, _, known = pipeline.ParseVerdict(verdict); !known && verdict != "" {
			return fault.Input("--verdict: %.40q is not a verdict", verdict).Try("use pass, rework or blocked, or leave the flag out")
		}
		return a.showRole(link.RoleComplete.Ask(cmd.Context(), socket, request))
	})
	cmd.Flags().StringVar(&request.Subagent, "subagent-id", "", "refuse unless the hooks saw the subagent with this `ID`")
	cmd.Flags().StringVar(&verdict, "verdict", "", "refuse unless the subagent's own response has this `VERDICT`")
	return cmd
}

func (a *app) newRoleReconcile() *cobra.Command {
	var request relay.Request
	return a.roleCommand("reconcile", "Give up a role whose subagent failed, to begin it afresh", &request, func(cmd *cobra.Command, socket string) error {
		status, err := link.RoleReconcile.Ask(cmd.Context(), socket, request)
		if err = a.showRole(status, err); err == nil && status.Recovery == relay.OutOfTickets {
			return fault.Refuse("the role has had its %d tickets", relay.MaxTickets).Try("end your turn")
		}
		return err
	})
}

func (a *app) newRoleGate() *cobra.Command {
	var request relay.Request
	cmd := a.roleCommand("gate", "Show how the checks stand on the work in hand", &request, func(cmd *cobra.Command, socket string) error {
		gate, err := link.RoleGate.Ask(cmd.Context(), socket, request)
		if err != nil {
			return err
		}
		err = a.show(gate, func() {
			a.printf("%s\n", gate.Status)
			a.table("  ", rowsOf(gate.Checks, checkRow))
			a.section("Problems", rowsOf(gate.Problems, func(problem string) []string { return []string{problem} }))
		})
		switch {
		case err != nil || gate.Status == relay.GatePass:
			return err
		case gate.Status == relay.GateFail:
			return errSaid
		}
		return fault.New(fault.Waiting, "%w", errSaid)
	})
	cmd.Long = "Bridle runs the checks, the quality gate among them, after every writer. This waits for that, and shows the result.\n\n" +
		"Exit codes: 0 PASS; 1 FAIL; 3 RUNNING or NOT_RUN; 4 refused."
	return cmd
}

func (a *app) newRoleStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status [TASK]", Short: "Show a task's checkpoints, and the role in hand",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeTask,
		RunE: func(cmd *cobra.Command, args []string) error {
			if socket := link.ParentSocket(a.env); socket != "" {
				return a.showRole(link.RoleStatus.Ask(cmd.Context(), socket, relay.Request{}))
			}
			if len(args) == 0 {
				return fault.Input("no task is named").Try("give an id from `bridle task list`")
			}
			project, err := a.openLast(cmd)
			if err != nil {
				return err
			}
			return a.showRole(project.RoleStatus(args[0]))
		},
	}
	settingsFlags(cmd, "tasks", "branch")
	return cmd
}

func (a *app) showRole(s relay.Status, err error) error {
	if err != nil {
		return err
	}
	return a.show(s, func() {
		completed := ""
		if s.Completed != nil {
			completed = strings.TrimSpace(fmt.Sprintf("%s %s", s.Completed.Role, s.Completed.Verdict))
		}
		for _, row := range slices.DeleteFunc([][2]string{
			{"completed", completed}, {"recovery", string(s.Recovery)}, {"status", string(s.State)}, {"role", string(s.Role)},
			{"agent_type", s.AgentType}, {"prompt", s.Prompt}, {"next", s.Next},
		}, func(row [2]string) bool { return row[1] == "" }) {
			a.printf("%s: %s\n", row[0], row[1])
		}
		a.section("Checkpoints", rowsOf(s.Checkpoints, func(c relay.Checkpoint) []string {
			return []string{string(c.Role), fmt.Sprintf("attempt %d", c.Attempt), string(c.Verdict), text.Line(c.Subagent, 40), c.Evidence.Words()}
		}))
	})
}
