package prove

import (
	"context"
	"fmt"
	"slices"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/rounds"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A Subject is a task's work, to be proven.
type Subject struct {
	Task *task.Task
	// Check is the task's own check, or nil.
	Check *check.Check
	Base  repo.Commit
	// Work is the base's tree with the agent's changes.
	Work string
	// Compose takes Bridle's own files out of a piece of work, and returns that and the tree that would land.
	Compose func(work string) (bare, tree string, err error)
	// Red is set where Bridle has seen the task's tests fail.
	Red *pipeline.Red
	// Last is set for the list's last open task, which is forgiven least.
	Last bool
	// Promises are the failing tests that earlier tasks landed on purpose.
	Promises []evidence.Failures
	// Build is set for a round of a build, whose contract the work is held to.
	Build *rounds.State
}

// An inquiry is one proof in the making.
type inquiry struct {
	*Prover
	Subject
	evidence.Proof
	changes  []repo.Change
	readings []*reading
	// seeksRed is set while new tests are run without the code that they need.
	seeksRed bool
	// ownOnly leaves the repository checks to a batch, and members is set for the inquiry that runs them.
	ownOnly bool
	members []*inquiry
	// joint is set where the work is that of several tasks, and cannot be told apart.
	joint bool
}

// Prove gathers the evidence about a subject. It also returns the work, which the
// repository's pre-commit hook may have changed.
func (p *Prover) Prove(ctx context.Context, s Subject) (proof evidence.Proof, work string, err error) {
	defer p.borrowing()()
	q := &inquiry{Prover: p, Subject: s}
	if err := q.take(ctx, q.compose, q.inspect, q.handOff, q.preCommit, q.runChecks, q.judgeChecks, q.runCriteria, q.guard, q.conclude); err != nil {
		return evidence.Proof{}, "", err
	}
	return q.proof(), q.Work, nil
}

// take takes steps until one finds a problem.
func (q *inquiry) take(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil || len(q.Problems) > 0 {
			return err
		}
	}
	return nil
}

func (q *inquiry) proof() evidence.Proof {
	proof := q.Proof
	for _, r := range q.readings {
		proof.Checks = append(slices.Clip(proof.Checks), r.record())
	}
	return proof
}

func (q *inquiry) compose(context.Context) (err error) {
	if q.Work, q.Tree, err = q.Compose(q.Work); err != nil {
		return err
	}
	q.changes, err = q.repo.Diff(q.Base.Tree, q.Work)
	q.Changed = len(q.changes) > 0
	return err
}

func (q *inquiry) object(problem evidence.Problem) { q.Problems = append(q.Problems, problem) }

func (q *inquiry) remark(format string, args ...any) {
	q.Remarks = append(q.Remarks, fmt.Sprintf(format, args...))
}

// target makes a tree loadable as a commit on the base, so that checks see a clean checkout.
func (q *inquiry) target(ctx context.Context, tree, purpose string) (target, error) {
	head, err := q.repo.Draft(tree, q.Base, "Work to be proven")
	return target{tree, purpose, func() (*evidence.Problem, error) { return q.load(ctx, tree, head) }}, err
}

func (q *inquiry) runChecks(ctx context.Context) error {
	if q.ownOnly {
		return q.runOwnCheck(ctx)
	}
	checks, err := q.Prover.Checks(ctx, q.Base)
	if err != nil {
		return err
	}
	probes := q.applicable(checks, false)
	if q.Check != nil {
		probes = append(probes, probe{Check: *q.Check, taskID: q.Task.ID})
	}
	bases, err := q.baselines(ctx, q.Base, probes, "baseline")
	if err != nil {
		return err
	}
	on, loaded, err := q.loadTarget(ctx, q.Tree, "check")
	if !loaded {
		return err
	}
	for _, pr := range q.applicable(q.newChecks(q.Tree), true) {
		q.readings = append(q.readings, &reading{probe: pr, reference: evidence.Result{ExitCode: 1}})
	}
	for i, pr := range probes {
		q.readings = append(q.readings, &reading{probe: pr, reference: bases[i], lenient: q.leniency(pr)})
	}
	return q.read(ctx, on, q.readings)
}

func (q *inquiry) applicable(checks []check.Check, isNew bool) []probe {
	var probes []probe
	for _, c := range checks {
		if pr := (probe{Check: c, isNew: isNew}); q.needs(pr) {
			probes = append(probes, pr)
		}
	}
	return probes
}

func (q *inquiry) needs(pr probe) bool {
	if q.members != nil {
		return slices.ContainsFunc(q.members, func(member *inquiry) bool { return member.needs(pr) })
	}
	touched := slices.ContainsFunc(q.changes, func(change repo.Change) bool { return evidence.Matches(pr.Paths, change.Path) })
	return len(pr.Paths) == 0 || touched || !q.Changed || q.heldTo(pr) || q.Last && len(q.Promises) > 0
}

// heldTo reports whether a hidden check is never forgiven on this task.
func (q *inquiry) heldTo(pr probe) bool {
	return pr.Hidden && (q.Last || slices.Contains(pr.Tasks, q.Task.ID))
}

