package proc

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A cache is a directory that a tool writes to in the course of a build.
type cache struct {
	// program, if it is installed, is reason to create the directory.
	program string
	// chosen is where the user put it, and usual is where it is otherwise. Either may be empty.
	chosen, usual string
}

// ToolCaches returns the directories in which build tools keep their caches under env.
//
// A sandbox can only open a directory that exists, so ToolCaches creates those of the tools that are
// installed, and those that env names. It never returns the home or temporary directory as a whole.
func ToolCaches(env []string) []string {
	var dirs []string
	for _, c := range knownCaches(env) {
		dir := filepath.Clean(cmp.Or(c.chosen, c.usual))
		if !filepath.IsAbs(dir) || slices.Contains(dirs, dir) || tooWide(dir, env) {
			continue
		}
		if !isDir(dir) && (c.chosen != "" || installed(env, c.program)) {
			_ = os.MkdirAll(dir, 0o700) // If this cannot be made, the tool could not have made it either.
		}
		if isDir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func knownCaches(env []string) []cache {
	get := func(key string) string { return Getenv(env, key) }
	home := get("HOME")
	caches := cmp.Or(get("XDG_CACHE_HOME"), under(home, ".cache"))
	config := cmp.Or(get("XDG_CONFIG_HOME"), under(home, ".config"))
	data := cmp.Or(get("XDG_DATA_HOME"), under(home, ".local/share"))
	state := cmp.Or(get("XDG_STATE_HOME"), under(home, ".local/state"))
	if runtime.GOOS == "darwin" {
		caches, config = under(home, "Library/Caches"), under(home, "Library/Application Support")
	}

	goFile := readSettings(cmp.Or(get("GOENV"), under(config, "go/env")), env)
	goEnv := func(key string) string { return cmp.Or(get(key), Getenv(goFile, key)) }
	goPath, _, _ := strings.Cut(cmp.Or(goEnv("GOPATH"), under(home, "go")), string(filepath.ListSeparator))

	npmVariable := func(key string) string {
		key = "npm_config_" + strings.ReplaceAll(key, "-", "_")
		return cmp.Or(get(key), get(strings.ToUpper(key)))
	}
	npmFile := readSettings(cmp.Or(npmVariable("userconfig"), under(home, ".npmrc")), env)
	npmConfig := func(key string) string { return cmp.Or(npmVariable(key), Getenv(npmFile, key)) }

	known := []cache{
		{program: "sh", usual: caches}, // Too many tools use this one to ask for any of them.
		{"go", goEnv("GOCACHE"), under(caches, "go-build")},
		{"go", goEnv("GOMODCACHE"), under(goPath, "pkg/mod")},
		{"go", "", under(goPath, "pkg")},
		{"go", goEnv("GOTMPDIR"), ""},
		{"go", "", under(config, "go/telemetry")},
		{"npm", npmConfig("cache"), under(home, ".npm")},
		{"pnpm", get("PNPM_HOME"), under(data, "pnpm")},
		{"pnpm", npmConfig("store-dir"), ""},
		{"pnpm", "", under(state, "pnpm")},
		{"yarn", get("YARN_CACHE_FOLDER"), under(caches, "yarn")},
		{"yarn", get("YARN_GLOBAL_FOLDER"), cmp.Or(under(get("XDG_DATA_HOME"), "yarn/berry"), under(home, ".yarn/berry"))},
		{"bun", get("BUN_INSTALL_CACHE_DIR"), under(cmp.Or(get("BUN_INSTALL"), under(home, ".bun")), "install/cache")},
		{"pip", get("PIP_CACHE_DIR"), under(caches, "pip")},
		{"uv", get("UV_CACHE_DIR"), under(caches, "uv")},
		{"uv", get("UV_PYTHON_INSTALL_DIR"), under(data, "uv/python")},
		{"poetry", get("POETRY_CACHE_DIR"), under(caches, "pypoetry")},
		{"pipenv", get("WORKON_HOME"), under(data, "virtualenvs")},
		{"cargo", get("CARGO_HOME"), under(home, ".cargo")},
		{"rustup", get("RUSTUP_HOME"), under(home, ".rustup")},
		{"gradle", get("GRADLE_USER_HOME"), under(home, ".gradle")},
		{"mvn", get("MAVEN_USER_HOME"), under(home, ".m2")},
		{"dotnet", get("NUGET_PACKAGES"), under(home, ".nuget/packages")},
		{"playwright", get("PLAYWRIGHT_BROWSERS_PATH"), under(caches, "ms-playwright")},
	}
	// These matter only when they are set: their defaults lie in the general cache or in the checkout.
	for key := range strings.FieldsSeq(`CARGO_TARGET_DIR CCACHE_DIR COMPOSER_CACHE_DIR COREPACK_HOME CYPRESS_CACHE_FOLDER
		DENO_DIR GOLANGCI_LINT_CACHE MYPY_CACHE_DIR POETRY_VIRTUALENVS_PATH PRE_COMMIT_HOME PYTHONPYCACHEPREFIX
		RUFF_CACHE_DIR SCCACHE_DIR`) {
		known = append(known, cache{chosen: get(key)})
	}
	return known
}

// readSettings reads a file of "key = value" lines, such as Go's and npm's, as an environment.
func readSettings(path string, env []string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := os.ReadFile(path)
	var settings []string
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		key, value, _ := strings.Cut(line, "=")
		value = os.Expand(strings.Trim(value, " \t\r\n\"'"), func(name string) string { return Getenv(env, name) })
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			value = under(Getenv(env, "HOME"), rest)
		}
		settings = append(settings, strings.TrimSpace(key)+"="+value)
	}
	return settings
}

// tooWide reports whether dir holds the home directory or a shared temporary directory.
func tooWide(dir string, env []string) bool {
	resolved, ok := resolve(dir)
	return ok && slices.ContainsFunc([]string{Getenv(env, "HOME"), "/tmp", "/var/tmp", os.TempDir()}, func(wide string) bool {
		wide, ok := resolve(wide)
		return ok && within(wide, resolved)
	})
}

// under is filepath.Join, except that nothing lies under an unknown directory.
func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

func installed(env []string, program string) bool {
	_, err := LookPath(env, program)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
