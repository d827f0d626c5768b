// Package stack names the languages and tools that a project's files give away. It runs nothing.
package stack

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const maxManifest = 1 << 20

// A Stack is what was recognised. No list is nil.
type Stack struct {
	Languages       []string `json:"languages"`
	PackageManagers []string `json:"package_managers"`
	Frameworks      []string `json:"frameworks"`
	Testing         []string `json:"testing"`
	BuildTools      []string `json:"build_tools"`
	// Files are those that showed any of this.
	Files []string `json:"files"`
}

// String names everything on one line. It is empty if nothing was recognised.
func (s Stack) String() string {
	return strings.Join(slices.Concat(s.Languages, s.Frameworks, s.PackageManagers, s.Testing, s.BuildTools), ", ")
}

// A sign shows that a project uses something.
type sign struct {
	name string
	// files are globs, parted by spaces. Any one of them is enough.
	files string
	// dependency, if set, is a package whose name in a manifest is enough too.
	dependency string
}

var (
	languages = []sign{
		{"go", "go.mod", ""}, {"rust", "Cargo.toml", ""}, {"typescript", "tsconfig.json", ""}, {"javascript", "package.json", ""},
		{"python", "pyproject.toml setup.py requirements*.txt Pipfile", ""}, {"ruby", "Gemfile", ""}, {"php", "composer.json", ""},
		{"java", "pom.xml build.gradle", ""}, {"kotlin", "build.gradle.kts", ""}, {"c#", "*.csproj *.sln", ""},
		{"swift", "Package.swift", ""}, {"elixir", "mix.exs", ""}, {"dart", "pubspec.yaml", ""}, {"c/c++", "CMakeLists.txt meson.build", ""},
	}
	packageManagers = []sign{
		{"npm", "package-lock.json", ""}, {"yarn", "yarn.lock", ""}, {"pnpm", "pnpm-lock.yaml", ""}, {"bun", "bun.lock bun.lockb", ""},
		{"uv", "uv.lock", ""}, {"poetry", "poetry.lock", ""}, {"pipenv", "Pipfile", ""}, {"pip", "requirements*.txt", ""},
		{"maven", "pom.xml", ""}, {"gradle", "build.gradle*", ""},
	}
	frameworks = []sign{
		{"next.js", "next.config.*", "next"}, {"nuxt", "nuxt.config.*", "nuxt"}, {"astro", "astro.config.*", "astro"},
		{"sveltekit", "", "@sveltejs/kit"}, {"angular", "angular.json", "@angular/core"}, {"react", "", "react"}, {"vue", "", "vue"},
		{"svelte", "svelte.config.*", "svelte"}, {"express", "", "express"}, {"django", "manage.py", "django"},
		{"flask", "", "flask"}, {"fastapi", "", "fastapi"}, {"rails", "", "rails"},
	}
	testRunners = []sign{
		{"playwright", "playwright.config.*", "@playwright/test"}, {"jest", "jest.config.*", "jest"}, {"vitest", "vitest.config.*", "vitest"},
		{"cypress", "cypress.config.*", "cypress"}, {"pytest", "pytest.ini conftest.py", "pytest"}, {"rspec", ".rspec", "rspec"},
	}
	buildTools = []sign{
		{"vite", "vite.config.*", "vite"}, {"webpack", "webpack.config.*", "webpack"}, {"rollup", "rollup.config.*", "rollup"},
		{"esbuild", "esbuild.config.*", "esbuild"}, {"make", "Makefile", ""},
	}
)

// A project is the files at the root of a tree and one level down.
type project struct {
	files []string
	// mentions gives, for each name in a manifest, that manifest.
	mentions map[string]string
	used     []string
}

// Detect looks at the root of a tree and one level down.
func Detect(root fs.FS) Stack {
	p := &project{mentions: map[string]string{}, used: []string{}}
	p.read(root, ".")
	s := Stack{
		Languages: p.find(languages), PackageManagers: p.find(packageManagers), Frameworks: p.find(frameworks),
		Testing: p.find(testRunners), BuildTools: p.find(buildTools),
	}
	if slices.Contains(s.Languages, "typescript") {
		s.Languages = slices.DeleteFunc(s.Languages, func(name string) bool { return name == "javascript" })
	}
	slices.Sort(p.used)
	s.Files = slices.Compact(p.used)
	return s
}

func (p *project) read(root fs.FS, dir string) {
	entries, _ := fs.ReadDir(root, dir) // what cannot be listed shows nothing
	for _, entry := range entries {
		name := entry.Name()
		switch file := path.Join(dir, name); {
		case entry.Type().IsRegular():
			if p.files = append(p.files, file); matches("package.json pyproject.toml setup.py requirements*.txt Pipfile Gemfile", name) {
				p.readManifest(root, file)
			}
		case entry.IsDir() && dir == "." && !matches(".* node_modules vendor third_party testdata fixtures example examples venv target dist docs", name):
			p.read(root, file)
		}
	}
}

func (p *project) readManifest(root fs.FS, file string) {
	opened, err := root.Open(file)
	if err != nil {
		return
	}
	defer opened.Close()
	content, _ := io.ReadAll(io.LimitReader(opened, maxManifest))
	// A dependency's name starts a line or follows a quote, which a word of a description seldom does.
	for _, piece := range strings.FieldsFunc(strings.ToLower(string(content)), func(r rune) bool { return strings.ContainsRune("\"'\n\ufeff", r) }) {
		if end := strings.IndexAny(piece, "=<>~![;#"); end >= 0 {
			piece = piece[:end]
		}
		p.mentions[strings.TrimSpace(piece)] = file
	}
}

func (p *project) find(signs []sign) []string {
	names := []string{}
	for _, s := range signs {
		if at := slices.IndexFunc(p.files, func(file string) bool { return matches(s.files, path.Base(file)) }); at >= 0 {
			names, p.used = append(names, s.name), append(p.used, p.files[at])
		} else if manifest := p.mentions[s.dependency]; manifest != "" && s.dependency != "" {
			names, p.used = append(names, s.name), append(p.used, manifest)
		}
	}
	return names
}

func matches(globs, name string) bool {
	return slices.ContainsFunc(strings.Fields(globs), func(glob string) bool {
		ok, _ := path.Match(glob, name) // the globs are this package's own
		return ok
	})
}
