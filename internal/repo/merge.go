package repo

import (
	"os"
	"strings"
)

// Merge returns the tree of two commits together. Where they conflict, it holds conflict markers in the listed files.
func (r *Repo) Merge(ours, theirs Commit) (tree string, conflicts []string, err error) {
	out, err := r.git("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours.ID, theirs.ID)
	fields := splitNUL(out)
	switch {
	case len(fields) == 0 || err != nil && exitCode(err) != 1:
		return "", nil, err
	case err != nil && len(fields) == 1:
		return fields[0], []string{"a renamed directory"}, nil
	}
	return fields[0], fields[1:], nil
}

// CommitMerge is [Repo.Commit] with two parents.
func (r *Repo) CommitMerge(tree string, ours, theirs Commit, message string) (Commit, error) {
	return r.commitTree(tree, message, ours, theirs)
}

// Worktree returns the branch of the linked worktree at dir, which is "" for a detached one.
// It reports false if git lists no worktree of this repository there.
func (r *Repo) Worktree(dir string) (branch string, listed bool, err error) {
	wanted, err := os.Stat(dir)
	if err != nil {
		return "", false, err
	}
	out, err := r.git("worktree", "list", "--porcelain", "-z")
	here := false
	for _, field := range splitNUL(out) {
		if path, ok := strings.CutPrefix(field, "worktree "); ok {
			info, _ := os.Stat(path) // one that is gone is not this one
			here = os.SameFile(info, wanted)
			listed = listed || here
		} else if name, ok := strings.CutPrefix(field, "branch refs/heads/"); ok && here {
			branch = name
		} else if here && strings.HasPrefix(field, "prunable") {
			return "", false, err
		}
	}
	return branch, listed, err
}

// Dirty returns the changed and untracked paths of one of the repository's checkouts.
func (r *Repo) Dirty(dir string) ([]string, error) {
	states, err := r.status(dir, "--untracked-files=normal")
	var paths []string
	for _, state := range states {
		paths = append(paths, state.path)
	}
	return paths, err
}
