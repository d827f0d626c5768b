package live

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/report"
	"bridle/internal/taskfile"
	"bridle/internal/workflow"
)

// A Task is a list of checks, ready to run.
type Task struct {
	ID, Path string
	// Misspelt holds the keys that look like mistakes.
	Misspelt []workflow.Finding
	batch
}

// A NoChecksError is a file that gives nothing to run. That is never a pass.
type NoChecksError struct{ Path string }

func (e *NoChecksError) Error() string { return e.Path + ": checks must be a non-empty list" }

// OpenTask loads a task file whose checks run in root.
func OpenTask(path, root string) (*Task, error) {
	file, err := taskfile.LoadTask(path)
	if err != nil {
		return nil, err
	}
	if len(file.Checks) == 0 {
		return nil, fault.Input("%w", &NoChecksError{file.Path}).Try("add a check")
	}
	input := jsonval.Object{}.With("task_path", file.Path).With("task", file.Raw)
	return &Task{file.ID, file.Path, workflow.MisspeltInTask(file.Raw.Object()), batch{root: root, entries: taskfile.ReadEntries(file.Checks), artifacts: file.Artifacts, input: input}}, nil
}

// keep leaves only the named checks. With no names it leaves out those that are hidden from
// agents, or that belong to certain tasks of a list.
func (t *Task) keep(names []string) error {
	var known []string
	for _, e := range t.entries {
		known = append(known, e.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fault.Input("%s has no check named %q", t.Path, name).Try("use one of %s", strings.Join(known, ", "))
		}
	}
	t.entries = slices.DeleteFunc(t.entries, func(e taskfile.Entry) bool {
		return !slices.Contains(names, e.Name) && (len(names) > 0 || e.Hidden || len(e.Tasks) > 0)
	})
	if len(t.entries) == 0 {
		return fault.Input("%w", &NoChecksError{t.Path}).Try("add a check that is not hidden, or name one with --only")
	}
	return nil
}

// A Filing says where a report goes. A relative Dir is under the project's root, and an empty ID is made up.
type Filing struct{ Dir, ID string }

// Checked is a report and the place where it was written.
type Checked struct {
	report.Report
	Path string `json:"report_path"`
}

// Check runs a task's checks, holds its artifacts to their rules, and writes the report.
func (s *Service) Check(ctx context.Context, t *Task, filing Filing) (Checked, error) {
	dir := taskfile.Under(t.root, cmp.Or(filing.Dir, taskfile.DefaultReports(t.root)))
	slot, err := taskfile.Reserve(dir, filing.ID, t.ID, time.Now())
	if err != nil {
		return Checked{}, err
	}
	defer slot.Release()
	results, err := s.run(ctx, t.batch)
	if err != nil {
		return Checked{}, err
	}
	for _, a := range t.artifacts {
		results = append(results, a.Judge(t.inspect(a))...)
	}
	done := report.New(report.Header{ID: slot.ID, TaskID: t.ID, TaskPath: t.Path}, time.Now(), results)
	return Checked{done, slot.Path}, slot.Write(done)
}

// inspect also looks in the task file's own project, since checks may be run from anywhere else.
func (t *Task) inspect(a report.Artifact) report.Found {
	if found := taskfile.Inspect(t.root, a); found.Exists {
		return found
	}
	return taskfile.Inspect(taskfile.Root(t.Path), a)
}
