package repo

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os"
	"strconv"
	"strings"
)

// An index is an index file as git wrote it; see gitformat-index(5). Bridle only ever reads one,
// to spare git a run whose answer is plain.
type index struct {
	// entries are sorted by path.
	entries []indexEntry
	// tree is the tree that the entries make up, or "" if the index does not say.
	tree string
	// written is the file's time, in nanoseconds.
	written int64
	// checksum is the hash that ends the file.
	checksum string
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

func (e indexEntry) entry() Entry {
	return Entry{Mode(strconv.FormatUint(uint64(e.number(modeField)), 8)), e.id()}
}

// only returns the part of the index whose paths are wanted.
func (x *index) only(wanted func(path string) bool) *index {
	part := &index{written: x.written}
	for _, e := range x.entries {
		if wanted(e.path) {
			part.entries = append(part.entries, e)
		}
	}
	return part
}

// editsTo returns what [Repo.Edit] has to change to make one index's tree into another's.
func (x *index) editsTo(after *index) map[string]Entry {
	edits := map[string]Entry{}
	for was, is := x.entries, after.entries; len(was)+len(is) > 0; {
		switch {
		case len(is) == 0 || len(was) > 0 && was[0].path < is[0].path:
			edits[was[0].path], was = Entry{}, was[1:]
		case len(was) == 0 || is[0].path < was[0].path:
			edits[is[0].path], is = is[0].entry(), is[1:]
		default:
			if was[0].record != is[0].record {
				edits[is[0].path] = is[0].entry()
			}
			was, is = was[1:], is[1:]
		}
	}
	return edits
}

func (c *Checkout) readIndex() *index {
	x := c.repo.readIndex(c.index())
	if x != nil && x.tree == "" && x.checksum == c.known.checksum {
		x.tree = c.known.tree
	}
	return x
}

// fewEdits is the most that are worth following one by one.
const fewEdits = 100

// indexAfter returns the index with its tree, if that follows from a few edits to an earlier one, or else nil.
func (c *Checkout) indexAfter(before *index) *index {
	after := c.readIndex()
	if before == nil || before.tree == "" || after == nil {
		return nil
	}
	edits := before.editsTo(after)
	if len(edits) > fewEdits {
		return nil
	}
	var err error
	// The old tree may have been pruned since, and git does without it.
	if after.tree, err = c.repo.Edit(before.tree, edits); err != nil {
		return nil
	}
	c.known.checksum, c.known.tree = after.checksum, after.tree
	return after
}

// readIndex returns nil for anything but a plain index of version 2.
func (r *Repo) readIndex(file string) *index {
	const signature, headerSize = "DIRC\x00\x00\x00\x02", 12
	info, statErr := os.Stat(file)
	data, err := os.ReadFile(file)
	if statErr != nil || err != nil || len(data) < headerSize || !bytes.HasPrefix(data, []byte(signature)) {
		return nil
	}
	idSize, count, rest := len(r.EmptyTree())/2, binary.BigEndian.Uint32(data[len(signature):]), string(data[headerSize:])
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
	x.tree, x.checksum = cachedTree(rest, idSize), strings.Clone(rest[max(len(rest)-idSize, 0):])
	return x
}

// cachedTree returns the root of the TREE extension, where that is up to date and comes first.
// It does not come first in a split index, whose entries are partly elsewhere.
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
