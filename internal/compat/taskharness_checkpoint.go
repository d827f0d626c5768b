package compat

import (
	"slices"
	"strconv"
	"strings"

	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
	"bridle/internal/task"
)

// observed is the only identity_source that counts under Bridle.
const observed = "COPILOT_HOOK_OBSERVED_UNATTESTED"

type phase string

const (
	phaseCommit  phase = "COMMIT"
	phaseAudited phase = "LOCAL_AUDITED"
	// phaseDone ends a pipeline that has no audit.
	phaseDone phase = "DONE"
)

func phaseOf(role pipeline.Role) phase {
	switch role {
	case pipeline.Reviewer:
		return "REVIEW"
	case pipeline.TestEngineer:
		return "INDEPENDENT_TEST"
	case pipeline.Auditor:
		return "PRE_COMMIT_AUDIT"
	case pipeline.CommitAuditor:
		return "POST_COMMIT_AUDIT"
	}
	return "IMPLEMENT"
}

// lastPhase returns the phase of a task that has stopped.
func lastPhase(outcome pipeline.Outcome) phase {
	switch outcome {
	case "":
		return phaseDone
	case pipeline.LocalAudited:
		return phaseAudited
	case pipeline.FailedImplementation:
		return "FAILED"
	}
	return "BLOCKED"
}

func phaseOfTask(h *engine.History) phase {
	switch {
	case h.Step.Action == pipeline.Commit || h.Step.Action == pipeline.Land:
		return phaseCommit
	case h.Step.Action != pipeline.Stop:
		return phaseOf(h.Step.Role)
	case h.Outcome == "" && h.Status == task.Failed:
		return lastPhase(pipeline.FailedImplementation)
	case h.Outcome == "" && h.Status != task.Done:
		return lastPhase(pipeline.BlockedExternal)
	}
	return lastPhase(h.Outcome)
}

type roleCheckpoint struct {
	Pipeline       rolePipeline `json:"pipeline"`
	IdentitySource string       `json:"identity_source"`
}

type rolePipeline struct {
	Repository string                `json:"repository"`
	Issue      int                   `json:"issue"`
	Pull       int                   `json:"pr"`
	BaseHead   string                `json:"base_head_sha"`
	Head       string                `json:"current_head_sha"`
	Phase      phase                 `json:"phase"`
	Epoch      int                   `json:"epoch"`
	Pending    *roleTurn             `json:"pending"`
	Accepted   []string              `json:"accepted_sessions"`
	Usage      map[pipeline.Role]int `json:"usage"`
	Blocked    *pipeline.Outcome     `json:"blocked_outcome"`
	History    []roleTurn            `json:"history"`
}

type roleTurn struct {
	Epoch    string        `json:"epoch"`
	Phase    phase         `json:"phase"`
	Role     pipeline.Role `json:"role"`
	RunID    string        `json:"run_id"`
	Subagent string        `json:"session_id"`
	Verdict  string        `json:"verdict,omitempty"`
	Before   string        `json:"tree_before,omitempty"`
	After    string        `json:"tree_after,omitempty"`
}

// add counts a ticket, and returns its turn.
func (p *rolePipeline) add(point relay.Checkpoint, run string) *roleTurn {
	if p.Usage == nil {
		p.Usage, p.Accepted, p.History = map[pipeline.Role]int{}, []string{}, []roleTurn{}
	}
	p.Usage[point.Role]++
	p.Epoch = point.Attempt - 1
	turn := roleTurn{strconv.Itoa(p.Epoch), phaseOf(point.Role), point.Role, run, point.Subagent, strings.ToUpper(string(point.Verdict)), point.Before, point.After}
	if point.Evidence == relay.Observed {
		p.Accepted, p.History = append(p.Accepted, point.Subagent), append(p.History, turn)
	}
	return &turn
}

// rolesOf returns nil until a subagent has taken a role in the issue's newest task.
func rolesOf(project *engine.Project, standing *engine.IssueStanding, s *session) (*roleCheckpoint, error) {
	board, err := project.Board()
	if err != nil || len(board.Entries) == 0 {
		return nil, err
	}
	history, err := project.History(board.Entries[len(board.Entries)-1].ID)
	if err != nil {
		return nil, err
	}
	p := rolePipeline{Repository: s.Repo, Issue: s.Issue, Pull: s.Pull, BaseHead: s.Head, Head: standing.Head, Phase: phaseOfTask(history)}
	for _, call := range history.Calls {
		at := slices.IndexFunc(standing.Runs, func(run *ledger.Run) bool { return run.ID == call.Run })
		if call.Checkpoint == nil || at < 0 {
			continue
		}
		// A ticket lasts no longer than its run.
		if p.Pending = p.add(*call.Checkpoint, runID(standing.Runs[at])); !call.Ended.IsZero() || !standing.Runs[at].Live() {
			p.Pending = nil
		}
	}
	if p.Usage == nil {
		return nil, nil
	}
	if p.Phase == lastPhase(pipeline.BlockedExternal) {
		p.Blocked = orNull(history.Outcome)
	}
	return &roleCheckpoint{p, observed}, nil
}

// A roleStanding is what issue-role-status adds once there is evidence.
type roleStanding struct {
	Status         relay.State           `json:"status"`
	RunID          string                `json:"parent_run_id"`
	SessionID      string                `json:"parent_session_id"`
	Phase          phase                 `json:"phase"`
	Pending        *pipeline.Role        `json:"pending_role"`
	Accepted       int                   `json:"accepted_roles"`
	Invocations    map[pipeline.Role]int `json:"role_invocations"`
	IdentitySource string                `json:"identity_source"`
}

func (d *delivery) roleStatus() (int, error) {
	read := d.session
	if d.socket() != "" && d.getenv(issueVar) == strconv.Itoa(d.number("issue")) {
		read = d.liveSession
	}
	s, err := read()
	if err != nil {
		return 0, err
	}
	var standing any = member("status", sessionNotStarted)
	if s != nil && s.Roles == nil {
		standing = member("status", relay.StateNoEvidence)
	} else if s != nil {
		p := s.Roles.Pipeline
		known := roleStanding{relay.StateCheckpointed, s.RunID, s.SessionID, p.Phase, nil, len(p.History), p.Usage, s.Roles.IdentitySource}
		if p.Pending != nil {
			known.Status, known.Pending = relay.StatePending, &p.Pending.Role
		}
		standing = known
	}
	d.printJSON(standing, member("issue", d.number("issue")), notReady())
	return 0, nil
}

// liveSession asks the run, which also knows of a role that has been begun and whose subagent has not started.
func (d *delivery) liveSession() (*session, error) {
	status, err := d.askStatus()
	if err != nil {
		return nil, err
	}
	s, p := &session{RunID: d.getenv(runVar), SessionID: d.getenv(sessionVar)}, rolePipeline{Phase: phaseOfDesk(status)}
	for _, point := range status.Checkpoints {
		p.add(point, "")
	}
	if status.State == relay.StatePending {
		p.Pending = p.add(relay.Checkpoint{Role: status.Role}, s.RunID)
	}
	if p.Usage != nil {
		s.Roles = &roleCheckpoint{p, observed}
	}
	return s, nil
}
