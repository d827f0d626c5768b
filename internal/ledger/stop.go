package ledger

import (
	"os"
	"path/filepath"

	"bridle/internal/text"
)

func stopDir(dir, branch string) string {
	return filepath.Join(dir, "branches", text.Digest(branch), "stop")
}

// AskToStop leaves word for the run that holds a branch to stop one task. It is a file and not a row,
// since the run writes the task's row itself. Withdraw takes the word back.
func AskToStop(dir, branch, key string) (withdraw func(), err error) {
	file := filepath.Join(stopDir(dir, branch), text.Digest(key))
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	return func() { _ = os.Remove(file) }, os.WriteFile(file, nil, 0o600)
}

// AskedToStop reports, once, that there is such word for a task.
func AskedToStop(dir, branch, key string) bool {
	return os.Remove(filepath.Join(stopDir(dir, branch), text.Digest(key))) == nil
}
