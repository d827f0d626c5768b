package repo

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	_ = flag.Set("rapid.checks", "40")
	os.Exit(m.Run())
}

func newRepo(t *testing.T, env ...string) *Repo {
	dir := t.TempDir()
	env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "GIT_CONFIG_NOSYSTEM=1")
	if err := os.WriteFile(filepath.Join(dir, "kept.txt"), []byte("1\n2\n3\n4\n5\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := Init(dir, env, "Test User", "user@example.com", "start"); err != nil {
		t.Fatal(err)
	}
	r := must(Open(dir, env))
	t.Cleanup(r.Close)
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Trees are edited and compared without git's index, so git is the judge of both.
func TestEditAndDiffAgreeWithGit(t *testing.T) {
	r := newRepo(t)
	entries := []Entry{{File, must(r.WriteBlob([]byte("a")))}, {File, must(r.WriteBlob([]byte("b")))}}
	entries = append(entries, Entry{Executable, entries[0].ID}, Entry{Symlink, entries[1].ID})
	anyTree := rapid.Custom(func(t *rapid.T) string {
		path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a.b", "é x", "new\nline"}), 1, 3), func(parts []string) string { return strings.Join(parts, "/") })
		tree := r.EmptyTree()
		for _, file := range rapid.SliceOfN(path, 0, 6).Draw(t, "files") {
			tree = must(r.Edit(tree, map[string]Entry{file: rapid.SampledFrom(entries).Draw(t, "entry")}))
		}
		return tree
	})
	rapid.Check(t, func(t *rapid.T) {
		from, to := anyTree.Draw(t, "from"), anyTree.Draw(t, "to")
		changes := must(r.Diff(from, to))
		want := splitNUL(must(r.git("diff-tree", "-r", "-z", "--name-only", from, to)))
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(Paths(changes)))); diff != "" {
			t.Fatal(diff)
		}
		edits := map[string]Entry{}
		for _, change := range changes {
			edits[change.Path] = change.New
		}
		if got := must(r.Edit(from, edits)); got != to {
			t.Fatalf("applying %q gave %s, want %s", slices.Collect(maps.Keys(edits)), got, to)
		}
	})
	must(r.git("fsck", "--strict"))
}

func TestACheckoutRoundTripsInEitherObjectFormat(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		r := newRepo(t, "GIT_DEFAULT_HASH="+format)
		head, checkout := must(r.Resolve("HEAD")), r.Checkout(t.TempDir())
		must(checkout.Reset(head.Tree, head))
		if log, _, err := r.run(command{dir: checkout.Dir, args: []string{"log", "--format=%s"}}); log != "start" {
			t.Errorf("%s: the checkout's own git sees %q (%v)", format, log, err)
		}
		for _, name := range []string{"new.txt", "spared.txt"} {
			must(0, os.WriteFile(filepath.Join(checkout.Dir, name), nil, 0o644))
		}
		checkout.Spare = []string{"spared.txt"}
		snapshot := must(checkout.Snapshot(head.Tree, ""))
		if got := Paths(must(r.Diff(head.Tree, snapshot.Tree))); !slices.Equal(got, []string{"new.txt"}) {
			t.Errorf("%s: the snapshot adds %q", format, got)
		}
		must(checkout.Reset(r.EmptyTree(), Commit{}))
		if got := must(checkout.Untracked()); !slices.Equal(got, []string{"spared.txt"}) {
			t.Errorf("%s: a reset to nothing leaves %q", format, got)
		}
	}
}

func TestReapply(t *testing.T) {
	r := newRepo(t)
	base := must(r.Resolve("HEAD"))
	holding := func(content string) string {
		return must(r.Edit(base.Tree, map[string]Entry{"kept.txt": {File, must(r.WriteBlob([]byte(content)))}}))
	}
	moved := Commit{Tree: holding("one\n2\n3\n4\n5\n")}
	if tree, conflicts, err := r.Reapply(base, holding("1\n2\n3\n4\nfive\n"), moved); tree != holding("one\n2\n3\n4\nfive\n") || len(conflicts) > 0 {
		t.Errorf("edits to different lines: %s, %q, %v", tree, conflicts, err)
	}
	if _, conflicts, err := r.Reapply(base, holding("uno\n2\n3\n4\n5\n"), moved); !slices.Equal(conflicts, []string{"kept.txt"}) {
		t.Errorf("edits to one line: %q, %v", conflicts, err)
	}
}
