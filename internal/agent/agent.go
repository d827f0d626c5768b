// Package agent runs coding agents and says how each call ended and what it cost.
//
// An ending comes from the CLI's events and exit status, never from what the model wrote.
// Usage is in the provider's own units; a unit that was not reported is absent, never estimated.
// A finished call says nothing about the work, which the engine proves for itself.
package agent

import (
	"context"
	"io"
	"time"

	"bridle/internal/policy"
	"bridle/internal/proc"
	"bridle/internal/task"
)

// An Agent works on one prompt at a time. It holds no state, so calls may overlap.
type Agent interface {
	// Name is what [Lookup] takes, or "command" for a shell command.
	Name() string
	// Run returns when the agent and all that it started are gone. An error is Bridle's own trouble
	// or a refusal before launch; whatever happens to the agent is in the outcome.
	Run(ctx context.Context, request Request) (Outcome, error)
}

// A Request is one call of an agent.
type Request struct {
	Prompt string
	// Dir is the workspace.
	Dir string
	// Model is empty for the agent's own default.
	Model string
	// Env is the agent's environment, without forge tokens.
	Env []string
	// UserEnv is the user's whole environment. An adapter takes from it a token that its own login
	// needs, and hides that from commands where the CLI can.
	UserEnv []string

	// ReadOnly takes away the means of writing. Such an agent reports in its final message.
	ReadOnly bool
	// NarrowTools leaves it to the user's own settings which tools Copilot may use.
	NarrowTools bool
	// Servers are the MCP servers that the agent is given, even if it may only read.
	Servers []Server
	// CopilotArgs are added to its command line. Other agents ignore them.
	CopilotArgs []string
	// Policy, if set, is held by the pre-tool hook.
	Policy *policy.Policy
	// StopSocket, if set, is where the Stop hook asks whether the agent may end its turn.
	StopSocket string
	// Parent is set in one-parent mode.
	Parent *Parent

	// Session is the id of a session to resume, and Billed the Total of its previous call.
	Session string
	Billed  task.Usage

	// Scratch is an empty, writable directory outside the tree. It holds the report file.
	Scratch string
	// Private is an empty directory that the agent can read but not write, for hook and policy files.
	Private string
	// Self is the path of the bridle binary. Without it no hooks are injected.
	Self string

	// Timeout, IdleTimeout and Busy are those of [proc.Spec].
	Timeout, IdleTimeout time.Duration
	Busy                 func() bool
	// Confinement gains the agent's own state and cache directories.
	Confinement proc.Confinement

	// Transcript gets the raw output of both streams. The caller bounds and masks it.
	Transcript io.Writer
	// OnEvent is never called twice at once, nor after Run has returned.
	OnEvent func(Event)
}

// An EventKind says what an event's text is.
type EventKind string

// The kinds of event.
const (
	Message  EventKind = "message"   // something that the agent said
	ToolCall EventKind = "tool_call" // a tool's name and its main argument
	Notice   EventKind = "notice"    // a warning from the CLI, or a refused tool call
	Retry    EventKind = "retry"     // the CLI is trying the provider again
)

// An Event is a sign of progress, the same for every agent. Its text is plain and bounded, but not masked.
type Event struct {
	Kind EventKind `json:"kind"`
	Text string    `json:"text"`
}

// An Ending says why a call is over.
type Ending string

// The endings.
const (
	Finished        Ending = "finished"
	RateLimited     Ending = "rate_limited"    // passes by itself; see RetryAt
	Quota           Ending = "quota"           // the plan or the credit is used up
	Unauthenticated Ending = "unauthenticated" // no login, or one that the provider refuses
	Overloaded      Ending = "overloaded"      // the provider is failing or out of reach
	ContextFull     Ending = "context_full"
	Hung            Ending = "hung" // Bridle stopped it at a time limit
	Crashed         Ending = "crashed"
	Unusable        Ending = "unusable" // cannot start, bad flag, unknown model: a fault of the environment
	Cancelled       Ending = "cancelled"
)

// An Outcome is how a call ended.
type Outcome struct {
	Ending Ending
	// Message is the agent's final message.
	Message string
	// Detail is the cause, on one line.
	Detail string
	// Cure is what the user should do about a fault of the environment.
	Cure string
	// RetryAt is when the provider said to come back, or zero.
	RetryAt time.Time

	// Session is the id to resume, or empty if there is nothing to resume.
	Session string
	// SessionLost reports that the agent no longer has the session that was asked for.
	// The ending is then Crashed, and a call without a session will work.
	SessionLost bool
	// Usage is what this call spent, and Total what its session has spent so far.
	Usage, Total task.Usage
	// Model is the model that answered, where the CLI says.
	Model    string
	ExitCode int
	// HooksMissing reports that hooks were injected and the agent worked without running them.
	HooksMissing bool
	// Billing is the policy that a Copilot call ran under.
	Billing *Billing
}
