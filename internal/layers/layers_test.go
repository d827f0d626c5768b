package layers

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bridle/internal/testenv"
)

// layers lists the packages under internal/, from the top. A package may import its own layer and those below.
var layers = []struct {
	name     string
	packages []string
}{
	{"front ends", []string{"cli", "early", "hook", "mcp", "compat", "demo", "tui", "web", "fleet"}},
	{"engine", []string{"engine", "scaffold", "live", "mirror"}},
	{"beneath the engine", []string{"prove", "land", "site"}},
	{"outside world", []string{"tasklist", "taskfile", "agent", "check", "repo", "proc", "ledger", "config", "kit", "planning", "skill", "stack", "link", "notify", "github", "crash"}},
	{"rules", []string{"task", "mergequeue", "pipeline", "relay", "rounds", "evidence", "workflow", "report", "policy", "forge", "jsonval", "schema", "secret", "fault", "text"}},
}

// forTests are the packages that only tests import.
var forTests = []string{"testenv", "doctest", "layers", "agent/agenttest", "github/githubtest"}

func layerOf(name string) int {
	top, _, _ := strings.Cut(name, "/")
	for i, layer := range layers {
		if slices.Contains(layer.packages, top) {
			return i
		}
	}
	return -1
}

// packages returns the product's packages, by their paths under internal/.
func packages(t *testing.T) map[string]*build.Package {
	root, found := filepath.Join(testenv.Root(), "internal"), map[string]*build.Package{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if entry.Name() == "testdata" || slices.Contains(forTests, name) {
			return fs.SkipDir
		}
		if pkg, err := build.ImportDir(filepath.Join(root, name), 0); err == nil {
			found[name] = pkg
		}
		return nil
	})
	if err != nil || found["engine"] == nil {
		t.Fatalf("list packages: %v", err)
	}
	return found
}

func TestDependenciesPointDown(t *testing.T) {
	for name, pkg := range packages(t) {
		if layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, path := range pkg.Imports {
			imported, ours := strings.CutPrefix(path, "bridle/internal/")
			if ours && (layerOf(imported) < layerOf(name) || slices.Contains(forTests, imported)) {
				t.Errorf("%s imports %s, which is above it", name, imported)
			}
		}
	}
}

func TestRulesArePure(t *testing.T) {
	for name, pkg := range packages(t) {
		for _, path := range pkg.Imports {
			impure := slices.Contains([]string{"os", "os/exec", "io/fs", "net", "net/http", "syscall", "math/rand", "math/rand/v2", "crypto/rand"}, path)
			if impure && layerOf(name) == len(layers)-1 {
				t.Errorf("%s imports %s, but rules touch no files, processes or networks", name, path)
			}
		}
		for _, call := range []string{"time.Now(", "time.Since(", "time.Until("} {
			if file := mentions(t, pkg, call); file != "" && layerOf(name) == len(layers)-1 {
				t.Errorf("%s reads the clock", file)
			}
		}
	}
}

func TestOnePackageTouchesEachThing(t *testing.T) {
	for name, pkg := range packages(t) {
		for mark, owner := range map[string]string{
			"exec.Command": "proc", "os.StartProcess": "proc", "ForkExec": "proc", `"database/sql"`: "ledger", `Argv: []string{"git"`: "repo",
		} {
			if file := mentions(t, pkg, mark); file != "" && name != owner {
				t.Errorf("%s uses %s, which is for %s alone", file, mark, owner)
			}
		}
	}
}

func TestEveryPackageSaysWhatItIs(t *testing.T) {
	for name, pkg := range packages(t) {
		if !strings.HasPrefix(pkg.Doc, "Package "+pkg.Name) {
			t.Errorf("%s has no package comment", name)
		}
		if len(pkg.CgoFiles) > 0 {
			t.Errorf("%s uses cgo", name)
		}
	}
}

// mentions returns a source file of the package that holds the text, or "".
func mentions(t *testing.T, pkg *build.Package, text string) string {
	for _, name := range pkg.GoFiles {
		source, err := os.ReadFile(filepath.Join(pkg.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(string(source), text) {
			return filepath.Join(pkg.Dir, name)
		}
	}
	return ""
}
