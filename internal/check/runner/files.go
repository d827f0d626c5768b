package runner

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	fileLimit = 64 << 20
	// Maven and Gradle report only through files, in each module's folder.
	mavenResults  = "target/{surefire,failsafe}-reports/TEST-*.xml"
	gradleResults = "build/test-results/*/TEST-*.xml"
	moduleDepth   = 2
	// Other runners write these on request, so they may repeat what a hook has reported.
	customaryResults = "{,build/,reports/,test-results/,test-reports/,target/nextest/*/}{junit*,report,results,test-results,TEST-*}.xml"
)

// A stamp tells whether a file was written between two looks at it.
type stamp struct {
	modified, size int64
	customary      bool
}

func resultFiles(c Command) map[string]stamp {
	files := map[string]stamp{}
	find := func(dir, glob string) {
		base, pattern := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(glob)))
		if !filepath.IsAbs(base) {
			base = filepath.Join(dir, base)
		}
		if _, err := os.Stat(base); err != nil {
			return
		}
		_ = doublestar.GlobWalk(os.DirFS(base), pattern, func(name string, entry fs.DirEntry) error {
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				files[filepath.Join(base, name)] = stamp{info.ModTime().UnixNano(), info.Size(), glob == customaryResults}
			}
			return nil
		}, doublestar.WithNoFollow())
	}
	find(c.Dir, customaryResults)
	for _, module := range foldersOf(c.Dir, moduleDepth) {
		find(module, mavenResults)
		find(module, gradleResults)
	}
	for _, glob := range c.Results {
		find(c.Dir, glob)
	}
	return files
}

// foldersOf returns dir and the folders beneath it, to a depth. Unlike a glob, it does not list the deepest, which are the most.
func foldersOf(dir string, depth int) []string {
	folders := []string{dir}
	if depth == 0 {
		return folders
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, foldersOf(filepath.Join(dir, entry.Name()), depth-1)...)
		}
	}
	return folders
}

// fileReports reads the result files that were written during the run.
func (w *Watch) fileReports(haveResults bool) []*report {
	var reports []*report
	after := resultFiles(w.command)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if s := after[name]; s != w.before[name] && (!s.customary || !haveResults) {
			reports = append(reports, w.readFile(name)...)
		}
	}
	return reports
}

func (w *Watch) readFile(name string) []*report {
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	for _, f := range formats() {
		if f.file == nil {
			continue
		}
		reports := f.file(w.reading, io.NewSectionReader(file, 0, fileLimit))
		for _, r := range reports {
			r.nameSuite(strings.TrimSuffix(w.reading.file(name), filepath.Ext(name)))
		}
		if len(reports) > 0 {
			return reports
		}
	}
	return nil
}

// nameSuite keeps apart the tests of files whose format has no suites.
func (r *report) nameSuite(suite string) {
	for i := range r.tests {
		if r.tests[i].Suite == "" {
			r.tests[i].Suite = r.in.stable(suite)
		}
	}
}
