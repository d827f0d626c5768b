package agent

import (
	"bytes"
	"encoding/json"
	"errors"
)

// maxLine is the longest line of output that is parsed. Lines hold whole files.
const maxLine = 8 << 20

// A lineWriter hands each line of a stream to a function, in bounded memory.
type lineWriter struct {
	// each must not keep the line.
	each func(line []byte)
	// skipped, if set, is called in place of each for a line longer than maxLine.
	skipped func()

	partial []byte
	tooLong bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if w.tooLong = w.tooLong || len(w.partial)+len(piece) > maxLine; !w.tooLong {
			w.keep(piece)
		}
		if piece[len(piece)-1] == '\n' {
			w.flush()
		}
	}
	return len(p), nil
}

// keep grows the line in a few big steps, as append's many small ones would leave several times its size as garbage.
func (w *lineWriter) keep(piece []byte) {
	if size := len(w.partial) + len(piece); size > cap(w.partial) {
		w.partial = append(make([]byte, 0, min(8*size, maxLine)), w.partial...)
	}
	w.partial = append(w.partial, piece...)
}

// flush ends the current line, as the end of the stream does.
func (w *lineWriter) flush() {
	line := bytes.TrimSpace(w.partial)
	switch {
	case w.tooLong && w.skipped != nil:
		w.skipped()
	case !w.tooLong && len(line) > 0:
		w.each(line)
	}
	w.partial, w.tooLong = w.partial[:0], false
}

// decode reads a JSON object. A field of an unexpected type is left empty, since CLIs reuse
// names across kinds of event and change them between versions.
func decode[T any](line []byte) (value T, ok bool) {
	if len(line) == 0 || line[0] != '{' {
		return value, false
	}
	err := json.Unmarshal(line, &value)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return value, err == nil || mismatch
}

// toolInput holds the arguments by which tool calls are told apart, in every CLI's spelling.
type toolInput struct {
	Command     string `json:"command"`
	Path        string `json:"path"`
	SnakePath   string `json:"file_path"`
	CamelPath   string `json:"filePath"`
	Pattern     string `json:"pattern"`
	Description string `json:"description"`
}
