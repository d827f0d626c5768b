package githubtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"bridle/internal/testenv"
	"bridle/internal/text"
)

const describedPath = "/repos/{owner}/{repo}"

// NeedDescription skips a test where GitHub's description is not installed. Other tests run without it, unvalidated.
func NeedDescription(t testing.TB) {
	t.Helper()
	if _, err := description(); errors.Is(err, fs.ErrNotExist) {
		testenv.Missing(t, "`npm ci` in testdata/npm/github")
	}
}

var reference = text.Pattern(`"#/components/(\w+)/([^"]+)"`)

// description loads the stand-in's operations and what they refer to, since the whole takes many seconds.
var description = sync.OnceValues(func() (*openapi3.T, error) {
	data, err := os.ReadFile(filepath.Join(testenv.Root(), "testdata/npm/github/node_modules/@octokit/openapi/generated/api.github.com.json"))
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
	for _, op := range operations() {
		part.Paths[describedPath+op.path] = keep(whole.Paths[describedPath+op.path])
	}
	if data, err = json.Marshal(part); err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(data)
})

// conform validates an exchange, and returns the reply's body with every member that GitHub always sends.
func conform(r *http.Request, sent []byte, reply *httptest.ResponseRecorder) ([]byte, error) {
	body := reply.Body.Bytes()
	spec, err := description()
	if errors.Is(err, fs.ErrNotExist) {
		return body, nil
	} else if err != nil {
		return body, err
	}
	request, err := validRequest(spec, r, sent)
	if err != nil {
		return body, err
	}
	described := request.Route.Operation.Responses.Status(reply.Code)
	// The description leaves out most errors that any request can meet.
	if described == nil && reply.Code >= http.StatusBadRequest {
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
		RequestValidationInput: request, Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(bytes.NewReader(body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// validRequest is stricter than the description, which lets unknown parameters and members pass.
func validRequest(spec *openapi3.T, r *http.Request, sent []byte) (*openapi3filter.RequestValidationInput, error) {
	input := &openapi3filter.RequestValidationInput{Request: r.Clone(context.Background()), Options: &openapi3filter.Options{SkipSettingDefaults: true}}
	input.Request.Body = io.NopCloser(bytes.NewReader(sent))
	for path, item := range spec.Paths.Map() {
		if values, ok := match(apiPrefix+path, r.URL.EscapedPath()); ok && item.GetOperation(r.Method) != nil {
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
	if err := openapi3filter.ValidateRequest(context.Background(), input); err != nil || len(sent) == 0 {
		return input, err
	}
	var value any
	if err := json.Unmarshal(sent, &value); err != nil {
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
		return moment(0)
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
