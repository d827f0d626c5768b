package repo

import (
	"bufio"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A Commit is a commit and its tree. On a branch with no commit yet, ID is empty and Tree is the empty tree.
type Commit struct {
	ID   string `json:"id"`
	Tree string `json:"tree"`
}

type header struct {
	id, kind string
	size     int64
}

func parseHeader(line string) header {
	fields := strings.Fields(line)
	if len(fields) != 3 {
		return header{}
	}
	size, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return header{}
	}
	return header{fields[0], fields[1], size}
}

// stat looks a name up. The header is empty if there is no such object.
func (r *Repo) stat(name string) (h header, err error) {
	if strings.Contains(name, "\n") {
		return header{}, nil
	}
	err = r.objects.ask("info "+name+"\n", func(line string, _ *bufio.Reader) error {
		h = parseHeader(line)
		return nil
	})
	return h, err
}

// Read returns the content of an object.
func (r *Repo) Read(id string) (content []byte, err error) {
	var h header
	err = r.objects.ask("contents "+id+"\n", func(line string, rest *bufio.Reader) error {
		if h = parseHeader(line); h.id == "" {
			return nil
		}
		content = make([]byte, h.size+1)
		_, err := io.ReadFull(rest, content)
		return err
	})
	if err != nil {
		return nil, err
	}
	if h.id == "" {
		return nil, fmt.Errorf("read git object %s: it is missing", id)
	}
	return content[:h.size], nil
}

// Size returns the size of an object in bytes.
func (r *Repo) Size(id string) (int64, error) {
	h, err := r.stat(id)
	return h.size, err
}

// WriteBlob stores content as it is, with no filter.
func (r *Repo) WriteBlob(content []byte) (string, error) { return r.blobs.write(content) }

// blobID returns the id that [Repo.WriteBlob] would.
func (r *Repo) blobID(content []byte) string {
	sum := sha1.New()
	if r.objectFormat == "sha256" {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", len(content))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// EmptyTree returns the id of the tree with no entries.
func (r *Repo) EmptyTree() string {
	if r.objectFormat == "sha256" {
		return "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
	}
	return "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
}

// Resolve returns the commit that a revision names. Its ID is empty if there is none.
func (r *Repo) Resolve(revision string) (Commit, error) {
	commit, err := r.stat(revision + "^{commit}")
	if err != nil || commit.id == "" {
		return Commit{Tree: r.EmptyTree()}, err
	}
	tree, err := r.stat(commit.id + "^{tree}")
	return Commit{ID: commit.id, Tree: tree.id}, err
}

func (r *Repo) need(kind, id string) error {
	h, err := r.stat(id)
	if err == nil && (h.id != id || h.kind != kind) {
		return fmt.Errorf("read git %s %s: it is missing", kind, id)
	}
	return err
}

// Reapply carries the change from one commit to the tree work over to another base.
// Where it conflicts, the returned tree holds conflict markers in the listed files.
func (r *Repo) Reapply(from Commit, work string, onto Commit) (tree string, conflicts []string, err error) {
	switch from.Tree {
	case work:
		return onto.Tree, nil, nil
	case onto.Tree:
		return work, nil, nil
	}
	// Both sides get a parent of their own, so the result is right even if history was rewritten.
	root, err := r.Draft(from.Tree, Commit{}, "base")
	if err != nil {
		return "", nil, err
	}
	args := []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"}
	for _, side := range []string{onto.Tree, work} {
		commit, err := r.Draft(side, root, "side")
		if err != nil {
			return "", nil, err
		}
		args = append(args, commit.ID)
	}
	out, err := r.git(args...)
	fields := splitNUL(out)
	if err != nil && (exitCode(err) != 1 || len(fields) == 0) {
		return "", nil, err
	}
	if err != nil && len(fields) == 1 {
		return fields[0], []string{"a renamed directory"}, nil
	}
	return fields[0], fields[1:], nil
}

// Patch writes the difference between two trees, for the given paths or else for all.
func (r *Repo) Patch(w io.Writer, from, to string, paths ...string) error {
	args := []string{"diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", from, to, "--"}
	_, _, err := r.run(command{args: append(args, paths...), stdout: w})
	return err
}
