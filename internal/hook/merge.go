package hook

import (
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"bridle/internal/agent/hookwire"
	"bridle/internal/jsonval"
)

// merge edits the text of a settings file. Comments, order and layout survive.
func (in Installation) merge(before string) (string, error) {
	source := before
	if strings.TrimSpace(source) == "" {
		if source = "{}\n"; in.Dialect == hookwire.Copilot {
			source = "{\n  \"version\": 1\n}\n"
		}
	}
	root, err := hujson.Parse([]byte(source))
	if err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	l := layoutOf(source)
	hooks, _ := l.member(root.Value, "hooks", &hujson.Object{}, 1).(*hujson.Object)
	if hooks == nil {
		return "", errors.New(`it is not an object in which "hooks" is an object`)
	}
	event := in.Dialect.EventName(hookwire.Stop)
	list, _ := l.member(hooks, event, &hujson.Array{}, 2).(*hujson.Array)
	if list == nil {
		return "", errors.New("hooks." + event + " is not a list")
	}
	removed := in.removeFrom(list)
	switch {
	case in.Remove && len(removed) == 0, !in.Remove && slices.Equal(removed, []string{in.command()}):
		return before, nil
	case !in.Remove:
		indented := strings.NewReplacer("\n", l.newline+strings.Repeat(l.indent, 3), "  ", l.indent)
		entry, err := hujson.Parse([]byte(indentOutsideStrings(string(jsonval.Document(in.entry())), indented)))
		if err != nil {
			return "", err
		}
		list.Elements = append(list.Elements, hujson.Value{BeforeExtra: l.open(&list.AfterExtra, 3), Value: entry.Value})
	}
	return string(root.Pack()), nil
}

// removeFrom takes earlier installations out of a list of hooks or of groups, and returns their commands.
func (in Installation) removeFrom(list *hujson.Array) (removed []string) {
	list.Elements = slices.DeleteFunc(list.Elements, func(element hujson.Value) bool {
		for _, key := range []string{"/command", "/bash"} {
			if found := element.Find(key); found != nil {
				if command, ok := found.Value.(hujson.Literal); ok && in.replaces(command.String()) {
					removed = append(removed, command.String())
					return true
				}
			}
		}
		if found := element.Find("/hooks"); found != nil {
			if group, ok := found.Value.(*hujson.Array); ok && len(group.Elements) > 0 {
				removed = append(removed, in.removeFrom(group)...)
				return len(group.Elements) == 0
			}
		}
		return false
	})
	return removed
}

// A layout is how a file ends and indents its lines.
type layout struct{ newline, indent string }

func layoutOf(source string) layout {
	l := layout{"\n", "  "}
	if strings.Contains(source, "\r\n") {
		l.newline = "\r\n"
	}
	for line := range strings.Lines(source) {
		if lead := line[:len(line)-len(strings.TrimLeft(line, " \t"))]; lead != "" && strings.HasPrefix(line[len(lead):], `"`) {
			l.indent = lead
			break
		}
	}
	return l
}

// open returns the space before a new last item of a container. Comments at the container's end move ahead of it.
func (l layout) open(end *hujson.Extra, depth int) hujson.Extra {
	comments := strings.TrimRight(string(*end), " \t\r\n")
	*end = hujson.Extra(l.newline + strings.Repeat(l.indent, depth-1))
	return hujson.Extra(comments + l.newline + strings.Repeat(l.indent, depth))
}

// member returns the value of a key, which it adds if it is missing. It returns nil if parent is no object.
func (l layout) member(parent hujson.ValueTrimmed, key string, empty hujson.ValueTrimmed, depth int) hujson.ValueTrimmed {
	object, ok := parent.(*hujson.Object)
	if !ok {
		return nil
	}
	for _, m := range slices.Backward(object.Members) {
		if name, _ := m.Name.Value.(hujson.Literal); name.String() == key {
			return m.Value.Value
		}
	}
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: l.open(&object.AfterExtra, depth), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: empty},
	})
	return empty
}

// indentOutsideStrings applies a replacer to each line's break and leading space.
func indentOutsideStrings(document string, r *strings.Replacer) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(document)) {
		content := strings.TrimSpace(line)
		before, after, _ := strings.Cut(line, content)
		out.WriteString(r.Replace(before) + content + r.Replace(after))
	}
	return out.String()
}
