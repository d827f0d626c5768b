// Package jsonval holds JSON that belongs to someone else, such as a check's evidence or the
// unknown keys of a task file. Key order and the spelling of numbers survive a round trip.
package jsonval

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// A Value is one valid JSON value with no space around it. The empty Value is an absent one.
// Accessors never fail: a value of another kind gives the zero result.
type Value string

// A Kind is a JSON type.
type Kind int

// The kinds. Absent is a key that is not there.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	List
	Map
)

// Parse checks that data is exactly one JSON value.
func Parse(data []byte) (Value, error) {
	var v Value
	err := json.Unmarshal(data, &v)
	return v, err
}

// Of encodes a Go value. It panics on a type that has no JSON form, which is a programming error.
func Of(v any) Value {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return Value(bytes.TrimSpace(b.Bytes()))
}

// MarshalJSON writes an absent value as null.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v.Or("null")), nil }

// UnmarshalJSON keeps the text as it is.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value(data)
	return nil
}

// Kind returns the JSON type of v.
func (v Value) Kind() Kind {
	if v == "" {
		return Absent
	}
	switch v[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	case '"':
		return String
	case '[':
		return List
	case '{':
		return Map
	}
	return Number
}

// Given reports whether v is neither absent nor null.
func (v Value) Given() bool { return v.Kind() > Null }

// Or returns other if v is absent or null.
func (v Value) Or(other Value) Value {
	if v.Given() {
		return v
	}
	return other
}

// Truthy is false for an absent value, null, false, zero, and an empty string, list or object.
func (v Value) Truthy() bool {
	switch v.Kind() {
	case Bool:
		return v == "true"
	case Number:
		n, _ := v.Float()
		return n != 0
	case String:
		return v != `""`
	case List, Map:
		return strings.TrimSpace(string(v[1:len(v)-1])) != ""
	}
	return false
}

// Float returns a number's value.
func (v Value) Float() (float64, bool) {
	n, err := strconv.ParseFloat(string(v), 64)
	return n, err == nil
}

// Text returns a string's content, nothing for null, and any other value as one line of JSON.
func (v Value) Text() string {
	switch v.Kind() {
	case Absent, Null:
		return ""
	case String:
		if !strings.Contains(string(v), `\`) {
			return string(v[1 : len(v)-1])
		}
		var s string
		_ = json.Unmarshal([]byte(v), &s) // A Value is valid.
		return s
	}
	return Line(v)
}

// Items returns the elements of a list.
func (v Value) Items() []Value {
	if v.Kind() != List {
		return nil
	}
	return v.parts()
}

// parts splits a list into its elements, or an object into its keys and values by turns.
func (v Value) parts() (parts []Value) {
	depth, start := 0, 1
	for i := 1; i < len(v); i++ {
		switch c := v[i]; {
		case c == '"':
			i += len(stringAt(v[i:])) - 1
		case c == '[' || c == '{':
			depth++
		case depth > 0 && (c == ']' || c == '}'):
			depth--
		case depth == 0 && (c == ',' || c == ':' || i == len(v)-1):
			if part := strings.TrimSpace(string(v[start:i])); part != "" {
				parts = append(parts, Value(part))
			}
			start = i + 1
		}
	}
	return parts
}

// Strings returns the elements of a list that holds only strings.
func (v Value) Strings() (list []string, ok bool) {
	if v.Kind() != List || slices.ContainsFunc(v.Items(), func(item Value) bool { return item.Kind() != String }) {
		return nil, false
	}
	return v.Names(), true
}

// Names returns a single value as a list of one, and a list's elements as text.
func (v Value) Names() []string {
	if v.Kind() != List && v.Truthy() {
		return []string{v.Text()}
	}
	names := []string{}
	for _, item := range v.Items() {
		names = append(names, item.Text())
	}
	return names
}

// Object returns the members of an object.
func (v Value) Object() Object {
	if v.Kind() != Map {
		return nil
	}
	o := Object{}
	for pair := range slices.Chunk(v.parts(), 2) {
		o = append(o, Member{pair[0].Text(), pair[1]})
	}
	return o
}

// At follows keys through nested objects.
func (v Value) At(keys ...string) Value {
	for _, key := range keys {
		v = v.Object().Get(key)
	}
	return v
}

// A Member is one key of an object.
type Member struct {
	Key   string
	Value Value
}

// Field returns a member that holds a Go value.
func Field(key string, value any) Member { return Member{key, Of(value)} }

// An Object is a JSON object in its written order.
type Object []Member

// Get returns the value of a key. Of duplicates, the last counts.
func (o Object) Get(key string) Value {
	for _, m := range slices.Backward(o) {
		if m.Key == key {
			return m.Value
		}
	}
	return ""
}

// First returns the first of several keys that is given.
func (o Object) First(keys ...string) Value {
	for _, key := range keys {
		if v := o.Get(key); v.Given() {
			return v
		}
	}
	return ""
}

// With returns a copy of o in which key, in its old place or else at the end, holds value.
func (o Object) With(key string, value any) Object {
	out, encoded, found := slices.Clone(o), Of(value), false
	for i := range out {
		if out[i].Key == key {
			out[i].Value, found = encoded, true
		}
	}
	if !found {
		out = append(out, Member{key, encoded})
	}
	return out
}

// MarshalJSON writes the members in order.
func (o Object) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, Of(m.Key)+":"+m.Value.Or("null")...)
	}
	return append(out, '}'), nil
}

// UnmarshalJSON reads the members in order.
func (o *Object) UnmarshalJSON(data []byte) error {
	if *o = Value(data).Object(); *o == nil {
		return errors.New("not a JSON object")
	}
	return nil
}
