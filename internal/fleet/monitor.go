package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

const (
	// maxEvents bounds the events of one activity in history, liveEvents those in a heartbeat, and maxMessage each one's text.
	maxEvents, liveEvents, maxMessage = 100, 30, 300
	// callTimeout bounds one call to Temporal.
	callTimeout = 10 * time.Second
)

// Why an activity is ended early.
var (
	errCancelled = errors.New("the run was cancelled")
	errGivenUp   = errors.New("the run has given this worker up")
	errLeaving   = errors.New("the worker is stopping")
)

// A monitor is an activity's line to its run. It sends the heartbeats itself: the SDK would end
// the activity, and with it a paid turn, as soon as one of them did not get through.
type monitor struct {
	station *station
	info    activity.Info
	end     context.CancelCauseFunc
	stop    func()

	mu    sync.Mutex
	pulse pulse
	begun bool
	// paid is set once an agent has finished in this try.
	paid bool
}

// watch starts the heartbeats. The context ends when the run or the worker wants the activity to.
func (w *station) watch(temporal context.Context, begun bool) (context.Context, *monitor) {
	ctx, end := context.WithCancelCause(context.WithoutCancel(temporal))
	m := &monitor{station: w, info: activity.GetInfo(temporal), end: end}
	_ = activity.GetHeartbeatDetails(temporal, &m.pulse) // a first try has none
	m.begun = begun || slices.ContainsFunc(m.pulse.Events, func(e ledger.Event) bool { return e.Kind == ledger.TaskStarted })
	done, leaving := make(chan struct{}), activity.GetWorkerStopChannel(temporal)
	var beats sync.WaitGroup
	beats.Go(func() {
		ticker := time.NewTicker(min(time.Second, m.info.HeartbeatTimeout/4))
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-leaving:
				leaving = nil
				end(errLeaving)
			case <-ticker.C:
				m.beat()
			}
		}
	})
	m.stop = func() { close(done); beats.Wait() }
	return ctx, m
}

func (m *monitor) beat() {
	ctx, cancel := context.WithTimeout(context.Background(), min(callTimeout, m.info.HeartbeatTimeout/2))
	defer cancel()
	err := m.station.client.RecordActivityHeartbeat(ctx, m.info.TaskToken, m.seen(liveEvents))
	if temporal.IsCanceledError(err) {
		m.end(errCancelled)
	} else if gone(err) {
		m.end(errGivenUp)
	}
}

func gone(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}

// close ends the heartbeats. If the activity is to be tried again, a last one leaves its spend and events for the next try.
func (m *monitor) close(again bool) {
	if m.stop(); again {
		m.beat()
	}
	m.end(nil)
}

// note keeps the short form of an event for the run. The whole of it stays in this machine's ledger.
func (m *monitor) note(event ledger.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if event.Kind == ledger.Activity || event.Kind == ledger.TaskStarted && m.begun {
		return
	}
	m.station.report(event)
	if event.Kind == ledger.AgentFinished {
		m.pulse.Spent, m.paid = m.pulse.Spent.Plus(event.Usage), true
	}
	// A task is finished once the remote has it, and the run then says so.
	if event.Kind != ledger.TaskFinished {
		m.pulse.Events = append(m.pulse.Events, m.station.short(event))
	}
}

func (m *monitor) hasPaid() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.paid
}

// short returns the fields of an event that may stand in a workflow's history.
func (w *station) short(event ledger.Event) ledger.Event {
	return ledger.Event{
		Time: event.Time, Kind: event.Kind, Task: event.Task, Attempt: event.Attempt, Role: event.Role, Message: w.mask(event.Message, maxMessage),
		Status: event.Status, Commit: event.Commit, Level: event.Level, Usage: event.Usage, Until: event.Until,
		Outcome: event.Outcome, Planned: event.Planned, Batch: event.Batch[:min(len(event.Batch), maxEvents)], Work: event.Work, Machine: w.name,
	}
}

func (w *station) mask(message string, most int) string {
	return text.Line(w.masker.Mask(message), most)
}

// seen returns the spend so far, and the newest events.
func (m *monitor) seen(most int) pulse {
	m.mu.Lock()
	defer m.mu.Unlock()
	return pulse{Spent: m.pulse.Spent, Events: slices.Clone(m.pulse.Events[max(len(m.pulse.Events)-most, 0):])}
}

// permit asks the run whether an agent may be launched, for as long as it takes to get an answer.
func (m *monitor) permit(ctx context.Context, launch engine.Launch) (granted bool, err error) {
	// With one id, a question that is asked twice is counted once.
	update := client.UpdateWorkflowOptions{
		UpdateID: rand.Text(), WorkflowID: m.info.WorkflowExecution.ID, RunID: m.info.WorkflowExecution.RunID, UpdateName: permitUpdate,
		Args: []any{plea{Launch: launch, Activity: m.info.ActivityID, Spent: m.seen(0).Spent}}, WaitForStage: client.WorkflowUpdateStageCompleted,
	}
	for {
		handle, err := m.station.client.UpdateWorkflow(ctx, update)
		if err == nil {
			err = handle.Get(ctx, &granted)
		}
		if err == nil || gone(err) {
			return granted, nil
		}
		// A server that has updates turned off, or allows this workflow no more, would say so for ever.
		switch serviceerror.ToStatus(err).Code() {
		case codes.PermissionDenied, codes.Unauthenticated, codes.Unimplemented, codes.FailedPrecondition:
			return false, fault.Refuse("Temporal refuses the update that asks for leave to launch an agent: %w", err).
				Try("see that the namespace takes workflow updates from this worker, and run the same command")
		default:
		}
		if err := pause(ctx, time.Second); err != nil {
			return false, err
		}
	}
}

// pause waits, unless ctx ends first.
func pause(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}
