package tasklist

import (
	"slices"
	"strings"

	"bridle/internal/text"
)

// A body is what the lines under a task's title say. It holds no marks, so a tick leaves it as it was.
type body struct {
	description string
	criteria    []string
	fields      []field
}

var (
	criteriaLabel = text.Pattern(`(?i)^[\s#*_-]*(?:acceptance(?: criteria)?|definition of done|done when)[\s*_:]*$`)
	rule          = text.Pattern(`^(?:-{3,}|\*{3,}|_{3,}|={3,})$`)
)

// isCriterion reports whether an item's list follows a label such as "Acceptance Criteria".
func (md *markdown) isCriterion(it *item) bool {
	if it.parent != nil && criteriaLabel().MatchString(it.parent.text) {
		return true
	}
	for n := it.list - 1; n > 0 && n >= it.list-3; n-- {
		if line, _ := md.line(n); strings.TrimSpace(line) != "" {
			return criteriaLabel().MatchString(line)
		}
	}
	return false
}

// bodyLines returns the lines of spans, less comments and the tasks nested in them.
func (md *markdown) bodyLines(spans []span) []int {
	var lines []int
	for _, s := range spans {
		for n := s.first; n < s.end; n++ {
			if it := md.lines[n].item; it != nil && md.taskLines[n] {
				n = max(n, it.end-1)
			} else if md.lines[n].kind != hidden {
				lines = append(lines, n)
			}
		}
	}
	return lines
}

// readBody makes criteria of boxes and acceptance lists, and a description of the rest.
// A criterion stays in the description too where details or code depend on its place.
func (md *markdown) readBody(spans []span) body {
	var b body
	var kept []string
	lines := md.bodyLines(spans)
	hasCode := slices.ContainsFunc(lines, func(n int) bool { return md.lines[n].kind == verbatim })
	movedUntil, criterionUntil := 0, 0
	for _, n := range lines {
		fields := md.fieldsOn(n)
		b.fields = append(b.fields, md.withListedValues(fields)...)
		if it := md.lines[n].item; it != nil && n >= criterionUntil && (it.box != nil || md.isCriterion(it)) {
			text, next := md.wrapped(it, it.afterBox())
			b.criteria, criterionUntil = append(b.criteria, oneLine(text)), it.end
			if !hasCode && md.isBlank(span{next, it.end}) {
				movedUntil, kept = next, withoutLabel(kept)
			}
		}
		if n >= movedUntil && !slices.ContainsFunc(fields, func(f field) bool { return f.name == statusField }) {
			kept = append(kept, md.unmarked(n))
		}
	}
	b.description = tidy(kept)
	return b
}

func (md *markdown) isBlank(s span) bool {
	for n := s.first; n < s.end; n++ {
		if line, _ := md.line(n); strings.TrimSpace(line) != "" {
			return false
		}
	}
	return true
}

// withListedValues gives a field that has no value on its line the items of the list under it.
func (md *markdown) withListedValues(fields []field) []field {
	if len(fields) != 1 || fields[0].value != "" {
		return fields
	}
	f, owner := fields[0], md.lines[fields[0].line].item
	var out []field
	for n := f.line + 1; n < len(md.lines); {
		it := md.lines[n].item
		if it == nil || it.box != nil || owner != nil && it.parent != owner {
			break
		}
		out, n = append(out, field{f.name, it.text, n, it.at}), max(it.end, n+1)
	}
	return out
}

// unmarked returns line n without its box and comments.
func (md *markdown) unmarked(n int) string {
	line, start := md.line(n)
	if md.lines[n].kind == verbatim {
		return line
	}
	if it := md.lines[n].item; it != nil {
		line = line[:it.at-start] + it.afterBox()
	}
	return withoutComments(line)
}

// withoutLabel drops a trailing "Acceptance Criteria", whose list has been moved.
func withoutLabel(lines []string) []string {
	for i, line := range slices.Backward(lines) {
		if criteriaLabel().MatchString(line) {
			return lines[:i]
		}
		if strings.TrimSpace(line) != "" || i < len(lines)-3 {
			break
		}
	}
	return lines
}

// tidy joins lines without their common indentation, repeated blank lines and closing rule.
func tidy(lines []string) string {
	indent := -1
	for _, line := range lines {
		if text := strings.TrimLeft(line, " \t"); text != "" && (indent < 0 || len(line)-len(text) < indent) {
			indent = len(line) - len(text)
		}
	}
	var out []string
	for _, line := range lines {
		if line = strings.TrimRight(line, " \t"); line != "" {
			out = append(out, line[indent:])
		} else if len(out) > 0 && out[len(out)-1] != "" {
			out = append(out, "")
		}
	}
	for len(out) > 0 && (out[len(out)-1] == "" || rule().MatchString(out[len(out)-1])) {
		out = out[:len(out)-1]
	}
	return strings.Join(out, "\n")
}
