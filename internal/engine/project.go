// Package engine carries out what the pipeline decides, in order: it picks tasks, calls agents,
// has their work proven and lands it. Front ends call it and decide nothing themselves.
package engine

import (
	"path/filepath"

	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/repo"
	"bridle/internal/secret"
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

// mask takes the secrets of the environment out of a text.
func (p *Project) mask(s string) string { return secret.NewMasker(p.Env).Mask(s) }

// launched reports whether this process runs under an agent that Bridle launched.
func (p *Project) launched() bool { return proc.Getenv(p.Env, "BRIDLE_TICKET") != "" }

// notLaunched refuses inside an agent that Bridle launched, whose checkout is a private copy.
func (p *Project) notLaunched(instead string) error {
	if p.launched() {
		return fault.Refuse("this is not for an agent that Bridle launched").Try("%s", instead)
	}
	return nil
}
