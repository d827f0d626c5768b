package config

import (
	"encoding/json"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/jsonval"
	"bridle/internal/schema"
)

// A key is one key of a mapping in bridle.yaml, as an editor is told of it.
type key struct {
	name, about string
	shape       *schema.Schema
}

// Schema describes bridle.yaml. Single values come from [Options], and the rest from listShapes.
func Schema() *schema.Schema {
	var keys []key
	for _, option := range Options() {
		keys = append(keys, key{option.Key, option.about(), option.shape()})
	}
	shapes := listShapes()
	for _, name := range listKeys() {
		if at := slices.IndexFunc(shapes, func(k key) bool { return k.name == name }); at >= 0 {
			keys = append(keys, shapes[at])
		} else {
			keys = append(keys, key{name, "", &schema.Schema{}})
		}
	}
	root := mapping()
	for _, k := range keys {
		parent := root
		if section, name, nested := strings.Cut(k.name, "."); nested {
			if root.Properties[section] == nil {
				sectionKey(section).addTo(root)
			}
			parent, k.name = root.Properties[section], name
		}
		k.addTo(parent)
	}
	root.Defs = map[string]*schema.Schema{"role": roleShape(), "setup": setupShape(), "check": checkShape()}
	return root
}

func sectionKey(name string) key {
	switch name {
	case "agent":
		return key{name, "The coding agent, or just its name.", orText(mapping())}
	case "fallback":
		return key{name, "The agent to go on with when a quota runs out, or just its name.", orText(mapping())}
	case "sandbox":
		return key{name, "How agents, checks and setup are confined, or just the mode.", orText(mapping())}
	case "policy":
		return key{name, "Which commands an agent may run, or just the profile.", orText(mapping())}
	case "github":
		return key{name, "Where a branch is published, and when its pull request is ready.", mapping()}
	case "notify":
		return key{name, "How you are told that a run has ended or needs you, or just the command or URL.", orText(mapping())}
	case "limits":
		return key{name, "Bounds on attempts, time and spend.", mapping()}
	}
	return key{name, "The settings of " + name + ".", mapping()}
}

// listShapes describes each of listKeys.
func listShapes() []key {
	var roles []key
	for _, name := range roleNames() {
		roles = append(roles, key{name, "What the " + name + " does differently, or just its agent's name.", ref("role")})
	}
	return []key{
		{"roles", "An agent, model or prompt for one role.", mapping(roles...)},
		{"setup", "Commands that prepare each checkout. Detected by default.", listOf("setup")},
		{"carry", "Globs of ignored files that are copied in from your checkout, and never committed.", wordsShape()},
		{"checks", "Repository checks, which must hold after every task. Detected by default.", listOf("check")},
		{"protect", "Globs of paths whose edits need may_edit or a person.", wordsShape()},
		{"may_edit", "Globs of guarded and protected paths that every task may change.", wordsShape()},
		{"approved_hooks", "The project's hook files that one-parent mode trusts, each as FILE=BLOB.", wordsShape()},
		{"sandbox.write", "Further paths that agents, checks and setup may write to.", wordsShape()},
		{"sandbox.keep_env", "Withheld variables that they get all the same.", wordsShape()},
		{"policy.allow", "Patterns of commands to allow beyond the profile.", wordsShape()},
		{"policy.deny", "Patterns of commands to deny, whatever allows them.", wordsShape()},
	}
}

func roleShape() *schema.Schema {
	return orText(mapping(
		key{"agent", "The role's own agent, by name.", textShape()},
		key{"command", "A shell command as the role's agent.", textShape()},
		key{"model", "The role's own model.", textShape()},
		key{"prompt", "A file, from the root, that replaces the role's instructions.", textShape()},
		key{"mcp", "The role's MCP servers: a shell command for each name.", &schema.Schema{Types: []string{"object", "null"}, AdditionalProperties: textShape()}},
	))
}

func setupShape() *schema.Schema {
	s := orText(mapping(
		key{"run", "The shell command.", textShape()},
		key{"dir", "Where it runs, from the root.", textShape()},
		key{"inputs", "Globs of the files whose change makes it run again. By default, the manifests and lock files.", wordsShape()},
	))
	s.Required = []string{"run"}
	return s
}

