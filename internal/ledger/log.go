package ledger

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"bridle/internal/text"
)

// logEnd is how much of each end of its output a log keeps.
const logEnd = 1 << 20

// A Log is a file that keeps the start and the end of any amount of output. The start is written
// as it comes, so it can be followed. It is safe for concurrent writers.
type Log struct {
	Path string

	mu   sync.Mutex
	file *os.File
	room int
	tail *text.Buffer
	err  error
}

// CreateLog makes a new log in dir, numbered so that none is overwritten.
func CreateLog(dir, name string) (*Log, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	existing, _ := os.ReadDir(dir)
	for n := len(existing) + 1; ; n++ {
		path := filepath.Join(dir, fmt.Sprintf("%02d-%s.log", n, text.Slug(name)))
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err == nil {
			return &Log{Path: path, file: file, room: logEnd, tail: text.NewBuffer(0, logEnd)}, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
}

// Write never fails, so that a full disk does not look like the fault of the process; Close reports it.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	head := p[:min(len(p), l.room)]
	if l.room -= len(head); len(head) > 0 && l.err == nil {
		_, l.err = l.file.Write(head)
	}
	_, _ = l.tail.Write(p[len(head):])
	return len(p), nil
}

// Close writes the end of the output.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		_, l.err = io.WriteString(l.file, l.tail.String())
	}
	return errors.Join(l.err, l.file.Close())
}
