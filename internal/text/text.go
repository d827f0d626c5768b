// Package text makes other people's text safe to show and small enough to keep.
package text

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var escapeSequence = Pattern(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)`)

// Plain returns valid UTF-8 with no escape sequences, no characters that reorder text,
// and no control characters other than newline and tab.
func Plain(s string) string {
	if strings.Contains(s, "\x1b") {
		s = escapeSequence().ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, s)
}

// Line returns s as one plain line of at most limit characters.
func Line(s string, limit int) string {
	s = strings.Join(strings.Fields(Plain(s)), " ")
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return strings.TrimSpace(string([]rune(s)[:max(limit-1, 0)])) + "…"
}

// Clip keeps about limit bytes of s, from its start and its end, and says how much it cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := s[:limit/2], s[len(s)-limit/2:]
	return strings.ToValidUTF8(head+cutNotice(int64(len(s)-len(head)-len(tail)))+tail, "")
}

func cutNotice(bytes int64) string { return fmt.Sprintf("\n[… %d bytes cut …]\n", bytes) }

// List joins the first limit items with commas and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Count returns "1 task" or "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ShellWord returns s as one word of a POSIX shell command, quoted only if it has to be.
func ShellWord(s string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@+,", r)
	}
	if s != "" && !strings.ContainsFunc(s, special) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Slug returns a short form of s that is safe as a file name and in a ref.
func Slug(s string) string {
	words := strings.FieldsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slug := strings.Join(words, "-")
	if slug == "" {
		return "x"
	}
	return strings.TrimSuffix(slug[:min(len(slug), 40)], "-")
}

// Digest returns a short, stable name for a sequence of strings.
func Digest(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
