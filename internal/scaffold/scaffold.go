// Package scaffold adds Bridle's files to a project: its settings, the kit and skills.
//
// It only ever creates files. One that exists is kept as it is, and nothing is staged or committed.
package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"bridle/internal/fault"
	"bridle/internal/kit"
)

// Written says what became of some files.
type Written struct {
	Created []string `json:"created"`
	// Kept lists those that existed.
	Kept []string `json:"kept"`
}

// Add creates those of some files that root lacks.
func Add(root string, files []kit.File) (Written, error) { return write(root, files, false) }

func write(root string, files []kit.File, dryRun bool) (Written, error) {
	w := Written{Created: []string{}, Kept: []string{}}
	for _, file := range files {
		target := filepath.Join(root, filepath.FromSlash(file.Path))
		_, err := os.Lstat(target)
		if errors.Is(err, fs.ErrNotExist) {
			if err = nil; !dryRun {
				err = create(target, file)
			}
			if err == nil {
				w.Created = append(w.Created, file.Path)
				continue
			}
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return w, fault.Refuse("create %s: %w", file.Path, err).Try("clear the way, and run the same command")
		}
		w.Kept = append(w.Kept, file.Path)
	}
	return w, nil
}

// create leaves no half-written file, which a later run would keep.
func create(target string, file kit.File) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return errors.New(err.Error()) // "file exists" is about a folder here, and must not pass for the target
	}
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	opened, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = opened.Write(file.Content)
	if err = errors.Join(err, opened.Close()); err != nil {
		os.Remove(target)
	}
	return err
}
