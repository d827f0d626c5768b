package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A Health says how much a symptom matters.
type Health string

// Only a problem would stop a run.
const (
	Healthy Health = "ok"
	Absent  Health = "absent"
	Warning Health = "warning"
	Problem Health = "problem"
)

// A Symptom is one thing that the doctor looked at.
type Symptom struct {
	Subject string `json:"subject"`
	Health  Health `json:"status"`
	Detail  string `json:"detail"`
	Cure    string `json:"cure,omitempty"`
}

// A Checkup is what can be learnt about a machine and a project without calling a model or running a check.
type Checkup struct {
	OK       bool      `json:"ok"`
	Symptoms []Symptom `json:"findings"`
	// Missing holds the tools that Bridle knows how to install here, in the order to install them.
	Missing []Tool `json:"installable,omitempty"`
}

type doctor struct {
	*Project
	Checkup
}

// Doctor examines the machine and the project that holds dir. It writes nothing, and needs no repository.
// Settings that cannot be read are a symptom and no error, unless a flag is at fault.
func Doctor(ctx context.Context, dir string, flags config.Flags, env []string) (*Checkup, error) {
	p, badSettings := Open(dir, flags, env)
	if badSettings != nil {
		if unflagged, err := Open(dir, config.Flags{}, env); err == nil {
			unflagged.Close()
			return nil, badSettings
		}
		p = &Project{Dir: dir, Root: dir, Env: env, Settings: &config.Settings{}}
		p.Repo, p.noRepo = repo.Open(dir, env)
	}
	defer p.Close()
	d := &doctor{Project: p}
	d.git()
	d.sandbox()
	d.home()
	d.agents(ctx)
	if badSettings != nil {
		d.trouble("settings", Problem, badSettings)
	} else {
		d.settings()
		d.list()
		d.checks(ctx)
	}
	d.OK = !slices.ContainsFunc(d.Symptoms, func(s Symptom) bool { return s.Health == Problem })
	return &d.Checkup, ctx.Err()
}

func (d *doctor) note(subject string, health Health, detail, cure string) {
	d.Symptoms = append(d.Symptoms, Symptom{subject, health, detail, cure})
}

func (d *doctor) trouble(subject string, health Health, err error) {
	if f, ok := errors.AsType[*fault.Error](err); ok {
		d.note(subject, health, f.Cause.Error(), f.WayOut)
	} else {
		d.note(subject, health, err.Error(), "")
	}
}

func (d *doctor) git() {
	version, err := repo.GitVersion(d.Env)
	if err != nil {
		d.trouble("git", Problem, err)
		d.offer("git")
		return
	}
	d.note("git", Healthy, version, "")
	if errors.Is(d.noRepo, repo.ErrNoRepository) {
		d.trouble("repository", Warning, d.noRepo)
		return
	}
	branch, err := "", d.noRepo
	if err == nil {
		branch, err = d.Repo.CurrentBranch()
		err = cmp.Or(err, d.Repo.CheckIdentity())
	}
	switch branch = cmp.Or(d.Settings.Branch, branch); {
	case err != nil:
		d.trouble("repository", Problem, err)
	case branch == "":
		d.note("repository", Warning, "HEAD is detached, so a run has no branch to land on", "switch to one, or name one with --branch")
	default:
		d.note("repository", Healthy, d.Repo.Root+", landing on "+branch, "")
	}
}

func (d *doctor) sandbox() {
	const unconfined = "agents and checks can write wherever you can"
	sandbox, why := proc.Available()
	health := Warning
	if d.Settings.Sandbox.Mode == config.SandboxRequired {
		health = Problem
	}
	switch {
	case d.Settings.Sandbox.Mode == config.SandboxOff:
		d.note("sandbox", Warning, "it is turned off: "+unconfined, "set sandbox.mode to auto")
		return
	case runtime.GOOS == "darwin":
		d.note("sandbox", health, "macOS has none: "+unconfined+", and a process that leaves its group outlives its attempt",
			"for unattended runs, use a Linux container or virtual machine")
		return
	case sandbox == proc.Bubblewrap:
		d.note("sandbox", Healthy, "bubblewrap", "")
	case sandbox == proc.Landlock:
		d.note("sandbox", Healthy, "landlock; bubblewrap is stronger, and is used where it works", "")
	default:
		d.note("sandbox", health, fmt.Sprintf("none (%s): %s", why, unconfined), "install bubblewrap, and allow it user namespaces")
	}
	if !d.has("bwrap") {
		d.offer("bwrap")
	}
}

