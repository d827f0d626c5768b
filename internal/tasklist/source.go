package tasklist

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"bridle/internal/fault"
)

// A source is a file as readers see it: UTF-8 with LF line ends, however it was saved.
// Readers make edits to that text, and apply carries them over to the saved bytes.
type source struct {
	path string
	raw  []byte
	// bom is the length of the byte order mark.
	bom int
	// wide is the byte order of UTF-16, or nil.
	wide byteOrder
	text string
	// plain is set where text is the saved bytes after the mark, so that their offsets agree.
	plain bool
	// starts holds the offset in text of every line.
	starts []int
	notes  notes
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// An edit replaces text[start:end].
type edit struct {
	start, end int
	text       string
}

func decode(path string, raw []byte) (*source, error) {
	s := &source{path: path, raw: raw, starts: []int{0}}
	s.bom, s.wide = detectEncoding(raw)
	if body := raw[s.bom:]; s.wide == nil && isPlain(body) {
		s.plain, s.text = true, string(body)
		s.starts = slices.Grow(s.starts, bytes.Count(body, []byte("\n")))
		for line := range strings.Lines(s.text) {
			if strings.HasSuffix(line, "\n") {
				s.starts = append(s.starts, s.starts[len(s.starts)-1]+len(line))
			}
		}
		return s, nil
	}
	var text strings.Builder
	text.Grow(len(raw))
	for c := s.cursor(); c.at < len(raw); {
		r := c.next()
		if r == 0 {
			return nil, s.fault(len(s.starts), "holds a NUL byte, so it is not text").Try("save the list as UTF-8 text")
		}
		if c.legacy {
			s.notes.add(len(s.starts), "not valid UTF-8; read as Windows-1252")
		}
		text.WriteRune(r)
		if r == '\n' {
			s.starts = append(s.starts, text.Len())
		}
	}
	s.text = text.String()
	return s, nil
}

// isPlain reports whether a [cursor] would have nothing to translate or refuse.
func isPlain(body []byte) bool {
	return utf8.Valid(body) && bytes.IndexByte(body, 0) < 0 && bytes.IndexByte(body, '\r') < 0 && !bytes.Contains(body, []byte("\u00a0"))
}

func detectEncoding(raw []byte) (bom int, wide byteOrder) {
	switch {
	case bytes.HasPrefix(raw, []byte("\xef\xbb\xbf")):
		return 3, nil
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return 2, binary.LittleEndian
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return 2, binary.BigEndian
	case len(raw) >= 4 && raw[1] == 0 && raw[3] == 0:
		return 0, binary.LittleEndian
	case len(raw) >= 4 && raw[0] == 0 && raw[2] == 0:
		return 0, binary.BigEndian
	}
	return 0, nil
}

// A cursor steps through the saved bytes, one character of the text at a time.
type cursor struct {
	*source
	at int
	// quoted holds once a line has had a quote or a backtick, after which it may be a command.
	quoted bool
	// legacy reports that the last character was not valid UTF-8.
	legacy bool
}

func (s *source) cursor() *cursor { return &cursor{source: s, at: s.bom} }

func (c *cursor) next() rune {
	r, size := c.peek()
	c.legacy = c.wide == nil && r >= utf8.RuneSelf && size == 1
	c.at += size
	switch {
	case r == '\r':
		if after, size := c.peek(); after == '\n' {
			c.at += size
		}
		r = '\n'
	case r == '\u00a0' && !c.quoted: // text pasted from a web page has these for spaces
		r = ' '
	}
	c.quoted = r != '\n' && (c.quoted || r == '"' || r == '\'' || r == '`')
	return r
}

func (c *cursor) peek() (r rune, size int) {
	rest := c.raw[c.at:]
	if c.wide == nil {
		if r, size = utf8.DecodeRune(rest); r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(rest[0])
		}
		return r, size
	}
	if len(rest) < 2 {
		return utf8.RuneError, len(rest)
	}
	r = rune(c.wide.Uint16(rest))
	if !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(rest) >= 4 {
		if pair := utf16.DecodeRune(r, rune(c.wide.Uint16(rest[2:]))); pair != utf8.RuneError {
			return pair, 4
		}
	}
	return utf8.RuneError, 2
}

// apply returns the saved bytes with the edits made. Edits must not overlap.
func (s *source) apply(edits []edit) []byte {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	c, offset := s.cursor(), 0
	seek := func(to int) int {
		if s.plain {
			return s.bom + to
		}
		for offset < to {
			offset += utf8.RuneLen(c.next())
		}
		return c.at
	}
	out, copied := make([]byte, 0, len(s.raw)+64), 0
	for _, e := range edits {
		out = append(out, s.raw[copied:seek(e.start)]...)
		out = append(out, s.encode(e.text)...)
		copied = seek(e.end)
	}
	return append(out, s.raw[copied:]...)
}

// encode returns text in the file's encoding, with the file's line ends.
func (s *source) encode(text string) []byte {
	if strings.Contains(text, "\n") {
		for _, end := range []string{"\r\n", "\r"} {
			if bytes.Contains(s.raw, s.units(end)) {
				return s.units(strings.ReplaceAll(text, "\n", end))
			}
		}
	}
	return s.units(text)
}

func (s *source) units(text string) []byte {
	if s.wide == nil {
		return []byte(text)
	}
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = s.wide.AppendUint16(out, unit)
	}
	return out
}

// name returns the file's base name in lower case.
func (s *source) name() string { return strings.ToLower(filepath.Base(s.path)) }

// lineAt returns the number, from 1, of the line that holds an offset.
func (s *source) lineAt(offset int) int { return sort.SearchInts(s.starts, offset+1) }

// line returns line n without its end, and the offset at which it starts.
func (s *source) line(n int) (text string, start int) {
	start = s.starts[n-1]
	if n < len(s.starts) {
		return s.text[start : s.starts[n]-1], start
	}
	return s.text[start:], start
}

func (s *source) fault(line int, format string, args ...any) *fault.Error {
	return fault.Input("%s:%d: "+format, append([]any{s.path, line}, args...)...)
}

func (s *source) tooDeep(line int) error {
	return s.fault(line, "nested more than %d levels deep", maxDepth).Try("check that this is the task list")
}

// refuseConflict stops at a half-merged file, in which both sides' tasks would be read.
// Indented markers, and markers in a Markdown fence, are examples.
func (s *source) refuseConflict() error {
	at := strings.Index("\n"+s.text, "\n<<<<<<< ")
	if at < 0 || !strings.Contains(s.text[at:], "\n>>>>>>> ") || strings.Count(s.text[:at], "```")%2 == 1 {
		return nil
	}
	return s.fault(s.lineAt(at), "unresolved merge conflict").Try("resolve it and remove the markers")
}
