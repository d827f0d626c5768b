package repo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"bridle/internal/text"
)

// A submodule is filled from the user's own copy of it, so nothing is fetched.
type submodule struct {
	path string
	// checkout is nil if the user has not checked the submodule out, or lacks the pinned commit.
	checkout *Checkout
	pinned   Commit
	entry    Entry
}

func (c *Checkout) eachSubmodule(tree string, visit func(submodule) error) error {
	if list, err := c.repo.Lookup(tree, ".gitmodules"); err != nil || !list.Exists() {
		return err
	}
	out, _ := c.repo.git("config", "-z", "--blob", tree+":.gitmodules", "--get-regexp", `^submodule\..*\.path$`) // exits 1 for none
	for _, record := range splitNUL(out) {
		_, path, _ := strings.Cut(record, "\n")
		entry, err := c.repo.Lookup(tree, path)
		if err == nil && entry.Mode == Submodule {
			err = c.visitSubmodule(submodule{path: path, entry: entry}, visit)
		}
		if err != nil {
			return fmt.Errorf("submodule %s: %w", path, err)
		}
	}
	return nil
}

func (c *Checkout) visitSubmodule(sub submodule, visit func(submodule) error) error {
	root := filepath.Join(c.repo.Root, sub.path)
	if _, err := os.Lstat(filepath.Join(root, ".git")); err != nil {
		return visit(sub)
	}
	inner, err := Open(root, c.repo.env)
	if err != nil {
		return err
	}
	defer inner.Close()
	if sub.pinned, err = inner.Resolve(sub.entry.ID); err != nil {
		return err
	}
	if sub.pinned.ID != "" {
		state := filepath.Join(c.state, text.Digest(sub.path))
		sub.checkout = &Checkout{Dir: filepath.Join(c.Dir, sub.path), repo: inner, state: state}
	}
	return visit(sub)
}

func (c *Checkout) fillSubmodules(tree string) error {
	return c.eachSubmodule(tree, func(sub submodule) error {
		if sub.checkout != nil {
			_, err := sub.checkout.Reset(sub.pinned.Tree, sub.pinned)
			return err
		}
		dir := filepath.Join(c.Dir, sub.path)
		if err := RemoveAll(dir); err != nil {
			return err
		}
		return os.MkdirAll(dir, 0o755)
	})
}

func (c *Checkout) snapshotSubmodules(s *Snapshot, from, keepRef string) error {
	return c.eachSubmodule(from, func(sub submodule) error {
		now, err := c.repo.Lookup(s.Tree, sub.path)
		if err != nil || now.Mode != Submodule {
			return err
		}
		edited, err := sub.keepEdits(filepath.Join(c.Dir, sub.path), keepRef)
		if err != nil || !edited && now == sub.entry {
			return err
		}
		s.Submodules = append(s.Submodules, sub.path)
		s.Tree, err = c.repo.Edit(s.Tree, map[string]Entry{sub.path: sub.entry})
		return err
	})
}

func (sub submodule) keepEdits(dir, keepRef string) (edited bool, err error) {
	if sub.checkout == nil {
		files, _ := os.ReadDir(dir)
		return len(files) > 0, nil
	}
	inner, err := sub.checkout.Snapshot(sub.pinned.Tree, keepRef)
	if err != nil || inner.Tree == sub.pinned.Tree {
		return len(inner.Submodules) > 0, err
	}
	kept, err := sub.checkout.repo.Draft(inner.Tree, sub.pinned, "Edits that an agent made inside this submodule")
	if err != nil {
		return true, err
	}
	return true, sub.checkout.repo.SetRef(keepRef, kept.ID)
}
