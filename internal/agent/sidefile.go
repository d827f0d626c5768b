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
// marker gives the session's total.
func (c *call) billFromLog(dir, pattern, marker string, total func(line []byte) task.Usage) {
	var last task.Usage
	eachLogged(c.sessionLog(dir, pattern), marker, func(line []byte) {
		if usage := total(line); len(usage) > 0 {
			last = usage
		}
	})
	c.billGrowth(last)
}

// billGrowth takes a session's total from a log. If that has not grown, the log is stale and usage stays unknown.
func (c *call) billGrowth(total task.Usage) {
	for unit, amount := range total {
		if amount > c.Billed[unit]+c.out.Usage[unit] {
			c.billTotal(unit, amount)
		}
	}
}

// sessionLog returns the path of the session's log, or "".
func (c *call) sessionLog(dir, pattern string) string {
	if uuid.Validate(c.out.Session) != nil {
		return ""
	}
	logs, _ := fs.Glob(os.DirFS(dir), fmt.Sprintf(pattern, c.out.Session)) // A UUID keeps the pattern valid.
	if len(logs) == 0 {
		return ""
	}
	return filepath.Join(dir, logs[len(logs)-1])
}

// eachLogged visits the lines of a log that hold the marker, as far as the log can be read.
func eachLogged(path, marker string, visit func(line []byte)) {
	log, err := openRegular(path)
	if err != nil {
		return
	}
	defer log.Close()
	_, _ = io.Copy(&lineWriter{each: func(line []byte) {
		if bytes.Contains(line, []byte(marker)) {
			visit(line)
		}
	}}, log)
}
