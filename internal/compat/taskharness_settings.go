package compat

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/proc"
	"bridle/internal/taskfile"
	"bridle/internal/tasklist"
)

const (
	copilot      = "copilot"
	defaultModel = "gpt-5.3-codex"
	workflowDir  = ".copilot-workflow"
)

// deniedCommands are what task-harness had Copilot refuse.
func deniedCommands() []string {
	return []string{"git push", "git merge", "git rebase", "git reset", "git clean", "git checkout", "git switch", "rm -rf",
		"sudo", "su", "chown", "chmod -R", "pip install", "uv pip install", "npm install"}
}

// deniedKin are the other ways to write the same, which only Bridle's policy can match.
func deniedKin() []string {
	return []string{"rm -[rR]f*", "rm -f[rR]*", "rm -[rR] -f", "rm --recursive --force", "chmod --recursive", "gh pr merge",
		"pip3* install", "pipx install", "python* -m pip install", "uv add", "poetry add", "npm i", "npm add", "pnpm install", "pnpm i", "pnpm add",
		"yarn install", "yarn add", "bun install", "bun add", "cargo install", "go install", "gem install", "apt* install", "brew install"}
}

// firstGiven returns the first value that is not blank.
func firstGiven(values ...string) string {
	for i, value := range values {
		values[i] = strings.TrimSpace(value)
	}
	return cmp.Or(values...)
}

func (d *delivery) tasksDir() string {
	return taskfile.Under(d.root, cmp.Or(d.get("tasks-dir"), d.file.TasksRoot, tasklist.PackagesPath))
}

func (d *delivery) artifacts() string {
	return taskfile.Under(d.root, cmp.Or(d.file.ArtifactsRoot, workflowDir))
}

// open opens the project as task-harness would have run it, in so far as bridle.yaml does not say otherwise.
func (d *delivery) open(flags config.Flags) (*engine.Project, error) {
	plain, err := engine.Open(d.root, config.Flags{}, d.Env)
	if err != nil {
		return nil, err
	}
	plain.Close()
	p, err := engine.Open(d.root, d.flagsOver(plain.Settings, flags), d.Env)
	if err != nil {
		return nil, err
	}
	d.tighten(p.Settings)
	if err := p.Settings.Policy.Validate(); err != nil {
		p.Close()
		return nil, fault.Input("%s: deny_shell_patterns: %w", config.HarnessFile, err)
	}
	return p, nil
}

func (d *delivery) flagsOver(own *config.Settings, flags config.Flags) config.Flags {
	if flags.Values == nil {
		flags.Values = map[string]string{}
	}
	model := firstGiven(d.get("model"), own.Agent.Model)
	if !own.Agent.Chosen() || own.Agent.Name == copilot {
		flags.Values["agent"] = copilot
		model = firstGiven(model, d.file.Model, proc.Getenv(d.Env, "COPILOT_MODEL"), defaultModel)
		if d.onIssue && own.Orchestrated == nil {
			flags.Values["orchestrated"] = "true"
		}
	}
	flags.ApprovedHooks = d.all["approved-project-hook"]
	if model != "" {
		flags.Values["model"] = model
	}
	if d.has("narrow-tools") && !d.onIssue {
		flags.Values["narrow-tools"] = "true"
	}
	if len(own.Checks) == 0 {
		flags.Checks = slices.DeleteFunc(slices.Clone(d.file.Quality), func(command string) bool { return firstGiven(command) == "" })
	}
	return flags
}

// tighten adds what has no flag of Bridle's.
func (d *delivery) tighten(s *config.Settings) {
	s.Policy.Deny = slices.Concat(s.Policy.Deny, deniedCommands(), deniedKin())
	for _, rule := range d.file.Deny {
		if inner, wrapped := strings.CutPrefix(rule, "shell("); wrapped {
			rule = strings.TrimSuffix(strings.TrimSuffix(inner, ")"), ":*")
		}
		if firstGiven(rule) != "" {
			s.Policy.Deny = append(s.Policy.Deny, rule)
		}
	}
	if effort := firstGiven(d.file.Effort, proc.Getenv(d.Env, "COPILOT_REASONING_EFFORT")); effort != "" {
		s.CopilotArgs = append(s.CopilotArgs, "--reasoning-effort="+effort)
	}
	for _, command := range deniedCommands() {
		s.CopilotArgs = append(s.CopilotArgs, "--deny-tool=shell("+command+")")
	}
	unset := slices.ContainsFunc(s.Values, func(v config.Value) bool { return v.Key == "limits.stop_blocks" && v.Source == config.Default })
	for _, given := range []string{d.file.Continues, proc.Getenv(d.Env, "COPILOT_MAX_AUTOPILOT_CONTINUES")} {
		if n, err := strconv.Atoi(firstGiven(given)); err == nil && n > 0 && unset {
			s.StopBlocks, unset = n, false
		}
	}
}

// missingCopilot returns why Copilot cannot be launched, where it is the agent.
func (d *delivery) missingCopilot(p *engine.Project) error {
	if p.Settings.Agent.Name != copilot {
		return nil
	}
	_, err := agent.Lookup(copilot, d.Env)
	return err
}

// noteLeftovers says what to do about the files in a checkout that only the old tool could use.
func (d *delivery) noteLeftovers(dir string) {
	file := filepath.Join(dir, kit.HarnessHooks)
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
		if content, _ := os.ReadFile(file); bytes.Contains(content, []byte("task_harness")) { // one that cannot be read cannot be loaded
			d.note("%s is the old hook file, which calls the Python tool. Bridle brings its own hooks: run `git rm %s`, and commit", file, kit.HarnessHooks)
		}
	}
	if name := d.file.StatusFile; name != "" && name != tasklist.StatusFile {
		d.note("%s: status_file is ignored; a package's status file is always %s", config.HarnessFile, tasklist.StatusFile)
	}
}
