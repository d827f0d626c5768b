package kit

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/skill"
)

// A Tool is a program that reads the kit, with the places and the forms that it expects.
type Tool struct {
	Name string
	// Skills is its folder of skills, under a project or under the user's home.
	Skills string

	agent, command, instruction variant
	// settings names files of project/, by their paths in the user's project.
	settings map[string]string
}

// A variant turns a source into a tool's files.
type variant func(piece) []File

const sharedSkills = ".agents/skills"

func tools() []Tool {
	return []Tool{
		{"copilot", sharedSkills, copilotAgent, copilotCommand, copilotInstruction, map[string]string{
			".github/copilot-instructions.md": "copilot-instructions.md", ".vscode/settings.json": "vscode-settings.json", ".vscode/mcp.json": "vscode-mcp.json",
		}},
		{"claude", ".claude/skills", claudeAgent, claudeCommand, claudeInstruction, map[string]string{"CLAUDE.md": "import-agents.md", ".mcp.json": "mcp.json"}},
		// Codex has no instruction files of its own, so AGENTS.md sends it to Copilot's.
		{"codex", sharedSkills, codexAgent, commandSkill, copilotInstruction, map[string]string{".codex/config.toml": "codex.toml"}},
	}
}

// Tools returns the named tools, or all of them.
func Tools(names ...string) ([]Tool, error) {
	var known []string
	for _, tool := range tools() {
		known = append(known, tool.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fault.Input("there is no kit for %.40q", name).Try("use any of %s", strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(tools(), func(t Tool) bool { return len(names) > 0 && !slices.Contains(names, t.Name) }), nil
}

// SkillDirs returns the folders that some tools read skills from, each once.
func SkillDirs(tools []Tool) []string {
	var dirs []string
	for _, tool := range tools {
		if !slices.Contains(dirs, tool.Skills) {
			dirs = append(dirs, tool.Skills)
		}
	}
	return dirs
}

// A piece is the one source of an agent, a command or an instruction file.
type piece struct {
	Description string `yaml:"description"`
	// Can lists what an agent may do beyond reading and searching, and Next is whom it hands over to.
	Can  []string `yaml:"can"`
	Next string   `yaml:"next"`
	// Hint says what to type after a command.
	Hint string `yaml:"hint"`
	// Paths are the globs that an instruction applies to. With none, it always does.
	Paths []string `yaml:"paths"`

	name, body string
}

func pieces(dir string) []piece {
	entries, _ := sources.ReadDir(dir) // it is embedded
	all := make([]piece, len(entries))
	for i, entry := range entries {
		file := path.Join(dir, entry.Name())
		body, err := skill.FrontMatter(string(source(file)), &all[i])
		if err != nil {
			panic(fmt.Sprintf("%s:%v", file, err))
		}
		all[i].name, all[i].body = strings.TrimSuffix(entry.Name(), ".md"), body
	}
	return all
}

// markdown returns a file with front matter, given as pairs of a key and its YAML. Empty values are left out.
func markdown(file, body string, fields ...string) []File {
	header := ""
	for pair := range slices.Chunk(fields, 2) {
		if pair[1] != "" {
			header += pair[0] + ": " + pair[1] + "\n"
		}
	}
	if header != "" {
		header = "---\n" + header + "---\n\n"
	}
	return []File{{Path: file, Content: []byte(header + body)}}
}

func (p piece) description() string { return jsonval.YAML(p.Description) }

func (p piece) hint() string {
	if p.Hint == "" {
		return ""
	}
	return jsonval.YAML(p.Hint)
}

// taking returns a command's body with the tool's placeholder for what the user typed.
func (p piece) taking(placeholder string) string {
	if p.Hint == "" {
		return p.body
	}
	return p.body + "\nThe user's words, if any: " + placeholder + "\n"
}

func copilotAgent(p piece) []File {
	handoffs := ""
	if p.Next != "" {
		handoffs = fmt.Sprintf("[{label: Hand to the %s, agent: %[1]s, prompt: Carry on from here.}]", p.Next)
	}
	return markdown(".github/agents/"+p.name+".agent.md", p.body,
		"name", p.name, "description", p.description(), "tools", jsonval.Line(append([]string{"read", "search"}, p.Can...)), "handoffs", handoffs)
}

// copilotCommand makes a skill too, since Copilot CLI and VS Code's newer sessions read no prompt files.
func copilotCommand(p piece) []File {
	prompt := markdown(".github/prompts/"+p.name+".prompt.md", p.body, "description", p.description(), "argument-hint", p.hint(), "agent", "agent")
	return append(prompt, commandSkill(p)...)
}

func copilotInstruction(p piece) []File {
	globs := strings.Join(p.Paths, ",")
	if globs == "" {
		globs = "**"
	}
	return markdown(".github/instructions/"+p.name+".instructions.md", p.body, "description", p.description(), "applyTo", jsonval.YAML(globs))
}

func claudeAgent(p piece) []File {
	names := map[string]string{"edit": "Edit, Write", "execute": "Bash", "web": "WebFetch, WebSearch", "agent": "Agent"}
	allowed := "Read, Grep, Glob, Skill"
	for _, ability := range p.Can {
		allowed += ", " + names[ability]
	}
	return markdown(".claude/agents/"+p.name+".md", p.body, "name", p.name, "description", p.description(), "tools", allowed)
}

func claudeCommand(p piece) []File {
	return markdown(".claude/commands/"+p.name+".md", p.taking("$ARGUMENTS"), "description", p.description(), "argument-hint", p.hint())
}

func claudeInstruction(p piece) []File {
	paths := ""
	if len(p.Paths) > 0 {
		paths = jsonval.Line(p.Paths)
	}
	return markdown(".claude/rules/"+p.name+".md", p.body, "paths", paths)
}

func codexAgent(p piece) []File {
	content := fmt.Sprintf("name = %q\ndescription = %q\n", p.name, p.Description)
	if !slices.Contains(p.Can, "edit") && !slices.Contains(p.Can, "agent") {
		content += "sandbox_mode = \"read-only\"\n"
	}
	return []File{{Path: ".codex/agents/" + p.name + ".toml", Content: []byte(content + "developer_instructions = '''\n" + p.body + "'''\n")}}
}

// commandSkill is a command for tools that have only skills, whose names can hold no dot.
func commandSkill(p piece) []File {
	name := strings.ReplaceAll(p.name, ".", "-")
	description := p.Description + " Use when the user asks for " + p.name + "."
	return markdown(path.Join(sharedSkills, name, skill.FileName), p.body, "name", name, "description", jsonval.YAML(description))
}
