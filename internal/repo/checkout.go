package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Checkout is a directory of files that Bridle fills from a tree and reads back into one.
//
// Bridle does both with the user's git directory, for its filter and line-ending settings, and an
// index of its own beside Dir. The .git inside Dir is only for whoever works there, and is never read.
type Checkout struct {
	Dir string
	// Spare lists the paths that cleaning leaves alone and snapshots leave out.
	Spare []string

	repo *Repo
	// state is a directory outside Dir that holds the index.
	state string
	// known is the tree of the index with that checksum. Git notes it in the index only after it has visited every entry.
	known struct{ checksum, tree string }
}

// litter is left out of snapshots even where the project forgets to ignore it.
const litter = "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n"

// Checkout returns the checkout that lives under a directory. Nothing is made until it is reset.
func (r *Repo) Checkout(under string) *Checkout {
	// Some tools take the project's name from its directory's.
	return &Checkout{Dir: filepath.Join(under, filepath.Base(r.Root)), repo: r, state: filepath.Join(under, ".bridle-state")}
}

func (c *Checkout) index() string    { return filepath.Join(c.state, "index") }
func (c *Checkout) excludes() string { return filepath.Join(c.state, "excludes") }

func (c *Checkout) git(args ...string) (stdout, stderr string, err error) {
	var settings []string
	for _, s := range []string{
		"core.bare=false", "core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.untrackedCache=false",
		"core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default", "core.fileMode=true", "core.symlinks=true",
		"index.version=2", "index.skipHash=false", "core.safecrlf=false", "diff.autoRefreshIndex=true", "submodule.recurse=false", "core.excludesFile=" + c.excludes(),
	} {
		settings = append(settings, "-c", s)
	}
	env := []string{"GIT_DIR=" + c.repo.GitDir, "GIT_WORK_TREE=" + c.Dir, "GIT_INDEX_FILE=" + c.index()}
	return c.repo.run(command{dir: c.Dir, env: env, args: append(settings, args...), awaited: true})
}

// Reset makes the checkout hold exactly a tree, apart from Spare, with a new .git whose HEAD is head.
// It reports whether it had to start from nothing, in which case Spare is gone too.
func (c *Checkout) Reset(tree string, head Commit) (fresh bool, err error) {
	if _, err := os.Stat(c.Dir); err == nil && c.reset(tree, head) == nil {
		return false, nil
	}
	// Whatever was done to the checkout, starting again mends it.
	if err := errors.Join(RemoveAll(c.Dir), RemoveAll(c.state)); err != nil {
		return true, err
	}
	return true, c.reset(tree, head)
}

func (c *Checkout) reset(tree string, head Commit) error {
	if err := c.prepare(); err != nil {
		return err
	}
	// Cleaning comes first: git would write files by stray attributes, and take those behind a stray link for the tree's own.
	x := c.readIndex()
	if x != nil {
		if err := c.clean(x); err != nil {
			return err
		}
	}
	if !c.untouched(c.step(x, tree)) {
		if err := c.Restore(tree); err != nil {
			return err
		}
		if err := c.clean(c.readIndex()); err != nil {
			return err
		}
	}
	if err := c.fillSubmodules(tree); err != nil {
		return err
	}
	return c.setHead(head)
}

// Approach does early what it quickly can of a reset to a tree. The reset still looks at every file.
func (c *Checkout) Approach(tree string) { c.step(c.readIndex(), tree) }

// step brings the index to a tree, if that only takes writing a few plain files, and returns it then, or else nil.
// It looks at no other file. [Checkout.Restore] looks at them all, one at a time, which is slow in a large checkout.
func (c *Checkout) step(before *index, tree string) *index {
	if before == nil || before.tree == "" {
		return nil
	}
	changes, err := c.repo.Diff(before.tree, tree)
	// Attributes must be in place before the files that they rule, and on macOS a deletion can take a new file of another case.
	intricate := func(change Change) bool {
		return !change.New.IsFile() || change.Old.Exists() && !change.Old.IsFile() || isAttributes(change.Path)
	}
	if err != nil || len(changes) > fewEdits || slices.ContainsFunc(changes, intricate) {
		return nil
	}
	if len(changes) == 0 {
		return before
	}
	// Here git goes by the attributes on disk, and not by the index's.
	if attributes := before.only(isAttributes); !c.untouched(attributes) || c.hasStrayAttributes(attributes, changes) {
		return nil
	}
	if _, _, err := c.git(append([]string{"restore", "--staged", "--worktree", "--source=" + tree, "--"}, Paths(changes)...)...); err != nil {
		return nil
	}
	if after := c.indexAfter(before); after != nil && after.tree == tree {
		return after
	}
	return nil
}

