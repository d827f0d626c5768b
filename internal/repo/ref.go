package repo

import (
	"bufio"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// NotesRef holds the receipts.
const NotesRef = "refs/notes/bridle"

// Tip returns the commit at the tip of a branch. Its ID is empty if the branch has none.
func (r *Repo) Tip(branch string) (Commit, error) { return r.Resolve("refs/heads/" + branch) }

// SetRef points a ref at a commit, whatever it held before.
func (r *Repo) SetRef(ref, commit string) error {
	return r.changeRefs("update " + ref + " " + commit + "\n")
}

// changeRefs carries out lines of `git update-ref --stdin` as one transaction.
func (r *Repo) changeRefs(requests string) error {
	return r.guard.marking(func() error {
		return r.refs.ask("start\n"+requests+"commit\n", func(_ string, rest *bufio.Reader) error {
			_, err := rest.ReadString('\n') // git answers the commit only if it has succeeded
			return err
		})
	})
}

// DeleteRefs removes refs. One that does not exist is no error.
func (r *Repo) DeleteRefs(refs ...string) error {
	var requests strings.Builder
	for _, ref := range refs {
		requests.WriteString("delete " + ref + "\n")
	}
	return r.changeRefs(requests.String())
}

// Refs returns the names of the refs under a prefix.
func (r *Repo) Refs(prefix string) ([]string, error) {
	out, err := r.git("for-each-ref", "--format=%(refname)", prefix)
	return strings.Fields(out), err
}

// RefsOn is Refs for those whose commits are on a branch.
func (r *Repo) RefsOn(branch, prefix string) ([]string, error) {
	tip, err := r.Tip(branch)
	if err != nil || tip.ID == "" {
		return nil, err
	}
	out, err := r.git("for-each-ref", "--format=%(refname)", "--merged", tip.ID, prefix)
	return strings.Fields(out), err
}

// Contains reports whether commit is tip or one of its ancestors.
func (r *Repo) Contains(tip, commit string) (bool, error) {
	if tip == "" || commit == "" || tip == commit {
		return tip != "" && tip == commit, nil
	}
	_, err := r.git("merge-base", "--is-ancestor", commit, tip)
	if exitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// Shallow reports whether the repository's history is cut off.
func (r *Repo) Shallow() bool {
	out, _ := r.git("rev-parse", "--is-shallow-repository") // a repository that cannot say fails elsewhere
	return out == "true"
}

// A LogEntry is one commit of a history.
type LogEntry struct {
	Commit
	Subject string
	// Task is the value of the Bridle-Task trailer, and Note the commit's receipt; either may be empty.
	Task, Note string
}

// Log returns the commits of a revision or range, newest first.
func (r *Repo) Log(revisions string) ([]LogEntry, error) {
	const fields = 5
	out, err := r.git("log", "-z", "--no-show-signature", "--no-notes", "--notes="+NotesRef,
		"--format=%H%x00%T%x00%s%x00%(trailers:key=Bridle-Task,valueonly,unfold)%x00%N", "--end-of-options", revisions, "--")
	var entries []LogEntry
	for f := range slices.Chunk(strings.Split(out, "\x00"), fields) {
		if len(f) == fields {
			entries = append(entries, LogEntry{Commit{f[0], f[1]}, f[2], strings.TrimSpace(f[3]), f[4]})
		}
	}
	return entries, err
}

// SetNote attaches a receipt to the commit with this id, replacing any that it has.
func (r *Repo) SetNote(commit string, content []byte) error {
	// Runs on other branches share the ref, and of two notes that are added at once one would fail.
	turn := flock.New(filepath.Join(r.StateDir(), "notes.lock"))
	if err := cmp.Or(os.MkdirAll(r.StateDir(), 0o700), turn.Lock()); err != nil {
		return err
	}
	defer turn.Close()
	notes, err := r.Resolve(NotesRef)
	if err != nil {
		return err
	}
	blob, err := r.WriteBlob(content)
	if err != nil {
		return err
	}
	tree, err := r.Edit(notes.Tree, noteEdits(commit, blob))
	if err != nil {
		return err
	}
	next, err := r.Draft(tree, notes, "Receipt of "+commit)
	if err != nil {
		return err
	}
	return r.changeRefs("update " + NotesRef + " " + next.ID + " " + cmp.Or(notes.ID, strings.Repeat("0", len(next.ID))) + "\n")
}

// noteEdits leaves a commit one note: git reads notes at any depth, and joins those that it finds. One level keeps each tree small.
func noteEdits(commit, blob string) map[string]Entry {
	return map[string]Entry{commit: {}, commit[:2] + "/" + commit[2:]: {File, blob}, commit[:2] + "/" + commit[2:4] + "/" + commit[4:]: {}}
}

// Note returns a commit's receipt, or nil if it has none.
func (r *Repo) Note(commit string) ([]byte, error) {
	out, err := r.git("notes", "--ref", NotesRef, "show", commit)
	if exitCode(err) == 1 {
		return nil, nil
	}
	return []byte(out), err
}
