package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

func (p *Project) planAgents(plan *Plan) error {
	plan.Agents = map[pipeline.Role]string{}
	for _, role := range pipeline.Roles() {
		_, err := p.plannedAgent(p.Settings.AgentFor(role))
		used := role == pipeline.Implementer || role == pipeline.Reviewer ||
			slices.ContainsFunc(plan.Tasks, func(t PlannedTask) bool { return slices.Contains(p.stages(t.Pipeline), role) })
		switch {
		case err != nil && (used && len(plan.Tasks) > 0 || fault.KindOf(err) == fault.BadInput):
			return err
		case err != nil || !used:
			continue
		}
		if err := p.planAgent(plan, role); err != nil {
			return err
		}
	}
	return p.planFallback(plan)
}

// planAgent names a role's agent, and adds what the user should know of it.
func (p *Project) planAgent(plan *Plan, role pipeline.Role) error {
	choice := p.Settings.AgentFor(role)
	name, err := p.plannedAgent(choice)
	switch {
	case err != nil:
		return err
	case choice.Command != "":
		plan.Agents[role] = choice.Command
	case choice.Model != "":
		plan.Agents[role] = name + ", model " + choice.Model
	default:
		plan.Agents[role] = name
	}
	if note := pickedNote(name, p.Env); !choice.Chosen() && !p.Dispatched && !slices.Contains(plan.Notes, note) {
		plan.Notes = append(plan.Notes, note)
	}
	for _, warning := range p.unheld(name) {
		if name != string(anyAgent) && !slices.Contains(plan.Warnings, warning) {
			plan.Warnings = append(plan.Warnings, warning)
		}
	}
	if name == "copilot" {
		plan.Billing, _ = agent.CopilotBilling(p.Env) // resolving the agent has checked it
	}
	_, err = p.instructions(role)
	return err
}

func (p *Project) planFallback(plan *Plan) error {
	if plan.Fallback = p.Settings.Fallback.Name + p.Settings.Fallback.Command; plan.Fallback != "" {
		_, err := p.plannedAgent(p.Settings.Fallback)
		return err
	}
	return nil
}

// plannedAgent returns the name of a choice's agent. That of a fleet need not be installed here.
func (p *Project) plannedAgent(choice config.Agent) (string, error) {
	if route := routeOf(choice); p.Dispatched && route != AnyWorker {
		return string(route), nil
	}
	found, err := p.resolveAgent(choice)
	if err != nil && p.Dispatched && fault.KindOf(err) == fault.Refused {
		return choice.Name, nil
	} else if err != nil {
		return "", err
	}
	return found.Name(), nil
}

func pickedNote(name string, env []string) string {
	if installed := agent.Installed(env); len(installed) > 1 {
		return fmt.Sprintf("using %s, the first of the installed agents (%s); choose with --agent", name, text.List(installed, 10))
	}
	return "using " + name + ", the agent that is installed"
}

// instructions returns the user's own prompt for a role, or "".
func (p *Project) instructions(role pipeline.Role) (string, error) {
	file := p.Settings.Roles[role].Prompt
	if file == "" {
		return "", nil
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(p.Root, file)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fault.Input("roles.%s.prompt: %w", role, err).Try("create the file, or mend the path in bridle.yaml")
	}
	return string(content), nil
}
