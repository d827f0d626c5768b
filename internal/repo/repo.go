// Package repo is the only place that runs git.
//
// It never runs the repository's hooks, and never reads a git directory that an agent can write.
// Commands are short and are not cancelled, so that an interrupt cannot leave one half done.
package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/text"
)

// A Repo is the user's repository, seen from one of its checkouts. It is safe for concurrent use.
type Repo struct {
	// Root is the top of the user's checkout.
	Root string
	// GitDir is that checkout's git directory, and CommonDir the one that its worktrees share.
	GitDir, CommonDir string

	env          []string
	objectFormat string
	config       func() []setting
	tags         func() string
	asked        askedIdentities
	guard        *guard

	objects, refs         *batch
	blobs, trees, commits *store
	recentTrees           recent
}

// ErrNoRepository is the cause of Open's error outside a checkout.
var ErrNoRepository = errors.New("not in a Git checkout")

// Open finds the repository that holds dir. Git runs with env.
func Open(dir string, env []string) (*Repo, error) {
	r := &Repo{Root: dir, env: proc.Setenv(WithoutGitContext(env), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0")}
	out, err := r.git("rev-parse", "--show-object-format", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	lines := strings.Split(out, "\n")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fault.Refuse("git is not on PATH").Try("install git 2.38 or later")
	case err != nil && (strings.Contains(err.Error(), "not a git repository") || strings.Contains(err.Error(), "work tree")):
		return nil, fault.Refuse("%s: %w", dir, ErrNoRepository).Try("run `git init` there, or name a checkout with -C")
	case err != nil:
		return nil, fault.Refuse("%w", err)
	case len(lines) != 4:
		return nil, fault.Refuse("this git is too old").Try("install git 2.38 or later")
	}
	r.objectFormat, r.Root, r.GitDir, r.CommonDir = lines[0], lines[1], lines[2], lines[3]
	r.config, r.tags = sync.OnceValue(r.readConfig), sync.OnceValue(r.readTags)
	r.objects = &batch{repo: r, command: command{args: []string{"cat-file", "--batch-command"}}}
	r.refs = &batch{repo: r, command: command{args: []string{"update-ref", "--stdin"}, guarded: true}}
	// An edited tree keeps whatever oddities it had, which newer gits would refuse to write.
	r.blobs, r.trees, r.commits = r.newStore("blob"), r.newStore("tree", "--literally"), r.newStore("commit")
	return r, nil
}

// Close ends the git processes that the repository keeps running.
func (r *Repo) Close() {
	r.objects.close()
	r.refs.close()
	r.blobs.close()
	r.trees.close()
	r.commits.close()
}

// WithoutGitContext drops the variables that would point git at another repository,
// as they do when Bridle is started from a git hook.
func WithoutGitContext(env []string) []string {
	return proc.Unsetenv(env, "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE")
}

// StateDir is where Bridle keeps its ledger, logs and locks for this repository.
func (r *Repo) StateDir() string { return filepath.Join(r.CommonDir, "bridle") }

// Version returns git's version, and refuses one that is too old to merge without a checkout.
func (r *Repo) Version() (string, error) {
	out, err := r.git("version")
	if err != nil {
		return "", err
	}
	version := strings.TrimPrefix(out, "git version ")
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && major == 2 && minor < 38 {
		return version, fault.Refuse("git %s is too old", version).Try("install git 2.38 or later")
	}
	return version, nil
}

// GitVersion is [Repo.Version] for where there may be no repository.
func GitVersion(env []string) (string, error) {
	version, err := (&Repo{Root: "/", env: WithoutGitContext(env)}).Version()
	if errors.Is(err, exec.ErrNotFound) {
		err = fault.Refuse("git is not on PATH").Try("install git 2.38 or later")
	}
	return version, err
}

// A command is one run of git.
type command struct {
	args  []string
	dir   string
	env   []string
	stdin io.Reader
	// stdout, if set, takes the output, which is then not returned.
	stdout io.Writer
	// file, if set, is git's descriptor 3.
	file *os.File
	// guarded is set for a command that takes locks in the user's repository, and awaited for one that only
	// changes a checkout of Bridle's own. The next run waits for both; see [guard].
	guarded, awaited bool
}

// A gitError is git exiting with a code other than zero.
type gitError struct {
	verb, stderr string
	code         int
}

func (e *gitError) Error() string {
	if killed(e) {
		return fmt.Sprintf("git %s: %s", e.verb, syscall.Signal(e.code-signalBase))
	}
	return fmt.Sprintf("git %s: %s", e.verb, text.Line(strings.TrimPrefix(e.stderr, "fatal: "), 400))
}

// signalBase plus a signal's number is the exit code of a killed process. Git's own 129 is bad usage.
const signalBase = 128

func killed(err error) bool { return exitCode(err) > signalBase+1 && exitCode(err) <= signalBase+64 }

func exitCode(err error) int {
	if failure, ok := errors.AsType[*gitError](err); ok {
		return failure.code
	}
	return -1
}

func (r *Repo) git(args ...string) (string, error) {
	out, _, err := r.run(command{args: args})
	return out, err
}

// run returns git's output without its final newline.
func (r *Repo) run(c command) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	spec := r.spec(c)
	spec.Stdout, spec.Stderr = cmp.Or[io.Writer](c.stdout, &out), &errOut
	run := func() error {
		result, err := proc.Tool(context.Background(), spec)
		if err == nil && result.Code != 0 {
			err = &gitError{verb: verbOf(c.args), stderr: errOut.String(), code: result.Code}
		}
		return err
	}
	if c.guarded {
		err = r.guard.marking(run)
	} else {
		err = run()
	}
	return strings.TrimSuffix(out.String(), "\n"), errOut.String(), explain(err, errOut.String())
}

// explain adds the likely cause, since git often does not say why it could not write.
func explain(err error, stderr string) error {
	if said := strings.ToLower(stderr); killed(err) || err != nil && (strings.Contains(said, "unable to write") || strings.Contains(said, "couldn't write") || strings.Contains(said, "out of diskspace")) {
		return fault.Refuse("%w", err).Try("check that the disk has room and the system enough memory, then run the same command")
	}
	return err
}

func (r *Repo) spec(c command) proc.Spec {
	argv := []string{"git", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.hooksPath=" + noHooks}
	spec := proc.Spec{Argv: append(argv, c.args...), Dir: r.Root, Env: proc.Setenv(r.env, c.env...), Stdin: c.stdin}
	if c.dir != "" {
		spec.Dir = c.dir
	}
	if c.file != nil {
		spec.Inherit = append(spec.Inherit, c.file)
	}
	if (c.guarded || c.awaited) && r.guard != nil {
		spec.Inherit = append(spec.Inherit, r.guard.file)
	}
	return spec
}

func verbOf(args []string) string {
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	return args[0]
}

func splitNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
