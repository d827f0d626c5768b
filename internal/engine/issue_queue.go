package engine

import (
	"context"
	"errors"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A QueuedIssue is what became of one issue of a queue, or what would.
type QueuedIssue struct {
	Issue    int            `json:"issue"`
	Title    string         `json:"title"`
	Plan     *IssuePlan     `json:"plan,omitempty"`
	Standing *IssueStanding `json:"standing,omitempty"`
	// Error says why it was refused, or stopped short.
	Error string `json:"error,omitempty"`
}

// A Queue is the open issues that have all of some labels, oldest first.
type Queue struct {
	Labels []string
	// Limit bounds the issues that agents are called for. Zero is no bound.
	Limit   int
	Execute bool
}

// RunQueue plans or runs a queue's issues one after another. One that fails or is refused holds no other,
// but three that fail in a row, or a provider that has to be waited for, end it.
func (p *Project) RunQueue(ctx context.Context, queue Queue, options IssueOptions, report func(ledger.Event)) ([]QueuedIssue, error) {
	connection, err := p.connect(ctx, options.Repository, report)
	if err != nil {
		return nil, err
	}
	issues, err := connection.api.Labelled(ctx, queue.Labels)
	if err != nil {
		return nil, err
	}
	results, worked, failures := []QueuedIssue{}, 0, 0
	var left error
	for _, issue := range issues {
		if queue.Limit > 0 && worked == queue.Limit {
			break
		}
		result := QueuedIssue{Issue: issue.Number, Title: issue.Title}
		err := p.runQueued(ctx, &result, queue.Execute, options, report)
		if results = append(results, result); ctx.Err() != nil {
			return results, ctx.Err()
		}
		if result.costs() {
			if worked, failures = worked+1, failures+1; err == nil || fault.KindOf(err) == fault.Waiting {
				failures = 0
			}
		}
		switch waits := fault.KindOf(err) == fault.Waiting; {
		case waits && !errors.Is(err, ErrUnfinished) && !errors.Is(err, errChecksUndecided), fault.KindOf(err) == fault.BadInput:
			return results, err
		case failures == sameFailureLimit:
			return results, fault.New(fault.Failed, "%d issues in a row failed", failures).Try("look for a common cause with `bridle issue status %d`", issue.Number)
		case err != nil && (left == nil || !waits):
			left = fault.New(fault.KindOf(err), "%w", ErrUnfinished)
		}
	}
	return results, left
}

func (q QueuedIssue) costs() bool {
	return q.Plan != nil && len(q.Plan.Plan.Tasks) > 0 || q.Standing != nil && q.Standing.Tasks.RunSpend[task.Prompts] > 0
}

// runQueued gives the issue a project of its own, since a run changes its project's list and branch.
func (p *Project) runQueued(ctx context.Context, result *QueuedIssue, execute bool, options IssueOptions, report func(ledger.Event)) error {
	own, err := Open(p.Dir, p.flags, p.Env)
	if err != nil {
		return err
	}
	defer own.Close()
	if own.Settings, options.Number = p.Settings, result.Issue; execute {
		result.Standing, err = own.RunIssue(ctx, options, report)
	} else {
		result.Plan, err = own.PlanIssue(ctx, options, report)
	}
	if err != nil {
		result.Error = text.Line(p.mask(err.Error()), 1000)
	}
	return err
}
