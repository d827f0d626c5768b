package repo

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// FinishAdvance is [Repo.Advance] after one that was begun at the given time, and may have been cut off.
// It first takes back what that one wrote, so a landing that can no longer be made leaves nothing behind.
func (r *Repo) FinishAdvance(branch string, from, to Commit, begun time.Time) error {
	dir, err := r.checkoutOf(branch)
	if err != nil {
		return err
	}
	tip, err := r.Tip(branch)
	if err != nil {
		return err
	}
	if dir != "" && tip.ID != to.ID {
		written, err := r.writtenBy(dir, from, to, tip, begun)
		if err != nil {
			return err
		}
		if err := r.rewind(dir, written); err != nil {
			return err
		}
	}
	return r.Advance(branch, from, to)
}

// writtenBy returns the changes that a cut-off landing has made, or begun to make, in a checkout.
func (r *Repo) writtenBy(dir string, from, to, tip Commit, begun time.Time) ([]Change, error) {
	changes, err := r.Diff(from.Tree, to.Tree)
	if err != nil {
		return nil, err
	}
	since, err := r.Diff(from.Tree, tip.Tree)
	if err != nil {
		return nil, err
	}
	states, err := r.status(dir, "--untracked-files=no")
	return slices.DeleteFunc(changes, func(change Change) bool {
		committed := slices.ContainsFunc(since, func(other Change) bool { return other.Path == change.Path })
		at := slices.IndexFunc(states, func(s pathState) bool { return s.path == change.Path })
		switch {
		case committed, change.Old.Mode == Submodule, change.New.Mode == Submodule, at < 0 && change.Old.Exists():
			return true
		case at >= 0 && states[at].staged && r.stagedID(dir, change.Path) != change.New.ID:
			return true
		}
		info, _ := os.Lstat(filepath.Join(dir, change.Path))
		// Git removes a file before it writes the new one, or the directory that takes its place.
		return info != nil && !info.IsDir() && !r.writtenSince(dir, change, info, begun)
	}), err
}

// writtenSince reports whether a file is newer than a landing, and holds the start or all of what that was to put there.
func (r *Repo) writtenSince(dir string, change Change, info fs.FileInfo, begun time.Time) bool {
	// File times are coarser than the clock.
	if info.ModTime().Before(begun.Add(-50 * time.Millisecond).Truncate(time.Second)) {
		return false
	}
	start, err := os.ReadFile(filepath.Join(dir, change.Path))
	// The old content counts too, since the rewind itself may have been cut off.
	return slices.ContainsFunc([]Entry{change.New, change.Old}, func(entry Entry) bool {
		if !info.Mode().IsRegular() || !entry.IsFile() {
			return entry.Exists() && r.workingID(dir, change.Path, info) == entry.ID
		}
		var whole bytes.Buffer
		_, _, gitErr := r.run(command{dir: dir, args: []string{"cat-file", "--filters", "--path=" + change.Path, entry.ID}, stdout: &whole})
		return err == nil && gitErr == nil && bytes.HasPrefix(whole.Bytes(), start)
	})
}

// rewind gives paths their old content again, in the index and on disk. It can be cut off and repeated.
func (r *Repo) rewind(dir string, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	var entries, missing strings.Builder
	for _, change := range changes {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", cmp.Or(change.Old.Mode, "0"), cmp.Or(change.Old.ID, change.New.ID), change.Path)
	}
	if _, _, err := r.run(command{dir: dir, args: []string{"update-index", "-z", "--index-info"}, stdin: strings.NewReader(entries.String()), guarded: true}); err != nil {
		return err
	}
	for _, change := range changes {
		// What cannot be removed, such as a directory with the user's files in it, is then in the way of the landing.
		for path := change.Path; path != "." && os.Remove(filepath.Join(dir, path)) == nil; {
			path = filepath.Dir(path)
		}
	}
	for _, change := range changes {
		if _, err := os.Lstat(filepath.Join(dir, change.Path)); os.IsNotExist(err) && change.Old.Exists() {
			missing.WriteString(change.Path + "\x00")
		}
	}
	_, _, err := r.run(command{dir: dir, args: []string{"checkout-index", "--index", "-z", "--stdin"}, stdin: strings.NewReader(missing.String()), guarded: true})
	return err
}
