package compat

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"bridle/internal/jsonval"
	"bridle/internal/live"
	"bridle/internal/report"
	"bridle/internal/taskfile"
	"bridle/internal/text"
)

func (h *harness) runChecks() (int, error) {
	file, root := taskfile.Abs(h.get("task")), taskfile.Abs(".")
	if filepath.Base(filepath.Dir(file)) == "tasks" {
		root = taskfile.Root(file)
	}
	task, err := live.OpenTask(file, root)
	if err != nil {
		return 0, err
	}
	dir := cmp.Or(h.get("report-dir"), ".")
	done, err := h.service.Check(h.ctx, task, live.Filing{Dir: dir, ID: h.get("report-id")})
	if err != nil {
		return 0, err
	}
	view, where := viewCommand(done.ID), dirFlag(dir, taskfile.Slot{ID: done.ID, Path: done.Path})
	h.print(fmt.Sprintf("%s\nreport_id: %s\nreport_path: %s\n\nNext:\n  %s%s\n  %s --failed-only%s", done.Summary.Headline(), done.ID, done.Path, view, where, view, where),
		slices.Concat(jsonval.Object{jsonval.Field("report_id", done.ID), jsonval.Field("report_path", done.Path)}, jsonval.Of(done.Summary).Object())...)
	if !done.Passed {
		return exitFailed, nil
	}
	return 0, nil
}

func viewCommand(ref string) string { return AgentHarnessName + " view " + text.ShellWord(ref) }

// dirFlag returns what a hint needs for view to find a report from here: the directory as it was
// named if that leads there, and otherwise its whole path.
func dirFlag(named string, slot taskfile.Slot) string {
	if findReport(named, slot.ID, slot.Path) != slot.Path {
		named = filepath.Dir(slot.Path)
	} else if named == live.HarnessReports {
		return ""
	}
	return " --report-dir " + text.ShellWord(named)
}

// findReport resolves a report as view does. The default directory is also looked for further up.
// A report that is about to be written counts as there.
func findReport(dir, ref, coming string) string {
	if dir == live.HarnessReports {
		for above := range taskfile.Upward(".") {
			if path := taskfile.ReportPath(filepath.Join(above, dir), ref); path == coming || taskfile.IsFile(path) {
				return path
			}
		}
	}
	return taskfile.ReportPath(dir, ref)
}

func (h *harness) view() (int, error) {
	dir := h.get("report-dir")
	path := findReport(dir, h.operand, "")
	stored, err := taskfile.ReadReport(path)
	if err != nil {
		return 0, err
	}
	query := report.Query{Page: h.number("page"), Size: h.number("page-size"), FailedOnly: h.has("failed-only"), Check: h.get("check")}
	page, where := report.Paginate(stored, path, query), ""
	if dir != live.HarnessReports {
		where = " --report-dir " + text.ShellWord(dir)
	}
	ref := page.ID
	if findReport(dir, ref, "") != path {
		ref = h.operand
	}
	h.print(page.Text(query, viewCommand(ref), where), jsonval.Of(page).Object()...)
	return 0, nil
}
