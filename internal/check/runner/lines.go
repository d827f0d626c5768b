package runner

import (
	"bytes"
	"strings"

	"bridle/internal/text"
)

const (
	lineLimit = 64 << 10
	// goFrame starts each line that Go's testing package itself writes under -test.v=test2json.
	goFrame = "\x16"
)

// Lines is a writer that passes on whole lines, each cut at 64 KiB.
type Lines struct {
	each    func(string)
	partial []byte
}

// NewLines returns a writer that calls each for every line, without its ending.
func NewLines(each func(line string)) *Lines { return &Lines{each: each} }

// Write never fails.
func (l *Lines) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		// A frame starts a line even if the test left its own unfinished.
		for {
			before, after, framed := bytes.Cut(line, []byte(goFrame))
			if !framed {
				break
			}
			l.hold(before)
			l.Flush()
			l.hold([]byte(goFrame))
			line = after
		}
		line, whole := bytes.CutSuffix(line, []byte("\n"))
		l.hold(line)
		if whole {
			l.pass()
		}
	}
	return len(p), nil
}

// Flush passes on an unfinished last line.
func (l *Lines) Flush() {
	if len(l.partial) > 0 {
		l.pass()
	}
}

func (l *Lines) hold(p []byte) {
	l.partial = append(l.partial, p[:min(len(p), lineLimit-len(l.partial))]...)
}

func (l *Lines) pass() {
	l.each(string(bytes.TrimSuffix(l.partial, []byte("\r"))))
	l.partial = l.partial[:0]
}

func uncoloured(line string) string {
	if !strings.Contains(line, "\x1b") || strings.HasPrefix(line, goFrame) {
		return line
	}
	return text.Plain(strings.ReplaceAll(line, "\x1b(B", ""))
}

// Complains reports whether a line of output reads like a sign of failure.
func Complains(line string) bool {
	line = strings.ToLower(line[:min(len(line), 500)])
	for _, sign := range []string{"error", "fail", "fatal", "panic", "exception", "traceback", "not ok", "not found", "denied", "assert"} {
		if strings.Contains(line, sign) {
			return true
		}
	}
	return namesPosition(line)
}

// namesPosition reports whether a line starts with file:line:, as those of compilers and linters do.
func namesPosition(line string) bool {
	file, rest, _ := strings.Cut(line, ":")
	number, _, ok := strings.Cut(rest, ":")
	return ok && strings.Contains(file, ".") && !strings.Contains(file, " ") && number != "" && strings.Trim(number, "0123456789") == ""
}

// newMessage returns a buffer for what one test prints.
func newMessage() *text.Buffer { return text.NewBuffer(messageLimit/2, messageLimit/2) }

func addLine(b *text.Buffer, line string) { _, _ = b.Write([]byte(line + "\n")) }
