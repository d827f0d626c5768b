package proc

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// defaultPath is searched when an environment has no PATH, as a shell would.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// Getenv returns the last value of key in env, or "".
func Getenv(env []string, key string) string {
	for _, entry := range slices.Backward(env) {
		if name, value, _ := strings.Cut(entry, "="); name == key {
			return value
		}
	}
	return ""
}

// Setenv returns a copy of env in which each "KEY=value" entry replaces any earlier value.
func Setenv(env []string, entries ...string) []string {
	out := slices.Clone(env)
	for _, entry := range entries {
		out = slices.DeleteFunc(out, func(old string) bool { return keyOf(old) == keyOf(entry) })
		out = append(out, entry)
	}
	return out
}

// Unsetenv returns a copy of env without the keys.
func Unsetenv(env []string, keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return slices.Contains(keys, keyOf(entry)) })
}

func keyOf(entry string) string {
	key, _, _ := strings.Cut(entry, "=")
	return key
}

// LookPath finds a program in the PATH of env. Relative PATH entries are passed over, so that a
// checkout cannot supply the program. If there is none, the error is [exec.ErrNotFound].
func LookPath(env []string, name string) (string, error) { return lookPathFrom("", env, name) }

// lookPathFrom is LookPath for a process that starts in dir. The result is absolute.
func lookPathFrom(dir string, env []string, name string) (string, error) {
	if strings.Contains(name, "/") {
		return programAt(dir, name)
	}
	search := Getenv(env, "PATH")
	if search == "" {
		search = defaultPath
	}
	for _, entry := range filepath.SplitList(search) {
		if path := filepath.Join(entry, name); filepath.IsAbs(entry) && isExecutable(path) {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func programAt(dir, name string) (string, error) {
	path := name
	if !filepath.IsAbs(path) {
		base, err := filepath.Abs(dir)
		if err != nil {
			return "", &exec.Error{Name: name, Err: err}
		}
		path = base + "/" + name // Join would fold ".." without regard to symbolic links.
	}
	if isExecutable(path) {
		return path, nil
	}
	if _, err := os.Stat(path); err == nil {
		return "", &exec.Error{Name: name, Err: fs.ErrPermission}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
