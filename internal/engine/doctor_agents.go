package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"bridle/internal/agent"
	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/pipeline"
)

// agents looks at every known agent. Only one that a run would launch can be a problem.
func (d *doctor) agents(ctx context.Context) {
	used, commands := d.agentsInUse()
	names := agent.Names()
	for _, name := range used {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	diagnoses := make([]agent.Diagnosis, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() { diagnoses[i] = agent.Diagnose(ctx, name, d.Env) })
	}
	asking.Wait()
	for _, diagnosis := range diagnoses {
		d.agent(diagnosis, slices.Contains(used, diagnosis.Name))
	}
	for _, command := range commands {
		d.command("agent command", check.Check{Run: command}, Problem)
		d.unitsOf(agent.CommandName)
	}
	if slices.ContainsFunc(pipeline.Roles(), func(role pipeline.Role) bool { return !d.Settings.AgentFor(role).Chosen() }) && len(agent.Installed(d.Env)) == 0 {
		d.note("agent", Problem, "none is installed", "install one of those above, or give a command with --agent-cmd")
		d.offerAgent(diagnoses[0])
	}
}

func (d *doctor) agentsInUse() (names, commands []string) {
	choices := []config.Agent{d.Settings.Fallback}
	for _, role := range pipeline.Roles() {
		choice := d.Settings.AgentFor(role)
		if installed := agent.Installed(d.Env); !choice.Chosen() && len(installed) > 0 {
			choice.Name = installed[0]
		}
		choices = append(choices, choice)
	}
	for _, choice := range choices {
		if choice.Command != "" {
			commands = append(commands, choice.Command)
		} else if choice.Name != "" {
			names = append(names, choice.Name)
		}
	}
	slices.Sort(names)
	slices.Sort(commands)
	return slices.Compact(names), slices.Compact(commands)
}

func (d *doctor) agent(found agent.Diagnosis, used bool) {
	switch {
	case found.Path == "" && !used:
		d.note(found.Name, Absent, "not installed: "+found.Install, "")
	case found.Problem != "" && !used:
		d.note(found.Name, Warning, found.Problem, found.Cure)
	case found.Problem != "":
		d.note(found.Name, Problem, found.Problem, found.Cure)
		if found.Version == "" || len(found.MissingFlags) > 0 {
			d.offerAgent(found)
		}
	default:
		detail := cmp.Or(found.Version, found.Path)
		if found.Version != found.Tested {
			detail += " (tested: " + found.Tested + ")"
		}
		if used {
			detail += ", in use; its login is not looked at"
			defer d.unitsOf(found.Name)
		}
		d.note(found.Name, Healthy, detail, "")
	}
}

// unitsOf warns of the limits that an agent could never reach.
func (d *doctor) unitsOf(name string) {
	for _, warning := range d.unheld(name) {
		d.note("limits", Warning, warning, "set limits.prompts, which always holds")
	}
}
