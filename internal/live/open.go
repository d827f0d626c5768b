package live

import (
	"cmp"
	"os"
	"path/filepath"

	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/taskfile"
	"bridle/internal/text"
	"bridle/internal/workflow"
)

const workflowFile = taskfile.WorkflowFile

// Where agent-harness keeps things. Bridle finds them there too, so that work under way carries on.
const (
	HarnessState   = taskfile.HarnessState
	HarnessReports = "reports"
)

func taskFiles() []string { return []string{"task.json", "tasks/task.json", config.FileName} }

func isSettings(path string) bool { return filepath.Base(path) == config.FileName }

// ProjectDirs returns the root of the nearest task or workflow, and the top of the checkout.
// Where one is missing it is the other, or else the current directory.
func ProjectDirs() (root, checkout string) {
	for dir := range taskfile.Upward(".") {
		if taskfile.IsRepository(dir) {
			checkout = dir
		}
	}
	if file := taskfile.Find(".", append(taskFiles(), workflowFile)...); file != "" {
		root = taskfile.Root(file)
	}
	root = cmp.Or(root, checkout, taskfile.Abs("."))
	return root, cmp.Or(checkout, root)
}

// Open loads a task file or bridle.yaml, by default the nearest, with all its checks or only some.
func (s *Service) Open(path string, only []string) (*Task, error) {
	if path != "" && len(s.Flags.Checks) > 0 {
		return nil, fault.Input("--check runs a command in place of a file's checks").Try("to run one check of %s, use --only", path)
	}
	t, err := s.open(path)
	if err != nil {
		return nil, err
	}
	return t, t.keep(only)
}

func (s *Service) open(path string) (*Task, error) {
	switch path = cmp.Or(path, taskfile.Find(".", taskFiles()...)); {
	case len(s.Flags.Checks) > 0:
		_, checkout := ProjectDirs()
		path = cmp.Or(taskfile.Find(".", config.FileName), filepath.Join(checkout, config.FileName))
	case path == "":
		return nil, fault.Input("there is no task.json or %s here or above", config.FileName).Try("name a task file, or run `bridle init`")
	case taskfile.IsWorkflow(path):
		return nil, fault.Input("%s is a workflow", path).Try("run `bridle workflow step %s`", text.ShellWord(path))
	case !isSettings(path) || !taskfile.IsFile(path):
		return OpenTask(path, taskfile.Root(path))
	}
	path = taskfile.Abs(path)
	root := filepath.Dir(path)
	settings, err := config.Load(root, s.Flags, s.Env)
	if err != nil {
		return nil, err
	}
	checks := settings.Checks
	if len(checks) == 0 {
		checks = check.Detect(os.DirFS(root), s.Env).Checks
	}
	if len(checks) == 0 {
		return nil, fault.Input("%w", &NoChecksError{path}).Try("add a check")
	}
	t := &Task{ID: filepath.Base(root), Path: path, batch: batch{root: root, timeout: settings.CheckTimeout}}
	for _, c := range checks {
		t.entries = append(t.entries, taskfile.Entry{Check: c})
	}
	return t, nil
}

// FindWorkflow returns the first of: path, the file that the given state was stepped with, the
// nearest workflow.json, and the file of the one workflow that has been started here.
func FindWorkflow(path, state string) (string, error) {
	sourceOf := func(file taskfile.StateFile) string {
		if state, err := file.Read(); err == nil {
			return state.Source.Path
		}
		return ""
	}
	started, _ := onlyState()
	if path = cmp.Or(path, sourceOf(taskfile.StateFile(state)), taskfile.Find(".", workflowFile), sourceOf(started)); path != "" {
		return path, nil
	}
	return "", fault.Input("there is no %s here or above", workflowFile).Try("name the workflow file")
}

