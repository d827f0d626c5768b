package engine

import (
	"cmp"
	"context"

	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/ledger"
)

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
		*d = ledger.Delivery{Repository: d.Repository, Branch: d.Branch, Base: d.Base, Publishes: d.Publishes}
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
