// Package live carries out checks and workflows in place, in the user's own directory.
//
// It serves an agent that a person is working with: it runs checks, writes reports, steps
// workflows and decides whether the agent may stop. It lands nothing and needs no repository.
// The ledger is opened only when an agent has to be launched.
package live

import (
	"cmp"
	"io"
	"os/user"
	"time"

	"bridle/internal/config"
	"bridle/internal/proc"
	"bridle/internal/workflow"
)

// DefaultTimeout applies to a check in a task or workflow file that has none of its own.
const DefaultTimeout = 2 * time.Minute

// A Service is the settings of one command.
type Service struct {
	Env []string
	// Stdin is given to checks that speak the JSON protocol. It may be nil.
	Stdin io.Reader
	// Progress gets notices for a person.
	Progress io.Writer
	// Timeout applies to checks that have none of their own. Zero means the default.
	Timeout time.Duration
	// Jobs is how many checks may run at once. With zero, only those marked parallel do.
	Jobs int
	// NoCache runs every check, even one whose files have not changed since it passed.
	NoCache bool
	// Relay takes a person's decisions from a live agent's shell too, and records that agent with them.
	Relay bool
	// Flags are the settings for any agent that is launched. ResetSpend makes their limits count from zero.
	Flags      config.Flags
	ResetSpend bool

	// crew launches every agent of an unattended run, judges included, under one set of limits.
	crew *crew
}

// insideCheck is set for checks, so that an agent which one of them starts is not held by the Stop hook.
const insideCheck = "BRIDLE_IN_CHECK"

// ClientVar names the agent on whose behalf the MCP server runs a command.
const ClientVar = "BRIDLE_MCP_CLIENT"

// launched reports whether this process runs under an agent that Bridle started.
func (s *Service) launched() bool {
	return cmp.Or(proc.Getenv(s.Env, "BRIDLE_TICKET"), proc.Getenv(s.Env, "BRIDLE_ROLE")) != ""
}

// agentName names the agent whose shell this process runs in, going by the variables that agent CLIs
// set for their commands. It stops a careless agent from acting as the user, not a determined one.
func (s *Service) agentName() string {
	if s.launched() {
		return "an agent that Bridle launched"
	}
	if client := proc.Getenv(s.Env, ClientVar); client != "" {
		return client
	}
	for _, known := range [][2]string{
		{"CODEX_THREAD_ID", "codex"}, {"COPILOT_AGENT_SESSION_ID", "copilot"}, {"CLAUDECODE", "claude"},
		{"GEMINI_CLI", "gemini"}, {"OPENCODE", "opencode"},
	} {
		if proc.Getenv(s.Env, known[0]) != "" {
			return known[1]
		}
	}
	return ""
}

func (s *Service) act(reason string) workflow.Act {
	who := cmp.Or(proc.Getenv(s.Env, "USER"), proc.Getenv(s.Env, "LOGNAME"), "unknown")
	if account, err := user.Current(); err == nil {
		who = account.Username
	}
	return workflow.Act{Who: who, Agent: s.agentName(), Unattended: s.launched(), Relay: s.Relay, Reason: reason, Now: time.Now()}
}
