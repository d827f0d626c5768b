package repo

import (
	"os"
	"path/filepath"
	"strings"
)

// A Snapshot is the tree that git would commit from a checkout, and what could not go into it.
type Snapshot struct {
	Tree string
	// Nested lists repositories that were made inside the checkout. Tree has their files as plain files.
	Nested []string
	// Submodules lists the submodules that were edited. Their work is kept in each one's own repository.
	Submodules []string
}

// Snapshot reads the checkout, which was last reset to the tree from. Edits inside
// submodules are kept there under keepRef.
func (c *Checkout) Snapshot(from, keepRef string) (Snapshot, error) {
	var s Snapshot
	if err := c.prepare(); err != nil {
		return s, err
	}
	before := c.readIndex()
	_, warnings, err := c.git("add", "-A")
	if err != nil || strings.Contains(warnings, "embedded git repository") {
		if s.Nested, err = c.addWithoutNested(from); err != nil {
			return s, err
		}
	}
	if s.Tree, err = c.writeTree(before); err != nil {
		return s, err
	}
	return s, c.snapshotSubmodules(&s, from, keepRef)
}

// writeTree returns the tree of the index. A small change from an index whose tree is known takes no process.
func (c *Checkout) writeTree(before *index) (string, error) {
	if after := c.indexAfter(before); after != nil {
		return after.tree, nil
	}
	tree, _, err := c.git("write-tree")
	return tree, err
}

func (c *Checkout) addWithoutNested(from string) (nested []string, err error) {
	grantOwner(c.Dir)
	if _, _, err := c.git("read-tree", from); err != nil {
		return nil, err
	}
	for found := true; found; {
		out, _, err := c.git("ls-files", "-z", "--others", "--exclude-standard")
		if err != nil {
			return nil, err
		}
		found = false
		for _, path := range splitNUL(out) {
			gitDir := filepath.Join(c.Dir, path, ".git")
			if _, err := os.Lstat(gitDir); err == nil && strings.HasSuffix(path, "/") {
				if err := RemoveAll(gitDir); err != nil {
					return nil, err
				}
				nested, found = append(nested, strings.TrimSuffix(path, "/")), true
			}
		}
	}
	_, _, err = c.git("add", "-A")
	return nested, err
}

// Modified returns the tracked files whose content or mode differs from what the checkout was reset to.
func (c *Checkout) Modified() ([]string, error) {
	if c.untouched(c.readIndex()) {
		return nil, nil
	}
	out, _, err := c.git("diff", "--name-only", "-z", "--no-ext-diff", "--no-textconv", "--ignore-submodules=untracked")
	return splitNUL(out), err
}

// Restore undoes changes to tracked files, and leaves all else.
func (c *Checkout) Restore(tree string) error {
	_, _, err := c.git("read-tree", "--reset", "-u", tree)
	return err
}

// SnapshotTracked returns the tree of the tracked files as they now are.
func (c *Checkout) SnapshotTracked() (string, error) {
	if _, _, err := c.git("add", "-u"); err != nil {
		return "", err
	}
	tree, _, err := c.git("write-tree")
	return tree, err
}

// Extras returns what the checkout holds beyond its tree: each path that an ignore rule
// matches, which may be a directory, and each other file.
func (c *Checkout) Extras() (ignored, plain []string, err error) {
	out, _, err := c.git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all")
	for _, record := range splitNUL(out) {
		if path, ok := strings.CutPrefix(record, "!! "); ok {
			ignored = append(ignored, path)
		} else if path, ok := strings.CutPrefix(record, "?? "); ok {
			plain = append(plain, path)
		}
	}
	return ignored, plain, err
}

// Untracked returns what the checkout holds beyond its tree, ignored or not. A directory
// with no tracked file in it is one entry.
func (c *Checkout) Untracked() ([]string, error) {
	if spared, only := c.onlySpare(c.readIndex()); only {
		return spared, nil
	}
	out, _, err := c.git("ls-files", "-z", "--others", "--directory")
	return splitNUL(out), err
}
