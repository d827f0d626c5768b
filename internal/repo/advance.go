package repo

import (
	"errors"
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

// Uncommitted returns the tracked paths, among those given or else all, that have staged or unstaged changes.
// Among given paths, that includes changes which git has been told to overlook.
func (r *Repo) Uncommitted(paths ...string) ([]string, error) {
	if r.committed(paths) {
		return nil, nil
	}
	states, err := r.status(r.Root, append([]string{"--untracked-files=no", "--"}, paths...)...)
	var dirty []string
	for _, state := range states {
		dirty = append(dirty, state.path)
	}
	// An index that Bridle can read has no entry whose edits git overlooks.
	if err != nil || len(paths) == 0 || r.readIndex(filepath.Join(r.GitDir, "index")) != nil {
		return dirty, err
	}
	overlooked, err := r.overlooked(paths)
	return append(dirty, overlooked...), err
}

// overlooked returns the edited files, among paths, that are marked assume-unchanged or skip-worktree.
// Git's status leaves them out, and yet they stop a merge.
func (r *Repo) overlooked(paths []string) (edited []string, err error) {
	out, err := r.git(append([]string{"ls-files", "-z", "-v", "--stage", "--"}, paths...)...)
	for _, record := range splitNUL(out) {
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about) // tag, mode, id, stage
		if info, absent := os.Lstat(filepath.Join(r.Root, path)); absent != nil || !info.Mode().IsRegular() || fields[0] == "H" {
			continue
		}
		id, err := r.git("hash-object", "--", path)
		if err != nil {
			return nil, err
		}
		if id != fields[2] {
			edited = append(edited, path)
		}
	}
	return edited, err
}

// Untracked returns the files of the user's checkout that git neither tracks nor ignores.
func (r *Repo) Untracked() ([]string, error) { return r.untrackedBut(nil) }

// UntrackedWork is [Repo.Untracked] without the caches that no snapshot holds.
func (r *Repo) UntrackedWork() ([]string, error) { return r.untrackedBut(strings.Fields(litter)) }

func (r *Repo) untrackedBut(patterns []string) ([]string, error) {
	args := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	for _, pattern := range patterns {
		args = append(args, "--exclude="+pattern)
	}
	out, err := r.git(args...)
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
// follow, and uncommitted work is never touched. After [ErrMoved] or an [InTheWayError] nothing has changed.
// Any other error may leave the files half moved, for [Repo.FinishAdvance].
func (r *Repo) Advance(branch string, from, to Commit) error {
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
		err = r.fastForward(dir, from, to)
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

func (r *Repo) fastForward(dir string, from, to Commit) error {
	// On a branch with no commit git overwrites ignored files without asking, so look first.
	if from.ID != "" {
		if err := r.merge(dir, to); !refusal(err) {
			return err
		}
	}
	var err error
	for wait := 50 * time.Millisecond; ; wait *= 2 {
		if err = r.adoptEqualFiles(dir, from, to); err == nil {
			err = r.merge(dir, to)
		}
		// An editor's own git commands hold the index for a moment now and then.
		if !refusal(err) || !strings.Contains(err.Error(), "index.lock") || wait > time.Second {
			break
		}
		time.Sleep(wait)
	}
	if refusal(err) {
		return &InTheWayError{err.Error()}
	}
	return err
}

// refusal reports whether git declined to move a checkout before it changed any file.
func refusal(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && slices.ContainsFunc([]string{
		"would be overwritten", "would be removed", "would lose untracked", "not uptodate", "overlaps with", "current working directory",
		"index.lock': File exists", "not concluded", "unmerged files", "Not possible to fast-forward",
	}, func(wording string) bool { return strings.Contains(failure.stderr, wording) })
}

func (r *Repo) merge(dir string, to Commit) error {
	args := []string{"merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--no-squash", to.ID}
	_, _, err := r.run(command{dir: dir, args: args, env: []string{"GIT_REFLOG_ACTION=bridle: land"}, guarded: true})
	return err
}

// adoptEqualFiles lets git move past files that already are as the new commit has them.
// It changes nothing unless every other path of the commit is clear.
func (r *Repo) adoptEqualFiles(dir string, from, to Commit) error {
	changes, err := r.Diff(from.Tree, to.Tree)
	if err != nil {
		return err
	}
	states, err := r.status(dir, "--untracked-files=no")
	if err != nil {
		return err
	}
	var equal, inTheWay []string
	for _, change := range changes {
		at := slices.IndexFunc(states, func(s pathState) bool { return s.path == change.Path })
		info, _ := os.Lstat(filepath.Join(dir, change.Path))
		switch {
		case at < 0 && (change.Old.Exists() || info == nil || info.IsDir()):
		case at >= 0 && states[at].staged && r.stagedID(dir, change.Path) != change.New.ID:
			inTheWay = append(inTheWay, change.Path)
		case r.workingID(dir, change.Path, info) == change.New.ID:
			equal = append(equal, change.Path)
		default:
			inTheWay = append(inTheWay, change.Path)
		}
	}
	if len(inTheWay) > 0 {
		return &InTheWayError{"uncommitted work in " + text.List(inTheWay, 5) + " is in the way"}
	}
	if len(equal) == 0 {
		return nil
	}
	stdin := strings.NewReader(strings.Join(equal, "\x00") + "\x00")
	_, _, err = r.run(command{dir: dir, args: []string{"update-index", "--add", "--remove", "-z", "--stdin"}, stdin: stdin, guarded: true})
	return err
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
