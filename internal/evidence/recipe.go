package evidence

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// make follows a call of make. Its goals' own recipes are the check itself if their names say so.
func (f *follower) make(words, operands []string, dir string, direct bool) {
	sub, file := flagValue(words, "-C"), flagValue(words, "-f")
	dir = path.Join(dir, sub)
	goals := slices.DeleteFunc(operands, func(w string) bool {
		return w == sub || w == file || strings.Contains(w, "=") || strings.Trim(w, "0123456789") == ""
	})
	names := []string{"GNUmakefile", "makefile", "Makefile", file}
	rules := map[string][]string{}
	f.makefiles(dir, rules, names...)
	for _, goal := range goals {
		recipe, defined := rules[goal]
		for target := range rules {
			prefix, suffix, isPattern := strings.Cut(target, "%")
			defined = defined || isPattern && strings.HasPrefix(goal, prefix) && strings.HasSuffix(goal, suffix)
		}
		if !defined && f.recipes == 0 {
			for _, name := range names {
				f.Missing = append(f.Missing, Target{path.Join(dir, name), goal})
			}
		}
		if direct && len(recipe) > 0 && checkLikeName().MatchString(goal) {
			f.recipes++
			f.handOver(recipe[len(recipe)-1], dir)
			f.recipes--
		}
	}
}

// makefiles follows every recipe of some build files, and adds their rules to a map, which may be nil.
func (f *follower) makefiles(dir string, rules map[string][]string, names ...string) {
	const deepest = 8
	if f.recipes++; f.recipes <= deepest {
		for _, name := range names {
			if name != "" {
				f.makefile(dir, rules, path.Join(dir, name))
			}
		}
	}
	f.recipes--
}

func (f *follower) makefile(dir string, rules map[string][]string, file string) {
	unseen := f.add(file)
	if !unseen && f.recipes > 1 && len(rules) == 0 {
		return
	}
	var targets []string
	for line := range strings.Lines(string(f.read(file))) {
		included, isInclude := strings.CutPrefix(strings.TrimPrefix(line, "-"), "include ")
		left, right, isRule := strings.Cut(line, ":")
		switch {
		case isInclude:
			f.makefiles(dir, rules, strings.Fields(included)...)
		case line[0] == '\t' || line[0] == ' ':
			command := strings.ReplaceAll(strings.TrimSpace(strings.TrimLeft(line, " \t@+-")), "$(MAKE)", "make")
			if unseen {
				f.shell(command, dir, false)
			}
			for _, target := range targets {
				rules[target] = append(rules[target], command)
			}
		case isRule && rules != nil && !strings.HasPrefix(right, "=") && !strings.ContainsAny(left, "=#"):
			targets = strings.Fields(left)
			for _, target := range targets {
				rules[target] = slices.Clip(rules[target])
			}
		}
	}
}

// npmPlaceholder is in the test script that `npm init` writes, which defines nothing.
const npmPlaceholder = "no test specified"

func (f *follower) packageScripts(operands []string, dir string, direct bool) {
	file := path.Join(dir, "package.json")
	scripts := parseObject(parseObject(f.read(file))["scripts"])
	defined := false
	for _, operand := range operands {
		if operand == "t" {
			operand = "test"
		}
		defined = defined || scripts[operand] != nil && !strings.Contains(string(scripts[operand]), npmPlaceholder)
		for _, name := range []string{"pre" + operand, operand, "post" + operand} {
			if slices.Contains(f.Scripts[file], name) {
				continue
			}
			f.Scripts[file] = append(f.Scripts[file], name)
			var body string
			if json.Unmarshal(scripts[name], &body) == nil {
				f.shell(body, dir, direct && checkLikeName().MatchString(name))
			}
		}
	}
	if !defined {
		f.Missing = append(f.Missing, Target{file, strings.Join(operands, " ")})
	}
}
