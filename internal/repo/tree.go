package repo

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// A Mode is the kind of a tree entry.
type Mode string

// The modes, as git writes them.
const (
	File       Mode = "100644"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
	Directory  Mode = "40000"
)

// An Entry is what a tree holds at a path. The zero Entry is nothing.
type Entry struct {
	Mode Mode
	ID   string
}

// Exists reports whether there is anything at the path.
func (e Entry) Exists() bool { return e.ID != "" }

// IsFile reports whether the entry is a regular file.
func (e Entry) IsFile() bool { return e.Mode == File || e.Mode == Executable }

// A Change is one path that differs between two trees. A rename is a deletion and an addition.
type Change struct {
	Path     string
	Old, New Entry
}

// Paths returns the paths of changes.
func Paths(changes []Change) []string {
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

// List returns the entries directly in a tree, by name.
func (r *Repo) List(tree string) (map[string]Entry, error) {
	entries := map[string]Entry{}
	if tree == "" {
		return entries, nil
	}
	data, err := r.readTree(tree)
	idSize := len(tree) / 2
	for err == nil && len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(head), " ")
		if len(rest) < idSize {
			return nil, fmt.Errorf("read git tree %s: it is cut short", tree)
		}
		entries[name] = Entry{Mode(strings.TrimPrefix(mode, "0")), hex.EncodeToString(rest[:idSize])}
		data = rest[idSize:]
	}
	return entries, err
}

func (r *Repo) readTree(id string) (data []byte, err error) {
	if data = r.recentTrees.get(id); data == nil {
		if data, err = r.Read(id); err == nil {
			r.recentTrees.put(id, data)
		}
	}
	return data, err
}

// Lookup returns the entry at a slash-separated path.
func (r *Repo) Lookup(tree, file string) (Entry, error) {
	entry := Entry{Directory, tree}
	if file == "." {
		return entry, nil
	}
	for name := range strings.SplitSeq(file, "/") {
		entries, err := r.List(entry.subtree())
		if err != nil {
			return Entry{}, err
		}
		entry = entries[name]
	}
	return entry, nil
}

// ReadFile returns the content of a regular file in a tree, or nil if there is none.
func (r *Repo) ReadFile(tree, file string) ([]byte, error) {
	entry, err := r.Lookup(tree, file)
	if err != nil || !entry.IsFile() {
		return nil, err
	}
	return r.Read(entry.ID)
}

func (e Entry) subtree() string {
	if e.Mode == Directory {
		return e.ID
	}
	return ""
}

func (e Entry) leaf() Entry {
	if e.Mode == Directory {
		return Entry{}
	}
	return e
}

// Diff returns the files that differ between two trees, in path order.
func (r *Repo) Diff(from, to string) ([]Change, error) { return r.diff(from, to, "") }

func (r *Repo) diff(from, to, dir string) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	before, err := r.List(from)
	if err != nil {
		return nil, err
	}
	after, err := r.List(to)
	if err != nil {
		return nil, err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	var changes []Change
	for _, name := range slices.Compact(names) {
		was, is := before[name], after[name]
		if was.leaf() != is.leaf() {
			changes = append(changes, Change{path.Join(dir, name), was.leaf(), is.leaf()})
		}
		inner, err := r.diff(was.subtree(), is.subtree(), path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		changes = append(changes, inner...)
	}
	return changes, nil
}

// Edit returns a tree with the given paths replaced. The zero Entry deletes a file.
func (r *Repo) Edit(tree string, edits map[string]Entry) (string, error) {
	entries, err := r.List(tree)
	if err != nil {
		return "", err
	}
	original, inner := maps.Clone(entries), map[string]map[string]Entry{}
	for file, entry := range edits {
		if name, rest, nested := strings.Cut(file, "/"); nested {
			if inner[name] == nil {
				inner[name] = map[string]Entry{}
			}
			inner[name][rest] = entry
		} else if entry.Exists() || entries[name].Mode != Directory {
			entries[name] = entry
		}
	}
	for name, edits := range inner {
		subtree, err := r.Edit(entries[name].subtree(), edits)
		if err != nil {
			return "", err
		}
		if subtree != r.EmptyTree() {
			entries[name] = Entry{Directory, subtree}
		} else if entries[name].Mode == Directory {
			delete(entries, name)
		}
	}
	maps.DeleteFunc(entries, func(_ string, e Entry) bool { return !e.Exists() })
	if len(entries) == 0 {
		return r.EmptyTree(), nil
	}
	if maps.Equal(entries, original) {
		return tree, nil
	}
	return r.writeTree(entries)
}

func (r *Repo) writeTree(entries map[string]Entry) (id string, err error) {
	// Git sorts a directory as if its name ended in a slash.
	keys := make([]string, 0, len(entries))
	for name, entry := range entries {
		if entry.Mode == Directory {
			name += "/"
		}
		keys = append(keys, name)
	}
	slices.Sort(keys)
	var data []byte
	for _, key := range keys {
		name := strings.TrimSuffix(key, "/")
		entry := entries[name]
		data = append(data, string(entry.Mode)+" "+name+"\x00"...)
		if data, err = hex.AppendDecode(data, []byte(entry.ID)); err != nil || name == "" || len(entry.ID) != len(r.EmptyTree()) {
			return "", fmt.Errorf("write git tree: %q cannot be an entry with the id %q", name, entry.ID)
		}
	}
	if id, err = r.trees.write(data); err == nil {
		r.recentTrees.put(id, data)
	}
	return id, err
}

// Mentions reports whether some file of a tree has a text of one line. The text stays off the command line, as it may be a secret.
func (r *Repo) Mentions(tree, text string) bool {
	if strings.Contains(text, "\n") {
		return false
	}
	_, _, err := r.run(command{args: []string{"grep", "--quiet", "--fixed-strings", "-f", "-", tree}, stdin: strings.NewReader(text)})
	return err == nil
}
