package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/text"
)

// ErrMoved reports that a branch is no longer where the caller saw it.
var ErrMoved = errors.New("the branch has moved")

// An InTheWayError reports that the state of a checkout keeps its branch from moving.
type InTheWayError struct{ Reason string }

func (e *InTheWayError) Error() string { return e.Reason }

// Guard makes every command that changes refs or the user's checkout inherit a locked file.
// Such a command outlives a killed Bridle, and the next one can then wait for it on that lock.
func (r *Repo) Guard(lock *os.File) { r.guard = lock }

// Uncommitted returns the tracked paths, among those given or else all, that have staged or unstaged changes.
func (r *Repo) Uncommitted(paths ...string) ([]string, error) {
	states, err := r.status(r.Root, append([]string{"--untracked-files=no", "--"}, paths...)...)
	var dirty []string
	for _, state := range states {
		dirty = append(dirty, state.path)
	}
	return dirty, err
}

// Untracked returns the files of the user's checkout that git neither tracks nor ignores.
func (r *Repo) Untracked() ([]string, error) {
	out, err := r.git("ls-files", "-z", "--others", "--exclude-standard")
	return splitNUL(out), err
}

type pathState struct {
	path   string
	staged bool
}

func (r *Repo) status(dir string, args ...string) ([]pathState, error) {
	out, _, err := r.run(command{dir: dir, args: append([]string{"status", "--porcelain", "-z", "--no-renames"}, args...)})
	var states []pathState
	for _, record := range splitNUL(out) {
		states = append(states, pathState{path: record[3:], staged: !strings.Contains(" ?!", record[:1])})
	}
	return states, err
}

// checkoutOf returns the checkout that has a branch checked out, or "".
func (r *Repo) checkoutOf(branch string) (string, error) {
	if head, _ := os.ReadFile(filepath.Join(r.GitDir, "HEAD")); string(head) == "ref: refs/heads/"+branch+"\n" {
		return r.Root, nil
	}
	out, err := r.git("worktree", "list", "--porcelain", "-z")
	dir := ""
	for _, field := range splitNUL(out) {
		if path, ok := strings.CutPrefix(field, "worktree "); ok {
			dir = path
		} else if _, missing := os.Stat(dir); field == "branch refs/heads/"+branch && missing == nil {
			return dir, nil
		}
	}
	return "", err
}

// Advance moves a branch from one commit to its child. Where the branch is checked out, the files
// follow, and uncommitted work is never touched. The error may be [ErrMoved] or an [InTheWayError].
//
// With resuming set, an earlier Advance to the same commit may have been cut off.
func (r *Repo) Advance(branch string, from, to Commit, resuming bool) error {
	dir, err := r.checkoutOf(branch)
	if err != nil {
		return err
	}
	if err := r.stillAt(branch, from); err != nil {
		return err
	}
	if operation := r.Unfinished(branch); operation != "" {
		return &InTheWayError{"a " + operation + " is under way on " + branch + "; finish or abort it"}
	}
	if dir == "" {
		_, _, err = r.run(command{args: []string{"update-ref", "-m", "bridle: land", "refs/heads/" + branch, to.ID, from.ID}, guarded: true})
	} else {
		err = r.fastForward(dir, from, to, resuming)
	}
	if err != nil {
		if moved := r.stillAt(branch, from); moved != nil {
			return moved
		}
	}
	return err
}

func (r *Repo) stillAt(branch string, commit Commit) error {
	tip, err := r.Tip(branch)
	if err == nil && tip.ID != commit.ID {
		return ErrMoved
	}
	return err
}

func (r *Repo) fastForward(dir string, from, to Commit, resuming bool) error {
	// On a branch with no commit git overwrites ignored files without asking, so look first.
	if from.ID != "" && r.merge(dir, to) == nil {
		return nil
	}
	if err := r.adoptEqualFiles(dir, from, to, resuming); err != nil {
		return err
	}
	var err error
	for wait := 50 * time.Millisecond; ; wait *= 2 {
		// An editor's own git commands hold the index for a moment now and then.
		if err = r.merge(dir, to); err == nil || !strings.Contains(err.Error(), ".lock") || wait > time.Second {
			break
		}
		time.Sleep(wait)
	}
	if err != nil && !strings.Contains(err.Error(), "No space left") {
		return &InTheWayError{err.Error()}
	}
	return err
}

