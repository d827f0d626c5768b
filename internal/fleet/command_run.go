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
			if _, _, err := d.draft(wish, heartbeat); err != nil {
				return err
			}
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
	// Workers have other environments.
	maps.Copy(wish.Flags.Values, d.project.Settings.EnvironmentAsFlags())
	if err := wish.CheckPublic(d.Env()); err != nil {
		return wish, err
	}
	wish.Options, err = choices.Settle(d.project)
	return wish, err
}

// draft returns the order that follows the last one, and tells the project what would count against its limits.
func (d *desk) draft(wish mirror.Wish, heartbeat time.Duration) (next, last *mirror.Order, err error) {
	if last, err = d.mirror.LastOrder(); err != nil {
		return nil, nil, err
	}
	now, until := time.Now(), d.project.Settings.Until
	last = cmp.Or(last, &mirror.Order{})
	next = &mirror.Order{Wish: wish, Since: map[string]time.Time{}, Until: until, Deadline: engine.Deadline(until, last.Until, last.Deadline, now), Heartbeat: heartbeat}
	if maps.Copy(next.Since, last.Since); wish.Options.Reset && !wish.Options.Preflight {
		next.Since[wish.List()] = now
	}
	spent, err := d.mirror.Spent(next)
	d.project.Standing = &engine.Standing{Spend: spent, Deadline: next.Deadline}
	return next, last, err
}

// run follows the live run if it is the one that is asked for, and otherwise starts one.
func (d *desk) run(ctx context.Context, wish mirror.Wish, heartbeat time.Duration) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	order, last, err := d.draft(wish, heartbeat)
	if err != nil {
		return err
	}
	described, err := d.describe(ctx)
	switch {
	case err != nil:
	case !live(described):
		err = d.begin(ctx, order)
	case !follows(order, last):
		err = busy(d.branch)
	default:
		order = last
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

// follows reports whether an order asks for nothing that the live one does not do. It may leave out what counts only at the start.
func follows(asked, live *mirror.Order) bool {
	wish := asked.Wish
	wish.Options.Reset = wish.Options.Reset || live.Options.Reset
	return reflect.DeepEqual(wish, live.Wish) && (asked.Heartbeat == live.Heartbeat || asked.Heartbeat == usualHeartbeat)
}

// begin refuses what a local run would, places the order on the remote, and starts the workflow.
func (d *desk) begin(ctx context.Context, order *mirror.Order) error {
	plan, err := d.project.Plan(order.Options)
	if err != nil {
		return err
	}
	missing, err := d.staffed(ctx, d.project.Routes(plan))
	if err != nil {
		return err
	}
	for _, route := range missing {
		d.Notef("warning: no worker has %s, so that work waits until one does", route.Words())
	}
	order.Selection = plan.Selection()
	if err := d.mirror.Place(ctx, order); errors.Is(err, mirror.ErrOvertaken) {
		return fault.Refuse("someone else has just pushed to %s, or started a run on it", d.branch).Try("run the same command")
	} else if err != nil {
		return err
	}
	settings := d.project.Settings
	history, _ := strconv.Atoi(proc.Getenv(d.Env(), historyVar)) // unset, it is the usual
	return d.start(ctx, charter{
		Branch: d.branch, Order: order.ID, Jobs: max(settings.Jobs, 1), Once: order.Options.Once, Preflight: order.Options.Preflight,
		Limits: engine.LimitsOf(settings, order.Deadline), Heartbeat: order.Heartbeat, History: max(cmp.Or(history, usualHistory), leastHistory),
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
	// As after a local run, the summary leaves out what only `status` says.
	if summary.Lead, summary.Started, summary.Ended = "", (time.Time{}), (time.Time{}); len(summary.Landed) > 0 {
		d.Notef("the commits are on the remote's %s: `git pull`, and `git fetch %s 'refs/notes/*:refs/notes/*'` for their receipts", d.branch, text.ShellWord(d.origin.Remote))
	}
	return summary, result
}
