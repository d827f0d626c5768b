// Package runner gets per-test results out of a shell command, with no set-up by the user.
//
// It plants small hooks in the command's environment, through which the test runners that it knows write
// to files of their own, whatever becomes of their output. A runner that reports hides the hooks from its
// children, so runners that a test starts do not count. The output, and result files, are read for the rest.
//
// The hooks share a process with the code under test, which could forge their reports.
package runner

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/evidence"
)

// A Command is a check that is about to run.
type Command struct {
	Line string
	// Root is the checkout, and Dir the directory in it where Line runs. Both are absolute.
	Root, Dir string
	Env       []string
	// Scratch is where the hooks get a directory. The caller removes it.
	Scratch string
	// Results holds globs, relative to Dir, of JUnit XML or TAP files that Line writes.
	Results []string
	// Mask hides secrets in names and messages.
	Mask func(string) string
}

// A Failure is what a runner said about a failed test or, with no Name, about a broken suite.
type Failure struct{ Suite, Name, Message string }

// A Watch follows one run of a command. The command's output is written to it.
type Watch struct {
	*Lines
	command Command
	hooks   *hooks
	reading *reading
	output  []parser
	// quoted reads what is known to be tests' own logs. What it finds there is no result.
	quoted  []parser
	trailer *trailer
	before  map[string]stamp
}

// Start installs the hooks. The caller runs the command with [Watch.Env], and then calls Finish.
func Start(c Command) (*Watch, error) {
	h, err := installHooks(c.Scratch, c.Env)
	if err != nil {
		return nil, fmt.Errorf("install test reporters: %w", err)
	}
	w := newWatch(c)
	w.hooks, w.before = h, resultFiles(c)
	return w, nil
}

func newWatch(c Command) *Watch {
	w := &Watch{command: c, reading: newReading(c), trailer: newTrailer()}
	forQuotes := newReading(c)
	for _, f := range formats() {
		if f.output != nil {
			w.output = append(w.output, f.output(w.reading))
			w.quoted = append(w.quoted, f.output(forQuotes))
		}
	}
	w.Lines = NewLines(func(line string) {
		line = uncoloured(line)
		for _, p := range w.output {
			p.line(line)
		}
		w.trailer.line(line)
	})
	return w
}

// Env returns the environment to run the command in.
func (w *Watch) Env() []string { return w.hooks.env }

// Dir returns a directory that the command must be able to write to.
func (w *Watch) Dir() string { return w.hooks.dir }

// Finish returns the result, less its excerpt and digest, once the command has ended.
func (w *Watch) Finish(exit int, timedOut bool) (evidence.Result, []Failure) {
	return w.finish(filepath.Join(w.hooks.dir, reportsDir), exit, timedOut)
}

func (w *Watch) finish(reportsDir string, exit int, timedOut bool) (evidence.Result, []Failure) {
	w.Flush()
	w.reading.failed = exit != 0
	w.reading.quote = func(line string) {
		for _, p := range w.quoted {
			p.line(line)
		}
	}
	reports := w.hookReports(reportsDir)
	reports = append(reports, w.pytestSpareReports(reportsDir, reports)...)
	reports = append(reports, w.outputReports(reports)...)
	reports = append(reports, w.fileReports(len(reports) > 0)...)
	result, failures := merge(reports, exit)
	result.TimedOut = timedOut
	if exit != 0 {
		result.Unexplained = timedOut || w.reading.overflowed || !w.explains(reports, exit)
		result.NoTests = !result.Unexplained && len(failures) == 0
	}
	return result, failures
}

// hookReports reads the files that hooks wrote, oldest first. Each is named after its format.
func (w *Watch) hookReports(dir string) []*report {
	entries, _ := os.ReadDir(dir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	var reports []*report
	for _, info := range files {
		name, _, _ := strings.Cut(info.Name(), ".")
		i := slices.IndexFunc(formats(), func(f format) bool { return f.name == name && f.hooked != nil })
		if i < 0 {
			continue
		}
		if file, err := os.Open(filepath.Join(dir, info.Name())); err == nil {
			for _, r := range parse(formats()[i].hooked(w.reading), file) {
				r.runner = cmp.Or(r.runner, name)
				reports = append(reports, r)
			}
			file.Close()
		}
	}
	return reports
}

// outputReports returns what the output adds to the hooks' reports.
func (w *Watch) outputReports(hooked []*report) []*report {
	var reports []*report
	for i, p := range w.output {
		quoted := w.quoted[i].reports()
		for _, r := range p.reports() {
			repeats := r.fallback && slices.ContainsFunc(hooked, func(h *report) bool { return h.runner == r.runner })
			if !repeats && r.without(quoted) {
				reports = append(reports, r)
			}
		}
	}
	return reports
}

func parse(p parser, from io.Reader) []*report {
	lines := NewLines(func(line string) { p.line(uncoloured(line)) })
	_, _ = io.Copy(lines, from)
	lines.Flush()
	return p.reports()
}
