package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A guard is a locked file that git commands inherit. They outlive a killed Bridle, and the next one
// waits for them on that lock.
//
// The file is empty except while a command takes locks in the user's repository. So after a crash its
// size says whether git's lock files can be Bridle's own, and its time says since when.
type guard struct {
	file *os.File

	mu sync.Mutex
	// cutOff is set once a command was killed, so that later ones leave the mark.
	cutOff bool
}

// Guard makes every command that changes refs or a checkout inherit a locked file, until release is called.
func (r *Repo) Guard(lock *os.File) (release func()) {
	use := func(g *guard) {
		r.refs.close() // it keeps what it inherited when it started
		r.guard = g
	}
	use(&guard{file: lock})
	return func() { use(nil) }
}

// marking runs a command that takes git's locks. Growing a file by truncation works on a full disk.
func (g *guard) marking(run func() error) error {
	if g == nil {
		return run()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.cutOff {
		if err := g.file.Truncate(1); err != nil {
			return err
		}
	}
	err := run()
	if g.cutOff = g.cutOff || killed(err); g.cutOff {
		return err
	}
	return errors.Join(err, g.file.Truncate(0))
}

// ClearLocks removes the lock files that a killed git of Bridle's own has left. The caller must hold the guard.
//
// Locks that the user's git takes too are cleared only if such a command was cut off at the time that
// they were made; the index's only if that left a landing half done.
func (r *Repo) ClearLocks(branch string, midLanding bool) error {
	locks := []string{filepath.Join(r.CommonDir, NotesRef+".lock")}
	_ = filepath.WalkDir(filepath.Join(r.CommonDir, "refs", "bridle"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			locks = append(locks, path)
		}
		return nil
	})
	mark, err := r.guard.file.Stat()
	if err != nil {
		return err
	}
	if mark.Size() > 0 {
		shared, err := r.sharedLocks(branch, midLanding)
		if err != nil {
			return err
		}
		locks = append(locks, slices.DeleteFunc(shared, func(lock string) bool { return !madeSoonAfter(lock, mark.ModTime()) })...)
	}
	for _, lock := range slices.DeleteFunc(locks, inUse) {
		if err := os.Remove(lock); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("clear git lock: %w", err)
		}
	}
	return r.guard.file.Truncate(0)
}

func (r *Repo) sharedLocks(branch string, midLanding bool) ([]string, error) {
	locks := []string{
		filepath.Join(r.CommonDir, "refs", "heads", branch+".lock"),
		filepath.Join(r.CommonDir, "packed-refs.lock"), filepath.Join(r.CommonDir, "packed-refs.new"),
	}
	dir, err := r.checkoutOf(branch)
	if err != nil || dir == "" {
		return locks, err
	}
	gitDir, _, err := r.run(command{dir: dir, args: []string{"rev-parse", "--absolute-git-dir"}})
	locks = append(locks, filepath.Join(gitDir, "HEAD.lock"), filepath.Join(gitDir, "ORIG_HEAD.lock"))
	if midLanding {
		locks = append(locks, filepath.Join(gitDir, "index.lock"))
	}
	return locks, err
}

func madeSoonAfter(lock string, start time.Time) bool {
	const longestCommand = 10 * time.Minute
	info, err := os.Stat(lock)
	return err == nil && !info.ModTime().Before(start) && info.ModTime().Before(start.Add(longestCommand))
}

// inUse is false for a lock that stays untouched for a moment. A run on another branch takes the same locks.
func inUse(lock string) bool {
	const settle = time.Second
	before, err := os.Stat(lock)
	if err != nil {
		return true
	}
	time.Sleep(min(time.Until(before.ModTime().Add(settle)), settle))
	after, err := os.Stat(lock)
	return err != nil || !after.ModTime().Equal(before.ModTime())
}
