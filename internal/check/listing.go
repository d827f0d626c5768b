package check

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// listings holds a [listing] for each of Python's directories. They are searched before every process,
// and can have thousands of entries.
var listings sync.Map

// A listing is the entries that a directory had while it was as info describes it.
type listing struct {
	info    fs.FileInfo
	entries []fs.DirEntry
}

// settled is the age from which a directory's next change is sure to show in its time, however coarse the clock.
const settled = 3 * time.Second

// listDir is [os.ReadDir], and reads a directory again only if it may have changed. The caller must not change the result.
func listDir(dir string) []fs.DirEntry {
	info, err := os.Stat(dir)
	if err != nil {
		return nil
	}
	stored, _ := listings.Load(dir)
	if old, ok := stored.(listing); ok && os.SameFile(old.info, info) && old.info.ModTime().Equal(info.ModTime()) {
		return old.entries
	}
	keep := time.Since(info.ModTime()) > settled
	entries, err := os.ReadDir(dir)
	if err == nil && keep {
		listings.Store(dir, listing{info, entries})
	}
	return entries
}

// under returns the paths in each of dirs whose names have the prefix and the suffix.
func under(dirs []string, prefix, suffix string) (paths []string) {
	for _, dir := range dirs {
		for _, entry := range listDir(dir) {
			if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}
