package cli

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/rounds"
	"bridle/internal/text"
)

func (a *app) newBuild() *cobra.Command {
	var options engine.BuildOptions
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "build [IDEA]",
		Short: "Build an idea in rounds of contract, work and evaluation, and import only what passes",
		Long: "A planner writes a spec. In each round, planner and evaluator agree a contract, a worker builds it in a private\n" +
			"workspace, and the evaluator scores it. A round that passes becomes one commit; one that fails feeds the next.\n" +
			"Stop it at any moment; the same command, or `bridle build` alone, carries on.\n\n" + exitCodes,
		Example: "  bridle build \"A web page that tracks who has borrowed my books\"\n  bridle build --note \"Store loans in SQLite\"\n  bridle build --rounds 8",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch options.Idea, err = ideaIn(args); {
			case err != nil:
				return err
			case options.ID != "" && (len(args) > 0 || options.New):
				return fault.Input("--id names a build that has its idea already").Try("leave out either that, or the idea and --new")
			}
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			plan, err := project.PlanBuild(options)
			if err != nil {
				return err
			}
			if dryRun {
				return a.show(plan, func() { a.printBuildPlan(plan) })
			}
			return a.follow(false, func(report func(ledger.Event)) (*engine.Summary, error) {
				return project.Build(cmd.Context(), plan, report)
			})
		},
	}
	settingsFlags(cmd, "branch", "agent", "agent-cmd", "model", "narrow-tools", "check", "rounds", "min-score", "attempts", "until",
		"rate-limit-wait", "agent-timeout", "idle-timeout", "check-timeout", "sandbox", "profile")
	flags := cmd.Flags()
	flags.StringVar(&options.Note, "note", "", "tell every role this `TEXT` from now on, such as the answer to a question")
	flags.StringVar(&options.ID, "id", "", "carry on with the build `ID` (default: the idea's, or else the last one)")
	flags.BoolVar(&options.New, "new", false, "start afresh, even if this idea has a build")
	flags.BoolVar(&options.Reset, "reset", false, "count the build's spend from zero")
	flags.BoolVar(&dryRun, "dry-run", false, "print what would be done, and write nothing")
	return cmd
}

func (a *app) printBuildPlan(plan *engine.BuildPlan) {
	rows := [][]string{{"files", path.Dir(plan.List)}}
	for _, role := range rounds.Roles() {
		rows = append(rows, []string{string(role), plan.Agents[role]})
		if servers := plan.Servers[role]; len(servers) > 0 {
			rows = append(rows, []string{"", "with the MCP servers " + text.List(servers, 10)})
		}
	}
	rows = append(rows, planFacts(plan.Plan)[1:]...)
	a.table("", append(rows, []string{"rounds", fmt.Sprintf("at most %d, each with a min_score of %d", plan.MostRounds, plan.MinScore)}))
	switch {
	case len(plan.Tasks) == 0:
		a.printf("\nBuild %s is complete; --new starts another.\n", plan.ID)
	case plan.Round > 0:
		a.printf("\nWould carry on with round %d of build %s.\n", plan.Round, plan.ID)
	default:
		a.printf("\nWould start build %s, for at least %s.\n", plan.ID, text.Count(plan.Prompts, "prompt"))
	}
	if plan.Stopped != "" {
		a.printf("But it would launch no agent: %s\n", plan.Stopped)
	}
	a.printRemarks(plan.Plan)
}

// printBuild is the summary of a build's list: its graph, and what came of each round.
func (a *app) printBuild(s *engine.Summary) {
	build, report := s.Build, cmp.Or(s.Build.Report, &rounds.FinalReport{})
	standing := "not finished"
	if s.Running {
		standing = "at work; `bridle log --follow` follows it"
	} else if report.Outcome != "" {
		standing = rounds.Halt{Cause: report.Outcome, Reason: report.Reason}.String()
	} else if s.Stopped != "" {
		standing += ": " + s.Stopped
	}
	a.printf("Build %s (%s) on %s: %s\n\n", build.ID, line(build.Title), s.Branch, text.Line(standing, 1200))
	var rows [][]string
	for _, node := range build.Graph {
		rows = append(rows, []string{node.ID, strings.ReplaceAll(string(node.Status), "_", " "), node.Subject})
	}
	a.table("  ", rows)
	for _, round := range build.Rounds {
		if a.printf("\nRound %d: %s\n", round.Round, line(round.Goal)); round.Commit != "" {
			a.printf("  imported as %.8s\n", round.Commit)
			continue
		}
		a.printf("  failed: %s\n", text.Line(text.List(round.Reasons, 3), 600))
		if round.Kept != "" {
			a.printf("  work: %s\n", round.Kept)
		}
	}
	if a.printf("\nFiles: %s\n", build.Dir); s.Spend.String() != "" {
		a.printf("Spent on this build: %s\n", s.Spend)
	}
	if s.Next != "" {
		a.printf("Next: %s\n", s.Next)
	}
}
