package engine

import (
	"context"
	"slices"

	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/mergequeue"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
)

// inMergeQueue is the stage of a task that waits for its proof or its landing beside others.
const inMergeQueue = "merge queue"

// A ticket is where a job stands with the merge queue.
type ticket struct {
	// turn is set while the job may prove, or land, on its own.
	turn *mergequeue.Batch
	// dissolve is set while the job is in a batch with others, and ends that batch early.
	dissolve context.CancelFunc
	// served is set once a batch has taken the job's step for it.
	served bool
	// claims are the files of work that has had a conflict. Until it lands, no other work on them does.
	claims []string
}

// takePlace waits for what the job's next step needs: a workspace for an agent, or a turn in the merge queue
// for a proof or a landing. It reports whether a batch has served the job, which then has another next step.
func (j *job) takePlace(ctx context.Context) (served bool, err error) {
	p := j.berth
	if p == nil {
		return false, nil
	}
	if action := j.record.State.Next().Action; action == pipeline.Call || action == pipeline.SeeRed {
		j.leaveQueue()
		return false, j.takeWorkspace(ctx)
	}
	candidate := j.candidate()
	if p.turn != nil && (p.turn.Lands || !candidate.Lands) {
		return false, nil
	}
	for {
		if j.leaveQueue(); j.hasCompany() {
			if err := j.makeRoom(ctx); err != nil {
				return false, err
			}
		}
		if err := j.await(ctx, j.filesAreFree); err != nil {
			return false, err
		}
		if served, err := j.queueUp(ctx, candidate); served || err != nil || j.filesAreFree() {
			return served, err
		}
	}
}

// makeRoom gives the job's workspace to another while it waits. A parent process keeps the one that it runs in,
// unless its work is done, or waits for work that may need that workspace.
func (j *job) makeRoom(ctx context.Context) error {
	if j.parent.running() && j.record.State.Next().Action != pipeline.Land {
		if err := j.await(ctx, func() bool { return j.filesAreFree() || j.berth.wanting > 0 }); err != nil || j.filesAreFree() {
			return err
		}
	}
	defer j.rise()
	return j.parent.dismiss()
}

func (j *job) candidate() mergequeue.Candidate {
	state := j.record.State
	next := state.Observe(pipeline.Moved{}, j.Settings.Attempts).Observe(pipeline.Proved{Proof: evidence.Proof{Changed: true}}, j.Settings.Attempts).Next()
	c := mergequeue.Candidate{Key: j.task.Key, Lands: next.Action != pipeline.Call || state.Next().Action != pipeline.Prove}
	// A batch passes only work that raises no question, and makes its commits itself.
	questioned := state.Accepted || state.Proof != nil && (len(state.Proof.Guarded) > 0 || !state.Proof.Changed)
	// A package's files sum up all its tasks, so its ticks do not stack. A parent is kept for rework, and its usage is not known until it goes.
	mayRework := j.parent.running() && state.Next().Action != pipeline.Land
	c.Alone = questioned || j.group != nil || c.Lands && (next.Action != pipeline.Land || j.task.File != "" || mayRework)
	return c
}

// queueUp waits until the job has a turn of its own, or has been served.
func (j *job) queueUp(ctx context.Context, candidate mergequeue.Candidate) (served bool, err error) {
	p := j.berth
	if p.served = false; j.hasCompany() {
		j.Emit(ledger.Event{Kind: ledger.Stage, Message: inMergeQueue})
	}
	p.queue.Join(candidate)
	p.dispatch()
	if err = j.await(ctx, func() bool { return p.turn != nil || p.served }); err == nil {
		return p.served, nil
	}
	// The batch has to be over before the record is the job's own again.
	if !p.queue.Leave(j.task.Key) && p.dissolve != nil {
		p.dissolve()
		_ = j.await(context.WithoutCancel(ctx), func() bool { return p.dissolve == nil }) // the batch ends soon
	}
	return p.served, err
}

// leaveQueue ends the job's turn, if it has one.
func (j *job) leaveQueue() {
	p := j.berth
	if p.turn == nil {
		return
	}
	fates := map[string]mergequeue.Fate{}
	if cause(j.record) == pipeline.Landed {
		fates[j.task.Key] = mergequeue.Landed
	}
	p.queue.Settle(*p.turn, fates)
	p.turn = nil
	p.dispatch()
}

// dispatch gives out the turns that are free. A batch of one is the job's own to prove, as with one worker.
func (s *shift) dispatch() {
	defer s.changed.Broadcast()
	for s.ctx.Err() == nil {
		turn, found := s.queue.Take(max(s.Settings.CheckJobs, 1))
		switch {
		case !found:
			return
		case len(turn.Keys) == 1:
			s.jobs[turn.Keys[0]].berth.turn = &turn
		default:
			s.startBatch(turn)
		}
	}
}

func (j *job) changedFiles() ([]string, error) {
	changes, err := j.Repo.Diff(j.record.Base.Tree, j.record.State.Work)
	return repo.Paths(changes), err
}

// claimFiles keeps work that has to be merged by hand from being overtaken again while its agent does that.
func (j *job) claimFiles() (err error) {
	if j.berth != nil {
		j.berth.claims, err = j.changedFiles()
	}
	return err
}

// filesAreFree reports whether no other job has claimed a file of this one's. A job with claims waits for nobody.
func (j *job) filesAreFree() bool {
	var claimed []string
	for _, other := range j.berth.jobs {
		claimed = append(claimed, other.berth.claims...)
	}
	if len(claimed) == 0 || len(j.berth.claims) > 0 {
		return true
	}
	files, _ := j.changedFiles() // work that cannot be read fails its proof
	return !slices.ContainsFunc(files, func(file string) bool { return slices.Contains(claimed, file) })
}
