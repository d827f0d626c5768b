package text

import "strings"

// joiner is invisible, and keeps a forge from seeing a mention, a reference, an emoji or a link,
// which it looks for after Markdown's own escapes are gone.
const joiner = "\u2060"

// Markdown returns s as one line of at most limit characters that Markdown shows as it is written: with no
// formatting, HTML, link, mention or reference to an issue. It is safe in a table's cell and at the start of a line.
func Markdown(s string, limit int) string {
	s = Line(s, limit)
	var out strings.Builder
	digits := len(s) - len(strings.TrimLeft(s, "0123456789"))
	for i, r := range s {
		opensBlock := i == 0 && strings.ContainsRune("+-=", r) || i == digits && i > 0 && strings.ContainsRune(".)", r)
		if opensBlock || strings.ContainsRune("\\`*_[]<>&|~$#", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		if r == '@' || r == '#' || r == ':' {
			if next := s[i+1:]; next != "" && next[0] != ' ' {
				out.WriteString(joiner)
			}
		}
	}
	return linkWord().ReplaceAllStringFunc(out.String(), func(word string) string { return word[:1] + joiner + word[1:] })
}

var linkWord = Pattern(`(?i)www\.|gh-\d`)

// CodeSpan returns s as one line of inline code, which can be copied as it is. It is not for a table's cell,
// which a | would end.
func CodeSpan(s string) string {
	if s = strings.TrimSpace(strings.ReplaceAll(Plain(s), "\n", " ")); s == "" {
		return ""
	}
	if !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	ticks := fenceFor(s, "`")
	return ticks + " " + s + " " + ticks
}

// CodeBlock returns s as a fenced block that nothing in it can close. It has to start a line.
func CodeBlock(s string) string {
	s = strings.TrimRight(Plain(s), "\n")
	ticks := fenceFor(s, "```")
	return ticks + "text\n" + s + "\n" + ticks
}

func fenceFor(s, least string) string {
	longest, run := 0, 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", max(len(least), longest+1))
}
