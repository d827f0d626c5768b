package config

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"

	"bridle/internal/schema"
)

func TestTheSchemaDescribesEveryKey(t *testing.T) {
	var walk func(path string, s *schema.Schema)
	walk = func(path string, s *schema.Schema) {
		for name, property := range s.Properties {
			if property.Description == "" {
				t.Errorf("%s%s has no description: give its option a Usage, or add it to listShapes", path, name)
			}
			walk(path+name+".", property)
		}
	}
	walk("", Schema())
}

// The loader names the keys of a mapping when it meets one that is like none of them.
func TestTheSchemaHasTheLoadersKeys(t *testing.T) {
	root := Schema()
	for file, s := range map[string]*schema.Schema{
		"{?}":                            root,
		"limits: {?}":                    root.Properties["limits"],
		"roles: {?}":                     root.Properties["roles"],
		"roles: {reviewer: {?}}":         root.Defs["role"],
		"setup: {?}":                     root.Defs["setup"],
		"checks: [{?}]":                  root.Defs["check"],
		"checks: [{run: x, serve: {?}}]": root.Defs["check"].Properties["serve"],
	} {
		_, err := load(strings.Replace(file, "?", "zzzzzzzz: 1", 1), Flags{})
		if err == nil {
			t.Fatalf("%s takes any key", file)
		}
		_, known, _ := strings.Cut(err.Error(), "the keys here are ")
		if diff := cmp.Diff(slices.Sorted(strings.SplitSeq(known, ", ")), slices.Sorted(maps.Keys(s.Properties))); diff != "" {
			t.Errorf("%s: the loader's keys and the schema's differ:\n%s", file, diff)
		}
	}
}

func TestTheSchemaAndTheLoaderAgree(t *testing.T) {
	document := schema.Document{Name: "settings", Build: Schema}
	for _, file := range []string{
		sample, "", "checks:\n", "agent: claude", "checks: make test", "checks: [true, {run: x, tasks: [1, T2], timeout: 1m30s}]",
		"roles: {reviewer: claude}", "sandbox: required", "limits: {agent_timeout: 0, until: '07:00', cost_usd: 0.5}", "protect: a/**",
		"chekcs: []", "agent: {naem: x}", "pipeline: fast", "limits: {attempts: 0}", "limits: {attempts: }", "limits: {cost_usd: 0}",
		"limits: {agent_timeout: 45}", "limits: {until: '25:00'}", "checks: [{run: x, severity: mild}]", "checks: [{run: x, serve: {run: y}}]",
		"setup: {dir: web}", "tasks: [a, b]", "roles: {nobody: claude}", "agent: {narrow_tools: maybe}",
	} {
		data, err := yaml.YAMLToJSON([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		_, loaded := load(file, Flags{})
		if validated := document.Validate(data); (loaded == nil) != (validated == nil) {
			t.Errorf("%q: the loader says %v, and the schema %v", file, loaded, validated)
		}
	}
}
