package tasklist

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"bridle/internal/task"
)

// A Card is what a package's status file says of the package as a whole.
type Card struct {
	Dir string
	// Status is pending, in_progress, partial, blocked, failed, done, obsolete or archived.
	Status                    string
	Created, Completed, RunID string
}

// Open reports whether the package has work left in it.
func (c Card) Open() bool {
	return !slices.Contains([]string{"done", "obsolete", "archived"}, c.Status)
}

// Cards returns the card of each package in dir. It reads no task file, so a faulty one hides nothing.
func Cards(files Files, dir string) (cards []Card, err error) {
	for _, found := range FindPackages(files, dir) {
		file := path.Join(found, StatusFile)
		data, err := files.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		f, err := openStatus(file, data)
		if err != nil {
			return nil, err
		}
		status := strings.ToLower(f.word("status"))
		if !slices.Contains([]string{"in_progress", "partial", "failed", "obsolete"}, status) {
			if status = string((&Package{Dir: found}).wholeStatus(f)); status == string(task.Skipped) {
				status = "archived"
			}
		}
		cards = append(cards, Card{found, status, f.word("created_at"), f.word("completed_at"), f.word("last_run_id")})
	}
	return cards, nil
}

// InRun returns the package as one whose status file also gets the id of a run, unless that is empty.
func (p *Package) InRun(id string) *Package {
	stamped := *p
	stamped.runID = id
	return &stamped
}
