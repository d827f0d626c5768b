package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bridle/internal/config"
	"bridle/internal/crash"
	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

const (
	firstPoll, longestPoll = time.Second, 30 * time.Second
	// silenceWithoutCI is how long a first check may take to appear where none is expected, and silenceWithCI where one is.
	silenceWithoutCI, silenceWithCI = 30 * time.Second, 10 * time.Minute
)

// errChecksUndecided marks a pull request whose checks have neither passed nor failed.
var errChecksUndecided = errors.New("the remote checks are not decided")

// A vigil is the wait for the checks of one head.
type vigil struct {
	*courier
	page     *forge.Page
	required []forge.Requirement
	// expected is set if the repository shows signs of having checks.
	expected bool
	began    time.Time
	// previous holds the checks of the look before, and awaited what was last said to be outstanding.
	previous forge.Checks
	awaited  string
	// confirmed is set if an earlier run saw this head ready.
	confirmed bool
}

// await waits until the pull request is ready, or until it needs rework or another refresh.
func (c *courier) await(ctx context.Context, page *forge.Page) (ready bool, err error) {
	d := c.delivery
	v := &vigil{courier: c, page: page, began: time.Now(), confirmed: d.Ready == page.Head}
	if v.required, err = c.api.Required(ctx, d.Base); err != nil {
		return false, err
	}
	if v.expected, err = c.expectsChecks(ctx, page.Head); err != nil {
		return false, err
	}
	for pause := firstPoll; ; pause = min(pause*3/2, longestPoll) {
		over, err := v.look(ctx)
		if over || err != nil {
			return page.Ready && err == nil, err
		}
		if limit := c.Settings.GitHub.ChecksWait; limit > 0 {
			pause = min(pause, max(limit-time.Since(v.began), firstPoll))
		}
		if err := c.sleep(ctx, pause, ""); err != nil {
			return false, err
		}
	}
}

// expectsChecks reports whether the base has checks, or the head a workflow that a push or a pull request may start.
func (c *courier) expectsChecks(ctx context.Context, head string) (bool, error) {
	onBase, err := c.api.Checks(ctx, c.base.ID)
	if err != nil || len(onBase) > 0 {
		return true, err
	}
	commit, err := c.Repo.Resolve(head)
	if err != nil {
		return false, err
	}
	dir, err := c.Repo.Lookup(commit.Tree, ".github/workflows")
	if err != nil || !dir.Exists() || dir.IsFile() {
		return false, err
	}
	files, err := c.Repo.List(dir.ID)
	for _, file := range files {
		if content, _ := c.Repo.Read(file.ID); file.IsFile() && (bytes.Contains(content, []byte("pull_request")) || bytes.Contains(content, []byte("push"))) {
			return true, nil
		}
	}
	return false, err
}

// look reads the checks before the pull request, so that a pass is of a head which was still its head afterwards.
func (v *vigil) look(ctx context.Context) (over bool, err error) {
	d, page := v.delivery, v.page
	reported, err := v.api.Checks(ctx, page.Head)
	if err != nil {
		return false, err
	}
	page.Remote = forge.Weigh(page.Head, reported, v.required)
	if v.Settings.GitHub.Checks == config.RequiredChecks {
		page.Remote = slices.DeleteFunc(page.Remote, func(c forge.Check) bool { return !c.Required })
	}
	d.Checks, d.Ready = page.Remote, ""
	pull, again, err := v.readPull(ctx)
	if again || err != nil {
		return true, cmp.Or(err, v.remember())
	}
	requested, err := v.requestedChanges(ctx)
	if err != nil {
		return false, err
	}
	overall, first := page.Remote.Overall(), v.awaited == ""
	var stopped error
	switch {
	case overall == forge.Failed || len(requested) > 0:
		over = true
	case pull.Head == page.Head && v.passes(overall):
		over, page.Ready = true, true
	default:
		stopped = v.outstanding(overall)
	}
	if body := page.Within(pull.Body); body != pull.Body && (first || over || stopped != nil) {
		if err := v.api.SetBody(ctx, pull.Number, body); err != nil {
			return false, err
		}
		crash.Point("described")
	}
	if v.previous = page.Remote; over {
		stopped = v.conclude(ctx, requested)
	}
	return over, cmp.Or(stopped, v.remember())
}

