package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

func (a *app) newRun() *cobra.Command {
	var choices *RunChoices
	var publish publishing
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Work through the task list, and land one proven commit a task",
		Long: "Gives each open task to an agent in a private workspace, runs the checks on a snapshot of its work,\n" +
			"and lands one commit a task. Stop it at any moment; the same command carries on.\n\n" + exitCodes,
		Example: "  bridle run\n  bridle run --tasks specs/003-loans/tasks.md --agent copilot --check 'npm test'\n  bridle run --dry-run",
		Args:    cobra.NoArgs, Annotations: map[string]string{publishes: "yes"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			options, err := choices.Settle(project)
			if err != nil {
				return err
			}
			if asked, err := publish.asked(cmd); err != nil {
				return err
			} else if asked {
				return a.runAndPublish(cmd, project, options, publish.PublishOptions, choices.DryRun)
			}
			if choices.DryRun {
				return a.dryRun(project, options)
			}
			return a.follow(options.Preflight, func(report func(ledger.Event)) (*engine.Summary, error) {
				return project.Run(cmd.Context(), options, report)
			})
		},
	}
	choices = a.runFlags(cmd)
	publish.addFlags(cmd)
	return cmd
}

// RunChoices are the flags of a run that are not settings.
type RunChoices struct {
	Options engine.Options
	DryRun  bool

	app    *app
	cmd    *cobra.Command
	choose bool
}

func (a *app) runFlags(cmd *cobra.Command) *RunChoices {
	settingsFlags(cmd)
	choices := &RunChoices{app: a, cmd: cmd}
	flags, options := cmd.Flags(), &choices.Options
	flags.StringArrayVar(&options.Tasks, "task", nil, "do only the task `ID`; repeatable")
	flags.IntVar(&options.Limit, "limit", 0, "do at most `N` task packages")
	flags.StringArrayVar(&options.Packages, "package", nil, "do only the task package `NAME`; repeatable")
	flags.BoolVar(&choices.choose, "select", false, "choose a task package from a numbered list")
	flags.BoolVar(&options.Once, "once", false, "stop after one task")
	flags.Bool("resume", false, "carry on from the last run, as every run does")
	flags.BoolVar(&options.Reset, "reset", false, "forget attempts, failures and spend first; ticks and commits stay")
	flags.BoolVar(&choices.DryRun, "dry-run", false, "print what would be done, and write nothing")
	flags.BoolVar(&options.Preflight, "preflight", false, "run setup and the checks on the base, and call no agent")
	_ = cmd.RegisterFlagCompletionFunc("task", a.completeTask) // the flag exists
	return choices
}

// paceCollector lets the heap grow by half of what is in use, and by 4 MB at least: a run shares the machine with
// agents and suites, yet a small heap is not worth collecting several times for each task. The ballast has to be kept alive.
func paceCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	debug.SetGCPercent(50)
	return make([]byte, 8<<20)
}

// follow shows the progress of a run, and then its summary.
func (a *app) follow(preflight bool, run func(report func(ledger.Event)) (*engine.Summary, error)) error {
	defer runtime.KeepAlive(paceCollector())
	summary, err := watching(a, run)
	switch {
	case summary == nil || a.json:
	case preflight && err == nil:
		a.printf("Ready: setup and the checks run in a clean checkout. No agent was called.\n")
	case !preflight:
		summary.Stopped = "" // the error says it
		a.printSummary(summary)
	}
	return err
}

func (a *app) dryRun(project *engine.Project, options engine.Options) error {
	plan, err := project.Plan(options)
	if err != nil {
		return err
	}
	if a.json {
		return writeJSON(a.stdout, plan, "")
	}
	a.printPlan(plan, planFacts(plan))
	return nil
}

func (a *app) printPlan(plan *engine.Plan, facts [][]string) {
	a.table("", facts)
	if len(plan.Tasks) == 0 {
		a.printf("\nWould run no task.\n")
	} else {
		a.printf("\nWould run %s, for at least %s:\n", text.Count(len(plan.Tasks), "task"), text.Count(plan.Prompts, "prompt"))
	}
	var rows [][]string
	for _, t := range plan.Tasks {
		if t.Check != "" {
			t.Check = "task check: " + t.Check
		}
		how := string(t.Pipeline)
		if t.With != "" {
			how = "with " + t.With
		}
		rows = append(rows, []string{t.ID, how, line(t.Title), t.Check})
	}
	a.table("  ", rows)
	a.printAttention("Would not run", plan.Left)
	if plan.Stopped != "" {
		a.printf("\nBut it would launch no agent: %s\n", plan.Stopped)
	}
	a.printRemarks(plan)
}

func (a *app) printRemarks(plan *engine.Plan) {
	for _, note := range plan.Notes {
		a.notef("%s", note)
	}
	for _, warning := range plan.Warnings {
		a.notef("warning: %s", warning)
	}
}

func planFacts(plan *engine.Plan) [][]string {
	rows := [][]string{{"list", plan.List}, {"branch", plan.Branch}, {"sandbox", plan.Sandbox}}
	for _, role := range pipeline.Roles() {
		if name := plan.Agents[role]; name != "" {
			rows = append(rows, []string{string(role), name})
		}
	}
	if plan.Fallback != "" {
		rows = append(rows, []string{"fallback", plan.Fallback})
	}
	if billing := plan.Billing; billing != nil && billing.MaxAICredits != nil {
		rows = append(rows, []string{"billing", fmt.Sprintf("%s, at most %d a call", billing.Mode, *billing.MaxAICredits)})
	} else if billing != nil && billing.Mode != agent.Unconfigured {
		rows = append(rows, []string{"billing", string(billing.Mode)})
	}
	for _, step := range plan.Setup {
		rows = append(rows, []string{"setup", step.Run})
	}
	for _, c := range plan.Checks {
		description := c.Run
		if c.Name != c.Run { // progress and status call it by its name
			description = c.Name + ": " + c.Run
		}
		if c.Dir != "" {
			description += " (in " + c.Dir + ")"
		}
		if c.Mandatory {
			description += " (mandatory)"
		} else if plan.Detected {
			description += " (detected)"
		}
		rows = append(rows, []string{"check", description})
	}
	var limits []string
	for _, limit := range plan.Limits {
		if !slices.ContainsFunc(config.Options(), func(o config.Option) bool { return o.Key == limit.Key && o.Command == "build" }) {
			limits = append(limits, fmt.Sprintf("%s %s", strings.TrimPrefix(limit.Key, "limits."), limit.Value))
		}
	}
	return append(rows, []string{"limits", cmp.Or(strings.Join(limits, ", "), "none")})
}
