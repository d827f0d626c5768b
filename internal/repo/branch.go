package repo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/fault"
)

// CurrentBranch returns the branch of the user's checkout, or "" if its HEAD is detached.
func (r *Repo) CurrentBranch() (string, error) {
	// Reading the file saves a process. A repository that keeps its refs in tables has a placeholder there.
	head, _ := os.ReadFile(filepath.Join(r.GitDir, "HEAD"))
	if name, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); ok && name != ".invalid" {
		return name, nil
	}
	ref, err := r.git("symbolic-ref", "-q", "HEAD")
	if exitCode(err) == 1 {
		return "", nil
	}
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// CheckBranchName rejects a name that git would not take for a branch of this repository.
func (r *Repo) CheckBranchName(name string) error {
	ref := "refs/heads/" + name
	if _, err := r.git("check-ref-format", ref); err != nil || name == "HEAD" || strings.HasPrefix(name, "-") || strings.HasPrefix(name, "refs/") {
		return fault.Input("%q is not a valid branch name", name).Try("use letters, digits, - and /, as in bridle/night")
	}
	branches, err := r.Refs("refs/heads/")
	for _, other := range branches {
		if strings.HasPrefix(other, ref+"/") || strings.HasPrefix(ref, other+"/") {
			return fault.Input("a branch %s cannot exist beside %s", name, strings.TrimPrefix(other, "refs/heads/")).Try("choose another name")
		}
	}
	return err
}

// StartOf returns the revision that a new branch starts from, as git switch would:
// the one remote branch of that name, or else HEAD.
func (r *Repo) StartOf(branch string) (string, error) {
	remotes, err := r.Refs("refs/remotes/*/" + branch)
	if len(remotes) == 1 {
		return strings.TrimPrefix(remotes[0], "refs/remotes/"), err
	}
	return "HEAD", err
}

// Unfinished names a git operation that the user has under way on a branch, in any worktree, or returns "".
func (r *Repo) Unfinished(branch string) string {
	linked, _ := filepath.Glob(filepath.Join(r.CommonDir, "worktrees", "*"))
	for _, dir := range append(linked, r.CommonDir) {
		read := func(name string) string {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			return strings.TrimSpace(string(content))
		}
		switch {
		case slices.Contains([]string{read("rebase-merge/head-name"), read("rebase-apply/head-name")}, "refs/heads/"+branch):
			return "rebase"
		case read("HEAD") != "ref: refs/heads/"+branch:
		case read("MERGE_HEAD") != "":
			return "merge"
		case read("CHERRY_PICK_HEAD") != "":
			return "cherry-pick"
		case read("REVERT_HEAD") != "":
			return "revert"
		}
	}
	return ""
}

// StartBranch makes a branch at HEAD, and switches the user's checkout to it. No file changes.
func (r *Repo) StartBranch(name string) error {
	_, _, err := r.run(command{args: []string{"switch", "--quiet", "--no-track", "--create", name}, guarded: true})
	return err
}
