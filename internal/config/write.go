package config

import (
	"bytes"
	"cmp"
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

// An Amendment is what Bridle itself has to put in bridle.yaml.
type Amendment struct {
	// Tasks, if set, becomes the task list.
	Tasks string
	// Checks are written if the file has none, or has Earlier exactly as Bridle wrote them.
	Checks, Earlier []check.Check
}

// Apply returns bridle.yaml with the amendment. Every other setting and comment stays as it is.
// The result is read back before it is returned.
func (a Amendment) Apply(data []byte) ([]byte, error) {
	f := &draft{newline: "\n"}
	if bytes.Contains(data, []byte("\r\n")) {
		f.newline = "\r\n"
	}
	was, err := f.read(data)
	if err != nil {
		return nil, err
	}
	wanted := len(was.Checks)
	if earlier := f.lineEnds(ChecksYAML(a.Earlier)); len(a.Checks) > 0 && wanted > 0 && wanted == len(a.Earlier) && bytes.Contains(data, []byte(earlier)) {
		if _, err := f.read(bytes.Replace(data, []byte(earlier), []byte("checks:"+f.newline), 1)); err != nil {
			return nil, err
		}
		wanted = 0
	}
	if a.Tasks != "" && a.Tasks != was.Tasks {
		f.set("tasks", "tasks: "+jsonval.YAML(a.Tasks)+"\n")
	}
	if wanted == 0 && len(a.Checks) > 0 {
		f.set("checks", ChecksYAML(a.Checks))
		wanted = len(a.Checks)
	}
	amended := []byte(strings.Join(f.lines, ""))
	if now, err := f.read(amended); err != nil || now.Tasks != cmp.Or(a.Tasks, was.Tasks) || len(now.Checks) != wanted {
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

func (f *draft) read(data []byte) (_ *Settings, err error) {
	if f.root, err = parseFile(data); err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, errUnamendable
	}
	f.lines = strings.SplitAfter(string(data), "\n")
	return resolve(f.root, Flags{}, nil)
}

func (f *draft) lineEnds(s string) string { return strings.ReplaceAll(s, "\n", f.newline) }

// set puts an entry in place of a key's line, or of a commented example of the key, or else at the end.
func (f *draft) set(key, entry string) {
	entry = f.lineEnds(entry)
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
