package engine

import (
	"cmp"
	"context"

	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
)

// A Publication is a task list's branch that has been found fit to publish.
type Publication struct {
	Repository string `json:"repository"`
	Base       string `json:"base"`

	project *Project
	via     *connection
	options PublishOptions
}

// PlanPublication makes sure, before anything is spent, that the list's branch could be published. It writes nothing.
func (p *Project) PlanPublication(ctx context.Context, options PublishOptions, report func(ledger.Event)) (*Publication, error) {
	if err := cmp.Or(checkExpectedHead(options.ExpectedHead), p.NeedRepo()); err != nil {
		return nil, err
	}
	target, err := p.bookOf(ledger.Scope{Branch: p.Settings.Branch})
	if err != nil {
		return nil, err
	}
	store, err := p.Ledger()
	if err != nil {
		return nil, err
	}
	earlier, err := store.Delivery(reworkList(target.Branch))
	if err != nil {
		return nil, err
	}
	via, err := p.connect(ctx, options.Repository, report)
	if err != nil {
		return nil, err
	}
	branches, err := via.remote.Branches(ctx)
	if err != nil {
		return nil, err
	}
	base, err := via.baseOf(p, earlier, branches)
	if err = cmp.Or(err, via.checkTarget(target.Branch, base)); err != nil {
		return nil, err
	}
	if _, err := via.pullOf(ctx, target.Branch, base); err != nil {
		return nil, err
	}
	p.publishes = true
	return &Publication{Repository: via.api.Repository(), Base: base, project: p, via: via, options: options}, via.checkAccess(ctx, base, branches[base])
}

// Publish takes the branch, on which a run has just finished, to a pull request that is ready.
// Rework goes into a list of its own, and may spend what the task list has left.
func (pub *Publication) Publish(ctx context.Context, reset bool, report func(ledger.Event)) (*IssueStanding, error) {
	p := pub.project
	board, err := p.Board()
	if err != nil {
		return nil, err
	}
	spent, err := p.ledger.Spend(board.Scope)
	if err != nil {
		return nil, err
	}
	settings := *p.Settings
	settings.Tasks, settings.Branch, settings.TaskCheck, settings.Spend = reworkList(board.Branch), board.Branch, "", task.Usage{}
	for unit, limit := range p.Settings.Spend {
		settings.Spend[unit] = max(limit-spent[unit], 0)
	}
	// Rework has no test of its own to see failing, so a judge has to stand in.
	if !settings.Pipeline.Judged() {
		settings.Pipeline = pipeline.Review
	}
	p.Settings, p.book = &settings, nil
	c, err := p.beginCourier(ctx, pub.via, pub.Base, pub.options, reset, report)
	if err != nil {
		return nil, err
	}
	c.carried = board.landed()
	if err = c.prepare(ctx, nil); err == nil {
		err = c.withdrawStalled()
	}
	if err == nil {
		err = c.publish(ctx)
	}
	return c.end(err)
}
