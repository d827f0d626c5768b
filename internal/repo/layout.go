package repo

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A layout is all that a directory is to hold, by slash-separated path.
type layout struct {
	// dirs starts with ".", and has parents before their children.
	dirs  []string
	files map[string]string
}

// impose makes root hold the layout and nothing else. It keeps what is right already, since
// reading a file costs far less than making one, and never follows a link.
func (l layout) impose(root string) error {
	for _, dir := range l.dirs {
		if err := l.imposeDir(root, dir); err != nil {
			return err
		}
	}
	for name, content := range l.files {
		file := filepath.Join(root, name)
		if holds(file, content) {
			continue
		}
		if err := RemoveAll(file); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (l layout) imposeDir(root, dir string) error {
	full := filepath.Join(root, dir)
	if info, err := os.Lstat(full); err != nil || !info.IsDir() || info.Mode()&0o700 != 0o700 {
		if err := RemoveAll(full); err != nil {
			return err
		}
		return os.Mkdir(full, 0o755)
	}
	entries, err := os.ReadDir(full)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if _, wanted := l.files[name]; err == nil && !wanted && !slices.Contains(l.dirs, name) {
			err = RemoveAll(filepath.Join(root, name))
		}
	}
	return err
}

// holds reports whether a path is a plain, writable file with the content and no other name.
func holds(file, content string) bool {
	var stat unix.Stat_t
	if unix.Lstat(file, &stat) != nil || stat.Mode&(unix.S_IFMT|0o700) != unix.S_IFREG|0o600 || stat.Nlink != 1 || stat.Size != int64(len(content)) {
		return false
	}
	got, err := os.ReadFile(file)
	return err == nil && string(got) == content
}
