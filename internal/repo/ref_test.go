package repo

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestGitReadsNotesBesideItsOwn(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		r := newRepo(t, "GIT_DEFAULT_HASH="+format)
		head := must(r.Resolve("HEAD"))
		commits := make([]string, 8)
		for i := range commits {
			commits[i] = must(r.Draft(head.Tree, head, fmt.Sprint(i))).ID
		}
		must(r.git("notes", "--ref", NotesRef, "add", "-m", "git's own", head.ID))
		must(r.git("notes", "--ref", NotesRef, "add", "-m", "to be replaced", commits[0]))
		var writers sync.WaitGroup
		for _, commit := range commits {
			writers.Go(func() {
				if err := r.SetNote(commit, []byte("of "+commit+"\n")); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		for _, commit := range commits {
			if got := string(must(r.Note(commit))); got != "of "+commit {
				t.Errorf("%s: the note of %s is %q", format, commit, got)
			}
		}
		if got := string(must(r.Note(head.ID))); got != "git's own" {
			t.Errorf("%s: the older note is %q", format, got)
		}
		must(r.git("fsck", "--strict"))
	}
}

func TestRefsCanBeChangedAfterAFailureAndAfterPacking(t *testing.T) {
	r := newRepo(t)
	head := must(r.Resolve("HEAD"))
	if err := r.SetRef("refs/bridle/a", head.ID); err != nil {
		t.Fatal(err)
	}
	if err := r.SetRef("refs/bridle/a/b", head.ID); err == nil || !strings.Contains(err.Error(), "refs/bridle/a/b") {
		t.Errorf("a ref under a ref: %v", err)
	}
	if err := r.SetRef("refs/bridle/c", head.ID); err != nil {
		t.Fatal(err)
	}
	must(r.git("gc", "--quiet"))
	if err := r.DeleteRefs("refs/bridle/a", "refs/bridle/none"); err != nil {
		t.Fatal(err)
	}
	if got := must(r.Refs("refs/bridle/")); fmt.Sprint(got) != "[refs/bridle/c]" {
		t.Errorf("the refs are %q", got)
	}
}

func TestADraftNamesNothingThatIsMissing(t *testing.T) {
	r := newRepo(t)
	head, missing := must(r.Resolve("HEAD")), strings.Repeat("1", 40)
	if _, err := r.Draft(missing, head, "no tree"); err == nil {
		t.Error("made a commit of a missing tree")
	}
	if _, err := r.Draft(head.Tree, Commit{ID: missing}, "no parent"); err == nil {
		t.Error("made a commit on a missing parent")
	}
}
