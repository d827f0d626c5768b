package engine

import (
	"slices"

	"bridle/internal/check"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/planning"
	"bridle/internal/policy"
	"bridle/internal/text"
)

// stepBrief returns what an agent is told about a step, from the user's checkout as it now is.
func (p *Project) stepBrief(plan *FeaturePlan, step planning.Step) (_ kit.StepBrief, err error) {
	file := plan.Feature.File(step)
	brief := kit.StepBrief{
		Step: step, File: file, Dir: plan.Feature.Dir(), Revises: !isBlank(p.document(file)),
		Idea: plan.options.Idea, Note: plan.options.Note, Stack: plan.options.Stack, Attempts: p.Settings.Attempts,
	}
	candidates := []string{specKitConstitution}
	for _, earlier := range step.Earlier() {
		candidates = append(candidates, plan.Feature.File(earlier))
	}
	brief.Documents = slices.DeleteFunc(candidates, func(file string) bool { return isBlank(p.document(file)) })
	for _, c := range p.currentChecks() {
		if !c.Hidden && c.Dir == "" && c.Serve == nil {
			brief.Checks = append(brief.Checks, c.Run)
		}
	}
	brief.Instructions, err = p.instructions(step.Role())
	return brief, err
}

func (p *Project) currentChecks() []check.Check {
	if len(p.Settings.Checks) > 0 {
		return p.Settings.Checks
	}
	return p.detect().Checks
}

// review validates a document. A command that it proposes may be anything that no profile denies.
func (p *Project) review(feature planning.Feature, step planning.Step, content []byte) planning.Review {
	rules := p.Policy(p.Root, nil, nil)
	rules.Profile = policy.Dev
	return planning.Validate(step, feature.File(step), content, func(command string) string {
		return rules.Check(command, p.Root).Reason
	})
}

// proposedChecks returns the checks that a plan.md stands for. Those that Bridle detects come first,
// since naming any check ends detection.
func (p *Project) proposedChecks(feature planning.Feature, content []byte) []check.Check {
	commands := p.review(feature, planning.Plan, content).Checks
	if len(commands) == 0 {
		return nil
	}
	checks := p.detect().Checks
	for _, command := range commands {
		if !slices.ContainsFunc(checks, func(c check.Check) bool { return c.Run == command && c.Dir == "" }) {
			checks = append(checks, check.Check{Run: command})
		}
	}
	return checks
}

// nextAfter returns the command that goes on with a feature.
func (p *Project) nextAfter(feature planning.Feature, planCommand string) string {
	switch {
	case feature == "":
		return planCommand + ` "your idea"`
	case p.isImported(feature.File(planning.Tasks)):
		return "bridle task import " + text.ShellWord(p.fromDir(feature.File(planning.Tasks)))
	case p.isWritten(feature, planning.Tasks):
		return p.commandToRun(feature.File(planning.Tasks), p.proposedChecks(feature, p.document(feature.File(planning.Plan))))
	case feature != p.branchFeature():
		return planCommand + " --feature " + text.ShellWord(string(feature))
	}
	return planCommand
}

// Brief returns the instructions for a plan's first step, for an agent that works with the user in their
// checkout, or "" if no step is left. For a new feature it makes the branch, and writes the idea down.
func (p *Project) Brief(plan *FeaturePlan) (string, error) {
	if len(plan.Steps) == 0 {
		plan.Next = p.nextAfter(plan.Feature, "bridle plan --brief")
		return "", nil
	}
	brief, err := p.stepBrief(plan, plan.Steps[0])
	if err != nil {
		return "", err
	}
	if plan.New {
		if err := p.enterBranch(plan.Branch); err != nil {
			return "", err
		}
		if err := p.writeInPlace(plan.Feature.IdeaFile(), []byte(plan.options.Idea+"\n")); err != nil {
			return "", err
		}
	}
	brief.Live = true
	return kit.StepPrompt(brief)
}

func (p *Project) enterBranch(name string) error {
	current, err := p.Repo.CurrentBranch()
	if err != nil || current == name {
		return err
	}
	if err := p.Repo.StartBranch(name); err != nil {
		return fault.Refuse("start branch %s: %w", name, err).Try("mend that, and run the same command")
	}
	return nil
}

// Validate reviews those of a feature's documents that the user's checkout has. It writes nothing.
func (p *Project) Validate(options FeatureOptions) (*FeaturePlan, error) {
	plan := &FeaturePlan{options: options, Steps: []planning.Step{}, Documents: []Document{}}
	if options.Feature != "" || len(p.features()) > 0 {
		if err := p.chooseFeature(plan); err != nil {
			return nil, err
		}
	}
	for _, step := range planning.Steps() {
		content, asked := p.document(plan.Feature.File(step)), slices.Contains(options.Steps, step)
		if asked || len(options.Steps) == 0 && !isBlank(content) {
			plan.Steps, plan.Documents = append(plan.Steps, step), append(plan.Documents, Document{Review: p.review(plan.Feature, step, content)})
		}
	}
	if len(plan.Documents) == 0 {
		return nil, fault.Input("there is no planning document to validate").Try("write one first; `bridle plan --brief` says how")
	}
	plan.Next = p.nextAfter(plan.Feature, "bridle plan --brief")
	return plan, nil
}
