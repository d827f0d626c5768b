package jsonval

import (
	"strings"
)

// maxIndent keeps deeply nested input from growing by the square of its depth.
const maxIndent = 32

// Document returns v as the text of a file: two-space indent, non-ASCII text unescaped, a final newline.
func Document(v any) []byte { return []byte(layOut(Of(v), true) + "\n") }

// Line returns v on one line, with a space after each comma and colon.
func Line(v any) string { return layOut(Of(v), false) }

// layOut adds the white space to compact JSON.
func layOut(compact Value, indent bool) string {
	var out strings.Builder
	depth := 0
	separate := func(inline string) {
		if indent {
			inline = "\n" + strings.Repeat("  ", min(depth, maxIndent))
		}
		out.WriteString(inline)
	}
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; {
		case c == '"':
			literal := stringAt(compact[i:])
			i += len(literal) - 1
			if strings.Contains(string(literal), `\u`) {
				literal = Of(literal.Text())
			}
			out.WriteString(string(literal))
		case (c == '{' || c == '[') && (compact[i+1] == '}' || compact[i+1] == ']'):
			out.WriteString(string(compact[i : i+2]))
			i++
		case c == '{' || c == '[':
			out.WriteByte(c)
			depth++
			separate("")
		case c == '}' || c == ']':
			depth--
			separate("")
			out.WriteByte(c)
		case c == ',':
			out.WriteByte(c)
			separate(" ")
		case c == ':':
			out.WriteString(": ")
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// MapText returns v with change applied to every string in it, keys included.
func (v Value) MapText(change func(string) string) Value {
	var out strings.Builder
	for {
		before, _, found := strings.Cut(string(v), `"`)
		if out.WriteString(before); !found {
			return Value(out.String())
		}
		literal := stringAt(v[len(before):])
		v = v[len(before)+len(literal):]
		if changed := change(literal.Text()); changed != literal.Text() {
			literal = Of(changed)
		}
		out.WriteString(string(literal))
	}
}

// stringAt returns the string literal that v starts with.
func stringAt(v Value) Value {
	end := 1
	for v[end] != '"' {
		if v[end] == '\\' {
			end++
		}
		end++
	}
	return v[:end+1]
}
