package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/planning"
	"bridle/internal/text"
)

// planFlags are the flags of `bridle plan` as they were typed.
type planFlags struct {
	engine.FeatureOptions
	steps                   []string
	dryRun, brief, validate bool
}

func (a *app) newPlan() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan [IDEA]",
		Short: "Turn an idea into a constitution, a spec, a plan and tasks, on a numbered branch",
		Long: "A fresh agent writes each document in a private workspace. Bridle validates it, and commits it on the\n" +
			"feature's branch. Documents that exist are kept, so the same command carries on; --step writes one again.\n\n" + exitCodes,
		Example: "  bridle plan \"Track who has borrowed my books\" --stack \"Python, SQLite\"\n" +
			"  bridle plan --step tasks --note \"Smaller tasks\"\n  bridle plan --validate",
		RunE: func(cmd *cobra.Command, args []string) error { return a.plan(cmd, args, f) },
	}
	settingsFlags(cmd, "agent", "agent-cmd", "model", "narrow-tools", "attempts", "rate-limit-wait", "agent-timeout", "idle-timeout", "sandbox", "profile")
	flags := cmd.Flags()
	flags.StringSliceVar(&f.steps, "step", nil, "do only this `STEP`, even if it was done: constitution, spec, plan or tasks; repeatable")
	flags.StringVar(&f.Note, "note", "", "tell the agents this `TEXT`, such as what to change")
	flags.StringVar(&f.Name, "name", "", "call a new feature NNN-`NAME` (default: from the idea)")
	flags.StringVar(&f.Feature, "feature", "", "go on with specs/`NAME` (default: the current branch's)")
	flags.StringVar(&f.Stack.Given, "stack", "", "build it with this `STACK` (default: detected, or chosen by questions)")
	for _, question := range planning.Questions() {
		flags.String(question.Flag, "", "the `ANSWER` to: "+question.Text)
	}
	flags.BoolVar(&f.brief, "brief", false, "call no agent: make the branch, and print the next step's instructions")
	flags.BoolVar(&f.validate, "validate", false, "call no agent: validate the documents as they are; exits 1 on a problem")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print what would be done, and write nothing")
	return cmd
}

func (a *app) plan(cmd *cobra.Command, args []string, f planFlags) error {
	options, err := a.featureOptions(cmd, args, f)
	if err != nil {
		return err
	}
	project, err := a.open(cmd)
	if err != nil {
		return err
	}
	if f.validate {
		return a.validatePlan(project, options)
	}
	plan, err := project.Feature(options)
	switch {
	case err != nil:
		return err
	case f.dryRun:
		return a.show(plan, func() {
			a.printf("Would write %s on %s\n", text.Count(len(plan.Steps), "document"), plan.Branch)
			for _, step := range plan.Steps {
				a.printf("  %s\n", plan.Feature.File(step))
			}
		})
	case f.brief:
		return a.briefPlan(project, plan)
	}
	if len(plan.Steps) == 0 && (f.Note != "" || f.Stack.Given != "") {
		a.notef("no document is missing, so no agent reads --note or --stack; name the documents to revise, as in --step plan,tasks")
	}
	return a.writePlan(cmd.Context(), project, plan)
}

// ideaIn returns "" only where there is no argument.
func ideaIn(args []string) (string, error) {
	idea := strings.Join(args, " ")
	if len(args) > 0 && strings.TrimSpace(idea) == "" {
		return "", fault.Input("the idea is empty").Try("say in a sentence what to build")
	}
	return idea, nil
}

func (a *app) featureOptions(cmd *cobra.Command, args []string, f planFlags) (engine.FeatureOptions, error) {
	options := f.FeatureOptions
	var err error
	switch options.Idea, err = ideaIn(args); {
	case err != nil:
		return options, err
	case slices.Contains(planning.Steps(), planning.Step(options.Idea)):
		return options, fault.Input("%q is a step, and no idea", options.Idea).Try("run `bridle plan --step %s`", options.Idea)
	case f.validate && (f.brief || len(args) > 0):
		return options, fault.Input("--validate takes neither an idea nor --brief").Try("run `bridle plan --validate` by itself")
	}
	for _, name := range f.steps {
		if !slices.Contains(planning.Steps(), planning.Step(name)) {
			return options, fault.Input("--step: %q is not a step", text.Line(name, 40)).Try("use constitution, spec, plan or tasks")
		}
		options.Steps = append(options.Steps, planning.Step(name))
	}
	for _, question := range planning.Questions() {
		if answer, _ := cmd.Flags().GetString(question.Flag); answer != "" {
			options.Stack.Answers = append(options.Stack.Answers, planning.Answer{Question: question.Text, Text: answer})
		}
	}
	if isTerminal(a.stdin) && isTerminal(a.stderr) && !a.json {
		options.Ask = func() ([]planning.Answer, error) { return a.askAboutStack(cmd.Context()) }
	}
	return options, nil
}

func (a *app) askAboutStack(ctx context.Context) ([]planning.Answer, error) {
	a.notef("The project has no stack yet. A few questions help to choose one; Enter skips a question.")
	var answers []planning.Answer
	for _, question := range planning.Questions() {
		typed, err := a.ask(ctx, question.Text)
		if err != nil {
			return nil, err
		}
		if typed.text != "" {
			answers = append(answers, planning.Answer{Question: question.Text, Text: typed.text})
		}
	}
	return answers, nil
}

func (a *app) writePlan(ctx context.Context, project *engine.Project, plan *engine.FeaturePlan) error {
	// Under --json stdout has one document, so progress stays on stderr.
	progress := (&app{stdout: a.stderr, stderr: a.stderr, env: a.env}).newProgress()
	err := project.WriteFeature(ctx, plan, progress.report)
	progress.close()
	if err != nil {
		return err
	}
	return a.show(plan, func() {
		if len(plan.Steps) == 0 {
			a.printf("%s has all its documents. To write one again, give --step.\n", plan.Feature.Dir())
		} else {
			a.printf("On branch %s:\n", plan.Branch)
		}
		var rows [][]string
		for _, d := range plan.Documents {
			remark := ""
			if d.Tasks > 0 {
				remark = text.Count(d.Tasks, "task")
			} else if len(d.Checks) > 0 {
				remark = "checks: " + strings.Join(d.Checks, "; ")
			}
			rows = append(rows, []string{d.File, remark})
		}
		for _, name := range plan.Skills {
			rows = append(rows, []string{name, "a new skill"})
		}
		a.table("  ", rows)
		a.printf("Next: %s\n", plan.Next)
	})
}

func (a *app) briefPlan(project *engine.Project, plan *engine.FeaturePlan) error {
	prompt, err := project.Brief(plan)
	if err != nil {
		return err
	}
	if plan.New {
		a.notef("started %s on the branch %s", plan.Feature.Dir(), plan.Branch)
	}
	return a.show(struct {
		*engine.FeaturePlan
		Prompt string `json:"prompt"`
	}{plan, prompt}, func() {
		if a.printf("%s", prompt); prompt == "" {
			a.printf("No step is left. Next: %s\n", plan.Next)
		}
	})
}

func (a *app) validatePlan(project *engine.Project, options engine.FeatureOptions) error {
	plan, err := project.Validate(options)
	if err != nil {
		return err
	}
	var verdicts []verdict
	for _, d := range plan.Documents {
		verdicts = append(verdicts, verdict{d.File, d.Problems, d.Warnings})
	}
	if err := a.showVerdicts(plan, verdicts); err != nil || a.json {
		return err
	}
	a.printf("Next: %s\n", plan.Next)
	return nil
}
