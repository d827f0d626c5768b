// Package site prepares the places where agents, checks and setup run: pooled checkouts,
// and for each process an environment, a private temporary directory and a sandbox.
package site

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/repo"
	"bridle/internal/secret"
)

// A Host is this machine, as one run uses it.
type Host struct {
	// Root is the user's own directory.
	Root     string
	Settings *config.Settings
	// Env is the user's whole environment.
	Env     []string
	Sandbox proc.Sandbox
	Masker  *secret.Masker
	// ReadOnly lists what stays unwritable whatever else is opened.
	ReadOnly []string
	// Records is where processes are recorded, so that a later run can make sure that they are gone.
	Records string
	// Logs is the directory for the logs of what runs now.
	Logs string
	// Report receives progress.
	Report func(ledger.Event)
	// Aside lets the run's other tasks go on during something slow, until resume is called.
	Aside func() (resume func())

	writable []string
	temp     string
	// sweeping is held for reading while a closed cell is being removed.
	sweeping *sync.RWMutex
}

// NewHost chooses the sandbox. It writes nothing. The warning is empty unless a sandbox was wanted and there is none.
func NewHost(root string, settings *config.Settings, env []string) (host *Host, warning string, err error) {
	h := &Host{Root: root, Settings: settings, Env: env, Masker: secret.NewMasker(env), Report: func(ledger.Event) {}}
	h.Aside, h.sweeping = func() func() { return func() {} }, new(sync.RWMutex)
	if settings.Sandbox.Mode == config.SandboxOff {
		return h, "", nil
	}
	if _, err := proc.Candidates(); err != nil {
		return nil, "", fault.Input("%w", err).Try("correct it, or unset it")
	}
	sandbox, why := proc.Available()
	if h.Sandbox = sandbox; sandbox != proc.NoSandbox {
		return h, "", nil
	}
	if settings.Sandbox.Mode == config.SandboxRequired {
		return nil, "", fault.Refuse("a sandbox is required, but %s", why).Try("install bubblewrap, or use --sandbox auto")
	}
	return h, "no sandbox (" + why + "): agents and checks can write wherever you can; install bubblewrap", nil
}

// Open makes the run's temporary directory. If note is not empty, a file there names it, so that the
// directory of a run that was killed is removed by the next. A link would trip tools that walk .git, as `node --test` does.
func (h *Host) Open(note string) (err error) {
	if old, err := os.ReadFile(note); err == nil && strings.HasPrefix(filepath.Base(string(old)), tempPrefix) {
		_ = repo.RemoveAll(string(old)) // only space is at stake
	}
	// The system's directory keeps paths short enough for Unix sockets.
	if h.temp, err = os.MkdirTemp(cmp.Or(proc.Getenv(h.Env, "TMPDIR"), "/tmp"), tempPrefix); err != nil {
		return fault.Refuse("%w", err).Try("set TMPDIR to a writable directory")
	}
	if note != "" {
		_ = errors.Join(os.MkdirAll(filepath.Dir(note), 0o700), renameio.WriteFile(note, []byte(h.temp), 0o600, renameio.WithTempDir(filepath.Dir(note))))
	}
	if h.Sandbox != proc.NoSandbox {
		h.writable = proc.ToolCaches(h.Env)
	}
	for _, path := range Granted(h.Root, h.Settings, h.Env) {
		// A sandbox can open only what exists.
		if _, err := os.Lstat(path); err != nil && h.Sandbox != proc.NoSandbox {
			if err := create(path); err != nil {
				return fault.Refuse("sandbox.write: %w", err).Try("create it, or take it out of bridle.yaml")
			}
		}
		h.writable = append(h.writable, path)
	}
	return nil
}

// create makes an empty file if the name has an extension, and otherwise a directory.
func create(path string) error {
	if filepath.Ext(strings.TrimPrefix(filepath.Base(path), ".")) == "" || strings.HasSuffix(path, "/") {
		return os.MkdirAll(path, 0o755)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
}

const tempPrefix = "bridle-"

// Granted returns the paths of sandbox.write, made absolute.
func Granted(root string, settings *config.Settings, env []string) (paths []string) {
	for _, path := range settings.Sandbox.Write {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = "$HOME" + path[1:]
		}
		if path = os.Expand(path, func(key string) string { return proc.Getenv(env, key) }); !filepath.IsAbs(path) {
			path = filepath.Join(root, path)
		}
		paths = append(paths, path)
	}
	return paths
}

