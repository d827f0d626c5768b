package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"bridle/internal/config"
	"bridle/internal/tasklist"
)

// A standing is how a file of the user's checkout relates to the last commit.
type standing int

const (
	// committed is a file that is as the commit has it, or that is in neither.
	committed standing = iota
	untracked
	// edited is a file with staged or unstaged changes.
	edited
)

// standingOf takes every file outside a repository to be committed: there is no work in progress to tell apart.
func (p *Project) standingOf(file string) (standing, error) {
	if p.Repo == nil {
		return committed, nil
	}
	if dirty, err := p.Repo.Uncommitted(file); err != nil || len(dirty) > 0 {
		return edited, err
	}
	head, err := p.Repo.Resolve("HEAD")
	if err != nil {
		return committed, err
	}
	entry, err := p.Repo.Lookup(head.Tree, file)
	if _, missing := os.Lstat(filepath.Join(p.Root, file)); missing == nil && !entry.Exists() {
		return untracked, err
	}
	return committed, err
}

// errUncommitted is why Bridle leaves a file alone.
var errUncommitted = errors.New("it has uncommitted work of yours")

// amendSettings returns bridle.yaml with an amendment, or nil if it has that already. The error says why it
// must stay as it is. Of uncommitted files it amends only an untracked one that Bridle made, and that says so.
func (p *Project) amendSettings(amendment config.Amendment) (content []byte, _ standing, err error) {
	before, err := os.ReadFile(filepath.Join(p.Root, config.FileName))
	if errors.Is(err, fs.ErrNotExist) {
		before, err = []byte(config.Header+"\n"), nil
	}
	if err != nil {
		return nil, 0, err
	}
	if content, err = amendment.Apply(before); err != nil || bytes.Equal(before, content) {
		return nil, 0, err
	}
	state, err := p.standingOf(config.FileName)
	if err == nil && (state == edited || state == untracked && !bytes.HasPrefix(before, []byte(config.Header))) {
		err = errUncommitted
	}
	if err != nil {
		return nil, 0, err
	}
	return content, state, nil
}

// writeInPlace replaces a file of the user's checkout in one step, keeping its mode and any link to it.
func (p *Project) writeInPlace(name string, content []byte) error {
	file := filepath.Join(p.Root, name)
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		file = resolved
	}
	err := os.MkdirAll(filepath.Dir(file), 0o755)
	if err == nil {
		err = renameio.WriteFile(file, content, 0o644, renameio.WithExistingPermissions())
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// holds reports whether the user's checkout has something at a path.
func (p *Project) holds(file string) bool {
	_, err := os.Stat(filepath.Join(p.Root, file))
	return err == nil
}

// document returns a file of the user's checkout with Unix line ends, or nil.
func (p *Project) document(file string) []byte {
	content, _ := tasklist.ReadFile(filepath.Join(p.Root, file)) // what cannot be read is missing
	return unixLines(content)
}

func unixLines(content []byte) []byte {
	if content == nil {
		return nil
	}
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
}

func (p *Project) isLink(file string) bool {
	_, err := os.Readlink(filepath.Join(p.Root, file))
	return err == nil
}
