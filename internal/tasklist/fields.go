package tasklist

import (
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

// A fieldName says what a field means.
type fieldName int

const (
	noField fieldName = iota
	idField
	statusField
	priorityField
	dependsField
	checkField
	mayEditField
	testFileField
	typeField
	phaseField
	// aliasField is another id by which a task is mentioned.
	aliasField
	// detailField is text for the description.
	detailField
)

// A field is a labelled value in Markdown: "**Priority**: High", "Check: `make`" or a table cell.
type field struct {
	name  fieldName
	value string
	line  int
	// at is the offset of value.
	at int
}

func (f *field) set(value string) edit { return edit{f.at, f.at + len(f.value), value} }

func fieldNamed(label string) fieldName {
	switch fold(label) {
	case "id":
		return idField
	case "status":
		return statusField
	case "priority":
		return priorityField
	case "dependson", "dependencies", "depends", "deps", "blockedby":
		return dependsField
	case "check", "testcommand":
		return checkField
	case "mayedit":
		return mayEditField
	case "testfile":
		return testFileField
	case "type", "category":
		return typeField
	case "wp", "workpackage", "phase", "wave":
		return phaseField
	}
	return noField
}

var (
	// label matches a word or two at the start of a line or cell, or in bold, with what ends them.
	label = text.Pattern(`(?:^\|?|\||\(|\*\*)\s*[*_]{0,2}([A-Za-z]+(?:[ _-][A-Za-z]+)?)(?:[*_]{0,2} ?:[*_]{0,2}|\*\*\s*\|?|\s*\|)[ \t]*`)
	// inlineDependency matches the start of "depends on T012" in a sentence.
	inlineDependency = text.Pattern(`(?i)(?:\b(?:depends on|dependent on|blocked by)|\((?:after|requires|needs|depends|deps))[: ]+((?:tasks? )?(?:T-?[A-Z]*)?\d(?:[^).;]|\.[^ ])*)`)
	// quantity matches the "2 libraries" of "depends on 2 libraries".
	quantity = text.Pattern(`^[\d.]+ *\pL`)
)

// fieldsIn returns the fields in a line of text that starts at the given offset.
func fieldsIn(s string, at, line int) []field {
	if !strings.ContainsAny(s, ":|") && !strings.HasPrefix(s, "**") {
		return nil
	}
	var fields []field
	masked := maskCode(s)
	matches := label().FindAllStringSubmatchIndex(masked, -1)
	for i, m := range matches {
		name := fieldNamed(s[m[2]:m[3]])
		if name == noField {
			continue
		}
		end := len(s)
		if i+1 < len(matches) && masked[matches[i+1][0]] == '*' && masked[m[1]:matches[i+1][0]] != "" {
			end = matches[i+1][0]
		}
		stop := "|"
		if masked[m[0]] == '(' {
			stop = ")"
		}
		value, _, _ := strings.Cut(masked[m[1]:end], stop)
		fields = append(fields, field{name, strings.TrimRight(s[m[1]:m[1]+len(value)], " \t"), line, at + m[1]})
	}
	return fields
}

func startsWithField(s string) bool {
	m := label().FindStringSubmatchIndex(s)
	return m != nil && m[0] == 0 && fieldNamed(s[m[2]:m[3]]) != noField
}

// fieldsOn returns the fields on line n. A line with a box is a step, whatever it says.
func (md *markdown) fieldsOn(n int) []field {
	if it := md.lines[n].item; md.lines[n].kind != prose || it != nil && it.box != nil {
		return nil
	} else if it != nil {
		return fieldsIn(it.text, it.at, n)
	}
	line, start := md.line(n)
	text := strings.TrimLeft(line, " \t")
	return fieldsIn(text, start+len(line)-len(text), n)
}

// titleFields returns the fields that a title holds in brackets, and the dependencies that it mentions.
func titleFields(d draft) []field {
	var fields []field
	if i := strings.IndexByte(maskCode(d.title), '('); i >= 0 {
		fields = fieldsIn(d.title[i:], 0, d.line)
	}
	if lower := strings.ToLower(d.title); strings.Contains(lower, "depend") || strings.Contains(lower, "blocked") || strings.Contains(lower, "(") {
		for _, m := range inlineDependency().FindAllStringSubmatch(maskCode(d.title), -1) {
			if !quantity().MatchString(strings.ReplaceAll(m[1], " and ", ",")) {
				fields = append(fields, field{name: dependsField, value: m[1], line: d.line})
			}
		}
	}
	return fields
}

// applyFields fills t from its fields, and returns those that only the whole list can resolve.
func (md *markdown) applyFields(t *task.Task, fields []field) (references []field) {
	var checks []string
	for _, f := range fields {
		code, rest := codeSpans(f.value)
		switch f.name {
		case dependsField, aliasField:
			references = append(references, f)
		case priorityField:
			if p := priorityOf(f.value); p != nil {
				t.Priority = p
			}
		case checkField:
			// "Check: `Parse` returns nil" is advice, and must not be run.
			if words := fold(rest); len(code) > 0 && (words == "" || words == "and") {
				checks = append(checks, code...)
			} else if !meansNothing(f.value) {
				md.notes.add(f.line, "not run as a check: that takes a command in backticks and nothing else")
			}
		case mayEditField:
			t.MayEdit = append(t.MayEdit, pathsIn(f.value)...)
		case testFileField:
			if paths := pathsIn(f.value); len(paths) > 0 {
				t.TestFile = paths[0]
			}
		case typeField:
			t.Bug, t.Category = t.Bug || meansBug(f.value), oneLine(strings.Trim(f.value, "`*_"))
		case detailField:
			t.Description = strings.TrimSpace(t.Description + "\n" + f.value)
		}
	}
	t.Check = allOf(checks)
	return references
}

// pathsIn returns the code spans of s, or if it has none, the single words between its commas.
func pathsIn(s string) []string {
	paths, _ := codeSpans(s)
	if len(paths) > 0 || meansNothing(s) {
		return paths
	}
	for part := range strings.SplitSeq(strings.Trim(s, "[]"), ",") {
		if words := strings.Fields(part); len(words) == 1 {
			paths = append(paths, strings.Trim(words[0], `"'`))
		}
	}
	return paths
}
