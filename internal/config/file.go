package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bridle/internal/fault"
	"bridle/internal/text"
)

const (
	maxFileSize = 1 << 20
	// maxNodes bounds what aliases can multiply a file into.
	maxNodes = 100_000
)

// A node is a value of bridle.yaml with its place. A nil node is a key that is absent or null.
type node struct {
	key    string
	line   int
	text   string
	scalar bool
	// typed is set for a number or a boolean.
	typed  bool
	items  []*node
	fields map[string]*node
}

func (n *node) source() string { return fmt.Sprintf("%s:%d", FileName, n.line) }

func (n *node) fault(format string, args ...any) *fault.Error {
	return fault.Input("%s: %s", n.source(), fmt.Sprintf(format, args...))
}

// at returns the node at a dotted path.
func (n *node) at(path string) *node {
	for key := range strings.SplitSeq(path, ".") {
		if n == nil {
			return nil
		}
		n = n.fields[key]
	}
	if n != nil && !n.scalar && n.items == nil && n.fields == nil {
		return nil
	}
	return n
}

// only rejects a node that is not a mapping of the known keys.
func (n *node) only(known ...string) error {
	if n == nil {
		return nil
	}
	if n.fields == nil {
		return n.fault("%s has to hold keys", n.key).Try("write it as %s: {%s: …}", n.key, known[0])
	}
	for _, key := range slices.Sorted(maps.Keys(n.fields)) {
		if slices.Contains(known, key) {
			continue
		}
		unknown := n.fields[key].fault("unknown key %q", key)
		if guess := text.Nearest(key, known); guess != "" {
			return unknown.Try("did you mean %q?", guess)
		}
		return unknown.Try("the keys here are %s", strings.Join(known, ", "))
	}
	return nil
}

// list returns a sequence's items. A single value stands for a list of one.
func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	if n.items != nil {
		return n.items
	}
	return []*node{n}
}

// expand turns the short form `key: value` into `key: {field: value}`.
func (n *node) expand(field string) {
	if n != nil && n.scalar {
		value := *n
		n.scalar, n.fields = false, map[string]*node{field: &value}
	}
}

func readFile(root string) (*node, error) {
	file := filepath.Join(root, FileName)
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(root, "bridle.yml")); err == nil {
			return nil, fault.Input("bridle.yml is not read").Try("rename it to %s", FileName)
		}
		return nil, nil
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return nil, fault.Input("%s is not a file of at most 1 MB", FileName).Try("replace it with one")
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.Input("%w", err).Try("make %s readable", FileName)
	}
	return parseFile(data)
}

func parseFile(data []byte) (*node, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, fault.Input("%s:1: the file is not text", FileName).Try("save it as UTF-8")
	}
	parsed, err := parser.ParseBytes([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, fault.Input("%s:%d: %s", FileName, syntax.GetToken().Position.Line, text.Line(strings.ReplaceAll(syntax.GetMessage(), "'\t'", "tab"), 200)).
			Try("mend the YAML there: indent with spaces, and quote values that hold a colon or start with *")
	} else if err != nil {
		return nil, fault.Input("%s: %s", FileName, text.Line(err.Error(), 200)).Try("mend the YAML")
	}
	var root *node
	for _, doc := range parsed.Docs {
		if doc.Body == nil {
			continue
		}
		if root != nil {
			return nil, fault.Input("%s:%d: a second YAML document", FileName, doc.Body.GetToken().Position.Line).Try("remove the --- line")
		}
		reader := treeReader{anchors: map[string]ast.Node{}}
		if root = reader.read(doc.Body, "the file", 1); reader.err != nil {
			return nil, reader.err
		}
	}
	return (&node{fields: map[string]*node{"root": root}}).at("root"), nil
}

type treeReader struct {
	anchors map[string]ast.Node
	count   int
	err     error
}

func (r *treeReader) read(from ast.Node, key string, line int) *node {
	n := &node{key: key, line: line}
	if r.count++; r.count > maxNodes {
		r.err = n.fault("its aliases make the file too large").Try("write the values out")
		return n
	}
	switch from := from.(type) {
	case nil, *ast.NullNode:
	case *ast.AnchorNode:
		n = r.read(from.Value, key, line)
		r.anchors[from.Name.GetToken().Value] = from.Value
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if r.anchors[name] == nil {
			r.err = n.fault("*%s names no anchor", name).Try("put quotes round a value that starts with *")
		}
		return r.read(r.anchors[name], key, line)
	case *ast.TagNode:
		r.err = n.fault("%s starts with !, which YAML reads as a tag", key).Try("put quotes round the value")
	case *ast.MappingNode:
		n.fields = map[string]*node{}
		for _, pair := range from.Values {
			r.readPair(n, pair)
		}
	case *ast.SequenceNode:
		n.items = []*node{}
		for _, item := range from.Values {
			n.items = append(n.items, r.read(item, key, item.GetToken().Position.Line))
		}
	case *ast.LiteralNode:
		n.text, n.scalar = from.Value.Value, true
	case *ast.StringNode:
		n.text, n.scalar = from.Value, true
	default:
		n.text, n.scalar, n.typed = from.GetToken().Value, true, true
	}
	return n
}

func (r *treeReader) readPair(into *node, pair *ast.MappingValueNode) {
	name := pair.Key.GetToken()
	value := r.read(pair.Value, name.Value, name.Position.Line)
	if !pair.Key.IsMergeKey() {
		into.fields[name.Value] = value
		return
	}
	for key, merged := range value.fields {
		if into.fields[key] == nil {
			into.fields[key] = merged
		}
	}
}
