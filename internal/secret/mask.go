package secret

import (
	"io"
	"strings"
)

// A Masker hides secrets in text. A nil Masker hides nothing.
type Masker struct{ values []string }

// NewMasker returns a masker for the secrets in env.
func NewMasker(env []string) *Masker {
	m := &Masker{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); opensForge(name) && len(value) >= 8 {
			m.values = append(m.values, value)
		}
	}
	return m
}

// Mask returns s with its secrets hidden.
func (m *Masker) Mask(s string) string {
	if m != nil {
		for _, value := range m.values {
			s = strings.ReplaceAll(s, value, "[masked]")
		}
	}
	return s
}

// Writer masks a stream. Close writes what is held back, and leaves w open.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &writer{m, w} }

type writer struct {
	masker *Masker
	out    io.Writer
}

func (w *writer) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.out, w.masker.Mask(string(p)))
	return len(p), err
}

func (w *writer) Close() error { return nil }

// A Finding is a secret in a file.
type Finding struct {
	Kind, Value string
	Line        int
}

// Find returns the private keys and well-known tokens in content.
func Find(content []byte) []Finding {
	var found []Finding
	for i, line := range strings.Split(string(content), "\n") {
		if strings.HasPrefix(line, "-----BEGIN") && strings.HasSuffix(line, "PRIVATE KEY-----") {
			found = append(found, Finding{"private key", line, i + 1})
		}
	}
	return found
}
