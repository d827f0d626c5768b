package scaffold

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/proc"
	"bridle/internal/skill"
	"bridle/internal/text"
)

// A Place is whose skill something is.
type Place string

// The places.
const (
	InProject Place = "project"
	ForUser   Place = "user"
	Bundled   Place = "bundled"
)

// A Listed is a skill, with whose it is.
type Listed struct {
	skill.Skill
	Place Place `json:"place"`
}

// skillDirs are the folders that any agent reads skills from. The first is read by the most.
func skillDirs(place Place) []string {
	if place == ForUser {
		return []string{".agents/skills", ".claude/skills", ".copilot/skills", ".codex/skills"}
	}
	return []string{".agents/skills", ".claude/skills", ".github/skills", ".codex/skills"}
}

func rootOf(p *engine.Project, place Place) (string, error) {
	if place == InProject {
		return p.Root, nil
	}
	if home := proc.Getenv(p.Env, "HOME"); filepath.IsAbs(home) {
		return home, nil
	}
	return "", fault.Refuse("HOME is not set, so there is no place for your own skills").Try("set it, or leave --user out")
}

// Skills returns the project's skills, then the user's, then the bundled ones.
func Skills(p *engine.Project) []Listed {
	var all []Listed
	for _, place := range []Place{InProject, ForUser} {
		root, err := rootOf(p, place)
		if err != nil || place == ForUser && root == p.Root {
			continue
		}
		for _, dir := range skillDirs(place) {
			for _, s := range skill.In(filepath.Join(root, dir)) {
				if place == InProject {
					s.Path = path.Join(dir, s.Name)
				}
				all = append(all, Listed{s, place})
			}
		}
	}
	for _, s := range kit.Skills() {
		all = append(all, Listed{s, Bundled})
	}
	return all
}

// FindSkills reads what each target stands for: a skill's folder or file, a folder of skills, or
// the name of a skill of the project's or the user's. With no target it reads the project's.
func FindSkills(p *engine.Project, targets []string) ([]skill.Skill, error) {
	installed := func(wanted func(Listed) bool) (found []skill.Skill) {
		for _, s := range Skills(p) {
			if wanted(s) {
				found = append(found, s.Skill)
			}
		}
		return found
	}
	var all []skill.Skill
	for _, target := range targets {
		found := skillsAt(absolute(p.Dir, target))
		if len(found) == 0 {
			found = installed(func(s Listed) bool { return s.Name == target && s.Place != Bundled })
		}
		if len(found) == 0 {
			return nil, fault.Input("%q is neither a folder nor an installed skill", text.Line(target, 200)).Try("see `bridle skill list`")
		}
		all = append(all, found...)
	}
	if len(targets) == 0 {
		if all = installed(func(s Listed) bool { return s.Place == InProject }); len(all) == 0 {
			return nil, fault.Input("the project has no skills in %s", strings.Join(skillDirs(InProject), ", ")).Try("name a skill's folder")
		}
	}
	return all, nil
}

func skillsAt(place string) []skill.Skill {
	info, err := os.Stat(place)
	switch {
	case err == nil && filepath.Base(place) == skill.FileName:
		return []skill.Skill{skill.Read(filepath.Dir(place))}
	case err != nil || !info.IsDir():
		return nil
	}
	hasFile := func(s skill.Skill) bool {
		_, err := os.Stat(filepath.Join(s.Path, skill.FileName))
		return err == nil
	}
	own := skill.Read(place)
	if inside := skill.In(place); !hasFile(own) && slices.ContainsFunc(inside, hasFile) {
		return inside
	}
	return []skill.Skill{own}
}

func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// NewSkill starts a skill under dir, and returns its folder. Without dir, it takes the first folder of
// skills that the place has already.
func NewSkill(p *engine.Project, name, description, dir string, place Place) (string, error) {
	if err := skill.CheckName(name); err != nil {
		return "", fault.Input("%w", err).Try("use a name such as release-notes")
	}
	content, err := kit.NewSkill(name, cmp.Or(description, "Say here what the skill does, and when an agent should use it."))
	if err != nil {
		return "", err
	}
	if problems := skill.Parse(name, content).Problems; len(problems) > 0 {
		return "", fault.Input("%s", problems[0]).Try("change --description")
	}
	if dir == "" {
		if dir, err = homeOfSkills(p, place); err != nil {
			return "", err
		}
	}
	folder := filepath.Join(absolute(p.Dir, dir), name)
	if _, err := os.Lstat(folder); err == nil {
		return "", fault.Input("%s exists", folder).Try("choose another name, or edit that skill")
	}
	_, err = write(folder, []kit.File{{Path: skill.FileName, Content: content}}, false)
	return folder, err
}

func homeOfSkills(p *engine.Project, place Place) (string, error) {
	root, err := rootOf(p, place)
	dirs := skillDirs(place)
	at := slices.IndexFunc(dirs, func(dir string) bool { return len(skill.In(filepath.Join(root, dir))) > 0 })
	return filepath.Join(root, dirs[max(at, 0)]), err
}

// InstallSkills copies bundled skills to where some tools read them. A skill that is there is kept whole.
// The result names folders.
func InstallSkills(p *engine.Project, names []string, tools []kit.Tool, place Place) (Written, error) {
	result := Written{Created: []string{}, Kept: []string{}}
	var bundled []string
	for _, s := range kit.Skills() {
		bundled = append(bundled, s.Name)
	}
	for _, name := range names {
		if !slices.Contains(bundled, name) {
			return result, fault.Input("no bundled skill is called %q", text.Line(name, 80)).Try("use one of %s", strings.Join(bundled, ", "))
		}
	}
	root, err := rootOf(p, place)
	if err != nil {
		return result, err
	}
	for _, name := range names {
		for _, dir := range kit.SkillDirs(tools) {
			folder := filepath.Join(root, dir, name)
			if _, err := os.Lstat(filepath.Join(folder, skill.FileName)); err == nil {
				result.Kept = append(result.Kept, folder)
				continue
			}
			if _, err := write(root, kit.SkillFiles(name, dir), false); err != nil {
				return result, err
			}
			result.Created = append(result.Created, folder)
		}
	}
	return result, nil
}
