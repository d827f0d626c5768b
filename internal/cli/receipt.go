package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/evidence"
	"bridle/internal/land"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

func (a *app) newReceipt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "receipt [COMMIT | TASK]",
		Short: "Show what Bridle observed before it landed a commit",
		Long: "Shows the receipt of a commit or of a task's id, or else the newest. With --json it prints the in-toto statement.\n" +
			"A receipt is a record and not a signature: `bridle verify` runs its checks again.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeTask,
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.openLast(cmd)
			if err != nil {
				return err
			}
			landed, err := project.Receipt(strings.Join(args, ""))
			if landed == nil || landed.Receipt == nil {
				return err
			}
			return cmp.Or(a.show(landed.Statement(), func() { a.printReceipt(landed) }), err)
		},
	}
	settingsFlags(cmd, "tasks", "branch")
	return cmd
}

func (a *app) printReceipt(landed *engine.Landed) {
	p := landed.Receipt.Predicate
	rows := [][]string{
		{"task", fmt.Sprintf("%s: %s (%s)", p.Task.ID, line(p.Task.Title), p.Task.List)},
		{"commit", landed.ID}, {"tree", landed.Receipt.Tree()}, {"level", string(p.Level)},
		{"pipeline", fmt.Sprintf("%s, %s", p.Pipeline, text.Count(p.Attempts, "attempt"))},
		{"left tdd", p.Fallback}, {"needs a person", p.NeedsPerson}, {"sandbox", p.Sandbox}, {"spent", p.Usage.String()},
	}
	if team := p.Team; team != nil {
		rows = append(rows, []string{"outcome", outcomeText(team.Outcome)}, []string{"calls", callsText(team.Calls)},
			[]string{"audited paths", text.List(team.Commit.Paths, 10)})
	}
	if p.Batch != nil && p.Batch.OneCall {
		rows = append(rows, []string{"batch", fmt.Sprintf("one call did %s, whose work and cost are with the first; the checks ran on tree %s", text.List(p.Batch.Tasks, 20), p.Batch.Tree)})
	} else if p.Batch != nil {
		rows = append(rows, []string{"batch", fmt.Sprintf("the repository checks ran on tree %s, for %s together", p.Batch.Tree, text.List(p.Batch.Tasks, 12))})
	}
	if p.Red != nil {
		rows = append(rows, []string{"saw red", p.Red.String()})
	}
	if p.Promise != nil {
		rows = append(rows, []string{"lands failing", text.List(p.Promise.Files, 5)})
	}
	for _, remark := range p.Remarks {
		rows = append(rows, []string{"remark", remark})
	}
	a.table("", slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	a.printf("\n%s\n", p.Summary())
	a.table("  ", rowsOf(p.Checks, checkRow))
	a.section("Verdicts", rowsOf(p.Verdicts, func(v land.Verdict) []string { return []string{string(v.Role), string(v.Verdict), v.Summary} }))
	for _, v := range p.Verdicts {
		a.section("Evidence for each criterion", rowsOf(v.Criteria, func(c pipeline.Support) []string { return []string{c.Criterion, c.Evidence} }))
	}
	a.section("Approved edits", rowsOf(p.Approvals, func(e land.Approval) []string { return []string{e.Path, "by " + string(e.By)} }))
	a.section("Calls", rowsOf(p.Calls, func(c land.Call) []string {
		if c.Checkpoint != nil {
			return []string{string(c.Role), fmt.Sprintf("attempt %d", c.Attempt), "subagent", c.Checkpoint.Evidence.Words()}
		}
		return []string{string(c.Role), fmt.Sprintf("attempt %d", c.Attempt), strings.TrimSpace(c.Agent + " " + c.Model), c.Usage.String()}
	}))
}

func checkRow(c evidence.CheckRecord) []string {
	var facts []string
	add := func(holds bool, fact string) {
		if holds {
			facts = append(facts, fact)
		}
	}
	add(c.Result == evidence.Red && c.ExitCode > 0, fmt.Sprintf("exited %d", c.ExitCode))
	add(c.PerTest, text.Count(c.Passed, "test")+" passed")
	add(!c.PerTest, "no per-test results")
	add(c.Skipped > 0, fmt.Sprintf("%d skipped", c.Skipped))
	add(len(c.Known) > 0, "known: "+text.List(c.Known, 3))
	add(len(c.Flaky) > 0, "flaky: "+text.List(c.Flaky, 3))
	add(c.FailedBefore && c.Result == evidence.Green, "failed before the change")
	add(c.Replayed, "replayed with the old tests")
	add(c.Mandatory, "mandatory")
	add(c.Hidden, "hidden")
	add(c.Advisory, "only a warning")
	command := text.Line(c.Command, 70)
	if c.Dir != "" {
		command += " (in " + c.Dir + ")"
	}
	return []string{strings.ReplaceAll(string(c.Result), "_", " "), c.Name, command, strings.Join(facts, "; ")}
}

func outcomeText(outcome pipeline.Outcome) string {
	if outcome == pipeline.LocalAudited {
		return string(outcome) + " (audited here; that is not yet ready to merge)"
	}
	return string(outcome)
}

func callsText(counts map[pipeline.Role]int) string {
	var parts []string
	for _, role := range pipeline.Roles() {
		if counts[role] > 0 {
			parts = append(parts, fmt.Sprintf("%s %d", role, counts[role]))
		}
	}
	return strings.Join(parts, ", ")
}
