package compat

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/link"
	"bridle/internal/pipeline"
	"bridle/internal/proc"
	"bridle/internal/relay"
	"bridle/internal/text"
)

// The variables that tell an issue's agent which session it is.
const (
	issueVar     = "ISSUE_NUMBER"
	runVar       = "HARNESS_RUN_ID"
	sessionVar   = "HARNESS_PARENT_SESSION_ID"
	artifactsVar = "ARTIFACT_ROOT"
)

func (d *delivery) getenv(name string) string { return proc.Getenv(d.Env, name) }

// socket returns that of the run whose parent agent this process is under, or "".
func (d *delivery) socket() string { return link.ParentSocket(d.Env) }

// owned returns a command that only the parent agent of the named run may use.
func owned(run func(*delivery) (int, error)) func(*delivery) (int, error) {
	return func(d *delivery) (int, error) {
		if seconds := d.number("timeout-sec"); seconds < 1 || seconds > 180 {
			return 0, usageError("argument --timeout-sec: it has to be from 1 to 180")
		}
		if d.has("hook-event") && !slices.Contains([]string{"subagentStart", "subagentStop"}, d.get("hook-event")) {
			return 0, usageError("argument --hook-event: it has to be subagentStart or subagentStop")
		}
		if d.socket() == "" || d.getenv(runVar) == "" {
			return 0, fault.Refuse("this is for the parent agent of an issue's running session").Try("start one with `%s issue-run --execute`", TaskHarnessName)
		}
		if d.getenv(issueVar) != strconv.Itoa(d.number("issue")) || d.getenv(runVar) != d.get("run-id") || d.getenv(sessionVar) != d.get("parent-session-id") {
			return 0, fault.Refuse("that is not this session").Try("give the values of $%s, $%s and $%s", issueVar, runVar, sessionVar)
		}
		return run(d)
	}
}

func notReady() jsonval.Object { return member("pr_ready", false) }

// askStatus waits out Bridle's own steps, as the old commands have no word for those.
func (d *delivery) askStatus() (relay.Status, error) {
	for {
		status, err := link.RoleStatus.Ask(d.ctx, d.socket(), relay.Request{})
		if err != nil || status.State != relay.StateWorking {
			return status, err
		}
		if _, err := link.RoleGate.Ask(d.ctx, d.socket(), relay.Request{}); err != nil {
			return status, err
		}
	}
}

func phaseOfDesk(status relay.Status) phase {
	if status.State == relay.StateDone {
		return lastPhase(status.Outcome)
	}
	return phaseOf(status.Role)
}

