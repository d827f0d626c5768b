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

// However a checkout got from one tree to the next, it ends as one that was made from nothing.
func TestAResetInStepsEndsAsAFreshOne(t *testing.T) {
	r := newRepo(t)
	first, c := sampleTree(r), r.Checkout(t.TempDir())
	paths := rapid.SampledFrom([]string{"a", "d", "d.x", "d/a", "d/e/new", "d0", "d0/in", "n/e/w", "-s", "*", ":x"})
	entries := []Entry{{}}
	for _, content := range []string{"aa", "bb", "a\nb\n"} {
		blob := must(r.WriteBlob([]byte(content)))
		entries = append(entries, Entry{File, blob}, Entry{Executable, blob})
	}
	litter := rapid.SampledFrom([]string{":", ":", "mkdir -p n/e/w/in", ": >n", "ln -s .. n", "printf cc >d-e/é", ": >d/e/new", `rm -rf ../moved; mv d ../moved; ln -s ../moved d`})
	describe := func(c *Checkout) string {
		var out strings.Builder
		const script = `find . -name .git -prune -o -print | sort | while read -r f; do echo "$f $(ls -ld "$f" | cut -c1-4)"; [ ! -f "$f" ] || cat "$f"; done; git ls-files -s`
		must(proc.Tool(t.Context(), proc.Spec{Argv: proc.Shell(script), Dir: c.Dir, Env: r.env, Stdout: &out}))
		return out.String()
	}
	rapid.Check(t, func(rt *rapid.T) {
		tree := first
		must(c.Reset(tree, Commit{}))
		for range 2 {
			must(proc.Tool(t.Context(), proc.Spec{Argv: proc.Shell(litter.Draw(rt, "litter")), Dir: c.Dir}))
			tree = must(r.Edit(tree, map[string]Entry{paths.Draw(rt, "path"): rapid.SampledFrom(entries).Draw(rt, "entry")}))
			if must(c.Reset(tree, Commit{})) {
				rt.Fatal("the checkout was made anew")
			}
		}
		fresh := r.Checkout(t.TempDir())
		must(fresh.Reset(tree, Commit{}))
		if got, want := describe(c), describe(fresh); got != want || c.readIndex().tree != tree {
			rt.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestOnlyPlainWritesAreDoneInAStep(t *testing.T) {
	r := newRepo(t)
	tree, c, blob := sampleTree(r), r.Checkout(t.TempDir()), must(r.WriteBlob([]byte("* eol=crlf\n")))
	for file, test := range map[string]struct {
		entry Entry
		steps bool
	}{
		"a": {Entry{File, blob}, true}, "new/a": {Entry{Executable, blob}, true},
		"d/a": {Entry{}, false}, "d0": {Entry{File, blob}, false}, "link": {Entry{Symlink, blob}, false}, "d/.gitattributes": {Entry{File, blob}, false},
	} {
		must(c.Reset(tree, Commit{}))
		if stepped := c.step(c.readIndex(), must(r.Edit(tree, map[string]Entry{file: test.entry}))) != nil; stepped != test.steps {
			t.Errorf("%s: stepped %t", file, stepped)
		}
	}
}

func TestAResetBringsBackADirectoryThatWasSwappedForALink(t *testing.T) {
	r := newRepo(t)
	tree, c := sampleTree(r), r.Checkout(t.TempDir())
	must(c.Reset(tree, Commit{}))
	must(proc.Tool(t.Context(), proc.Spec{Argv: proc.Shell("mv d ../moved; ln -s ../moved d"), Dir: c.Dir}))
	must(c.Reset(tree, Commit{}))
	if info, err := os.Lstat(filepath.Join(c.Dir, "d")); err != nil || !info.IsDir() || len(must(c.Modified())) > 0 {
		t.Errorf("d is not back: %v", err)
	}
}

// besideStrayAttributes calls try with a checkout of tree in which a process has asked for CRLF, at the root and then in d.
func besideStrayAttributes(t *testing.T, r *Repo, tree string, try func(c *Checkout, stray string)) {
	c := r.Checkout(t.TempDir())
	for _, stray := range []string{".gitattributes", "d/.gitattributes"} {
		must(c.Reset(tree, Commit{}))
		must(proc.Tool(t.Context(), proc.Spec{Argv: proc.Shell("mkdir -p d; echo '*.txt text eol=crlf' >" + stray), Dir: c.Dir}))
		try(c, stray)
	}
}

func TestAResetWritesFilesByTheTreesAttributes(t *testing.T) {
	r := newRepo(t)
	file := func(content string) Entry { return Entry{File, must(r.WriteBlob([]byte(content)))} }
	first := must(r.Edit(r.EmptyTree(), map[string]Entry{".gitattributes": file("*.txt text eol=lf\n")}))
	besideStrayAttributes(t, r, first, func(c *Checkout, stray string) {
		must(c.Reset(must(r.Edit(first, map[string]Entry{"d/a.txt": file("a\n")})), Commit{}))
		if got := string(must(os.ReadFile(filepath.Join(c.Dir, "d", "a.txt")))); got != "a\n" {
			t.Errorf("after an edit to %s, the file holds %q", stray, got)
		}
	})
}

func TestAnApproachWritesNothingByStrayAttributes(t *testing.T) {
	r := newRepo(t)
	first := sampleTree(r)
	next := must(r.Edit(first, map[string]Entry{"d/new.txt": {File, must(r.WriteBlob([]byte("a\n")))}}))
	besideStrayAttributes(t, r, first, func(c *Checkout, stray string) {
		c.Approach(next)
		if got, _ := os.ReadFile(filepath.Join(c.Dir, "d", "new.txt")); strings.Contains(string(got), "\r") {
			t.Errorf("beside %s, the file holds %q", stray, got)
		}
	})
}
