package secret

import "bytes"

const (
	keyBegin, keyEnd  = "-----BEGIN ", "-----END "
	base64Punctuation = "+/="
	// longestKey is far more than an 8192-bit RSA key takes.
	longestKey = 16 << 10
)

// privateKeys finds PEM blocks by their bodies, so that it does not matter how the lines are wrapped:
// in JSON, in a diff or in string literals. Code that only names the header has no body.
func privateKeys(text []byte) []span {
	var spans []span
	for start := range occurrences(text, keyBegin) {
		if n := keyLength(text[start:min(len(text), start+longestKey)]); n > 0 {
			spans = append(spans, span{start, start + n, "private key"})
		}
	}
	return spans
}

// keyLength returns the length of the key at the start of text, or 0 if that is no key.
func keyLength(text []byte) int {
	const (
		shortestLine, shortestBody = 40, 60
		// The first gap may hold the fields of an encrypted key, and the last a short line.
		outerGap, innerGap = 160, 48
	)
	end := markerLength(text, keyBegin)
	if end == 0 {
		return 0
	}
	body, gap := 0, outerGap
	for i := end; i < len(text) && i-end <= gap && !bytes.HasPrefix(text[i:], []byte(keyEnd)); i++ {
		line := text[i : i+runLength(text[i:], base64Punctuation)]
		if len(line) >= shortestLine && (body > 0 || looksEncoded(line)) {
			body, end, gap = body+len(line), i+len(line), innerGap
		}
		i += max(len(line)-1, 0)
	}
	tail := text[end:min(len(text), end+outerGap)]
	if body < shortestBody || body < 2*shortestBody && bytes.Contains(tail[:min(len(tail), 8)], []byte("...")) {
		return 0
	}
	if i := bytes.Index(tail, []byte(keyEnd)); i >= 0 {
		return end + i + markerLength(text[end+i:], keyEnd)
	}
	return end
}

// markerLength returns the length of the private key's header or footer at the start of text, or 0.
func markerLength(text []byte, opening string) int {
	const longestLabel, dashes = 40, "-----"
	label, _, ok := bytes.Cut(text[len(opening):min(len(text), len(opening)+longestLabel)], []byte(dashes))
	if !ok || !bytes.Contains(label, []byte("PRIVATE KEY")) {
		return 0
	}
	return len(opening) + len(label) + len(dashes)
}

// looksEncoded tells base64 from a long name, path or row of one letter.
func looksEncoded(text []byte) bool {
	has := func(low, high rune) bool {
		return bytes.ContainsFunc(text, func(r rune) bool { return r >= low && r <= high })
	}
	return variety(text) >= 16 && has('a', 'z') && has('A', 'Z') && has('0', '9')
}

// unfinishedKey returns where a key starts whose end may be still to come, or -1.
func unfinishedKey(text []byte) int {
	from, found := max(len(text)-longestKey, 0), -1
	for i := range occurrences(text[from:], keyBegin) {
		if markerLength(text[from+i:], keyBegin) > 0 {
			found = from + i
		}
	}
	if found >= 0 && bytes.Contains(text[found:], []byte(keyEnd)) {
		return -1
	}
	return found
}
