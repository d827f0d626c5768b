package check

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	manifestLimit = 1 << 20
	// searchLimit bounds the directory entries that one search of a project looks at.
	searchLimit = 20000
)

// A project is one directory of a tree, and the environment that its commands would run in.
type project struct {
	root fs.FS
	dir  string
	env  []string
}

func (p project) in(dir string) project { return project{p.root, path.Join(p.dir, dir), p.env} }

// has reports whether any of the names exists.
func (p project) has(names ...string) bool { return len(p.existing(names...)) > 0 }

// existing returns those of the names that exist, relative to the root.
func (p project) existing(names ...string) []string {
	var found []string
	for _, name := range names {
		name = path.Join(p.dir, name)
		if _, err := fs.Stat(p.root, name); err == nil {
			found = append(found, name)
		}
	}
	return found
}

// read returns the start of a file, or nothing.
func (p project) read(name string) string {
	name = path.Join(p.dir, name)
	if info, err := fs.Stat(p.root, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := p.root.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, manifestLimit))
	return string(bytes.TrimPrefix(content, []byte("\ufeff")))
}

// find returns up to limit of the project's own files whose base name matches, relative to the project.
func (p project) find(limit int, match func(base string) bool) []string {
	var found []string
	visited := 0
	_ = fs.WalkDir(p.root, p.dir, func(name string, entry fs.DirEntry, err error) error {
		visited++
		switch {
		case visited > searchLimit || len(found) == limit:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && name != p.dir && foreign(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && match(entry.Name()):
			found = append(found, p.relative(name))
		}
		return nil
	})
	return found
}

// relative turns a path from the root into one from the project.
func (p project) relative(name string) string { return strings.TrimPrefix(name, p.dir+"/") }

// nearest returns the closest project, from p upwards, that has one of the names.
func (p project) nearest(names ...string) (project, bool) {
	for !p.has(names...) {
		if p.dir == "." {
			return p, false
		}
		p = p.in("..")
	}
	return p, true
}

// check returns a check that runs in the project. Below the root, its name starts with the directory.
func (p project) check(name, run string) Check {
	if p.dir == "." {
		return Check{Name: name, Run: run}
	}
	return Check{Name: p.dir + "-" + name, Run: run, Dir: p.dir, Paths: []string{escapeGlob(p.dir) + "/**"}}
}

func (p project) setup(run string, inputs ...string) Setup {
	s := Setup{Run: run, Inputs: p.existing(inputs...)}
	if p.dir != "." {
		s.Dir = p.dir
	}
	return s
}

// foreign reports whether a directory holds something other than the project's own code.
func foreign(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{
		"node_modules", "vendor", "third_party", "testdata", "fixtures", "example", "examples",
		"venv", "site-packages", "__pycache__", "target", "dist",
	}, name)
}

func escapeGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(name)
}
