package engine

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/task"
)

// An IssueState is how far an issue, or a task list's branch, has got.
type IssueState string

// The states.
const (
	IssueNotStarted IssueState = "NOT_STARTED"
	IssueRunning    IssueState = "RUNNING"
	// IssueInterrupted is after a run that was killed, and IssueStopped after one that a limit or an error ended.
	IssueInterrupted IssueState = "INTERRUPTED"
	IssueCancelled   IssueState = "CANCELLED"
	IssueStopped     IssueState = "STOPPED"
	IssueFailed      IssueState = "FAILED"
	IssueBlocked     IssueState = "BLOCKED"
	// IssueLanded means that the work is on the local branch, and IssuePublished that a pull request has it.
	IssueLanded    IssueState = "LANDED"
	IssuePublished IssueState = "PUBLISHED"
	IssueReady     IssueState = "PR_READY"
)

// An IssueStanding is where an issue stands, as the ledger and the local branch have it.
type IssueStanding struct {
	// Issue is 0 for the branch of a task list.
	Issue int        `json:"issue,omitempty"`
	State IssueState `json:"state"`
	// Reason says why the last run ended early.
	Reason string `json:"reason,omitempty"`
	// Delivery and all below it are empty for an issue that has not been started.
	*ledger.Delivery
	Head  string   `json:"head,omitempty"`
	Tasks *Summary `json:"tasks,omitempty"`
	Logs  string   `json:"logs,omitempty"`
	Next  string   `json:"next,omitempty"`
	// Runs are oldest first, and Calls are those of the issue's own task.
	Runs  []*ledger.Run  `json:"-"`
	Calls []*ledger.Call `json:"-"`
}

// deliveryOf returns nil for an issue that has not been started.
func (p *Project) deliveryOf(number int) (*ledger.Delivery, error) {
	if number < 1 {
		return nil, fault.Input("%d is not the number of an issue", number).Try("use a whole number of at least 1")
	}
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	store, err := p.Ledger()
	if err != nil {
		return nil, err
	}
	return store.Delivery(issueList(number))
}

// IssueStatus asks GitHub nothing. An issue that has been started becomes the project's list.
func (p *Project) IssueStatus(number int) (*IssueStanding, error) {
	delivery, err := p.deliveryOf(number)
	if err != nil {
		return nil, err
	}
	standing := &IssueStanding{State: IssueNotStarted}
	if delivery != nil {
		if p.book, err = p.bookOf(ledger.Scope{Branch: delivery.Branch, List: issueList(number)}); err != nil {
			return nil, err
		}
		if standing, err = p.standing(delivery); err != nil {
			return nil, err
		}
		standing.Calls, err = p.ledger.Calls(p.book.Scope, fmt.Sprint(issuePrefix, number))
	}
	standing.Issue = number
	standing.Next = p.nextFor(standing)
	return standing, err
}

// standing describes the delivery of the project's book.
func (p *Project) standing(delivery *ledger.Delivery) (_ *IssueStanding, err error) {
	s := &IssueStanding{Delivery: delivery}
	if s.Tasks, err = p.Status(); err != nil {
		return nil, err
	}
	tip, err := p.Repo.Tip(delivery.Branch)
	if err != nil {
		return nil, err
	}
	if s.Runs, err = p.ledger.RunsOf(p.book.List); err != nil || len(s.Runs) == 0 {
		return nil, cmp.Or(err, error(fault.Refuse("the ledger has no run of %s", p.book.List)))
	}
	last := s.Runs[len(s.Runs)-1]
	s.Head, s.Reason, s.Logs = tip.ID, s.Tasks.Stopped, filepath.Join(p.Repo.StateDir(), "logs", fmt.Sprint("run-", last.ID))
	s.Tasks.Readiness, s.Tasks.Next, s.Tasks.Stopped = nil, "", ""
	s.State = s.state(last)
	return s, nil
}

func (s *IssueStanding) state(last *ledger.Run) IssueState {
	counts := s.Tasks.Counts
	switch {
	case s.Tasks.Running:
		return IssueRunning
	case last.Ended.IsZero():
		return IssueInterrupted
	case last.Stopped == Interrupted:
		return IssueCancelled
	case counts[task.Failed] > 0:
		return IssueFailed
	case counts[task.Blocked]+counts[task.Waiting] > 0:
		return IssueBlocked
	case counts[task.Pending] > 0 || s.Head == "" || s.Wording == "" && !strings.HasPrefix(s.Tasks.List, reworkPrefix):
		return IssueStopped
	case s.Ready == s.Head:
		return IssueReady
	case s.Published == s.Head:
		return IssuePublished
	}
	return IssueLanded
}

func (p *Project) nextFor(s *IssueStanding) string {
	switch s.State {
	case IssueNotStarted:
		return fmt.Sprintf("bridle issue run %d", s.Issue)
	case IssueRunning, IssueReady:
		return ""
	}
	if s.Tasks.Total > 0 && s.Tasks.Counts[task.Done]+s.Tasks.Counts[task.Skipped] == s.Tasks.Total && s.Head != "" {
		return fmt.Sprintf("bridle issue publish %d", s.Issue)
	}
	return p.remoteCommand(issueList(s.Issue))
}

// CancelIssue interrupts an issue's run, if one is at work, and waits until it has saved its work and gone.
func (p *Project) CancelIssue(ctx context.Context, number int) (*IssueStanding, error) {
	standing, err := p.IssueStatus(number)
	if err != nil || standing.State != IssueRunning {
		return standing, err
	}
	if err := interrupt(ctx, standing.Runs[len(standing.Runs)-1].Process); err != nil {
		return nil, err
	}
	return p.IssueStatus(number)
}

// overtaken reports whether a run of a list from GitHub is of less interest than the project's own list.
func (p *Project) overtaken(run *ledger.Run, wanted ledger.Scope) bool {
	if wanted.List != "" || run.Live() {
		return false
	}
	own, _ := p.findList() // without one, the issue is all that there is to follow
	return strings.HasPrefix(run.List, reworkPrefix) || own != "" && wanted.Branch == ""
}
