package repo

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"sync"

	"bridle/internal/fault"
)

// A store writes objects of one kind through a long-lived git, so the repository's settings for
// compression, permissions and fsync hold as they do for any other command.
type store struct {
	mu  sync.Mutex
	git batch
}

func (r *Repo) newStore(kind ...string) *store {
	args := append([]string{"hash-object", "-w", "--stdin-paths", "--no-filters", "-t"}, kind...)
	return &store{git: batch{repo: r, command: command{args: args}}}
}

func (s *store) write(content []byte) (id string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.stage(content); err != nil {
		return "", fault.Refuse("write a git object: %w", err).Try("check that the disk has room and is writable, then run the same command")
	}
	err = s.git.ask("/dev/fd/3\n", func(line string, _ *bufio.Reader) error {
		id = line
		return nil
	})
	return id, err
}

// stage puts content in the file that git reads each object from. The file has no name, so a crash leaves nothing behind.
func (s *store) stage(content []byte) error {
	if s.git.command.file == nil {
		file, err := os.CreateTemp(filepath.Join(s.git.repo.CommonDir, "objects"), "tmp_bridle_")
		if err != nil {
			return err
		}
		_ = os.Remove(file.Name()) // or else git prunes it
		s.git.command.file = file
	}
	file := s.git.command.file
	_, writeErr := file.WriteAt(content, 0)
	_, seekErr := file.Seek(0, io.SeekStart) // on macOS, git shares the position
	return cmp.Or(writeErr, seekErr, file.Truncate(int64(len(content))))
}

func (s *store) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.git.close()
	if file := s.git.command.file; file != nil {
		file.Close()
		s.git.command.file = nil
	}
}

// recent keeps the trees that were last read or written. A task asks for the same few many times over.
type recent struct {
	mu      sync.Mutex
	objects map[string][]byte
	size    int
}

const recentSize = 256 << 10

func (c *recent) get(id string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[id]
}

func (c *recent) put(id string, content []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.objects == nil || c.size > recentSize {
		c.objects, c.size = map[string][]byte{}, 0
	}
	c.objects[id], c.size = content, c.size+len(id)+len(content)
}
