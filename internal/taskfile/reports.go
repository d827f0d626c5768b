package taskfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// keptReports is how many reports stay in Bridle's own directory. Any other is never pruned.
const keptReports = 200

// DefaultReports returns where reports go when nothing says otherwise.
func DefaultReports(root string) string { return filepath.Join(root, ownDir, "reports") }

// A Slot is the place of a report that is yet to be written.
type Slot struct {
	ID, Path string
	claim    string
}

// Reserve returns the slot for a report id. With none given it makes one up that no other report
// has or is about to have. The slot must be released.
func Reserve(dir, id, taskID string, now time.Time) (Slot, error) {
	if id != "" {
		return namedSlot(dir, id)
	}
	if err := makeDir(dir); err != nil {
		return Slot{}, err
	}
	stem := report.DefaultID(now, taskID)
	for n, id := 1, stem; ; n, id = n+1, fmt.Sprintf("%s-%d", stem, n+1) {
		slot := Slot{ID: id, Path: filepath.Join(dir, id+".json")}
		slot.claim = beside(slot.Path, "claim")
		claim, err := os.OpenFile(slot.claim, os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return Slot{}, fault.Input("write a report: %w", err).Try("give --report-dir a place that can be written to")
		}
		claim.Close()
		if _, err := os.Lstat(slot.Path); err != nil {
			return slot, nil
		}
		slot.Release()
	}
}

func namedSlot(dir, id string) (Slot, error) {
	if strings.ContainsAny(id, "/\\\x00\n") || len(id) > 200 {
		return Slot{}, fault.Input("the report id %.80q is not a file name", id).Try("give a plain name, and the directory with --report-dir")
	}
	slot := Slot{ID: id, Path: filepath.Join(dir, id+".json")}
	// A task, workflow or state file in the report directory must not be lost to a report.
	if old, err := readJSON(slot.Path, maxGenerated); err == nil && !old.At("report_id").Given() &&
		old.Object().First("checks", "nodes", "history").Given() {
		return Slot{}, fault.Input("%s is not a report, and would be overwritten", slot.Path).Try("use another --report-id or --report-dir")
	}
	return slot, nil
}

// Write puts a report in the slot. A reader sees the old file or the new one, never a part.
func (s Slot) Write(content any) error {
	if err := replace(s.Path, jsonval.Document(content)); err != nil {
		return err
	}
	if dir := filepath.Dir(s.Path); s.claim != "" && strings.HasSuffix(dir, string(filepath.Separator)+DefaultReports("")) {
		dated := slices.DeleteFunc(jsonFiles(dir), func(name string) bool {
			_, err := time.Parse("20060102-150405", name[:min(len(name), 15)])
			return err != nil
		})
		for _, name := range dated[:max(len(dated)-keptReports, 0)] {
			os.Remove(filepath.Join(dir, name))
		}
	}
	return nil
}

// Release gives up the claim on a made-up id.
func (s Slot) Release() {
	if s.claim != "" {
		os.Remove(s.claim)
	}
}

// ReportPath resolves a path, a file name or an id to the place of a report.
func ReportPath(dir, ref string) string {
	switch {
	case IsFile(ref):
		return Abs(ref)
	case strings.HasSuffix(ref, ".json"):
		return Abs(filepath.Join(dir, filepath.Base(ref)))
	}
	return Abs(filepath.Join(dir, ref+".json"))
}

// NewestReport returns the path of the report that was written last in any of some directories,
// or nothing.
func NewestReport(dirs ...string) (newest string) {
	var latest time.Time
	for _, dir := range dirs {
		for _, name := range jsonFiles(dir) {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.ModTime().Before(latest) {
				newest, latest = filepath.Join(dir, name), info.ModTime()
			}
		}
	}
	return newest
}

// ReadReport returns a report as it is stored.
func ReadReport(path string) (jsonval.Object, error) {
	raw, err := readObject(path, maxGenerated)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Input("there is no report at %s", path).Try("run the checks first, or give its directory with --report-dir")
	}
	return raw.Object(), err
}

// jsonFiles returns the names of the JSON files in a directory, sorted.
func jsonFiles(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // A directory that is not there holds none.
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names
}
