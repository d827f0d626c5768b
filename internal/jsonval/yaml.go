package jsonval

import (
	"slices"
	"strings"
	"unicode"
)

// YAML returns a string as a YAML scalar in a block: bare where that is sure to read back the same,
// and otherwise as JSON, which YAML takes too.
func YAML(s string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" ._/-,;()'=", r)
	}
	keyword := slices.Contains(strings.Fields("true false null yes no on off y n"), strings.ToLower(s))
	if strings.IndexFunc(s, unicode.IsLetter) != 0 || strings.HasSuffix(s, " ") || keyword || strings.ContainsFunc(s, special) {
		return Line(s)
	}
	return s
}
