package compat

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/scaffold"
	"bridle/internal/secret"
	"bridle/internal/task"
	"bridle/internal/taskfile"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// runStamp starts the id of a run.
const runStamp = "20060102T150405Z"

func (d *delivery) initialise() (int, error) {
	if _, err := scaffold.Add(d.root, kit.TaskHarnessFiles(time.Now().Format(time.DateOnly))); err != nil {
		return 0, err
	}
	d.noteLeftovers(d.root)
	fmt.Fprintf(d.Stdout, "Initialized %s in %s\n", TaskHarnessName, oneLine(d.root))
	return 0, nil
}

func (d *delivery) cards(dir string) ([]tasklist.Card, error) {
	return tasklist.Cards(tasklist.Dir(d.root), dir)
}

// relative returns a path from the root, if it is inside.
func (d *delivery) relative(path string) string {
	if inside, err := filepath.Rel(d.root, path); err == nil && filepath.IsLocal(inside) {
		return inside
	}
	return path
}

func (d *delivery) list() (int, error) {
	cards, err := d.cards(d.tasksDir())
	if err != nil {
		return 0, err
	}
	row := func(name, status, created, completed, run string) {
		cell := func(value string) string { return cmp.Or(oneLine(value), "-") }
		fmt.Fprintf(d.Stdout, "%-48.48s %-12.12s %-22.22s %-22.22s %-28.28s\n", cell(name), status, cell(created), cell(completed), cell(run))
	}
	if !d.has("short") {
		fmt.Fprintf(d.Stdout, "Tasks under %s\n", oneLine(d.tasksDir()))
		row("PACKAGE", "STATUS", "CREATED", "COMPLETED", "RUN_ID")
		fmt.Fprintln(d.Stdout, strings.Repeat("-", 118))
	}
	for _, card := range cards {
		if !d.has("short") {
			row(d.relative(card.Dir), card.Status, card.Created, card.Completed, card.RunID)
		} else if card.Open() {
			fmt.Fprintln(d.Stdout, oneLine(card.Dir))
		}
	}
	return 0, nil
}

func (d *delivery) run() (int, error) {
	d.noteLeftovers(d.root)
	return d.deliver(taskfile.Under(d.root, cmp.Or(d.get("source"), d.tasksDir())))
}

// deliver runs the packages at source.
func (d *delivery) deliver(source string) (int, error) {
	cards, err := d.cards(source)
	switch {
	case err != nil:
		return 0, err
	case len(cards) == 0:
		return 0, fault.Refuse("there is no task package at %s", source).Try("see `%s list`", TaskHarnessName)
	case len(cards) == 1 && !cards[0].Open():
		return 0, fault.Refuse("%s is %s", cards[0].Dir, cards[0].Status).Try("set its status to pending to have it done")
	}
	id := d.newRunID(strconv.Itoa(os.Getpid()))
	p, err := d.open(config.Flags{RunID: id, Values: map[string]string{"tasks": source}})
	if err != nil {
		return 0, err
	}
	defer p.Close()
	board, err := p.Board()
	if err != nil {
		return 0, err
	}
	launch, err := launchLine(p)
	if err != nil {
		return 0, err
	}
	if err := d.missingCopilot(p); err != nil && !d.has("dry-run") {
		return exitNoCopilot, err
	}
	model := cmp.Or(p.Settings.Agent.Model, "default")
	fmt.Fprint(d.Stdout, fields("RUN_ID", id, "ARTIFACT_DIR", d.runDir(id), "MODEL", model, "SOURCE", source))
	if d.has("dry-run") {
		fmt.Fprint(d.Stdout, fields("DRY_RUN", "no agent was launched, and nothing was written", "ARGS", launch))
		return 0, nil
	}
	request := fields("REPO_ROOT", d.root, "RUN_ID", id, "ARTIFACT_ROOT", d.relative(d.runDir(id)), "SOURCE", source, "MODEL", model)
	if err := cmp.Or(p.NeedRepo(), d.keepRequest(id, "launch-request.txt", request)); err != nil {
		return 0, err
	}
	return d.work(p, board, len(cards) == 1)
}

