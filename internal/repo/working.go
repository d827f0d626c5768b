package repo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// withIndex runs git in the user's checkout with an index that is thrown away afterwards.
func (r *Repo) withIndex(do func(index string, git func(command) (string, error)) error) error {
	if err := os.MkdirAll(r.StateDir(), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(r.StateDir(), "index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	index, excludes := filepath.Join(dir, "index"), filepath.Join(dir, "excludes")
	if err := os.WriteFile(excludes, []byte(r.userExcludes()+litter), 0o600); err != nil {
		return err
	}
	return do(index, func(c command) (string, error) {
		c.args = append([]string{"-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "core.excludesFile=" + excludes}, c.args...)
		c.env = []string{"GIT_INDEX_FILE=" + index}
		out, _, err := r.run(c)
		return out, err
	})
}

// WorkingTree returns the tree of the user's checkout as it is now, with untracked files and
// without ignored ones. It changes neither the files nor the index.
func (r *Repo) WorkingTree() (tree string, err error) {
	err = r.withIndex(func(index string, git func(command) (string, error)) error {
		if err := copyIndex(filepath.Join(r.GitDir, "index"), index); err != nil {
			return err
		}
		// Git exits 1 after passing over what it cannot add, such as a nested repository with no commit.
		if _, err := git(command{args: []string{"add", "-A", "--ignore-errors"}}); err != nil && exitCode(err) != 1 {
			return err
		}
		tree, err = git(command{args: []string{"write-tree"}})
		return err
	})
	return tree, err
}

// copyIndex keeps the index's age, since git trusts cached file times only if they are older.
func copyIndex(from, to string) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// Ignored returns what git ignores in the user's checkout. A wholly ignored directory is one entry, ending in a slash.
func (r *Repo) Ignored() ([]string, error) {
	out, err := r.git("status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal")
	var paths []string
	for _, record := range splitNUL(out) {
		if path, ignored := strings.CutPrefix(record, "!! "); ignored {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Staged returns the paths that have staged changes.
func (r *Repo) Staged() ([]string, error) {
	states, err := r.status(r.Root, "--untracked-files=no")
	var staged []string
	for _, state := range states {
		if state.staged {
			staged = append(staged, state.path)
		}
	}
	return staged, err
}

// Stage puts the new side of changes into the user's index, and leaves the files alone.
// A commit that has those entries can then be fast-forwarded to, whatever else the files hold.
func (r *Repo) Stage(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	_, _, err := r.run(command{args: []string{"update-index", "-z", "--index-info"}, stdin: indexInfo(changes), guarded: true})
	if err != nil {
		return &InTheWayError{err.Error()}
	}
	_, _ = r.git("update-index", "-q", "--refresh") // it only saves git from reading the files again
	return nil
}

// indexInfo lists removals first, so that a file and a directory can change places.
func indexInfo(changes []Change) *strings.Reader {
	var removed, added strings.Builder
	for _, change := range changes {
		if change.New.Exists() {
			fmt.Fprintf(&added, "%s %s\t%s\x00", change.New.Mode, change.New.ID, change.Path)
		} else {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", change.Old.ID, change.Path)
		}
	}
	return strings.NewReader(removed.String() + added.String())
}

// Overwrite makes the user's files as the new side of changes has them, and leaves the index alone.
// The caller has to know that they hold nothing that is not kept elsewhere.
func (r *Repo) Overwrite(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	for _, change := range changes {
		if !change.New.Exists() {
			if err := os.Remove(filepath.Join(r.Root, change.Path)); err != nil {
				return err
			}
		}
	}
	return r.withIndex(func(_ string, git func(command) (string, error)) error {
		if _, err := git(command{args: []string{"update-index", "-z", "--index-info"}, stdin: indexInfo(changes)}); err != nil {
			return err
		}
		_, err := git(command{args: []string{"checkout-index", "--force", "--all"}})
		return err
	})
}

// Leaf is [Repo.Lookup] with a directory taken for nothing, as in a [Change].
func (r *Repo) Leaf(tree, file string) (Entry, error) {
	entry, err := r.Lookup(tree, file)
	return entry.leaf(), err
}
