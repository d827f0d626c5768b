package config

import (
	"maps"
	"slices"

	"bridle/internal/pipeline"
	"bridle/internal/planning"
	"bridle/internal/rounds"
	"bridle/internal/text"
)

// Colleagues returns the roles that one command calls together with a role, that role included.
func Colleagues(role pipeline.Role) []pipeline.Role {
	var planners []pipeline.Role
	for _, step := range planning.Steps() {
		planners = append(planners, step.Role())
	}
	for _, roles := range [][]pipeline.Role{pipeline.Roles(), planners, rounds.Roles()} {
		if slices.Contains(roles, role) {
			return roles
		}
	}
	return []pipeline.Role{role}
}

// serverName is what every agent CLI can put before a tool's name.
var serverName = text.Pattern(`^[A-Za-z][A-Za-z0-9_-]{0,23}$`)

// servers reads a role's MCP servers: a shell command for each name.
func (l *loader) servers(role string, n *node) map[string]string {
	if n == nil {
		return nil
	}
	if n.fields == nil {
		l.fail(n.fault("mcp has to name its servers").Try("write it as mcp: {browser: npx @playwright/mcp}"))
	}
	commands := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(n.fields)) {
		server := n.fields[name]
		switch {
		case !serverName().MatchString(name):
			l.fail(server.fault("%q is not a name for an MCP server", name).Try("use up to 24 letters, digits, hyphens and underscores"))
		case !server.scalar || server.text == "":
			l.fail(server.fault("the MCP server %s takes one shell command", name).Try("write it as %s: npx @playwright/mcp --headless", name))
		}
		commands[name] = server.text
		l.Values = append(l.Values, Value{"roles." + role + ".mcp." + name, server.text, server.source()})
	}
	return commands
}
