package engine

import (
	"cmp"
	"slices"

	"bridle/internal/check"
	"bridle/internal/ledger"
	"bridle/internal/prove"
	"bridle/internal/site"
	"bridle/internal/task"
	"bridle/internal/text"
)

// Readiness says whether the branch is fit for a pull request.
type Readiness struct {
	Ready    bool     `json:"ready"`
	InTheWay []string `json:"in_the_way"`
	// URL is that of the pull request that `run --publish` has opened for the branch.
	URL string `json:"url,omitempty"`
}

// readiness runs nothing. It is nil outside a repository.
func (p *Project) readiness(board *Board, run *ledger.Run) (*Readiness, error) {
	if p.Repo == nil {
		return nil, nil
	}
	obstacles := []string{}
	for _, rule := range []struct {
		what  string
		picks func(*Entry) bool
	}{
		{"tasks are not done", func(e *Entry) bool { return !e.Issue && !e.Status.Finished() }},
		{"critical or high issues are open", func(e *Entry) bool { return e.Urgent() && !e.Status.Finished() }},
		{"bugs have no regression test", (*Entry).lacksRegressionTest},
	} {
		if ids := board.ids(rule.picks); len(ids) > 0 {
			obstacles = append(obstacles, rule.what+": "+text.List(ids, 5))
		}
	}
	unproven, err := p.unproven(board, run)
	if err != nil {
		return nil, err
	}
	dirty, err := p.uncommitted()
	if obstacles = append(obstacles, unproven...); len(dirty) > 0 {
		obstacles = append(obstacles, "work is not committed: "+text.List(dirty, 5))
	}
	readiness := &Readiness{Ready: len(obstacles) == 0, InTheWay: obstacles}
	delivery, unread := p.ledger.Delivery(reworkList(board.Branch))
	if delivery != nil {
		readiness.URL = delivery.PullURL
	}
	return readiness, cmp.Or(err, unread)
}

func (e *Entry) lacksRegressionTest() bool {
	if !needsRegressionTest(&e.Task) || e.Status == task.Skipped {
		return false
	}
	return e.Status != task.Done || e.TestFile == "" && (e.record == nil || e.record.State.Red == nil)
}

// uncommitted is empty where the branch is not the checkout's.
func (p *Project) uncommitted() ([]string, error) {
	if p.book.Elsewhere {
		return nil, nil
	}
	changed, err := p.Repo.Uncommitted()
	if err != nil {
		return nil, err
	}
	untracked, err := p.Repo.UntrackedWork()
	return append(changed, untracked...), err
}

// unproven says which checks are not known to pass on the branch's very tree.
// Without checks in the settings, they are the last run's, or else those that are detected.
func (p *Project) unproven(board *Board, run *ledger.Run) ([]string, error) {
	settings := p.Settings
	if len(settings.Checks) == 0 && run != nil {
		settings = run.Settings
	}
	checks := settings.Checks
	if len(checks) == 0 {
		checks = p.detect().Checks
	}
	tip, err := p.Repo.Resolve("HEAD")
	if p.book.Elsewhere {
		tip, err = p.Repo.Tip(board.Branch)
	}
	if err != nil {
		return nil, err
	}
	if checks, err = prove.Gated(p.Repo, tip.Tree, checks); err != nil {
		return nil, err
	}
	checks = slices.DeleteFunc(slices.Clone(checks), func(c check.Check) bool { return c.Severity == check.Warning })
	if len(checks) == 0 {
		return []string{"no check is set or detected, so nothing shows that tests pass"}, nil
	}
	host, _, err := site.NewHost(p.Root, settings, p.Env)
	if err != nil {
		return []string{"checks cannot run: " + err.Error()}, nil
	}
	return obstaclesOn(tip.Tree, checks, prove.New(host, p.Repo, p.ledger, ""))
}

func obstaclesOn(tree string, checks []check.Check, prover *prove.Prover) ([]string, error) {
	var failing, unknown, obstacles []string
	for _, c := range checks {
		switch result, err := prover.Known(tree, c); {
		case err != nil:
			return nil, err
		case result == nil:
			unknown = append(unknown, c.Name)
		case result.Failed():
			failing = append(failing, c.Name)
		}
	}
	if len(failing) > 0 {
		obstacles = append(obstacles, "checks fail: "+text.List(failing, 5))
	}
	if len(unknown) > 0 {
		obstacles = append(obstacles, "checks have no result for this commit: "+text.List(unknown, 5)+" (`bridle run --preflight` runs them)")
	}
	return obstacles, nil
}
