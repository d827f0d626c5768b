package fleet

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"

	"github.com/spf13/cobra"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/mirror"
	"bridle/internal/repo"
)

// A desk is a client's view of one branch: the user's clone, a mirror of its remote, and the branch's runs.
type desk struct {
	*program
	handle
	local  *engine.Project
	flags  config.Flags
	origin repo.Origin
	// branch is where work lands, and here is the user's own branch, at which a new one starts.
	branch, here string

	mirror  *mirror.Mirror
	project *engine.Project
	done    func()
}

// sitDown reads the user's clone. The server and the remote are reached only when they are needed.
func (p *program) sitDown(cmd *cobra.Command) (d *desk, err error) {
	d = &desk{program: p, done: func() {}}
	if d.local, d.flags, err = p.Open(cmd); err != nil {
		return nil, err
	}
	if err := d.local.NeedRepo(); err != nil {
		return nil, err
	}
	if d.origin, err = d.local.Repo.Origin(p.remote); err != nil {
		return nil, err
	}
	if d.here, err = d.local.Repo.CurrentBranch(); err != nil {
		return nil, err
	}
	if d.branch = cmp.Or(d.local.Settings.Branch, d.here); d.branch == "" {
		return nil, fault.Refuse("HEAD is detached, so there is no branch to land on").Try("switch to one, or name one with --branch")
	}
	name := p.queue(d.origin)
	d.handle = handle{queue: name, id: name.workflowID(d.branch)}
	return d, d.local.Repo.CheckBranchName(d.branch)
}

func (d *desk) close() {
	if d.project != nil {
		d.project.Close()
	}
	if d.mirror != nil {
		d.mirror.Close()
	}
	if d.client != nil {
		d.client.Close()
	}
	d.done()
}

func (d *desk) connect(ctx context.Context) (err error) {
	if d.client == nil {
		d.client, err = connect(ctx)
	}
	return err
}

// pull brings the mirror up to date. With scratch, it is one that leaves no trace.
func (d *desk) pull(ctx context.Context, scratch bool) (err error) {
	if d.mirror == nil {
		var home string
		if home, d.done, err = mirror.Home(d.Env(), scratch); err != nil {
			return err
		}
		if d.mirror, err = mirror.Open(ctx, home, d.origin, withoutTemporal(d.Env())); err != nil {
			return err
		}
	}
	from, err := d.mirror.Locate(ctx, d.branch, cmp.Or(d.here, d.branch))
	if err != nil {
		return err
	}
	return d.mirror.Pull(ctx, d.branch, from)
}

// open makes the desk's project the mirror with a run's settings.
func (d *desk) open(wish mirror.Wish) (err error) {
	if d.project != nil {
		d.project.Close()
	}
	d.project, err = d.mirror.Project(wish)
	return err
}

// wish returns the command's flags with the branch, and the list as the mirror knows it.
func (d *desk) wish(options engine.Options, packagesFirst bool) (mirror.Wish, error) {
	wish := mirror.Wish{Flags: d.flags, Options: options}
	wish.Flags.Values = maps.Clone(d.flags.Values)
	wish.Flags.Values["branch"] = d.branch
	finder := d.local
	if _, named := d.flags.Values["tasks"]; !named {
		if err := d.open(wish); err != nil {
			return wish, err
		}
		finder = d.project
	}
	finder.PackagesFirst = packagesFirst
	book, err := finder.Book()
	if err != nil {
		return wish, err
	}
	if !filepath.IsLocal(book.List) {
		return wish, fault.Input("%s is outside the repository, where workers cannot see it", book.List).Try("commit it, and push it")
	}
	wish.Flags.Values["tasks"] = book.List
	return wish, nil
}

// lookBack pulls, and opens the list of the branch's last run with that run's settings, unless the user has named another list.
func (d *desk) lookBack(ctx context.Context, seen sight) (*mirror.Order, error) {
	if err := d.pull(ctx, false); err != nil {
		return nil, err
	}
	order, err := d.mirror.LastOrder()
	if err != nil {
		return nil, err
	}
	if _, named := d.flags.Values["tasks"]; named || order == nil {
		wish, err := d.wish(engine.Options{}, false)
		if err != nil {
			return nil, err
		}
		if order == nil || order.List() != wish.List() {
			order = &mirror.Order{Wish: wish, Since: cmp.Or(order, &mirror.Order{}).Since}
		}
	}
	if order.ID != seen.Order {
		seen = sight{}
	}
	return order, d.openAfter(order, seen)
}

// openAfter is open, with what Temporal knows of the order's run.
func (d *desk) openAfter(order *mirror.Order, seen sight) error {
	if err := d.open(order.Wish); err != nil {
		return err
	}
	standing := seen.standing()
	spent, err := d.mirror.Spent(order)
	// The run may know of spend that could not be pushed.
	for unit, amount := range seen.Before.Plus(seen.Spent) {
		spent[unit] = max(spent[unit], amount)
	}
	standing.Spend, d.project.Standing = spent, &standing
	return err
}
