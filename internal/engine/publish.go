package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bridle/internal/crash"
	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// maxRefreshes bounds the trips round in one run that only a moving base causes.
const maxRefreshes = 5

// A courier is a run that takes its branch to a pull request. Its list is an issue, or the rework of
// a task list. Every step first looks at what Git, GitHub and the ledger say, so any can be repeated.
type courier struct {
	*runner
	*connection
	PublishOptions
	delivery *ledger.Delivery
	// issue is nil for a task list, whose landed tasks are then in carried.
	issue   *forge.Issue
	carried []*Entry
	// base and pushed are the remote's heads of the base and of the branch, as last seen.
	base   repo.Commit
	pushed string
}

// beginCourier locks the branch of the project's book.
func (p *Project) beginCourier(ctx context.Context, via *connection, base string, options PublishOptions, reset bool, report func(ledger.Event)) (*courier, error) {
	if _, _, err := p.bookToRecover(ctx, report); err != nil {
		return nil, err
	}
	book, err := p.Book()
	if err != nil {
		return nil, err
	}
	r, err := p.beginRunner(ctx, book, Options{Reset: reset}, report)
	if err != nil {
		return nil, err
	}
	c := &courier{runner: r, connection: via, PublishOptions: options}
	via.tell = r.Emit
	if c.delivery, err = r.store.Delivery(book.List); err != nil {
		return nil, errors.Join(err, r.End(err))
	}
	if c.delivery = cmp.Or(c.delivery, &ledger.Delivery{}); reset {
		c.delivery.Rework, c.delivery.Pull, c.delivery.PullURL = nil, 0, ""
	}
	c.delivery.Repository, c.delivery.Branch, c.delivery.Base = via.api.Repository(), book.Branch, base
	return c, nil
}

func (c *courier) remember() error { return c.store.SaveDelivery(c.book.List, c.delivery) }

func (c *courier) end(stopped error) (*IssueStanding, error) {
	defer c.Conclude(stopped)
	early := stopped
	if errors.Is(stopped, ErrUnfinished) {
		early = nil
	}
	summary, err := c.runner.end(early)
	if summary == nil {
		return nil, err
	}
	standing, unread := c.standing(c.delivery)
	if standing != nil && c.herald != nil {
		c.herald.headline = strings.TrimSpace(fmt.Sprint(standing.State, " ", standing.PullURL))
	}
	return standing, cmp.Or(err, stopped, unread)
}

// prepare picks up after a run that was killed, and leaves the local branch fit to be worked on.
// Vet, if set, is shown the heads before anything is changed.
func (c *courier) prepare(ctx context.Context, vet func(local string, branches map[string]string) error) error {
	tasks, err := readDocket(c.book)
	if err != nil {
		return err
	}
	if err := cmp.Or(tasks.write(c.book), c.remember(), c.recover()); err != nil {
		return err
	}
	if merging := c.delivery.Merging; merging != nil {
		if err := c.finishMove(c.Repo.FinishAdvance(c.book.Branch, merging.From, merging.To, merging.At)); err != nil {
			return err
		}
	}
	if err := c.readEvidence(); err != nil {
		return err
	}
	if err := c.sync(ctx, vet); err != nil {
		return err
	}
	return c.startFromBase()
}

// sync looks at the remote, and makes the local branch hold whatever a push must not drop.
func (c *courier) sync(ctx context.Context, vet func(local string, branches map[string]string) error) error {
	d := c.delivery
	tip, err := c.tip()
	if err != nil {
		return err
	}
	branches, err := c.remote.Branches(ctx)
	if err == nil && vet != nil {
		err = vet(tip.ID, branches)
	}
	if err != nil {
		return err
	}
	if branches[d.Base] == "" {
		return fault.Refuse("%s is gone from %s", d.Base, c.remote.Name).Try("name another base with --base")
	}
	if c.base, err = c.remote.Fetch(ctx, d.Base, branches[d.Base]); err != nil {
		return err
	}
	if c.pushed = branches[d.Branch]; c.pushed == "" {
		return nil
	}
	theirs, err := c.remote.Fetch(ctx, d.Branch, c.pushed)
	if err != nil {
		return err
	}
	heads, err := c.heads(tip.ID, theirs.ID)
	if heads.Known, heads.Expected = d.Known, c.ExpectedHead; err != nil {
		return err
	}
	switch heads.Reconcile() {
	case forge.Foreign:
		return pushedByOthers(d.Branch, theirs.ID)
	case forge.Follow:
		c.notice("%s follows %s to %.8s", d.Branch, c.remote.Name, theirs.ID)
		err = c.move(&ledger.Merging{From: tip, To: theirs})
	case forge.Join:
		err = c.join(tip, theirs)
	}
	if err != nil {
		return err
	}
	d.Known = theirs.ID
	return c.remember()
}

