package secret

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// valuesOf returns the texts to hide for one environment variable. None has a line break.
func valuesOf(name, value string) []string {
	value = strings.TrimSpace(value)
	var values []string
	if password := urlPassword(value); !isTrivial(password) {
		values = append(values, password)
	}
	if hint := hintOf(name); hint == noHint || isPath(value) || hint == weakHint && isIdentifier(value) {
		return values
	}
	for line := range strings.Lines(value) {
		// Of several lines, the short ones and a key's header are structure that other texts share.
		line = strings.TrimSpace(line)
		if isTrivial(line) || line != value && (len(line) < 16 || strings.HasPrefix(line, "-----")) {
			continue
		}
		quoted := strconv.Quote(line) // Agents' output is JSON.
		values = append(values, line, quoted[1:len(quoted)-1])
	}
	return values
}

// A hint is how surely a variable's name says that it holds a secret.
type hint int

const (
	noHint hint = iota
	// weakHint is a word with everyday meanings too, as in SORT_KEY.
	weakHint
	strongHint
)

func hintOf(name string) hint {
	words := strings.Split(strings.ToUpper(name), "_")
	describes := "COMMAND DIR ENDPOINT FILE HEADER HELPER HOST ID LIMIT METHOD MODE NAME PATH PROVIDER SOCK TYPE URI URL USER USERNAME"
	if oneOf(words[len(words)-1], describes) || slices.Contains(words, "PUBLIC") || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return noHint
	}
	found := noHint
	for i, word := range words {
		switch {
		case oneOf(word, "APIKEY AUTHORIZATION CREDENTIAL CREDENTIALS PASS PASSPHRASE PASSWD PAT"),
			strings.HasSuffix(word, "TOKEN"), strings.HasSuffix(word, "SECRET"), strings.HasSuffix(word, "PASSWORD"),
			i > 0 && word == "PWD",
			i > 0 && word == "KEY" && oneOf(words[i-1], "ACCESS ADMIN API APP AUTH ENCRYPTION HMAC JWT LICENSE MASTER PRIVATE SIGNING"):
			return strongHint
		case oneOf(word, "AUTH COOKIE KEY"):
			found = weakHint
		}
	}
	return found
}

var identifierPattern = sync.OnceValue(func() *regexp.Regexp {
	const word = `(?:[A-Z]{1,14}|[A-Za-z][a-z]{0,13}|[A-Za-z][a-z]{1,13}(?:[A-Z][a-z]{1,13}){1,3})`
	return regexp.MustCompile(`^` + word + `(?:[_.-]` + word + `)*$`)
})

// isIdentifier reports whether a value is a few words with no digit, such as created_at or createdAt.
func isIdentifier(value string) bool {
	return len(value) <= 32 && identifierPattern().MatchString(value)
}

// isTrivial reports whether hiding a value would only garble ordinary text.
func isTrivial(value string) bool {
	return len(value) < 8 || variety([]byte(value)) < 3 ||
		oneOf(strings.ToLower(value), "changeme development disabled localhost optional password placeholder postgres production required undefined")
}

// looksGenerated reports whether a value is long, and goes between letters and digits more often than words do.
func looksGenerated(value string) bool {
	isDigit, turns := func(c byte) bool { return c >= '0' && c <= '9' }, 0
	for i := 1; i < len(value); i++ {
		if isDigit(value[i]) != isDigit(value[i-1]) {
			turns++
		}
	}
	return len(value) >= 20 && turns >= 4 && variety([]byte(value)) >= 10
}

// isPath tells a path from a base64 secret, which may start with a slash too.
func isPath(value string) bool {
	if strings.HasPrefix(value, "/") {
		text := []byte(value)
		return len(text) < 32 || runLength(text, base64Punctuation) < len(text) || !looksEncoded(text)
	}
	return strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/")
}

// urlPassword returns the password of "scheme://user:password@host" as it is written, or "".
func urlPassword(value string) string {
	_, rest, _ := strings.Cut(value, "://")
	authority, _, _ := strings.Cut(rest, "/")
	_, password, _ := strings.Cut(authority[:max(strings.LastIndexByte(authority, '@'), 0)], ":")
	if strings.Contains(password, "\n") {
		return ""
	}
	return password
}

func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
