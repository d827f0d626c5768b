// Package engine carries out what the pipeline decides, in order: it picks tasks, calls agents,
// has their work proven and lands it. Front ends call it and decide nothing themselves.
package engine

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/rounds"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// A Project is the user's directory with its settings. Opening one writes nothing.
type Project struct {
	// Dir is where the command was started, and Root the top of the checkout, or Dir outside one.
	Dir, Root string
	Env       []string
	Settings  *config.Settings
	// AgentEnv is added to the environment of agents, and not to that of checks.
	AgentEnv []string
	// Repo is nil outside a repository.
	Repo *repo.Repo
	// PackagesFirst makes the project's task packages its list, where none is named.
	PackagesFirst bool
	// NoBuilds keeps [Project.FollowLastRun] from a build, for commands that change a list or work on it.
	NoBuilds bool
	// Dispatched is set for a fleet's mirror, whose runs are carried out by workers. CarryFrom is then the user's own clone here, if any.
	Dispatched bool
	CarryFrom  string
	// Standing is set where a fleet knows of the last run, and the ledger does not.
	Standing *Standing

	flags  config.Flags
	noRepo error
	ledger *ledger.Ledger
	// durable is set once the ledger is known to be on disk.
	durable bool
	book    *land.Book
	// accepts is the task that the next run is only to land.
	accepts string
	// publishes is set once the list's branch has been found fit to publish.
	publishes bool
}

// Open finds the project that holds dir, and resolves its settings.
func Open(dir string, flags config.Flags, env []string) (*Project, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, fault.Input("%w", err).Try("give -C a directory that exists")
	}
	p := &Project{Dir: dir, Root: dir, Env: env, flags: flags}
	if p.Repo, p.noRepo = repo.Open(dir, env); p.noRepo == nil {
		p.Root = p.Repo.Root
	}
	if p.Settings, err = config.Load(p.Root, flags, env); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close releases what the project has opened.
func (p *Project) Close() {
	if p.Repo != nil {
		p.Repo.Close()
	}
	if p.ledger != nil {
		p.ledger.Close()
	}
}

// NeedRepo refuses outside a repository.
func (p *Project) NeedRepo() error { return p.noRepo }

// StateDir returns the directory of the ledger and the logs. Outside a repository it is under Bridle's home.
func (p *Project) StateDir() (string, error) {
	if p.Repo != nil {
		return p.Repo.StateDir(), nil
	}
	home, err := config.Home(p.Env)
	return filepath.Join(home, "projects", text.Digest(p.Root)), err
}

// Ledger returns the ledger for reading. Where there is none yet, it is an empty one that leaves no trace.
func (p *Project) Ledger() (_ *ledger.Ledger, err error) {
	if p.ledger == nil {
		dir, err := p.StateDir()
		if err != nil {
			dir = ""
		}
		opened, err := ledger.Peek(dir)
		if err != nil {
			return nil, err
		}
		p.ledger = opened
	}
	return p.ledger, nil
}

// durableLedger returns the ledger for writing, and creates it if need be.
func (p *Project) durableLedger() (*ledger.Ledger, error) {
	if p.durable {
		return p.ledger, nil
	}
	dir, err := p.StateDir()
	if err != nil {
		return nil, err
	}
	opened, err := ledger.Open(dir)
	if err != nil {
		return nil, err
	}
	if p.ledger != nil {
		p.ledger.Close()
	}
	p.ledger, p.durable = opened, true
	return opened, nil
}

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
	return "", fault.Input("%w in %s", ErrNoList, p.Root).
		Try("write tasks.md with lines such as `- [ ] Add a login page`, or name a list with --tasks")
}
