package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/evidence"
	"bridle/internal/testenv"
)

const (
	unittestFile = "import unittest, calc\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
	pytestFile   = "import calc\ndef test_a(): pass\n"
)

func TestDetect(t *testing.T) {
	env := []string{"PATH=" + files{"python3": "", "pytest": "", "uv": "", "ruff": ""}.write(t, t.TempDir())}
	for name, c := range map[string]struct {
		tree files
		want string
	}{
		"nothing": {files{"README.md": "", "Makefile": "test := 1\ntests:\n"}, ""},
		"go": {files{"go.mod": "", "go.sum": "", "a/a.go": "", "Makefile": "test:\n"},
			"go; setup: go mod download < go.mod go.sum; go-build: go build -o /dev/null ./...; go-test: go test ./...; go-vet: go vet ./..."},
		"npm": {files{"package.json": "\ufeff" + `{"scripts": {"build": "tsc", "test": "jest", "lint": "eslint .", "type-check": "tsc"}}`, "package-lock.json": ""},
			"node; setup: npm ci < package.json package-lock.json; node-build: npm run build; node-typecheck: npm run type-check; node-test: npm test; node-lint: npm run lint"},
		"placeholder": {files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}, "dependencies": {"a": "1"}}`},
			"node; setup: npm install --no-package-lock < package.json"},
		"watching": {files{"package.json": `{"scripts": {"test": "jest --watchAll", "build": "tsc -w", "lint": "eslint --fix"}}`},
			"node; node-test: npm test -- --watch=false --watchAll=false"},
		"watching by default": {files{"package.json": `{"scripts": {"test": "vitest"}}`}, "node; node-test: CI=true npm test"},
		"malformed":           {files{"package.json": "{"}, "node"},
		"one level down": {files{"web/package.json": `{"scripts": {"test": "vitest watch"}}`, "web/pnpm-lock.yaml": "", "api/Cargo.toml": "", "examples/go.mod": ""},
			"node rust; setup: pnpm install --frozen-lockfile < web/package.json web/pnpm-lock.yaml; web-node-test: pnpm test --run in web for web/**; " +
				"api-cargo-build: cargo build in api for api/**; api-cargo-test: cargo test in api for api/**"},
		"bun": {files{"package.json": `{"scripts": {"test": "jest"}}`, "bun.lock": ""},
			"node; setup: bun install --frozen-lockfile < package.json bun.lock; node-test: bun run test"},
		"pytest style": {files{"tests/test_a.py": pytestFile, "ruff.toml": ""}, "python; pytest: python3 -m pytest; ruff: ruff check --no-fix ."},
		"unittest":     {files{"tests/__init__.py": "", "tests/test_a.py": unittestFile}, "python; unittest: python3 -m unittest discover"},
		"uv": {files{"pyproject.toml": `dev = ["pytest"]`, "uv.lock": ""},
			"python; setup: uv sync --frozen < pyproject.toml uv.lock; pytest: uv run --frozen python -m pytest"},
		"make": {files{"Makefile": "all:\r\ncheck test: all\r\n"}, "make; make-test: make test"},
		"helper scripts in another language's project": {files{"Cargo.toml": "", "scripts/testdata.py": "", "docs/requirements.txt": "sphinx"},
			"rust; cargo-build: cargo build; cargo-test: cargo test"},
	} {
		d := Detect(os.DirFS(c.tree.write(t, t.TempDir())), env)
		parts := []string{strings.Join(d.Toolchains, " ")}
		for _, s := range d.Setup {
			parts = append(parts, "setup: "+s.Run+" < "+strings.Join(s.Inputs, " "))
		}
		for _, found := range d.Checks {
			part := found.Name + ": " + found.Run
			if found.Dir != "" {
				part += " in " + found.Dir + " for " + strings.Join(found.Paths, " ")
			}
			parts = append(parts, part)
		}
		if diff := cmp.Diff(c.want, strings.Join(parts, "; ")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestDetectedChecksRun(t *testing.T) {
	for name, c := range map[string]struct {
		tool  string
		tree  files
		tests int
	}{
		"a module with no packages": {"go", files{"go.mod": "module m\n"}, 0},
		"a main package":            {"go", files{"go.mod": "module m\n", "main.go": "package main\n\nfunc main() {}\n"}, 0},
		"tests outside a package":   {"python3", files{"src/calc.py": "", "tests/test_a.py": unittestFile, "b_test.py": unittestFile}, 2},
		"pytest":                    {"pytest", files{"calc.py": "", "tests/test_a.py": pytestFile}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Tool(t, c.tool)
			at := place(t, c.tree)
			checks, tests := Detect(os.DirFS(at.Root), at.Env).Checks, 0
			for _, found := range checks {
				result := run(t, found, at)
				if result.ExitCode != 0 && !result.NoTests {
					t.Errorf("%s: %+v", found.Run, result)
				}
				tests += len(result.Tests)
			}
			if len(checks) == 0 || tests != c.tests || exists(filepath.Join(at.Root, "m")) {
				t.Errorf("%v ran %d tests, want %d and no binary", checks, tests, c.tests)
			}
		})
	}
}

// Each tree has a second test file, which must not run.
func TestForTestFileRunsThatFile(t *testing.T) {
	const (
		odd        = "-it's $(a) [b]+"
		goTest     = "package a\n\nimport \"testing\"\n\nfunc TestA(*testing.T) {}\n"
		rustTest   = "#[test]\nfn a() {}\n"
		playwright = `require("@playwright/test").test("a", () => {});`
	)
	for name, c := range map[string]struct {
		tool, file, other, content string
		tree                       files
	}{
		"go":         {"go", "svc/a/a_test.go", "svc/b/a_test.go", goTest, files{"svc/go.mod": "module m\n"}},
		"pytest":     {"pytest", "-it's $(a).py", "test_b.py", pytestFile, files{"calc.py": "", "pytest.ini": ""}},
		"unittest":   {"python3", odd + "/test_a.py", odd + "/test_b.py", unittestFile, files{"calc.py": ""}},
		"node":       {"node", "-it's $(a).test.js", "b.test.js", `require("node:test")("a", () => {});`, files{}},
		"jest":       {"npx", odd + ".test.js", "b.test.js", `test("a", () => {});`, files{"package.json": `{"scripts": {"test": "jest"}}`}},
		"vitest":     {"npx", odd + ".test.js", "b.test.js", `import { test } from "vitest"; test("a", () => {});`, files{"package.json": "{}"}},
		"playwright": {"npx", odd + ".spec.js", "b.spec.js", playwright, files{"package.json": "{}"}},
		"bun":        {"bun", odd + ".test.ts", "b.test.ts", `import { test } from "bun:test"; test("a", () => {});`, files{"package.json": "{}"}},
		"cargo":      {"cargo", "tests/a.rs", "tests/b.rs", rustTest, files{"Cargo.toml": "[package]\nname = 'm'\nversion = '0.1.0'\n", "src/lib.rs": ""}},
		"sh":         {"sh", odd + ".sh", "b.sh", "echo 1..1; echo ok 1 a", files{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, c.tool)
			c.tree[c.file], c.tree[c.other] = c.content, c.content
			at := place(t, c.tree)
			if c.tool == "npx" {
				if err := os.Symlink(testenv.NodeModules(t, "runners"), filepath.Join(at.Root, "node_modules")); err != nil {
					t.Fatal(err)
				}
			}
			found, _ := ForTestFile(os.DirFS(at.Root), at.Env, c.file)
			if result := run(t, found, at); result.ExitCode != 0 || len(result.Tests) != 1 || result.Tests[0].Outcome != evidence.Passed {
				t.Errorf("%s: %+v", found.Run, result)
			}
		})
	}
}

func TestForTestFileThatIsNotThere(t *testing.T) {
	root := os.DirFS(files{"web/package.json": `{"devDependencies": {"vitest": "1"}}`}.write(t, t.TempDir()))
	for file, want := range map[string]string{
		"./web/src/a.test.ts": "npx --no-install vitest run src/a.test.ts",
		"a/b_test.go":         `test -f a/b_test.go && go test ./a -run "^($(grep -Eo '^func (Test|Example|Fuzz)[^( ]*' a/b_test.go | cut -c6- | paste -sd'|' -))\$"`,
		"../a_test.go":        "", "/a_test.go": "", "notes.md": "", "": "",
	} {
		if got, ok := ForTestFile(root, nil, file); got.Run != want || ok != (want != "") {
			t.Errorf("%q: got %q, %t", file, got.Run, ok)
		}
	}
}

func TestASetupStepReadsItsInputsFromTheRoot(t *testing.T) {
	files := []string{"package.json", "web/package.json", "web/index.js", "web/lib/package.json"}
	for want, step := range map[string]Setup{
		"package.json":                      {Dir: "web", Inputs: []string{"/package.json"}},
		"web/package.json":                  {Dir: "web"},
		"web/index.js web/lib/package.json": {Inputs: []string{"**/*.js", "./web/*/package.json"}},
	} {
		if got := strings.Join(slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !step.Reads(file) }), " "); got != want {
			t.Errorf("%+v reads %q, want %q", step, got, want)
		}
	}
}
