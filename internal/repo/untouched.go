package repo

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Most of the time a checkout is just as git left it, and finding that out here saves a process.
// These answers err one way only: at any difference or doubt, git is asked.

const (
	submoduleMode = 0o160000
	// maxCompared is the size of the largest file whose content is compared here.
	maxCompared = 1 << 20
	// manyFiles is the least that are worth a goroutine.
	manyFiles = 200
)

// untouched reports whether every file of the index is certainly as git last saw it.
func (c *Checkout) untouched(x *index) bool { return c.repo.untouched(c.Dir, x) }

// committed reports whether the user's checkout certainly has no change, staged or not, at or under the paths.
func (r *Repo) committed(paths []string) bool {
	if len(paths) == 0 || slices.ContainsFunc(paths, func(path string) bool { return !fs.ValidPath(path) || path == "." }) {
		return false
	}
	x := r.readIndex(filepath.Join(r.GitDir, "index"))
	if head, err := r.Resolve("HEAD"); err != nil || x == nil || x.tree != head.Tree {
		return false
	}
	x = x.only(func(file string) bool {
		return slices.ContainsFunc(paths, func(path string) bool {
			rest, found := strings.CutPrefix(file, path)
			return found && (rest == "" || rest[0] == '/')
		})
	})
	x.written = 0 // so that every file is read
	const few = 20
	return len(x.entries) <= few && r.untouched(r.Root, x)
}

func (r *Repo) untouched(root string, x *index) bool {
	return x != nil && x.walk(root, func(dir *os.File, prefix string, files []indexEntry, _ []string) bool {
		fd := int(dir.Fd())
		return !slices.ContainsFunc(files, func(e indexEntry) bool {
			var stat unix.Stat_t
			if unix.Fstatat(fd, e.path[len(prefix):], &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || !e.describes(&stat) {
				return true
			}
			// A file as young as the index could have changed again within the same tick of the clock.
			return max(e.time(mtimeField), e.time(ctimeField)) >= x.written && !r.hasContent(root, e)
		})
	})
}

// describes compares times to the nanosecond, which is stricter than most builds of git.
func (e indexEntry) describes(stat *unix.Stat_t) bool {
	const kindAndExecutable = unix.S_IFMT | 0o100
	mode := e.number(modeField)
	if mode == unix.S_IFLNK {
		mode |= uint32(stat.Mode) & 0o100 //nolint:unconvert // it is narrower on macOS
	}
	return mode&kindAndExecutable == uint32(stat.Mode)&kindAndExecutable && //nolint:unconvert // as above
		int64(e.number(sizeField)) == stat.Size && e.number(inodeField) == uint32(stat.Ino) &&
		e.time(mtimeField) == stat.Mtim.Nano() && e.time(ctimeField) == stat.Ctim.Nano()
}

// hasContent leaves a file with a carriage return to git, whose line-ending rules may take it for changed.
func (r *Repo) hasContent(root string, e indexEntry) bool {
	if e.number(modeField) == unix.S_IFLNK || e.number(sizeField) > maxCompared {
		return false
	}
	got, err := os.ReadFile(filepath.Join(root, e.path))
	return err == nil && r.blobID(got) == e.id() && !bytes.ContainsRune(got, '\r')
}

// onlySpare reports whether the checkout certainly holds nothing beyond the index but Spare paths,
// and lists those as [Checkout.Untracked] does.
func (c *Checkout) onlySpare(x *index) (spared []string, only bool) {
	var mu sync.Mutex
	only = x != nil && x.walk(c.Dir, func(dir *os.File, prefix string, files []indexEntry, subdirs []string) bool {
		found, err := dir.ReadDir(-1)
		for _, entry := range found {
			name := entry.Name()
			at, tracked := slices.BinarySearchFunc(files, name, func(e indexEntry, name string) int { return strings.Compare(e.path[len(prefix):], name) })
			if entry.IsDir() {
				name += "/"
				_, holdsFiles := slices.BinarySearch(subdirs, name)
				tracked = holdsFiles || tracked && files[at].number(modeField) == submoduleMode
			}
			switch path := prefix + name; {
			case tracked || path == ".git/":
			case slices.Contains(c.Spare, path) || slices.Contains(c.Spare, prefix+entry.Name()):
				mu.Lock()
				spared = append(spared, path)
				mu.Unlock()
			default:
				return false
			}
		}
		return err == nil
	})
	slices.Sort(spared)
	return spared, only
}

// A visitor is given an open directory, its path with a final slash, and what the index has directly
// in it: files, and the names of directories, each with a final slash. Both are sorted.
type visitor func(dir *os.File, prefix string, files []indexEntry, subdirs []string) bool

// walk reports whether each directory of the index is a directory under root, and not a link, and passes visit.
// Large directories are visited side by side.
func (x *index) walk(root string, visit visitor) bool {
	w := walker{root, visit, make(chan struct{}, runtime.GOMAXPROCS(0))}
	return w.walk(unix.AT_FDCWD, root, "", x.entries)
}

type walker struct {
	root  string
	visit visitor
	// helpers holds a token for each further goroutine at work.
	helpers chan struct{}
}

func (w walker) walk(parent int, name, prefix string, entries []indexEntry) bool {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	dir := os.NewFile(uintptr(fd), filepath.Join(w.root, prefix))
	defer dir.Close()
	var files []indexEntry
	var subdirs []string
	var failed atomic.Bool
	var helping sync.WaitGroup
	for len(entries) > 0 && !failed.Load() {
		path := entries[0].path
		sub, _, nested := strings.Cut(path[len(prefix):], "/")
		if !nested {
			files, entries = append(files, entries[0]), entries[1:]
			continue
		}
		inner := path[:len(prefix)+len(sub)+1]
		within := entries[:sort.Search(len(entries), func(i int) bool { return !strings.HasPrefix(entries[i].path, inner) })]
		w.share(&helping, len(within), func() {
			if len(within) == 0 || !w.walk(fd, sub, inner, within) {
				failed.Store(true)
			}
		})
		subdirs, entries = append(subdirs, inner[len(prefix):]), entries[len(within):]
	}
	helping.Wait()
	return !failed.Load() && w.visit(dir, prefix, files, subdirs)
}

// share does work on some files, in another goroutine if they are many and one is free.
func (w walker) share(helping *sync.WaitGroup, files int, work func()) {
	if files >= manyFiles {
		select {
		case w.helpers <- struct{}{}:
			helping.Go(func() { work(); <-w.helpers })
			return
		default:
		}
	}
	work()
}
