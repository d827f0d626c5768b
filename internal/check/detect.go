package check

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bridle/internal/text"
)

// Detected is what a tree's manifests say about how to prepare and check it.
type Detected struct {
	Setup  []Setup
	Checks []Check
	// Toolchains holds any of "go", "node", "python", "rust" and "make".
	Toolchains []string
}

type toolchain struct {
	name    string
	present func(project) bool
	detect  func(project) ([]Setup, []Check)
	// extensions are those of the test files that oneFile can run. It is given the file's directory.
	extensions []string
	oneFile    func(p project, file string) (Check, bool)
}

func toolchains() []toolchain {
	manifest := func(name string) func(project) bool { return func(p project) bool { return p.has(name) } }
	return []toolchain{
		{"go", manifest("go.mod"), detectGo, []string{".go"}, goTestFile},
		{"node", manifest("package.json"), detectNode, strings.Fields(".js .mjs .cjs .jsx .ts .mts .cts .tsx"), nodeTestFile},
		{"python", isPython, detectPython, []string{".py"}, pythonTestFile},
		{"rust", manifest("Cargo.toml"), detectRust, []string{".rs"}, rustTestFile},
	}
}

// Detect reads each toolchain's manifest at the root of a tree, or else one level down. It runs nothing.
// The same tree always gives the same checks, and no two share a name.
func Detect(root fs.FS, env []string) Detected {
	var d Detected
	top := project{root, ".", env}
	for _, t := range toolchains() {
		for _, p := range projects(top, t.present) {
			setup, checks := t.detect(p)
			d.add(t.name, setup, checks)
		}
	}
	if !slices.ContainsFunc(d.Checks, func(c Check) bool { return strings.Contains(c.Name, "test") }) {
		for _, p := range projects(top, hasMakeTest) {
			d.add("make", nil, []Check{p.check("make-test", "make test")})
		}
	}
	return d
}

func (d *Detected) add(toolchain string, setup []Setup, checks []Check) {
	d.Setup, d.Checks = append(d.Setup, setup...), append(d.Checks, checks...)
	if !slices.Contains(d.Toolchains, toolchain) {
		d.Toolchains = append(d.Toolchains, toolchain)
	}
}

func projects(top project, present func(project) bool) []project {
	if present(top) {
		return []project{top}
	}
	var found []project
	entries, _ := fs.ReadDir(top.root, ".")
	for _, entry := range entries {
		if p := top.in(entry.Name()); entry.IsDir() && !foreign(entry.Name()) && present(p) {
			found = append(found, p)
		}
	}
	return found
}

var makeTestTarget = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^([\w./-]+ +)*test( +[\w./-]+)* *::?([^:=]|$)`)
})

func hasMakeTest(p project) bool {
	return makeTestTarget().MatchString(p.read("GNUmakefile") + "\n" + p.read("makefile") + "\n" + p.read("Makefile"))
}

// ForTestFile returns a check that runs one test file, given from the root, with the project's runner.
// The file need not exist yet. For Go the check runs the file's whole package.
func ForTestFile(root fs.FS, env []string, file string) (Check, bool) {
	file = path.Clean(file)
	if !fs.ValidPath(file) || strings.ContainsRune(file, 0) {
		return Check{}, false
	}
	top := project{root, ".", env}
	c, ok := shellTestFile(top, file)
	for _, t := range toolchains() {
		if slices.Contains(t.extensions, path.Ext(file)) {
			c, ok = t.oneFile(top.in(path.Dir(file)), file)
		}
	}
	if !ok {
		return Check{}, false
	}
	return Check{Name: "test-file", Run: c.Run, Dir: c.Dir}, true
}

func shellTestFile(top project, file string) (Check, bool) {
	shell := "sh"
	switch extension := path.Ext(file); extension {
	case ".bats":
		return Check{Run: "bats --tap " + pathWord(file)}, true
	case ".sh", ".bash":
		// A script that is yet to be written may well use bash, which runs the others too.
		first, _, _ := strings.Cut(top.read(file), "\n")
		if extension == ".bash" || strings.Contains(first, "bash") || !top.has(file) && installed(top.env, "bash") {
			shell = "bash"
		}
		return Check{Run: shell + " " + pathWord(file)}, true
	}
	return Check{}, false
}

// pathWord returns a relative path as a shell word that no program takes for an option or a file of options.
func pathWord(name string) string {
	if strings.IndexAny(name, "-+@") == 0 {
		name = "./" + name
	}
	return text.ShellWord(name)
}
