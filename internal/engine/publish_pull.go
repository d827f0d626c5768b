package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"bridle/internal/crash"
	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// stillWanted refuses once a person has closed the issue or the pull request, and notes which that is.
func (c *courier) stillWanted(ctx context.Context) error {
	d := c.delivery
	if c.issue != nil {
		if _, err := c.openIssue(ctx, c.issue.Number); err != nil {
			return err
		}
	}
	pull, err := c.pullOf(ctx, d.Branch, d.Base)
	if pull != nil {
		d.Pull, d.PullURL = pull.Number, pull.URL
	}
	if pull != nil || d.Pull == 0 || err != nil {
		return err
	}
	earlier, err := c.api.Pull(ctx, d.Pull)
	if err != nil || earlier.Open {
		return err
	}
	// Only work that came after a merge calls for another pull request. After a squash, Git cannot tell that.
	tip, err := c.tip()
	if err != nil || !earlier.Merged || tip.ID == d.Published || tip.ID == earlier.Head {
		return cmp.Or(err, closedPull(earlier))
	}
	d.Pull, d.PullURL = 0, ""
	return nil
}

func closedPull(pull forge.Pull) error {
	if pull.Merged {
		return fault.Refuse("pull request %d has been merged", pull.Number).Try("nothing is left to do for it")
	}
	return fault.Refuse("pull request %d has been closed", pull.Number).Try("reopen it, or give --reset to have another opened")
}

// push sends the receipts first, so that checks which the push starts can read them.
func (c *courier) push(ctx context.Context, head string) (*forge.Page, error) {
	d := c.delivery
	commits, err := c.Repo.Log(c.base.ID + ".." + head)
	if err != nil {
		return nil, err
	}
	if err := c.remote.PushReceipts(ctx, commits); err != nil {
		return nil, err
	}
	crash.Point("receipts-pushed")
	page, err := c.page(head)
	if err != nil {
		return nil, err
	}
	if head != c.pushed {
		if err := c.remote.Push(ctx, d.Branch, head, c.pushed); err != nil {
			return nil, err
		}
		crash.Point("pushed")
		c.notice("pushed %.8s to %s/%s", head, c.remote.Name, d.Branch)
	}
	c.pushed, d.Known = head, head
	return page, c.remember()
}

// page reads the receipts afresh, since sending them has also brought those of other clones.
func (c *courier) page(head string) (*forge.Page, error) {
	commits, err := c.Repo.Log(c.base.ID + ".." + head)
	if err != nil {
		return nil, err
	}
	page := &forge.Page{Head: head, BaseHead: c.base.ID, Proof: c.delivery.Proof}
	if c.issue != nil {
		page.Closes = c.issue.Number
	}
	steps, err := c.Repo.Steps(c.base, repo.Commit{ID: head})
	for _, step := range steps {
		at := slices.IndexFunc(commits, func(entry repo.LogEntry) bool { return entry.ID == step.To.ID })
		row := forge.PageCommit{ID: step.To.ID, Subject: c.Host.Masker.Mask(commits[at].Subject)}
		if landed := readLanded(commits[at]); landed.sound() {
			row.Level = landed.Receipt.Predicate.Level
			for _, verdict := range landed.Receipt.Predicate.Verdicts {
				row.Judges = distinctNames(append(row.Judges, string(verdict.Role)))
			}
		}
		page.Commits = append(page.Commits, row)
	}
	return page, err
}

// open makes sure that there is a pull request.
func (c *courier) open(ctx context.Context, page *forge.Page) error {
	d := c.delivery
	if d.Pull == 0 {
		pull, err := c.api.OpenPull(ctx, forge.Pull{Title: forge.Inert(c.title(page), 200), Branch: d.Branch, Base: d.Base, Body: page.String()})
		if err != nil {
			return err
		}
		crash.Point("pull-opened")
		if d.Pull, d.PullURL = pull.Number, pull.URL; !pull.Draft {
			c.warn("%s has no draft pull requests, so this is an ordinary one", d.Repository)
		}
	}
	d.Published = page.Head
	c.Emit(ledger.Event{Kind: ledger.Published, Commit: page.Head, Detail: d.PullURL, Message: fmt.Sprintf("pull request %d has %.8s: %s", d.Pull, page.Head, d.PullURL)})
	return c.remember()
}

func (c *courier) title(page *forge.Page) string {
	switch {
	case c.issue != nil:
		return c.issue.Title
	case len(page.Commits) == 1:
		return page.Commits[0].Subject
	}
	return c.book.Branch + ": " + text.Count(len(page.Commits), "commit")
}
