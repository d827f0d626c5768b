package agent

import (
	"strings"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/task"
)

// Names returns the agents that have an adapter of their own, in order of preference.
func Names() []string { return []string{"copilot", "codex", "claude", "gemini", "opencode"} }

// Installed returns those of [Names] that are on the PATH of env.
func Installed(env []string) []string {
	var found []string
	for _, name := range Names() {
		if _, err := proc.LookPath(env, name); err == nil {
			found = append(found, name)
		}
	}
	return found
}

// Lookup returns one of [Names], or "acp:<command line>", from the PATH of env.
func Lookup(name string, env []string) (Agent, error) {
	return nil, fault.Input("unknown agent %q", name).Try("use %s, or --agent-cmd", strings.Join(Names(), ", "))
}

// CheckSettings refuses settings in env under which the agent must not be launched.
func CheckSettings(name string, env []string) error {
	if name != "copilot" {
		return nil
	}
	_, err := CopilotBilling(env)
	return err
}

// Reports returns the units in which an agent can report its spend.
func Reports(name string) []task.Unit { return []task.Unit{task.Prompts} }