var subagentForm = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9_-]{3,127}$`)

type begunRole struct {
	RunID          string        `json:"run_id"`
	SessionID      string        `json:"parent_session_id"`
	Role           pipeline.Role `json:"role"`
	Phase          phase         `json:"phase"`
	Subagent       *string       `json:"subagent_id"`
	Binding        string        `json:"binding"`
	IdentitySource string        `json:"identity_source"`
	Status         relay.State   `json:"status"`
	// AgentType and Prompt say how to start the subagent.
	AgentType string `json:"agent_type"`
	Prompt    string `json:"prompt"`
}

func (d *delivery) beginRole() (_ int, err error) {
	id, binding := d.get("subagent-id"), "AWAITING_TASK_RESULT"
	if d.has("subagent-id") {
		if binding = "ORCHESTRATOR_ASSERTED"; !subagentForm().MatchString(id) || id == d.get("parent-session-id") {
			return 0, fault.Refuse("%q is not the id of a subagent", text.Line(id, 140)).Try("give the one that its start returned, or none")
		}
	}
	status := relay.Status{State: relay.StateWorking}
	for status.State == relay.StateWorking {
		if status, err = link.RoleBegin.Ask(d.ctx, d.socket(), relay.Request{Claim: relay.Claim{Subagent: id}}); err != nil {
			return 0, err
		}
	}
	if status.State == relay.StateDone {
		return 0, fault.Refuse("the pipeline has ended as %s", phaseOfDesk(status)).Try("end your turn")
	}
	d.printJSON(begunRole{d.get("run-id"), d.get("parent-session-id"), status.Role, phaseOf(status.Role), orNull(id), binding,
		"ORCHESTRATOR_ASSERTED_UNVERIFIED", status.State, status.AgentType, status.Prompt})
	return 0, nil
}

type completedRole struct {
	RunID          string        `json:"run_id"`
	Role           pipeline.Role `json:"completed_role"`
	Subagent       string        `json:"subagent_id"`
	Phase          phase         `json:"phase"`
	ReportSHA256   string        `json:"report_sha256"`
	IdentitySource string        `json:"identity_source"`
}

// completeRole passes the report on as a claim. What counts is the subagent's own response.
func (d *delivery) completeRole() (int, error) {
	report, err := readRoleReport(d.getenv(artifactsVar), d.get("report"))
	if err != nil {
		return 0, err
	}
	status, err := d.askStatus()
	switch {
	case err != nil:
		return 0, err
	case status.State == relay.StatePending && !report.isFrom(status.Role):
		return 0, fault.Refuse("the report is from the %s, and the role in hand is the %s", text.Line(string(report.role), 40), status.Role).Try("save that role's report")
	case cmp.Or(d.get("subagent-id"), report.Subagent) != report.Subagent:
		return 0, fault.Refuse("--subagent-id is not the report's AGENT_SESSION_ID").Try("give the id of the subagent that wrote it")
	}
	done, err := link.RoleComplete.Ask(d.ctx, d.socket(), relay.Request{Claim: report.Claim})
	if err == nil {
		status, err = d.askStatus()
	}
	if err != nil {
		return 0, err
	}
	d.printJSON(completedRole{d.get("run-id"), done.Completed.Role, done.Completed.Subagent, phaseOfDesk(status), report.sha256, observed}, notReady())
	return 0, nil
}

func (d *delivery) reconcileRole() (int, error) {
	before, err := d.askStatus()
	if err != nil {
		return 0, err
	}
	if before.State != relay.StatePending && len(before.Checkpoints) == 0 {
		d.printJSON(member("issue", d.number("issue")), member("recovery", relay.StateNoEvidence), notReady())
		return 0, nil
	}
	after, err := link.RoleReconcile.Ask(d.ctx, d.socket(), relay.Request{})
	if err != nil {
		return 0, err
	}
	d.printJSON(member("issue", d.number("issue")), member("recovery", after.Recovery), member("phase", phaseOfDesk(before)), notReady())
	return exitFor(after.Recovery), nil
}

type gateEvidence struct {
	Name      string          `json:"name"`
	Status    relay.GateState `json:"status"`
	Command   string          `json:"command"`
	ExitCode  *int            `json:"exit_code"`
	TimedOut  bool            `json:"timed_out"`
	Head      string          `json:"head_sha"`
	Tree      string          `json:"diff_sha"`
	RunID     string          `json:"run_id"`
	SessionID string          `json:"parent_session_id"`
	Unchanged bool            `json:"git_unchanged"`
	CheckedAt string          `json:"checked_at"`
	Problems  []string        `json:"problems,omitempty"`
}

// qualityCheck reports Bridle's own run of the checks, which follows every writer.
func (d *delivery) qualityCheck() (int, error) {
	gate, err := link.RoleGate.Ask(d.ctx, d.socket(), relay.Request{Wait: time.Duration(d.number("timeout-sec")) * time.Second})
	if err != nil {
		return 0, err
	}
	result := gateEvidence{
		Name: "committed_quality_gate", Status: relay.GateFail, Command: "bash " + check.GateScript, TimedOut: gate.Status == relay.GateRunning,
		Head: gate.Base, Tree: gate.Tree, RunID: d.get("run-id"), SessionID: d.get("parent-session-id"), Unchanged: true, CheckedAt: stamp(time.Now()), Problems: gate.Problems,
	}
	at := slices.IndexFunc(gate.Checks, func(c evidence.CheckRecord) bool { return strings.Contains(c.Command, check.GateScript) })
	switch {
	case gate.Status == relay.GateNotRun:
		return 0, fault.Refuse("there is no finished work to check").Try("complete the implementer's role first")
	case at < 0 && gate.Status == relay.GatePass:
		return 0, fault.Refuse("%s is not on the branch", check.GateScript).Try("commit one; the other checks pass")
	case at >= 0:
		result.Command, result.ExitCode = gate.Checks[at].Command, &gate.Checks[at].ExitCode
	}
	code := exitRefused
	if gate.Status == relay.GatePass && *result.ExitCode == 0 {
		result.Status, code = relay.GatePass, 0
	}
	d.printJSON(result, notReady())
	return code, nil
}

// hookEvent holds a payload against the role in hand, and records nothing. Bridle's own hooks have the
// same event, and a start that was passed on from here would cost the subagent its brief.
func (d *delivery) hookEvent() (int, error) {
	refuse := func(why string) (int, error) {
		return 0, fault.Refuse("%s", why).Try("remove the hook that calls this; Bridle brings its own")
	}
	payload, err := hookwire.Read(io.LimitReader(d.Stdin, 2<<20))
	switch stop := d.get("hook-event") == "subagentStop"; {
	case err != nil:
		return refuse("the payload is not a JSON object of at most 2 MB")
	case payload.Session == "" || payload.SubagentName == "" || payload.Dir == "":
		return refuse("the payload lacks sessionId, agentName or cwd")
	case stop && (!subagentForm().MatchString(payload.Subagent) || payload.StopReason != "end_turn"):
		return refuse("the stop lacks a valid agentId, or the stopReason end_turn")
	}
	status, err := link.RoleStatus.Ask(d.ctx, d.socket(), relay.Request{})
	if err != nil {
		return 0, err
	}
	named := func(role pipeline.Role) bool {
		return payload.SubagentName == relay.AgentType(role) || payload.SubagentName == TaskHarnessName+"-"+string(role)
	}
	switch {
	case status.State != relay.StatePending || !slices.ContainsFunc(pipeline.Roles(), named):
	case status.Session != "" && payload.Session != status.Session && payload.Session != d.get("parent-session-id"):
		return refuse("the event is from another session than the parent's")
	case !named(status.Role):
		return refuse("the role in hand is the " + string(status.Role))
	}
	_, err = io.WriteString(d.Stdout, "{}\n")
	return 0, err
}
