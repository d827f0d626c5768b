package compat

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/relay"
)

// bare opens the project for a command that has to work whatever its settings hold.
func (d *delivery) bare() (*engine.Project, error) {
	return engine.Open(d.root, config.Flags{NoFile: true}, d.Env)
}

// session returns the issue's newest session, or nil. The old tool's comes first while it is active.
func (d *delivery) session() (*session, error) {
	number := d.number("issue")
	if number < 1 {
		return nil, fault.Input("%d is not the number of an issue", number).Try("use a whole number of at least 1")
	}
	old, err := readOldSession(d.oldLedger())
	if err != nil || old.active() {
		return old, err
	}
	p, err := d.bare()
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if p.Repo == nil {
		return old, nil
	}
	standing, err := p.IssueStatus(number)
	if err != nil || standing.Delivery == nil {
		return old, err
	}
	s := sessionOf(standing, cmp.Or(old, &session{}))
	s.Roles, err = rolesOf(p, standing, s)
	return s, err
}

// runID also names a run that Bridle's own command started.
func runID(run *ledger.Run) string {
	return cmp.Or(run.Flags.RunID, fmt.Sprintf("%s-%010x", run.Started.UTC().Format(runStamp), run.ID))
}

// sessionID stands for all the runs of an issue, and so comes from the first.
func sessionID(firstRun string) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(firstRun)).String()
}

// sessionOf presents Bridle's runs of an issue as the attempts that follow those of the old tool.
func sessionOf(standing *engine.IssueStanding, old *session) *session {
	runs := standing.Runs
	last, previous := runs[len(runs)-1], old.RunID
	if len(runs) > 1 {
		previous = runID(runs[len(runs)-2])
	}
	s := &session{
		RunID: runID(last), SessionID: cmp.Or(old.SessionID, sessionID(runID(runs[0]))), PreviousRun: orNull(previous), Attempt: old.Attempt + len(runs),
		State: standing.State, Phase: "IMPLEMENTING", Reason: standing.Reason, Model: last.Settings.Agent.Model,
		NeedsHooks: last.Settings.Orchestrated != nil && *last.Settings.Orchestrated, Approved: map[string]string{},
		Issue: standing.Issue, Repo: standing.Repository, Pull: standing.Pull, Head: cmp.Or(old.Head, standing.Start), Worktree: standing.Worktree,
		PID: last.Process.PID, PIDStart: strconv.FormatUint(last.Process.Start, 10), Boot: last.Process.Boot,
		Started: stamp(last.Started), Updated: stamp(cmp.Or(last.Ended, last.Started)), Log: standing.Logs,
	}
	approved, _ := relay.ParseApprovals(last.Settings.ApprovedHooks) // the run had checked any that it used
	for file, blob := range approved {
		s.Approved[strings.TrimPrefix(file, relay.HookDir+"/")] = blob
	}
	for _, call := range standing.Calls {
		s.Billing = cmp.Or(call.Billing, s.Billing)
	}
	for _, entry := range standing.Tasks.Attention {
		s.Reason = cmp.Or(s.Reason, entry.Reason)
	}
	switch standing.State {
	case engine.IssueRunning:
		s.Status = sessionRunning
	case engine.IssueInterrupted:
		s.Status = sessionInterrupted
	case engine.IssueCancelled:
		s.Status, s.ExitCode = sessionCancelled, new(exitInterrupted)
	case engine.IssueLanded, engine.IssuePublished, engine.IssueReady:
		s.Status, s.ExitCode = sessionExited, new(0)
	default:
		s.Status, s.ExitCode = sessionFailed, new(exitFailed)
	}
	return s
}

func (d *delivery) printNotStarted() {
	d.printJSON(member("issue", d.number("issue")), member("status", sessionNotStarted))
}

func (d *delivery) issueStatus() (int, error) {
	switch s, err := d.session(); {
	case err != nil:
		return 0, err
	case s == nil:
		d.printNotStarted()
	case !s.active():
		d.printJSON(s.document())
	case s.process().Alive():
		d.printJSON(s.document(), member("process_identity", "LIVE"))
	default:
		d.printJSON(s.document(), member("process_identity", "UNKNOWN_OR_GONE"))
	}
	return 0, nil
}

func (d *delivery) reconcileIssue() (int, error) {
	s, err := d.session()
	if err != nil {
		return 0, err
	} else if s == nil {
		d.printNotStarted()
		return 0, nil
	}
	found := s.recovery()
	if s.file != "" && found == confirmedGone {
		if s, found, err = d.reconcileOldSession(s.file); err != nil {
			return 0, err
		}
	}
	if d.printJSON(s.document(), member("recovery", found)); exitFor(found) != 0 {
		d.note("once you are sure that run %s has ended, set the status in %s to %s", s.RunID, d.oldLedger(), sessionInterrupted)
	}
	return exitFor(found), nil
}

func (d *delivery) cancelIssue() (int, error) {
	s, err := d.session()
	switch {
	case err != nil:
	case !s.active():
		err = fault.Refuse("issue %d has no active run", d.number("issue")).Try("see `%s issue-status`", TaskHarnessName)
	case s.file != "":
		s, err = d.cancelOldSession(s.file)
	default:
		s, err = d.cancelRun()
	}
	if err == nil {
		d.printJSON(s.document())
	}
	return 0, err
}

func (d *delivery) cancelRun() (*session, error) {
	p, err := d.bare()
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if _, err := p.CancelIssue(d.ctx, d.number("issue")); err != nil {
		return nil, err
	}
	return d.session()
}
