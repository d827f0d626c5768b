package tasklist

import (
	"strings"

	"bridle/internal/text"
)

// A statusFile is read by line, as its other readers do, so prose that is not valid YAML does no harm.
type statusFile struct {
	*source
	// indent is that of the status key. The package's other keys stand beside it.
	indent string
	edits  []edit
	// added holds the lines of keys that the file lacks.
	added string
}

func openStatus(path string, data []byte) (*statusFile, error) {
	src, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	if len(src.text) > maxYAMLSize {
		return nil, yamlTooLarge(path)
	}
	f := &statusFile{source: src}
	if lines, _, found := f.find("status", len(src.text)); found {
		f.indent = src.indentOf(lines.first)
	}
	return f, src.refuseConflict()
}

var (
	statusKey     = text.Pattern(`^([ \t]*)["']?([\w-]+)["']?[ \t]*:`)
	statusComment = text.Pattern(`(?:^|[ \t]+)#.*`)
)

// find returns the lines of the least indented key of a name, and the offset after its colon.
func (f *statusFile) find(name string, deepest int) (lines span, colon int, found bool) {
	indent := deepest + 1
	for n := 1; n <= len(f.starts); n++ {
		line, start := f.line(n)
		if m := statusKey().FindStringSubmatch(line); m != nil && strings.EqualFold(m[2], name) && len(m[1]) < indent {
			lines, colon, indent, found = span{n, n + 1}, start+len(m[0]), len(m[1]), true
		}
	}
	for n := lines.end; found && n <= len(f.starts); n++ {
		line, _ := f.line(n)
		if rest := strings.TrimLeft(line, " \t"); rest == "" || rest[0] == '#' {
			continue
		} else if depth := len(line) - len(rest); depth < indent || depth == indent && !strings.HasPrefix(rest, "- ") {
			break
		}
		lines.end = n + 1
	}
	return lines, colon, found
}

// value returns a key's value as it is written, and the span of text that it takes.
func (f *statusFile) value(name string) (written string, at edit, found bool) {
	lines, colon, found := f.find(name, len(f.indent))
	if !found {
		return "", edit{}, false
	}
	last, start := f.line(lines.end - 1)
	written = f.text[colon : start+len(last)]
	if quoted := yamlQuoted().FindString(strings.TrimLeft(written, " \t")); quoted != "" {
		written = written[:strings.Index(written, quoted)+len(quoted)]
	} else if lines.end == lines.first+1 {
		written = statusComment().ReplaceAllString(written, "")
	}
	return written, edit{start: colon, end: colon + len(written)}, true
}

// word returns a key's scalar value, or "".
func (f *statusFile) word(name string) string {
	written, _, _ := f.value(name)
	if word := strings.Trim(written, " \t\n\"'"); word != "null" && word != "~" {
		return word
	}
	return ""
}

// tree parses one key's value as YAML, and returns a mapping that has it under k.
func (f *statusFile) tree(name string) (*node, error) {
	written, at, found := f.value(name)
	if !found {
		return nil, nil
	}
	src, err := decode(f.path, []byte(strings.Repeat("\n", f.lineAt(at.start)-1)+"k:"+written))
	if err != nil {
		return nil, err
	}
	return yamlTree(src)
}

// words returns a key's values.
func (f *statusFile) words(name string) ([]string, error) {
	root, err := f.tree(name)
	var words []string
	for _, item := range root.list("k") {
		for word := range strings.SplitSeq(item.scalar(), ",") {
			if word = strings.TrimSpace(word); word != "" && fold(word) != "none" {
				words = append(words, word)
			}
		}
	}
	return words, err
}

// set gives a key a value, which is YAML.
func (f *statusFile) set(name, value string) {
	if !strings.HasPrefix(value, "\n") {
		value = " " + value
	}
	if _, at, found := f.value(name); found {
		f.edits = append(f.edits, edit{at.start, at.end, value})
	} else {
		f.added += f.indent + name + ":" + value + "\n"
	}
}

// bytes returns the file with what has been set.
func (f *statusFile) bytes() []byte { return f.apply(append(f.edits, f.appending(f.added))) }

// appending returns the edit that adds lines at the end.
func (s *source) appending(lines string) edit {
	if lines != "" && s.text != "" && !strings.HasSuffix(s.text, "\n") {
		lines = "\n" + lines
	}
	return edit{len(s.text), len(s.text), lines}
}
