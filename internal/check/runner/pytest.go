package runner

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// pytestSpare is the JUnit file that PYTEST_ADDOPTS asks for. The Python hook withdraws the request, so it is
// written only where a command has lost the hook, as `PYTHONPATH=src .venv/bin/pytest` does.
const pytestSpare = "junit.pytest"

func (w *Watch) pytestSpareReports(dir string, hooked []*report) []*report {
	names, _ := fs.Glob(os.DirFS(dir), "junit.*")
	if len(names) == 0 || slices.ContainsFunc(hooked, func(r *report) bool { return r.runner == "pytest" }) {
		return nil
	}
	file, err := os.Open(filepath.Join(dir, names[0]))
	if err != nil {
		return nil
	}
	defer file.Close()
	reports := readJUnit(w.reading, io.LimitReader(file, fileLimit))
	for _, r := range reports {
		asPytest(r)
	}
	return reports
}

func asPytest(r *report) {
	const interrupted, noTests = 2, 5
	r.runner = "pytest"
	var tests []entry
	for _, e := range r.tests {
		if message, ok := strings.CutPrefix(e.message, "collection failure\n"); ok {
			r.addBroken(e.Name, message)
			continue
		}
		if function, _, parametrized := strings.Cut(e.Name, "["); parametrized {
			e.Parent = function
		}
		tests = append(tests, e)
	}
	r.tests = tests
	switch {
	case len(r.broken) > 0:
		r.exits = append(r.exits, interrupted)
	case len(r.tests) == 0:
		r.noTests, r.exits = true, []int{noTests}
	}
}
