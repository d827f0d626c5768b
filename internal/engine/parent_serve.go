package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/link"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
	"bridle/internal/text"
)

// maxInlineBrief is below the size at which a CLI cuts short what a hook adds to a context.
const maxInlineBrief = 9000

// handlers returns what a parent's socket answers. The methods of a role's own are those of the one in hand.
func (p *parent) handlers(process *parentProcess, ofRoles link.Handlers) link.Handlers {
	handlers := link.Handlers{}
	for method := range ofRoles {
		handlers[method] = func(ctx context.Context, body json.RawMessage) (reply any, err error) {
			p.await(ctx, process.Session, func() bool { return !p.atWork })
			if ctx.Err() != nil || p.desk.Stage != relay.Started || p.turn.Handlers[method] == nil {
				return nil, fault.Refuse("this is for a role's subagent, and none is at work").Try("see `bridle role status`")
			}
			p.asJob(func() { reply, err = p.turn.Handlers[method](ctx, body) })
			return reply, err
		}
	}
	link.RoleBegin.Handle(handlers, p.begin)
	link.RoleComplete.Handle(handlers, p.complete)
	link.RoleReconcile.Handle(handlers, p.reconcile)
	link.RoleGate.Handle(handlers, p.showGate)
	link.RoleEvent.Handle(handlers, p.see)
	link.RoleStatus.Handle(handlers, func(context.Context, relay.Request) (relay.Status, error) {
		status := p.status()
		status.Checkpoints = slices.Clone(p.checkpoints)
		return status, nil
	})
	return handlers
}

// asJob runs one of the job's own functions for a handler. The job stays in its wait until that is over.
func (p *parent) asJob(do func()) {
	p.atWork = true
	resume := p.process.aside()
	p.job.attend(do)
	resume()
	p.atWork = false
	p.signal()
}

func (p *parent) status() relay.Status {
	status := p.desk.Status()
	status.Task = p.job.task.ID
	if state := p.job.record.State; status.State == relay.StateDone {
		// The parent is dismissed just before the landing.
		if status.Outcome = state.Outcome(); state.Next().Action == pipeline.Land && state.Team.Commit != nil {
			status.Outcome = pipeline.LocalAudited
		}
	}
	return status
}

// awaitJob waits while the job is at its own steps, but not for so long that the parent's shell tool would give up.
func (p *parent) awaitJob(ctx context.Context, request relay.Request) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(request.Wait, relay.DefaultWait))
	defer cancel()
	p.signal()
	p.await(ctx, p.process.Session, func() bool { return p.desk.Status().State != relay.StateWorking })
}

// settle takes the desk that a rule returned, and logs a refusal.
func (p *parent) settle(desk relay.Desk, refused error) error {
	p.desk = desk
	p.signal()
	if f, ok := errors.AsType[*fault.Error](refused); ok {
		p.job.notice("refused the parent: %s", f.Cause)
	}
	return refused
}

func (p *parent) begin(ctx context.Context, request relay.Request) (relay.Status, error) {
	// A parent that has hung up would never learn of its role.
	if p.awaitJob(ctx, request); ctx.Err() != nil {
		return relay.Status{}, ctx.Err()
	}
	err := p.settle(p.desk.Begin(request.Claim))
	return p.status(), err
}

func (p *parent) complete(ctx context.Context, request relay.Request) (relay.Status, error) {
	if p.desk.Stage == relay.Begun && request.Verdict != "" {
		point := p.turn.call.Checkpoint
		point.Evidence, point.Verdict = relay.Asserted, request.Verdict
	}
	if err := p.settle(p.desk.Complete(request.Claim)); err != nil {
		return relay.Status{}, err
	}
	point := p.turn.call.Checkpoint
	p.awaitJob(ctx, request)
	status := p.status()
	status.Completed = new(*point)
	return status, nil
}

func (p *parent) reconcile(ctx context.Context, request relay.Request) (relay.Status, error) {
	desk, recovery := p.desk.Reconcile()
	if p.desk = desk; recovery == relay.RetryAllowed {
		if p.turn.last {
			recovery = relay.OutOfTickets
		}
		p.awaitJob(ctx, request)
	}
	status := p.status()
	status.Recovery = recovery
	return status, nil
}

