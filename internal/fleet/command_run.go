package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"bridle/internal/cli"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/mirror"
	"bridle/internal/proc"
	"bridle/internal/text"
)

const (
	usualHeartbeat, leastHeartbeat = time.Minute, 2 * time.Second
	// usualHistory is a fifth of the events that Temporal allows one workflow. historyVar lets tests set another number.
	usualHistory, leastHistory = 10_000, 50
	historyVar                 = "BRIDLE_FLEET_HISTORY"
)

func (p *program) newRun() *cobra.Command {
	var heartbeat time.Duration
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Have the workers go through the task list, and follow them",
		Long: "Starts a run on the list and the branch as the remote has them, with the flags of `bridle run`.\n" +
			"The run does not need this command: an interrupt only stops following, and the same command follows it again.",
		Example: "  bridle-fleet run -j 8\n  bridle-fleet run --agent copilot --branch night --until 07:00",
		Args:    cobra.NoArgs,
	}
	choices := p.RunFlags(cmd)
	cmd.Flags().DurationVar(&heartbeat, "heartbeat", usualHeartbeat, "give a worker's work to another after this `DURATION` of silence")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if heartbeat < leastHeartbeat {
			return fault.Input("--heartbeat: %s is too short", heartbeat).Try("use at least %s", leastHeartbeat)
		}
		d, err := p.sitDown(cmd)
		if err != nil {
			return err
		}
		defer d.close()
		wish, err := d.prepare(cmd, choices)
		if err != nil {
			return err
		}
		if choices.DryRun {
			return p.DryRun(d.project, wish.Options)
		}
		return d.run(cmd.Context(), wish, heartbeat)
	}
	return cmd
}

// prepare opens the mirror with what the command line asks for.
func (d *desk) prepare(cmd *cobra.Command, choices *cli.RunChoices) (wish mirror.Wish, err error) {
	if err := d.pull(cmd.Context(), choices.DryRun); err != nil {
		return wish, err
	}
	if wish, err = d.wish(choices.Options, choices.PackagesFirst()); err != nil {
		return wish, err
	}
	unseen, err := d.mirror.Unseen(d.local.Repo, wish.List())
	if err != nil {
		return wish, err
	}
	if unseen != "" {
		d.Notef("warning: workers see only what is pushed, and so not %s", unseen)
	}
	if err := d.open(wish); err != nil {
		return wish, err
	}
	wish.Options, err = choices.Settle(d.project)
	return wish, err
}

// run follows the live run if it is the one that is asked for, and otherwise starts one.
func (d *desk) run(ctx context.Context, wish mirror.Wish, heartbeat time.Duration) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	order, err := d.mirror.LastOrder()
	if err != nil {
		return err
	}
	described, err := d.describe(ctx)
	switch {
	case err != nil:
	case !live(described):
		order, err = d.begin(ctx, wish, order, heartbeat)
	case order == nil || !sameWish(order.Wish, wish):
		err = busy(d.branch)
	default:
		d.Notef("following the run that is at work")
	}
	if err != nil {
		return err
	}
	return d.Follow(wish.Options.Preflight, func(report func(ledger.Event)) (*engine.Summary, error) {
		run, err := d.follow(ctx, report)
		if err != nil {
			d.Notef("the run goes on without this terminal; `bridle-fleet cancel` stops it")
			return nil, err
		}
		return d.summarize(ctx, order, run)
	})
}

func sameWish(a, b mirror.Wish) bool {
	a.Options.Reset = b.Options.Reset
	return reflect.DeepEqual(a, b)
}

// begin refuses what a local run would, places the order on the remote, and starts the workflow.
func (d *desk) begin(ctx context.Context, wish mirror.Wish, last *mirror.Order, heartbeat time.Duration) (*mirror.Order, error) {
	plan, err := d.project.Plan(wish.Options)
	if err != nil {
		return nil, err
	}
	missing, err := d.staffed(ctx, d.project.Routes(plan))
	if err != nil {
		return nil, err
	}
	for _, route := range missing {
		d.Notef("warning: no worker has %s, so that work waits until one does", route.Words())
	}
	now, settings := time.Now(), d.project.Settings
	last = cmp.Or(last, &mirror.Order{})
	order := &mirror.Order{Wish: wish, Selection: plan.Selection(), Since: map[string]time.Time{}, Until: settings.Until}
	order.Deadline = engine.Deadline(settings.Until, last.Until, last.Deadline, now)
	if maps.Copy(order.Since, last.Since); wish.Options.Reset {
		order.Since[wish.List()] = now
	}
	if err := d.mirror.Place(ctx, order); errors.Is(err, mirror.ErrOvertaken) {
		return nil, fault.Refuse("someone else has just pushed to %s, or started a run on it", d.branch).Try("run the same command")
	} else if err != nil {
		return nil, err
	}
	history, _ := strconv.Atoi(proc.Getenv(d.Env(), historyVar)) // unset, it is the usual
	return order, d.start(ctx, charter{
		Branch: d.branch, Order: order.ID, Jobs: max(settings.Jobs, 1), Once: wish.Options.Once, Preflight: wish.Options.Preflight,
		Limits: engine.LimitsOf(settings, order.Deadline), Heartbeat: heartbeat, History: max(cmp.Or(history, usualHistory), leastHistory),
	})
}

// summarize returns what a local run would at its end.
func (d *desk) summarize(ctx context.Context, order *mirror.Order, run course) (*engine.Summary, error) {
	result := cmp.Or(run.Left, run.Stopped).err()
	if run.Cancelled {
		result = context.Canceled
	}
	err := d.pull(ctx, false)
	if err == nil {
		err = d.openAfter(order, sight{course: run})
	}
	if err != nil {
		return nil, cmp.Or(result, err)
	}
	summary, err := d.project.Status()
	if err != nil {
		return nil, cmp.Or(result, err)
	}
	if summary.Lead, summary.Started = "", (time.Time{}); len(summary.Landed) > 0 {
		d.Notef("the commits are on the remote's %s: `git pull`, and `git fetch %s 'refs/notes/*:refs/notes/*'` for their receipts", d.branch, text.ShellWord(d.origin.Remote))
	}
	return summary, result
}
