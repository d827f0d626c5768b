package kit

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"bridle/internal/jsonval"
	"bridle/internal/skill"
)

// A File is one file for a project. Its path has slashes, and starts at the project's root.
type File struct {
	Path       string
	Content    []byte
	Executable bool
}

// source returns an embedded file. A wrong name is a programming error.
func source(name string) []byte {
	content, err := sources.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return content
}

// BlankConstitution returns the placeholder that stands until a constitution is written.
func BlankConstitution() []byte { return source("project/constitution.md") }

// Files returns the kit for some tools, in path order. Setup holds the commands of init.sh.
func Files(tools []Tool, setup []string) ([]File, error) {
	script, err := render("init.sh.tmpl", setup)
	files := append(copies(map[string]string{
		"AGENTS.md": "agents.md", "memory/README.md": "memory.md", "memory/constitution.md": "constitution.md",
		"memory/feature_list.json": "feature_list.json", "memory/issues.json": "issues.json", "memory/claude-progress.md": "progress.md",
		"memory/sessions/.gitkeep": "keep", "memory/state/.gitkeep": "keep", "memory/context/.gitkeep": "keep",
	}), File{Path: "init.sh", Content: []byte(script), Executable: true})
	for _, tool := range tools {
		files = append(files, copies(tool.settings)...)
		for dir, variant := range map[string]variant{"agents": tool.agent, "commands": tool.command, "instructions": tool.instruction} {
			for _, p := range pieces(dir) {
				files = append(files, variant(p)...)
			}
		}
		for _, s := range Skills() {
			files = append(files, SkillFiles(s.Name, tool.Skills)...)
		}
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path }), err
}

// copies takes the names of files under project/, by their paths in the user's project.
func copies(names map[string]string) []File {
	var files []File
	for target, name := range names {
		files = append(files, File{Path: target, Content: source("project/" + name)})
	}
	return files
}

// Skills returns the bundled skills.
func Skills() []skill.Skill {
	var skills []skill.Skill
	entries, _ := sources.ReadDir("skills") // it is embedded
	for _, entry := range entries {
		skills = append(skills, skill.Parse(entry.Name(), source(path.Join("skills", entry.Name(), skill.FileName))))
	}
	return skills
}

// SkillFiles returns a bundled skill's files, in a folder of its name under dir.
func SkillFiles(name, dir string) []File {
	var files []File
	_ = fs.WalkDir(sources, path.Join("skills", name), func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content := source(file)
			files = append(files, File{path.Join(dir, strings.TrimPrefix(file, "skills/")), content, strings.HasPrefix(string(content), "#!")})
		}
		return err
	})
	return files
}

// NewSkill returns the SKILL.md that a skill of the user's own starts from.
func NewSkill(name, description string) ([]byte, error) {
	words := []rune(strings.ReplaceAll(name, "-", " "))
	title := strings.ToUpper(string(words[:1])) + string(words[1:])
	content, err := render("skill.md.tmpl", struct{ Name, Description, Title string }{jsonval.YAML(name), jsonval.YAML(description), title})
	return []byte(content), err
}

// A Starter is what goes into a new bridle.yaml. Tasks, Agent and Checks are YAML, and may be empty.
type Starter struct {
	Header, Stack           string
	Tasks, Agent, Checks    string
	Lists, Installed, Setup []string
}

// Settings returns a commented bridle.yaml.
func Settings(s Starter) ([]byte, error) {
	content, err := render("bridle.yaml.tmpl", s)
	return []byte(content), err
}