func (r *Repo) merge(dir string, to Commit) error {
	args := []string{"merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--no-squash", to.ID}
	_, _, err := r.run(command{dir: dir, args: args, env: []string{"GIT_REFLOG_ACTION=bridle: land"}, guarded: true})
	return err
}

// adoptEqualFiles lets git move past files that already are as the new commit has them.
// It changes nothing unless every other path of the commit is clear.
func (r *Repo) adoptEqualFiles(dir string, from, to Commit, resuming bool) error {
	changes, err := r.Diff(from.Tree, to.Tree)
	if err != nil {
		return err
	}
	states, err := r.status(dir, "--untracked-files=no")
	if err != nil {
		return err
	}
	var equal, unwritten, inTheWay []string
	for _, change := range changes {
		at := slices.IndexFunc(states, func(s pathState) bool { return s.path == change.Path })
		info, _ := os.Lstat(filepath.Join(dir, change.Path))
		switch {
		case at < 0 && (change.Old.Exists() || info == nil || info.IsDir()):
		case at >= 0 && states[at].staged && r.stagedID(dir, change.Path) != change.New.ID:
			inTheWay = append(inTheWay, change.Path)
		case r.workingID(dir, change.Path, info) == change.New.ID:
			equal = append(equal, change.Path)
		case resuming && (info == nil || info.Size() == 0):
			unwritten = append(unwritten, change.Path)
		default:
			inTheWay = append(inTheWay, change.Path)
		}
	}
	if len(inTheWay) > 0 {
		return &InTheWayError{"uncommitted work in " + text.List(inTheWay, 5) + " is in the way"}
	}
	for _, file := range unwritten {
		if err := os.Remove(filepath.Join(dir, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(equal) == 0 {
		return nil
	}
	stdin := strings.NewReader(strings.Join(equal, "\x00") + "\x00")
	if _, _, err := r.run(command{dir: dir, args: []string{"update-index", "--add", "--remove", "-z", "--stdin"}, stdin: stdin, guarded: true}); err != nil {
		return &InTheWayError{err.Error()}
	}
	return nil
}

func (r *Repo) stagedID(dir, file string) string {
	id, _, _ := r.run(command{dir: dir, args: []string{"rev-parse", "-q", "--verify", ":0:" + file}})
	return id
}

// workingID returns the id that git would give a file of a checkout, "" if it is absent, or "unknown".
func (r *Repo) workingID(dir, file string, info fs.FileInfo) string {
	if info == nil {
		return ""
	}
	hash := command{dir: dir, args: []string{"hash-object", "--", file}}
	if target, err := os.Readlink(filepath.Join(dir, file)); err == nil {
		hash.args, hash.stdin = []string{"hash-object", "--stdin"}, strings.NewReader(target)
	}
	id, _, err := r.run(hash)
	if err != nil {
		return "unknown"
	}
	return id
}

// ClearLocks removes the lock files that a killed git of Bridle's own may have left. The caller
// must hold the guard. Locks on Bridle's refs are always its own; those that a landing takes are
// cleared only if they are no older than a landing that was cut off, and stay untouched for a moment.
func (r *Repo) ClearLocks(branch string, landingSince time.Time) error {
	locks := []string{filepath.Join(r.CommonDir, NotesRef+".lock")}
	_ = filepath.WalkDir(filepath.Join(r.CommonDir, "refs", "bridle"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			locks = append(locks, path)
		}
		return nil
	})
	if !landingSince.IsZero() {
		locks = append(locks, abandoned(landingSince,
			filepath.Join(r.GitDir, "index.lock"), filepath.Join(r.GitDir, "HEAD.lock"), filepath.Join(r.GitDir, "ORIG_HEAD.lock"),
			filepath.Join(r.CommonDir, "packed-refs.lock"), filepath.Join(r.CommonDir, "refs", "heads", branch+".lock"))...)
	}
	for _, lock := range locks {
		if err := os.Remove(lock); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("clear git lock: %w", err)
		}
	}
	return nil
}

func abandoned(since time.Time, locks ...string) []string {
	const settle, longestLanding = time.Second, 10 * time.Minute
	return slices.DeleteFunc(locks, func(lock string) bool {
		before, err := os.Stat(lock)
		if err != nil || before.ModTime().Before(since.Add(-settle)) || before.ModTime().After(since.Add(longestLanding)) {
			return true
		}
		time.Sleep(min(time.Until(before.ModTime().Add(settle)), settle))
		after, err := os.Stat(lock)
		return err != nil || !after.ModTime().Equal(before.ModTime())
	})
}
