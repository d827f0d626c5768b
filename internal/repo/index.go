package repo

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os"
	"strings"
)

// An index is a checkout's index as git wrote it. Bridle only reads it, and only to see that git
// would have nothing to do; see gitformat-index(5).
type index struct {
	// entries are sorted by path.
	entries []indexEntry
	// tree is the tree that the entries make up, or "" if the index does not say.
	tree string
	// written is the file's time, in nanoseconds.
	written int64
}

// An indexEntry is a path, and the record that comes before it: ten numbers from stat, then the object's id.
type indexEntry struct{ path, record string }

// The numbers of a record that are used here.
const (
	ctimeField = 0
	mtimeField = 2
	inodeField = 5
	modeField  = 6
	sizeField  = 9
	statSize   = 40
)

func (e indexEntry) number(field int) uint32 {
	return binary.BigEndian.Uint32([]byte(e.record[4*field : 4*field+4]))
}

func (e indexEntry) time(field int) int64 {
	return int64(e.number(field))*1e9 + int64(e.number(field+1))
}

func (e indexEntry) id() string { return hex.EncodeToString([]byte(e.record[statSize:])) }

// readIndex returns nil for anything but a plain index of version 2.
func (c *Checkout) readIndex() *index {
	const signature, headerSize = "DIRC\x00\x00\x00\x02", 12
	info, statErr := os.Stat(c.index())
	data, err := os.ReadFile(c.index())
	if statErr != nil || err != nil || len(data) < headerSize || !bytes.HasPrefix(data, []byte(signature)) {
		return nil
	}
	idSize, count, rest := len(c.repo.EmptyTree())/2, binary.BigEndian.Uint32(data[len(signature):]), string(data[headerSize:])
	x := &index{written: info.ModTime().UnixNano(), entries: make([]indexEntry, 0, min(int(count), len(rest)/statSize))}
	for range count {
		flags := statSize + idSize
		// The top four bits mark a conflict, or an entry that git is to treat specially.
		if len(rest) < flags+2 || rest[flags]&0xf0 != 0 {
			return nil
		}
		path, _, _ := strings.Cut(rest[flags+2:], "\x00")
		size := (flags + 2 + len(path) + 8) &^ 7
		if len(rest) < size {
			return nil
		}
		x.entries, rest = append(x.entries, indexEntry{path, rest[:flags]}), rest[size:]
	}
	x.tree = cachedTree(rest, idSize)
	return x
}

// cachedTree returns the root of the TREE extension, where that comes first and is up to date.
func cachedTree(extensions string, idSize int) string {
	const headerSize = 8
	if len(extensions) < headerSize || !strings.HasPrefix(extensions, "TREE") {
		return ""
	}
	counts, id, _ := strings.Cut(extensions[headerSize:], "\n")
	if !strings.HasPrefix(counts, "\x00") || strings.Contains(counts, "-") || len(id) < idSize {
		return ""
	}
	return hex.EncodeToString([]byte(id[:idSize]))
}
