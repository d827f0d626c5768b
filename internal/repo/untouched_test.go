package repo

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"bridle/internal/proc"
)

func sampleTree(r *Repo) string {
	blob := must(r.WriteBlob([]byte("aa")))
	return must(r.Edit(r.EmptyTree(), map[string]Entry{
		"a": {File, blob}, "d.x": {Executable, blob}, "d/a": {File, blob}, "d/e/a": {File, blob}, "d-e/é": {File, blob}, "d0": {Symlink, blob},
	}))
}

func TestAnUntouchedCheckoutNeedsNoGit(t *testing.T) {
	r := newRepo(t)
	blob := must(r.WriteBlob([]byte("aa")))
	tree := must(r.Edit(sampleTree(r), map[string]Entry{"d0": {}, "z": {File, blob}}))
	c := r.Checkout(t.TempDir())
	c.Spare = []string{"d/deps/"}
	must(c.Reset(tree, Commit{}))
	if err := os.Mkdir(filepath.Join(c.Dir, "d", "deps"), 0o755); err != nil {
		t.Fatal(err)
	}
	r.env = proc.Setenv(r.env, "PATH="+t.TempDir())
	fresh, modified, untracked := must(c.Reset(tree, Commit{})), must(c.Modified()), must(c.Untracked())
	if fresh || len(modified) > 0 || !slices.Equal(untracked, c.Spare) {
		t.Errorf("fresh %t, modified %q, untracked %q", fresh, modified, untracked)
	}
}

// Whatever is done to a checkout, the shortcuts report what git does, and a reset undoes it.
func TestShortcutsAgreeWithGit(t *testing.T) {
	r := newRepo(t)
	tree, c := sampleTree(r), r.Checkout(t.TempDir())
	c.Spare = []string{"deps/", "d/kept"}
	paths := rapid.SampledFrom([]string{"a", "d", "d.x", "d/a", "d/e", "d/e/a", "d/e/new", "d-e/é", "d0", "new", "deps", "d/kept"})
	changes := rapid.SampledFrom([]string{
		`printf bb >"$f"`, `printf aa >"$f"`, `rm -rf "$f"`, `chmod +x "$f"`, `rm -rf "$f"; mkdir "$f"`, `rm -rf "$f"; mkdir "$f"; : >"$f/in"`,
		`rm -rf "$f"; : >"$f"`, `touch -r "$f" ../when; printf bb >"$f"; touch -r ../when "$f"`,
		`rm -rf ../moved; mv "$f" ../moved && ln -s "$(cd ..; pwd)/moved" "$f"`,
	})
	byGit := func(args ...string) []string {
		out, _, err := c.git(args...)
		return splitNUL(must(out, err))
	}
	rapid.Check(t, func(rt *rapid.T) {
		must(c.Reset(tree, Commit{}))
		script := "f=" + paths.Draw(rt, "path") + "; " + changes.Draw(rt, "change")
		must(proc.Tool(t.Context(), proc.Spec{Argv: proc.Shell(script), Dir: c.Dir}))
		if got, want := must(c.Untracked()), byGit("ls-files", "-z", "--others", "--directory"); !slices.Equal(got, want) {
			rt.Fatalf("untracked: got %q, want %q", got, want)
		}
		if got, want := must(c.Modified()), byGit("diff", "--name-only", "-z"); !slices.Equal(got, want) {
			rt.Fatalf("modified: got %q, want %q", got, want)
		}
		must(c.Reset(tree, Commit{}))
		if left := slices.Concat(byGit("diff", "--name-only", "-z"), byGit("clean", "-ffdxn", "-e", "/deps", "-e", "/d/kept")); len(left) > 0 {
			rt.Fatalf("the reset left %q", left)
		}
	})
}

// On a coarse clock, an edit can leave a file with the very times that the index has for it.
func TestAFileAsYoungAsTheIndexIsRead(t *testing.T) {
	r := newRepo(t)
	c := r.Checkout(t.TempDir())
	must(c.Reset(must(r.Resolve("HEAD")).Tree, Commit{}))
	x := c.readIndex()
	entry := &x.entries[0]
	if x.written = entry.time(mtimeField); !c.untouched(x) {
		t.Error("a file with the right content counts as touched")
	}
	other := must(r.Edit(r.EmptyTree(), map[string]Entry{"f": {File, must(r.WriteBlob([]byte("5\n4\n3\n2\n1\n")))}}))
	data := must(r.Read(other))
	if entry.record = entry.record[:statSize] + string(data[len(data)-len(other)/2:]); c.untouched(x) {
		t.Error("a file with other content counts as untouched")
	}
}

func TestAnIndexThatIsCutShortIsLeftToGit(t *testing.T) {
	r := newRepo(t)
	tree, c := sampleTree(r), r.Checkout(t.TempDir())
	must(c.Reset(tree, Commit{}))
	whole := c.readIndex()
	if whole.tree != tree {
		t.Fatalf("the index names the tree %q, want %s", whole.tree, tree)
	}
	for size := must(os.Stat(c.index())).Size() - 1; size >= 0; size-- {
		if err := os.Truncate(c.index(), size); err != nil {
			t.Fatal(err)
		}
		if x := c.readIndex(); x != nil && (!slices.Equal(x.entries, whole.entries) || x.tree != "" && x.tree != tree) {
			t.Fatalf("%d bytes read as %+v", size, x)
		}
	}
}
