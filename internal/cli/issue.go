package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

func (a *app) newIssue() *cobra.Command {
	return parent("issue", "Take a GitHub issue to a pull request that is ready",
		a.newIssuePreflight(), a.newIssueRun(false), a.newIssueRun(true), a.newIssuePublish(), a.newIssueStatus(), a.newIssueCancel())
}

// openIssue opens the project for the issue that an argument names, as 12 or #12.
func (a *app) openIssue(cmd *cobra.Command, arg string) (*engine.Project, int, error) {
	number, err := strconv.ParseInt(strings.TrimPrefix(arg, "#"), 10, 32)
	if err != nil || number < 1 {
		return nil, 0, fault.Input("%q is not the number of an issue", line(arg)).Try("use a whole number of at least 1")
	}
	project, err := a.open(cmd)
	return project, int(number), err
}

// remoteFlags adds the flags that say what is expected of the remote.
func remoteFlags(cmd *cobra.Command, options *engine.PublishOptions) {
	cmd.Flags().StringVar(&options.Repository, "repo", "", "refuse unless the remote is `OWNER/NAME`")
	cmd.Flags().StringVar(&options.ExpectedHead, "expected-head", "", "the commit `SHA` that the branch has to be at; if only the remote's is, it is merged in")
}

// workFlags adds the flags of the commands that call agents. An issue is its own task list.
func workFlags(cmd *cobra.Command, options *engine.IssueOptions) {
	cmd.Annotations = map[string]string{publishes: "yes"}
	names := []string{"check"}
	for _, option := range config.Options() {
		if option.Flag != "tasks" {
			names = append(names, option.Flag)
		}
	}
	settingsFlags(cmd, names...)
	cmd.Flags().Lookup("branch").Usage = "work on the branch `NAME` (default: the issue's own, made if missing)"
	cmd.Flags().Lookup("pipeline").Usage = strings.Replace(cmd.Flags().Lookup("pipeline").Usage, "chosen for each", "team", 1)
	remoteFlags(cmd, &options.PublishOptions)
	cmd.Flags().BoolVar(&options.Reset, "reset", false, "forget attempts, rework, spend and a closed pull request first")
}

func (a *app) newIssuePreflight() *cobra.Command {
	var options engine.IssueOptions
	cmd := &cobra.Command{
		Use: "preflight N", Annotations: map[string]string{publishes: "yes"},
		Short: "Check an issue, its branch and its pull request; change nothing",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var project *engine.Project
			if project, options.Number, err = a.openIssue(cmd, args[0]); err != nil {
				return err
			}
			facts, err := project.PreflightIssue(cmd.Context(), options, a.reportWaits)
			if err != nil {
				return err
			}
			return a.show(facts, func() {
				a.table("", issueFacts(facts))
				a.printf("\nThe preflight passes. Nothing was changed.\n")
			})
		},
	}
	settingsFlags(cmd, "branch", "base", "remote", "rate-limit-wait")
	remoteFlags(cmd, &options.PublishOptions)
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "require .worktree/issue-N and an open pull request")
	return cmd
}

func issueFacts(f *engine.IssueFacts) [][]string {
	branch, pull := f.Branch+" (to be made)", "none"
	if f.Head != "" {
		branch = f.Branch + " at " + f.Head
	}
	if f.Pull != 0 {
		pull = strconv.Itoa(f.Pull)
	}
	return [][]string{
		{"repository", f.Repository}, {"issue", fmt.Sprintf("%d: %s (%s)", f.Issue, line(f.Title), text.Count(f.Comments, "comment"))},
		{"branch", branch}, {"base", f.Base + " at " + f.BaseHead}, {"worktree", cmp.Or(f.Worktree, "none")}, {"pull request", pull},
	}
}