// work runs the list's packages. One that is asked for alone gets fresh attempts at whatever had stopped.
func (d *delivery) work(p *engine.Project, board *engine.Board, alone bool) (_ int, err error) {
	for _, entry := range board.Entries {
		if alone && entry.File != "" && (entry.Status == task.Failed || entry.Status == task.Blocked) {
			if _, err := p.Retry(entry.ID, ""); err != nil {
				return 0, err
			}
		}
	}
	var options engine.Options
	for _, standing := range board.Packages() {
		options.Packages = append(options.Packages, standing.Dir)
	}
	var summary *engine.Summary
	d.Follow(func(report func(ledger.Event)) { summary, err = p.Run(d.ctx, options, report) })
	if summary != nil {
		d.note("%s", summary.Headline())
	}
	return d.ended(err)
}

// launchLine returns how the agent would be launched.
func launchLine(p *engine.Project) (string, error) {
	s := p.Settings
	if s.Agent.Name != copilot {
		return secret.NewMasker(p.Env).Mask(s.Agent.Name + s.Agent.Command), nil
	}
	words, err := agent.CopilotPreview(agent.Request{Env: p.Env, Model: s.Agent.Model, NarrowTools: s.NarrowTools, CopilotArgs: s.CopilotArgs})
	return strings.Join(words, " "), err
}

func (d *delivery) runDir(id string) string { return filepath.Join(d.artifacts(), "runs", id) }

// newRunID returns an id that no run has, even within one second.
func (d *delivery) newRunID(suffix string) string {
	for at := time.Now().UTC(); ; at = at.Add(time.Second) {
		id := at.Format(runStamp) + "-" + suffix
		if _, err := os.Lstat(d.runDir(id)); err != nil {
			return id
		}
	}
}

// keepRequest makes a run's folder, out of Git's sight, with a file that says what was asked for.
func (d *delivery) keepRequest(id, name, request string) error {
	if _, err := scaffold.Add(d.artifacts(), []kit.File{kit.IgnoreAll("runs")}); err != nil {
		return err
	}
	if err := os.Mkdir(d.runDir(id), 0o700); err != nil {
		return err
	}
	request = "Each role has a prompt of its own, which `bridle log TASK` names.\n\n" + request
	return os.WriteFile(filepath.Join(d.runDir(id), name), []byte(request), 0o600)
}

func (d *delivery) queue() (int, error) {
	switch {
	case d.has("limit") && d.has("select"):
		return 0, usageError("argument --select: not allowed with argument --limit")
	case d.has("limit") && d.number("limit") < 1:
		return 0, usageError("argument --limit: it has to be positive")
	}
	d.noteLeftovers(d.root)
	dirs, err := d.queued()
	switch {
	case err != nil:
		return 0, err
	case len(dirs) == 0:
		fmt.Fprintf(d.Stdout, "No executable task packages under %s\n", oneLine(d.tasksDir()))
	case d.has("limit"):
		dirs = dirs[:min(len(dirs), d.number("limit"))]
	case d.has("select"):
		if dirs, err = d.choose(dirs); err != nil {
			return 0, err
		}
	}
	for _, dir := range dirs {
		if code, err := d.deliver(dir); code != 0 || err != nil {
			return code, err
		}
	}
	return 0, nil
}

// queued returns the packages that can run, each after those that it depends on. To choose from, they have to be able to run now.
func (d *delivery) queued() (dirs []string, err error) {
	cards, err := d.cards(d.tasksDir())
	if err != nil || len(cards) == 0 {
		return nil, err
	}
	p, err := d.open(config.Flags{Values: map[string]string{"tasks": d.tasksDir()}})
	if err != nil {
		return nil, err
	}
	defer p.Close()
	board, err := p.Board()
	if err != nil {
		return nil, err
	}
	var before []string
	for _, dir := range board.Queue() {
		full := filepath.Join(p.Root, dir)
		if filepath.IsAbs(dir) {
			full = dir
		}
		blocked := slices.ContainsFunc(cards, func(c tasklist.Card) bool { return c.Dir == full && c.Status == string(task.Blocked) })
		if blocked || board.Awaits(dir, before) {
			continue
		}
		if dirs = append(dirs, full); !d.has("select") {
			before = append(before, dir)
		}
	}
	return dirs, nil
}

func (d *delivery) choose(dirs []string) ([]string, error) {
	for i, dir := range dirs {
		fmt.Fprintf(d.Stdout, "%d: %s\n", i+1, oneLine(dir))
	}
	answer, err := d.Ask(d.ctx, "Which package?")
	if err != nil {
		return nil, err
	}
	n, err := strconv.Atoi(answer)
	if err != nil || n < 1 || n > len(dirs) {
		return nil, usageError(fmt.Sprintf("invalid selection %q: answer with 1 to %d", text.Line(answer, 40), len(dirs)))
	}
	return dirs[n-1 : n], nil
}
