package prove

import (
	"context"
	"slices"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/mergequeue"
	"bridle/internal/repo"
	"bridle/internal/task"
)

// A Batch proves several tasks with one run of the repository checks, and one replay.
//
// All that concerns one task is done for each on its own tree: the look at its files, the pre-commit hook, and its
// own check, before and after. A batch passes only work that raises no question. Where there is one, [Prover.Prove]
// has to answer it for that task alone, so a batch lets nothing through, and blames nobody, that it would not.
type Batch struct {
	prover  *Prover
	base    repo.Commit
	members []*inquiry
	// Close gives the proving checkout back.
	Close func()
}

// A Share is what a batch has found of one member.
type Share struct {
	// Proof is nil unless the matter is settled. Fate then says what the member needs.
	Proof *evidence.Proof
	Fate  mergequeue.Fate
}

// Batch begins a batch of tasks that are to land on a base.
func (p *Prover) Batch(base repo.Commit) *Batch {
	return &Batch{prover: p, base: base, Close: p.borrowing()}
}

// Add takes a task into the batch if its own part of the proof passes, and returns its work and its tree.
// Otherwise it returns the task's share at once.
func (b *Batch) Add(ctx context.Context, s Subject) (work, tree string, apart *Share, err error) {
	alone := &Share{Fate: mergequeue.Alone}
	// A hidden check that names the task has to be seen turning green by this task's work.
	named := slices.ContainsFunc(b.prover.checks, func(c check.Check) bool { return c.Hidden && slices.Contains(c.Tasks, s.Task.ID) })
	if named || s.Task.WritesFailingTests() {
		return "", "", alone, nil
	}
	q, err := b.prover.screen(ctx, s)
	switch {
	case s.Base != b.base && fault.KindOf(err) == fault.Refused:
		// What looks like a fault of the environment may be the work of the members beneath, which is not proven yet.
		return "", "", alone, nil
	case err != nil:
		return "", "", nil, err
	case len(q.Problems) > 0:
		if chance, err := q.failsByChance(ctx, q.Tree, q.readings); err != nil || len(chance) == 0 {
			return "", "", alone, err
		}
		return "", "", &Share{Proof: new(q.proof())}, nil
	case !q.raisesNoQuestion():
		return "", "", alone, nil
	}
	b.members = append(b.members, q)
	return q.Work, q.Tree, nil, nil
}

func (q *inquiry) raisesNoQuestion() bool {
	return q.Changed && len(q.Problems) == 0 && len(q.Guarded) == 0 && len(q.Protected) == 0
}

// Screen reports whether a subject passes all of a proof but the repository checks.
func (p *Prover) Screen(ctx context.Context, s Subject) (bool, error) {
	defer p.borrowing()()
	q, err := p.screen(ctx, s)
	return len(q.Problems) == 0, err
}

func (p *Prover) screen(ctx context.Context, s Subject) (*inquiry, error) {
	q := &inquiry{Prover: p, Subject: s, ownOnly: true}
	// The tests that were seen red may be the repository checks' to run.
	q.Red = nil
	defer func() { q.Red = s.Red }()
	return q, q.take(ctx, q.compose, q.inspect, q.preCommit, q.screenChecks)
}

func (q *inquiry) screenChecks(ctx context.Context) error {
	// The checks are judged again, all together.
	defer func(remarks []string) { q.Remarks = remarks }(q.Remarks)
	return q.take(ctx, q.runChecks, q.judgeChecks, q.guard)
}

func (q *inquiry) runOwnCheck(ctx context.Context) error {
	if q.Check == nil {
		return nil
	}
	own := probe{Check: *q.Check, taskID: q.Task.ID}
	bases, err := q.baselines(ctx, q.Base, []probe{own}, "baseline")
	if err != nil {
		return err
	}
	on, loaded, err := q.loadTarget(ctx, q.Tree, "check")
	if !loaded {
		return err
	}
	q.readings = []*reading{{probe: own, reference: bases[0], lenient: q.leniency(own)}}
	return q.read(ctx, on, q.readings)
}

// loadTarget loads a tree of the work's. A setup that fails there is a problem.
func (q *inquiry) loadTarget(ctx context.Context, tree, purpose string) (on target, loaded bool, err error) {
	if on, err = q.target(ctx, tree, purpose); err != nil {
		return on, false, err
	}
	problem, err := on.load()
	if problem != nil {
		q.object(*problem)
	}
	return on, problem == nil && err == nil, err
}

// failsByChance runs checks again on the same tree, and returns the readings whose failure did not come back.
// Work that leaves a batch is proven again, and that must not be a second chance for a new test that is flaky.
func (q *inquiry) failsByChance(ctx context.Context, tree string, readings []*reading) (chance []*reading, err error) {
	if !slices.ContainsFunc(readings, func(r *reading) bool { return r.blocks() && !r.result.TimedOut }) {
		return nil, nil
	}
	on, loaded, err := q.loadTarget(ctx, tree, "second run")
	if !loaded {
		return nil, err
	}
	for _, r := range readings {
		second, err := q.run(ctx, tree, r.probe, r.reference.Tests, on.purpose)
		if err != nil {
			return nil, err
		}
		if r.blocks() && (evidence.Compare(r.reference, second, r.lenient).Standing != evidence.Red ||
			len(evidence.NotPassed(r.newFailures(), second)) < len(r.newFailures())) {
			chance = append(chance, &reading{probe: r.probe, result: r.result, Comparison: r.Comparison})
			chance[len(chance)-1].Failing = slices.DeleteFunc(r.newFailures(), func(t evidence.Test) bool {
				return len(evidence.NotPassed([]evidence.Test{t}, second)) > 0
			})
		}
	}
	return chance, nil
}

