package check

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bridle/internal/proc"
)

// editableSources returns the directories from which the Pythons in env import packages that were installed as editable.
func editableSources(env []string) []string {
	var sources []string
	for _, site := range sitePackages(env) {
		p := project{root: os.DirFS(site), dir: "."}
		for _, entry := range listDir(site) {
			switch name := entry.Name(); {
			case path.Ext(name) == ".pth" || path.Ext(name) == ".egg-link":
				sources = append(sources, listedDirectories(p.read(name), site)...)
			case path.Ext(name) == ".py" && strings.Contains(name, "_editable_"):
				sources = append(sources, mappedDirectories(p.read(name))...)
			}
		}
	}
	return sources
}

// sitePackages errs on the side of too many, as only their entries that point into the user's checkout count.
func sitePackages(env []string) []string {
	prefixes := []string{proc.Getenv(env, "VIRTUAL_ENV"), filepath.Join(proc.Getenv(env, "HOME"), ".local")}
	for _, name := range []string{"python3", "python", "pytest"} {
		if program, err := proc.LookPath(env, name); err == nil {
			for _, spelling := range spellings(program) {
				prefixes = append(prefixes, filepath.Dir(filepath.Dir(spelling)))
			}
		}
	}
	slices.Sort(prefixes)
	var sites []string
	for _, prefix := range slices.Compact(prefixes) {
		if !filepath.IsAbs(prefix) {
			continue
		}
		// Beside the prefix itself: Debian's place for pip, and the versions behind pyenv's and asdf's shims.
		versions := under([]string{filepath.Join(prefix, "versions"), filepath.Join(prefix, "installs", "python")}, "", "")
		for _, root := range append([]string{prefix, filepath.Join(prefix, "local")}, versions...) {
			sites = append(sites, under(under([]string{filepath.Join(root, "lib")}, "python", ""), "", "-packages")...)
		}
	}
	return sites
}

func listedDirectories(content, site string) []string {
	var dirs []string
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		switch {
		case filepath.IsAbs(line):
			dirs = append(dirs, line)
		case strings.HasPrefix(line, "../../"):
			dirs = append(dirs, filepath.Join(site, line))
		}
	}
	return dirs
}

var moduleMapping = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`['"]([\w.]+)['"][:,] ['"](/[^'"\n]+)['"]`)
})

// mappedDirectories reads a finder module, which maps module names to paths, and returns the directories that hold them.
func mappedDirectories(content string) []string {
	var dirs []string
	for _, match := range moduleMapping().FindAllStringSubmatch(content, -1) {
		location := strings.TrimSuffix(strings.TrimSuffix(match[2], ".py"), "/__init__")
		if dir, ok := strings.CutSuffix(location, "/"+strings.ReplaceAll(match[1], ".", "/")); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
