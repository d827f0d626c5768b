package repo

import (
	"errors"
	"os"
	"path/filepath"
)

// Peek returns the tree that the checkout holds now. Unlike a snapshot, it leaves no trace:
// [Checkout.Modified] still compares with the tree that was loaded. What git cannot add is left out.
func (c *Checkout) Peek() (tree string, err error) {
	twin := c.twin()
	index, err := os.Stat(c.index())
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(c.index())
	if err = errors.Join(err, twin.prepare()); err != nil {
		return "", err
	}
	// Git trusts cached file times only if they are older than the index, so the copy keeps its age.
	if err := errors.Join(os.WriteFile(twin.index(), content, 0o600), os.Chtimes(twin.index(), index.ModTime(), index.ModTime())); err != nil {
		return "", err
	}
	_, _, _ = twin.git("add", "-A", "--ignore-errors")
	tree, _, err = twin.git("write-tree")
	return tree, err
}

// PutBack makes the checkout hold a tree that [Checkout.Peek] saw earlier, and returns the paths that had changed since.
func (c *Checkout) PutBack(tree string) (undone []string, err error) {
	now, err := c.Peek()
	if err != nil || now == tree {
		return nil, err
	}
	changes, err := c.repo.Diff(tree, now)
	if err != nil {
		return nil, err
	}
	return Paths(changes), c.twin().Restore(tree)
}

// twin is the same directory under an index of its own.
func (c *Checkout) twin() *Checkout {
	return &Checkout{Dir: c.Dir, Spare: c.Spare, repo: c.repo, state: filepath.Join(c.state, "peek")}
}
