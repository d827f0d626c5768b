package tasklist

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"bridle/internal/fault"
	"bridle/internal/rounds"
	"bridle/internal/task"
)

// Files is a project's files, in a checkout or in a commit. Paths are from the project's root, or absolute.
type Files interface {
	// ReadFile's error wraps [fs.ErrNotExist] for a file that is not there.
	ReadFile(file string) ([]byte, error)
	// Names returns the sorted names in a directory. It reports false for anything else.
	Names(dir string) ([]string, bool)
}

// A Dir is the files under a directory on disk.
type Dir string

// Path returns where a file is.
func (d Dir) Path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(string(d), file)
}

// ReadFile is the package's [ReadFile].
func (d Dir) ReadFile(file string) ([]byte, error) { return ReadFile(d.Path(file)) }

// Names lists a directory.
func (d Dir) Names(dir string) ([]string, bool) {
	if info, err := os.Stat(d.Path(dir)); err != nil || !info.IsDir() {
		return nil, false
	}
	entries, err := os.ReadDir(d.Path(dir))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err == nil
}

// A Loader reads all of a project's work as one list. It does not parse a list again while its bytes are the same,
// nor one that it has just marked. It is safe for concurrent use.
type Loader struct {
	// parsed holds a [parsed] for each path. It has no part in mu, so a list that is known is read while another is marked.
	parsed sync.Map
	mu     sync.Mutex
	last   marking
}

type parsed struct {
	data []byte
	list *List
}

// Load reads the list at a path, which is a file, a task package or a folder of packages,
// followed by the project's issues. The caller must not change the result.
func (l *Loader) Load(files Files, path string) (*List, error) {
	load := l.loadFile
	if _, isDir := files.Names(path); isDir {
		load = loadPackages
	}
	list, err := load(files, path)
	if err != nil || path == IssuesPath || filepath.IsAbs(path) || rounds.IsList(path) {
		return list, err
	}
	issues, err := l.loadFile(files, IssuesPath)
	if _, isDir := files.Names(filepath.Dir(IssuesPath)); !isDir || errors.Is(err, fs.ErrNotExist) {
		return list, nil
	} else if err != nil {
		return nil, err
	}
	return withIssues(list, issues), nil
}

func (l *Loader) loadFile(files Files, path string) (*List, error) {
	data, err := files.ReadFile(path)
	if err != nil {
		return nil, err
	}
	stored, _ := l.parsed.Load(path)
	if known, ok := stored.(parsed); ok && bytes.Equal(known.data, data) {
		return known.list, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	d, err := l.parse(path, data)
	if err != nil {
		return nil, err
	}
	list := d.List // a copy, so that the syntax tree can be collected
	l.parsed.Store(path, parsed{data, &list})
	return &list, nil
}

func (l *Loader) parse(path string, data []byte) (*document, error) {
	for _, d := range []*document{l.last.after, l.last.before} {
		if d.holds(path, data) {
			return d, nil
		}
	}
	return parse(path, data)
}

func (d *document) holds(path string, data []byte) bool {
	return d != nil && d.Path == path && bytes.Equal(d.src.raw, data)
}

// withIssues gives an issue another id only where a task of the list has its own.
func withIssues(list, issues *List) *List {
	all := *list
	all.Tasks, all.Notes = slices.Clip(list.Tasks), slices.Clip(list.Notes)
	taken := make(names, len(list.Tasks))
	for _, t := range list.Tasks {
		taken[t.ID], taken[t.Key] = 1, 1
	}
	for _, t := range adopt(issues, func(t task.Task) string {
		if taken[t.ID] > 0 || taken[t.Key] > 0 {
			return taken.claim("issue-" + t.ID)
		}
		return taken.claim(t.ID)
	}) {
		t.Issue, t.Phase = true, task.Phase{}
		all.Tasks = append(all.Tasks, t)
	}
	for _, note := range issues.Notes {
		all.Notes = append(all.Notes, issues.Path+": "+note)
	}
	return &all
}

// adopt returns a list's tasks under the ids that they have in a larger list.
func adopt(list *List, rename func(task.Task) string) []task.Task {
	tasks, ids := slices.Clone(list.Tasks), make(map[string]string, len(list.Tasks))
	for i, t := range tasks {
		ids[t.ID] = rename(t)
		tasks[i].Origin = task.Origin{List: list.Path, ID: t.ID, Key: t.Key}
		if ids[t.ID] != t.ID {
			tasks[i].ID, tasks[i].Key = ids[t.ID], keyOf(ids[t.ID])
		}
	}
	for i := range tasks {
		tasks[i].DependsOn = slices.Clone(tasks[i].DependsOn)
		for j, id := range tasks[i].DependsOn {
			if renamed, ok := ids[id]; ok {
				tasks[i].DependsOn[j] = renamed
			}
		}
	}
	return tasks
}

// ErrNoPackage is the cause of the error for a directory that is given as a list.
var ErrNoPackage = errors.New("is a directory, and holds no task package")

func noPackages(dir string) error {
	return fault.Input("%s: %w", dir, ErrNoPackage).
		Try("name a list in it, such as tasks.md, or write a package's tasks as issues/*.md")
}
