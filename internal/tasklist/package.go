package tasklist

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/task"
	"bridle/internal/text"
)

// The parts of a task package.
const (
	// PackagesPath is where a project keeps its packages.
	PackagesPath = ".scratch"
	StatusFile   = "task-status.yaml"
	IndexFile    = "INDEX.md"
	specFile     = "spec.md"
	tasksDir     = "issues"
)

// A Package is a folder with a file for each task, and one that says where they stand.
type Package struct {
	Dir string
	// Tasks have the package's own ids.
	Tasks []task.Task
	// SetAside is set if a person marked the whole package as blocked, obsolete or archived. Its files are then left alone.
	SetAside bool

	dependsOn []string
	runID     string
	// recorded is what the status file says of each task, by key.
	recorded map[string]Standing
	notes    []string
}

// Name returns the package's slug.
func (p *Package) Name() string { return path.Base(p.Dir) }

// Holds reports whether a file defines the package's tasks, or says where they stand.
func (p *Package) Holds(file string) bool {
	rest, inside := strings.CutPrefix(file, p.Dir+"/")
	if p.Dir == "." {
		rest, inside = file, true
	}
	return inside && (rest == StatusFile || rest == IndexFile || path.Dir(rest) == tasksDir ||
		slices.ContainsFunc(p.Tasks, func(t task.Task) bool { return t.File == file }))
}

// FindPackages returns dir if it is a package, and otherwise the packages in it, by name,
// followed by those in its todo, done and archived folders.
func FindPackages(files Files, dir string) []string {
	names, _ := files.Names(dir)
	if slices.Contains(names, StatusFile) || HasTaskFiles(files, dir) {
		return []string{dir}
	}
	shelves := []string{"todo", "done", "archived"}
	var found []string
	for _, name := range names {
		inner := path.Join(dir, name)
		if !slices.Contains(shelves, name) && !strings.HasPrefix(name, ".") && isPackage(files, inner) {
			found = append(found, inner)
		}
	}
	for _, shelf := range shelves {
		if slices.Contains(names, shelf) {
			found = append(found, FindPackages(files, path.Join(dir, shelf))...)
		}
	}
	if len(found) == 0 && isPackage(files, dir) {
		return []string{dir}
	}
	return found
}

// HasTaskFiles reports whether dir has the folder in which a package keeps its tasks.
func HasTaskFiles(files Files, dir string) bool {
	_, isDir := files.Names(path.Join(dir, tasksDir))
	return isDir
}

// isPackage is false for a spec with a task list beside it, which is Spec Kit's.
func isPackage(files Files, dir string) bool {
	names, _ := files.Names(dir)
	return slices.Contains(names, StatusFile) || HasTaskFiles(files, dir) ||
		slices.Contains(names, specFile) && !slices.Contains(names, "tasks.md")
}

// loadPackages reads a package, or a folder of them as a queue. There a task's id starts with
// its package's name, and each package is a phase that holds no other.
func loadPackages(files Files, dir string) (*List, error) {
	list := &List{Path: dir, Format: Packages}
	for _, found := range FindPackages(files, dir) {
		p, err := readPackage(files, found)
		if err != nil {
			return nil, err
		}
		list.Packages, list.Notes = append(list.Packages, p), append(list.Notes, p.notes...)
	}
	if len(list.Packages) == 0 {
		return nil, noPackages(dir)
	}
	if only := list.Packages[0]; only.Dir == dir {
		if list.Tasks = only.Tasks; len(only.dependsOn) > 0 {
			list.Notes = append(list.Notes, "depends_on in "+StatusFile+" counts only in a queue, and is ignored")
		}
		return list, nil
	}
	return list, list.queue()
}

func (l *List) queue() error {
	prefixes, ids := names{}, names{}
	byName := map[string][]string{}
	var owners []*Package
	for i, p := range l.Packages {
		prefix := prefixes.claim(p.Name())
		byName[prefix] = nil
		for _, t := range adopt(&List{Path: p.Dir, Tasks: p.Tasks}, func(t task.Task) string { return ids.claim(prefix + "." + t.ID) }) {
			t.Phase = task.Phase{Number: i + 1, Name: "package " + p.Name(), Story: true}
			l.Tasks, owners, byName[prefix] = append(l.Tasks, t), append(owners, p), append(byName[prefix], t.ID)
		}
	}
	for i, p := range owners {
		for _, name := range p.dependsOn {
			needed, known := byName[path.Base(name)]
			if !known && !l.Tasks[i].Status.Finished() {
				return fault.Input("%s: depends on the package %s, which is not in %s", path.Join(p.Dir, StatusFile), quoted(name), l.Path).Try("mend its depends_on")
			}
			l.Tasks[i].DependsOn = append(l.Tasks[i].DependsOn, needed...)
		}
	}
	return nil
}

func readPackage(files Files, dir string) (*Package, error) {
	p := &Package{Dir: dir}
	if err := p.readTasks(files); err != nil {
		return nil, err
	}
	data, err := files.ReadFile(path.Join(dir, StatusFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return p, p.readStatus(data)
}

// readTasks reads issues/*.md. A package with none has one task, which is its spec.
func (p *Package) readTasks(files Files) error {
	var paths []string
	entries, _ := files.Names(path.Join(p.Dir, tasksDir))
	for _, name := range entries {
		stem, isMarkdown := strings.CutSuffix(strings.ToLower(name), ".md")
		if isMarkdown && stem != "readme" && stem != "index" && !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "_") {
			paths = append(paths, path.Join(p.Dir, tasksDir, name))
		}
	}
	if entries, _ := files.Names(p.Dir); len(paths) == 0 && slices.Contains(entries, specFile) {
		paths = []string{path.Join(p.Dir, specFile)}
	}
	var sheets []*sheet
	for _, file := range paths {
		data, err := files.ReadFile(file)
		if err != nil {
			return err
		}
		s, err := readSheet(file, data)
		if err != nil {
			return err
		}
		sheets = append(sheets, s)
	}
	return p.join(sheets)
}

// join makes one list of a package's task files.
func (p *Package) join(sheets []*sheet) error {
	slices.SortStableFunc(sheets, func(a, b *sheet) int { return cmp.Compare(a.number, b.number) })
	files := map[string]string{}
	for _, s := range sheets {
		if first, taken := files[s.ID]; taken {
			return s.md.fault(s.Line, "id %s is already used in %s", quoted(s.ID), first).Try("give each task an id of its own")
		}
		files[s.ID], p.Tasks = s.File, append(p.Tasks, s.Task)
	}
	identify(p.Tasks)
	r := newResolver(p.Tasks)
	for i, s := range sheets {
		r.markdown = s.md
		r.unknown = func(id string) { p.Tasks[i].DependsOn = append(p.Tasks[i].DependsOn, id) }
		if err := r.resolve(p.Tasks, i, s.references); err != nil {
			return err
		}
		for _, note := range s.md.notes.sentences() {
			p.notes = append(p.notes, text.Line(s.File, 200)+": "+note)
		}
	}
	return nil
}
