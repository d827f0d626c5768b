package link

import "bridle/internal/relay"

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

// A Word is what a subagent is told: its brief as it starts, or why it has to go on as it stops.
type Word struct {
	Text string `json:"text,omitempty"`
}
