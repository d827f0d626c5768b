package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Machine is the part of this machine that a test's user sees: its programs, without any coding agent.
type Machine struct {
	dir string
	env func() []string
}

// NewMachine returns a machine that keeps its files in dir. It does nothing until it is used.
func NewMachine(dir string) *Machine {
	m := &Machine{dir: dir}
	m.env = sync.OnceValue(m.build)
	return m
}

// build links every program on PATH into one directory, so that agents can be left out.
func (m *Machine) build() []string {
	agents := []string{"copilot", "codex", "claude", "gemini", "opencode", "gh"}
	link := func(program, name string) {
		if !slices.Contains(agents, name) {
			_ = os.Symlink(program, filepath.Join(m.dir, name)) // the first of a name wins, as on PATH
		}
	}
	// Version managers' shims are slow, and need the real home directory.
	if python := output("python3", "-c", "import sys; print(sys.executable)"); python != "" {
		link(python, "python3")
		link(python, "python")
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if filepath.IsAbs(dir) && filepath.Base(dir) != "shims" {
				link(filepath.Join(dir, entry.Name()), entry.Name())
			}
		}
	}
	return []string{
		"PATH=" + m.dir, "GOCACHE=" + output("go", "env", "GOCACHE"), "GOFLAGS=-buildvcs=false", "GOPROXY=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0",
		"RUSTUP_HOME=" + output("rustup", "show", "home"),
	}
}

func output(program string, args ...string) string {
	out, _ := exec.Command(program, args...).Output()
	return strings.TrimSpace(string(out))
}

// User returns the whole environment of a new user with a git identity, whose files are all under dir.
// $OUT is a directory that agents and checks can write to even in the sandbox, to tell a test what they saw.
func (m *Machine) User(dir string) ([]string, error) {
	home, temp := filepath.Join(dir, "home"), filepath.Join(dir, "tmp")
	out := filepath.Join(home, ".cache", "out")
	for _, path := range []string{out, temp} {
		if err := os.MkdirAll(path, 0o755); err != nil {
			return nil, err
		}
	}
	identity := "[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch = main\n"
	return append(slices.Clone(m.env()),
		"HOME="+home, "TMPDIR="+temp, "OUT="+out, "XDG_CACHE_HOME="+filepath.Dir(out), "BRIDLE_HOME="+filepath.Join(dir, "state"),
		"GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"npm_config_update_notifier=false", "npm_config_offline=true", "npm_config_audit=false", "npm_config_fund=false",
	), os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(identity), 0o644)
}
