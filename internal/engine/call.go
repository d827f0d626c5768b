package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/link"
	"bridle/internal/pipeline"
	"bridle/internal/policy"
	"bridle/internal/proc"
	"bridle/internal/relay"
	"bridle/internal/site"
	"bridle/internal/task"
)

// maxReportSize bounds a report file.
const maxReportSize = 1 << 20

// An Assignment is one turn of one role.
type Assignment struct {
	Role pipeline.Role
	// TaskID and Key name what the turn is for, and Dir is where the agent works.
	TaskID, Key string
	// TaskIDs lists them all, where the turn is for several tasks.
	TaskIDs []string
	Attempt int
	Dir     string
	// ReadOnly has the sandbox keep even an agent command from writing in Dir, where that is the user's own.
	ReadOnly bool
	// Output, if set, is the one file that the role is to write. The agent gets it as BRIDLE_OUTPUT.
	Output string
	// Prompt is asked once for each launch, since each has its own ticket and report file.
	Prompt func(ticket, reportFile string) (string, error)
	// Commands are the checks and setup, which the policy always allows, and Toolchains those that were detected.
	Commands, Toolchains []string
	// Resume, if set, is a session that was cut short.
	Resume *ledger.Session
	// OnToolCall, if set, is told of each tool that the agent calls, where its CLI says.
	OnToolCall func(call string)
	// Pause, if set, is told the session before a wait, so that a crash in the wait does not lose it.
	Pause func(*ledger.Session) error
	// Stop, if set, is asked by the agent's Stop hook. It returns why the agent has to go on, or "".
	Stop func(ctx context.Context) string
	// Handlers answer the agent's other requests over its socket. They may run at the same time.
	Handlers link.Handlers

	// parent, if set, has a subagent take the turn. family is set on that parent's own assignment.
	parent *parent
	family *agent.Parent
}

// An Answer is how a turn ended.
type Answer struct {
	agent.Outcome
	// Report is nil unless the agent gave one with this launch's ticket.
	Report *pipeline.Report
	// ReportData is the whole of that report's JSON, and Agent the name of the agent that answered.
	ReportData []byte
	Agent      string
	// Resume is set if the turn was cut short in a session that can be carried on.
	Resume *ledger.Session
}

// Call gives an agent one turn. It checks the limits before each launch, waits out rate limits,
// and turns to the fallback agent when a quota runs out. An error ends the run and uses up no attempt;
// the agent may have done some work all the same.
func (s *Session) Call(ctx context.Context, a Assignment) (Answer, error) {
	var waits Patience
	for {
		choice := s.Settings.AgentFor(a.Role)
		if s.exhausted[pauseKey(choice)] {
			choice = s.Settings.Fallback
		}
		if waited, err := s.sitOut(ctx, choice); err != nil {
			return Answer{Resume: a.Resume}, err
		} else if waited {
			continue
		}
		runner, err := s.resolveAgent(choice)
		if err != nil {
			return Answer{Resume: a.Resume}, err
		}
		var answer Answer
		if a.parent.takes(runner, choice) {
			answer, err = a.parent.delegate(ctx, runner, choice, a)
		} else if err = cmp.Or(ctx.Err(), s.unguarded, s.checkLimits()); err != nil {
			answer.Resume = a.Resume
		} else {
			answer, err = s.launch(ctx, runner, choice, a)
		}
		if err != nil {
			return answer, err
		}
		a.Resume = answer.Resume
		switch answer.Ending {
		case agent.Cancelled:
			return answer, cmp.Or(ctx.Err(), context.Canceled)
		case agent.Unauthenticated, agent.Unusable:
			answer.Resume = nil // the session itself may be what is refused
			return answer, fault.Refuse("%s cannot work: %s", agentName(runner), answer.Detail).Try("%s", cmp.Or(answer.Cure, "mend that, and run the same command"))
		case agent.RateLimited, agent.Overloaded, agent.Quota:
			refusal := Refusal{Name: agentName(runner), Ending: answer.Ending, Detail: answer.Detail, RetryAt: answer.RetryAt}
			if err := s.turnedAway(ctx, a, choice, refusal, &waits); err != nil {
				return answer, err
			}
		default:
			if answer.Resume = nil; !answer.SessionLost {
				return answer, nil
			}
			a.Resume = nil
		}
	}
}

