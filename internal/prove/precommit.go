package prove

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// preCommit runs the repository's pre-commit hook with the work staged. What it fixes becomes part of the work.
func (q *inquiry) preCommit(ctx context.Context) error {
	hook := q.repo.PreCommitHook()
	if hook == "" || !q.Changed {
		return nil
	}
	if slices.Contains(repo.Paths(q.changes), hook) && !q.permits(hook) {
		q.Guarded, q.Why = append(q.Guarded, hook), "The pre-commit hook is a check, and it was changed.\n"
	}
	r, fixed, err := q.runHook(ctx, hook, q.Tree)
	if err != nil || len(q.Problems) > 0 {
		return err
	}
	if fixed != q.Tree {
		q.Work = fixed
		if err := q.compose(ctx); err != nil {
			return err
		}
		q.remark("the pre-commit hook changed files; its fixes are part of the work")
		// Some hooks fail whenever they have fixed something.
		if r.result.ExitCode != 0 {
			if r, _, err = q.runHook(ctx, hook, q.Tree); err != nil {
				return err
			}
		}
	}
	if r.Standing = evidence.Green; r.result.ExitCode != 0 || r.result.TimedOut {
		return q.blameHook(ctx, r)
	}
	q.Proof.Checks = append(q.Proof.Checks, r.record())
	return nil
}

func (q *inquiry) runHook(ctx context.Context, hook, tree string) (r *reading, fixed string, err error) {
	if problem, err := q.load(ctx, tree, q.Base); problem != nil {
		q.object(*problem)
		return &reading{}, tree, nil
	} else if err != nil {
		return nil, "", err
	}
	// A hook that is kept in the tree runs from the proving checkout, like any other check's script.
	command := "./" + hook
	if _, err := os.Stat(filepath.Join(q.site.Dir, hook)); filepath.IsAbs(hook) {
		command = hook
	} else if err != nil {
		command = filepath.Join(q.repo.Root, hook)
	}
	r = &reading{probe: probe{Check: check.Check{Name: "pre-commit", Run: text.ShellWord(command)}}}
	q.host.Report(ledger.Event{Kind: ledger.Stage, Message: "check: pre-commit"})
	defer q.host.Aside()()
	var log string
	if r.result, log, err = q.site.Check(ctx, r.Check, "", nil); err != nil {
		return nil, "", err
	}
	q.host.Report(ledger.Event{Kind: ledger.CheckFinished, Message: "check: pre-commit " + describe(r.result), Log: log, Outcome: outcomeOf(r.result)})
	r.Run = "git hook run pre-commit"
	fixed, err = q.site.SnapshotTracked()
	return r, fixed, err
}

// blameHook holds a failed hook against the work, unless it fails on the base too.
func (q *inquiry) blameHook(ctx context.Context, r *reading) error {
	base, _, err := q.runHook(ctx, q.repo.PreCommitHook(), q.Base.Tree)
	if err != nil {
		return err
	}
	r.reference = base.result
	r.Comparison = evidence.Compare(base.result, r.result, evidence.Leniency{})
	if r.Standing == evidence.Red && !q.Task.WritesFailingTests() {
		problem := q.failure(r)
		problem.Remedy = "The repository's pre-commit hook has to accept the change."
		q.object(problem)
	} else {
		q.remark("the pre-commit hook fails, but not because of this task")
	}
	q.Proof.Checks = append(q.Proof.Checks, r.record())
	return nil
}
