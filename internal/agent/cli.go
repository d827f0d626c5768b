package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/task"
)

// A cli describes an agent that prints its events as lines of JSON.
type cli struct {
	// name is also the program's.
	name string
	// npm is the package that installs it, and tested the version that the conformance suite runs.
	npm, tested string
	// login is the cure for Unauthenticated.
	login string
	// units are those that it reports besides prompts.
	units []task.Unit
	// help is the arguments that list the flags, which are all those that prepare may pass.
	help, flags []string
	// stop is the signal at which it ends its commands and reports its usage.
	stop       syscall.Signal
	noStopHook bool
	// sessionPrefix starts its session ids. Without one they are UUIDs.
	sessionPrefix string

	// state returns what it must be able to write: directories, and files that end in .json.
	state func(env []string) []string
	// settings returns what, within its state, the user's next session would run or obey with no sandbox.
	settings func(env []string) []string
	// check, if set, refuses settings.
	check func(env []string) error
	// prepare adds arguments, environment and hooks to the call.
	prepare func(*call) (reader, error)
}

// A reader turns one CLI's output into changes to its call.
type reader interface {
	// event takes a line of stdout.
	event(line []byte)
	// finish is called once the process is gone.
	finish()
}

// A stderrReader also needs the lines of stderr.
type stderrReader interface{ warning(line []byte) }

// installed is a cli that was found at a path.
type installed struct {
	cli
	path string
}

func (a installed) Name() string { return a.name }

func (a installed) Run(ctx context.Context, request Request) (Outcome, error) {
	if request.Private == "" || request.Scratch == "" {
		return Outcome{}, fmt.Errorf("run %s: the request needs a private and a scratch directory", a.name)
	}
	if request.Session != "" && !a.validSession(request.Session) {
		return Outcome{}, fault.Input("%.60q is not a %s session id", request.Session, a.name).Try("start a new session")
	}
	c := newCall(request)
	c.spec.Argv, c.spec.StopSignal, c.out.Model = []string{a.path}, a.stop, c.Model
	if err := c.confine(append(a.state(c.Env), c.outbox()), a.settings(c.Env)); err != nil {
		return Outcome{}, err
	}
	output, err := a.prepare(c)
	if err != nil {
		return Outcome{}, err
	}
	stdout, stderr := c.lines(output.event), io.Discard
	if r, ok := output.(stderrReader); ok {
		stderr = &lineWriter{each: r.warning}
	}
	result, err := c.run(ctx, stdout, stderr)
	stdout.flush()
	output.finish()
	if err != nil {
		c.end(Unusable, err.Error())
	} else {
		c.conclude(result)
	}
	c.out.HooksMissing = c.hooksMissing()
	c.prescribe(a.name, a.login)
	return c.outcome(), nil
}

// validSession keeps out words such as "latest", which would resume someone else's session.
func (a cli) validSession(id string) bool {
	if a.sessionPrefix != "" {
		return strings.HasPrefix(id, a.sessionPrefix)
	}
	return uuid.Validate(id) == nil
}

func (a cli) install() string { return "npm install -g " + a.npm }

func (c *call) args(args ...string) { c.spec.Argv = append(c.spec.Argv, args...) }

// option passes a flag if it has a value. They are joined, so that no value can pass for a flag.
func (c *call) option(flag, value string) {
	if value != "" {
		c.args(flag + "=" + value)
	}
}

func (c *call) setenv(entries ...string) { c.spec.Env = proc.Setenv(c.spec.Env, entries...) }

// defaultEnv sets a variable that the user has not.
func (c *call) defaultEnv(key, value string) {
	c.setenv(key + "=" + cmp.Or(proc.Getenv(c.Env, key), value))
}

// borrowToken gives the CLI the first of the user's tokens that is set. It returns the token's name
// if that was withheld from Env, and so must be hidden from commands.
func (c *call) borrowToken(names ...string) string {
	for _, name := range names {
		if proc.Getenv(c.Env, name) != "" {
			break
		}
		if token := proc.Getenv(c.UserEnv, name); token != "" {
			c.setenv(name + "=" + token)
			return name
		}
	}
	return ""
}

// outbox is the one writable part of Private, for what the CLI and its hooks leave for the adapter.
func (c *call) outbox() string { return filepath.Join(c.Private, "out") }

// confine lets the agent write its state and its report but not its settings, and takes the workspace away from a judge.
func (c *call) confine(state, settings []string) error {
	state = slices.DeleteFunc(state, func(path string) bool { return !filepath.IsAbs(path) })
	for _, path := range state {
		if filepath.Ext(path) == ".json" {
			continue
		}
		// A sandbox cannot grant what does not exist. Where the home is read-only, the CLI says if it minds.
		if err := os.MkdirAll(path, 0o700); err != nil && path == c.outbox() {
			return fmt.Errorf("prepare the agent's files: %w", err)
		}
	}
	c.spec.Writable = slices.Concat(c.spec.Writable, state, []string{c.Scratch})
	// Landlock can spare a file only by forbidding new ones beside it, and every CLI makes some.
	if c.spec.Sandbox == proc.Bubblewrap {
		c.spec.ReadOnly = slices.Concat(c.spec.ReadOnly, settings)
	}
	if c.ReadOnly {
		c.spec.Writable = slices.DeleteFunc(c.spec.Writable, func(path string) bool { return within(path, c.Dir) })
		c.spec.ReadOnly = append(slices.Clone(c.spec.ReadOnly), c.Dir)
	}
	return nil
}

func within(path, dir string) bool {
	rel, err := filepath.Rel(resolved(dir), resolved(path))
	return err == nil && filepath.IsLocal(rel)
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// under returns the paths in dir of a list of names.
func under(dir, names string) []string {
	var paths []string
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// userDir returns the directory that a variable names, or else the one at fallback under the home.
func userDir(env []string, key, fallback string) string {
	return cmp.Or(proc.Getenv(env, key), filepath.Join(proc.Getenv(env, "HOME"), fallback))
}