func (p *parent) showGate(ctx context.Context, request relay.Request) (relay.Gate, error) {
	p.awaitJob(ctx, request)
	gate := p.gate
	gate.Base = p.job.record.Base.ID
	return gate, nil
}

// mayLeave answers the parent's Stop hook. Holding it saves paying for another.
func (p *parent) mayLeave(context.Context) string {
	if p.stops++; p.desk.Stage == relay.Closed || p.stops > p.job.Settings.StopBlocks {
		return ""
	}
	return "The task is not done: " + p.status().Next + "."
}

// see takes a hook's event. The CLI holds the subagent, and so its parent, until the answer.
func (p *parent) see(ctx context.Context, event relay.Event) (link.Word, error) {
	p.heard = true
	if p.await(ctx, p.process.Session, func() bool { return !p.atWork }); ctx.Err() != nil {
		return link.Word{}, ctx.Err()
	}
	event.Response = p.job.Host.Masker.Mask(event.Response)
	next, err := p.desk.See(event)
	if err != nil || next.Stage == p.desk.Stage {
		return link.Word{}, p.settle(next, err)
	}
	t := p.turn
	defer p.signal()
	if !event.Stop {
		var brief string
		p.desk = next
		brief, t.trouble = p.started(t)
		return link.Word{Text: brief}, t.trouble
	}
	if t.Stop != nil && (next.Report == nil || next.Report.Verdict == pipeline.Pass) {
		reason := ""
		if p.asJob(func() { reason = t.Stop(ctx) }); reason != "" || p.desk.Stage != relay.Started {
			return link.Word{Text: reason}, nil
		}
	}
	point := t.call.Checkpoint
	if point.After, t.trouble = p.job.work.Peek(); t.trouble != nil {
		return link.Word{}, t.trouble
	}
	if p.desk, point.ResponseSHA256 = next, next.ResponseSHA256; next.Report != nil {
		point.Verdict = next.Report.Verdict
	}
	return link.Word{}, nil
}

// started gives a subagent the files and the brief of its ticket, and records it, so that not even a crash frees its id.
func (p *parent) started(t *turn) (brief string, err error) {
	point := t.call.Checkpoint
	point.Evidence, point.Subagent, point.Verdict = relay.Incomplete, p.desk.Subagent, ""
	if !t.Role.Judges() {
		p.gate = relay.Gate{Status: relay.GateNotRun}
	}
	if err := errors.Join(p.putBack(point.Before), p.record(t)); err != nil {
		return "", err
	}
	p.job.Emit(ledger.Event{Kind: ledger.Stage, Role: t.Role, Log: t.call.Log, Message: fmt.Sprintf("%s (a subagent of %s)", t.Role, p.process.name)})
	if len(t.brief) <= maxInlineBrief {
		return t.brief, nil
	}
	file := filepath.Join(p.process.files, fmt.Sprintf("brief-%d.md", len(p.desk.Used)))
	if err := os.WriteFile(file, []byte(t.brief), 0o600); err != nil {
		return "", err
	}
	return kit.BriefInFile(file)
}

// putBack undoes what was changed while no subagent was at work.
func (p *parent) putBack(tree string) error {
	undone, err := p.job.work.PutBack(tree)
	if len(undone) > 0 {
		p.job.notice("dropped the parent's edits to %s: only a role's subagent may change files", text.List(undone, 5))
	}
	return err
}

// record stores a turn as a call that costs nothing of its own. Its log holds the checkpoint, since the transcript is the parent's.
func (p *parent) record(t *turn) error {
	j, call := p.job, t.call
	if call.Log == "" {
		log, err := ledger.CreateLog(j.Host.Logs, string(t.Role))
		if err != nil {
			return err
		}
		call.Log, call.Started = log.Path, time.Now()
		if err := errors.Join(log.Close(), os.WriteFile(PromptFile(call), []byte(j.Host.Masker.Mask(t.brief)), 0o600)); err != nil {
			return err
		}
	}
	point, err := json.MarshalIndent(call.Checkpoint, "", "  ")
	return errors.Join(err, os.WriteFile(call.Log, append(point, '\n'), 0o600), j.store.SaveCall(j.run.Scope, t.Key, call))
}
