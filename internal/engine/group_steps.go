package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bridle/internal/crash"
	"bridle/internal/evidence"
	"bridle/internal/kit"
	"bridle/internal/land"
	"bridle/internal/pipeline"
	"bridle/internal/prove"
	"bridle/internal/text"
)

// briefGroup adds the group's tasks to a role's turn.
func (j *job) briefGroup(a *Assignment, brief *kit.Brief) {
	if j.group == nil {
		return
	}
	a.TaskIDs, brief.TaskCheck = j.memberIDs(), ""
	for _, m := range j.members() {
		part := kit.Part{Task: &m.task}
		if m.check != nil {
			a.Commands, part.Check = append(a.Commands, m.check.Run), m.check.FromRoot()
		}
		brief.Several = append(brief.Several, part)
	}
}

// stack returns the tree of each member's commit. The first has all the work, so that every commit has the code that was proven.
func (j *job) stack(work string) (trees []string, err error) {
	for _, m := range j.members() {
		m.record.Proving = j.record.Proving
		if work, _, err = j.book.Compose(work, m.tick()); err != nil {
			return nil, err
		}
		trees = append(trees, work)
	}
	return trees, nil
}

// proveJointly proves the group's work for each of its tasks, on the tree in which all of them are ticked.
func (j *job) proveJointly(ctx context.Context, work string) (joint prove.Joint, err error) {
	board, err := j.board()
	if err != nil {
		return joint, err
	}
	var trees []string
	lead, err := j.subjectOn(board.without(keysOf(j.members()[1:])), work)
	if err != nil {
		return joint, err
	}
	lead.Compose = func(work string) (bare, tree string, err error) {
		if bare, _, err = j.book.Strip(j.record.Base, work); err != nil {
			return "", "", err
		}
		if trees, err = j.stack(bare); err != nil {
			return "", "", err
		}
		return bare, trees[len(trees)-1], nil
	}
	subjects := slices.Repeat([]prove.Subject{lead}, len(j.members()))
	for i, m := range j.members() {
		subjects[i].Task, subjects[i].Check = &m.task, m.check
	}
	joint, err = j.prover.ProveJointly(ctx, subjects)
	for i := range joint.Proofs {
		joint.Proofs[i].Tree = trees[i]
	}
	return joint, err
}

// problemsOf returns all that is wrong with a group's work, for the agent that is still at it.
func (j *job) problemsOf(joint prove.Joint) []evidence.Problem {
	problems := joint.Shared
	for i, own := range joint.Own {
		for _, problem := range own {
			problem.Summary = "task " + j.members()[i].task.ID + ": " + problem.Summary
			problems = append(problems, problem)
		}
	}
	return problems[:min(len(problems), maxProblems)]
}

func (j *job) proveGroup(ctx context.Context) (pipeline.Observation, error) {
	j.record.Proving = time.Now()
	joint, err := j.proveJointly(ctx, j.record.State.Work)
	crash.Point("checked")
	if err != nil {
		return nil, err
	}
	if j.group.proofs = joint.Proofs; joint.Proofs == nil {
		j.group.blame, j.group.shared = joint.Own, joint.Shared
		return pipeline.Halted{Cause: pipeline.Stuck}, nil
	}
	proof := joint.Proofs[0]
	// A doubt about any task calls the reviewer, who judges them all.
	if len(proof.Doubts) == 0 && slices.ContainsFunc(joint.Proofs, func(p evidence.Proof) bool { return len(p.Doubts) > 0 }) {
		proof.Doubts = []evidence.Doubt{evidence.NoEvidence}
	}
	return j.proved(proof, joint.Work)
}

// holdReviewer sets aside a pass that leaves out one of the group's tasks.
func (j *job) holdReviewer(judged *pipeline.Judged) {
	var missing []string
	for i, m := range j.members() {
		if j.group.blame[i] = nil; judged.Report != nil && judged.Report.Verdict == pipeline.Pass && judged.Report.On(m.task.ID).Verdict == "" {
			missing, j.group.blame[i] = append(missing, m.task.ID), []evidence.Problem{{Summary: "the reviewer gave no verdict on this task"}}
		}
	}
	if len(missing) > 0 && !judged.Report.HoldsBack() {
		judged.Report, judged.Why = nil, "gave no verdict in `tasks` on "+text.List(missing, 12)
	}
}

