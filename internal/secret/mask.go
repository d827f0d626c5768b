package secret

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"
)

// Masked stands in the place of a secret.
const Masked = "[masked]"

// A Masker hides the values of secret-looking variables, well-known tokens and private keys.
// A nil Masker hides nothing. It is safe for concurrent use.
type Masker struct {
	values []string
	// generated holds those of them that no person made up.
	generated []variable
	// longest is the length of the longest secret that can be recognised.
	longest int
}

type variable struct{ name, text string }

// NewMasker returns a masker for the secrets in env. Give it the environment from before [Withhold].
func NewMasker(env []string) *Masker {
	m := &Masker{longest: longestKey}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		for _, v := range valuesOf(name, value) {
			if !slices.Contains(m.values, v) {
				m.values, m.longest = append(m.values, v), max(m.longest, len(v))
			}
			if looksGenerated(v) {
				m.generated = append(m.generated, variable{name, v})
			}
		}
	}
	return m
}

// Mask returns s with each secret replaced by [Masked].
func (m *Masker) Mask(s string) string {
	if m == nil {
		return s
	}
	masked, _ := m.appendMasked(nil, []byte(s), len(s))
	return string(masked)
}

// appendMasked masks text up to limit, or on to the end of a secret that lies across the limit.
// It also returns how much of text that took.
func (m *Masker) appendMasked(out, text []byte, limit int) ([]byte, int) {
	spans := shapedSecrets(text)
	for _, value := range m.values {
		for start := range occurrences(text, value) {
			spans = append(spans, span{start: start, end: start + len(value)})
		}
	}
	done := 0
	for _, s := range merge(spans) {
		if s.start >= limit {
			break
		}
		out = append(append(out, text[done:s.start]...), Masked...)
		done = s.end
	}
	limit = max(limit, done)
	return append(out, text[done:limit]...), limit
}

// Writer masks a stream, in bounded memory, however its writes are split. It passes on whole lines,
// and holds a private key back until its end. Close writes what is held, and leaves w open.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &writer{masker: m, out: w} }

type writer struct {
	masker *Masker
	out    io.Writer

	mu           sync.Mutex
	held, masked []byte
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.masker == nil {
		return w.out.Write(p)
	}
	written := 0
	for chunk := range slices.Chunk(p, 64<<10) {
		w.held = append(w.held, chunk...)
		if err := w.release(w.settled(len(chunk))); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// settled returns how much of the held text no later write can turn into a secret, given that its
// last bytes are new.
func (w *writer) settled(added int) int {
	end := 0
	if i := bytes.LastIndexByte(w.held[len(w.held)-added:], '\n'); i >= 0 {
		end = len(w.held) - added + i + 1
	}
	if key := unfinishedKey(w.held[:end]); key >= 0 {
		end = bytes.LastIndexByte(w.held[:key], '\n') + 1
	}
	if len(w.held)-end > 4*w.masker.longest {
		return len(w.held) - w.masker.longest
	}
	return end
}

func (w *writer) release(limit int) error {
	if limit == 0 {
		return nil
	}
	w.masked, limit = w.masker.appendMasked(w.masked[:0], w.held, limit)
	w.held = append(w.held[:0], w.held[limit:]...)
	_, err := w.out.Write(w.masked)
	return err
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.release(len(w.held))
}
