package engine

import (
	"cmp"
	"context"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/link"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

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

// resolveAgent returns the agent of a choice. With none chosen, it is the first that is installed.
func (p *Project) resolveAgent(choice config.Agent) (agent.Agent, error) {
	if choice.Command != "" {
		return agent.Command(choice.Command), nil
	}
	if choice.Name == "" {
		installed := agent.Installed(p.Env)
		if len(installed) == 0 {
			return nil, fault.Refuse("no agent is installed (looked on PATH for %s)", text.List(agent.Names(), 10)).
				Try("install one (`bridle doctor` says how), or give a command with --agent-cmd")
		}
		choice.Name = installed[0]
	}
	found, err := agent.Lookup(choice.Name, p.Env)
	if err != nil {
		return nil, err
	}
	return found, agent.CheckSettings(choice.Name, p.Env)
}
