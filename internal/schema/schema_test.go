package schema

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bridle/internal/jsonval"
)

type colour string

type paint struct {
	Colour colour `json:"colour" jsonschema:"What it looks like."`
	Coats  []struct {
		Litres float64 `json:"litres"`
	} `json:"coats,omitempty"`
	Notes jsonval.Value `json:"notes,omitempty"`
}

func paints() Document {
	return Document{Name: "paint", Title: "A paint", Build: func() *Schema { return Of[paint](Enum[colour]("red", "blue")) }}
}

func TestValidate(t *testing.T) {
	for data, want := range map[string]string{
		`{"colour": "red"}`: "",
		`{"colour": "red", "later": 1, "coats": [{"litres": 2, "later": 1}], "notes": {"any": [1]}}`: "",
		`{"colour": "green"}`: "paint: /properties/colour: enum",
		`{}`:                  `missing properties: ["colour"]`,
		`{"colour": "red", "coats": [{"litres": ""}]}`: "paint: /properties/coats/items/properties/litres: type",
		`{`: "it is not JSON",
	} {
		err := paints().Validate([]byte(data))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
}

func TestASchemaCanDescribeAToolsInput(t *testing.T) {
	defer func() {
		if refusal := recover(); refusal != nil {
			t.Fatal(refusal)
		}
	}()
	mcp.NewServer(&mcp.Implementation{Name: "test"}, nil).AddTool(&mcp.Tool{Name: "paint", InputSchema: paints().Schema()}, nil)
}
