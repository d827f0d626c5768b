package compat

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
)

func (d *delivery) issueOptions() engine.IssueOptions {
	expected := engine.PublishOptions{Repository: d.get("repo"), ExpectedHead: d.get("expected-head")}
	return engine.IssueOptions{Number: d.number("issue"), Strict: true, PublishOptions: expected}
}

// noteWait is the progress of a command that only waits for GitHub.
func (d *delivery) noteWait(event ledger.Event) { d.note("%s", event.Message) }

func (d *delivery) preflight() (int, error) {
	p, err := engine.Open(d.root, config.Flags{}, d.Env)
	if err != nil {
		return 0, err
	}
	defer p.Close()
	f, err := p.PreflightIssue(d.ctx, d.issueOptions(), d.noteWait)
	if err != nil {
		return 0, err
	}
	d.noteLeftovers(f.Worktree)
	latest := "none"
	if f.Comments > 0 {
		latest = strconv.FormatInt(f.LatestComment, 10)
	}
	fmt.Fprint(d.Stdout, fields("ISSUE_PREFLIGHT", "PASS", "REPOSITORY", f.Repository, "ISSUE", strconv.Itoa(f.Issue), "WORKTREE", f.Worktree,
		"BRANCH", f.Branch, "HEAD_SHA", f.Head, "MAIN_SHA", f.BaseHead, "PR_NUMBER", strconv.Itoa(f.Pull),
		"ISSUE_COMMENTS_COUNT", strconv.Itoa(f.Comments), "ISSUE_COMMENTS_LATEST_ID", latest, "DRY_RUN", "no agent was launched, and nothing was written"))
	return 0, nil
}

type planVerdict string

const (
	mayRun           planVerdict = "DRY_RUN"
	mayResume        planVerdict = "RESUME_DRY_RUN"
	activeRun        planVerdict = "BLOCKED_ACTIVE_RUN"
	requiresResume   planVerdict = "BLOCKED_REQUIRES_RESUME"
	notResumable     planVerdict = "BLOCKED_NOT_RESUMABLE"
	identityMismatch planVerdict = "BLOCKED_RUN_IDENTITY_MISMATCH"
	modelMismatch    planVerdict = "BLOCKED_MODEL_MISMATCH"
)

type issuePlan struct {
	Issue     int         `json:"issue"`
	Repo      string      `json:"repo"`
	Pull      int         `json:"pr"`
	Head      string      `json:"head"`
	Worktree  string      `json:"worktree"`
	Model     string      `json:"model"`
	Verdict   planVerdict `json:"verdict"`
	ActiveRun string      `json:"active_run_id,omitempty"`
	SessionID string      `json:"session_id,omitempty"`
}

// judge gives the plan its verdict, and returns the way out of one that blocks. Heads are the preflight's to compare.
func (plan *issuePlan) judge(last *session, resume bool) (wayOut string) {
	switch {
	case last.active():
		plan.Verdict, plan.ActiveRun, wayOut = activeRun, last.RunID, "wait for it, or use issue-cancel or issue-reconcile"
	case last == nil && resume:
		plan.Verdict, wayOut = notResumable, "start it with issue-run"
	case last == nil:
		plan.Verdict = mayRun
	case !resume:
		plan.Verdict, wayOut = requiresResume, "carry on with issue-resume"
	case last.Issue != plan.Issue || !strings.EqualFold(last.Repo, plan.Repo) || cmp.Or(last.Pull, plan.Pull) != plan.Pull || cmp.Or(last.Worktree, plan.Worktree) != plan.Worktree:
		plan.Verdict, wayOut = identityMismatch, fmt.Sprintf("compare with issue-status, or go on with `bridle issue run %d`", plan.Issue)
	case last.Model != "" && last.Model != plan.Model:
		plan.Verdict, wayOut = modelMismatch, "give --model "+last.Model
	default:
		plan.Verdict, plan.SessionID = mayResume, last.SessionID
	}
	return wayOut
}

func (d *delivery) runIssue() (int, error)    { return d.deliverIssue(false) }
func (d *delivery) resumeIssue() (int, error) { return d.deliverIssue(true) }

func (d *delivery) deliverIssue(resume bool) (int, error) {
	switch d.onIssue = true; {
	case d.has("execute") && d.has("dry-run"):
		return 0, usageError("argument --execute: not allowed with argument --dry-run")
	case d.has("execute") && (d.get("repo") == "" || d.get("expected-head") == ""):
		return 0, usageError("--execute needs --repo and --expected-head")
	}
	last, err := d.session()
	if err != nil {
		return 0, err
	}
	suffix := make([]byte, 5)
	_, _ = rand.Read(suffix) // it never fails
	id := d.newRunID(hex.EncodeToString(suffix))
	p, err := d.open(config.Flags{RunID: id})
	if err != nil {
		return 0, err
	}
	defer p.Close()
	options := d.issueOptions()
	if options.Resume = last != nil; last != nil && last.file != "" {
		options.Adopts = &ledger.Delivery{Repository: last.Repo, Start: last.Head}
	}
	f, err := p.PreflightIssue(d.ctx, options, d.noteWait)
	if err != nil {
		return 0, err
	}
	d.noteLeftovers(f.Worktree)
	plan := issuePlan{Issue: f.Issue, Repo: f.Repository, Pull: f.Pull, Head: f.Head, Worktree: f.Worktree, Model: p.Settings.Agent.Model}
	switch wayOut := plan.judge(last, resume); {
	case !d.has("execute"):
		d.printJSON(plan)
		return exitFor(plan.Verdict), nil
	case wayOut != "":
		return 0, fault.Refuse("%s", plan.Verdict).Try("%s", wayOut)
	}
	return d.execute(p, options, id, cmp.Or(plan.SessionID, sessionID(id)), f)
}

func (d *delivery) execute(p *engine.Project, options engine.IssueOptions, id, parent string, f *engine.IssueFacts) (_ int, err error) {
	request := fields("HARNESS_ROOT", d.root, "HARNESS_RUN_ID", id, "HARNESS_PARENT_SESSION_ID", parent, "ARTIFACT_ROOT", d.runDir(id),
		"ISSUE", fmt.Sprintf("%s#%d", f.Repository, f.Issue), "EXISTING_PR", strconv.Itoa(f.Pull), "EXPECTED_HEAD_SHA", f.Head, "INTEGRATION_SHA", f.BaseHead)
	if err := d.keepRequest(id, "issue-prompt.md", request); err != nil {
		return 0, err
	}
	p.AgentEnv = []string{"HARNESS_ROOT=" + d.root, issueVar + "=" + strconv.Itoa(f.Issue), runVar + "=" + id, sessionVar + "=" + parent, artifactsVar + "=" + d.runDir(id)}
	p.Settings.Sandbox.Write = append(p.Settings.Sandbox.Write, d.runDir(id))
	var standing *engine.IssueStanding
	d.Follow(func(report func(ledger.Event)) { standing, err = p.RunIssue(d.ctx, options, report) })
	if standing == nil {
		_, _ = os.Remove(filepath.Join(d.runDir(id), "issue-prompt.md")), os.Remove(d.runDir(id)) // no run has that id
		return 0, err
	}
	if err != nil && !errors.Is(err, engine.ErrUnfinished) && d.ctx.Err() == nil {
		d.note("%s", err)
	}
	s, unread := d.session()
	if s == nil {
		return 0, unread
	}
	if d.printJSON(s.document()); err != nil {
		return exitFailed, nil
	}
	return 0, nil
}
