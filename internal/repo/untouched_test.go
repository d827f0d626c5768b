package repo

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
		if got, want := must(c.Snapshot(tree, "")).Tree, strings.Join(byGit("write-tree"), ""); got != want {
			rt.Fatalf("snapshot: got %s, want %s", got, want)
		}
		must(c.Reset(tree, Commit{}))
		if left := slices.Concat(byGit("diff", "--name-only", "-z"), byGit("clean", "-ffdxn", "-e", "/deps", "-e", "/d/kept")); len(left) > 0 {
			rt.Fatalf("the reset left %q", left)
		}
	})
}

func TestUncommittedAgreesWithGit(t *testing.T) {
	for _, script := range []string{
		":", "echo 6 >>kept.txt", "echo 6 >>kept.txt; git add kept.txt", "rm kept.txt", "git rm -q --cached kept.txt", "chmod +x kept.txt",
		"echo 6 >>kept.txt; git add kept.txt; git show HEAD:kept.txt >kept.txt", "echo >new; git add -N new", "echo >new; git add new; git write-tree",
		"git update-index --split-index; echo 6 >>kept.txt", "git update-index --index-version 4; echo 6 >>kept.txt",
		"mkdir new; echo >new/a; git add new; git commit -qm new; echo 1 >new/a",
		`printf 'a\r\n' >kept.txt; touch -t 203701010000 kept.txt; git commit -qam crlf; echo '*.txt text' >.gitattributes`,
	} {
		r := newRepo(t)
		if result := must(proc.Tool(t.Context(), proc.Spec{Argv: []string{"sh", "-ec", script}, Dir: r.Root, Env: r.env})); result.Code != 0 {
			t.Fatalf("%s: exit %d", script, result.Code)
		}
		got, want := must(r.Uncommitted("kept.txt", "new")), must(r.Uncommitted())
		if unchanged := script == ":"; !slices.Equal(got, want) || unchanged != (len(want) == 0) || unchanged != r.committed([]string{"kept.txt", "new"}) {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestAResetLeavesNothingOfWhatWasDoneToGitsDirectory(t *testing.T) {
	r := newRepo(t)
	head, c, outside := must(r.Resolve("HEAD")), r.Checkout(t.TempDir()), t.TempDir()
	sh := func(script string) string {
		var out strings.Builder
		if result := must(proc.Tool(t.Context(), proc.Spec{Argv: []string{"sh", "-ec", script, outside}, Dir: c.Dir, Env: r.env, Stdout: &out, Stderr: &out})); result.Code != 0 {
			t.Fatalf("%s: %s", script, &out)
		}
		return out.String()
	}
	const describe = `for f in $(find .git | sort); do echo $f $(ls -ld $f | cut -c1-10); [ -d $f -o $f = .git/index ] || cat $f; done`
	must(c.Reset(head.Tree, head))
	want := sh(describe)
	for _, script := range []string{
		"echo >new; git add new; git commit -qm new; git tag t; git checkout -qb other; git config a.b c", "echo exit >.git/hooks/pre-commit",
		"rm -rf .git", `mv .git "$0/git"; ln -s "$0/git" .git`, `mv .git/refs "$0/refs"; ln -s "$0/refs" .git/refs`, `mv .git/HEAD "$0"; ln -s "$0/HEAD" .git`,
		"rm .git/config; mkfifo .git/config", "rm .git/HEAD; mkdir .git/HEAD", "chmod 500 .git/info; chmod 400 .git/config", `ln .git/config "$0/config"`,
	} {
		sh(script)
		before := sh(`ls -R "$0"`)
		must(c.Reset(head.Tree, head))
		if got := sh(`[ ! -f "$0/config" ] || echo changed >>"$0/config"; ` + describe); got != want || sh(`ls -R "$0"`) != before {
			t.Errorf("after %s:\n%s\nwant\n%s", script, got, want)
		}
	}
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

func TestBlobIDsAreGits(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		r := newRepo(t, "GIT_DEFAULT_HASH="+format)
		for _, content := range []string{"", "a\x00b\n"} {
			if got, want := r.blobID([]byte(content)), must(r.WriteBlob([]byte(content))); got != want {
				t.Errorf("%s of %q: got %s, want %s", format, content, got, want)
			}
		}
	}
}

func TestAChangeInAnyLargeDirectoryIsSeen(t *testing.T) {
	r := newRepo(t)
	blob, dirs, files := must(r.WriteBlob([]byte("aa"))), []string{"a/", "b/c/", "b/d/", "e/"}, map[string]Entry{}
	for i := range manyFiles * len(dirs) {
		files[dirs[i%len(dirs)]+strconv.Itoa(i/len(dirs))] = Entry{File, blob}
	}
	tree, c := must(r.Edit(r.EmptyTree(), files)), r.Checkout(t.TempDir())
	for _, dir := range dirs {
		must(c.Reset(tree, Commit{}))
		must(proc.Tool(t.Context(), proc.Spec{Argv: proc.Shell("printf bb >7; : >new"), Dir: filepath.Join(c.Dir, dir)}))
		if modified, untracked := must(c.Modified()), must(c.Untracked()); !slices.Equal(modified, []string{dir + "7"}) || !slices.Equal(untracked, []string{dir + "new"}) {
			t.Errorf("in %s: modified %q, untracked %q", dir, modified, untracked)
		}
	}
}
