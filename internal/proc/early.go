package proc

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Available returns the strongest sandbox that works here, or none and the reason.
func Available() (Sandbox, string) { return NoSandbox, "this build has no sandbox" }

// Reap makes sure that every process recorded in dir by an earlier Bridle is gone, and clears the records.
func Reap(_ context.Context, dir string) error {
	return os.RemoveAll(filepath.Join(dir, "process.json"))
}

// ToolCaches returns the directories in which build tools keep their caches.
func ToolCaches(env []string) []string { return []string{filepath.Join(Getenv(env, "HOME"), ".cache")} }

// DeniedWrite finds the path of a write that the sandbox denied in a failed command's output.
func DeniedWrite(output string) (path string, ok bool) {
	before, _, ok := strings.Cut(output, ": Read-only file system")
	return before[strings.LastIndexAny(before, " \n")+1:], ok
}
