package link

import (
	"bridle/internal/proc"
	"bridle/internal/relay"
)

// The requests of one-parent mode. Only a parent's socket answers them.
const (
	RoleBegin     Method[relay.Request, relay.Status] = "role.begin"
	RoleComplete  Method[relay.Request, relay.Status] = "role.complete"
	RoleStatus    Method[relay.Request, relay.Status] = "role.status"
	RoleReconcile Method[relay.Request, relay.Status] = "role.reconcile"
	RoleGate      Method[relay.Request, relay.Gate]   = "role.gate"
	// RoleEvent is a subagent's start or stop.
	RoleEvent Method[relay.Event, Word] = "role.event"
)

// ParentSocket returns the run's socket if env is that of a process under a parent, and otherwise "".
func ParentSocket(env []string) string {
	if proc.Getenv(env, "BRIDLE_ROLE") != string(relay.Parent) {
		return ""
	}
	return proc.Getenv(env, SocketVar)
}

// A Word is what a subagent is told: its brief as it starts, or why it has to go on as it stops.
type Word struct {
	Text string `json:"text,omitempty"`
}
