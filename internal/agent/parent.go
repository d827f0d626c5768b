package agent

import (
	"fmt"
	"path/filepath"

	"bridle/internal/proc"
)

// A Parent makes a call the one process whose subagents take a task's roles.
type Parent struct {
	// Socket is told of each subagent's start and stop.
	Socket string
	// Subagents are known to the CLI as bridle:NAME.
	Subagents []Subagent
	// Briefs is a directory that subagents have to be able to read.
	Briefs string
	// ProjectHooks has Copilot load the project's own hooks. Claude Code always does.
	ProjectHooks bool
}

// A Subagent is one kind of agent that a parent can start.
type Subagent struct {
	Name, Instructions string
	ReadOnly           bool
}

// CanBeParent reports whether an agent honours [Request.Parent]. A command has to call the hooks itself.
func CanBeParent(name string) bool {
	return name == "copilot" || name == "claude" || name == CommandName
}

// writeSubagents adds the subagents to the plugin. Both CLIs read the same front matter, but name their tools apart.
func (c *call) writeSubagents(suffix, readTools string) error {
	for _, s := range c.Parent.Subagents {
		tools := ""
		if s.ReadOnly {
			tools = "tools: " + readTools + "\n"
		}
		definition := fmt.Sprintf("---\nname: %s\ndescription: Takes the role %[1]s, when `bridle role begin` names it.\n%s---\n%s", s.Name, tools, s.Instructions)
		if _, err := c.write("plugin/agents/"+s.Name+suffix, []byte(definition)); err != nil {
			return err
		}
	}
	c.option("--add-dir", c.Parent.Briefs)
	return nil
}

func prepareCopilotParent(c *call) error {
	if c.Parent == nil {
		return nil
	}
	const projectHooks = "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"
	if c.spec.Env = proc.Unsetenv(c.spec.Env, projectHooks, "COPILOT_ALLOW_ALL"); c.Parent.ProjectHooks {
		c.setenv(projectHooks + "=true")
	}
	if c.NarrowTools {
		c.option("--allow-tool", "shell(bridle:*)")
	}
	return c.writeSubagents(".agent.md", `["read", "search"]`)
}

func prepareClaudeParent(c *call) error {
	if c.Parent == nil {
		return nil
	}
	if _, err := c.write("plugin/.claude-plugin/plugin.json", []byte(`{"name":"bridle"}`)); err != nil {
		return err
	}
	c.option("--plugin-dir", filepath.Join(c.Private, "plugin"))
	c.setenv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1") // The roles take turns.
	return c.writeSubagents(".md", "Read, Grep, Glob")
}
