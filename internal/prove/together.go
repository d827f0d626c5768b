package prove

import (
	"context"
	"slices"

	"bridle/internal/evidence"
	"bridle/internal/mergequeue"
)

// A Joint is what was found of one piece of work that is meant to do several tasks.
type Joint struct {
	// Work is the work, which the pre-commit hook may have changed.
	Work string
	// Proofs has one for each task if all of them pass, and is otherwise nil.
	Proofs []evidence.Proof
	// Own has each task's own problems, and Shared those that could be any task's. Work that only raises a question has none.
	Own    [][]evidence.Problem
	Shared []evidence.Problem
}

// ProveJointly is [Prover.Prove] for subjects that have the same base, work and tree. As in a [Batch],
// only work that raises no question passes.
func (p *Prover) ProveJointly(ctx context.Context, subjects []Subject) (Joint, error) {
	b := p.Batch(subjects[0].Base)
	defer b.Close()
	joint := Joint{Own: make([][]evidence.Problem, len(subjects))}
	for _, s := range subjects {
		// Nothing says which task changed a file, so no task's own may_edit counts.
		s.Task = new(*s.Task)
		s.Task.MayEdit = nil
		b.members = append(b.members, &inquiry{Prover: p, Subject: s, ownOnly: true, joint: true})
	}
	files := &inquiry{Prover: p, Subject: b.members[0].Subject}
	err := files.take(ctx, files.compose, files.inspect, files.preCommit)
	joint.Work, joint.Shared = files.Work, files.Problems
	if err != nil || !files.raisesNoQuestion() {
		return joint, err
	}
	plain := true
	for i, q := range b.members {
		q.Work, q.changes, q.Proof = files.Work, files.changes, files.Proof
		q.Remarks, q.Permitted = slices.Clip(q.Remarks), slices.Clip(q.Permitted)
		if err := q.screenChecks(ctx); err != nil {
			return joint, err
		}
		joint.Own[i], plain = q.Problems, plain && q.raisesNoQuestion()
	}
	if !plain {
		return joint, nil
	}
	all, err := b.runChecks(ctx, files.Work, files.Tree)
	if err != nil {
		return joint, err
	}
	for _, r := range all.readings {
		if r.blocks() {
			joint.Shared = append(joint.Shared, all.failure(r))
		}
	}
	if joint.Shared = append(joint.Shared, all.Problems...); len(joint.Shared) > 0 {
		return joint, nil
	}
	shares, err := b.judge(ctx, all)
	if err != nil || slices.ContainsFunc(shares, func(share Share) bool { return share.Fate != mergequeue.Left }) {
		return joint, err
	}
	for _, share := range shares {
		proof := *share.Proof
		// That files changed says nothing of any one task, so each needs a check that turned green, or a reviewer.
		if proof.Batch.OneCall = true; !proof.TurnedGreen && len(proof.Doubts) == 0 {
			proof.Doubts = []evidence.Doubt{evidence.NoEvidence}
		}
		joint.Proofs = append(joint.Proofs, proof)
	}
	return joint, nil
}
