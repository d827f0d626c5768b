package tasklist

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tailscale/hujson"

	"bridle/internal/text"
)

var jsonStart = text.Pattern(`^\s*(\{|\[\s*(\{|\]\s*$))`)

func looksLikeJSON(text string) bool { return jsonStart().MatchString(text) }

// readJSON reads JSON, with or without comments and trailing commas.
func readJSON(d *document) error {
	src := d.src
	if strings.TrimSpace(src.text) == "" {
		return readRecords(d, nil, jsonWriter{src})
	}
	if at := tooDeepAt(src.text); at >= 0 {
		return src.tooDeep(src.lineAt(at))
	}
	value, err := hujson.Parse([]byte(src.text + "\n")) // a comment needs its line end
	if at := errorOffset(src, err); err != nil && isStrayTail(err, src.text[at:]) {
		src.notes.add(src.lineAt(at), "text after the closing bracket is ignored")
		value, err = hujson.Parse([]byte(src.text[:at]))
	}
	if err != nil {
		return jsonFault(src, err)
	}
	return readRecords(d, fromJSON(src, &value), jsonWriter{src})
}

// tooDeepAt returns the offset at which nesting passes maxDepth, or -1.
func tooDeepAt(s string) int {
	depth := 0
	skipTo := func(i int, end string) int {
		if n := strings.Index(s[i+2:], end); n >= 0 {
			return i + 1 + n + len(end)
		}
		return len(s)
	}
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			for i++; i < len(s) && s[i] != '"'; i++ {
				if s[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(s[i:], "//"):
			i = skipTo(i, "\n")
		case strings.HasPrefix(s[i:], "/*"):
			i = skipTo(i, "*/")
		case c == '[' || c == '{':
			if depth++; depth > maxDepth {
				return i
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return -1
}

// errorOffset returns where a parse stopped. hujson gives that only in its message.
func errorOffset(src *source, err error) int {
	var line, column int
	if err == nil {
		return 0
	}
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr != nil || line > len(src.starts) {
		return len(src.text)
	}
	return min(src.starts[line-1]+column-1, len(src.text))
}

// isStrayTail reports whether a whole value is followed by something that cannot hold more tasks.
func isStrayTail(err error, tail string) bool {
	return strings.Contains(err.Error(), "after top-level value") && !strings.ContainsAny(tail, `"{`)
}

func jsonFault(src *source, err error) error {
	at := errorOffset(src, err)
	line, cause := src.lineAt(at), err.Error()
	if inner := errors.Unwrap(err); inner != nil {
		cause = inner.Error()
	}
	rest, _, _ := strings.Cut(src.text[at:], "\n")
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		last := src.lineAt(len(strings.TrimRight(src.text, " \t\n")))
		return src.fault(last, "not valid JSON: the file ends too soon").Try("close the open quote or bracket, or restore the file")
	case strings.Contains(cause, "after top-level value"):
		return src.fault(line, "not valid JSON: more data follows the closing bracket").Try("move it into the list, or remove it")
	case strings.HasPrefix(cause, `invalid literal: "`):
		return src.fault(line, "not valid JSON: a string is not closed, or holds a tab or a lone backslash").
			Try(`close it on the same line, and write \t and \\`)
	case strings.HasPrefix(rest, "'") || strings.HasPrefix(rest, "“"):
		return src.fault(line, "not valid JSON: wrong kind of quotes at %s", text.Line(rest, 30)).Try("use straight double quotes")
	case strings.Contains(cause, "(expecting ','"):
		return src.fault(line, "not valid JSON: no comma or closing bracket before %s", text.Line(rest, 30)).Try("add it, or escape a quote inside a string")
	}
	return src.fault(line, "not valid JSON: %s", text.Line(cause, 80)).Try("correct that line")
}

func fromJSON(src *source, v *hujson.Value) *node {
	n := &node{line: src.lineAt(v.StartOffset), start: v.StartOffset, end: v.EndOffset}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.kind, n.members = object, make([]member, len(value.Members))
		for i := range value.Members {
			key, val := &value.Members[i].Name, &value.Members[i].Value
			name := jsonText(src, key)
			n.members[i] = member{
				name: name, folded: fold(name), value: fromJSON(src, val), line: src.lineAt(key.StartOffset),
				keyStart: key.StartOffset, keyEnd: key.EndOffset, valueStart: val.StartOffset, valueEnd: val.EndOffset,
			}
		}
	case *hujson.Array:
		n.kind, n.items = array, make([]*node, len(value.Elements))
		for i := range value.Elements {
			n.items[i] = fromJSON(src, &value.Elements[i])
		}
	case hujson.Literal:
		switch value.Kind() {
		case 'n':
		case '"':
			n.kind, n.text = str, jsonText(src, v)
		default:
			n.kind, n.text = literal, string(value)
		}
	}
	return n
}

func jsonText(src *source, v *hujson.Value) string {
	written := src.text[v.StartOffset+1 : v.EndOffset-1]
	if value, ok := v.Value.(hujson.Literal); ok && strings.Contains(written, `\`) {
		return value.String()
	}
	return written
}

type jsonWriter struct{ src *source }

func (w jsonWriter) replace(_ *node, m *member, v scalar) edit {
	return edit{m.valueStart, m.valueEnd, v.json()}
}

// add puts a key after the last one, spaced as that one is.
func (w jsonWriter) add(obj *node, name string, v scalar) edit {
	last := obj.members[len(obj.members)-1]
	before := w.src.text[:last.keyStart]
	gap := before[len(strings.TrimRight(before, " \t\n")):]
	gap = gap[max(strings.LastIndexByte(gap, '\n'), 0):]
	colon := w.src.text[last.keyEnd:last.valueStart]
	if strings.Trim(colon, " \t") != ":" {
		colon = ": "
	}
	if gap == "" && colon != ":" {
		gap = " "
	}
	return edit{last.valueEnd, last.valueEnd, "," + gap + scalar{str, name}.json() + colon + v.json()}
}