func agentName(a agent.Agent) string {
	if a.Name() == agent.CommandName {
		return "the agent command"
	}
	return a.Name()
}

func (s *Session) launch(ctx context.Context, runner agent.Agent, choice config.Agent, a Assignment) (answer Answer, err error) {
	if err := s.errand.permit(ctx, choice, a); err != nil {
		return answer, err
	}
	servers, err := s.servers(ctx, a.Role)
	if err != nil {
		return answer, err
	}
	cell, err := s.Host.Enter(a.Dir, string(a.Role))
	if err != nil {
		return answer, err
	}
	defer func() { err = errors.Join(err, cell.Close()) }()
	if a.ReadOnly {
		cell.Confinement.Writable = slices.DeleteFunc(cell.Confinement.Writable, func(path string) bool { return path == a.Dir })
		cell.Confinement.ReadOnly = append(slices.Clip(cell.Confinement.ReadOnly), a.Dir)
	}
	call := &ledger.Call{
		Run: s.run.ID, Role: a.Role, Attempt: a.Attempt, Ticket: strings.ToLower(rand.Text()), Agent: runner.Name(),
		Model: choice.Model, Started: time.Now(), Log: cell.Log, Usage: task.Usage{task.Prompts: 1},
	}
	if runner.Name() != agent.CommandName {
		call.Usage[task.Unmetered] = 1
	}
	if runner.Name() == "copilot" {
		call.Billing, _ = agent.CopilotBilling(s.Env) // resolving the agent has checked it
	}
	reportFile := filepath.Join(cell.Scratch, "report.json")
	request, err := s.request(cell, a, call, reportFile)
	if err != nil {
		return answer, err
	}
	request.Servers = append(request.Servers, servers...)
	// The prompt is counted before it is sent, so that a crash cannot hide it from the limits.
	if err := s.store.SaveCall(s.run.Scope, a.Key, call); err != nil {
		return answer, err
	}
	s.paid = true
	defer s.shareActivity(&request, call)()
	s.Emit(ledger.Event{Kind: ledger.Stage, Role: a.Role, Message: fmt.Sprintf("%s (%s)", a.Role, agentName(runner)), Log: cell.Log})
	if err := s.errand.checkpoint(); err != nil {
		return answer, err
	}
	resume := s.aside()
	answer.Outcome, err = s.runAgent(ctx, runner, request, a, cell)
	resume()
	answer.Message, answer.Detail = s.Host.Masker.Mask(answer.Message), s.Host.Masker.Mask(answer.Detail)
	written := []byte(s.Host.Masker.Mask(readReport(reportFile)))
	answer.Report = pipeline.ReadReport(call.Ticket, written, answer.Message)
	answer.ReportData, answer.Agent = pipeline.ReportData(call.Ticket, written, answer.Message), runner.Name()
	if answer.Session != "" && !a.Role.Examines() && !a.ReadOnly {
		answer.Resume = &ledger.Session{Agent: runner.Name(), Role: a.Role, ID: answer.Session, Billed: answer.Total}
	}
	return answer, errors.Join(err, s.account(call, a, answer.Outcome))
}

