package tasklist

import (
	"encoding/json"
	"slices"
	"strings"
)

// A kind is the type of a node.
type kind int

const (
	null kind = iota
	// literal is a number or a boolean.
	literal
	str
	array
	object
)

// A node is a JSON or YAML value. Its methods accept nil, which stands for a missing value.
type node struct {
	kind    kind
	text    string
	line    int
	items   []*node
	members []member
	// flow marks a YAML mapping written in braces.
	flow bool
	// start and end are offsets, in JSON only.
	start, end int
}

// A member is one key of an object.
type member struct {
	name, folded string
	value        *node
	// inherited marks a YAML member that is written in another mapping.
	inherited bool
	line      int
	// keyStart is an offset in JSON and a column in YAML. The others are offsets, in JSON only.
	keyStart, keyEnd, valueStart, valueEnd int
}

// A scalar is a value to be written.
type scalar struct {
	kind kind
	text string
}

func (v scalar) json() string {
	if v.kind != str {
		return v.text
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v.text) // a string always encodes
	return strings.TrimSpace(out.String())
}

// A writer makes the edits that one syntax needs to set a key.
type writer interface {
	replace(obj *node, m *member, v scalar) edit
	add(obj *node, name string, v scalar) edit
}

// member returns the first of the folded keys that n has. Of a repeated key, the last counts.
func (n *node) member(keys ...string) *member {
	if n == nil {
		return nil
	}
	for _, key := range keys {
		for i := len(n.members) - 1; i >= 0; i-- {
			if m := &n.members[i]; m.folded == key && !strings.HasPrefix(m.name, "_") {
				return m
			}
		}
	}
	return nil
}

func (n *node) get(keys ...string) *node {
	if m := n.member(keys...); m != nil {
		return m.value
	}
	return nil
}

// first returns the first scalar that is not empty among the values of keys.
func (n *node) first(keys ...string) string {
	for _, key := range keys {
		if s := n.get(key).scalar(); s != "" {
			return s
		}
	}
	return ""
}

func (n *node) scalar() string {
	if n == nil {
		return ""
	}
	return strings.TrimSpace(n.text)
}

func (n *node) isContainer() bool { return n != nil && (n.kind == array || n.kind == object) }

// list returns the elements of the values of keys. A value that is not an array is one element.
func (n *node) list(keys ...string) []*node {
	var out []*node
	for _, key := range keys {
		switch v := n.get(key); {
		case v == nil || v.kind == null:
		case v.kind == array:
			out = append(out, v.items...)
		default:
			out = append(out, v)
		}
	}
	return out
}

// words returns the keys and scalars in n, down to a depth.
func (n *node) words(depth int) []string {
	if n == nil || depth < 0 {
		return nil
	}
	var out []string
	if n.text != "" {
		out = append(out, n.text)
	}
	for _, item := range n.items {
		out = append(out, item.words(depth-1)...)
	}
	for _, m := range n.members {
		out = append(append(out, m.name), m.value.words(depth-1)...)
	}
	return out
}

// describe returns a scalar, or a shallow value on one line.
func (n *node) describe() string {
	if !n.isContainer() {
		return n.scalar()
	}
	var parts []string
	for _, item := range n.items {
		parts = append(parts, strings.Join(item.words(1), " "))
	}
	for _, m := range n.members {
		if words := m.value.words(1); len(words) > 0 {
			parts = append(parts, m.name+": "+strings.Join(words, ", "))
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "; ")
}
