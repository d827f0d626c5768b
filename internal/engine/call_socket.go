package engine

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"sync/atomic"

	"bridle/internal/agent"
	"bridle/internal/link"
	"bridle/internal/pipeline"
	"bridle/internal/proc"
	"bridle/internal/relay"
	"bridle/internal/site"
)

// runAgent answers the agent's requests, and its Stop hook, for as long as it runs.
func (s *Session) runAgent(ctx context.Context, runner agent.Agent, request agent.Request, a Assignment, cell *site.Cell) (agent.Outcome, error) {
	socket, handlers := filepath.Join(cell.Private, "socket"), link.Handlers{}
	maps.Copy(handlers, a.Handlers)
	if s.book != nil {
		Looking.Handle(handlers, s.lookFor(a))
	}
	if a.Stop != nil {
		object := stopHandler(a.Stop, request.Env)
		if a.family == nil {
			link.TryOut.Handle(handlers, object)
		}
		if agent.HasStopHook(runner.Name()) {
			request.StopSocket = socket
			link.Stop.Handle(handlers, object)
		}
	}
	if a.family != nil {
		// The time limit is for each role, and the parent's `bridle` is among its files.
		request.Parent, a.family.Socket, request.Policy.Handoff, request.Timeout = a.family, socket, relay.Handoff, 0
		request.Env = proc.Setenv(request.Env, "PATH="+a.family.Briefs+":"+proc.Getenv(request.Env, "PATH"))
	}
	// An agent that waits for an answer is not idle.
	var answering atomic.Int32
	for method, handle := range handlers {
		handlers[method] = func(ctx context.Context, body json.RawMessage) (reply any, err error) {
			answering.Add(1)
			defer answering.Add(-1)
			s.attend(func() { reply, err = handle(ctx, body) })
			return reply, err
		}
	}
	request.Env, request.Busy = proc.Setenv(request.Env, link.SocketVar+"="+socket), func() bool { return answering.Load() > 0 }
	server, err := link.Serve(socket, handlers)
	if err != nil {
		return agent.Outcome{}, err
	}
	outcome, err := runner.Run(ctx, request)
	return outcome, errors.Join(err, server.Close())
}

// stopHandler asks objection about an agent that has not reported that it cannot go on, one stop at a time.
func stopHandler(objection func(context.Context) string, env []string) func(context.Context, link.Stopping) (link.Objection, error) {
	ticket, reportFile := proc.Getenv(env, "BRIDLE_TICKET"), proc.Getenv(env, "BRIDLE_REPORT")
	var busy atomic.Bool
	return func(ctx context.Context, stopping link.Stopping) (link.Objection, error) {
		report := pipeline.ReadReport(ticket, []byte(readReport(reportFile)), stopping.Message)
		if report != nil && report.Verdict != pipeline.Pass || !busy.CompareAndSwap(false, true) {
			return link.Objection{}, nil
		}
		defer busy.Store(false)
		return link.Objection{Reason: objection(ctx)}, nil
	}
}