// readPull refuses once the pull request or the issue is closed. Again is set if a branch has moved in a way that calls for another trip.
func (v *vigil) readPull(ctx context.Context) (pull forge.Pull, again bool, err error) {
	d := v.delivery
	if pull, err = v.api.Pull(ctx, d.Pull); err != nil {
		return pull, false, err
	}
	if !pull.Open {
		return pull, false, closedPull(pull)
	}
	if v.issue != nil {
		if _, err := v.openIssue(ctx, v.issue.Number); err != nil {
			return pull, false, err
		}
	}
	if pull.Head == v.page.Head && pull.Base == d.Base && !pull.Stale {
		return pull, false, nil
	}
	// GitHub's view of a pull request lags behind a push, so Git has the last word.
	branches, err := v.remote.Branches(ctx)
	return pull, branches[d.Branch] != v.page.Head || pull.Base != d.Base || pull.Stale && branches[d.Base] != v.base.ID, err
}

// passes asks for the same checks twice running where none is required, since they do not all appear at once.
func (v *vigil) passes(overall forge.Result) bool {
	checks, settings := v.page.Remote, v.Settings.GitHub
	if overall == forge.Missing {
		return settings.Checks == config.RequiredChecks || !v.expected && (v.confirmed || v.waited(silenceWithoutCI))
	}
	return overall == forge.Passed && (checks.HasRequired() || v.confirmed || slices.Equal(checks, v.previous))
}

// waited reports whether a time has passed, or else github.checks_wait. A time of 0 never passes.
func (v *vigil) waited(long time.Duration) bool {
	return slices.ContainsFunc([]time.Duration{long, v.Settings.GitHub.ChecksWait}, func(limit time.Duration) bool { return limit > 0 && time.Since(v.began) >= limit })
}

// outstanding says what is being waited for, and returns an error once waiting is of no use.
func (v *vigil) outstanding(overall forge.Result) error {
	checks, head := v.page.Remote, v.page.Head
	awaited := cmp.Or(text.List(checks.With(forge.Pending, forge.Missing).Names(), 5), "GitHub")
	undecided := func(format string, args ...any) *fault.Error {
		return fault.New(fault.Waiting, "%w: %s", errChecksUndecided, fmt.Sprintf(format, args...))
	}
	switch {
	case overall == forge.Held:
		return undecided("%s was cancelled, or needs a person", text.List(checks.With(forge.Held).Names(), 5)).Try("approve or restart it on GitHub, then run the same command")
	case overall == forge.Missing && v.waited(silenceWithCI):
		return undecided("none has reported on %.8s", head).Try("run the same command later; if none runs for a draft pull request, give --remote-checks required")
	case v.waited(0) && (overall != forge.Passed || slices.Equal(checks, v.previous)):
		return undecided("still waiting for %s on %.8s after %s", awaited, head, v.Settings.GitHub.ChecksWait).Try("run the same command to go on waiting")
	case overall == forge.Missing:
		awaited = "a first check"
	}
	if awaited != v.awaited && (overall != forge.Passed || v.awaited == "") {
		v.notice("waiting for %s on %.8s", awaited, head)
		v.Emit(ledger.Event{Kind: ledger.Stage, Message: "remote checks: " + awaited})
	}
	v.awaited = awaited
	return nil
}

func (v *vigil) conclude(ctx context.Context, requested []forge.Review) error {
	d, page := v.delivery, v.page
	for _, review := range requested {
		comments, err := v.api.ReviewComments(ctx, d.Pull, review.ID)
		if err != nil {
			return err
		}
		t := docketTask{ID: reviewTask(review), Title: "Make the changes that " + review.Author.Login + " requested"}
		if err := v.rework(t, review.Author.Login+" requests changes", kit.Rework{Reviews: []kit.ReviewRequest{{Review: review, Comments: comments}}}); err != nil {
			return err
		}
	}
	if failed := page.Remote.With(forge.Failed); len(failed) > 0 {
		return v.reworkChecks(ctx, failed)
	}
	if page.Ready {
		d.Ready, d.Rework = page.Head, nil
		v.Emit(ledger.Event{Kind: ledger.PullReady, Commit: page.Head, Detail: d.PullURL, Message: fmt.Sprintf("PR_READY: %s at %.8s (%s)", d.PullURL, page.Head, page.Remote.Basis())})
	}
	return nil
}
