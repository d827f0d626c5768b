package check

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bridle/internal/proc"
	"bridle/internal/text"
)

func pythonManifests() []string {
	return []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "Pipfile", "manage.py",
		"requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt"}
}

func isPythonTest(base string) bool {
	name, isPython := strings.CutSuffix(base, ".py")
	return isPython && (name == "test" || name == "tests" || strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test"))
}

// isPython also knows a project by its tests, since many have no manifest.
// Below the root, a list of requirements alone is more likely that of a documentation tool.
func isPython(p project) bool {
	if p.has("pyproject.toml", "setup.py") || p.has(pythonManifests()...) && (p.dir == "." || len(p.find(1, isPythonTest)) > 0) {
		return true
	}
	entries, _ := fs.ReadDir(p.root, p.dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name := entry.Name()
		return isPythonTest(name) || (name == "tests" || name == "test") && len(p.in(name).find(1, isPythonTest)) > 0
	})
}

func detectPython(p project) ([]Setup, []Check) {
	setup, prefix := pythonInstaller(p)
	var checks []Check
	switch {
	case usesPytest(p):
		checks = append(checks, p.check("pytest", pytestCommand(p)))
	case p.has("manage.py"):
		checks = append(checks, p.check("django-test", pythonCommand(p)+" manage.py test"))
	default:
		checks = unittestChecks(p)
	}
	if p.has("ruff.toml", ".ruff.toml") || strings.Contains(p.read("pyproject.toml"), "[tool.ruff") {
		switch {
		case prefix != "" && strings.Contains(p.read("uv.lock")+p.read("poetry.lock"), `name = "ruff"`):
			checks = append(checks, p.check("ruff", prefix+"ruff check --no-fix ."))
		case installed(p.env, "ruff"):
			checks = append(checks, p.check("ruff", "ruff check --no-fix ."))
		}
	}
	return setup, checks
}

// pythonInstaller returns the setup of a locked project, and the prefix that runs a command in its environment.
func pythonInstaller(p project) (setup []Setup, prefix string) {
	switch {
	case p.has("uv.lock") && installed(p.env, "uv"):
		return []Setup{p.setup("uv sync --frozen", "pyproject.toml", "uv.lock")}, "uv run --frozen "
	case p.has("poetry.lock") && installed(p.env, "poetry"):
		return []Setup{p.setup("poetry install --no-interaction", "pyproject.toml", "poetry.lock")}, "poetry run "
	}
	return nil, ""
}

func pythonName(env []string) string {
	if !installed(env, "python3") && installed(env, "python") {
		return "python"
	}
	return "python3"
}

func pythonCommand(p project) string {
	if _, prefix := pythonInstaller(p); prefix != "" {
		return prefix + "python"
	}
	if hasSrcLayout(p) {
		return `PYTHONPATH="src:$PYTHONPATH" ` + pythonName(p.env)
	}
	return pythonName(p.env)
}

func hasSrcLayout(p project) bool {
	return len(p.in("src").find(1, func(base string) bool { return strings.HasSuffix(base, ".py") })) > 0
}

// pytestCommand prefers `python -m pytest`, which finds the project's modules, unless pytest belongs to another Python.
func pytestCommand(p project) string {
	_, prefix := pythonInstaller(p)
	pytest, err := proc.LookPath(p.env, "pytest")
	python, _ := proc.LookPath(p.env, pythonName(p.env))
	switch {
	case prefix != "" || err != nil || installedTogether(pytest, python):
		return pythonCommand(p) + " -m pytest"
	case hasSrcLayout(p):
		return `PYTHONPATH=".:src:$PYTHONPATH" pytest`
	}
	return `PYTHONPATH=".:$PYTHONPATH" pytest`
}

// installedTogether follows links, since a directory such as ~/.local/bin gathers programs from many environments.
func installedTogether(program, python string) bool {
	home := func(file string) string {
		resolved, _ := filepath.EvalSymlinks(file)
		return filepath.Dir(resolved)
	}
	return home(program) == home(python) || home(program) == filepath.Dir(python)
}

var pytestStyle = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^((async )?def test|class Test\w*(\((object)?\))?:|(import|from) pytest)`)
})

func usesPytest(p project) bool {
	const sample = 200
	return p.has("pytest.ini", "conftest.py", "tests/conftest.py") ||
		slices.ContainsFunc(pythonManifests(), func(name string) bool { return strings.Contains(p.read(name), "pytest") }) ||
		slices.ContainsFunc(p.find(sample, isPythonTest), func(name string) bool { return pytestStyle().MatchString(p.read(name)) })
}

// unittestChecks has a check for each place that discovery must start from, as it enters only packages.
func unittestChecks(p project) []Check {
	const sample = 2000
	var checks []Check
	for _, file := range p.find(sample, isPythonTest) {
		start := p.in(path.Dir(file))
		for start.dir != p.dir && start.has("__init__.py") {
			start = start.in("..")
		}
		name, run := "unittest", pythonCommand(p)+" -m unittest discover"
		if start.dir != p.dir {
			name, run = name+"-"+p.relative(start.dir), run+" -s "+pathWord(p.relative(start.dir))
		}
		if !strings.HasPrefix(path.Base(file), "test") {
			name, run = name+"-suffixed", run+" -p "+text.ShellWord("*_test.py")
		}
		c := p.check(strings.ReplaceAll(name, "/", "."), run)
		if !slices.ContainsFunc(checks, func(other Check) bool { return other.Name == c.Name }) {
			checks = append(checks, c)
		}
	}
	if len(checks) == 0 {
		return []Check{p.check("unittest", pythonCommand(p)+" -m unittest discover")}
	}
	return checks
}

func pythonTestFile(p project, file string) (Check, bool) {
	// pytest runs either style, so it is the safer guess for a file that is yet to be written.
	unwritten := !p.has(path.Base(file)) && installed(p.env, "pytest")
	dir := p
	p, _ = p.nearest(pythonManifests()...)
	name := p.relative(file)
	switch {
	case usesPytest(p) || unwritten && !p.has("manage.py"):
		return p.check("", pytestCommand(p)+" "+pathWord(name)), true
	case p.has("manage.py"):
		return p.check("", pythonCommand(p)+" manage.py test "+pathWord(path.Dir(name))+" --pattern="+text.ShellWord(path.Base(name))), true
	case dir.dir == p.dir || dir.has("__init__.py"):
		return p.check("", pythonCommand(p)+" -m unittest "+pathWord(name)), true
	}
	pattern := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path.Base(name))
	return p.check("", pythonCommand(p)+" -m unittest discover -s "+pathWord(path.Dir(name))+" --pattern="+text.ShellWord(pattern)), true
}
