package scaffold

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"bridle/internal/agent"
	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/kit"
	"bridle/internal/planning"
	"bridle/internal/proc"
	"bridle/internal/repo"
	"bridle/internal/stack"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// Options say what [Init] adds beyond bridle.yaml.
type Options struct {
	// Kit lists the tools to add the kit for.
	Kit    []kit.Tool
	DryRun bool
}

// A Start is what [Init] found and did.
type Start struct {
	Root string `json:"root"`
	// NewRepository is set if the folder was in no repository.
	NewRepository bool          `json:"new_repository,omitempty"`
	Stack         stack.Stack   `json:"stack"`
	Setup         []check.Setup `json:"setup"`
	Checks        []check.Check `json:"checks"`
	// Lists are the task lists that were found, and Tasks the one to use, if that is clear.
	Lists []string `json:"lists"`
	Tasks string   `json:"tasks,omitempty"`
	// Agents are those that are installed.
	Agents []string `json:"agents"`
	Written
	Notes []string `json:"notes,omitempty"`
	Next  string   `json:"next"`
}

// Init detects a project's stack, list and agents, and writes what is missing of bridle.yaml and the kit.
// Outside a repository it makes one.
func Init(p *engine.Project, options Options) (*Start, error) {
	s, err := survey(p)
	if err != nil {
		return nil, err
	}
	files, err := s.files(p, options.Kit)
	if err != nil {
		return nil, err
	}
	if s.NewRepository && !options.DryRun {
		if err := repo.Create(p.Root, p.Env); err != nil {
			return nil, err
		}
	}
	if s.Written, err = write(p.Root, files, options.DryRun); err != nil {
		return nil, err
	}
	s.advise(p)
	return s, nil
}

func survey(p *engine.Project) (*Start, error) {
	detected := check.Detect(os.DirFS(p.Root), p.Env)
	s := &Start{
		Root: p.Root, Stack: stack.Detect(os.DirFS(p.Root)), Agents: append([]string{}, agent.Installed(p.Env)...),
		Setup: append([]check.Setup{}, detected.Setup...), Checks: append([]check.Check{}, detected.Checks...), Lists: []string{},
	}
	if len(p.Settings.Checks) > 0 {
		s.Checks = p.Settings.Checks
	}
	if err := p.NeedRepo(); err != nil && !errors.Is(err, repo.ErrNoRepository) {
		return nil, err
	}
	if home, _ := filepath.EvalSymlinks(proc.Getenv(p.Env, "HOME")); p.Repo == nil && p.Root == home {
		return nil, fault.Refuse("%s is your home directory, and no project", p.Root).Try("make a folder for the project, and run this there")
	}
	if name := p.Settings.Agent.Name; name != "" {
		if _, err := agent.Lookup(name, p.Env); err != nil && fault.KindOf(err) == fault.BadInput {
			return nil, err
		}
	}
	s.NewRepository = p.Repo == nil
	found, err := tasklist.Discover(p.Root)
	s.Lists = append(s.Lists, slices.DeleteFunc(found, func(name string) bool { return tasklist.IsEmpty(p.Root, name) })...)
	if len(s.Lists) == 0 && len(tasklist.FindPackages(tasklist.Dir(p.Root), tasklist.PackagesPath)) > 0 {
		s.Lists = append(s.Lists, tasklist.PackagesPath)
	}
	s.Tasks = chooseList(p, s.Lists)
	return s, err
}

// chooseList takes the list that is named, or the only one, or that of the feature whose branch is checked out.
func chooseList(p *engine.Project, lists []string) string {
	if book, err := p.Book(); err == nil && p.Settings.Tasks != "" {
		return book.List
	}
	if len(lists) == 1 {
		return lists[0]
	}
	if slices.Contains(lists, tasklist.FeatureListPath) {
		// It has the progress of whichever list it was made from.
		data, _ := tasklist.ReadFile(filepath.Join(p.Root, tasklist.FeatureListPath))
		if len(lists) == 2 && slices.Contains(lists, tasklist.ImportedFrom(data)) {
			return tasklist.FeatureListPath
		}
		return ""
	}
	if p.Repo != nil {
		branch, _ := p.Repo.CurrentBranch() // with no branch, the user chooses
		if own := planning.Feature(path.Base(branch)).File(planning.Tasks); slices.Contains(lists, own) {
			return own
		}
	}
	return ""
}

func (s *Start) files(p *engine.Project, tools []kit.Tool) ([]kit.File, error) {
	var setup []string
	for _, step := range s.Setup {
		if step.Dir != "" {
			step.Run = "(cd " + text.ShellWord(step.Dir) + " && " + step.Run + ")"
		}
		setup = append(setup, step.Run)
	}
	starter := kit.Starter{Header: config.Header, Stack: s.Stack.String(), Checks: config.ChecksYAML(s.Checks), Installed: s.Agents}
	for _, command := range setup {
		starter.Setup = append(starter.Setup, text.Line(command, 200))
	}
	for _, list := range s.Lists {
		if len(s.Lists) > 1 {
			starter.Lists = append(starter.Lists, text.Line(list, 200))
		}
	}
	if s.Tasks != "" {
		starter.Tasks = jsonval.YAML(s.Tasks)
	}
	switch chosen := p.Settings.Agent; {
	case chosen.Command != "":
		starter.Agent = "{command: " + jsonval.Line(chosen.Command) + "}"
	case chosen.Name != "":
		starter.Agent = jsonval.YAML(chosen.Name)
	case len(s.Agents) > 0:
		starter.Agent = s.Agents[0]
	}
	settings, err := kit.Settings(starter)
	files := []kit.File{{Path: config.FileName, Content: settings}}
	if err != nil || len(tools) == 0 {
		return files, err
	}
	more, err := kit.Files(tools, setup)
	return append(files, more...), err
}

func (s *Start) advise(p *engine.Project) {
	switch {
	case s.Tasks != "" && len(s.Lists) > 1 && p.Settings.Tasks == "" && slices.Contains(s.Kept, config.FileName):
		s.Next = "bridle run --dry-run --tasks " + text.ShellWord(s.Tasks)
	case s.Tasks != "":
		s.Next = "bridle run --dry-run"
	case len(s.Lists) > 0:
		s.Next = "bridle run --dry-run --tasks " + text.ShellWord(s.Lists[0])
		s.Notes = append(s.Notes, "there are several task lists; choose one with `tasks:` in "+config.FileName)
	default:
		s.Next = `bridle plan "your idea"`
	}
	if len(s.Agents) == 0 && p.Settings.Agent.Command == "" {
		s.Notes = append(s.Notes, "no agent is installed; install one first, or pass --agent-cmd, and `bridle doctor` will check it")
	}
	if slices.Contains(s.Kept, "AGENTS.md") && slices.Contains(s.Created, "memory/README.md") {
		s.Notes = append(s.Notes, "your AGENTS.md is kept; add to it that agents begin with `bridle task start` and finish with `bridle task done`")
	}
	if len(s.Created) > 1 {
		s.Notes = append(s.Notes, "commit the new files: agents that Bridle launches start from the last commit")
	}
}
