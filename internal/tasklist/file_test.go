package tasklist

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/fault"
)

func write(t *testing.T, root, name, text string) string {
	t.Helper()
	file := filepath.Join(root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestReadFile(t *testing.T) {
	dir := t.TempDir()
	if data, err := ReadFile(write(t, dir, "TODO.md", "- [ ] a")); string(data) != "- [ ] a" || err != nil {
		t.Errorf("got %q, %v", data, err)
	}
	large, pipe, missing := write(t, dir, "large", ""), filepath.Join(dir, "pipe"), filepath.Join(dir, "missing")
	if err := errors.Join(os.Truncate(large, MaxSize+1), syscall.Mkfifo(pipe, 0o600)); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{dir: "is a directory", large: "larger than the 20 MB", pipe: "not a regular file", missing: "no such file"} {
		if _, err := ReadFile(file); fault.KindOf(err) != fault.BadInput || !strings.HasPrefix(err.Error(), file+": "+want) {
			t.Errorf("%s: got %v, want %s", file, err, want)
		}
	}
	if _, err := ReadFile(missing); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not wrap fs.ErrNotExist", err)
	}
}

func TestDiscover(t *testing.T) {
	root := filepath.Join(t.TempDir(), "a [project]")
	want := []string{
		"memory/feature_list.json", "scripts/ralph/prd.json", "TASKS.md", "specs/001-a/tasks.md", "specs/002-b/tasks.md",
		".kiro/specs/a/tasks.md", "openspec/changes/a/tasks.md", ".ralph/fix_plan.md", "tasks.yaml", "docs/plans/a.md",
	}
	for _, name := range want {
		write(t, root, name, "- [ ] a\n") // malformed where the name says JSON
	}
	for _, name := range []string{"openspec/changes/archive/tasks.md", "openspec/changes/archive/b/tasks.md", "src/tasks.md", "prd.json/x", IssuesPath} {
		write(t, root, name, "- [ ] a\n")
	}
	write(t, root, "TODO.md", "Nothing yet.\n")
	write(t, root, "docs/plans/essay.md", "1. First thought\n2. Second thought\n")
	got, err := Discover(root)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := Discover(filepath.Join(root, "missing")); err == nil {
		t.Error("no error for a missing root")
	}
}
