package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"bridle/internal/proc"
	"bridle/internal/text"
)

// ServersVar names the file in which an agent command finds its role's MCP servers.
const ServersVar = "BRIDLE_MCP_CONFIG"

// A Server is an MCP server that the agent starts in its workspace, and talks to over stdin and stdout.
// Even a judge may call all of its tools; the sandbox confines it as it does the agent.
type Server struct {
	// Name holds only letters, digits, hyphens and underscores. Run is a shell command.
	Name, Run string
	// Tools are the names that it listed to [Server.Confirm].
	Tools []string
}

// Serves reports whether a tool call, as an event or an ACP agent words it, is one of this server's.
// Each CLI puts the server's name before the tool's in a way of its own.
func (s Server) Serves(call string) bool {
	call = strings.TrimPrefix(strings.TrimSpace(call), string(acp.ToolKindOther)+" ")
	name, _, _ := strings.Cut(call, " ")
	return slices.ContainsFunc(s.Tools, func(tool string) bool {
		prefix, found := strings.CutSuffix(name, tool)
		return found && (prefix == "" || strings.Contains(prefix, s.Name))
	})
}

// A launcher starts a server. Its command is in a script, since several CLIs expand variables in their settings.
type launcher struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	// Tools is for Copilot, and Trust for Gemini.
	Tools []string `json:"tools,omitempty"`
	Trust bool     `json:"trust,omitempty"`
}

func (c *call) launchers(like launcher) (map[string]launcher, error) {
	all := map[string]launcher{}
	for _, server := range c.Servers {
		script, err := c.write("mcp/"+server.Name+".sh", fmt.Appendf(nil, "cd %s || exit\n%s\n", text.ShellWord(c.Dir), server.Run))
		if err != nil {
			return nil, err
		}
		like.Command, like.Args = "/bin/sh", []string{script}
		all[server.Name] = like
	}
	return all, nil
}

// serversFile writes the servers in the form that most clients read. With none, it returns "".
func (c *call) serversFile(like launcher) (string, error) {
	servers, err := c.launchers(like)
	if err != nil || len(servers) == 0 {
		return "", err
	}
	return c.writeJSON("mcp.json", struct {
		Servers map[string]launcher `json:"mcpServers"`
	}{servers})
}

// serverNames returns the name of each server in a format, joined.
func (c *call) serverNames(format string) string {
	var all strings.Builder
	for _, server := range c.Servers {
		fmt.Fprintf(&all, format, server.Name)
	}
	return all.String()
}

func serveCommand(c *call) error {
	file, err := c.serversFile(launcher{})
	if c.spec.Env = proc.Unsetenv(c.spec.Env, ServersVar); file != "" {
		c.setenv(ServersVar + "=" + file)
	}
	return err
}

func serveClaude(c *call) error {
	file, err := c.serversFile(launcher{})
	c.option("--mcp-config", file)
	return err
}

func serveCopilot(c *call) error {
	file, err := c.serversFile(launcher{Tools: []string{"*"}})
	if file != "" {
		c.option("--additional-mcp-config", "@"+file)
	}
	for _, server := range c.Servers {
		c.option("--allow-tool", server.Name)
	}
	return err
}

// serveCodex names every variable, since Codex passes a server almost none unasked.
func serveCodex(c *call) error {
	servers, err := c.launchers(launcher{})
	var names []string
	for _, entry := range c.Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, quoted(name))
	}
	for name, server := range servers {
		c.option("--config", fmt.Sprintf(`mcp_servers.%s={command=%s,args=[%s],env_vars=[%s],required=true,startup_timeout_sec=%.0f,default_tools_approval_mode="approve"}`,
			name, quoted(server.Command), quoted(server.Args[0]), strings.Join(names, ","), confirmTime.Seconds()))
	}
	return err
}

const geminiServerPolicy = `
[[rule]]
toolName = "*"
mcpName = "%s"
decision = "allow"
priority = 999
`

func serveGemini(c *call, merged settings) error {
	servers, err := c.launchers(launcher{Trust: true})
	for name, server := range servers {
		if err == nil {
			err = merged.set("mcpServers."+name, server)
		}
	}
	return err
}

func serveOpencode(c *call, config settings) error {
	servers, err := c.launchers(launcher{})
	for name, server := range servers {
		if err == nil {
			err = config.set("mcp."+name, json.RawMessage(fmt.Sprintf(`{"type": "local", "command": [%s, %s], "timeout": %d}`,
				quoted(server.Command), quoted(server.Args[0]), confirmTime.Milliseconds())))
		}
	}
	return err
}

func (c *call) acpServers() ([]acp.McpServer, error) {
	servers, err := c.launchers(launcher{})
	all := []acp.McpServer{}
	for name, server := range servers {
		all = append(all, acp.McpServer{Stdio: &acp.McpServerStdio{Name: name, Command: server.Command, Args: server.Args, Env: []acp.EnvVariable{}}})
	}
	return all, err
}
