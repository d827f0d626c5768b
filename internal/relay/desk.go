// Package relay holds the rules of one-parent mode, in which one agent process passes each role to a subagent.
//
// The parent only relays. A role counts once the hooks have shown one new subagent of its kind start and
// then stop, and its verdict is what that stop event says. Whatever the parent runs can send such an
// event too, so this is observed, not attested.
package relay

import (
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/pipeline"
)

const (
	// Parent is the role of the parent process itself.
	Parent pipeline.Role = "orchestrator"
	// MaxTickets is how often one turn of a role is handed out.
	MaxTickets = 3
	// Handoff is all that the parent may say to a subagent. The brief comes through the start hook.
	Handoff = "Follow your brief."

	agentPrefix = "bridle:"
)

// AgentType returns the name under which a CLI knows a role's subagent.
func AgentType(role pipeline.Role) string { return agentPrefix + string(role) }

// A Stage is how far a ticket has come.
type Stage int

// The stages. A ticket passes from Offered to Completed, one at a time.
const (
	Idle Stage = iota // Bridle is at work, and no ticket is out
	Offered
	Begun
	Started
	Stopped
	Completed
	Abandoned
	Closed // the parent has no more to do
)

// An Event is a subagent's start or stop, as its hook saw it.
type Event struct {
	Stop bool `json:"stop,omitempty"`
	// Session is the parent's, and Dir the working directory with no links in it.
	Session   string `json:"session"`
	Dir       string `json:"dir"`
	Subagent  string `json:"subagent"`
	AgentType string `json:"agent_type"`
	// Reason is why it stopped, where the CLI says.
	Reason string `json:"reason,omitempty"`
	// Response is the end of its final message, and ResponseSHA256 the hash of all of it.
	Response       string `json:"response,omitempty"`
	ResponseSHA256 string `json:"response_sha256,omitempty"`
}

// A Claim is what the parent says of a role. It is compared with the events, and never stands in for them.
type Claim struct {
	Subagent string           `json:"subagent,omitempty"`
	Verdict  pipeline.Verdict `json:"verdict,omitempty"`
}

// A Desk is where one task's tickets are handed out. A method that refuses returns it unchanged.
type Desk struct {
	// Dir is the workspace, with no links in it.
	Dir string
	// Session is the parent's, as of its first event.
	Session string
	// Used holds every subagent that has taken a role in the task.
	Used []string

	Stage  Stage
	Role   pipeline.Role
	Ticket string
	// Subagent has the ticket, or was announced for it.
	Subagent string
	// Report and ResponseSHA256 come from its stop event.
	Report         *pipeline.Report
	ResponseSHA256 string
}

// Clear withdraws any ticket, and leaves the desk Idle.
func (d Desk) Clear() Desk { return Desk{Dir: d.Dir, Session: d.Session, Used: d.Used} }

// Offer puts out a new ticket, in place of any other.
func (d Desk) Offer(role pipeline.Role, ticket string) Desk {
	d = d.Clear()
	d.Stage, d.Role, d.Ticket = Offered, role, ticket
	return d
}

// pending reports whether the parent has begun a role, and not completed it.
func (d Desk) pending() bool { return d.Stage == Begun || d.Stage == Started || d.Stage == Stopped }

// Begin takes the ticket that is on offer. With none, it changes nothing.
func (d Desk) Begin(claim Claim) (Desk, error) {
	switch {
	case d.pending():
		return d, d.refuse(RolePending)
	case d.Stage != Offered:
		return d, nil
	case slices.Contains(d.Used, claim.Subagent):
		return d, d.refuse(SubagentReused)
	}
	d.Stage, d.Subagent = Begun, claim.Subagent
	return d, nil
}

// See takes a hook's event. One about some other kind of subagent, or that repeats the last, changes nothing.
func (d Desk) See(e Event) (Desk, error) {
	if !strings.HasPrefix(e.AgentType, agentPrefix) || d.repeats(e) {
		return d, nil
	}
	if refusal := d.objection(e); refusal != "" {
		return d, d.refuse(refusal)
	}
	if e.Stop {
		d.Stage, d.Report, d.ResponseSHA256 = Stopped, pipeline.ReadReport(d.Ticket, nil, e.Response), e.ResponseSHA256
	} else {
		d.Stage, d.Session, d.Subagent, d.Used = Started, e.Session, e.Subagent, append(slices.Clip(d.Used), e.Subagent)
	}
	return d, nil
}

func (d Desk) repeats(e Event) bool {
	same := e.Subagent == d.Subagent && e.Session == d.Session && e.AgentType == AgentType(d.Role)
	return same && (d.Stage == Started && !e.Stop || d.Stage == Stopped && e.Stop && e.ResponseSHA256 == d.ResponseSHA256)
}

func (d Desk) objection(e Event) Refusal {
	inside, err := filepath.Rel(d.Dir, e.Dir)
	switch {
	case !validID(e.Session) || !validID(e.Subagent) || e.Subagent == e.Session || e.Stop && e.ResponseSHA256 == "":
		return EventIncomplete
	case !d.pending():
		return NoRolePending
	case d.Session != "" && e.Session != d.Session:
		return WrongSession
	case err != nil || !filepath.IsLocal(inside):
		return WrongDirectory
	case e.AgentType != AgentType(d.Role):
		return WrongRole
	case !e.Stop && d.Stage != Begun:
		return SecondStart
	case !e.Stop && slices.Contains(d.Used, e.Subagent):
		return SubagentReused
	case e.Stop && d.Stage == Begun:
		return StopBeforeStart
	case d.Subagent != "" && e.Subagent != d.Subagent:
		return WrongSubagent
	case d.Stage == Stopped:
		return SecondStop
	case e.Stop && e.Reason != "" && e.Reason != "end_turn":
		return CutShort
	}
	return ""
}

func validID(id string) bool {
	return id != "" && len(id) <= 128 && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Complete ends a role whose events match the claim.
func (d Desk) Complete(claim Claim) (Desk, error) {
	switch {
	case !d.pending():
		return d, d.refuse(NoRolePending)
	case d.Stage == Begun:
		return d, d.refuse(NoStartEvent)
	case d.Stage == Started:
		return d, d.refuse(NoStopEvent)
	case claim.Subagent != "" && claim.Subagent != d.Subagent:
		return d, d.refuse(ClaimedSubagent)
	case claim.Verdict != "" && d.Report != nil && claim.Verdict != d.Report.Verdict, claim.Verdict != "" && d.Report == nil && d.Role.Judges():
		return d, d.refuse(ClaimedVerdict)
	}
	d.Stage = Completed
	return d, nil
}

// Reconcile gives up a ticket whose subagent will never stop. One that has its answer cannot be
// given up, so that no parent can ask again until it likes the verdict.
func (d Desk) Reconcile() (Desk, Recovery) {
	if d.Stage != Begun && d.Stage != Started {
		return d, NotNeeded
	}
	d.Stage = Abandoned
	return d, RetryAllowed
}

// Observed reports whether the ticket has both of its events.
func (d Desk) Observed() bool { return d.Stage == Stopped || d.Stage == Completed }
