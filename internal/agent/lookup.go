package agent

import (
	"strings"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/task"
)

// clis lists every agent that has an adapter of its own, in order of preference.
func clis() []cli {
	return []cli{
		copilotCLI(),
		codexCLI(),
		claudeCLI(),
		geminiCLI(),
		opencodeCLI(),
	}
}

func cliNamed(name string) (cli, bool) {
	for _, a := range clis() {
		if a.name == name {
			return a, true
		}
	}
	return cli{}, false
}

// Names returns the agents that have an adapter of their own, in order of preference.
func Names() []string {
	var names []string
	for _, a := range clis() {
		names = append(names, a.name)
	}
	return names
}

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
	if line, ok := strings.CutPrefix(name, acpPrefix); ok {
		return lookupACP(line, env)
	}
	a, ok := cliNamed(name)
	if !ok {
		return nil, fault.Input("unknown agent %.60q", name).
			Try("use %s or 'acp:COMMAND', or give a shell command with --agent-cmd", strings.Join(Names(), ", "))
	}
	path, err := proc.LookPath(env, name)
	if err != nil {
		return nil, fault.Refuse("agent %s is not on PATH", name).Try("install it with `%s`", a.install())
	}
	return installed{a, path}, nil
}

// CheckSettings refuses settings in env under which the agent must not be launched.
func CheckSettings(name string, env []string) error {
	if a, ok := cliNamed(name); ok && a.check != nil {
		return a.check(env)
	}
	return nil
}

// Reports returns the units in which an agent can report its spend. Whether it does may depend on its provider.
func Reports(name string) []task.Unit {
	if strings.HasPrefix(name, acpPrefix) {
		return []task.Unit{task.Prompts, task.Tokens, task.CostUSD}
	}
	a, _ := cliNamed(name)
	return append([]task.Unit{task.Prompts}, a.units...)
}

// HasStopHook reports whether an agent honours [Request.StopSocket].
func HasStopHook(name string) bool {
	a, ok := cliNamed(name)
	return ok && !a.noStopHook
}
