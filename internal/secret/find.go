package secret

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A Finding is a secret in a file.
type Finding struct {
	// Kind names the secret for a person, such as "GitHub token".
	Kind string
	// Value is the secret itself. It is for comparing findings, and must not be shown.
	Value string
	// Line is where the secret starts, counted from 1.
	Line int
}

// Find returns the private keys and well-known tokens in content, in order. Placeholders are left out.
func Find(content []byte) []Finding { return findings(content, shapedSecrets(content)) }

// Find returns the values of secret variables in content, in order. It passes over any that a person could
// have made up, such as a test database's password, since a project may well hold that too.
func (m *Masker) Find(content []byte) []Finding {
	if m == nil {
		return nil
	}
	var spans []span
	for _, value := range m.generated {
		for start := range occurrences(content, value.text) {
			spans = append(spans, span{start, start + len(value.text), "the value of $" + value.name})
		}
	}
	return findings(content, spans)
}

func findings(content []byte, spans []span) []Finding {
	var found []Finding
	line, counted := 1, 0
	for _, s := range merge(spans) {
		line += bytes.Count(content[counted:s.start], []byte("\n"))
		counted = s.start
		found = append(found, Finding{Kind: s.kind, Value: string(content[s.start:s.end]), Line: line})
	}
	return found
}

// A span is the place of a secret in a text.
type span struct {
	start, end int
	kind       string
}

// merge sorts spans and joins those that overlap.
func merge(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// A shape is a kind of token: a prefix, then a body of letters, digits and punctuation.
type shape struct {
	kind, prefixes, punctuation string
	shortest, longest           int
}

var shapes = [...]shape{
	{"GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", "", 36, 255},
	{"GitHub token", "github_pat_", "_", 60, 255},
	{"GitLab token", "glpat-", "-_", 20, 255},
	{"AWS access key", "AKIA ASIA", "", 16, 16},
	{"Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", "-", 30, 255},
	{"Slack webhook", "hooks.slack.com/services/", "/", 40, 80},
	{"Anthropic key", "sk-ant-", "-_", 40, 255},
	{"OpenAI key", "sk-proj- sk-svcacct- sk-admin-", "-_", 40, 255},
	{"OpenAI key", "sk-", "", 48, 48},
	{"Google API key", "AIza", "-_", 35, 35},
	{"Google OAuth secret", "GOCSPX-", "-_", 28, 28},
	{"npm token", "npm_", "", 36, 36},
	{"PyPI token", "pypi-AgE", "-_", 50, 1000},
	{"Stripe key", "sk_live_ rk_live_", "", 24, 255},
	{"Hugging Face token", "hf_", "", 34, 34},
}

func shapedSecrets(text []byte) []span {
	spans := privateKeys(text)
	for _, s := range shapes {
		for prefix := range strings.FieldsSeq(s.prefixes) {
			for start := range occurrences(text, prefix) {
				if !startsWord(text, start) {
					continue
				}
				rest := text[start+len(prefix):]
				body := rest[:runLength(rest[:min(len(rest), s.longest+1)], s.punctuation)]
				if len(body) >= s.shortest && len(body) <= s.longest && !isPlaceholder(body) {
					spans = append(spans, span{start, start + len(prefix) + len(body), s.kind})
				}
			}
		}
	}
	return spans
}

// occurrences yields where needle starts in text, without overlaps.
func occurrences(text []byte, needle string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := bytes.Index(text[from:], []byte(needle))
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + len(needle)
		}
	}
}

// startsWord keeps a prefix from matching inside a word or in encoded data. It allows for what logs
// put right before a word: an escape such as \n or %3D, or a colour code.
func startsWord(text []byte, i int) bool {
	back := func(n int) byte {
		if n > i {
			return ' '
		}
		return text[i-n]
	}
	return !isAlphanumeric(back(1)) || back(2) == '\\' || back(3) == '%' ||
		back(1) == 'm' && (back(2) == '[' || isDigit(back(2)) && bytes.ContainsAny([]byte{back(3), back(4)}, "[;"))
}

// isPlaceholder reports whether a token's body was typed by a person rather than drawn at random.
func isPlaceholder(body []byte) bool {
	lower := bytes.ToLower(body)
	for sign := range strings.FieldsSeq("example placeholder redacted dummy sample your_ your- xxxxx 000000 1234567 abcdefg") {
		if bytes.Contains(lower, []byte(sign)) {
			return true
		}
	}
	return variety(body) < min(len(body)/2, 12) || !bytes.ContainsFunc(body, func(r rune) bool { return r >= '0' && r <= 'Z' })
}

// variety counts the different bytes in text.
func variety(text []byte) (n int) {
	var seen [256]bool
	for _, b := range text {
		if !seen[b] {
			seen[b] = true
			n++
		}
	}
	return n
}

// runLength counts the letters, digits and given punctuation at the start of text.
func runLength(text []byte, punctuation string) int {
	for i, b := range text {
		if !isAlphanumeric(b) && strings.IndexByte(punctuation, b) < 0 {
			return i
		}
	}
	return len(text)
}

func isDigit(b byte) bool        { return b >= '0' && b <= '9' }
func isAlphanumeric(b byte) bool { return isDigit(b) || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' }