func (d *doctor) has(program string) bool {
	_, err := proc.LookPath(d.Env, program)
	return err == nil
}

func (d *doctor) home() {
	home, err := config.Home(d.Env)
	if err != nil {
		d.trouble("workspaces", Problem, err)
		return
	}
	existing := home
	for errors.Is(unix.Access(existing, unix.F_OK), unix.ENOENT) {
		existing = filepath.Dir(existing)
	}
	if err := unix.Access(existing+"/", unix.W_OK); err != nil {
		d.note("workspaces", Problem, fmt.Sprintf("%s: %v", home, err), "set BRIDLE_HOME to a writable directory")
		return
	}
	d.note("workspaces", Healthy, home, "")
}

func (d *doctor) settings() {
	for role := range d.Settings.Roles {
		if _, err := d.instructions(role); err != nil {
			d.trouble("settings", Problem, err)
			return
		}
	}
	if _, err := os.Stat(filepath.Join(d.Root, config.FileName)); err == nil {
		d.note("settings", Healthy, config.FileName, "")
	} else {
		d.note("settings", Healthy, "no "+config.FileName+"; `bridle config` shows the defaults", "")
	}
}

func (d *doctor) list() {
	if _, err := d.Book(); err != nil {
		d.trouble("list", Warning, err) // a flag of the run may name it
		return
	}
	board, err := d.Board()
	if err == nil {
		err = board.checkDependencies()
	}
	if err != nil {
		d.trouble("list", Problem, err)
		return
	}
	if len(board.Entries) == 0 {
		d.note("list", Warning, board.List+" holds no tasks", "add some, or name another list with --tasks")
		return
	}
	done := slices.DeleteFunc(slices.Clone(board.Entries), func(e *Entry) bool { return e.Status != task.Done })
	d.note("list", Healthy, fmt.Sprintf("%s: %d of %s done", board.List, len(done), text.Count(len(board.Entries), "task")), "")
}

func (d *doctor) checks(ctx context.Context) {
	var plan Plan
	d.planChecks(&plan)
	for _, step := range plan.Setup {
		d.command("setup", check.Check{Run: step.Run}, Problem)
	}
	if d.Settings.TaskCheck != "" {
		plan.Checks = append(slices.Clip(plan.Checks), check.Check{Run: d.Settings.TaskCheck})
	}
	for _, c := range plan.Checks {
		ifMissing := Problem
		// Setup may be what installs a check's program.
		if len(plan.Setup) > 0 || c.Severity == check.Warning {
			ifMissing = Warning
		}
		if check.LacksPytest(ctx, c, d.Root, check.Environment(d.Env, d.Root, d.Root)) && d.detect().UsesPytest(c.Dir) {
			d.note("check", ifMissing, fmt.Sprintf("`%s` needs pytest, which its Python does not have", c.Run), "install it, or change the command")
		} else {
			d.command("check", c, ifMissing)
		}
	}
	if len(plan.Checks) == 0 {
		d.note("check", Warning, "none was given or detected, so only a task's own check or a reviewer can prove it", "add `checks:` to bridle.yaml, or give --check")
	}
}

func (d *doctor) command(subject string, c check.Check, ifMissing Health) {
	program, missing := check.MissingProgram(c, check.Environment(d.Env, d.Root, d.Root))
	if !missing {
		d.note(subject, Healthy, c.Run, "")
		return
	}
	d.note(subject, ifMissing, fmt.Sprintf("`%s` needs %s, which is not on PATH", c.Run, program), "install it, or change the command")
	d.offer(program)
}
