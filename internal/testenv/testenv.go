// Package testenv gives tests the real tools that they need, or skips them with a reason.
//
// With BRIDLE_TEST_ALL set, as it is in CI, a missing tool fails the test instead.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test, or fails it where every test must run.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("BRIDLE_TEST_ALL") != "" {
		t.Fatalf("needs %s, and BRIDLE_TEST_ALL forbids skipping", what)
	}
	t.Skipf("needs %s", what)
}

// Tool returns the path of a program on PATH. Agent CLIs never come from here; see [NodeModules].
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// started is the folder of the package under test. Under -trimpath, the binary itself does not know where its source is.
var started, _ = os.Getwd()

// Root returns the root of the source tree.
func Root() string {
	for dir := started; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("no go.mod above " + started + ": start a test in its package's folder")
}

// NodeModules returns the installed packages of a pinned set under testdata/npm, such as "agents".
func NodeModules(t testing.TB, set string) string {
	t.Helper()
	Tool(t, "node")
	dir := filepath.Join(Root(), "testdata", "npm", set, "node_modules")
	if _, err := os.Stat(dir); err != nil {
		Missing(t, "`npm ci` in testdata/npm/"+set)
	}
	return dir
}