func checkShape() *schema.Schema {
	serve := mapping(
		key{"run", "The shell command that starts it.", textShape()},
		key{"port", "The loopback port that it listens on.", &schema.Schema{Types: []string{"integer", "string"}, Minimum: new(1.0), Maximum: new(65535.0)}},
		key{"timeout", "How long to wait for the port. 1m by default.", durationShape()},
	)
	serve.Required = []string{"run", "port"}
	return orText(mapping(
		key{"name", "Its name in output and receipts.", textShape()},
		key{"run", "The shell command, which passes by exiting 0.", textShape()},
		key{"command", "In place of run: the arguments of a program that prints its verdict as JSON.", &schema.Schema{Type: "array", Items: textShape(), MinItems: new(1)}},
		key{"config", "Settings that are handed to command.", &schema.Schema{}},
		key{"dir", "Where it runs, from the root.", textShape()},
		key{"paths", "Globs from the root. The check applies only to changes that match one.", wordsShape()},
		key{"severity", "error blocks a task; warning is only reported.", &schema.Schema{Enum: schema.Values([]check.Severity{check.Error, check.Warning})}},
		key{"timeout", "Replaces limits.check_timeout for this check.", durationShape()},
		key{"serve", "A server to run beside the check.", serve},
		key{"keep", "Globs from dir of files to save after each run.", wordsShape()},
		key{"hidden", "Keeps the check out of prompts and feedback. It is not a secret.", &schema.Schema{Type: "boolean"}},
		key{"tasks", "The tasks on which a hidden check is never forgiven.", wordsShape()},
		key{"inputs", "Globs of further files that define the check. They are guarded like its script.", wordsShape()},
		key{"results", "Globs from dir of JUnit XML or TAP files that the command writes.", wordsShape()},
		key{"parallel", "Whether `bridle check` may run it beside others.", &schema.Schema{Type: "boolean"}},
		key{"cache", "Globs of all the files that a pass depends on, for `bridle check`.", wordsShape()},
	))
}

// about turns a flag's usage into a description.
func (o Option) about() string {
	if o.Usage == "" {
		return ""
	}
	usage := strings.ReplaceAll(o.Usage, "`", "")
	about := strings.ToUpper(usage[:1]) + usage[1:] + "."
	if o.Flag != "" {
		about += " --" + o.Flag + " overrides it."
	}
	return about
}

func (o Option) shape() *schema.Schema {
	s := o.set.shape()
	if o.Default == "" {
		return s
	}
	if s.Default = json.RawMessage(o.Default); !json.Valid(s.Default) {
		s.Default = json.RawMessage(jsonval.Of(o.Default))
	}
	return s
}

func (k key) addTo(parent *schema.Schema) {
	k.shape.Description = k.about
	parent.Properties[k.name], parent.PropertyOrder = k.shape, append(parent.PropertyOrder, k.name)
}

// mapping allows only its keys, as the loader does. A key with nothing under it is null.
func mapping(keys ...key) *schema.Schema {
	s := &schema.Schema{Types: []string{"object", "null"}, Properties: map[string]*schema.Schema{}, AdditionalProperties: &schema.Schema{Not: &schema.Schema{}}}
	for _, k := range keys {
		k.addTo(s)
	}
	return s
}

// orText allows a mapping's short form.
func orText(s *schema.Schema) *schema.Schema {
	s.Types = append(s.Types, "string", "boolean")
	return s
}

// textShape is any single value, since YAML reads the command true and the id 7 as other types than text.
func textShape() *schema.Schema {
	return &schema.Schema{Types: []string{"string", "number", "boolean", "null"}}
}

func wordsShape() *schema.Schema {
	return &schema.Schema{Types: []string{"array", "string", "number", "null"}, Items: textShape()}
}

func durationShape() *schema.Schema {
	return &schema.Schema{Types: []string{"string", "integer"}, Pattern: `^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`, Minimum: new(0.0), Maximum: new(0.0)}
}

func ref(name string) *schema.Schema { return &schema.Schema{Ref: "#/$defs/" + name} }

// listOf is a list of a definition, or its only item.
func listOf(name string) *schema.Schema {
	return &schema.Schema{AnyOf: []*schema.Schema{{Type: "array", Items: ref(name)}, ref(name)}}
}
