package fleet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
)

// connect reaches the server that Temporal's own environment variables and profiles name.
func connect(ctx context.Context) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fault.Input("Temporal's settings: %w", err).Try("mend the TEMPORAL_ variables, or the profile that they name")
	}
	return dial(ctx, options)
}

func dial(ctx context.Context, options client.Options) (client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// The SDK's own would put the user's host and process into history.
	options.Identity = "bridle-fleet"
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	connected, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fault.Refuse("no Temporal server answers at %s (%w)", cmp.Or(options.HostPort, client.DefaultHostPort), err).
			Try("set TEMPORAL_ADDRESS, or start one with `bridle-fleet dev`")
	}
	return connected, nil
}

// A handle is a client's hold on the runs of one branch.
type handle struct {
	client client.Client
	queue  queue
	id     string
}

func unreachable(err error) error {
	return fault.Refuse("Temporal: %w", err).Try("check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, and run the same command")
}

// describe returns the newest run, or nil if Temporal remembers none.
func (h handle) describe(ctx context.Context) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	described, err := h.client.DescribeWorkflow(ctx, h.id, "")
	if gone(err) {
		return nil, nil
	} else if err != nil {
		return nil, unreachable(err)
	}
	return described.RawResponse, nil
}

func live(described *workflowservice.DescribeWorkflowExecutionResponse) bool {
	status := described.GetWorkflowExecutionInfo().GetStatus()
	return status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING || status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
}

// A flight is an activity under way, as its last heartbeat has it.
type flight struct {
	id string
	// machine is empty while no worker has it.
	machine string
	events  []ledger.Event
}

func flights(described *workflowservice.DescribeWorkflowExecutionResponse) (all []flight) {
	for _, pending := range described.GetPendingActivities() {
		var beat pulse
		_ = converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &beat) // there may be none yet
		f := flight{id: pending.GetActivityId(), events: beat.Events}
		if pending.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			f.machine = pending.GetLastWorkerIdentity()
		}
		all = append(all, f)
	}
	return all
}

// progress asks the run how it stands. A worker answers.
func (h handle) progress(ctx context.Context, told int) (run course, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := h.client.QueryWorkflow(ctx, h.id, "", progressQuery, told)
	if err == nil {
		err = answer.Get(&run)
	}
	return run, err
}

// result waits for the end of the newest run. One that was ended from outside counts as cancelled.
func (h handle) result(ctx context.Context) (run course, err error) {
	err = h.client.GetWorkflow(ctx, h.id, "").Get(ctx, &run)
	if _, ended := errors.AsType[*temporal.WorkflowExecutionError](err); ended {
		if run.Cancelled = temporal.IsTerminatedError(err); !run.Cancelled {
			run.Stopped = troubleOf(fault.Refuse("the run's workflow failed: %w", errors.Unwrap(err)).Try("run the same command"))
		}
		return run, nil
	}
	return run, err
}

// served reports whether a worker has lately asked a task queue for work.
func (h handle) served(ctx context.Context, queue string, kind enums.TaskQueueType) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	described, err := h.client.DescribeTaskQueue(ctx, queue, kind)
	if err != nil {
		return false, unreachable(err)
	}
	return len(described.GetPollers()) > 0, nil
}

// staffed refuses a fleet with no worker, and returns the agents that no worker is known to have.
func (h handle) staffed(ctx context.Context, needed []engine.Route) (missing []engine.Route, err error) {
	// A worker that was started a moment ago may not have asked yet.
	for waited := time.Duration(0); ; waited += time.Second / 4 {
		served, err := h.served(ctx, string(h.queue), enums.TASK_QUEUE_TYPE_WORKFLOW)
		if err == nil && !served && waited >= 3*time.Second {
			err = fault.Refuse("no worker serves the queue %s", h.queue).Try("start `bridle-fleet worker` in a clone of this repository")
		}
		if err != nil {
			return nil, err
		} else if served {
			break
		}
		if err := pause(ctx, time.Second/4); err != nil {
			return nil, err
		}
	}
	for _, agent := range needed {
		// A worker whose every slot is taken asks for no attempts, but it still asks for landings.
		if served, err := h.served(ctx, h.queue.landings(agent), enums.TASK_QUEUE_TYPE_ACTIVITY); err != nil {
			return nil, err
		} else if !served && agent != engine.AnyWorker {
			missing = append(missing, agent)
		}
	}
	return missing, nil
}

func busy(branch string) error {
	return fault.Refuse("another run of the fleet holds the branch %s", branch).
		Try("follow it with the command that started it, or stop it with `bridle-fleet cancel`")
}

func (h handle) start(ctx context.Context, run charter) error {
	_, err := h.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: h.id, TaskQueue: string(h.queue), WorkflowExecutionErrorWhenAlreadyStarted: true, WorkflowTaskTimeout: min(run.Heartbeat, callTimeout),
	}, runWorkflow, course{charter: run})
	if _, taken := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); taken {
		return busy(run.Branch)
	} else if err != nil {
		return unreachable(err)
	}
	return nil
}

// signal reports whether there was a live run to tell.
func (h handle) signal(ctx context.Context, name, task string) (bool, error) {
	err := h.client.SignalWorkflow(ctx, h.id, "", name, task)
	if err != nil && !gone(err) {
		return false, unreachable(err)
	}
	return err == nil, nil
}

// cancel stops a live run, and waits until its workers have pushed their work. If they do not answer, it ends the run without them.
func (h handle) cancel(ctx context.Context) (wasLive bool, err error) {
	if wasLive, err = h.signal(ctx, cancelSignal, ""); !wasLive {
		return false, err
	}
	patience, stop := context.WithTimeout(ctx, 2*time.Minute)
	defer stop()
	if _, err := h.result(patience); err == nil || ctx.Err() != nil {
		return true, ctx.Err()
	}
	if err := h.client.TerminateWorkflow(ctx, h.id, "", "cancelled, and the workers did not answer"); err != nil && !gone(err) {
		return true, unreachable(err)
	}
	return true, nil
}
