package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/ledger"
	"bridle/internal/repo"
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