func (a *app) newIssueRun(resume bool) *cobra.Command {
	options := engine.IssueOptions{Resume: resume}
	var queue engine.Queue
	cmd := &cobra.Command{
		Use:   "run [N]",
		Short: "Show what an issue would take; with --execute, land proven work on its branch",
		Long: "Makes the issue and all its comments a task, and lands the work on the issue's own branch.\n" +
			"Without --execute it prints the plan, and writes and spends nothing.\n\n" + exitCodes,
		Example: "  bridle issue run 42\n  bridle issue run 42 --execute --publish\n  bridle issue run --label agent --execute --publish",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 || len(queue.Labels) > 0 || cmd.Flags().Changed("limit") {
				return a.runQueue(cmd, args, queue, options)
			}
			var project *engine.Project
			if project, options.Number, err = a.openIssue(cmd, args[0]); err == nil && resume {
				err = project.InheritFlags(options.Number)
			}
			if err != nil {
				return err
			}
			if queue.Execute {
				return a.deliver(func(report func(ledger.Event)) (*engine.IssueStanding, error) {
					return project.RunIssue(cmd.Context(), options, report)
				})
			}
			plan, err := project.PlanIssue(cmd.Context(), options, a.reportWaits)
			if err != nil {
				return err
			}
			return a.show(plan, func() { a.printIssuePlan(plan) })
		},
	}
	workFlags(cmd, &options)
	flags := cmd.Flags()
	flags.BoolVar(&queue.Execute, "execute", false, "do the work, which calls agents")
	flags.BoolVar(&options.Publish, "publish", false, "then push, and take a draft pull request to PR_READY")
	flags.BoolVar(&options.Strict, "strict", false, "require .worktree/issue-N and an open pull request")
	if resume {
		cmd.Use, cmd.Short, cmd.Args = "resume N", "Carry on with an issue, with its last run's flags and fresh attempts", cobra.ExactArgs(1)
		cmd.Long, cmd.Example = "A task that failed or is blocked starts again from its kept work. Without --execute it prints the plan.\n\n"+exitCodes, "  bridle issue resume 42 --execute"
		return cmd
	}
	flags.StringArrayVar(&queue.Labels, "label", nil, "do the open issues that have the label `NAME`, oldest first; repeatable")
	flags.IntVar(&queue.Limit, "limit", 0, "call agents for at most `N` issues of the label")
	return cmd
}

func (a *app) printIssuePlan(plan *engine.IssuePlan) {
	rows := append(issueFacts(&plan.IssueFacts), []string{"state", string(plan.State)})
	a.printPlan(plan.Plan, append(rows, planFacts(plan.Plan)[2:]...))
	if plan.Publish {
		a.printf("\nThen it would push %s, and take a draft pull request to PR_READY.\n", plan.Branch)
	}
	a.printf("\nNothing was changed or spent. Add --execute to do it.\n")
}

func (a *app) newIssuePublish() *cobra.Command {
	var options engine.IssueOptions
	cmd := &cobra.Command{
		Use:   "publish N",
		Short: "Push an issue's branch, and take its draft pull request to PR_READY",
		Long: "Merges the base into the branch and proves it again, pushes, opens or updates a draft pull request, and\n" +
			"waits for its checks. A failed check or a requested change goes back to the agents. It never merges.\n\n" + exitCodes,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var project *engine.Project
			if project, options.Number, err = a.openIssue(cmd, args[0]); err == nil {
				err = project.InheritFlags(options.Number)
			}
			if err != nil {
				return err
			}
			return a.deliver(func(report func(ledger.Event)) (*engine.IssueStanding, error) {
				return project.PublishIssue(cmd.Context(), options, report)
			})
		},
	}
	workFlags(cmd, &options)
	cmd.Flags().StringVar(&options.RefreshEvidence, "refresh-evidence", "", "a `FILE` with the output of your own script that has refreshed the branch")
	return cmd
}

// deliver shows the progress of a delivery, and then where it stands.
func (a *app) deliver(run func(report func(ledger.Event)) (*engine.IssueStanding, error)) error {
	standing, err := watching(a, run)
	if standing != nil && !a.json {
		standing.Reason = "" // the error says it
		a.printStanding(standing)
	}
	return err
}
