package check

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	keepFiles = 1000
	keepBytes = 100 << 20
)

// keep copies the regular files that match globs, or lie in a directory that does.
// Artifacts are a courtesy, so what cannot be kept is only noted in the log.
func keep(dir string, globs []string, at Place) {
	if len(globs) == 0 || at.KeepDir == "" {
		return
	}
	checkout, err := os.OpenRoot(at.Root)
	if err != nil {
		fmt.Fprintf(at.Log, "bridle: keep files: %v\n", err)
		return
	}
	defer checkout.Close()
	base, _ := filepath.Rel(at.Root, dir)
	files, room := keepFiles, int64(keepBytes)
	for _, name := range filesMatching(checkout.FS(), base, globs) {
		info, err := checkout.Lstat(name)
		if err == nil && (files == 0 || info.Size() > room) {
			err = fmt.Errorf("over the limit of %d files and %d MB", keepFiles, keepBytes>>20)
		}
		if err == nil {
			files, room = files-1, room-info.Size()
			err = copyOut(checkout, name, info.Size(), filepath.Join(at.KeepDir, name))
		}
		if err != nil {
			fmt.Fprintf(at.Log, "bridle: keep %q: %v\n", name, err)
		}
	}
}

// filesMatching returns at most one file more than can be kept.
func filesMatching(checkout fs.FS, base string, globs []string) []string {
	var names []string
	seen := map[string]bool{}
	collect := func(name string, entry fs.DirEntry) error {
		if entry.Type().IsRegular() && !seen[name] && len(names) <= keepFiles {
			seen[name] = true
			names = append(names, name)
		}
		return nil
	}
	for _, glob := range globs {
		glob = path.Join(escapeGlob(base), glob)
		for _, pattern := range []string{glob, glob + "/**"} {
			_ = doublestar.GlobWalk(checkout, pattern, collect, doublestar.WithNoFollow())
		}
	}
	return names
}

func copyOut(checkout *os.Root, name string, size int64, target string) error {
	from, err := checkout.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(to, from, size); err != nil {
		to.Close()
		return err
	}
	return to.Close()
}