// Temp returns the temporary directory, once it is open.
func (h *Host) Temp() string { return h.temp }

// Close removes the temporary directory, and ends the supervisors that wait for more work.
func (h *Host) Close() {
	proc.DismissIdle()
	if h.temp != "" {
		h.sweeping.Lock()
		defer h.sweeping.Unlock()
		_ = repo.RemoveAll(h.temp) // only space is at stake
	}
}

// A Cell is where one process runs.
type Cell struct {
	Env         []string
	Confinement proc.Confinement
	// Temp is the process's TMPDIR, and Scratch a second writable directory, for reports.
	Temp, Scratch string
	// Private can be read but not written by the process.
	Private string
	// Output takes the process's output, masks secrets in it, and keeps it in the file Log.
	Output io.WriteCloser
	Log    string

	dir      string
	log      *ledger.Log
	sweeping *sync.RWMutex
	// disks holds a directory on each disk that the process writes to.
	disks []string
}

// Enter prepares a cell for a process that works in dir, with a log of the given name.
func (h *Host) Enter(dir, name string) (*Cell, error) {
	disks := []string{dir, h.temp}
	if err := needRoom(leastRoom, append(disks, h.Records)...); err != nil {
		return nil, err
	}
	top, err := os.MkdirTemp(h.temp, "")
	if err != nil {
		return nil, err
	}
	c := &Cell{dir: top, disks: disks, sweeping: h.sweeping, Temp: filepath.Join(top, "tmp"), Scratch: filepath.Join(top, "out"), Private: filepath.Join(top, "in")}
	if err := errors.Join(os.Mkdir(c.Temp, 0o700), os.Mkdir(c.Scratch, 0o700), os.Mkdir(c.Private, 0o700)); err != nil {
		return nil, err
	}
	if c.log, err = ledger.CreateLog(h.Logs, name); err != nil {
		return nil, err
	}
	c.Output, c.Log = h.Masker.Writer(c.log), c.log.Path
	c.Env = proc.Setenv(check.Environment(h.SharedEnv(), h.Root, dir), "TMPDIR="+c.Temp)
	// Chromium does not start unless it can write its crash reports, whichever profile it is given.
	if h.Sandbox != proc.NoSandbox && proc.Getenv(c.Env, "CHROME_CONFIG_HOME") == "" {
		c.Env = append(c.Env, "CHROME_CONFIG_HOME="+c.Temp)
	}
	c.Confinement = proc.Confinement{
		Sandbox: h.Sandbox, Records: h.Records, ReadOnly: h.ReadOnly,
		Writable: append([]string{dir, c.Temp, c.Scratch}, h.writable...),
	}
	return c, nil
}

// SharedEnv returns the part of the user's environment that agents and checks get.
func (h *Host) SharedEnv() []string {
	env := secret.Withhold(repo.WithoutGitContext(h.Env), h.Settings.Sandbox.KeepEnv)
	return proc.Unsetenv(env, "BRIDLE_TASK_ID", "BRIDLE_TASK_IDS", "BRIDLE_ROLE", "BRIDLE_ATTEMPT", "BRIDLE_TICKET", "BRIDLE_REPORT", "BRIDLE_SOCKET")
}

// Close finishes the log and starts to remove the cell's directories. It fails if the process has met a full disk.
func (c *Cell) Close() error {
	if err := errors.Join(c.Output.Close(), c.log.Close()); err != nil {
		return fmt.Errorf("write log: %w", err)
	}
	// Where room is scarce, whatever comes next may need it at once.
	if needRoom(ampleRoom, c.disks...) != nil {
		defer c.sweep()
		return needRoom(leastRoom, c.disks...)
	}
	c.sweeping.RLock()
	go func() {
		defer c.sweeping.RUnlock()
		c.sweep()
	}()
	return nil
}

func (c *Cell) sweep() {
	_ = repo.RemoveAll(c.dir) // the host removes what is left
}

// Denied returns a path that a failed command could not write to because of the sandbox, or "".
func (h *Host) Denied(output string) string {
	path, found := proc.DeniedWrite(output)
	if !found || h.Sandbox == proc.NoSandbox || !filepath.IsAbs(path) {
		return ""
	}
	for existing := path; ; existing = filepath.Dir(existing) {
		if err := unix.Access(existing, unix.W_OK); err == nil {
			return path
		} else if !errors.Is(err, unix.ENOENT) {
			return "" // the user could not write there either
		}
	}
}
