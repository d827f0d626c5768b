package main

// Agents start this program before every tool call, and it starts itself as the supervisor of every
// command. So what it links, and what it does before main, is paid for thousands of times in a run.

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// goList prints a template for each package of the released binary.
func goList(t *testing.T, format string) []string {
	t.Helper()
	cmd := exec.Command("go", "list", "-deps", "-f", format, ".")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list: %v", err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

func TestNoHeavyImports(t *testing.T) {
	banned := map[string]string{
		"testing":                           "test support does not belong in a release",
		"net/http/httptest":                 "test support does not belong in a release",
		"pgregory.net/rapid":                "it registers flags at start-up",
		"bridle/internal/testenv":           "it is for tests",
		"bridle/internal/agent/agenttest":   "it is for tests",
		"github.com/goreleaser":             "it is for tools/release",
		"github.com/spf13/cobra/doc":        "it is for tools/release",
		"net/http/pprof":                    "it registers handlers at start-up",
		"expvar":                            "it registers handlers at start-up",
		"plugin":                            "it needs cgo",
		"github.com/mattn/go-sqlite3":       "it needs cgo",
		"modernc.org":                       "its C library parses system files at start-up, and one SQLite is enough",
		"github.com/go-git":                 "the user's own git is the only one that honours their settings",
		"github.com/alecthomas/chroma":      "it registers hundreds of lexers at start-up",
		"github.com/charmbracelet/glamour":  "it links chroma",
		"google.golang.org/protobuf":        "it registers descriptors at start-up",
		"go.temporal.io":                    "it belongs to bridle-fleet, and links grpc",
		"google.golang.org/grpc":            "it links protobuf",
		"k8s.io":                            "it registers schemes at start-up; that belongs in a binary of its own",
		"github.com/aws":                    "a cloud SDK belongs in a binary of its own",
		"cloud.google.com":                  "a cloud SDK belongs in a binary of its own",
		"github.com/Azure/azure-sdk-for-go": "a cloud SDK belongs in a binary of its own",
	}
	for _, line := range goList(t, "{{.ImportPath}}{{range .Imports}} {{.}}{{end}}") {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			for prefix, why := range banned {
				if strings.HasPrefix(imported+"/", prefix+"/") {
					t.Errorf("%s imports %s: %s", paths[0], imported, why)
				}
			}
		}
	}
}

func TestOurPackagesDoNoWorkBeforeMain(t *testing.T) {
	files := token.NewFileSet()
	for _, path := range goList(t, `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`) {
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Name.Name == "init" && node.Recv == nil && file.Name.Name != "early" {
					t.Errorf("%s: an init function; do its work on first use", files.Position(node.Pos()))
				}
				return false
			case *ast.FuncLit:
				return false
			case *ast.CallExpr:
				if callee, ok := node.Fun.(*ast.SelectorExpr); ok {
					if from := fmt.Sprint(callee.X); from == "regexp" || from == "template" {
						t.Errorf("%s: a package-level %s; wrap it in sync.OnceValue", files.Position(node.Pos()), from)
					}
				}
			}
			return true
		})
	}
}

func TestAllocationsBeforeMainAreCapped(t *testing.T) {
	const capInAll, capForHook, capInOneOfOurs = 3500, 1500, 200
	binary := filepath.Join(t.TempDir(), "bridle")
	build := exec.Command("go", "build", "-trimpath", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for words, limit := range map[string]int{"version": capInAll, "hook agent start claude canary": capForHook} {
		run := exec.Command(binary, strings.Fields(words)...)
		run.Dir, run.Env = t.TempDir(), []string{"GODEBUG=inittrace=1"}
		trace, err := run.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, trace)
		}
		total := 0
		for line := range strings.Lines(string(trace)) {
			var name, at, clock string
			var size, allocations int
			if _, err := fmt.Sscanf(line, "init %s %s ms, %s ms clock, %d bytes, %d allocs", &name, &at, &clock, &size, &allocations); err != nil {
				continue
			}
			if total += allocations; strings.HasPrefix(name, "bridle/") && allocations > capInOneOfOurs {
				t.Errorf("%s makes %d allocations before main, want at most %d", name, allocations, capInOneOfOurs)
			}
		}
		if total == 0 || total > limit {
			t.Errorf("bridle %s: %d allocations before main, want at most %d:\n%s", words, total, limit, trace)
		}
	}
}
