package site

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/repo"
)

// maxLooseOutputs is how many unignored files a directory of setup's may have before it is
// taken for a folder of dependencies, and left out of snapshots whole.
const maxLooseOutputs = 200

// survey records what setup has made. A directory counts whole only if it is ignored or
// crowded, since an agent may put its own files beside setup's.
func (s *Site) survey() (built, error) {
	ignored, plain, err := s.Extras()
	if err != nil {
		return built{}, err
	}
	tops, err := s.Untracked()
	made := built{Outputs: ignored, Stamps: map[string]string{}}
	for _, top := range tops {
		inside := slices.DeleteFunc(slices.Clone(plain), func(file string) bool { return !within(file, top) })
		if len(inside) > maxLooseOutputs {
			made.Outputs = append(made.Outputs, top)
			continue
		}
		for _, file := range inside {
			made.Outputs, made.Stamps[file] = append(made.Outputs, file), s.stamp(file)
		}
		_ = fs.WalkDir(os.DirFS(s.Dir), strings.TrimSuffix(top, "/"), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || slices.Contains(ignored, path+"/") {
				return fs.SkipDir
			} else if entry.IsDir() {
				made.Dirs = append(made.Dirs, path)
			}
			return nil
		})
	}
	return made, err
}

// within reports whether file is the output, or lies in an output that is a directory.
func within(file, output string) bool {
	return file == output || strings.HasSuffix(output, "/") && strings.HasPrefix(file, output)
}

// Stamp stands for a file as it now is. It takes the results of a stat, and is empty for a file that is not there.
func Stamp(info fs.FileInfo, err error) string {
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (s *Site) stamp(file string) string { return Stamp(os.Lstat(filepath.Join(s.Dir, file))) }

func (s *Site) remakeDirs() {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return
	}
	defer root.Close()
	for _, dir := range s.built.Dirs {
		_ = root.MkdirAll(dir, 0o755) // the tree may have a file there by now
	}
}

// Snapshot reads the site into a tree. It leaves out what setup made, unless that has been edited and is not ignored.
func (s *Site) Snapshot(from, keepRef string) (repo.Snapshot, error) {
	defer s.host.Aside()()
	s.Spare = slices.DeleteFunc(s.Spare, func(file string) bool {
		was, loose := s.built.Stamps[file]
		return loose && was != s.stamp(file)
	})
	return s.Checkout.Snapshot(from, keepRef)
}
