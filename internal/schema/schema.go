// Package schema makes the JSON Schemas that Bridle publishes, from the Go types that it reads and writes.
//
// A field's `jsonschema` tag is its description. A field is required unless it is omitempty or omitzero.
package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"bridle/internal/jsonval"
)

// A Schema is a JSON Schema of draft 2020-12.
type Schema = jsonschema.Schema

// A Document is one published schema. It costs nothing until it is used.
type Document struct {
	// Name is what `bridle schema` takes, and the stem of the file.
	Name  string
	Title string
	Build func() *Schema
}

// File returns the name of the document's file.
func (d Document) File() string { return d.Name + ".schema.json" }

// Schema returns the whole schema, with its id.
func (d Document) Schema() *Schema {
	s := d.Build()
	s.Schema, s.ID, s.Title = "https://json-schema.org/draft/2020-12/schema", "urn:bridle:schema:"+d.Name, d.Title
	return s
}

// Encode returns the document as it is published.
func (d Document) Encode() ([]byte, error) {
	data, err := json.MarshalIndent(d.Schema(), "", "  ")
	return append(data, '\n'), err
}

// Validate says where some JSON departs from the schema.
func (d Document) Validate(data []byte) error {
	var instance any
	if err := json.Unmarshal(data, &instance); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	resolved, err := d.Schema().Resolve(nil)
	if err != nil {
		return err
	}
	if err = resolved.Validate(instance); err != nil {
		return fmt.Errorf("it does not fit the schema %s: %s", d.Name, innermost(err.Error()))
	}
	return nil
}

// innermost drops the steps that lead to the part of the schema at fault.
func innermost(message string) string {
	const step = "validating "
	for strings.HasPrefix(message, step) {
		_, rest, found := strings.Cut(message, ": ")
		if !found || !strings.HasPrefix(rest, step) {
			break
		}
		message = rest
	}
	return strings.TrimPrefix(message, step)
}

// A Type gives the schema of a Go type, where its declaration does not say enough.
type Type struct {
	of     reflect.Type
	schema *Schema
}

// Enum says that a T is one of the values, in every version.
func Enum[T ~string](values ...T) Type {
	return Type{reflect.TypeFor[T](), &Schema{Type: "string", Enum: Values(values)}}
}

// Values returns words as the values of an enum, or as examples.
func Values[T ~string](words []T) (values []any) {
	for _, word := range words {
		values = append(values, string(word))
	}
	return values
}

// Of returns the schema of a T's JSON. Objects may have further keys, since later versions add fields.
// It panics on a type that has no JSON form, which is a programming error.
func Of[T any](types ...Type) *Schema {
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*Schema{reflect.TypeFor[jsonval.Value](): {}}}
	for _, t := range types {
		options.TypeSchemas[t.of] = t.schema
	}
	s, err := jsonschema.For[T](options)
	if err != nil {
		panic(err)
	}
	open(s)
	return s
}

func open(s *Schema) {
	if s == nil {
		return
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Not != nil {
		s.AdditionalProperties = nil
	}
	open(s.AdditionalProperties)
	open(s.Items)
	for _, property := range s.Properties {
		open(property)
	}
}
