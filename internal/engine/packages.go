package engine

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// A PackageStanding is how far a task package has got.
type PackageStanding struct {
	Name  string `json:"name"`
	Dir   string `json:"dir"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
	// Status is that of its first task that needs attention, or else pending, done or skipped.
	Status task.Status `json:"status"`
}

func (p *Project) hasPackages() bool {
	return len(tasklist.FindPackages(tasklist.Dir(p.Root), tasklist.PackagesPath)) > 0
}

// packageOf returns the folder of a task's package, or "".
func (b *Board) packageOf(entry *Entry) string {
	if entry.File == "" {
		return ""
	}
	_, home := entry.AtHome(b.List)
	return home
}

// Packages returns the list's packages in order.
func (b *Board) Packages() []PackageStanding {
	var all []PackageStanding
	index := map[string]int{}
	for i, p := range b.list.Packages {
		all, index[p.Dir] = append(all, PackageStanding{Name: p.Name(), Dir: p.Dir, Status: task.Skipped}), i
	}
	weight := func(s task.Status) int { return slices.Index([]task.Status{task.Skipped, task.Done, task.Pending}, s) }
	for _, entry := range b.Entries {
		if i, ok := index[b.packageOf(entry)]; ok {
			p := &all[i]
			if p.Total++; entry.Status == task.Done {
				p.Done++
			}
			if weight(p.Status) >= 0 && (weight(entry.Status) < 0 || weight(entry.Status) > weight(p.Status)) {
				p.Status = entry.Status
			}
		}
	}
	return all
}

// Queue returns the folders of the packages that have a task that can run, in the order in which they would.
func (b *Board) Queue() []string { return b.queue(nil) }

func (b *Board) queue(selected func(*Entry) bool) []string {
	var dirs []string
	for _, entry := range b.schedule(selected) {
		if dir := b.packageOf(entry); dir != "" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Awaits reports whether an open task of a package depends on an unfinished one that is in none of some other packages.
func (b *Board) Awaits(dir string, others []string) bool {
	for _, entry := range b.Entries {
		if b.packageOf(entry) != dir || entry.cleared() {
			continue
		}
		for _, id := range entry.DependsOn {
			if needed, err := b.Find(id); err == nil && !needed.cleared() && b.packageOf(needed) != dir && !slices.Contains(others, b.packageOf(needed)) {
				return true
			}
		}
	}
	return false
}

// selectPackages narrows a selection to the packages that the options ask for.
func (b *Board) selectPackages(selection map[string]bool, options Options) (map[string]bool, error) {
	if len(options.Packages) == 0 && options.Limit == 0 {
		return selection, nil
	}
	if len(b.list.Packages) == 0 {
		return nil, fault.Input("%s is not a folder of task packages", b.List).Try("name one with --tasks %s, or use --once or --task", tasklist.PackagesPath)
	}
	dirs, err := b.findPackages(options.Packages)
	if err != nil {
		return nil, err
	}
	selected := func(e *Entry) bool {
		return (selection == nil || selection[e.Key]) && slices.Contains(dirs, b.packageOf(e))
	}
	// With nothing to run, the packages stay selected, so that the run says what holds them.
	if queue := b.queue(selected); options.Limit > 0 && len(queue) > 0 {
		dirs = queue[:min(len(queue), options.Limit)]
	}
	narrowed := map[string]bool{}
	for _, entry := range b.Entries {
		narrowed[entry.Key] = selected(entry)
	}
	return narrowed, nil
}

// findPackages returns the folders of the named packages, or of all.
func (b *Board) findPackages(names []string) ([]string, error) {
	var all, slugs, named []string
	for _, p := range b.list.Packages {
		all, slugs = append(all, p.Dir), append(slugs, p.Name())
	}
	for _, name := range names {
		at := max(slices.Index(all, path.Clean(name)), slices.Index(slugs, name))
		if at < 0 {
			return nil, fault.Input("%s has no package %q", b.List, text.Line(name, 80)).Try("its packages are %s", text.List(slugs, 8))
		}
		named = append(named, all[at])
	}
	if len(named) == 0 {
		return all, nil
	}
	return named, nil
}

// recordPackages writes reasons and commits into the packages' own files at the end of a run.
// No task's commit can do that, since it cannot hold its own id. It passes on why the run stopped.
func (r *runner) recordPackages(ctx context.Context, stopped error) error {
	if r.Preflight || stopped != nil && !errors.Is(stopped, ErrLimit) && len(r.finished) == 0 || ctx.Err() != nil {
		return stopped
	}
	board, err := r.board()
	if err != nil {
		return cmp.Or(stopped, err)
	}
	tick := land.Tick{Standings: map[string]tasklist.Standing{}, At: time.Now()}
	for _, entry := range board.Entries {
		if standing := (tasklist.Standing{Status: entry.Status, Reason: r.Host.Masker.Mask(entry.Reason), Commit: entry.Commit}); entry.File != "" && entry.record != nil {
			if entry.open() {
				standing = tasklist.Standing{Status: task.Pending}
			}
			tick.Task, tick.Standings[entry.Key] = entry.Task, standing
		}
	}
	if len(tick.Standings) == 0 {
		return stopped
	}
	r.focus(nil)
	return cmp.Or(stopped, r.amend(ctx, tick, "Record where the tasks of "+r.book.List+" stand", "Only the packages' status files and indexes change."))
}
