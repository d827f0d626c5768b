package tasklist

import (
	"regexp"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

// taskID matches Spec Kit's ids: T001, T013a, T007.1, T-HF01.
const taskID = `T(?:-[A-Z]*)?\d+(?:\.\d+)*[A-Za-z]?\b`

// checkMark shows that a heading or a table row is done.
const checkMark = "✅"

// A box is a checkbox.
type box struct {
	// mark is what stands between the brackets, and at is its offset.
	mark string
	at   int
	// size is the length of the box as written, with Kiro's star for an optional task.
	size     int
	optional bool
}

var boxPattern = text.Pattern(`^\[( *(?:[xX~/>!?✓✔✅-]\x{fe0f}?)? *)\](\\?\*(?:\s|$))?`)

// boxAt returns the box that starts s, which is at the given offset, or nil.
func boxAt(s string, at int) *box {
	if !strings.HasPrefix(s, "[") {
		return nil
	}
	m := boxPattern().FindStringSubmatch(s)
	if m == nil || isLinkTarget(s[len(m[0]):]) {
		return nil
	}
	return &box{mark: m[1], at: at + 1, size: len(m[0]), optional: m[2] != ""}
}

func isLinkTarget(s string) bool { return strings.HasPrefix(s, "(") && strings.Contains(s, ")") }

func (b *box) status() task.Status {
	if b == nil {
		return task.Pending
	}
	switch strings.Trim(b.mark, " \ufe0f") {
	case "x", "X", "✓", "✔", checkMark:
		return task.Done
	case "~", "-":
		return task.Skipped
	case "!":
		return task.Blocked
	}
	return task.Pending
}

func (b *box) ticked() bool { return b.status() == task.Done }

// set returns the edit that ticks the box with mark, or clears it.
func (b *box) set(done bool, mark string) edit {
	if !done {
		mark = " "
	}
	return edit{b.at, b.at + len(b.mark), mark}
}

// afterBox returns an item's first line without its box.
func (it *item) afterBox() string {
	if it.box == nil {
		return it.text
	}
	return strings.TrimLeft(it.text[it.box.size:], " \t")
}

// maskCode returns s with its code spans overwritten by NULs, which no source holds.
// Offsets are kept, so what is matched in the result can be cut from s.
func maskCode(s string) string {
	if !strings.Contains(s, "`") {
		return s
	}
	masked := []byte(s)
	for i := 0; i < len(s); {
		ticks := len(s) - i - len(strings.TrimLeft(s[i:], "`"))
		if ticks == 0 || ticks > 3 {
			i += max(ticks, 1)
			continue
		}
		n := strings.Index(s[i+ticks:], s[i:i+ticks])
		if n < 0 {
			i += ticks
			continue
		}
		clear(masked[i : i+n+2*ticks])
		i += n + 2*ticks
	}
	return string(masked)
}

var maskedSpan = text.Pattern(`\x00+`)

// codeSpans returns the contents of the code spans in s, and the text around them.
func codeSpans(s string) (spans []string, rest string) {
	masked := maskCode(s)
	for _, m := range maskedSpan().FindAllStringIndex(masked, -1) {
		written := s[m[0]:m[1]]
		ticks := min(len(written)-len(strings.TrimLeft(written, "`")), len(written)/2)
		if code := strings.TrimSpace(written[ticks : len(written)-ticks]); code != "" {
			spans = append(spans, code)
		}
	}
	return spans, strings.ReplaceAll(masked, "\x00", "")
}

// strip removes the matches of re that lie outside code spans. It keeps the first group, if re has one.
func strip(s string, re *regexp.Regexp) string {
	var out strings.Builder
	from := 0
	for _, m := range re.FindAllStringSubmatchIndex(maskCode(s), -1) {
		out.WriteString(s[from:m[0]])
		if len(m) > 2 {
			out.WriteString(s[m[2]:m[3]])
		}
		from = m[1]
	}
	return out.String() + s[from:]
}

var (
	comment = text.Pattern(`<!--.*?(?:-->|$)`)
	bold    = text.Pattern(`\*\*([^*\s/](?:[^*]*[^*\s/])?)\*\*`)
	tag     = text.Pattern(`\[(?:P|US-?\d+(?:[,+/] ?US-?\d+)*)\]`)
)

func withoutComments(s string) string {
	if !strings.Contains(s, "<!--") {
		return s
	}
	return strip(s, comment())
}

// plainTitle returns a title on one line, without comments, tags and bold marks.
func plainTitle(s string) string {
	s = withoutComments(s)
	if strings.Contains(s, "[") {
		s = strip(s, tag())
	}
	if strings.Contains(s, "**") {
		s = strip(s, bold())
	}
	return oneLine(s)
}

// afterID returns the title that follows an id. opener is the markup that came before the id.
func afterID(opener, rest string) string {
	if closer := strings.ReplaceAll(opener, "[", "]"); closer != "" {
		before, after, _ := strings.Cut(rest, reverseMarkup(closer))
		rest = before + after
	}
	rest = strings.TrimLeft(rest, ":.： \t")
	for _, dash := range []string{"- ", "– ", "— "} {
		rest = strings.TrimPrefix(rest, dash)
	}
	return rest
}

// reverseMarkup reverses ASCII markup, so that "**]" closes "**[" as "]**".
func reverseMarkup(s string) string {
	out := make([]byte, len(s))
	for i := range len(s) {
		out[len(s)-1-i] = s[i]
	}
	return string(out)
}
