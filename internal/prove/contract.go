package prove

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/repo"
	"bridle/internal/rounds"
	"bridle/internal/text"
)

// A criterion is one of a contract's that is a command.
type criterion struct {
	check.Check
	number int
	agreed rounds.Criterion
}

func criteriaOf(contract *rounds.Contract) (all []criterion) {
	for i, c := range contract.VerificationPlan {
		if c.Command != "" {
			name := fmt.Sprintf("round %d, criterion %d", contract.Round, i+1)
			all = append(all, criterion{check.Check{Name: name, Run: c.Command, Serve: serverOf(contract.App)}, i + 1, c})
		}
	}
	return all
}

func serverOf(app *rounds.App) *check.Serve {
	if app == nil {
		return nil
	}
	return &check.Serve{Run: app.Run, Port: app.Port}
}

// HardCriteria returns a claim for each command that an imported round had to pass.
func HardCriteria(contract *rounds.Contract) (claims []Claim) {
	for _, c := range criteriaOf(contract) {
		if c.agreed.HardFail {
			claims = append(claims, Claim{Check: c.Check, TaskID: fmt.Sprintf("%s, criterion %d", rounds.TaskID(contract.Round), c.number), LandedAs: rounds.TaskID(contract.Round)})
		}
	}
	return claims
}

// handOff objects to work that is not what its contract is for.
func (q *inquiry) handOff(context.Context) error {
	if q.Build == nil {
		return nil
	}
	if len(q.Protected) > 0 {
		q.object(evidence.Problem{
			Summary: "changes " + text.List(q.Protected, 5) + ", which only may_edit can allow in a build",
			Remedy:  "Restore those files. If the round needs them changed, report that you are blocked.",
		})
	}
	files, err := q.repo.Diff(q.repo.EmptyTree(), q.Work)
	missing := slices.DeleteFunc(slices.Clone(q.Build.Contract.HandoffPaths), func(wanted string) bool {
		wanted = path.Clean(wanted)
		return slices.ContainsFunc(files, func(file repo.Change) bool {
			return strings.HasPrefix(file.Path+"/", wanted+"/") || evidence.Matches([]string{"/" + wanted}, file.Path)
		})
	})
	remedy := "Build the contract's deliverables at its handoff paths. A file that Git ignores does not count."
	if len(missing) > 0 {
		q.object(evidence.Problem{Summary: rounds.Unmapped + "there is no " + text.List(missing, 5), Remedy: remedy})
	} else if !q.Changed {
		q.object(evidence.Problem{Summary: rounds.Unmapped + "no file changed", Remedy: remedy})
	}
	return err
}

// runCriteria runs the commands of the round's contract, and those of the rounds that were imported before.
// One of this round's that fails is no problem of the proof: it is for the evaluation, which it outranks.
// One that passes is guarded like a task's own check.
func (q *inquiry) runCriteria(ctx context.Context) error {
	if q.Build == nil {
		return nil
	}
	if err := q.tryApp(ctx); err != nil || len(q.Problems) > 0 {
		return err
	}
	for _, contract := range append(q.Build.Imported(), q.Build.Contract) {
		for _, c := range criteriaOf(contract) {
			if contract != q.Build.Contract && !c.agreed.HardFail {
				continue
			}
			r, err := q.readCriterion(ctx, c, rounds.TaskID(contract.Round))
			if err != nil {
				return err
			}
			q.takeCriterion(c, r, contract == q.Build.Contract)
		}
	}
	return nil
}

// readCriterion gives each command a clean checkout, so that none depends on what another left.
func (q *inquiry) readCriterion(ctx context.Context, c criterion, taskID string) (*reading, error) {
	pr := probe{Check: c.Check, taskID: taskID}
	bases, err := q.baselines(ctx, q.Base, []probe{pr}, "baseline")
	if err != nil {
		return nil, err
	}
	on, err := q.target(ctx, q.Tree, "check")
	if err == nil {
		_, err = on.load() // setup has just succeeded on this tree
	}
	if err != nil {
		return nil, err
	}
	r := &reading{probe: pr, reference: bases[0], lenient: q.leniency(pr)}
	return r, q.read(ctx, on, []*reading{r})
}

func (q *inquiry) takeCriterion(c criterion, r *reading, current bool) {
	run := evidence.CriterionRun{Number: c.number, Account: "`" + c.Run + "` "}
	switch {
	case r.blocks():
		run.Account += strings.TrimPrefix(q.failure(r).Summary, r.label()+" ") + "\n" + r.result.Excerpt
	case evidence.RanNothing(r.Run, r.result):
		run.Account += "ran no test"
	default:
		run.Met, run.Account = true, run.Account+describe(r.result)
		q.readings = append(q.readings, r)
	}
	if run.Account = strings.TrimSpace(run.Account); current {
		q.Criteria = append(q.Criteria, run)
	} else if !run.Met {
		q.object(evidence.Problem{Summary: c.Name + " no longer holds: " + text.Line(c.agreed.Criterion, 200), Remedy: "What earlier rounds built has to go on working.", Output: run.Account})
	}
}

func (q *inquiry) tryApp(ctx context.Context) error {
	if q.Build.Contract.App == nil {
		return nil
	}
	failure, err := q.Serve(ctx, q.Base, q.Tree, *q.Build.Contract.App, func() error { return nil })
	if failure != "" {
		q.object(evidence.Problem{
			Summary: "the app does not start", Output: failure,
			Remedy: fmt.Sprintf("In a clean checkout, `%s` has to stay in the foreground and listen on port %d.", q.Build.Contract.App.Run, q.Build.Contract.App.Port),
		})
	}
	return err
}

// Serve runs an app from a clean copy of a tree for as long as during takes. The failure is empty unless the app did not start, or crashed.
func (p *Prover) Serve(ctx context.Context, base repo.Commit, tree string, app rounds.App, during func() error) (failure string, err error) {
	defer p.borrowing()()
	head, err := p.repo.Draft(tree, base, "Work to be evaluated")
	if err != nil {
		return "", err
	}
	if problem, err := p.load(ctx, tree, head); problem != nil {
		return problem.Summary, nil
	} else if err != nil {
		return "", err
	}
	return p.site.Serve(ctx, *serverOf(&app), during)
}
