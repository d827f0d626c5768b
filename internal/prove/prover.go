// Package prove gathers the evidence about a tree: it runs checks in the proving checkout,
// reads them against the base, and finds out whether guarded edits hide anything.
//
// It decides nothing about a task. The pipeline does that, from the proofs that it is given.
package prove

import (
	"context"
	"os"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/site"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A Prover does one thing at a time, in a proving checkout that it borrows for as long as that takes.
type Prover struct {
	*bench
	host *site.Host
	// site is nil until something has to be loaded.
	site *site.Site
}

// A bench is what the provers of one run share. They use it one at a time, except while their host is aside.
type bench struct {
	repo   *repo.Repo
	ledger *ledger.Ledger
	// free holds the proving checkouts that are not in use. Their number bounds the checks that run at once.
	free chan *site.Site
	// baseline is taken while a base is tried, so that tasks which start together do not each run its checks.
	baseline chan struct{}

	// checks are the repository checks: the configured ones, or else all that any base has shown.
	checks   []check.Check
	detected map[string]check.Detected
	// environment stands for all that can change a result, apart from the tree and the check.
	environment string
	// timeouts holds what this run saw time out, which the ledger never keeps.
	timeouts map[string]evidence.Result
	// announced holds what has been said once already.
	announced map[string]bool
}

// New returns a prover with a checkout under each of dirs, and whose results are kept in cache.
func New(host *site.Host, r *repo.Repo, cache *ledger.Ledger, dirs ...string) *Prover {
	b := &bench{
		repo: r, ledger: cache, free: make(chan *site.Site, len(dirs)), baseline: make(chan struct{}, 1),
		checks: host.Settings.Checks, environment: fingerprint(host),
		detected: map[string]check.Detected{}, timeouts: map[string]evidence.Result{}, announced: map[string]bool{},
	}
	b.baseline <- struct{}{}
	for _, dir := range dirs {
		b.free <- host.Site(r, dir)
	}
	return &Prover{bench: b, host: host}
}

// For returns a prover with the same checkouts and knowledge, whose logs and events are another host's.
func (p *Prover) For(host *site.Host) *Prover { return &Prover{bench: p.bench, host: host} }

// Idle reports whether a proving checkout is free.
func (p *Prover) Idle() bool { return len(p.free) > 0 }

// borrowing is deferred by each exported method, to give back a checkout that was borrowed during it.
func (p *Prover) borrowing() (giveBack func()) {
	had := p.site != nil
	return func() {
		if !had && p.site != nil {
			p.free <- p.site
			p.site = nil
		}
	}
}

func (p *Prover) borrow(ctx context.Context) error {
	if p.site != nil {
		return nil
	}
	borrowed, err := receive(ctx, p.host, p.free)
	if err == nil {
		p.site = borrowed.Lend(p.host)
	}
	return err
}

// receive lets other tasks go on if it has to wait.
func receive[T any](ctx context.Context, host *site.Host, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	default:
	}
	defer host.Aside()()
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// A probe is a check as it applies to one task.
type probe struct {
	check.Check
	// taskID is set for the task's own check.
	taskID string
	// isNew is set for a check that only the candidate's files call for.
	isNew bool
}

func (p probe) own() bool      { return p.taskID != "" }
func (p probe) advisory() bool { return p.Severity == check.Warning }

// label names the check in messages. A hidden check's name may reach the agent, so it is kept back.
func (p probe) label() string {
	switch {
	case p.Hidden:
		return "a hidden check"
	case p.own():
		return "the task check"
	}
	return "check `" + p.Name + "`"
}

// TaskCheck returns the check that shows a task to be done, or nil: the task's own command,
// else the runner of its test file, else the one in the settings. Files are looked for in dir.
func TaskCheck(t *task.Task, configured, dir string, env []string) *check.Check {
	c := check.Check{Run: t.Check}
	if c.Run == "" && t.TestFile != "" {
		c, _ = check.ForTestFile(os.DirFS(dir), env, t.TestFile)
	}
	switch {
	case c.Run == "":
		c.Run = configured
	case configured != "" && c.Dir == "":
		c.Run = "(\n" + c.Run + "\n) && (\n" + configured + "\n)"
	case configured != "":
		c.Run, c.Dir = "(cd "+text.ShellWord(c.Dir)+" || exit\n"+c.Run+"\n) && (\n"+configured+"\n)", ""
	}
	if c.Run == "" {
		return nil
	}
	return AsTaskCheck(c.Run, c.Dir)
}

// Checks returns the repository checks that hold on a base. Without configured ones it detects
// them from that base's files, adds them to those that it has seen, and says what is new.
func (p *Prover) Checks(ctx context.Context, base repo.Commit) ([]check.Check, error) {
	defer p.borrowing()()
	if _, known := p.detected[base.Tree]; !known {
		if err := p.loadBase(ctx, base); err != nil {
			return nil, err
		}
	}
	added := p.newChecks(base.Tree)
	for _, c := range added {
		p.host.Report(ledger.Event{Kind: ledger.Notice, Message: "detected check " + c.Name + ": " + c.Run})
	}
	p.checks = append(slices.Clip(p.checks), added...)
	return Gated(p.repo, base.Tree, p.checks)
}

// Toolchains returns the toolchains of a base that [Prover.Checks] has seen.
func (p *Prover) Toolchains(base repo.Commit) []string { return p.detected[base.Tree].Toolchains }

func (p *Prover) newChecks(tree string) []check.Check {
	if len(p.host.Settings.Checks) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.detected[tree].Checks), func(c check.Check) bool {
		return slices.ContainsFunc(p.checks, func(old check.Check) bool { return old.Run == c.Run && old.Dir == c.Dir })
	})
}

func (p *Prover) load(ctx context.Context, tree string, head repo.Commit) (*evidence.Problem, error) {
	if err := p.borrow(ctx); err != nil {
		return nil, err
	}
	problem, err := p.site.Load(ctx, tree, head)
	if err == nil {
		p.detected[tree] = p.site.Detected
	}
	return problem, err
}

// loadBase is load for a tree that no agent is to blame for.
func (p *Prover) loadBase(ctx context.Context, base repo.Commit) error {
	problem, err := p.load(ctx, base.Tree, base)
	if err != nil || problem == nil {
		return err
	}
	if path := p.host.Denied(problem.Output); path != "" {
		return deniedFault("setup", path)
	}
	return fault.Refuse("%s before any work: %s", problem.Summary, lastLines(problem.Output)).
		Try("make it work in a clean checkout, or set `setup` in bridle.yaml (its log is in %s)", p.host.Logs)
}

func deniedFault(what, path string) error {
	return fault.Refuse("%s could not write to %s, which is outside the sandbox", what, path).
		Try("add its directory to sandbox.write in bridle.yaml")
}

// lastLines joins as many of an output's last lines as fit in a message. None loses its start.
func lastLines(output string) string {
	const room = 400
	lines := strings.Split(strings.TrimSpace(output), "\n")
	for size := len(strings.TrimSpace(output)); size > room && len(lines) > 1; lines = lines[1:] {
		size -= len(lines[0]) + 1
	}
	return text.Line(strings.Join(lines, " "), room)
}

func (p *Prover) warnOnce(message string) {
	if !p.announced[message] {
		p.announced[message] = true
		p.host.Report(ledger.Event{Kind: ledger.Warning, Message: message})
	}
}