func (s *Session) request(cell *site.Cell, a Assignment, call *ledger.Call, reportFile string) (agent.Request, error) {
	prompt, err := a.Prompt(call.Ticket, reportFile)
	if err != nil {
		return agent.Request{}, err
	}
	if err := os.WriteFile(PromptFile(call), []byte(s.Host.Masker.Mask(prompt)), 0o600); err != nil {
		return agent.Request{}, err
	}
	rules := s.Policy(a.Dir, a.Commands, a.Toolchains)
	rules.Writable, rules.Granted = []string{cell.Temp, cell.Scratch}, cell.Confinement.Writable
	request := agent.Request{
		Prompt: prompt, Dir: a.Dir, Model: call.Model, UserEnv: s.Env,
		Env: proc.Setenv(proc.Setenv(cell.Env, s.AgentEnv...), "BRIDLE_TASK_ID="+a.TaskID, "BRIDLE_ROLE="+string(a.Role), "BRIDLE_ATTEMPT="+strconv.Itoa(a.Attempt),
			"BRIDLE_TICKET="+call.Ticket, "BRIDLE_REPORT="+reportFile),
		ReadOnly: a.Role.Judges() || a.ReadOnly, NarrowTools: s.Settings.NarrowTools, CopilotArgs: s.Settings.CopilotArgs, Policy: &rules,
		Scratch: cell.Scratch, Private: cell.Private, Self: self(),
		Timeout: s.Settings.AgentTimeout, IdleTimeout: s.Settings.IdleTimeout, Confinement: cell.Confinement, Transcript: cell.Output,
		OnEvent: func(event agent.Event) {
			if event.Kind == agent.ToolCall && a.OnToolCall != nil {
				a.OnToolCall(event.Text)
			}
			s.Emit(ledger.Event{Kind: ledger.Activity, Role: a.Role, Message: event.Text})
		},
	}
	if len(a.TaskIDs) > 0 {
		request.Env = proc.Setenv(request.Env, "BRIDLE_TASK_IDS="+strings.Join(a.TaskIDs, "\n"))
	}
	if a.Output != "" {
		request.Env = proc.Setenv(request.Env, "BRIDLE_OUTPUT="+a.Output)
	}
	if a.Resume != nil && a.Resume.Agent == call.Agent && a.Resume.Role == a.Role {
		request.Session, request.Billed = a.Resume.ID, a.Resume.Billed
	}
	return request, nil
}

// PromptFile returns the file that keeps a call's prompt.
func PromptFile(call *ledger.Call) string { return strings.TrimSuffix(call.Log, ".log") + ".prompt.md" }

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

// readReport returns what a report file holds, if it is a regular file.
func readReport(file string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	opened, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer opened.Close()
	data, _ := io.ReadAll(io.LimitReader(opened, maxReportSize)) // what cannot be read is no report
	return string(data)
}

func (s *Session) account(call *ledger.Call, a Assignment, outcome agent.Outcome) error {
	call.Ended, call.Ending, call.Usage, call.Billing = time.Now(), outcome.Ending, outcome.Usage, outcome.Billing
	call.Session, call.Model = outcome.Session, cmp.Or(outcome.Model, call.Model)
	s.spent = s.spent.Plus(outcome.Usage)
	message := fmt.Sprintf("%s %s", a.Role, strings.ReplaceAll(string(outcome.Ending), "_", " "))
	if outcome.Detail != "" {
		message += ": " + outcome.Detail
	}
	s.Emit(ledger.Event{Kind: ledger.AgentFinished, Role: a.Role, Message: message, Detail: outcome.Message, Usage: outcome.Usage, Log: call.Log})
	if outcome.Ending == agent.Crashed && outcome.Cure != "" {
		s.warn("%s: %s", outcome.Detail, outcome.Cure)
	}
	if call.HooksMissing = outcome.HooksMissing; call.HooksMissing {
		s.noteUnguarded(call.Agent)
	}
	for _, unit := range task.Units() {
		_, limited := s.Settings.Spend[unit]
		if _, reported := outcome.Usage[unit]; limited && !reported && outcome.Ending == agent.Finished {
			s.warn("%s", cannotHold(unit, call.Agent))
		}
	}
	return s.store.SaveCall(s.run.Scope, a.Key, call)
}

func (s *Session) noteUnguarded(name string) {
	cause := name + " did not load Bridle's hooks, so the command policy was not applied"
	switch {
	case s.Settings.Policy.Profile == policy.Locked:
		s.unguarded = fault.Refuse("%s", cause).Try("see `bridle doctor` and the agent's own hook settings, or choose another --profile")
	case s.Host.Sandbox == proc.NoSandbox:
		cause += ", and there is no sandbox either"
	}
	s.warn("%s", cause)
}