// startFromBase makes an issue's branch, and keeps one that has no commit of its own at the base's tip.
func (c *courier) startFromBase() error {
	d := c.delivery
	tip, err := c.tip()
	if err != nil {
		return err
	}
	if tip.ID == "" && c.issue != nil {
		// What had landed is gone with the branch.
		*d = ledger.Delivery{Repository: d.Repository, Branch: d.Branch, Base: d.Base}
		c.notice("made branch %s from %s/%s", d.Branch, c.remote.Name, d.Base)
		if err := cmp.Or((&docket{Tasks: []docketTask{}}).write(c.book), c.remember()); err != nil {
			return err
		}
	}
	behind, err := c.Repo.Contains(c.base.ID, tip.ID)
	if err == nil && c.issue != nil && c.pushed == "" && tip.ID != c.base.ID && (behind || tip.ID == "") {
		err = c.move(&ledger.Merging{From: tip, To: c.base})
		tip = c.base
	}
	d.Start = cmp.Or(d.Start, tip.ID)
	return cmp.Or(err, c.remember())
}

// work does the list's open tasks. The error is nil only if none is left.
func (c *courier) work(ctx context.Context) error {
	board, err := c.board()
	if err != nil {
		return err
	}
	if len(board.Entries) == 0 {
		c.Emit(ledger.Event{Kind: ledger.RunStarted, Message: "publishing " + c.book.Branch})
		return nil
	}
	err = c.runAll(ctx)
	if c.Reset = false; err != nil {
		return err
	}
	if board, err = c.board(); err != nil {
		return err
	}
	board.schedule(nil)
	return c.whatIsLeft(board)
}

func (c *courier) hasWork() (bool, error) {
	board, err := c.board()
	return err == nil && slices.ContainsFunc(board.Entries, func(e *Entry) bool { return !e.Status.Finished() }), err
}

// publish goes round until the pull request is ready. Each trip but the last adds rework or follows the base.
func (c *courier) publish(ctx context.Context) error {
	for refreshes, working := 0, true; refreshes < maxRefreshes; {
		if working {
			if err := c.work(ctx); err != nil {
				return err
			}
		}
		ready, err := c.trip(ctx)
		if ready || err != nil {
			return err
		}
		if working, err = c.hasWork(); err != nil {
			return err
		} else if !working {
			refreshes++
		}
	}
	return fault.New(fault.Waiting, "%w: %s moved %d times while they ran", errChecksUndecided, c.delivery.Base, maxRefreshes).Try("run the same command")
}

func (c *courier) trip(ctx context.Context) (ready bool, err error) {
	if err := c.stillWanted(ctx); err != nil {
		return false, err
	}
	if err := c.sync(ctx, nil); err != nil {
		return false, err
	}
	if working, err := c.hasWork(); working || err != nil {
		return false, err
	}
	head, err := c.refresh(ctx)
	if head == "" || err != nil {
		return false, err
	}
	// The proof may have taken long.
	if err := c.stillWanted(ctx); err != nil {
		return false, err
	}
	page, err := c.push(ctx, head)
	if errors.Is(err, repo.ErrRemoteMoved) {
		if branches, _ := c.remote.Branches(ctx); branches != nil && branches[c.book.Branch] != c.pushed {
			return false, nil // the next trip says whose commit that is
		}
	}
	if err != nil {
		return false, err
	}
	if err := c.open(ctx, page); err != nil {
		return false, err
	}
	return c.await(ctx, page)
}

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
