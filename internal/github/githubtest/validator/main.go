// Command validator holds the stand-in's exchanges to an OpenAPI description: validator FILE PATH...
//
// It is a program of its own because its libraries work at start-up, and a test binary is started as bridle thousands of times.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"bridle/internal/github/githubtest"
	"bridle/internal/text"
)

type object = map[string]any

func main() {
	spec, err := load(os.Args[1], os.Args[2:])
	if err != nil {
		log.Fatal(err)
	}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var e githubtest.Exchange
		if in.Decode(&e) != nil {
			return
		}
		if e.Reply, err = conform(spec, e); err != nil {
			e.Departure = text.Clip(err.Error(), 1000)
		}
		if out.Encode(e) != nil {
			return
		}
	}
}

var reference = text.Pattern(`"#/components/(\w+)/([^"]+)"`)

// load reads some paths and what they refer to, since the whole takes many seconds.
func load(file string, paths []string) (*openapi3.T, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	type document struct {
		OpenAPI    string                                `json:"openapi"`
		Paths      map[string]json.RawMessage            `json:"paths"`
		Components map[string]map[string]json.RawMessage `json:"components"`
	}
	var whole document
	if err := json.Unmarshal(data, &whole); err != nil {
		return nil, err
	}
	part := document{whole.OpenAPI, map[string]json.RawMessage{}, map[string]map[string]json.RawMessage{}}
	for kind := range whole.Components {
		part.Components[kind] = map[string]json.RawMessage{}
	}
	var keep func(json.RawMessage) json.RawMessage
	keep = func(piece json.RawMessage) json.RawMessage {
		for _, match := range reference().FindAllStringSubmatch(string(piece), -1) {
			if kind, name := match[1], match[2]; part.Components[kind][name] == nil {
				part.Components[kind][name] = whole.Components[kind][name]
				keep(whole.Components[kind][name])
			}
		}
		return piece
	}
	for _, path := range paths {
		part.Paths[path] = keep(whole.Paths[path])
	}
	if data, err = json.Marshal(part); err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(data)
}

// conform validates an exchange, and returns the reply's body with every member that GitHub always sends.
func conform(spec *openapi3.T, e githubtest.Exchange) ([]byte, error) {
	body := e.Reply
	request, err := validRequest(spec, e)
	if err != nil {
		return body, err
	}
	described := request.Route.Operation.Responses.Status(e.Status)
	// The description leaves out most errors that any request can meet.
	if described == nil && e.Status >= http.StatusBadRequest {
		return body, nil
	}
	if described != nil && described.Value.Content.Get("application/json") != nil {
		var value any
		if err := json.Unmarshal(body, &value); err != nil {
			return body, err
		}
		if err := complete(value, described.Value.Content.Get("application/json").Schema.Value); err != nil {
			return body, err
		}
		body, _ = json.Marshal(value) // it came from JSON
	}
	return body, openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: e.Status, Header: e.ReplyHeader, Body: io.NopCloser(bytes.NewReader(body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// validRequest is stricter than the description, which lets unknown parameters and members pass.
func validRequest(spec *openapi3.T, e githubtest.Exchange) (*openapi3filter.RequestValidationInput, error) {
	r, err := http.NewRequest(e.Method, e.Target, bytes.NewReader(e.Sent))
	if err != nil {
		return nil, err
	}
	r.Header = e.SentHeader
	input := &openapi3filter.RequestValidationInput{Request: r, Options: &openapi3filter.Options{SkipSettingDefaults: true}}
	for path, item := range spec.Paths.Map() {
		if values, ok := match(path, r.URL.EscapedPath()); ok && item.GetOperation(r.Method) != nil {
			input.PathParams, input.Route = values, &routers.Route{Spec: spec, Path: path, PathItem: item, Method: r.Method, Operation: item.GetOperation(r.Method)}
		}
	}
	if input.Route == nil {
		return nil, errors.New("it is none of the stand-in's operations")
	}
	for name := range r.URL.Query() {
		if input.Route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return nil, fmt.Errorf("there is no parameter %s", name)
		}
	}
	if err := openapi3filter.ValidateRequest(context.Background(), input); err != nil || len(e.Sent) == 0 {
		return input, err
	}
	var value any
	if err := json.Unmarshal(e.Sent, &value); err != nil {
		return nil, err
	}
	return input, complete(value, input.Route.Operation.RequestBody.Value.Content.Get("application/json").Schema.Value)
}

func match(template, path string) (values map[string]string, ok bool) {
	segments := strings.Split(path, "/")
	values = map[string]string{}
	return values, slices.EqualFunc(strings.Split(template, "/"), segments, func(wanted, segment string) bool {
		name, variable := strings.CutPrefix(strings.TrimSuffix(wanted, "}"), "{")
		if variable {
			values[name] = segment
		}
		return variable || wanted == segment
	})
}

// complete adds the required members that a value lacks. It rejects a member that the schema does not know,
// or else one that was misnamed would be made up for. A choice of schemas is left to the validator.
func complete(value any, schema *openapi3.Schema) (err error) {
	if len(schema.OneOf)+len(schema.AnyOf)+len(schema.AllOf) > 0 {
		return nil
	}
	if items, ok := value.([]any); ok && schema.Items != nil {
		for _, item := range items {
			err = errors.Join(err, complete(item, schema.Items.Value))
		}
	}
	members, ok := value.(object)
	if !ok {
		return err
	}
	for name, member := range members {
		if schema.Properties[name] == nil {
			return fmt.Errorf("there is no member %s", name)
		}
		err = errors.Join(err, complete(member, schema.Properties[name].Value))
	}
	for _, name := range schema.Required {
		if _, given := members[name]; !given {
			members[name] = blank(schema.Properties[name].Value)
		}
	}
	return err
}

// blank returns the least value that fits a schema.
func blank(schema *openapi3.Schema) any {
	switch choices := slices.Concat(schema.OneOf, schema.AnyOf); {
	case schema.Nullable:
		return nil
	case len(choices) > 0:
		return blank(choices[0].Value)
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	case schema.Format == "date-time":
		return "2026-01-01T00:00:00Z"
	case schema.Format == "uri":
		return "https://example.invalid"
	case schema.Type.Is("string"):
		return ""
	case schema.Type.Is("integer"):
		return 0
	case schema.Type.Is("boolean"):
		return false
	case schema.Type.Is("array"):
		return []any{}
	}
	members := object{}
	_ = complete(members, schema) // it has no member to reject
	return members
}
