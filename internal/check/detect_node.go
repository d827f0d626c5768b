package check

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bridle/internal/text"
)

type packageJSON struct {
	Scripts         map[string]string `json:"scripts"`
	Dependencies    map[string]string `json:"dependencies"`
	DevDependencies map[string]string `json:"devDependencies"`
	PackageManager  string            `json:"packageManager"`
	Workspaces      json.RawMessage   `json:"workspaces"`
}

// readPackage returns what can be read. A malformed file is for the package manager to report.
func readPackage(p project) packageJSON {
	var pkg packageJSON
	_ = json.Unmarshal([]byte(p.read("package.json")), &pkg)
	return pkg
}

func (pkg packageJSON) depends(name string) bool {
	return pkg.Dependencies[name] != "" || pkg.DevDependencies[name] != ""
}

type packageManager struct {
	name  string
	locks []string
	// Neither kind of install writes a lock file.
	installLocked, installUnlocked string
	// exec runs an installed package's program, and downloads nothing.
	exec string
}

func managerOf(p project, pkg packageJSON) packageManager {
	managers := []packageManager{
		{"npm", []string{"package-lock.json", "npm-shrinkwrap.json"}, "npm ci", "npm install --no-package-lock", "npx --no-install"},
		{"pnpm", []string{"pnpm-lock.yaml"}, "pnpm install --frozen-lockfile", "pnpm install --no-lockfile", "pnpm exec"},
		{"yarn", []string{"yarn.lock"}, "yarn install --frozen-lockfile", "yarn install --no-lockfile", "yarn run"},
		{"bun", []string{"bun.lock", "bun.lockb"}, "bun install --frozen-lockfile", "bun install --no-save", "bun run"},
	}
	named, _, _ := strings.Cut(pkg.PackageManager, "@")
	i := slices.IndexFunc(managers, func(m packageManager) bool { return m.name == named })
	if i < 0 {
		i = slices.IndexFunc(managers, func(m packageManager) bool { _, ok := p.nearest(m.locks...); return ok })
	}
	m := managers[max(i, 0)]
	if m.name == "yarn" && p.has(".yarnrc.yml") {
		m.installLocked, m.installUnlocked = "yarn install --immutable", "yarn install"
	}
	return m
}

func detectNode(p project) ([]Setup, []Check) {
	pkg := readPackage(p)
	m := managerOf(p, pkg)
	var setup []Setup
	inputs := append([]string{"package.json"}, m.locks...)
	switch {
	case p.has(m.locks...):
		setup = append(setup, p.setup(m.installLocked, inputs...))
	case len(pkg.Dependencies)+len(pkg.DevDependencies)+len(pkg.Workspaces) > 0:
		setup = append(setup, p.setup(m.installUnlocked, inputs...))
	}
	var checks []Check
	for _, names := range [][]string{{"build"}, {"typecheck", "type-check"}, {"test", "test:ci", "test:run"}, {"lint"}} {
		for _, name := range names {
			if run, ok := scriptCommand(m, name, pkg.Scripts[name]); ok {
				checks = append(checks, p.check("node-"+names[0], run))
				break
			}
		}
	}
	return setup, checks
}

var watchMode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`--watch(All)?(=true)?(\s|$)|\b(tsc|vitest|mocha|ava|rollup|webpack)\b[^&|;]* -w(\s|$)|\bvitest (watch|dev|--ui)\b|\bnodemon\b|^ng test$`)
})

// scriptCommand returns a command that runs a package script once, if the script is fit to be a check.
func scriptCommand(m packageManager, name, script string) (string, bool) {
	rewrites := name == "lint" && (strings.Contains(script, "--fix") || strings.Contains(script, "--write"))
	if strings.TrimSpace(script) == "" || strings.Contains(script, "no test specified") || rewrites {
		return "", false
	}
	run := m.name + " run " + name
	if name == "test" && m.name != "bun" {
		run = m.name + " test"
	}
	// These watch by default, Vitest up to version 2 even without a terminal.
	bareVitest := strings.Contains(script, "vitest") && !strings.Contains(script, "vitest run") && !strings.Contains(script, "--run")
	if strings.Contains(script, "react-scripts test") || strings.Contains(script, "craco test") || bareVitest && !watchMode().MatchString(script) {
		run = "CI=true " + run
	}
	if !watchMode().MatchString(script) {
		return run, true
	}
	if m.name == "npm" {
		run += " --"
	}
	switch {
	case strings.ContainsAny(script, "&|;"):
	case strings.Contains(script, "vitest"):
		return run + " --run", true
	case strings.Contains(script, "jest"):
		return run + " --watch=false --watchAll=false", true
	case script == "ng test":
		return run + " --watch=false", true
	}
	return "", false
}

func nodeTestFile(p project, file string) (Check, bool) {
	source := p.read(path.Base(file))
	p, _ = p.nearest("package.json")
	pkg := readPackage(p)
	name, exec := p.relative(file), managerOf(p, pkg).exec
	switch nodeRunner(p, pkg, name, source) {
	case "playwright":
		return p.check("", exec+" playwright test "+text.ShellWord("/"+regexp.QuoteMeta(name)+"$")), true
	case "vitest":
		return p.check("", exec+" vitest run "+pathWord(name)), true
	case "jest":
		return p.check("", exec+" jest --runTestsByPath "+pathWord(name)), true
	case "react-scripts":
		return p.check("", "CI=true "+exec+" react-scripts test --runTestsByPath "+pathWord(name)), true
	case "mocha":
		return p.check("", exec+" mocha "+pathWord(name)), true
	case "bun test":
		return p.check("", "bun test "+text.ShellWord("./"+name)), true
	}
	if strings.Contains(path.Ext(name), "ts") && pkg.depends("tsx") {
		return p.check("", exec+" tsx --test "+pathWord(name)), true
	}
	return p.check("", "node --test "+pathWord(name)), true
}

// nodeRunner goes by what a file imports, then by where it lies, the test script and the dependencies.
// Nothing means Node's own runner.
func nodeRunner(p project, pkg packageJSON, name, source string) string {
	for _, by := range [][2]string{{"@playwright/test", "playwright"}, {"vitest", "vitest"}, {"@jest/globals", "jest"}, {"bun:test", "bun test"}, {"node:test", ""}} {
		if strings.Contains(source, `"`+by[0]+`"`) || strings.Contains(source, "'"+by[0]+"'") {
			return by[1]
		}
	}
	workspace := readPackage(project{p.root, ".", p.env})
	depends := func(name string) bool { return pkg.depends(name) || workspace.depends(name) }
	if depends("@playwright/test") && strings.Contains(name, "e2e") {
		return "playwright"
	}
	script := cmp.Or(pkg.Scripts["test"], workspace.Scripts["test"])
	runners := []string{"vitest", "jest", "react-scripts", "mocha", "playwright", "bun test"}
	if i := slices.IndexFunc(runners, func(r string) bool { return strings.Contains(script, r) }); i >= 0 {
		return runners[i]
	}
	if slices.Contains(strings.Fields(script), "--test") {
		return ""
	}
	if i := slices.IndexFunc(runners, depends); i >= 0 {
		return runners[i]
	}
	if depends("@playwright/test") {
		return "playwright"
	}
	return ""
}
