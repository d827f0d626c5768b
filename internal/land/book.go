// Package land moves proven work onto the branch, and keeps the task list and the progress notes in step.
//
// It never changes, stages or commits the user's uncommitted work. A landing that is cut off
// at any point is finished by the next run.
package land

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/rounds"
	"bridle/internal/task"
	"bridle/internal/tasklist"
)

// NotesFile is where Bridle adds a note for each task, if the project has that file.
const NotesFile = "memory/claude-progress.md"

// A Book is Bridle's own files in a project: the task list or packages, the issues and the progress notes.
//
// A file that is committed and has no uncommitted edits is written in the task's commit.
// Any other is written in place, in the user's checkout, and left out of the commit.
type Book struct {
	// Repo is nil outside a repository, where the list can only be read.
	Repo *repo.Repo
	Root string
	ledger.Scope
	// Elsewhere is set if the branch is not the one in the user's checkout.
	Elsewhere bool
	// RunID, if set, is recorded in the status file of each package that is written.
	RunID string

	own, onBranch tasklist.Loader
}

// File returns the list's path: in the user's checkout, or beside the ledger for a list from GitHub.
func (b *Book) File() string { return b.dir().Path(b.place(b.List)) }

// place returns the path under which a list is read and written.
func (b *Book) place(list string) string {
	if name, remote := strings.CutPrefix(list, tasklist.RemotePrefix); remote && b.Repo != nil {
		return filepath.Join(b.Repo.StateDir(), "github", filepath.Base(name)+".json")
	}
	return list
}

func (b *Book) dir() tasklist.Dir { return tasklist.Dir(b.Root) }

// Read returns the list and the issues as the user's checkout has them. Where the branch is another one,
// what is ticked on that branch is done too. The caller must not change the result.
func (b *Book) Read() (*tasklist.List, error) {
	committed, err := b.readElsewhere()
	if err != nil {
		return nil, err
	}
	if _, missing := os.Stat(b.File()); missing != nil && committed != nil {
		return committed, nil
	}
	list, err := b.own.Load(b.dir(), b.place(b.List))
	if err != nil || committed == nil {
		return list, err
	}
	done := map[[2]string]bool{}
	for _, t := range committed.Tasks {
		done[[2]string{t.Key, t.Title}] = t.Status == task.Done
	}
	merged := *list
	merged.Tasks = slices.Clone(list.Tasks)
	for i, t := range merged.Tasks {
		if done[[2]string{t.Key, t.Title}] {
			merged.Tasks[i].Status = task.Done
		}
	}
	return &merged, nil
}

func (b *Book) readElsewhere() (*tasklist.List, error) {
	if !b.Elsewhere || tasklist.IsRemote(b.List) {
		return nil, nil
	}
	tip, err := b.Repo.Tip(b.Branch)
	if err != nil {
		return nil, err
	}
	list, err := b.ReadAt(tip.Tree)
	// Where the list is the checkout's alone, issues may still have been closed on the branch.
	if _, missing := os.Stat(b.File()); list == nil && err == nil && missing == nil {
		list, err = b.readTree(tip.Tree, tasklist.IssuesPath)
	}
	if err != nil {
		return nil, fmt.Errorf("on branch %s: %w", b.Branch, err)
	}
	return list, nil
}

// ReadAt returns the list and the issues as a tree has them, or nil if it has no list.
func (b *Book) ReadAt(tree string) (*tasklist.List, error) { return b.readTree(tree, b.List) }

func (b *Book) readTree(tree, path string) (*tasklist.List, error) {
	list, err := b.onBranch.Load(treeFiles{b.Repo, tree}, path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, tasklist.ErrNoPackage) {
		return nil, nil
	}
	return list, err
}

// Owns returns the test for Bridle's own files.
func (b *Book) Owns() func(file string) bool {
	var packages []*tasklist.Package
	// Work is still saved while the list cannot be read. Nothing lands until it can.
	if list, err := b.Read(); err == nil {
		packages = list.Packages
	}
	return func(file string) bool {
		return file == b.List || file == NotesFile || file == tasklist.IssuesPath || strings.HasPrefix(file, rounds.Dir+"/") ||
			slices.ContainsFunc(packages, func(p *tasklist.Package) bool { return p.Holds(file) })
	}
}

// Strip takes an agent's edits to Bridle's own files out of its work, and names the files.
func (b *Book) Strip(base repo.Commit, work string) (tree string, dropped []string, err error) {
	changes, err := b.Repo.Diff(base.Tree, work)
	if err != nil {
		return "", nil, err
	}
	owns, edits := b.Owns(), map[string]repo.Entry{}
	for _, change := range changes {
		if owns(change.Path) {
			edits[change.Path], dropped = change.Old, append(dropped, change.Path)
		}
	}
	tree, err = b.Repo.Edit(work, edits)
	return tree, dropped, err
}
