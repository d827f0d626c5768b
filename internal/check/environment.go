package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/proc"
)

const (
	// searchVariables hold a path, or a list of paths, from which tools load code or settings.
	searchVariables = "PATH PYTHONPATH MYPYPATH NODE_PATH GOWORK GOPATH CLASSPATH PERL5LIB RUBYLIB BUNDLE_GEMFILE " +
		"CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH"
	// leftovers tie a process to the repository, or the package script, that Bridle was started from.
	leftovers = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX GIT_NAMESPACE GIT_OBJECT_DIRECTORY " +
		"GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_IMPLICIT_WORK_TREE GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_QUARANTINE_PATH " +
		"OLDPWD INIT_CWD npm_config_local_prefix npm_package_json NODE_TEST_CONTEXT"
	// outputVariables name directories that installers and builds write to, which must not be the user's.
	outputVariables = "VIRTUAL_ENV UV_PROJECT_ENVIRONMENT CARGO_TARGET_DIR"
)

// Environment returns env for processes in checkout, which must see its code and not that of userRoot.
// The tools of a virtualenv in userRoot stay usable. It starts no process.
func Environment(env []string, userRoot, checkout string) []string {
	m := move{from: spellings(userRoot), to: filepath.Clean(checkout)}
	env = proc.Setenv(proc.Unsetenv(env, strings.Fields(leftovers)...), "PWD="+m.to)
	env = withIdleVirtualenv(env, userRoot)
	sources := editableSources(env)
	for name := range strings.FieldsSeq(searchVariables) {
		if value := proc.Getenv(env, name); value != "" {
			env = proc.Setenv(env, name+"="+m.list(value))
		}
	}
	for name := range strings.FieldsSeq(outputVariables) {
		if _, inside := m.path(proc.Getenv(env, name)); inside {
			env = proc.Unsetenv(env, name)
		}
	}
	for _, source := range slices.Backward(sources) {
		if moved, inside := m.path(source); inside {
			env = prepend(env, "PYTHONPATH", moved)
		}
	}
	return env
}

// A move translates paths from the user's checkout to another.
type move struct {
	from []string
	to   string
}

func (m move) path(name string) (string, bool) {
	if rel, err := filepath.Rel(m.to, name); err == nil && filepath.IsLocal(rel) {
		return name, false
	}
	for _, root := range m.from {
		if rel, err := filepath.Rel(root, name); err == nil && filepath.IsAbs(name) && filepath.IsLocal(rel) {
			return filepath.Join(m.to, rel), true
		}
	}
	return name, false
}

// list moves the entries that the checkout has. The others are the user's ignored tools, and stay.
func (m move) list(value string) string {
	entries := filepath.SplitList(value)
	for i, entry := range entries {
		if moved, inside := m.path(entry); inside && exists(moved) {
			entries[i] = moved
		}
	}
	return strings.Join(entries, string(filepath.ListSeparator))
}

// withIdleVirtualenv puts the checkout's virtualenv on PATH if the user has activated none.
func withIdleVirtualenv(env []string, userRoot string) []string {
	if proc.Getenv(env, "VIRTUAL_ENV") != "" {
		return env
	}
	for _, name := range []string{".venv", "venv"} {
		if dir := filepath.Join(userRoot, name); exists(filepath.Join(dir, "pyvenv.cfg")) {
			return prepend(env, "PATH", filepath.Join(dir, "bin"))
		}
	}
	return env
}

func prepend(env []string, name, dir string) []string {
	rest := slices.DeleteFunc(filepath.SplitList(proc.Getenv(env, name)), func(entry string) bool { return entry == dir })
	return proc.Setenv(env, name+"="+strings.Join(append([]string{dir}, rest...), string(filepath.ListSeparator)))
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