// baseFile and content return nil for what cannot be read: the checkouts fail on such a repository first.
func (q *inquiry) baseFile(file string) []byte {
	content, _ := q.repo.ReadFile(q.Base.Tree, file)
	return content
}

func (q *inquiry) content(entry repo.Entry) []byte {
	if !entry.IsFile() {
		return nil
	}
	content, _ := q.repo.Read(entry.ID)
	return content
}

func (q *inquiry) judgeChecks(context.Context) error {
	q.acceptPromise()
	for _, r := range q.readings {
		switch {
		case r.blocks():
			q.object(q.failure(r))
		case r.own() && evidence.RanNothing(r.Run, r.result) && !q.Task.WritesFailingTests():
			q.object(evidence.Problem{Summary: "the task check ran no test", Remedy: "The tests that `" + r.Run + "` selects have to exist, run and pass."})
		case r.Standing == evidence.Red:
			q.remark("check `%s` %s; its severity is warning, so it does not block", r.Name, r.result.Ending())
		case r.Standing == evidence.StillRed && q.Promise == nil:
			q.remark("check `%s` fails as it did before the task", r.Name)
		}
		if len(r.flaky) > 0 {
			q.remark("flaky in check `%s`: %s", r.Name, text.List(r.flaky, 5))
		}
	}
	if len(q.Problems) == 0 {
		q.holdToRed()
		q.holdToPromises()
	}
	return nil
}

func (q *inquiry) failure(r *reading) evidence.Problem {
	if r.Hidden {
		return evidence.Problem{
			Summary: "a hidden check failed",
			Remedy:  "It tests the same requirements with other cases. Solve the task in general, and not only for the cases that you can see.",
		}
	}
	problem := evidence.Problem{Summary: r.label() + " " + r.result.Ending(), Remedy: "Make `" + r.Run + "` pass in a clean checkout.", Output: r.result.Excerpt}
	switch {
	case len(r.Failing) > 0:
		problem.Summary = r.label() + " failed: " + text.List(evidence.Names(r.Failing), 5)
	case len(r.Broken) > 0:
		problem.Summary = r.label() + " could not build or load " + text.List(r.Broken, 5)
	case len(r.Modified) > 0:
		problem.Summary = r.label() + " changed tracked files: " + text.List(r.Modified, 5)
		problem.Remedy = "A check must leave tracked files as they are. Keep tests from writing to them, and save generated files as the check would write them."
	}
	if len(r.Known) > 0 {
		problem.Remedy += " These failed before you started, and may go on failing: " + text.List(evidence.Names(r.Known), 10) + "."
	}
	if denied := q.host.Denied(r.result.Excerpt); denied != "" {
		problem.Summary += fmt.Sprintf(" (the sandbox denied a write to %s; if that is wanted, add it to sandbox.write)", denied)
		problem.Remedy += " Write only inside the checkout or $TMPDIR. Only the user can open another path, so if the task needs that, report that you are blocked."
	}
	return problem
}

// conclude draws what follows from checks that all hold, and keeps their results as the next baseline.
func (q *inquiry) conclude(context.Context) error {
	ownCheck, somePassed, stillRed := q.Red != nil, false, false
	for _, r := range q.readings {
		named := r.own() || r.Hidden && slices.Contains(r.Tasks, q.Task.ID)
		ownCheck = ownCheck || named
		somePassed = somePassed || !r.advisory() && r.Standing != evidence.StillRed
		stillRed = stillRed || !r.advisory() && !r.Hidden && q.blind(r)
		q.TurnedGreen = q.TurnedGreen || named && r.reference.ExitCode != 0 && !q.suppliesOwnTest(r) && !q.createsCheck(r)
		if q.ownOnly && !r.own() {
			continue // it ran on the batch's tree
		}
		if err := q.remember(q.Tree, r.probe, r.result); err != nil {
			return err
		}
	}
	q.Changed = q.Changed && (q.TurnedGreen || !q.onlyLitters())
	// A check that was edited to pass has shown nothing by turning green.
	q.TurnedGreen = (q.TurnedGreen || q.Red != nil) && q.Changed && len(q.Guarded) == 0
	switch {
	case !q.Changed:
		q.Doubts = append(q.Doubts, evidence.NoChange)
	case q.Red != nil && q.Red.ByBuild:
		q.Doubts = append(q.Doubts, evidence.RedByBuild)
	case !ownCheck && (stillRed || !somePassed), slices.ContainsFunc(q.readings, q.writesHollowCheck):
		q.Doubts = append(q.Doubts, evidence.NoEvidence)
	}
	return nil
}

// onlyLitters reports whether the work is no more than what running the checks leaves behind.
func (q *inquiry) onlyLitters() bool {
	return !slices.ContainsFunc(q.changes, func(change repo.Change) bool {
		return !slices.ContainsFunc(q.readings, func(r *reading) bool {
			return slices.Contains(r.reference.Litter, change.Path) || r.reference.Littered(change.Path) && slices.Contains(r.result.Modified, change.Path)
		})
	})
}
