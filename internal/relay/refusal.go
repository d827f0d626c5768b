package relay

import "bridle/internal/fault"

// A Refusal is the stable name of a rule that a command or an event broke.
type Refusal string

// The refusals of a command.
const (
	RolePending     Refusal = "ROLE_PENDING"
	NoRolePending   Refusal = "NO_ROLE_PENDING"
	NoStartEvent    Refusal = "NO_START_EVENT"
	NoStopEvent     Refusal = "NO_STOP_EVENT"
	ClaimedSubagent Refusal = "SUBAGENT_MISMATCH"
	ClaimedVerdict  Refusal = "VERDICT_MISMATCH"
	SubagentReused  Refusal = "SUBAGENT_REUSED"
)

// The further refusals of an event.
const (
	EventIncomplete Refusal = "EVENT_INCOMPLETE"
	WrongSession    Refusal = "WRONG_SESSION"
	WrongDirectory  Refusal = "WRONG_DIRECTORY"
	WrongRole       Refusal = "WRONG_ROLE"
	WrongSubagent   Refusal = "WRONG_SUBAGENT"
	SecondStart     Refusal = "SECOND_START"
	SecondStop      Refusal = "SECOND_STOP"
	StopBeforeStart Refusal = "STOP_BEFORE_START"
	CutShort        Refusal = "CUT_SHORT"
)

func (r Refusal) Error() string { return string(r) }

func (r Refusal) meaning() string {
	return map[Refusal]string{
		RolePending:     "a role has been begun, and not completed",
		NoRolePending:   "no role has been begun",
		NoStartEvent:    "no hook saw the role's subagent start",
		NoStopEvent:     "no hook saw the role's subagent stop",
		ClaimedSubagent: "that is not the subagent that the hooks saw",
		ClaimedVerdict:  "that is not the verdict in the subagent's own response",
		SubagentReused:  "that subagent has had a role already",
		EventIncomplete: "the event lacks a session, a response or a subagent id of its own",
		WrongSession:    "the event is from another session than the parent's",
		WrongDirectory:  "the event is from outside the workspace",
		WrongRole:       "the subagent is of another role than the one that was begun",
		WrongSubagent:   "the role is another subagent's",
		SecondStart:     "the role has had its subagent",
		SecondStop:      "the subagent has answered already, and that answer stands",
		StopBeforeStart: "no hook saw that subagent start",
		CutShort:        "the subagent did not finish its turn",
	}[r]
}

func (d Desk) refuse(r Refusal) error {
	return fault.Refuse("%w: %s", r, r.meaning()).Try("%s", d.next())
}
