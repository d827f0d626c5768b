package tasklist

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// IssuesPath is where a project keeps its issues. They go beside a task list, so [Discover] leaves them out.
const IssuesPath = "memory/issues.json"

// A place is where lists are kept by convention.
type place struct {
	// pattern is in lower case, and matches names in any case.
	pattern string
	// shared marks a name that other documents have too. Such a file counts only if it holds tasks.
	shared bool
}

var places = []place{
	{"memory/feature_list.json", false},
	{"feature_list.json", false},
	{"prd.json", false},
	{"tasks/prd.json", false},
	{"scripts/ralph/prd.json", false},
	{".ralph/prd.json", false},
	{"tasks.md", false},
	{"specs/*/tasks.md", false},
	{"kitty-specs/*/tasks.md", false},
	{".kiro/specs/*/tasks.md", false},
	{".kiro/plans/*/tasks.md", false},
	{"openspec/changes/*/tasks.md", false},
	{"fix_plan.md", false},
	{"@fix_plan.md", false},
	{".ralph/fix_plan.md", false},
	{".ralph/@fix_plan.md", false},
	{".ralph/tasks.md", false},
	{"tasks.json", false},
	{"tasks.yaml", false},
	{"tasks.yml", false},
	{"todo.md", true},
	{"implementation_plan.md", true},
	{"docs/plans/*.md", true},
}

// Discover returns the lists in conventional places under root, as slash paths relative to it.
// It does not walk the tree. A file that cannot be read is returned too, so that its error gets shown.
// A list with no tasks is passed over if there is another.
func Discover(root string) ([]string, error) {
	if _, err := os.ReadDir(root); err != nil {
		return nil, fmt.Errorf("look for task lists: %w", err)
	}
	var found []string
	for _, p := range places {
		for _, name := range expand(root, p.pattern) {
			file := filepath.Join(root, filepath.FromSlash(name))
			if info, err := os.Stat(file); err == nil && !info.IsDir() && (!p.shared || mayHoldTasks(file, name)) {
				found = append(found, name)
			}
		}
	}
	if len(found) > 1 {
		if filled := slices.DeleteFunc(slices.Clone(found), func(name string) bool { return IsEmpty(root, name) }); len(filled) > 0 {
			return filled, nil
		}
	}
	return found, nil
}

// IsEmpty reports whether a list under root can be read, and has no tasks.
func IsEmpty(root, name string) bool {
	data, err := ReadFile(filepath.Join(root, filepath.FromSlash(name)))
	if err != nil {
		return false
	}
	d, err := parse(name, data)
	return err == nil && len(d.Tasks) == 0
}

// expand lists directories itself, so that root is never taken for a pattern
// and a file system that ignores case gives each file once.
func expand(root, pattern string) []string {
	matches := []string{""}
	for part := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, dir := range matches {
			entries, _ := os.ReadDir(filepath.Join(root, filepath.FromSlash(dir))) // what cannot be listed holds no list
			for _, entry := range entries {
				name := strings.ToLower(entry.Name())
				if ok, _ := path.Match(part, name); ok && name != "archive" {
					next = append(next, path.Join(dir, entry.Name()))
				}
			}
		}
		matches = next
	}
	return matches
}

func mayHoldTasks(file, name string) bool {
	data, err := ReadFile(file)
	if err != nil {
		return true
	}
	d, err := parse(name, data)
	return err != nil || len(d.Tasks) > 0 && !d.guessed
}
