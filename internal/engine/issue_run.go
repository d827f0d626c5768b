package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
	"bridle/internal/tasklist"
)

// An IssuePlan is what a run of an issue would do.
type IssuePlan struct {
	IssueFacts
	State   IssueState `json:"state"`
	Publish bool       `json:"publish"`
	Plan    *Plan      `json:"plan"`
}

// PlanIssue works out what [Project.RunIssue] would do, and refuses where that would. It writes and spends nothing.
func (p *Project) PlanIssue(ctx context.Context, options IssueOptions, report func(ledger.Event)) (*IssuePlan, error) {
	standing, err := p.IssueStatus(options.Number)
	if err != nil {
		return nil, err
	}
	s, err := p.survey(ctx, options, report)
	if err != nil {
		return nil, err
	}
	plan, _, err := s.plan(ctx)
	if err != nil {
		return nil, err
	}
	return &IssuePlan{IssueFacts: s.facts, State: standing.State, Publish: options.Publish, Plan: plan}, nil
}

// plan makes the issue the project's list. The task check leaves the settings, since it is not that of any rework.
func (s *survey) plan(ctx context.Context) (_ *Plan, taskCheck string, err error) {
	f, settings := &s.facts, *s.Settings
	taskCheck, s.Settings = settings.TaskCheck, &settings
	settings.Tasks, settings.Branch, settings.TaskCheck, settings.Pipeline = issueList(f.Issue), f.Branch, "", cmp.Or(settings.Pipeline, pipeline.Team)
	if s.book, err = s.bookOf(ledger.Scope{Branch: f.Branch, List: settings.Tasks}); err != nil {
		return nil, "", err
	}
	tasks, err := readDocket(s.book)
	if err != nil {
		return nil, "", err
	}
	if f.Head == "" {
		tasks = &docket{}
	}
	if _, err := tasks.takeIssue(s.issue, isAmended(s.earlier, s.issue.Wording()), taskCheck, ""); err != nil {
		return nil, "", err
	}
	list, err := tasklist.Parse(s.book.File(), tasks.encode())
	if err != nil {
		return nil, "", err
	}
	records, err := s.ledger.Records(s.book.Scope)
	if err != nil {
		return nil, "", err
	}
	for _, record := range records {
		if s.options.Resume && mayRetry(record) {
			record.State = record.State.Observe(pipeline.Retried{}, settings.Attempts)
		}
	}
	plan, err := s.planBoard(newBoard(s.book.Scope, list, records, false), Options{Reset: s.options.Reset})
	if err == nil && s.options.Publish {
		err = s.checkAccess(ctx, f.Base, f.BaseHead)
	}
	return plan, taskCheck, err
}

func isAmended(earlier *ledger.Delivery, wording string) bool {
	return earlier != nil && earlier.Wording != "" && earlier.Wording != wording
}

func mayRetry(record *ledger.Record) bool {
	return slices.Contains([]pipeline.Cause{pipeline.OutOfAttempts, pipeline.Stuck, pipeline.AgentBlocked}, cause(record))
}

// RunIssue takes an issue through the pipeline onto its branch, and on to a pull request if asked.
// The standing is nil if the run could not start. The error is as that of [Project.Run].
func (p *Project) RunIssue(ctx context.Context, options IssueOptions, report func(ledger.Event)) (*IssueStanding, error) {
	return p.deliverIssue(ctx, options, false, report)
}

// PublishIssue takes an issue whose work has landed to a pull request that is ready. Agents are called only for rework.
func (p *Project) PublishIssue(ctx context.Context, options IssueOptions, report func(ledger.Event)) (*IssueStanding, error) {
	options.Publish = true
	return p.deliverIssue(ctx, options, true, report)
}

func (p *Project) deliverIssue(ctx context.Context, options IssueOptions, landed bool, report func(ledger.Event)) (*IssueStanding, error) {
	if err := p.mayDeliver(options, landed); err != nil {
		return nil, err
	}
	s, err := p.survey(ctx, options, report)
	if err != nil {
		return nil, err
	}
	_, taskCheck, err := s.plan(ctx)
	if err != nil {
		return nil, err
	}
	lock, err := s.holdIssue(ctx)
	if err != nil {
		return nil, err
	}
	f := s.facts
	c, err := p.beginCourier(ctx, s.connection, f.Base, options.PublishOptions, options.Reset, report)
	if err != nil {
		lock.Release()
		return nil, err
	}
	c.issue, c.delivery.Worktree, c.delivery.Pull = &s.issue, f.Worktree, cmp.Or(f.Pull, c.delivery.Pull)
	c.delivery.Publishes = options.Publish
	stopped := c.runIssue(ctx, s, taskCheck, landed)
	lock.Release() // a notify command may start the next run
	standing, err := c.end(stopped)
	if standing != nil {
		standing.Issue = f.Issue
		standing.Next = p.nextFor(standing)
	}
	return standing, err
}

