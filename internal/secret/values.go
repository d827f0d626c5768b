package secret

import (
	"slices"
	"strconv"
	"strings"
)

// valuesOf returns the texts to hide for one environment variable. None has a line break.
func valuesOf(name, value string) []string {
	value = strings.TrimSpace(value)
	var values []string
	if password := urlPassword(value); !isTrivial(password) {
		values = append(values, password)
	}
	if !namesSecret(name) || isPath(value) {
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

func namesSecret(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	describes := "COMMAND DIR ENDPOINT FILE HEADER HELPER HOST ID LIMIT METHOD MODE NAME PATH PROVIDER SOCK TYPE URI URL USER USERNAME"
	if oneOf(words[len(words)-1], describes) || slices.Contains(words, "PUBLIC") || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return oneOf(word, "APIKEY AUTH AUTHORIZATION COOKIE CREDENTIAL CREDENTIALS KEY PASS PASSPHRASE PASSWD PAT") ||
			strings.HasSuffix(word, "TOKEN") || strings.HasSuffix(word, "SECRET") || strings.HasSuffix(word, "PASSWORD")
	})
}

// isTrivial reports whether hiding a value would only garble ordinary text.
func isTrivial(value string) bool {
	return len(value) < 8 || variety([]byte(value)) < 3 ||
		oneOf(strings.ToLower(value), "changeme development disabled localhost optional password placeholder postgres production required undefined")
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
