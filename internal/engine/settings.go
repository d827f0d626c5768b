package engine

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/agent"
	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/ledger"
	"bridle/internal/policy"
	"bridle/internal/proc"
	"bridle/internal/rounds"
	"bridle/internal/site"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// Values returns every setting with its source, including those that Bridle finds by itself.
func (p *Project) Values() []config.Value {
	values := slices.Clone(p.Settings.Values)
	found := map[string]string{}
	if book, err := p.Book(); err == nil {
		found["tasks"], found["branch"] = book.List, book.Branch
	}
	if installed := agent.Installed(p.Env); len(installed) > 0 && !p.Settings.Agent.Chosen() {
		found["agent.name"] = installed[0]
	}
	for i, value := range values {
		if value.Value == "" && found[value.Key] != "" {
			values[i].Value, values[i].Source = found[value.Key], config.Detected
		}
	}
	detected := p.detect()
	for _, step := range detected.Setup {
		if len(p.Settings.Setup) == 0 {
			values = append(values, config.Value{Key: "setup", Value: step.Run, Source: config.Detected})
		}
	}
	for _, c := range detected.Checks {
		if len(p.Settings.Checks) == 0 {
			values = append(values, config.Value{Key: "checks", Value: c.Run, Source: config.Detected})
		}
	}
	return values
}

// detect reads the project's commands from the user's checkout. A run reads them from each commit.
func (p *Project) detect() check.Detected { return check.Detect(os.DirFS(p.Root), p.Env) }

// Policy returns the command policy for an agent that works in dir.
func (p *Project) Policy(dir string, commands, toolchains []string) policy.Policy {
	rules := p.Settings.Policy
	rules.Workspace, rules.Home, rules.Checks, rules.Toolchains = dir, proc.Getenv(p.Env, "HOME"), commands, toolchains
	return rules
}

// Allows applies the policy to a command line, as if the user's checkout were the workspace.
func (p *Project) Allows(commandLine string) policy.Decision {
	commands := slices.DeleteFunc([]string{p.Settings.TaskCheck}, func(c string) bool { return c == "" })
	for _, value := range p.Values() {
		if value.Key == "checks" || value.Key == "setup" {
			commands = append(commands, value.Value)
		}
	}
	rules := p.Policy(p.Root, commands, p.detect().Toolchains)
	rules.Granted = site.Granted(p.Root, p.Settings, p.Env)
	return rules.Check(commandLine, p.Dir)
}

// RunCommand returns the command that carries on with the project's list and branch, with the
// flags that the last run was given, but for some, since the work has to be proven in the same way.
func (p *Project) RunCommand(without ...string) string {
	if tasklist.IsRemote(p.book.List) {
		return p.remoteCommand(p.book.List)
	}
	words := []string{p.ownCommand("bridle run")}
	flag := func(name, value string) { words = append(words, "--"+name, text.ShellWord(value)) }
	_, named := p.flags.Values["tasks"]
	named = named || p.PackagesFirst
	if found, _ := p.findList(); rounds.IsList(p.book.List) {
		words[0] = p.buildCommand()
	} else if (named || found != p.book.List) && p.Dir == p.Root {
		flag("tasks", p.book.List)
	} else if named || found != p.book.List {
		flag("tasks", p.book.File())
	}
	if p.book.Elsewhere || p.Dispatched {
		flag("branch", p.book.Branch)
	}
	if p.publishes {
		words = append(words, "--publish")
	}
	last, _ := p.ledger.LastRun(p.book.Scope) // without it, the settings' own values apply
	if p.Dispatched {
		last = &ledger.Run{Flags: p.flags}
	}
	if last == nil {
		return strings.Join(words, " ")
	}
	for _, option := range config.Options() {
		value, given := last.Flags.Values[option.Flag]
		switch {
		case !given || option.Flag == "tasks" || option.Flag == "branch" || slices.Contains(without, option.Flag):
		case option.Flag == "until" && time.Now().After(last.Deadline):
		case option.Switch:
			words = append(words, "--"+option.Flag+"="+value)
		default:
			flag(option.Flag, value)
		}
	}
	for _, command := range last.Flags.Checks {
		flag("check", command)
	}
	for _, approval := range last.Flags.ApprovedHooks {
		flag("approved-project-hook", approval)
	}
	// Nobody reads a longer line, and one with line breaks would not survive being shown.
	const longest = 400
	command := p.mask(strings.Join(words, " "))
	if command != text.Line(command, longest) {
		return "the same `bridle " + strings.Fields(command)[1] + "` command as before"
	}
	return command
}

// ownCommand returns one of bridle's commands as it is to be typed for this project.
func (p *Project) ownCommand(command string) string {
	if rest, ours := strings.CutPrefix(command, "bridle "); ours && p.Dispatched {
		return "bridle-fleet " + rest
	}
	return command
}

// commandToRun returns the command that runs a list, with flags for whatever the settings now lack.
func (p *Project) commandToRun(list string, checks []check.Check) string {
	now := &Project{Dir: p.Dir, Root: p.Root, Settings: &config.Settings{}}
	if settings, err := config.Load(p.Root, config.Flags{}, p.Env); err == nil {
		now.Settings = settings
	}
	words := []string{"bridle run"}
	flag := func(name, value string) { words = append(words, "--"+name, text.ShellWord(value)) }
	if found, _ := now.findList(); found != list {
		flag("tasks", p.fromDir(list))
	}
	for _, c := range checks {
		if len(now.Settings.Checks) == 0 {
			flag("check", c.FromRoot())
		}
	}
	if name, given := p.flags.Values["agent"]; given {
		flag("agent", name)
	}
	return strings.Join(words, " ")
}

// fromDir returns a path of the project as it has to be typed where the command was started.
func (p *Project) fromDir(file string) string {
	if p.Dir == p.Root {
		return file
	}
	return filepath.Join(p.Root, file)
}

// inherit puts the flags of an earlier command, but for some, beneath the project's own.
// An agent that is named now replaces the earlier one together with its model.
func (p *Project) inherit(earlier config.Flags, dropped ...string) error {
	if p.flags.Values["agent"] != "" || p.flags.Values["agent-cmd"] != "" {
		dropped = append(dropped, "agent", "agent-cmd", "model")
	}
	flags := p.flags
	flags.Values = map[string]string{}
	maps.Copy(flags.Values, earlier.Values)
	maps.DeleteFunc(flags.Values, func(name, _ string) bool { return slices.Contains(dropped, name) })
	if maps.Copy(flags.Values, p.flags.Values); len(flags.Checks) == 0 {
		flags.Checks = earlier.Checks
	}
	settings, err := config.Load(p.Root, flags, p.Env)
	if err == nil {
		p.Settings, p.flags = settings, flags
	}
	return err
}
