package runner

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"bridle/internal/proc"
	"bridle/internal/text"
)

//go:embed hooks/*.sh hooks/*.py hooks/*.cjs hooks/*.mjs
var hookFiles embed.FS

const (
	reportsDir = "reports"
	// shimmed programs get a stand-in on PATH that puts the hooks back if the command has replaced their variables.
	shimmed = "go cargo node python python3 pytest py.test coverage uv poetry pipenv pdm hatch"
)

// hooks is a directory of scripts, and an environment that loads them.
// A script acts only while BRIDLE_HOOKS names its own directory.
type hooks struct {
	dir string
	env []string
}

func installHooks(scratch string, env []string) (*hooks, error) {
	dir, err := os.MkdirTemp(scratch, "hooks-")
	if err != nil {
		return nil, err
	}
	h := &hooks{dir: dir, env: env}
	return h, h.install()
}

func (h *hooks) install() error {
	dir, err := filepath.Abs(h.dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	// PATH and GOFLAGS cannot quote these characters, so such a command runs without hooks.
	if err != nil || strings.ContainsAny(dir, ":\"'\\\n") {
		return err
	}
	h.dir = dir
	if err := errors.Join(h.writeScripts(), os.Mkdir(h.path(reportsDir), 0o700), os.Mkdir(h.path("bin"), 0o700)); err != nil {
		return err
	}
	goFlag := "-exec=" + h.path("go-exec.sh")
	if strings.ContainsAny(dir, " \t") {
		goFlag = `'-exec="` + h.path("go-exec.sh") + `"'`
	}
	nodeFlag := `--require "` + h.path("preload.cjs") + `"`
	pytestFlag := "--junitxml='" + h.path(reportsDir+"/"+pytestSpare) + "'"
	settings := "bridle_go_flag=" + text.ShellWord(goFlag) + "\nbridle_node_flag=" + text.ShellWord(nodeFlag) +
		"\nbridle_pytest_flag=" + text.ShellWord(pytestFlag) + "\nbridle_users_goenv=" + text.ShellWord(proc.Getenv(h.env, "GOENV")) + "\n"
	errs := []error{
		os.WriteFile(h.path("settings"), []byte(settings), 0o600),
		os.WriteFile(h.path("goenv"), []byte(goSettingsWith(h.env, goFlag)), 0o600),
	}
	for program := range strings.FieldsSeq(shimmed) {
		if _, err := proc.LookPath(h.env, program); err == nil {
			errs = append(errs, os.Symlink(h.path("shim.sh"), h.path("bin/"+program)))
		}
	}
	h.env = proc.Setenv(h.env, "BRIDLE_HOOKS="+dir, "GOENV="+h.path("goenv"))
	h.prepend("PYTHONPATH", dir, ":")
	h.prepend("PYTEST_ADDOPTS", pytestFlag, " ")
	h.prepend("NODE_OPTIONS", nodeFlag, " ")
	if proc.Getenv(h.env, "PATH") != "" {
		h.prepend("PATH", h.path("bin"), ":")
	}
	return errors.Join(errs...)
}

func (h *hooks) writeScripts() error {
	scripts, err := hookFiles.ReadDir("hooks")
	for _, script := range scripts {
		content, readErr := hookFiles.ReadFile("hooks/" + script.Name())
		mode := fs.FileMode(0o644)
		if strings.HasSuffix(script.Name(), ".sh") {
			mode = 0o700
		}
		err = errors.Join(err, readErr, os.WriteFile(h.path(script.Name()), content, mode))
	}
	return err
}

func (h *hooks) path(name string) string { return filepath.Join(h.dir, name) }

func (h *hooks) prepend(name, value, separator string) {
	if old := proc.Getenv(h.env, name); old != "" {
		value += separator + old
	}
	h.env = proc.Setenv(h.env, name+"="+value)
}

// goSettingsWith returns the file that `go env -w` keeps, with one more flag. The GOFLAGS
// variable will not do, because makefiles pass it to `go build` as arguments.
func goSettingsWith(env []string, flag string) string {
	home := proc.Getenv(env, "HOME")
	config := cmp.Or(proc.Getenv(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	if runtime.GOOS == "darwin" {
		config = filepath.Join(home, "Library", "Application Support")
	}
	settings := readStart("/", cmp.Or(proc.Getenv(env, "GOENV"), filepath.Join(config, "go", "env")))
	flags := proc.Getenv(strings.Split(settings, "\n"), "GOFLAGS")
	return settings + "\nGOFLAGS=" + strings.TrimSpace(flag+" "+flags) + "\n"
}
