package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"bridle/internal/crash"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/mergequeue"
	"bridle/internal/pipeline"
	"bridle/internal/prove"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// A batch is one turn of the merge queue for several jobs, whose own goroutines wait meanwhile.
//
// Where it lands, each member's work is stacked on the one before. Where judges come next, each stays on
// the branch's tip, so that a judge sees no other task's work, and only the repository checks see them together.
type batch struct {
	*runner
	mergequeue.Batch
	proof *prove.Batch
	base  repo.Commit
	// top holds the work of all the members so far.
	top     repo.Commit
	members []member
	fates   map[string]mergequeue.Fate
}

// A member is a job, and a copy of it that the batch may change. The job gets the copy's record only if the batch passes.
type member struct{ job, draft *job }

func (s *shift) startBatch(turn mergequeue.Batch) {
	ctx, dissolve := context.WithCancel(s.ctx)
	b := &batch{runner: s.fork(), Batch: turn, fates: map[string]mergequeue.Fate{}}
	var jobs []*job
	for _, key := range turn.Keys {
		jobs, b.fates[key] = append(jobs, s.jobs[key]), mergequeue.Again
		s.jobs[key].berth.dissolve = dissolve
	}
	go b.attend(func() {
		defer dissolve()
		if err := b.serve(ctx, jobs); !errors.Is(err, context.Canceled) {
			s.halt(err)
		}
		for _, j := range jobs {
			fate := b.fates[j.task.Key]
			j.berth.dissolve, j.berth.served = nil, fate == mergequeue.Left || fate == mergequeue.Landed
			// The next batch is taken before the job can leave the queue by itself.
			if j.berth.cancelled != nil && !j.berth.served {
				b.fates[j.task.Key] = mergequeue.Left
			}
		}
		s.queue.Settle(turn, b.fates)
		s.dispatch()
	})
}

func (b *batch) serve(ctx context.Context, jobs []*job) (err error) {
	board, err := b.board()
	if err != nil {
		return err
	}
	if b.base, err = b.tip(); err != nil {
		return err
	}
	b.top, b.proof = b.base, b.prover.Batch(b.base)
	defer b.proof.Close()
	for _, j := range jobs {
		if err := b.add(ctx, j, board); err != nil {
			return err
		}
	}
	if b.focus(nil); len(b.members) < 2 {
		b.doom(mergequeue.Alone)
		return nil
	}
	for _, m := range b.members {
		b.include(m.job.task.ID)
	}
	b.notice("proving %s together", b.ids())
	work, _, err := b.book.Strip(b.base, b.top.Tree)
	if err != nil {
		return err
	}
	shares, err := b.proof.Prove(ctx, work, b.top.Tree)
	crash.Point("checked")
	if err != nil {
		return err
	}
	return b.settle(ctx, shares)
}

func (b *batch) ids() string {
	var ids []string
	for _, m := range b.members {
		ids = append(ids, m.job.task.ID)
	}
	return text.List(ids, 12)
}

func (b *batch) doom(fate mergequeue.Fate) {
	for _, m := range b.members {
		b.fates[m.job.task.Key] = fate
	}
}

// add proves a job's own part, and puts its work on top. Work that conflicts with another member's waits for the next turn.
func (b *batch) add(ctx context.Context, j *job, board *Board) error {
	if _, listed := board.list.Find(j.task); !listed || !j.filesAreFree() {
		b.fates[j.task.Key] = mergequeue.Alone
		return nil
	}
	record := *j.record
	draft := &job{runner: b.runner, task: j.task, record: &record, check: j.check, start: j.start}
	base := b.base
	if b.Lands {
		base, board = b.top, b.asIfLanded(board)
	}
	conflicts, err := draft.reapply(base)
	if err != nil || len(conflicts) > 0 {
		if base == b.base {
			b.fates[j.task.Key] = mergequeue.Alone
		}
		return err
	}
	if _, conflicts, err := b.stacked(record.State.Work, ""); err != nil || len(conflicts) > 0 {
		return err
	}
	b.focus(&record)
	record.Proving = time.Now()
	subject, err := draft.subjectOn(board, record.State.Work)
	if err != nil {
		return err
	}
	return b.admit(ctx, member{j, draft}, subject)
}

func (b *batch) admit(ctx context.Context, m member, subject prove.Subject) error {
	work, tree, apart, err := b.proof.Add(ctx, subject)
	if err != nil || apart != nil {
		return errors.Join(err, b.sendOff(m, apart))
	}
	m.draft.record.State.Work, b.members = work, append(b.members, m)
	// Should the hook's fixes conflict, the markers fail the batch or do no harm, since this tree never lands.
	if tree, _, err = b.stacked(work, tree); err == nil {
		b.top, err = b.Repo.Draft(tree, b.top, "Work to be proven")
	}
	return err
}

