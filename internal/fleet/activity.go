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

const (
	// lastPush bounds the push with which a stopped activity saves its work.
	lastPush = 45 * time.Second
	// paidPush is how long a worker holds on to a paid turn while the remote cannot be reached.
	paidPush = 10 * time.Minute
	// maxTrouble bounds the text of an error in history.
	maxTrouble = 1000
)

// A stint is one try of one activity, in a mirror that it has to itself.
type stint struct {
	*station
	*monitor
	request
	mirror  *mirror.Mirror
	order   *mirror.Order
	project *engine.Project
	answer  result
	// push sends the work so far, and the claimed tasks afresh. Unsent is why it could not, after which it sends nothing more.
	push   func(claimed ...string) error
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
		case final(unsent):
			s.answer = result{}
			s.settle(unsent)
		default:
			s.note(ledger.Event{Time: time.Now(), Kind: ledger.Warning, Message: w.mask(fmt.Sprintf("%s is to be done again: %s", s.info.ActivityID, unsent), maxTrouble)})
			return result{}, fmt.Errorf("%s: %s", w.name, w.mask(unsent.Error(), maxTrouble))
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
		s.answer.Trouble.Message = fmt.Sprintf("on %s: %s", s.name, s.mask(stopped.Error(), maxTrouble))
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
	// A worker that was given up pushes too: unless its successor has claimed the task, that saves a paid turn.
	grace, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastPush, release) })()
	s.push = func(claimed ...string) error {
		if s.unsent == nil {
			s.unsent = s.send(grace, claimed)
		}
		return s.unsent
	}
	stopped = work(s, ctx)
	crash.Point("fleet-push")
	unsent = s.push()
	crash.Point("fleet-pushed")
	return stopped, unsent
}

// send pushes. Another try of the activity would pay for its turn again, so after one it waits for the remote.
func (s *stint) send(ctx context.Context, claimed []string) error {
	for start, wait := time.Now(), time.Second/2; ; wait = min(2*wait, time.Minute) {
		err := s.mirror.Push(ctx, s.project, claimed...)
		if err == nil || final(err) || errors.Is(err, mirror.ErrOvertaken) || !s.hasPaid() || time.Since(start) > paidPush || ctx.Err() != nil {
			return err
		}
		s.note(ledger.Event{Time: time.Now(), Kind: ledger.Warning, Message: fmt.Sprintf("%s keeps its work until it can push: %s", s.name, s.mask(err.Error(), maxTrouble))})
		if pause(ctx, wait) != nil {
			return err
		}
	}
}

// final reports whether a pull or a push would fail again, on any worker.
func final(err error) bool {
	return fault.KindOf(err) == fault.BadInput || errors.Is(err, mirror.ErrDeclined)
}

func (s *stint) errand() engine.Errand {
	return engine.Errand{
		Machine: s.name, Selection: s.order.Selection, Exhausted: s.Exhausted, Routes: s.routes, Permit: s.permit, Report: s.note,
		Checkpoint: func() error { return s.push() },
	}
}

func (s *stint) open(ctx context.Context) (err error) {
	if s.answer.Before, err = s.mirror.Spent(s.order); err != nil {
		return err
	}
	s.project.Standing = &engine.Standing{Spend: s.answer.Before, Deadline: s.order.Deadline}
	return s.project.OpenRun(ctx, s.errand(), s.order.Options)
}

func (s *stint) survey(context.Context) (err error) {
	s.answer.Tasks, err = s.project.Survey(s.errand(), s.order.Options, s.Keys, s.Most)
	return err
}

func (s *stint) attempt(ctx context.Context) error { return s.advance(ctx, engine.Turn) }
func (s *stint) land(ctx context.Context) error    { return s.advance(ctx, engine.Landing) }

// advance first shuts out any earlier try of this activity, whose worker may only be paused.
func (s *stint) advance(ctx context.Context, due engine.Due) (err error) {
	if s.info.Attempt > 1 {
		s.note(ledger.Event{Time: time.Now(), Kind: ledger.Notice, Message: fmt.Sprintf("%s takes over %s, at its try %d", s.name, s.info.ActivityID, s.info.Attempt)})
		if err := s.push(s.Keys...); err != nil {
			return err
		}
	}
	s.answer.Tasks, err = s.project.Advance(ctx, s.errand(), due, s.Keys)
	return err
}

func (s *stint) conclude(ctx context.Context) error {
	verdict, err := s.project.Conclude(ctx, s.errand(), engine.Ending{
		Started: s.Started, Stopped: s.Stopped.err(), Halted: s.Halted, Last: s.Last, Only: cmp.Or(s.Keys...), Spent: s.Spent,
	})
	if s.answer.Again, s.answer.Left = verdict.Again, troubleOf(verdict.Left); verdict.Left != nil {
		s.answer.Left.Message = s.mask(s.answer.Left.Message, 2*maxTrouble) // it may quote a trouble
	}
	return err
}