// mayDeliver refuses what the ledger alone shows to be wrong, before GitHub is asked.
func (p *Project) mayDeliver(options IssueOptions, landed bool) error {
	number := options.Number
	standing, err := p.IssueStatus(number)
	switch {
	case err != nil:
		return err
	case standing.State == IssueRunning:
		return issueBusy(number, fmt.Sprintf(" (pid %d)", standing.Runs[len(standing.Runs)-1].Process.PID))
	case !landed:
		return nil
	case standing.Tasks == nil:
		return notStarted(number)
	}
	entry, err := p.Task(fmt.Sprint(issuePrefix, number))
	if err != nil || entry.Status != task.Done {
		return fault.Refuse("the work on issue %d has not landed", number).Try("finish it with `%s`", resumeCommand(fmt.Sprint(number), true))
	}
	return nil
}

func issueBusy(number int, holder string) error {
	return fault.Refuse("%w of issue %d%s", ledger.ErrBusy, number, holder).Try("wait for it, or stop it with `bridle issue cancel %d`", number)
}

// holdIssue locks the issue itself, since two runs that start together may each have chosen another branch.
func (s *survey) holdIssue(ctx context.Context) (*ledger.Lock, error) {
	f := s.facts
	lock, err := ledger.Hold(ctx, s.Repo.StateDir(), issueList(f.Issue))
	if errors.Is(err, ledger.ErrBusy) {
		return nil, issueBusy(f.Issue, "")
	} else if err != nil {
		return nil, err
	}
	var begun *ledger.Delivery
	store, err := s.durableLedger()
	if err == nil {
		begun, err = store.Delivery(issueList(f.Issue))
	}
	if begun != nil && begun.Branch != f.Branch {
		err = fault.Refuse("another run has just started issue %d on %s", f.Issue, begun.Branch).Try("see `bridle issue status %d`", f.Issue)
	}
	if err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

func (c *courier) runIssue(ctx context.Context, s *survey, taskCheck string, landed bool) error {
	if err := c.prepare(ctx, s.checkUnchanged); err != nil {
		return err
	}
	if !landed {
		if err := c.takeIssue(taskCheck); err != nil {
			return err
		}
	}
	if s.options.Publish {
		if err := c.withdrawStalled(); err != nil {
			return err
		}
	}
	for _, record := range c.records {
		if s.options.Resume && mayRetry(record) {
			if err := c.retry(record, ""); err != nil {
				return err
			}
		}
	}
	finish := c.work
	if s.options.Publish {
		finish = c.publish
	}
	if err := finish(ctx); err != nil {
		return err
	}
	if err := c.noteChanges(ctx); err != nil {
		c.warn("the issue could not be read again: %v", err)
	}
	return nil
}

// noteChanges says what has become of the issue since its task was written.
func (c *courier) noteChanges(ctx context.Context) error {
	issue, err := c.api.Issue(ctx, c.issue.Number)
	if err == nil {
		issue.Comments, err = c.api.Comments(ctx, issue.Number)
	}
	switch {
	case err != nil:
	case !issue.Open:
		c.warn("issue %d was closed meanwhile; the work stays on %s", issue.Number, c.book.Branch)
	case isAmended(c.delivery, issue.Wording()):
		c.warn("issue %d has been amended since the agents read it; `%s` works that in", issue.Number, c.RunCommand())
	}
	return err
}

// checkUnchanged holds a prepared worktree to its preflight, now that the branch is locked.
func (s *survey) checkUnchanged(local string, branches map[string]string) error {
	f := s.facts
	if f.Worktree != "" && !s.again && (local != f.Head || branches[f.Branch] != f.RemoteHead || branches[f.Base] != f.BaseHead) {
		return fault.Refuse("%s or %s has moved since the preflight", f.Branch, f.Base).Try("run the same command")
	}
	return nil
}

func (c *courier) takeIssue(taskCheck string) error {
	tasks, err := readDocket(c.book)
	if err != nil {
		return err
	}
	whole, err := kit.Packet{Issue: *c.issue}.Describe()
	if err != nil {
		return err
	}
	amended := isAmended(c.delivery, c.issue.Wording())
	id, err := tasks.takeIssue(*c.issue, amended, taskCheck, beside(c.book, ".md"))
	if err = cmp.Or(err, writeBeside(c.book, ".md", []byte(whole)), tasks.write(c.book)); err != nil {
		return err
	}
	// Approvals of the work so far were for the issue as it read then.
	if record := c.records[id]; amended && record != nil && cause(record) != pipeline.Landed {
		if err := c.retry(record, "The issue has been amended since this work began. Read its newest comments again."); err != nil {
			return err
		}
	}
	c.delivery.Wording = c.issue.Wording()
	return c.remember()
}

func (c *courier) retry(record *ledger.Record, note string) error {
	record.State = record.State.Observe(pipeline.Retried{Note: note}, c.Settings.Attempts)
	return c.save(record)
}

// InheritFlags gives the project the flags of an issue's last run, where it has none of its own, since the
// work has to be proven in the same way. The limits of one invocation are not passed on.
func (p *Project) InheritFlags(number int) error {
	if _, err := p.deliveryOf(number); err != nil {
		return err
	}
	last, err := p.ledger.LastRun(ledger.Scope{List: issueList(number)})
	if last == nil {
		return err
	}
	return p.inherit(last.Flags, "until", "max-iterations")
}
