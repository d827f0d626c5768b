package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/task"
)

// A Request is one decision of a person's.
type Request struct {
	Run    int64  `json:"run"`
	Action Action `json:"action"`
	// Task is empty to cancel the whole run. The Note goes with a retry or a rejection.
	Task string `json:"task"`
	Note string `json:"note"`
}

// Act carries out a decision, and says what came of it. Accepting takes as long as the checks do.
func (v *Viewer) Act(ctx context.Context, request Request) (string, error) {
	v.mu.Lock()
	o, err := v.read(request.Run)
	if err != nil {
		v.mu.Unlock()
		return "", err
	}
	scope, live, stop := o.board.Scope, o.live(), v.stop
	v.mu.Unlock()
	defer v.forget()
	if request.Action == Cancelling && request.Task == "" {
		return cancelRun(ctx, live, stop)
	}
	v.deciding.Lock()
	defer v.deciding.Unlock()
	// A decision changes its project, and so has one of its own.
	p, err := Open(v.project.Dir, v.project.flags, v.project.Env)
	if err != nil {
		return "", err
	}
	defer p.Close()
	if err := p.turnTo(scope); err != nil {
		return "", err
	}
	ctx, stop = context.WithCancel(ctx)
	defer stop()
	v.mu.Lock()
	v.stop = stop
	v.mu.Unlock()
	return p.act(ctx, request)
}

// forget has the next view built afresh.
func (v *Viewer) forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, o := range v.open {
		o.built = time.Time{}
	}
}

// Wait returns once no decision is being carried out.
func (v *Viewer) Wait() {
	v.deciding.Lock()
	defer v.deciding.Unlock()
}

func cancelRun(ctx context.Context, run *ledger.Run, stopOwn context.CancelFunc) (string, error) {
	switch {
	case run == nil:
		return "", fault.Refuse("the run has already ended")
	case run.Process == proc.Self() && stopOwn != nil:
		stopOwn()
		return "The landing is being stopped. The work is kept.", nil
	}
	return "The run has stopped, and its work is kept. The same command carries on.", interrupt(ctx, run.Process)
}

func (p *Project) act(ctx context.Context, request Request) (string, error) {
	id := request.Task
	switch request.Action {
	case Rejecting:
		_, err := p.Reject(id, request.Note)
		return "Task " + id + " is rejected. Its work is kept, and a retry carries on from there.", err
	case Retrying:
		if _, err := p.Retry(id, request.Note); err != nil {
			return "", err
		}
		if last, err := p.ledger.LastRun(p.book.Scope); err != nil || last.Live() {
			return "Task " + id + " is queued again.", err
		}
		return "Task " + id + " is queued again. To start on it, run: " + p.RunCommand(), nil
	case Cancelling:
		entry, err := p.CancelTask(ctx, id)
		if err != nil {
			return "", err
		}
		return "Task " + id + " is " + string(entry.Status) + ". Its work is kept, and the run goes on.", nil
	case Accepting:
		return p.acceptAndTell(ctx, id)
	}
	return "", fault.Input("%q is not an action", request.Action).Try("use accept, reject, retry or cancel")
}

func (p *Project) acceptAndTell(ctx context.Context, id string) (string, error) {
	summary, err := p.Accept(ctx, id, func(ledger.Event) {})
	switch {
	case errors.Is(err, context.Canceled):
		return "", fault.New(fault.Failed, "the landing of task %s was stopped", id).Try("accept it again to land it")
	case err != nil && !errors.Is(err, ErrUnfinished):
		return "", err
	case summary == nil:
		return "Task " + id + " is accepted. The run that is at work will land it.", nil
	}
	entry, err := p.Task(id)
	if err != nil {
		return "", err
	}
	if entry.Status != task.Done {
		return "", fault.New(fault.Failed, "task %s did not land: %s", id, cmp.Or(entry.Reason, string(entry.Status)))
	}
	return "Task " + id + " has landed as " + entry.Commit[:min(len(entry.Commit), 8)] + ".", nil
}
