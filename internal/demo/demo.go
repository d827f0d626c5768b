// Package demo makes a small project whose agent is a shell script. It needs only git and sh.
package demo

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/repo"
)

//go:embed project
var project embed.FS

// Moral says what the run of the project has shown.
const Moral = `The scripted agent did task 1 at once. It got task 2 wrong, and mended it from the feedback. For task 3 it
ticked the box and said that all tests pass; Bridle saw that they did not, and sent it back.
`

// Create makes the project in dir, or in a new temporary folder if dir is empty. It returns the
// project's root and the environment to run it in, which leaves nothing behind outside that folder.
func Create(dir string, env []string) (root string, _ []string, err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "bridle-demo-"); err != nil {
			return "", nil, fault.Refuse("%w", err).Try("name a folder with --dir")
		}
	} else if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !os.IsNotExist(err) {
		return "", nil, fault.Input("%s exists, and is not an empty folder", dir).Try("give --dir a new one")
	}
	if _, err := proc.LookPath(env, "git"); err != nil {
		return "", nil, fault.Refuse("git is not on PATH").Try("install git 2.38 or later")
	}
	files, err := fs.Sub(project, "project")
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		return "", nil, fault.Refuse("%w", err).Try("give --dir a folder that you can write to")
	}
	// The user's own settings for Bridle are for real projects.
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.HasPrefix(entry, "BRIDLE_") && !strings.HasPrefix(entry, "BRIDLE_SANDBOX=") ||
			strings.HasPrefix(entry, "MAX_ITERATIONS=") || strings.HasPrefix(entry, "ALLOW_PROFILE=")
	})
	env = proc.Setenv(env, "BRIDLE_HOME="+filepath.Join(dir, ".git", "bridle-home"))
	return dir, env, repo.Init(dir, env, "Bridle demo", "demo@localhost", "Start the demo project")
}
