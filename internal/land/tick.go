package land

import (
	"bytes"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/tasklist"
)

// A Tick is what Bridle writes into its own files in one go.
type Tick struct {
	Task task.Task
	// Mark is nil where the task is to stay as it is.
	Mark *tasklist.Mark
	// Note is the entry for the progress notes; it may be empty.
	Note string
	// Standings, by key, is for the tasks of packages, whose files also hold reasons and commits.
	Standings map[string]tasklist.Standing
	At        time.Time
}

// A page is a change to one file.
type page struct {
	file   string
	change func([]byte) ([]byte, error)
	// creates is set if the file is made where there is none.
	creates bool
}

// pages returns the changes that a tick comes to.
func (b *Book) pages(tick Tick) ([]page, error) {
	var pages []page
	if tick.Note != "" && b.HasNotes() {
		pages = append(pages, page{file: NotesFile, change: noting(tick.Note)})
	}
	list, err := b.Read()
	if err != nil {
		return nil, err
	}
	standings := tick.Standings
	if tick.Mark != nil {
		t, home := tick.Task.AtHome(b.List)
		home = b.place(home)
		mark, status := *tick.Mark, task.Pending
		if mark.At = tick.At; mark.Done {
			status = task.Done
		}
		if list.Format != tasklist.Packages || home == tasklist.IssuesPath {
			return append(pages, page{file: home, change: func(data []byte) ([]byte, error) { return b.own.Set(home, data, t, mark) }}), nil
		}
		standings = map[string]tasklist.Standing{tick.Task.Key: {Status: status}}
	}
	return append(pages, b.packagePages(list, standings, tick.At)...), nil
}

func (b *Book) packagePages(list *tasklist.List, standings map[string]tasklist.Standing, at time.Time) []page {
	changed, all := map[string]bool{}, map[string]map[string]tasklist.Standing{}
	for _, t := range list.Tasks {
		own, home := t.AtHome(b.List)
		if all[home] == nil {
			all[home] = map[string]tasklist.Standing{}
		}
		if standing, ok := standings[t.Key]; ok {
			changed[home], all[home][own.Key] = true, standing
		} else if t.Status == task.Done {
			// It may be done on the branch alone, which the package as it was read does not show.
			all[home][own.Key] = tasklist.Standing{Status: task.Done}
		}
	}
	var pages []page
	for _, p := range list.Packages {
		if changed[p.Dir] && !p.SetAside {
			pages = append(pages,
				page{path.Join(p.Dir, tasklist.StatusFile), func(data []byte) ([]byte, error) { return p.InRun(b.RunID).WriteStatus(data, all[p.Dir], at) }, true},
				page{path.Join(p.Dir, tasklist.IndexFile), func(data []byte) ([]byte, error) { return p.WriteIndex(data, all[p.Dir]) }, true})
		}
	}
	return pages
}

// Anticipate has a task's tick read back in the background, so that a long list is parsed while the agent works.
// It only fills the loader's memory, and [Book.Compose] reports whatever is wrong.
func (b *Book) Anticipate(t task.Task) {
	t, home := t.AtHome(b.List)
	if data, err := b.dir().ReadFile(home); err == nil {
		go b.own.Set(home, data, t, tasklist.Mark{Done: true}) //nolint:errcheck // see above
	}
}

// Compose returns the tree that would land, which is the work with the tick, and what
// is left to be written in place.
func (b *Book) Compose(work string, tick Tick) (tree string, rest ledger.InPlace, err error) {
	pages, err := b.pages(tick)
	if err != nil {
		return "", rest, err
	}
	files := []string{NotesFile} // with no path, git would look at every file
	for _, p := range pages {
		if filepath.IsLocal(p.file) {
			files = append(files, p.file)
		}
	}
	dirty, err := b.Repo.Uncommitted(files...)
	if err != nil {
		return "", rest, err
	}
	rest = ledger.InPlace{Note: tick.Note, At: tick.At, Origin: tick.Task.Origin}
	if tick.Mark != nil && tick.Mark.Gates != nil {
		rest.TestFile = tick.Mark.Gates.TestFile
	}
	edits := map[string]repo.Entry{}
	for _, p := range pages {
		entry, fits, err := b.inTree(work, p)
		if err != nil {
			return "", rest, err
		}
		if fits && !slices.Contains(dirty, p.file) {
			edits[p.file] = entry
		} else {
			rest.Files = append(rest.Files, p.file)
		}
	}
	tree, err = b.Repo.Edit(work, edits)
	return tree, rest, err
}

// inTree returns a page's file as changed in a tree, and reports whether the tree is a place for it.
// A new file goes where its folder is.
func (b *Book) inTree(tree string, p page) (entry repo.Entry, fits bool, err error) {
	if entry, err = b.Repo.Lookup(tree, p.file); err != nil {
		return entry, false, err
	}
	var before []byte
	if entry.IsFile() {
		before, err = b.Repo.Read(entry.ID)
	} else {
		var dir repo.Entry
		dir, err = b.Repo.Lookup(tree, path.Dir(p.file))
		if _, absent := os.Lstat(b.dir().Path(p.file)); !p.creates || entry.Exists() || dir.Mode != repo.Directory || absent == nil {
			return entry, false, err
		}
		entry.Mode = repo.File
	}
	if err != nil {
		return entry, false, err
	}
	after, unfit := p.change(before)
	if unfit == nil && (!bytes.Equal(before, after) || !entry.Exists()) {
		entry.ID, err = b.Repo.WriteBlob(after)
	}
	return entry, unfit == nil, err
}

// HasNotes reports whether the project keeps progress notes.
func (b *Book) HasNotes() bool {
	info, err := os.Stat(b.dir().Path(NotesFile))
	return err == nil && info.Mode().IsRegular()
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

// WriteInPlace writes what [Book.Compose] left over of a task's tick. Doing it twice is harmless.
func (b *Book) WriteInPlace(t task.Task, done bool, rest ledger.InPlace) error {
	if len(rest.Files) == 0 {
		return nil
	}
	t.Origin = rest.Origin
	tick := Tick{Task: t, Mark: &tasklist.Mark{Done: done}, Note: rest.Note, At: rest.At}
	if rest.TestFile != "" {
		tick.Mark.Gates = &tasklist.Gates{TestFile: rest.TestFile}
	}
	return b.write(tick, func(file string) bool { return slices.Contains(rest.Files, file) })
}

// Write makes a whole tick in the user's checkout.
func (b *Book) Write(tick Tick) error { return b.write(tick, func(string) bool { return true }) }

func (b *Book) write(tick Tick, wanted func(file string) bool) error {
	pages, err := b.pages(tick)
	for _, p := range pages {
		if err == nil && wanted(p.file) {
			if err = b.rewrite(p); errors.Is(err, tasklist.ErrTaskGone) {
				err = nil
			}
		}
	}
	return err
}
