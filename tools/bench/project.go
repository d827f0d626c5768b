package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"bridle/internal/ledger"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A bench is a scratch directory with a binary, a home and projects of its own.
type bench struct {
	sizes
	ctx context.Context
	dir string
	env []string
	// outcomes holds the runs that several rows read.
	outcomes map[workload]*outcome
}

func newBench(ctx context.Context, dir string, o options) (*bench, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	b := &bench{sizes: o.sizes, ctx: ctx, dir: dir, outcomes: map[workload]*outcome{}}
	b.env = []string{"HOME=" + b.home(), "GIT_CONFIG_NOSYSTEM=1"}
	for _, name := range []string{"PATH", "TMPDIR", "BRIDLE_SANDBOX"} {
		if value, set := os.LookupEnv(name); set {
			b.env = append(b.env, name+"="+value)
		}
	}
	if err := os.MkdirAll(filepath.Join(b.home(), ".cache"), 0o700); err != nil {
		return nil, err
	}
	// A binary that nothing else runs shares no memory, and marks the processes to count.
	install := exec.CommandContext(ctx, "cp", "--", o.bridle, b.bridle())
	if o.bridle == "" {
		install = exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", b.bridle(), "bridle/cmd/bridle")
		install.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	_, err = output(install)
	return b, err
}

func (b *bench) home() string   { return filepath.Join(b.dir, "home") }
func (b *bench) bridle() string { return filepath.Join(b.dir, "bridle") }

func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", text.Line(cmd.String(), 100), err, text.Line(string(failure.Stderr), 1000))
	}
	return out, err
}

// A project is a repository of the bench.
type project struct {
	*bench
	root string
	// listed counts the tasks of all its lists so far.
	listed int
}

func (p *project) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.ctx, name, args...)
	cmd.Dir, cmd.Env = p.root, p.env
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

func (p *project) sh(script, input string) ([]byte, error) {
	cmd := p.command("sh", "-ec", script)
	cmd.Stdin = strings.NewReader(input)
	return output(cmd)
}

// newProject makes a packed repository of small files, twenty to a directory.
func (b *bench) newProject(files int) (*project, error) {
	root, err := os.MkdirTemp(b.dir, "project-")
	if err != nil {
		return nil, err
	}
	var stream strings.Builder
	stream.WriteString("commit refs/heads/main\ncommitter Bench <bench@example.com> 0 +0000\ndata 0\n")
	for i := range files {
		fmt.Fprintf(&stream, "M 100644 inline src/p%d/q%d/f%d.txt\ndata <<END\nfile %[3]d\nEND\n", i/1000, i/20%50, i)
	}
	p := &project{bench: b, root: root}
	_, err = p.sh(`git init -q -b main; git config user.name Bench; git config user.email bench@example.com
		git fast-import --quiet; git reset -q --hard`, stream.String())
	return p, err
}

// bareLoop returns the time that a shell takes for a task: the agent, the check and a commit, with no proof.
func (p *project) bareLoop(tasks int) (time.Duration, error) {
	loop := func(first, count int) error {
		_, err := p.sh(fmt.Sprintf(`i=%d; while [ $i -lt %d ]; do
			BRIDLE_TASK_ID=$i sh -c %s; sh -c %s; git add -A; git commit -qm "Task $i"; i=$((i + 1))
		done`, first, first+count, text.ShellWord(instantAgent), text.ShellWord(instantCheck)), "")
		return err
	}
	if err := loop(0, warmUp); err != nil {
		return 0, err
	}
	began := time.Now()
	err := loop(warmUp, tasks-warmUp)
	return time.Since(began) / time.Duration(tasks-warmUp), err
}

// repeatAttempts stores copies of every attempt's calls and events until each task has that many, all in the last run.
func (p *project) repeatAttempts(each int) (err error) {
	store, err := ledger.Open(filepath.Join(p.root, ".git", "bridle"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	run, err := store.LastRun(ledger.Scope{})
	if err != nil {
		return err
	}
	records, err := store.Records(run.Scope)
	for _, record := range records {
		if err == nil {
			err = repeatAttempt(store, run, record, each)
		}
	}
	return err
}

func repeatAttempt(store *ledger.Ledger, run *ledger.Run, record *ledger.Record, each int) error {
	calls, callsErr := store.Calls(run.Scope, record.Key)
	events, eventsErr := store.TaskEvents(run.Scope, record.Key)
	err := errors.Join(callsErr, eventsErr)
	for err == nil && record.State.Attempt < each {
		record.State.Attempt++
		for _, call := range calls {
			call.ID, call.Attempt = 0, record.State.Attempt
			err = errors.Join(err, store.SaveCall(run.Scope, record.Key, call))
		}
		for _, event := range events {
			event.Key, event.Attempt = record.Key, record.State.Attempt
			err = errors.Join(err, store.AddEvent(run, *event))
		}
	}
	return errors.Join(err, store.Save(run.Scope, record))
}

// status times the command, and holds it to having counted every attempt.
func (p *project) status(attempts int) (time.Duration, error) {
	began := time.Now()
	out, err := output(p.command(p.bridle(), "status", "--json"))
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	var summary struct {
		RunSpend task.Usage `json:"run_spend"`
	}
	if err := json.Unmarshal(out, &summary); err != nil || summary.RunSpend[task.Prompts] != float64(attempts) {
		return 0, fmt.Errorf("status does not show %d prompts: %s", attempts, text.Line(string(out), 300))
	}
	return took, nil
}

func (p *project) commits() (int, error) {
	out, err := p.sh("git rev-list --count main", "")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(bytes.TrimSpace(out)))
}
