package engine

import (
	"context"
	"errors"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
)

var errStopped = errors.New("you cancelled it")

// CancelTask stops one task of a live run, and waits until its work is saved. The run goes on with the others.
// The task is then blocked, unless it was too late to keep it from landing.
func (p *Project) CancelTask(ctx context.Context, id string) (*Entry, error) {
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	if err := p.notLaunched("report that you are blocked"); err != nil {
		return nil, err
	}
	entry, err := p.Task(id)
	if err != nil {
		return nil, err
	}
	if entry.Status != task.Running || entry.Supervised {
		return nil, fault.Refuse("no run is at work on task %s, which is %s", entry.ID, entry.Status).Try("see `bridle status`")
	}
	withdraw, err := ledger.AskToStop(p.Repo.StateDir(), p.book.Branch, entry.Key)
	if err != nil {
		return nil, err
	}
	defer withdraw()
	const patience = time.Minute
	for start := time.Now(); err == nil && entry.Status == task.Running; entry, err = p.Task(id) {
		if time.Since(start) > patience {
			return nil, fault.Refuse("the run has not stopped task %s", entry.ID).Try("stop all of it with `bridle cancel`")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return entry, err
}

func (s *shift) askedToStop(j *job) bool {
	return ledger.AskedToStop(s.Repo.StateDir(), s.book.Branch, j.task.Key)
}

func (s *shift) heedStops() {
	for _, j := range s.jobs {
		for _, m := range j.members() {
			if j.berth.cancelled == nil && s.askedToStop(m) {
				j.berth.cancelled = m
				j.berth.stop(errStopped)
			}
		}
	}
}

// stopped returns what the pipeline is to observe if a step ended because a person cancelled the task, or else nil.
func stopped(ctx context.Context, err error) pipeline.Observation {
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errStopped) {
		return pipeline.Halted{Cause: pipeline.AgentBlocked, Reason: errStopped.Error()}
	}
	return nil
}