// OpenFlow loads a workflow. The other arguments, if given, replace the places of its state and reports.
func (s *Service) OpenFlow(path, state, reports string) (*Flow, error) {
	w, err := LoadValid(path)
	if err != nil {
		return nil, err
	}
	reports = taskfile.Under(w.Root, cmp.Or(Typed(reports), w.Defaults.ReportDir, taskfile.DefaultReports(w.Root)))
	return &Flow{Workflow: w, State: stateOf(w, state), Reports: reports, Manner: s.Manner()}, nil
}

// Typed resolves a path from the command line against the current directory. An empty one stays so.
func Typed(path string) string {
	if path == "" {
		return ""
	}
	return taskfile.Abs(path)
}

func stateOf(w *workflow.Workflow, typed string) taskfile.StateFile {
	if typed != "" {
		return taskfile.StateFile(Typed(typed))
	}
	return taskfile.StateOf(w)
}

// FindState returns the state file that a command means: the one given, or that of the workflow
// given, or that of the nearest workflow.
func FindState(state, path string) (taskfile.StateFile, error) {
	if state != "" {
		return taskfile.StateFile(Typed(state)), nil
	}
	file := cmp.Or(path, taskfile.Find(".", workflowFile))
	if file == "" {
		return onlyState()
	}
	w, _, err := taskfile.LoadWorkflow(file)
	if path == "" && (err != nil || !stateOf(w, "").Exists()) {
		if other, err := onlyState(); err == nil {
			return other, nil
		}
	}
	if err != nil {
		return "", err
	}
	return stateOf(w, ""), nil
}

func onlyState() (taskfile.StateFile, error) {
	for dir := range taskfile.Upward(".") {
		files := taskfile.States(dir)
		if old := taskfile.StateFile(filepath.Join(dir, HarnessState)); old.Exists() {
			files = append(files, old)
		}
		if len(files) == 1 {
			return files[0], nil
		} else if len(files) > 1 {
			return "", fault.Input("%d workflows have been started in %s", len(files), dir).Try("name one with --task or --state")
		}
	}
	return "", fault.Input("no workflow has been started here").Try("run `bridle workflow step FILE`, or name its state with --state")
}

// FindReport resolves a path or an id. With none, or "latest" if no report has that id, it is the newest.
func FindReport(ref, dir string) (string, error) {
	dirs := []string{dir}
	if dir == "" {
		dirs = nil
		for root := range taskfile.Upward(".") {
			dirs = append(dirs, taskfile.DefaultReports(root), filepath.Join(root, HarnessReports))
		}
		if w, _, err := taskfile.LoadWorkflow(taskfile.Find(".", workflowFile)); err == nil && w.Defaults.ReportDir != "" {
			dirs = append(dirs, taskfile.Under(w.Root, w.Defaults.ReportDir))
		}
	}
	for _, dir := range dirs {
		if path := taskfile.ReportPath(dir, ref); ref != "" && taskfile.IsFile(path) {
			return path, nil
		}
	}
	if ref != "" && ref != "latest" {
		return taskfile.ReportPath(dirs[0], ref), nil
	}
	if newest := taskfile.NewestReport(dirs...); newest != "" {
		return taskfile.Abs(newest), nil
	}
	return "", fault.Input("there is no report here yet").Try("run `bridle check`, or give the directory with --report-dir")
}

// Manner returns Bridle's own manner. Its hints hold whole paths, so they work from any directory.
func (s *Service) Manner() Manner {
	return Manner{Tool: "bridle workflow", ToAgent: s.agentName() != "", Findings: true,
		View: func(slot taskfile.Slot) string { return ViewCommand(slot.Path) + " --failed-only" },
		Hook: func(r workflow.StepResult) workflow.Hook {
			if r.After.Over() {
				return workflow.Hook{SystemMessage: r.Message}
			}
			return workflow.Block(r.Message)
		}}
}

// ViewCommand returns the command that shows a report.
func ViewCommand(path string) string { return "bridle report " + text.ShellWord(path) }
