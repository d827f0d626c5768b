package proc

import (
	"regexp"
	"strings"
	"sync"

	"bridle/internal/text"
)

// denialWordings match the ways in which programs report a refused write. The first group is the path.
// Each has DENIED in place of the system's message, and they are tried in order.
var denialWordings = sync.OnceValue(func() []*regexp.Regexp {
	const (
		denied = `(?i:read-only file system|permission denied)`
		quoted = "['\"`‘]([^'\"`’\n]+)['\"`’]"
		bare   = `((?:/|\.\./)[^:\n]*)`
	)
	var wordings []*regexp.Regexp
	for _, wording := range []string{
		`DENIED(?::|, \w+| \(os error \d+\) at path) (?:'[^'\n]*' -> )?` + quoted, // Python, Node, Rust
		`DENIED @ \w+ - ` + bare,                             // Ruby
		quoted + `(?::|\s+Caused by:)\s+DENIED`,              // coreutils, git, cargo
		`\b(?:rename|link|symlink) \S+ ` + bare + `: DENIED`, // Go
		`(?m:^|\s)` + bare + `(?:: | \()DENIED`,              // shells, Go, Java
	} {
		wordings = append(wordings, regexp.MustCompile(strings.Replace(wording, "DENIED", denied, 1)))
	}
	return wordings
})

// notAWrite matches a refusal to run, read or connect. In dash's wording, only a write says "cannot create".
var notAWrite = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\s)(?:fork/exec|exec|spawn|dial|connect|scandir|cat:|env:|ls:) |for reading|sh: \d+: [./]`)
})

// DeniedWrite finds the path of a write that the sandbox denied in a failed command's output.
//
// It is a hint. Landlock's refusal reads like any other "permission denied", so a caller should not
// blame the sandbox for a path that it left writable.
func DeniedWrite(output string) (path string, ok bool) {
	const longestLine, linesOfCause = 4096, 3
	lines := strings.Split(output, "\n")
	for _, message := range []string{"read-only file system", "permission denied"} {
		for i, line := range lines {
			if len(line) > longestLine || !strings.Contains(strings.ToLower(line), message) || notAWrite().MatchString(line) {
				continue
			}
			if i >= linesOfCause && strings.Contains(lines[i-1], "Caused by:") {
				line = strings.Join(lines[i-linesOfCause:i+1], "\n")
			}
			if path, ok := pathInDenial(text.Plain(line)); ok {
				return path, true
			}
		}
	}
	return "", false
}

func pathInDenial(report string) (string, bool) {
	for _, wording := range denialWordings() {
		// Any other relative path is inside the checkout, which is writable.
		if match := wording.FindStringSubmatch(report); match != nil && (match[1][0] == '/' || strings.HasPrefix(match[1], "../")) {
			return match[1], true
		}
	}
	return "", false
}