// stacked returns the batch's top with one more member's work, whose own tree is given.
func (b *batch) stacked(work, tree string) (top string, conflicts []string, err error) {
	if b.Lands {
		return tree, nil, nil
	}
	return b.Repo.Reapply(b.base, work, b.top)
}

// asIfLanded returns the board as it is for a task that lands after the members so far, which may make it the last.
func (b *batch) asIfLanded(board *Board) *Board {
	var keys []string
	for _, m := range b.members {
		keys = append(keys, m.job.task.Key)
	}
	return board.without(keys)
}

// sendOff gives a member that has not passed its share: a fate in the queue, or a rejection of its own work.
func (b *batch) sendOff(m member, share *prove.Share) error {
	if share == nil {
		return nil
	}
	if b.fates[m.job.task.Key] = share.Fate; share.Proof == nil {
		return nil
	}
	b.fates[m.job.task.Key] = mergequeue.Left
	m.job.record.State = m.job.record.State.Observe(pipeline.Moved{}, b.Settings.Attempts)
	return m.job.observe(pipeline.Proved{Proof: *share.Proof})
}

func (b *batch) settle(ctx context.Context, shares []prove.Share) error {
	if slices.ContainsFunc(shares, func(share prove.Share) bool { return share.Proof == nil || len(share.Proof.Problems) > 0 }) {
		b.notice("%s do not pass together, so they are proven in parts", b.ids())
		for i, m := range b.members {
			if err := b.sendOff(m, &shares[i]); err != nil {
				return err
			}
		}
		return nil
	}
	ready := true
	for i, m := range b.members {
		state := &m.draft.record.State
		*state = state.Observe(pipeline.Moved{}, b.Settings.Attempts).Observe(pipeline.Proved{Proof: *shares[i].Proof}, b.Settings.Attempts)
		// Work that is left out changes the tree, so the rest have to be proven again.
		if next := state.Next(); state.Proof == nil || b.Lands && next.Action != pipeline.Land {
			if b.fates[m.job.task.Key], ready = mergequeue.Alone, false; state.Proof != nil && next.Role.Judges() {
				b.fates[m.job.task.Key] = mergequeue.Unjudged
			}
		}
	}
	if err := ctx.Err(); err != nil || !ready {
		return err
	}
	if b.Lands {
		crash.Point("proved")
		return b.land()
	}
	return b.handToJudges()
}

// report tells each member's own story what the batch has found.
func (b *batch) report(m member) {
	proof := m.draft.record.State.Proof
	m.job.notice("the repository checks passed for %s together, on tree %.8s", b.ids(), proof.Batch.Tree)
	for _, remark := range proof.Remarks {
		m.job.notice("%s", remark)
	}
}

func (b *batch) handToJudges() error {
	b.doom(mergequeue.Left)
	for _, m := range b.members {
		b.report(m)
		j, before := m.job, m.job.record.State.Work
		if *j.record = *m.draft.record; j.record.State.Work != before {
			if err := j.keepMoved(); err != nil {
				return err
			}
		}
		j.parent.observe(pipeline.Proved{Proof: *j.record.State.Proof})
		if err := j.save(j.record); err != nil {
			return err
		}
	}
	crash.Point("proved")
	return nil
}

func (b *batch) land() error {
	var stack []land.Delivery
	var unstacked []ledger.Record
	for _, m := range b.members {
		b.report(m)
		// From here on the job has the draft's record, so that a landing which is cut off keeps its intent.
		unstacked, *m.job.record = append(unstacked, *m.job.record), *m.draft.record
		delivery, err := m.job.delivery()
		if err != nil {
			return err
		}
		stack = append(stack, delivery)
	}
	seen, err := b.lander.LandAll(stack)
	if err != nil {
		return err
	}
	if halted, ok := seen[0].(pipeline.Halted); !ok || halted.Cause == pipeline.InTheWay {
		return b.unstack(unstacked)
	}
	b.doom(mergequeue.Landed)
	for i, m := range b.members {
		err = errors.Join(err, m.job.observe(seen[i]))
	}
	return err
}

// unstack gives each member its own work back, after a landing that was declined. Halving finds the one that something is in the way of.
func (b *batch) unstack(records []ledger.Record) error {
	tip, err := b.tip()
	if tip == b.base {
		b.doom(mergequeue.Suspect)
	}
	for i, m := range b.members {
		*m.job.record = records[i]
		err = errors.Join(err, m.job.keepMoved(), m.job.save(m.job.record))
	}
	return err
}
