package fleet

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/mirror"
)

func (p *program) newTask() *cobra.Command {
	cmd := &cobra.Command{
		Use: "task", Short: "List the tasks, and decide about those that need you", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(p.Borrow(p.reading, "task", "list"), p.Borrow(p.reading, "task", "show"))
	for _, verb := range []string{"accept", "reject", "retry", "skip"} {
		cmd.AddCommand(p.Borrow(p.deciding, "task", verb))
	}
	return cmd
}

// deciding pushes a person's decision to the remote, and signals the run. With no run, accepted work gets one of its own.
func (p *program) deciding(cmd *cobra.Command, args []string, do func(*engine.Project) error) error {
	ctx := cmd.Context()
	d, err := p.sitDown(cmd)
	if err != nil {
		return err
	}
	defer d.close()
	seen, err := d.look(ctx)
	if err != nil {
		return err
	}
	order, err := d.lookBack(ctx, seen)
	if err != nil {
		return err
	}
	entry, err := d.project.Task(args[0])
	if err != nil {
		return err
	}
	if err := do(d.project); err != nil {
		return err
	}
	if err := d.mirror.Push(ctx, d.project); errors.Is(err, mirror.ErrOvertaken) {
		return fault.Refuse("task %s has just been changed by a worker or by someone else", entry.ID).Try("look at it again with `bridle-fleet status`")
	} else if err != nil {
		return err
	}
	told, err := d.signal(ctx, decidedSignal, entry.Key)
	if err != nil || cmd.Name() != "accept" {
		return err
	}
	if told {
		d.Notef("task %s is accepted; the run that is at work will land it", entry.ID)
		return nil
	}
	order.Options = engine.Options{Tasks: []string{entry.ID}, Once: true}
	return d.run(ctx, order.Wish, cmp.Or(order.Heartbeat, usualHeartbeat))
}
