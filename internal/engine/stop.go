package engine

import (
	"context"
	"errors"
	"syscall"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/proc"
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

// Cancel interrupts the project's live runs, or those on the branch that the settings name,
// and waits until they have saved their work and gone.
func (p *Project) Cancel(ctx context.Context) ([]ledger.Scope, error) {
	store, err := p.Ledger()
	if err != nil {
		return nil, err
	}
	runs, err := store.LastRuns()
	cancelled := []ledger.Scope{}
	for _, run := range runs {
		if run.Live() && (p.Settings.Branch == "" || p.Settings.Branch == run.Branch) {
			cancelled, err = append(cancelled, run.Scope), errors.Join(err, interrupt(ctx, run.Process))
		}
	}
	return cancelled, err
}

func interrupt(ctx context.Context, process proc.Identity) error {
	const patience = time.Minute
	if err := process.Signal(syscall.SIGTERM); err != nil && process.Alive() {
		return err
	}
	for start := time.Now(); process.Alive(); time.Sleep(20 * time.Millisecond) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if time.Since(start) > patience {
			return process.Signal(syscall.SIGKILL)
		}
	}
	return nil
}
