package engine

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/rounds"
	"bridle/internal/tasklist"
)

// Book returns the task list and branch that the settings name, or else the list that is found
// and the current branch.
func (p *Project) Book() (*land.Book, error) {
	if p.book != nil {
		return p.book, nil
	}
	list, err := p.findList()
	if err != nil {
		return nil, err
	}
	p.book, err = p.bookOf(ledger.Scope{Branch: p.Settings.Branch, List: list})
	return p.book, err
}

// FollowLastRun makes the project's book that of the newest run, in so far as the user has not
// named a list or a branch. Commands that look back at a run call it first.
func (p *Project) FollowLastRun() error {
	records, err := p.Ledger()
	if err != nil {
		return err
	}
	wanted := ledger.Scope{Branch: p.Settings.Branch}
	if p.Settings.Tasks != "" {
		wanted.List = p.namedList()
	}
	runs, err := records.LastRuns()
	for _, run := range runs {
		if run.List == "" || cmp.Or(wanted.List, run.List) != run.List || cmp.Or(wanted.Branch, run.Branch) != run.Branch {
			continue
		}
		if p.NoBuilds && rounds.IsList(run.List) {
			continue
		}
		if tasklist.IsRemote(run.List) && p.overtaken(run, wanted) {
			continue
		}
		// Issues stand alone only until the project has a list.
		if run.List == tasklist.IssuesPath && wanted.List == "" && run.Settings.Tasks == "" {
			if found, _ := p.findList(); found != run.List {
				continue
			}
		}
		book, err := p.bookOf(run.Scope)
		if err != nil {
			return err
		}
		// A run on the branch that was checked out then says nothing about the one that is now.
		if book.Elsewhere && run.Settings.Branch == "" && wanted.Branch == "" {
			continue
		}
		if _, err := os.Stat(book.File()); err == nil || book.Elsewhere {
			p.book = book
			break
		}
	}
	return err
}

func (p *Project) bookOf(scope ledger.Scope) (*land.Book, error) {
	book := &land.Book{Repo: p.Repo, Root: p.Root, Scope: scope, RunID: p.flags.RunID}
	if p.Repo == nil {
		return book, nil
	}
	current, err := p.Repo.CurrentBranch()
	if err != nil {
		return nil, err
	}
	book.Branch = cmp.Or(book.Branch, current)
	if book.Elsewhere = book.Branch != current; book.Elsewhere {
		err = p.Repo.CheckBranchName(book.Branch)
	}
	return book, err
}

// namedList returns the list of the settings, relative to the root if it is inside.
func (p *Project) namedList() string {
	file, from := p.Settings.Tasks, p.Root
	if tasklist.IsRemote(file) {
		return file
	}
	if _, isFlag := p.flags.Values["tasks"]; isFlag {
		from = p.Dir
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(from, file)
	}
	// A package's status file stands for the package. Alone, it is a list of its own.
	if dir := filepath.Dir(file); filepath.Base(file) == tasklist.StatusFile && tasklist.HasTaskFiles(tasklist.Dir(p.Root), dir) {
		file = dir
	}
	return p.listPath(file)
}

func (p *Project) listPath(file string) string {
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		file = resolved
	}
	if relative, err := filepath.Rel(p.Root, file); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return file
}

// ErrNoList is the cause of the error for a project without a task list.
var ErrNoList = errors.New("no task list")

func (p *Project) findList() (string, error) {
	if p.Settings.Tasks != "" {
		return p.namedList(), nil
	}
	empty := ""
	if p.PackagesFirst && p.hasPackages() {
		return tasklist.PackagesPath, nil
	}
	for _, dir := range []string{p.Root, p.Dir} {
		found, err := tasklist.Discover(dir)
		switch {
		case err != nil:
			return "", err
		case len(found) == 1 && tasklist.IsEmpty(dir, found[0]):
			empty = cmp.Or(empty, p.listPath(filepath.Join(dir, found[0])))
		case len(found) == 1:
			return p.listPath(filepath.Join(dir, found[0])), nil
		case len(found) > 1:
			return "", fault.Input("there are %d task lists: %s", len(found), strings.Join(found, ", ")).
				Try("choose one with --tasks, or with `tasks:` in bridle.yaml")
		}
	}
	if p.hasPackages() {
		return tasklist.PackagesPath, nil
	}
	if _, err := os.Stat(filepath.Join(p.Root, tasklist.IssuesPath)); err == nil {
		if issues, err := new(tasklist.Loader).Load(tasklist.Dir(p.Root), tasklist.IssuesPath); err != nil || len(issues.Tasks) > 0 {
			return tasklist.IssuesPath, err
		}
	}
	if empty != "" {
		return empty, nil
	}
	none := fault.Input("%w in %s", ErrNoList, p.Root)
	if feature := p.branchFeature(); feature != "" {
		return "", none.Try("the plan of %s is not finished: `bridle plan` carries on with it, and `bridle log` tells how far it got", feature.Dir())
	}
	return "", none.Try("write tasks.md with lines such as `- [ ] Add a login page`, have one written with `bridle plan \"an idea\"`, or name a list with --tasks")
}

// settingsLine returns the line of bridle.yaml that names the list, or "" if none does.
func (p *Project) settingsLine() string {
	for _, value := range p.Settings.Values {
		if value.Key == "tasks" && strings.HasPrefix(value.Source, config.FileName) {
			return value.Source
		}
	}
	return ""
}

// explainMissing adds to the error for a list that is not there the line of bridle.yaml that names it.
func (p *Project) explainMissing(err error) error {
	if f, ok := errors.AsType[*fault.Error](err); ok && errors.Is(err, fs.ErrNotExist) && p.settingsLine() != "" {
		return fault.Input("%w", f.Cause).Try("%s names it: switch to the branch that has it, change that line, or give --tasks", p.settingsLine())
	}
	return err
}

func scopeOf(list string) ledger.Scope { return ledger.Scope{List: list} }
