package config

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/jsonval"
)

// Header is the first line of a bridle.yaml that Bridle made, and goes on amending before it is committed.
const Header = "# Bridle's settings. `bridle plan` and `bridle task import` fill in tasks and checks."

// errUnamendable is for a file whose layout an edit by lines would break.
var errUnamendable = errors.New("its layout cannot be edited safely")

// ChecksYAML returns the checks key, with its lines, for what detection or a plan can give. It is empty for none.
func ChecksYAML(checks []check.Check) string {
	if len(checks) == 0 {
		return ""
	}
	out := "checks:\n"
	for _, c := range checks {
		out += "  - run: " + jsonval.YAML(c.Run) + "\n"
		if c.Name != "" {
			out += "    name: " + jsonval.YAML(c.Name) + "\n"
		}
		if c.Dir != "" {
			out += "    dir: " + jsonval.YAML(c.Dir) + "\n"
		}
		if len(c.Paths) > 0 {
			out += "    paths: " + jsonval.Line(c.Paths) + "\n"
		}
	}
	return out
}

// Amend returns bridle.yaml with the task list set, and with the checks if it has none. Every other
// setting and comment stays as it is. The result is read back before it is returned.
func Amend(data []byte, tasks string, checks []check.Check) ([]byte, error) {
	before, err := parseFile(data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, errUnamendable
	}
	f := &draft{root: before, lines: strings.SplitAfter(string(data), "\n"), newline: "\n"}
	if bytes.Contains(data, []byte("\r\n")) {
		f.newline = "\r\n"
	}
	if now := before.at("tasks"); now == nil || now.text != tasks {
		f.set("tasks", "tasks: "+jsonval.YAML(tasks)+"\n")
	}
	wanted := len(before.at("checks").list())
	if wanted == 0 && len(checks) > 0 {
		f.set("checks", ChecksYAML(checks))
		wanted = len(checks)
	}
	amended := []byte(strings.Join(f.lines, ""))
	after, err := parseFile(amended)
	if err != nil {
		return nil, errUnamendable
	}
	if settings, err := resolve(after, Flags{}, nil); err != nil || settings.Tasks != tasks || len(settings.Checks) != wanted {
		return nil, errUnamendable
	}
	return amended, nil
}

// A draft is a file being edited. Each of lines keeps its place, whatever is put there.
type draft struct {
	root    *node
	lines   []string
	newline string
}

// set puts an entry in place of a key's line, or of a commented example of the key, or else at the end.
func (f *draft) set(key, entry string) {
	entry = strings.ReplaceAll(entry, "\n", f.newline)
	if f.root != nil && f.root.fields[key] != nil && f.root.fields[key].line <= len(f.lines) {
		line := &f.lines[f.root.fields[key].line-1]
		// A line with other keys on it is left alone, and reading back then fails.
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(*line, "\ufeff"), key+":"); ok {
			if _, comment, found := strings.Cut(strings.TrimRight(rest, "\r\n"), " #"); found {
				entry = strings.Replace(entry, f.newline, " #"+comment+f.newline, 1)
			}
			*line = (*line)[:strings.Index(*line, key)] + entry
		}
		return
	}
	examples := []string{"# tasks: tasks.md", "# checks: [make test]"}
	at := slices.IndexFunc(f.lines, func(line string) bool {
		return strings.HasPrefix(line, "# "+key) && slices.Contains(examples, strings.TrimSpace(line))
	})
	if at >= 0 {
		f.lines[at] = entry
		return
	}
	if last := f.lines[len(f.lines)-1]; last != "" && !strings.HasSuffix(last, "\n") {
		entry = f.newline + entry
	}
	f.lines = append(f.lines, entry)
}
