package repo

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// PushReceipts adds the receipts of some commits to the remote's. Those that others have pushed stay, and are
// copied here. Those of work that is not being published stay here.
func (m *Remote) PushReceipts(ctx context.Context, commits []LogEntry) (err error) {
	const tries = 5
	for range tries {
		if err = m.pushReceipts(ctx, commits); !errors.Is(err, ErrRemoteMoved) {
			break
		}
	}
	return err
}

// StackReceipts returns the remote's commit of notes, and one that adds the local receipts of some commits to it. It moves no ref.
func (m *Remote) StackReceipts(ctx context.Context, commits []LogEntry) (theirs, ours Commit, err error) {
	refs, err := m.refs(ctx, NotesRef)
	if id := refs[NotesRef]; id != "" && err == nil {
		theirs, err = m.fetch(ctx, NotesRef, id)
	}
	if err == nil {
		ours, err = m.repo.addReceipts(theirs, commits)
	}
	return theirs, ours, err
}

func (m *Remote) pushReceipts(ctx context.Context, commits []LogEntry) error {
	theirs, ours, err := m.StackReceipts(ctx, commits)
	if err == nil && ours != theirs {
		err = m.push(ctx, []Swap{{NotesRef, theirs.ID, ours.ID}})
	}
	if err != nil || ours.ID == "" {
		return err
	}
	return m.repo.adoptNotes(ours)
}

// addReceipts returns a commit of notes that has the local receipts of some commits on top of another, which may be empty.
func (r *Repo) addReceipts(onto Commit, commits []LogEntry) (Commit, error) {
	out, err := r.git("notes", "--ref", NotesRef, "list")
	if err != nil {
		return onto, err
	}
	blobs, edits := map[string]string{}, map[string]Entry{}
	for line := range strings.Lines(out) {
		blob, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		blobs[commit] = blob
	}
	for _, commit := range commits {
		if blob := blobs[commit.ID]; blob != "" {
			maps.Copy(edits, noteEdits(commit.ID, blob))
		}
	}
	if len(edits) == 0 {
		return onto, nil
	}
	tree, err := r.Edit(onto.Tree, edits)
	if err != nil || tree == onto.Tree {
		return onto, err
	}
	return r.Draft(tree, onto, "Publish receipts")
}

// adoptNotes merges what was pushed into the local notes, so that the user's own `git push` of them stays a fast-forward.
func (r *Repo) adoptNotes(pushed Commit) error {
	turn := flock.New(filepath.Join(r.StateDir(), "notes.lock"))
	if err := turn.Lock(); err != nil {
		return err
	}
	defer turn.Close()
	_, _, err := r.run(command{args: []string{"notes", "--ref", NotesRef, "merge", "--quiet", "--strategy", "ours", pushed.ID}, guarded: true})
	return err
}
