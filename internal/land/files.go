package land

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"

	"bridle/internal/repo"
	"bridle/internal/tasklist"
)

// treeFiles is the files of a Git tree.
type treeFiles struct {
	repo *repo.Repo
	tree string
}

func (t treeFiles) ReadFile(file string) ([]byte, error) {
	data, err := t.repo.ReadFile(t.tree, file)
	if data == nil && err == nil {
		err = fs.ErrNotExist
	}
	return data, err
}

func (t treeFiles) Names(dir string) ([]string, bool) {
	entry, err := t.repo.Lookup(t.tree, dir)
	if err != nil || entry.Mode != repo.Directory {
		return nil, false
	}
	entries, err := t.repo.List(entry.ID)
	return slices.Sorted(maps.Keys(entries)), err == nil
}

// rewrite replaces a page's file in one step, keeping its mode and any link to it.
// Writers take turns, so an issue that is added during a run is not lost to a tick.
func (b *Book) rewrite(p page) error {
	file := b.dir().Path(p.file)
	if p.creates {
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return fmt.Errorf("write %s: %w", p.file, err)
		}
	}
	if dir, err := os.Open(filepath.Dir(file)); err == nil {
		defer dir.Close()
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX) // where there are no locks, the write still happens
	}
	before, err := tasklist.ReadFile(file)
	if err == nil {
		file, err = filepath.EvalSymlinks(file)
	}
	if err != nil && (!p.creates || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	after, err := p.change(before)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	// Where the git directory is on the same disk, a crash leaves no temporary file among the user's.
	if b.Repo != nil && renameio.WriteFile(file, after, 0o644, renameio.WithExistingPermissions(), renameio.WithTempDir(b.Repo.StateDir())) == nil {
		return nil
	}
	if err := renameio.WriteFile(file, after, 0o644, renameio.WithExistingPermissions()); err != nil {
		return fmt.Errorf("write %s: %w", p.file, err)
	}
	return nil
}

// AddIssue adds an issue to the issues file of the project at root, and returns its id.
func AddIssue(root string, issue tasklist.Issue) (id string, err error) {
	err = (&Book{Root: root}).rewrite(page{file: tasklist.IssuesPath, creates: true, change: func(data []byte) (after []byte, err error) {
		after, id, err = tasklist.AddIssue(tasklist.IssuesPath, data, issue)
		return after, err
	}})
	return id, err
}
