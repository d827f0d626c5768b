// Package land moves proven work onto the branch, and keeps the task list and the progress notes in step.
//
// It never changes, stages or commits the user's uncommitted work. A landing that is cut off
// at any point is finished by the next run.
package land

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/tasklist"
)

// NotesFile is where Bridle adds a note for each task, if the project has that file.
const NotesFile = "memory/claude-progress.md"

// A Book is Bridle's own files in a project: the task list and the progress notes.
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

	own, onBranch parsed
}

// parsed saves parsing a list again when its bytes are the same.
type parsed struct {
	data []byte
	list *tasklist.List
}

func (p *parsed) of(path string, data []byte) (list *tasklist.List, err error) {
	if p.list == nil || !bytes.Equal(p.data, data) {
		if list, err = tasklist.Parse(path, data); err != nil {
			return nil, err
		}
		*p = parsed{data, list}
	}
	return p.list, nil
}

// File returns the list's path in the user's checkout.
func (b *Book) File() string { return b.onDisk(b.List) }

func (b *Book) onDisk(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(b.Root, file)
}

// Read returns the list as the user's checkout has it. Where the branch is another one,
// what is ticked on that branch is done too. The caller must not change the result.
func (b *Book) Read() (*tasklist.List, error) {
	committed, err := b.readElsewhere()
	if err != nil {
		return nil, err
	}
	if _, missing := os.Stat(b.File()); missing != nil && committed != nil {
		return committed, nil
	}
	data, err := tasklist.ReadFile(b.File())
	if err != nil {
		return nil, err
	}
	list, err := b.own.of(b.List, data)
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
	if !b.Elsewhere {
		return nil, nil
	}
	tip, err := b.Repo.Tip(b.Branch)
	if err != nil {
		return nil, err
	}
	data, err := b.Repo.ReadFile(tip.Tree, b.List)
	if data == nil {
		return nil, err
	}
	return b.onBranch.of(b.Branch+":"+b.List, data)
}

func (b *Book) files() []string {
	if filepath.IsAbs(b.List) {
		return []string{NotesFile}
	}
	return []string{b.List, NotesFile}
}

// Strip takes an agent's edits to Bridle's own files out of its work, and names the files.
func (b *Book) Strip(base repo.Commit, work string) (tree string, dropped []string, err error) {
	edits := map[string]repo.Entry{}
	for _, file := range b.files() {
		was, err := b.Repo.Lookup(base.Tree, file)
		if err != nil {
			return "", nil, err
		}
		is, err := b.Repo.Lookup(work, file)
		if err != nil {
			return "", nil, err
		}
		if was != is {
			edits[file], dropped = was, append(dropped, file)
		}
	}
	tree, err = b.Repo.Edit(work, edits)
	return tree, dropped, err
}

// A Tick is what Bridle writes about one task.
type Tick struct {
	Task task.Task
	// Mark is nil where the list is to stay as it is.
	Mark *tasklist.Mark
	// Note is the entry for the progress notes; it may be empty.
	Note string
}

// Compose returns the tree that would land, which is the work with the tick, and what
// is left to be written in place.
func (b *Book) Compose(work string, tick Tick) (tree string, rest ledger.InPlace, err error) {
	dirty, err := b.Repo.Uncommitted(b.files()...)
	if err != nil {
		return "", rest, err
	}
	edits := map[string]repo.Entry{}
	// inTree rewrites a file of the tree, and reports whether that was the place to do it.
	inTree := func(file string, rewrite func([]byte) ([]byte, error)) bool {
		entry, lookupErr := b.Repo.Lookup(work, file)
		if err = errors.Join(err, lookupErr); err != nil || !entry.IsFile() || slices.Contains(dirty, file) {
			return false
		}
		var before []byte
		if before, err = b.Repo.Read(entry.ID); err != nil {
			return false
		}
		after, unfit := rewrite(before)
		if unfit == nil && !bytes.Equal(before, after) {
			entry.ID, err = b.Repo.WriteBlob(after)
			edits[file] = entry
		}
		return unfit == nil
	}
	if tick.Mark != nil && !inTree(b.List, b.marking(tick.Task, *tick.Mark)) {
		if rest.List = true; tick.Mark.Gates != nil {
			rest.TestFile = tick.Mark.Gates.TestFile
		}
	}
	if tick.Note != "" && !inTree(NotesFile, noting(tick.Note)) {
		rest.Note = tick.Note
	}
	if err != nil {
		return "", rest, err
	}
	tree, err = b.Repo.Edit(work, edits)
	return tree, rest, err
}

// HasNotes reports whether the project keeps progress notes.
func (b *Book) HasNotes() bool {
	info, err := os.Stat(b.onDisk(NotesFile))
	return err == nil && info.Mode().IsRegular()
}

func (b *Book) marking(t task.Task, mark tasklist.Mark) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) { return tasklist.Set(b.List, data, t, mark) }
}

// noting adds an entry once, in the file's own line endings. It leaves a file in UTF-16 alone.
func noting(note string) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		entry := []byte("\n" + note)
		if bytes.Contains(data, []byte("\r\n")) {
			entry = bytes.ReplaceAll(entry, []byte("\n"), []byte("\r\n"))
		}
		if bytes.Contains(data, entry) || bytes.IndexByte(data, 0) >= 0 {
			return data, nil
		}
		return slices.Concat(data, entry), nil
	}
}

// WriteInPlace writes what [Book.Compose] left over. Doing it twice is harmless.
func (b *Book) WriteInPlace(t task.Task, done bool, rest ledger.InPlace) error {
	if rest.List {
		mark := tasklist.Mark{Done: done}
		if rest.TestFile != "" {
			mark.Gates = &tasklist.Gates{TestFile: rest.TestFile}
		}
		if err := b.rewrite(b.File(), b.marking(t, mark)); err != nil && !errors.Is(err, tasklist.ErrTaskGone) {
			return err
		}
	}
	if rest.Note != "" && b.HasNotes() {
		return b.rewrite(b.onDisk(NotesFile), noting(rest.Note))
	}
	return nil
}

// rewrite replaces a file in one step, keeping its mode and any link to it.
func (b *Book) rewrite(file string, change func([]byte) ([]byte, error)) error {
	before, err := tasklist.ReadFile(file)
	if err != nil {
		return err
	}
	after, err := change(before)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	if file, err = filepath.EvalSymlinks(file); err == nil {
		// Where the git directory is on the same disk, a crash leaves no temporary file among the user's.
		if b.Repo == nil || renameio.WriteFile(file, after, 0o644, renameio.WithExistingPermissions(), renameio.WithTempDir(b.Repo.StateDir())) != nil {
			err = renameio.WriteFile(file, after, 0o644, renameio.WithExistingPermissions())
		}
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return nil
}
