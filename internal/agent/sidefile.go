package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/uuid"

	"bridle/internal/task"
)

// maxSideFile bounds the settings and usage files that adapters read.
const maxSideFile = 4 << 20

func readSideFile(path string) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSideFile+1))
	if len(data) > maxSideFile {
		return nil, fmt.Errorf("it is larger than %d MB", maxSideFile>>20)
	}
	return data, err
}

// openRegular opens a file that the agent could have replaced with a pipe, and never waits.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errors.New("it is not a regular file")
	}
	return file, nil
}

// billFromLog finds what a failed or stopped turn spent in the CLI's own log of the session, as stdout
// leaves that out. The pattern is a glob under dir with %s for the id. The last line that holds the
// marker gives the session's total; if that has not grown, the log is stale and usage stays unknown.
func (c *call) billFromLog(dir, pattern, marker string, total func(line []byte) task.Usage) {
	if uuid.Validate(c.out.Session) != nil {
		return
	}
	logs, _ := fs.Glob(os.DirFS(dir), fmt.Sprintf(pattern, c.out.Session)) // A UUID keeps the pattern valid.
	if len(logs) == 0 {
		return
	}
	log, err := openRegular(filepath.Join(dir, logs[len(logs)-1]))
	if err != nil {
		return
	}
	defer log.Close()
	var last task.Usage
	_, _ = io.Copy(&lineWriter{each: func(line []byte) { // What was read before an error still stands.
		if bytes.Contains(line, []byte(marker)) {
			if usage := total(line); len(usage) > 0 {
				last = usage
			}
		}
	}}, log)
	for unit, amount := range last {
		if amount > c.Billed[unit]+c.out.Usage[unit] {
			c.billTotal(unit, amount)
		}
	}
}