// landGroup takes each member through its own pipeline with what the group has observed, and lands them in one move.
func (j *job) landGroup() (pipeline.Observation, error) {
	list, err := j.book.Read()
	if err != nil {
		return nil, err
	}
	g, state, attempts := j.group, j.record.State, j.Settings.Attempts
	for i, m := range g.members {
		if _, found := list.Find(m.task); !found {
			g.blame[i] = []evidence.Problem{{Summary: "the task is no longer in the list"}}
			return pipeline.Halted{Cause: pipeline.Stuck}, nil
		}
	}
	empty, others := make([]pipeline.State, len(g.members)), g.members[1:]
	for i, m := range others {
		own := pipeline.Start(state.Pipeline, m.record.State.Forced).Observe(pipeline.Wrote{Work: g.proofs[i].Tree}, attempts)
		if own = own.Observe(pipeline.Proved{Proof: g.proofs[i+1]}, attempts); state.Approval != nil {
			own = own.Observe(pipeline.Judged{Tree: own.Proof.Tree, Report: state.Approval.For(m.task.ID)}, attempts)
		}
		if own.Next().Action != pipeline.Land {
			return pipeline.Halted{Cause: pipeline.Stuck}, nil
		}
		empty[i], m.record.State, m.record.Base = m.record.State, own, j.record.Base
	}
	stack, err := j.deliveries()
	if err != nil {
		return nil, err
	}
	seen, err := j.lander.LandAll(stack)
	if err != nil {
		return nil, err
	}
	for i, m := range others {
		if _, moved := seen[i+1].(pipeline.Moved); moved {
			m.record.State = empty[i]
		}
		err = cmp.Or(err, m.observe(seen[i+1]))
	}
	return seen[0], err
}

// deliveries gives every member's receipt the group's calls, and only the first one's their cost.
func (j *job) deliveries() (stack []land.Delivery, err error) {
	for _, m := range j.members() {
		delivery, err := m.delivery()
		if err != nil {
			return nil, err
		}
		receipt := &delivery.Receipt.Predicate
		if m == j && len(receipt.Verdicts) > 0 {
			receipt.Verdicts[0].Report = *receipt.Verdicts[0].For(j.task.ID)
		} else if m != j {
			for _, call := range stack[0].Receipt.Predicate.Calls {
				call.Usage = nil
				receipt.Calls = append(receipt.Calls, call)
			}
		}
		stack = append(stack, delivery)
	}
	return stack, nil
}

// planGroups says which tasks would share a call, and counts their prompts once.
func (p *Project) planGroups(plan *Plan, board *Board, size int) error {
	if size == 1 {
		return nil
	}
	cost := func(name pipeline.Name) int {
		if plan.Orchestrated && !slices.ContainsFunc(name.Stages(), func(role pipeline.Role) bool { return !p.isSubagent(role) }) {
			return 1
		}
		return len(name.Stages())
	}
	var first *Entry
	party, count, dearest := "", 0, 0
	for i := range plan.Tasks {
		t := &plan.Tasks[i]
		entry, err := board.Find(t.ID)
		if err != nil {
			return err
		}
		if own := p.party(board, entry); own == "" || own != party || count == size || entry.Phase.Number != first.Phase.Number {
			first, party, count, dearest = entry, own, 1, cost(t.Pipeline)
			continue
		}
		plan.Prompts -= min(dearest, cost(t.Pipeline))
		t.With, count, dearest = first.ID, count+1, max(dearest, cost(t.Pipeline))
	}
	if len(plan.Tasks) > 1 && !slices.ContainsFunc(plan.Tasks, func(t PlannedTask) bool { return t.With != "" }) {
		plan.Notes = append(plan.Notes, "no tasks share a call: --batch takes neighbours in one phase that are untried, and of the solo or review pipeline")
	}
	return nil
}
