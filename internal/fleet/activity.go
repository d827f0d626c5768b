package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"bridle/internal/crash"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/mirror"
)

// lastPush bounds the push with which a stopped activity saves its work.
const lastPush = 45 * time.Second

// A stint is one try of one activity, in a mirror that it has to itself.
type stint struct {
	*station
	*monitor
	request
	mirror  *mirror.Mirror
	order   *mirror.Order
	project *engine.Project
	answer  result
	// unsent is why the remote does not have the work.
	unsent error
}

// activity wraps work in a pull and a push. Its error, unlike a trouble in its result, has Temporal hand the work out again.
func (w *station) activity(work func(*stint, context.Context) error) func(context.Context, request) (result, error) {
	return func(temporal context.Context, ask request) (_ result, again error) {
		ctx, monitor := w.watch(temporal, ask.Begun)
		defer func() { monitor.close(again != nil) }()
		s := &stint{station: w, monitor: monitor, request: ask}
		stopped, unsent := s.carryOut(ctx, work)
		switch cause := context.Cause(ctx); {
		case errors.Is(cause, errCancelled):
		case cause != nil && (stopped != nil || unsent != nil):
			return result{}, fmt.Errorf("%s: %w", w.name, cause)
		case unsent == nil:
			s.settle(stopped)
		case fault.KindOf(unsent) == fault.BadInput || errors.Is(unsent, mirror.ErrDeclined):
			s.answer = result{}
			s.settle(unsent)
		default:
			w.report(ledger.Event{Time: time.Now(), Kind: ledger.Warning, Message: fmt.Sprintf("%s is to be done again: %s", s.info.ActivityID, unsent)})
			return result{}, fmt.Errorf("%s: %s", w.name, w.mask(unsent.Error(), 600))
		}
		if unsent != nil {
			s.answer.Tasks = nil
		}
		for i, handover := range s.answer.Tasks {
			if handover.Finished != nil {
				*handover.Finished, s.answer.Tasks[i].Failure.Reason = w.short(*handover.Finished), w.mask(handover.Failure.Reason, maxMessage)
			}
		}
		s.answer.pulse = monitor.seen(maxEvents)
		return s.answer, nil
	}
}

func (s *stint) settle(stopped error) {
	if refusal, ok := errors.AsType[*engine.Refusal](stopped); ok {
		s.answer.Refusal, refusal.Detail = refusal, s.mask(refusal.Detail, maxMessage)
	} else if s.answer.Trouble = troubleOf(stopped); stopped != nil {
		s.answer.Trouble.Message = fmt.Sprintf("on %s: %s", s.name, s.mask(stopped.Error(), 1000))
	}
}

// carryOut returns what stopped the engine, and what kept the mirror from the remote.
func (s *stint) carryOut(ctx context.Context, work func(*stint, context.Context) error) (stopped, unsent error) {
	if s.mirror, unsent = s.borrow(ctx); unsent != nil {
		return nil, unsent
	}
	defer s.giveBack(s.mirror)
	if err := s.mirror.Pull(ctx, s.Branch, s.Branch); err != nil {
		return nil, err
	}
	if s.order, stopped = s.mirror.Order(s.Order); stopped != nil {
		return stopped, nil
	}
	if s.project, stopped = s.mirror.Project(s.order.Wish); stopped != nil {
		return stopped, nil
	}
	defer s.project.Close()
	if stopped = work(s, ctx); s.unsent != nil {
		return nil, s.unsent
	}
	// A worker that was given up pushes too: unless its successor has claimed the task, that saves a paid turn.
	grace, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastPush, release) })()
	crash.Point("fleet-push")
	unsent = s.mirror.Push(grace, s.project)
	crash.Point("fleet-pushed")
	return stopped, unsent
}

func (s *stint) errand() engine.Errand {
	return engine.Errand{
		Machine: s.name, Selection: s.order.Selection, Exhausted: s.Exhausted, Routes: s.routes, Permit: s.permit, Report: s.note,
		Checkpoint: func(ctx context.Context) error {
			s.unsent = s.mirror.Push(ctx, s.project)
			return s.unsent
		},
	}
}

// claim shuts out an earlier try of this activity, whose worker may only be paused.
func (s *stint) claim(ctx context.Context) error {
	if s.info.Attempt > 1 {
		s.note(ledger.Event{Time: time.Now(), Kind: ledger.Notice, Message: fmt.Sprintf("%s takes over %s, at its try %d", s.name, s.info.ActivityID, s.info.Attempt)})
		s.unsent = s.mirror.Push(ctx, s.project, s.Keys...)
	}
	return s.unsent
}

func (s *stint) open(ctx context.Context) (err error) {
	if err := s.project.OpenRun(ctx, s.errand(), s.order.Options); err != nil {
		return err
	}
	s.answer.Before, err = s.mirror.Spent(s.order.Since[s.order.List()])
	return err
}

func (s *stint) survey(context.Context) (err error) {
	s.answer.Tasks, err = s.project.Survey(s.errand(), s.Keys, s.Most)
	return err
}

func (s *stint) attempt(ctx context.Context) (err error) {
	if err = s.claim(ctx); err == nil {
		s.answer.Tasks, err = s.project.Advance(ctx, s.errand(), engine.Turn, s.Keys)
	}
	return err
}

func (s *stint) land(ctx context.Context) (err error) {
	if err = s.claim(ctx); err == nil {
		s.answer.Tasks, err = s.project.Advance(ctx, s.errand(), engine.Landing, s.Keys)
	}
	return err
}

func (s *stint) conclude(ctx context.Context) error {
	verdict, err := s.project.Conclude(ctx, s.errand(), engine.Ending{
		Started: s.Started, Stopped: s.Stopped.err(), Halted: s.Halted, Last: s.Last, Only: cmp.Or(s.Keys...), Spent: s.request.Spent,
	})
	s.answer.Again, s.answer.Left = verdict.Again, troubleOf(verdict.Left)
	return err
}
