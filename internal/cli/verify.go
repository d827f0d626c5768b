package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

func (a *app) newVerify() *cobra.Command {
	var options engine.VerifyOptions
	cmd := &cobra.Command{
		Use:   "verify [RANGE]",
		Short: "Prove HEAD, or a range of commits, again",
		Long: "Runs the repository checks and each done task's check in a clean checkout of HEAD, with no cache, and compares\n" +
			"each receipt with its commit. It works in any clone and changes nothing. With a range, it also proves each commit\n" +
			"that Bridle landed there. Commands that you do not give come from bridle.yaml, the task list and the receipts.\n\n" +
			"Exit codes: 0 verified; 1 a check failed or a receipt is wrong; 2 bad usage or input; 4 nothing to verify with.",
		Example: "  bridle verify\n  bridle verify origin/main..HEAD --strict\n  bridle verify --check 'npm test' --reopen",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Range = strings.Join(args, "")
			return a.verify(cmd, options)
		},
	}
	settingsFlags(cmd, "tasks", "check", "task-check", "sandbox", "check-timeout")
	flags := cmd.Flags()
	flags.BoolVar(&options.Quick, "quick", false, "take three tasks, and three commits of a range, at random")
	flags.BoolVar(&options.Reopen, "reopen", false, "untick the tasks whose checks fail")
	flags.BoolVar(&options.Strict, "strict", false, "also fail for a task that is ticked without a receipt")
	return cmd
}

func (a *app) verify(cmd *cobra.Command, options engine.VerifyOptions) error {
	project, err := a.open(cmd)
	if err != nil {
		return err
	}
	progress := a.newProgress()
	result, err := project.Verify(cmd.Context(), options, func(event ledger.Event) {
		if !a.json {
			progress.report(event)
		}
	})
	progress.close()
	if result == nil {
		return err
	}
	if errors.Is(err, engine.ErrUnverified) {
		err = errSaid
	}
	return errors.Join(err, a.show(result, func() { a.printVerification(result, options.Strict) }))
}

func (a *app) printVerification(v *engine.Verification, strict bool) {
	for _, commit := range v.Commits {
		a.printVerified(commit)
	}
	for _, bad := range v.BadReceipts {
		a.printf("The receipt of commit %.8s %s;\n  %s.\n", bad.Commit, text.Line(bad.Problem, 400), bad.Cure)
	}
	for _, tasks := range []struct {
		what string
		ids  []string
	}{{"Done, with no check of their own to run", v.Unchecked}, {"Ticked without a receipt", v.Unreceipted}, {"Reopened", v.Reopened}} {
		if len(tasks.ids) > 0 {
			a.printf("%s: %s\n", tasks.what, text.Line(text.List(tasks.ids, 20), 1000))
		}
	}
	for _, note := range v.Notes {
		a.printf("Note: %s\n", text.Line(note, 600))
	}
	a.printf("%s\n", conclusion(v, strict))
}

func (a *app) printVerified(commit engine.VerifiedCommit) {
	a.printf("%.8s %s\n", commit.ID, line(commit.Subject))
	rows := [][]string{}
	for _, f := range commit.Checks {
		rows = append(rows, checkRow(f.CheckRecord))
	}
	if a.table("  ", rows); commit.CheckedAt != "" {
		a.printf("  landed in a batch, whose checks run on %.8s\n", commit.CheckedAt)
	} else if len(rows) == 0 {
		a.printf("  no check to run\n")
	}
	for _, f := range commit.Checks {
		if f.Why != "" {
			a.printf("\n  %s: %s\n", line(f.Name), text.Line(f.Why, 600))
		}
		if strings.TrimSpace(f.Output) != "" && !f.Hidden {
			a.printf("%s", indented(f.Output, "    "))
		}
	}
	a.printf("\n")
}

func conclusion(v *engine.Verification, strict bool) string {
	var parts []string
	add := func(count int, noun, what string) {
		if count > 0 {
			parts = append(parts, text.Count(count, noun)+" "+what)
		}
	}
	add(v.Findings(evidence.Red), "check", "failed")
	add(len(v.BadReceipts), "receipt", "cannot be relied on")
	if strict {
		add(len(v.Unreceipted), "task", "ticked without a receipt")
	}
	add(v.Findings(evidence.Green), "check", "passed")
	add(v.Findings(evidence.Forgiven, evidence.StillRed), "check", "had only known failures")
	if v.OK {
		return fmt.Sprintf("Verified: %s.", strings.Join(parts, ", "))
	}
	return fmt.Sprintf("Not verified: %s.", strings.Join(parts, ", "))
}
