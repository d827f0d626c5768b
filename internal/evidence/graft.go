package evidence

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"bridle/internal/text"
)

// Graft handles files that are guarded only in part: the runner's keys and the named scripts of
// package.json, the runner's sections of Python project files, and a Rust file's test module.
//
// It returns body with those parts taken from donor, or body itself if they already agree.
// The second result is false for any other kind of file.
func Graft(file string, body, donor []byte, scripts []string) ([]byte, bool) {
	switch name := path.Base(file); {
	case name == "package.json":
		return graftPackage(body, donor, scripts), true
	case name == "pyproject.toml" || name == "setup.cfg":
		return graftText(body, donor, splitRunnerSections), true
	case strings.HasSuffix(name, ".rs") && !IsTest(file):
		return graftText(body, donor, splitRustTests), true
	}
	return nil, false
}

// Grafts reports whether [Graft] handles the file.
func Grafts(file string) bool {
	_, ok := Graft(file, nil, nil, nil)
	return ok
}

type jsonObject map[string]json.RawMessage

func parseObject(data []byte) jsonObject {
	var object jsonObject
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &object) != nil || object == nil {
		return jsonObject{}
	}
	return object
}

// take copies keys from donor, deleting those that it lacks, and reports whether anything changed.
func (o jsonObject) take(donor jsonObject, keys []string) bool {
	before := maps.Clone(o)
	for _, key := range keys {
		if value, ok := donor[key]; ok {
			o[key] = value
		} else {
			delete(o, key)
		}
	}
	return !bytes.Equal(before.encode(), o.encode())
}

func (o jsonObject) encode() []byte {
	data, _ := json.MarshalIndent(o, "", "  ") // the values were parsed as JSON
	return append(data, '\n')
}

func graftPackage(body, donor []byte, scriptNames []string) []byte {
	to, from := parseObject(body), parseObject(donor)
	changed := to.take(from, []string{"jest", "mocha", "ava", "c8", "nyc", "eslintConfig", "eslintIgnore", "lint-staged"})
	if scripts := parseObject(to["scripts"]); scripts.take(parseObject(from["scripts"]), scriptNames) {
		to["scripts"], changed = scripts.encode(), true
	}
	if !changed {
		return body
	}
	return to.encode()
}

func graftText(body, donor []byte, split func(string) (rest, guarded string)) []byte {
	rest, own := split(string(body))
	_, wanted := split(string(donor))
	if slices.Equal(strings.Fields(own), strings.Fields(wanted)) {
		return body
	}
	return []byte(strings.TrimRight(rest, "\n") + "\n\n" + wanted)
}

var (
	sectionHeader = text.Pattern(`^\[+[\w.:"' -]+\]+\s*(#.*)?$`)
	runnerSection = text.Pattern(`^\[+(tool[.:])?(pytest|coverage|ruff|mypy|flake8|pylint|tox)\b`)
)

func splitRunnerSections(content string) (rest, guarded string) {
	var parts [2]strings.Builder
	into := &parts[0]
	for line := range strings.Lines(content) {
		if header := strings.TrimSpace(line); sectionHeader().MatchString(header) {
			into = &parts[0]
			if runnerSection().MatchString(header) {
				into = &parts[1]
			}
		}
		into.WriteString(line)
	}
	return parts[0].String(), parts[1].String()
}

// rustTestModule relies on rustfmt's layout: the module starts and ends at the left margin.
var rustTestModule = text.Pattern(`(?m)^#\[cfg\(test\)\]\s*(#\[.*\]\s*)*(pub\s+)?mod\s+\w+\s*\{(.*\}[ \t\r]*$|(?s:.*?)^\})\r?\n?`)

func splitRustTests(content string) (rest, guarded string) {
	return rustTestModule().ReplaceAllString(content, ""), strings.Join(rustTestModule().FindAllString(content, -1), "\n")
}
