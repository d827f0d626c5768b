package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bridle/internal/crash"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

// mayRework holds github.rework. Asking twice for one task counts once.
func (c *courier) mayRework(id, why string) error {
	d := c.delivery
	if slices.Contains(d.Rework, id) {
		return nil
	}
	if limit := c.Settings.GitHub.Rework; len(d.Rework) >= limit {
		return fault.New(fault.Failed, "%w: %s, and github.rework is %d", ErrLimit, why, limit).Try("mend it on %s, or raise --rework", d.Branch)
	}
	d.Rework, d.Ready = append(d.Rework, id), ""
	return c.remember()
}

// rework adds a task to the list, unless it is there.
func (c *courier) rework(t docketTask, why string, cause kit.Rework) (err error) {
	if err := c.mayRework(t.ID, why); err != nil {
		return err
	}
	tasks, err := readDocket(c.book)
	if err != nil || tasks.has(t.ID) {
		return err
	}
	cause.Issue, t.Title = c.issue, forge.Inert(t.Title, 200)
	if t.Description, err = cause.Describe(); err != nil {
		return err
	}
	t.Description = text.Clip(c.Host.Masker.Mask(t.Description), maxPacket)
	c.Emit(ledger.Event{Kind: ledger.Rework, Task: t.ID, Key: t.ID, Message: why})
	tasks.Tasks = append(tasks.Tasks, t)
	defer crash.Point("rework-added")
	return tasks.write(c.book)
}

// These start the ids of the rework that GitHub calls for.
const reviewPrefix, checksPrefix = "review-", "checks-"

func reviewTask(review forge.Review) string { return fmt.Sprint(reviewPrefix, review.ID) }

// withdrawStalled takes such rework off the list where it has failed or is blocked, since a person may have restarted the
// check or dismissed the review. If the cause stands, the next look adds the same task again, with its record.
func (c *courier) withdrawStalled() error {
	tasks, err := readDocket(c.book)
	if err != nil {
		return err
	}
	tasks.Tasks = slices.DeleteFunc(tasks.Tasks, func(t docketTask) bool {
		return (strings.HasPrefix(t.ID, reviewPrefix) || strings.HasPrefix(t.ID, checksPrefix)) && mayRetry(c.records[t.ID])
	})
	return tasks.write(c.book)
}

// requestedChanges returns the requests that stand and have not been worked on. Anyone can review
// a public repository, so only those of insiders set an agent to work.
func (v *vigil) requestedChanges(ctx context.Context) ([]forge.Review, error) {
	reviews, err := v.api.Reviews(ctx, v.delivery.Pull)
	if err != nil {
		return nil, err
	}
	tasks, err := readDocket(v.book)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(forge.Requested(reviews), func(review forge.Review) bool {
		switch {
		case !review.Author.Insider():
			v.warn("%s requests changes, but is no member or collaborator, so that is left to you: %s", review.Author.Login, review.URL)
		case tasks.has(reviewTask(review)):
			v.warn("the changes that %s requested have been worked on, and await a new review", review.Author.Login)
		default:
			return false
		}
		return true
	}), nil
}

func (v *vigil) reworkChecks(ctx context.Context, failed forge.Checks) error {
	names := text.List(failed.Names(), 3)
	t, why := docketTask{ID: checksPrefix + v.page.Head[:8], Title: "Mend the remote check " + names}, "on GitHub, "+names+" failed"
	if tasks, err := readDocket(v.book); err != nil || tasks.has(t.ID) {
		return cmp.Or[error](err, fault.New(fault.Failed, "%s, and task %s was skipped", why, t.ID).Try("restart the check on GitHub, or mend it on %s", v.book.Branch))
	}
	var failures []evidence.Problem
	for _, check := range failed[:min(len(failed), maxProblems)] {
		said, err := v.api.Failure(ctx, check)
		if err != nil {
			return err
		}
		failures = append(failures, evidence.Problem{Summary: text.Line(check.Name, 200) + " failed", Output: cmp.Or(said, "It says nothing more; see "+check.URL)})
	}
	return v.rework(t, why, kit.Rework{Failures: failures})
}
