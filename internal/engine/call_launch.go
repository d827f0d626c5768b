package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/policy"
	"bridle/internal/proc"
	"bridle/internal/site"
	"bridle/internal/task"
)

// maxReportSize bounds a report file.
const maxReportSize = 1 << 20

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

// self returns this program's path, for agents' hooks to call.
func self() string {
	path, _ := os.Executable() // without it, no hooks are injected
	return path
}
