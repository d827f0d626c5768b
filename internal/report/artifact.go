package report

import (
	"cmp"
	"fmt"
	"strings"

	"bridle/internal/jsonval"
)

// An Artifact is a file or directory that the work has to produce, and the rules for it.
type Artifact struct {
	Name, Path string
	Required   bool
	MinBytes   int64
	// Schema is a JSON Schema, or the path of one.
	Schema jsonval.Value
	// Producer and Consumers are the workflow nodes that write and read the artifact.
	Producer  string
	Consumers []string
}

// ReadArtifacts reads a list of declarations, or an object that has them by name.
// A plain string is a name and a path at once.
func ReadArtifacts(v jsonval.Value) []Artifact {
	entries := v.Object()
	for _, item := range v.Items() {
		entries = append(entries, jsonval.Member{Value: item})
	}
	var artifacts []Artifact
	for _, entry := range entries {
		o := entry.Value.Object()
		minBytes, _ := o.Get("min_bytes").Float()
		a := Artifact{
			Path: o.Get("path").Text(), Required: o.Get("required").Truthy(), MinBytes: int64(min(minBytes, 1<<62)),
			Schema: o.Get("schema"), Producer: o.Get("producer").Text(), Consumers: o.Get("consumers").Names(),
		}
		if entry.Value.Kind() == jsonval.String {
			a.Path = entry.Value.Text()
		}
		if a.Name = cmp.Or(o.Get("name").Text(), o.Get("id").Text(), entry.Key, a.Path); a.Name != "" {
			artifacts = append(artifacts, a)
		}
	}
	return artifacts
}

// SchemaFile returns the path of the artifact's schema, if it has one in a file.
// A string that does not end in .json is a label of the user's own.
func (a Artifact) SchemaFile() string {
	if a.Schema.Kind() == jsonval.String && strings.HasSuffix(a.Schema.Text(), ".json") {
		return a.Schema.Text()
	}
	return ""
}

// Found is what is on disk at an artifact's path.
type Found struct {
	Exists bool
	Bytes  int64
	// Mismatch is why the content does not satisfy the artifact's schema.
	Mismatch error
}

// Judge returns a failed result if the artifact breaks one of its rules, and otherwise none.
func (a Artifact) Judge(found Found) []Result {
	var p Problem
	switch {
	case a.Required && a.Path == "":
		p = Problem{Summary: "A required artifact has no path.", Message: "There is nowhere to look for it.", Suggestion: `Give the artifact a "path".`}
	case a.Required && !found.Exists:
		p = Problem{Summary: "A required artifact is missing.", Message: "It does not exist.", Suggestion: "Create " + a.Path + "."}
	case found.Exists && found.Bytes < a.MinBytes:
		p = Problem{Summary: "An artifact is too small.", Message: fmt.Sprintf("It has %d bytes and needs at least %d.", found.Bytes, a.MinBytes),
			Suggestion: "Finish " + a.Path + "."}
	case found.Mismatch != nil:
		p = Problem{Summary: "An artifact does not match its schema.", Message: found.Mismatch.Error(), Suggestion: "Make " + a.Path + " match its schema."}
	default:
		return nil
	}
	p.Evidence = jsonval.Object{}.With("artifact", a.Name).With("path", a.Path)
	result := p.Result("artifact:"+a.Name, Error)
	result.Reasons[0].File = jsonval.Of(a.Path)
	return []Result{result}
}
