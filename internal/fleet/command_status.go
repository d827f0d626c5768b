package fleet

import (
	"github.com/spf13/cobra"

	"bridle/internal/cli"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
)

func (p *program) newLog() *cobra.Command {
	cmd := p.Borrow(p.reading, "log")
	cmd.Use, cmd.Short, cmd.Args = "log ID", "Tell what happened to a task, as far as its workers have pushed it", cobra.ExactArgs(1)
	// Transcripts stay on the workers.
	for _, name := range []string{"raw", "follow"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("raw") || cmd.Flags().Changed("follow") {
			return fault.Input("--raw and --follow are for a local run").Try("follow with `bridle-fleet run`; transcripts are on the worker, at the paths that the log gives")
		}
		return nil
	}
	return cmd
}

// reading gives a command the list as the remote has it.
func (p *program) reading(cmd *cobra.Command, _ []string, do func(*engine.Project) error) error {
	d, err := p.sitDown(cmd)
	if err != nil {
		return err
	}
	defer d.close()
	seen, err := d.look(cmd.Context())
	if err != nil {
		d.Notef("warning: this is only what the remote knows, since %s", err)
	}
	if _, err := d.lookBack(cmd.Context(), seen); err != nil {
		return err
	}
	return do(d.project)
}

func (p *program) newCancel() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel",
		Short: "Stop the branch's run on every worker; its work is kept",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := p.sitDown(cmd)
			if err != nil {
				return err
			}
			defer d.close()
			if err := d.connect(cmd.Context()); err != nil {
				return err
			}
			switch wasLive, err := d.cancel(cmd.Context()); {
			case err != nil:
				return err
			case !wasLive:
				return p.Say([]ledger.Scope{}, "no run is at work")
			}
			scope := ledger.Scope{Branch: d.branch}
			if order, err := d.lookBack(cmd.Context(), sight{}); err == nil {
				scope.List = order.List()
			}
			return p.Say([]ledger.Scope{scope}, "stopped the run on "+d.branch+"; `bridle-fleet run` carries on from there")
		},
	}
	cli.SettingsFlags(cmd, "branch")
	return cmd
}
