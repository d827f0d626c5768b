package hook

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/live"
	"bridle/internal/proc"
	"bridle/internal/taskfile"
	"bridle/internal/text"
)

// installedTimeout is long because a CLI lets the agent stop, unchecked, when a hook times out.
const installedTimeout = time.Hour

// An Installation is the Stop hook of one CLI.
type Installation struct {
	StopOptions
	// ForUser puts the hook in the user's own settings, not those of the project around the current directory.
	ForUser bool
	// Program is how the CLI is to call Bridle.
	Program        string
	Remove, DryRun bool
}

// Installed is what became of a settings file.
type Installed struct {
	Agent   hookwire.Dialect `json:"agent"`
	Path    string           `json:"path"`
	Command string           `json:"command"`
	Changed bool             `json:"changed"`
	// Note is what the user has still to do before the CLI runs the hook.
	Note string `json:"note,omitempty"`
}

// InstallAll installs the hook for several CLIs. If one's settings cannot be read, none are changed.
func InstallAll(in Installation, agents []hookwire.Dialect, env []string) (all []Installed, err error) {
	trial := in
	trial.DryRun = true
	for _, trial.Dialect = range agents {
		if _, err := install(trial, env); err != nil {
			return nil, err
		}
	}
	for _, in.Dialect = range agents {
		done, err := install(in, env)
		if err != nil {
			return nil, err
		}
		all = append(all, done)
	}
	return all, nil
}

// install adds the hook to a CLI's settings, in place of an earlier one of Bridle's for the same
// file, or removes it. All else in the settings is kept as it was written.
func install(in Installation, env []string) (Installed, error) {
	project, checkout := live.ProjectDirs()
	if in.Dialect == hookwire.Copilot { // It reads hooks only at the top of a checkout.
		project = checkout
	}
	if relative, err := filepath.Rel(project, in.File); err == nil && filepath.IsLocal(relative) && !in.ForUser {
		in.File = relative
	}
	done := Installed{Agent: in.Dialect, Path: settingsFile(in.Dialect, project), Command: in.command(), Note: in.note()}
	if in.ForUser {
		if done.Path = userSettingsFile(in.Dialect, env); !filepath.IsAbs(done.Path) {
			return done, fault.Refuse("there is no home directory to install the hook in").Try("set HOME, or leave out --user")
		}
	}
	before := ""
	var err error
	if taskfile.IsFile(done.Path) {
		if before, err = taskfile.ReadText(done.Path); err != nil {
			return done, err
		}
	}
	after, err := in.merge(before)
	if err != nil {
		return done, fault.Input("%s: %w", done.Path, err).Try("mend the file, which was left as it is")
	}
	if done.Changed = after != before; !done.Changed || in.DryRun {
		return done, nil
	}
	return done, taskfile.Rewrite(done.Path, after)
}

func settingsFile(d hookwire.Dialect, project string) string {
	return filepath.Join(project, map[hookwire.Dialect]string{
		hookwire.Codex: ".codex/hooks.json", hookwire.Claude: ".claude/settings.json",
		hookwire.Copilot: ".github/hooks/bridle.json", hookwire.Gemini: ".gemini/settings.json",
	}[d])
}

func userSettingsFile(d hookwire.Dialect, env []string) string {
	home := proc.Getenv(env, "HOME")
	within := func(variable, fallback, file string) string {
		return filepath.Join(cmp.Or(proc.Getenv(env, variable), filepath.Join(home, fallback)), file)
	}
	switch d {
	case hookwire.Codex:
		return within("CODEX_HOME", ".codex", "hooks.json")
	case hookwire.Claude:
		return within("CLAUDE_CONFIG_DIR", ".claude", "settings.json")
	case hookwire.Copilot:
		return within("COPILOT_HOME", ".copilot", "hooks/bridle.json")
	}
	return within("GEMINI_CLI_HOME", "", ".gemini/settings.json")
}

func (in Installation) note() string {
	switch {
	case in.Remove:
		return ""
	case in.Dialect == hookwire.Codex:
		return "Codex skips a hook, in silence, until you have trusted both the hook and its project."
	case !in.ForUser && in.Dialect != hookwire.Claude:
		return "The CLI runs a project's hooks only in a folder that you have trusted."
	}
	return ""
}

func (in Installation) taskFlag() string {
	if in.File == "" {
		return ""
	}
	return " --task " + text.ShellWord(in.File)
}

func (in Installation) command() string {
	return fmt.Sprintf("%s hook stop --agent %s --max-blocks %d%s", text.ShellWord(in.Program), in.Dialect, in.MaxBlocks, in.taskFlag())
}

// replaces reports whether a command line is an earlier installation of this hook.
func (in Installation) replaces(command string) bool {
	_, flags, ours := strings.Cut(command, " hook stop --agent "+string(in.Dialect))
	switch {
	case !ours || strings.ContainsAny(strings.TrimSuffix(flags, in.taskFlag()), ";|&"):
		return false
	case in.File == "":
		return in.Remove || !strings.Contains(flags, " --task ")
	}
	return strings.HasSuffix(flags, in.taskFlag())
}

// entry returns what goes into the list of the CLI's stop event.
func (in Installation) entry() jsonval.Object {
	hook := jsonval.Object{}.With("type", "command")
	switch in.Dialect {
	case hookwire.Copilot:
		return hook.With("bash", in.command()).With("timeoutSec", installedTimeout.Seconds())
	case hookwire.Gemini:
		hook = hook.With("command", in.command()).With("timeout", installedTimeout.Milliseconds())
	default:
		hook = hook.With("command", in.command()).With("timeout", installedTimeout.Seconds())
	}
	return jsonval.Object{}.With("hooks", []jsonval.Object{hook})
}
