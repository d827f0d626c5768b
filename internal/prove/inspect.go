package prove

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/evidence"
	"bridle/internal/repo"
	"bridle/internal/secret"
)

// maxFileSize is the largest file that a task may add without may_edit.
const maxFileSize = 10 << 20

// inspect looks at the changed files themselves, before any check is run.
func (q *inquiry) inspect(context.Context) error {
	for _, change := range q.changes {
		protected := change.Path == config.FileName || change.Path == check.GateScript && change.Old.Exists() ||
			evidence.Matches(q.host.Settings.Protect, change.Path)
		if q.permits(change.Path) {
			if protected {
				q.permit(change.Path)
			}
			continue
		}
		if protected {
			q.Protected = append(q.Protected, change.Path)
		}
		what, remedy, err := q.objection(change)
		if err != nil {
			return err
		}
		if what != "" {
			q.object(evidence.Problem{Summary: change.Path + " " + what, Remedy: remedy + " If the task needs it as it is, report that you are blocked: the user can allow it with may_edit."})
		}
	}
	return nil
}

func (q *inquiry) permits(file string) bool {
	// One task's leave to edit a file does not cover another's edit of it.
	if q.members != nil {
		return !slices.ContainsFunc(q.members, func(member *inquiry) bool { return member.changed(file) && !member.permits(file) })
	}
	return evidence.Matches(q.Task.MayEdit, file) || evidence.Matches(q.host.Settings.MayEdit, file)
}

func (q *inquiry) permit(file string) {
	if !slices.Contains(q.Permitted, file) {
		q.Permitted = append(q.Permitted, file)
	}
}

func (q *inquiry) objection(change repo.Change) (what, remedy string, err error) {
	if change.New.Mode == repo.Symlink {
		if q.leavesTree(change.Path) {
			return "is a link that leaves the repository", "Put the content itself in the repository, or link to it with a relative path.", nil
		}
		return "", "", nil
	}
	if !change.New.IsFile() {
		return "", "", nil
	}
	if what, remedy, err = q.unfit(change); what != "" || err != nil || q.isLarge(change.New) {
		return what, remedy, err
	}
	if line := conflictAt(q.content(change.New)); line > 0 && conflictAt(q.content(change.Old)) == 0 && !q.moved(change) {
		return fmt.Sprintf("has conflict markers on line %d", line), "Resolve the conflict and remove the markers.", nil
	}
	return "", "", nil
}

func (q *inquiry) isLarge(file repo.Entry) bool {
	size, _ := q.repo.Size(file.ID) // a file that is not there has none
	return size > maxFileSize
}

// unfit objects to a file that no repository should be given.
func (q *inquiry) unfit(change repo.Change) (what, remedy string, err error) {
	size, err := q.repo.Size(change.New.ID)
	if err != nil {
		return "", "", err
	}
	if size > maxFileSize {
		if q.isLarge(change.Old) {
			return "", "", nil
		}
		return fmt.Sprintf("is %d MB, over the limit of %d MB", size>>20, maxFileSize>>20), "Delete it, or add it to .gitignore.", nil
	}
	content := q.content(change.New)
	for _, found := range append(secret.Find(content), q.host.Masker.Find(content)...) {
		if !q.wasInBase(found.Value) {
			return fmt.Sprintf("holds a secret on line %d (%s)", found.Line, found.Kind), "Remove it, and read it from the environment instead.", nil
		}
	}
	return "", "", nil
}

// wasInBase reports whether a value only moved, or was copied from a file that is committed already.
func (q *inquiry) wasInBase(value string) bool {
	return slices.ContainsFunc(q.changes, func(change repo.Change) bool { return bytes.Contains(q.content(change.Old), []byte(value)) }) ||
		q.repo.Mentions(q.Base.Tree, value)
}

func (q *inquiry) moved(change repo.Change) bool {
	return slices.ContainsFunc(q.changes, func(other repo.Change) bool { return other.Old.ID == change.New.ID })
}

// conflictAt returns the line of the first whole set of conflict markers, or 0.
func conflictAt(content []byte) int {
	start, number, divided := 0, 0, false
	for line := range bytes.Lines(content) {
		number++
		switch line = bytes.TrimRight(line, "\r\n"); {
		case bytes.HasPrefix(line, []byte("<<<<<<< ")):
			start, divided = number, false
		case string(line) == "=======":
			divided = start > 0
		case divided && bytes.HasPrefix(line, []byte(">>>>>>> ")):
			return start
		}
	}
	return 0
}

// leavesTree follows a path through the work's own links, and reports whether it ends up
// outside the tree or inside .git.
func (q *inquiry) leavesTree(link string) bool {
	const maxLinks = 40
	at, rest := ".", strings.Split(link, "/")
	for followed := 0; len(rest) > 0 && followed <= maxLinks; {
		at, rest = path.Join(at, rest[0]), rest[1:]
		if at == ".." || at == ".git" {
			return true
		}
		if entry, _ := q.repo.Lookup(q.Work, at); entry.Mode == repo.Symlink {
			target, _ := q.repo.Read(entry.ID)
			if path.IsAbs(string(target)) {
				return true
			}
			at, rest = path.Dir(at), append(strings.Split(string(target), "/"), rest...)
			followed++
		}
	}
	return false
}