func (r *reading) newFailures() []evidence.Test {
	return slices.DeleteFunc(slices.Clone(r.Failing), func(t evidence.Test) bool { return !slices.Contains(r.Added, t) })
}

func (q *inquiry) changed(file string) bool {
	return slices.ContainsFunc(q.changes, func(change repo.Change) bool { return change.Path == file })
}

// Prove runs the repository checks on the tree that holds every member's work, of which work is the part that
// is not Bridle's own. It returns each member's share, in order. Either all of them pass, or none does.
func (b *Batch) Prove(ctx context.Context, work, tree string) ([]Share, error) {
	all, err := b.runChecks(ctx, work, tree)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all.readings, (*reading).blocks) {
		return b.blame(ctx, all)
	}
	return b.judge(ctx, all)
}

func (b *Batch) runChecks(ctx context.Context, work, tree string) (*inquiry, error) {
	all := &inquiry{Prover: b.prover, members: b.members, joint: b.members[0].joint, Subject: Subject{
		Task: &task.Task{}, Base: b.base, Work: work, Promises: b.members[0].Promises,
		Last:    slices.ContainsFunc(b.members, func(q *inquiry) bool { return q.Last }),
		Compose: func(work string) (string, string, error) { return work, tree, nil },
	}}
	return all, all.take(ctx, all.compose, all.runChecks)
}

// judge shares out repository checks of which none blocks.
func (b *Batch) judge(ctx context.Context, all *inquiry) ([]Share, error) {
	suspects, plain, err := all.isPlain(ctx)
	if err != nil || !plain {
		return b.shares(mergequeue.Suspect), err
	}
	for _, r := range all.readings {
		if err := all.remember(all.Tree, r.probe, r.result); err != nil {
			return nil, err
		}
	}
	return b.conclude(ctx, all, suspects)
}

func (b *Batch) shares(fate mergequeue.Fate) []Share {
	return slices.Repeat([]Share{{Fate: fate}}, len(b.members))
}

// blame saves the halving where a new test fails: its writer is the first to ask.
func (b *Batch) blame(ctx context.Context, all *inquiry) ([]Share, error) {
	if !slices.ContainsFunc(all.readings, func(r *reading) bool { return r.blocks() && len(r.newFailures()) > 0 }) {
		return b.shares(mergequeue.Suspect), nil
	}
	chance, err := all.failsByChance(ctx, all.Tree, all.readings)
	shares, found := b.shares(mergequeue.Again), false
	for i, q := range b.members {
		if slices.ContainsFunc(all.readings, func(r *reading) bool { return r.blocks() && slices.ContainsFunc(r.newFailures(), q.wrote) }) {
			shares[i].Fate, found = mergequeue.Alone, true
		}
		for _, r := range chance {
			if slices.ContainsFunc(r.Failing, q.wrote) {
				q.object(q.failure(r))
				shares[i].Proof = new(q.proof())
			}
		}
	}
	if !found {
		shares = b.shares(mergequeue.Suspect)
	}
	return shares, err
}

// isPlain reports whether checks that passed raise no question: none is new, every test still runs, and they pass
// with the base's tests and definitions too. It allows none of the excuses that one task has, since they might be another's.
func (q *inquiry) isPlain(ctx context.Context) (suspects []string, plain bool, err error) {
	if len(q.Problems) > 0 || slices.ContainsFunc(q.readings, func(r *reading) bool { return r.isNew || !r.advisory() && len(r.Vanished) > 0 }) {
		return nil, false, nil
	}
	replays, err := q.replayFrom(ctx, q.Base.Tree)
	if err != nil || replays.failed {
		return nil, false, err
	}
	for _, r := range q.gating() {
		q.explainUncovered(r, replays)
		if again := replays.readings[r]; len(replays.suspects) > 0 && (again == nil || again.blocks()) {
			return nil, false, nil
		}
	}
	return replays.suspects, len(q.Guarded) == 0, nil
}

// conclude reads the shared results as each member's own proof would.
func (b *Batch) conclude(ctx context.Context, all *inquiry, replayed []string) ([]Share, error) {
	passed, held := b.shares(mergequeue.Left), b.shares(mergequeue.Again)
	batch := &evidence.Batch{Tree: all.Tree, Base: b.base.ID}
	for i, q := range b.members {
		covered, err := q.share(all.readings, replayed)
		if err == nil && covered {
			q.guardPromises()
			err = q.take(ctx, q.judgeChecks, q.conclude)
		}
		if err != nil {
			return nil, err
		}
		if !covered || len(q.Problems) > 0 || len(q.Guarded) > 0 || !q.Changed {
			held[i].Fate = mergequeue.Alone
		}
		batch.Tasks, q.Proof.Batch = append(batch.Tasks, q.Task.ID), batch
		passed[i].Proof = new(q.proof())
	}
	if slices.Contains(held, Share{Fate: mergequeue.Alone}) {
		return held, nil
	}
	return passed, nil
}

// share gives a member the readings that apply to it, and reports whether the batch's replay covers all that its own would.
func (q *inquiry) share(readings []*reading, replayed []string) (covered bool, err error) {
	own := q.readings
	q.readings = nil
	for _, shared := range readings {
		if r := *shared; q.needs(r.probe) {
			r.lenient = q.leniency(r.probe)
			r.Comparison = evidence.Compare(r.reference, r.result, r.lenient)
			q.readings = append(q.readings, &r)
		}
	}
	u, err := q.undo(q.Base.Tree)
	covered = len(q.gating()) == 0 || !slices.ContainsFunc(u.suspects, func(file string) bool { return !slices.Contains(replayed, file) })
	q.readings = append(q.readings, own...)
	if err != nil || q.Red == nil {
		return covered, err
	}
	u, err = q.undo(q.Red.Tree)
	return covered && len(u.suspects) == 0, err
}
