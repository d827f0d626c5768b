package agenttest

// Served calls a tool of an MCP server, by the name that the CLI makes of the two.
func Served(server, tool string, args map[string]any) Reply {
	return Reply{tool: func(agent string) toolCall {
		return toolCall{map[string]string{
			"copilot":  server + "-" + tool,
			"codex":    "mcp__" + server + namespaceMark + tool,
			"claude":   "mcp__" + server + "__" + tool,
			"gemini":   "mcp_" + server + "_" + tool,
			"opencode": server + "_" + tool,
		}[agent], args}
	}}
}

// namespaceMark parts a tool's name from its namespace, which the Responses protocol sends apart.
const namespaceMark = "/"
