package config

import (
	"maps"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/jsonval"
)

// withCommand gives a check its shell line, or its command that speaks the JSON protocol.
func (l *loader) withCommand(c check.Check, n *node) check.Check {
	if parallel := n.at("parallel"); parallel != nil {
		c.Parallel = new(l.toggle(parallel))
	}
	command := n.at("command")
	switch {
	case command == nil:
		c.Run = l.command(n)
		return c
	case n.at("run") != nil:
		l.fail(command.fault("a check has both run and command").Try("keep one of them"))
	case len(command.items) == 0 || slices.ContainsFunc(command.items, func(item *node) bool { return !item.scalar }):
		l.fail(command.fault("command has to be a list of arguments").Try(`write it as ["{python}", check.py], quotes included; for a shell line, use run`))
	}
	c.Entry = n.json()
	return c.Speaking(l.words(command))
}

// json returns the node as a check is given it.
func (n *node) json() jsonval.Value {
	switch {
	case n.fields != nil:
		var members jsonval.Object
		for _, key := range slices.Sorted(maps.Keys(n.fields)) {
			members = append(members, jsonval.Member{Key: key, Value: n.fields[key].json()})
		}
		return jsonval.Of(members)
	case n.items != nil:
		items := []jsonval.Value{}
		for _, item := range n.items {
			items = append(items, item.json())
		}
		return jsonval.Of(items)
	case !n.scalar:
		return "null"
	}
	if value, err := jsonval.Parse([]byte(strings.ToLower(n.text))); n.typed && err == nil {
		return value
	}
	return jsonval.Of(n.text)
}