func isAttributes(file string) bool { return path.Base(file) == ".gitattributes" }

// hasStrayAttributes reports whether attributes that are not tracked could rule a changed file.
func (c *Checkout) hasStrayAttributes(tracked *index, changes []Change) bool {
	for _, change := range changes {
		for dir := change.Path; dir != "."; {
			dir = path.Dir(dir)
			file := path.Join(dir, ".gitattributes")
			_, err := os.Lstat(filepath.Join(c.Dir, file))
			if err == nil && !slices.ContainsFunc(tracked.entries, func(e indexEntry) bool { return e.path == file }) {
				return true
			}
		}
	}
	return false
}

func (c *Checkout) clean(x *index) error {
	if _, only := c.onlySpare(x); only {
		return nil
	}
	args := []string{"clean", "-ffdxq"}
	for _, path := range c.Spare {
		args = append(args, "-e", ignorePattern(path))
	}
	_, _, err := c.git(args...)
	return err
}

func (c *Checkout) prepare() error {
	if err := errors.Join(os.MkdirAll(c.Dir, 0o755), os.MkdirAll(c.state, 0o700), os.RemoveAll(c.index()+".lock")); err != nil {
		return err
	}
	rules := c.repo.userExcludes() + litter
	for _, path := range c.Spare {
		rules += ignorePattern(path) + "\n"
	}
	if old, err := os.ReadFile(c.excludes()); err == nil && string(old) == rules {
		return nil
	}
	return os.WriteFile(c.excludes(), []byte(rules), 0o600)
}

func ignorePattern(path string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	return "/" + escape.Replace(strings.TrimSuffix(path, "/"))
}

// setHead gives the checkout a .git that is as good as new, borrows the user's objects and has no remote.
// Files that differ from head show there as staged.
func (c *Checkout) setHead(head Commit) error {
	dir := filepath.Join(c.Dir, ".git")
	files := map[string]string{
		"HEAD":                    "ref: refs/heads/work\n",
		"config":                  c.repo.checkoutConfig(),
		"packed-refs":             c.repo.tags(),
		"objects/info/alternates": filepath.Join(c.repo.CommonDir, "objects") + "\n",
	}
	if head.ID != "" {
		files["refs/heads/work"] = head.ID + "\n"
	}
	for name, source := range map[string]string{
		"info/exclude":    c.excludes(),
		"info/attributes": filepath.Join(c.repo.CommonDir, "info", "attributes"),
		"shallow":         filepath.Join(c.repo.CommonDir, "shallow"),
	} {
		if content, err := os.ReadFile(source); err == nil {
			files[name] = string(content)
		}
	}
	if err := (layout{[]string{".", "hooks", "info", "objects", "objects/info", "refs", "refs/heads"}, files}).impose(dir); err != nil {
		return err
	}
	return copyIndex(c.index(), filepath.Join(dir, "index"))
}

// checkoutConfig passes on the repository's identity, filter and line-ending settings.
func (r *Repo) checkoutConfig() string {
	config := "[core]\nrepositoryformatversion = 0\n"
	if r.objectFormat != "sha1" {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = " + r.objectFormat + "\n"
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, s := range r.config() {
		section, rest, _ := strings.Cut(s.key, ".")
		if s.key != "user.name" && s.key != "user.email" && s.key != "core.autocrlf" && s.key != "core.eol" && section != "filter" {
			continue
		}
		if dot := strings.LastIndex(rest, "."); dot >= 0 {
			section, rest = section+` "`+quote.Replace(rest[:dot])+`"`, rest[dot+1:]
		}
		config += fmt.Sprintf("[%s]\n%s = \"%s\"\n", section, rest, quote.Replace(s.value))
	}
	return config + "[commit]\ngpgsign = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsmonitor = false\n"
}

// RemoveAll removes a directory even if parts of it were made read-only, as module caches are.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	grantOwner(dir)
	return os.RemoveAll(dir)
}

func grantOwner(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if info, statErr := os.Lstat(path); statErr == nil && info.IsDir() {
			_ = os.Chmod(path, info.Mode()|0o700)
		} else if statErr == nil && info.Mode().IsRegular() && info.Mode()&0o400 == 0 {
			_ = os.Chmod(path, info.Mode()|0o400)
		}
		return nil
	})
}
