package prove

import (
	"context"
	"fmt"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/repo"
)

// Holds reports whether a task's check passes on a commit. A failure is tried again after the
// repository checks, which also gives it whatever they build.
func (p *Prover) Holds(ctx context.Context, on repo.Commit, taskID string, c check.Check) (evidence.Result, bool, error) {
	defer p.borrowing()()
	own := probe{Check: c, taskID: taskID}
	purpose := fmt.Sprintf("recheck of task %s on %.8s", taskID, on.ID)
	results, err := p.baselines(ctx, on, []probe{own}, purpose)
	if err != nil || passes(c, results[0]) {
		return evidence.Result{}, err == nil, err
	}
	probes, err := p.repositoryProbes(ctx, on)
	if err != nil {
		return evidence.Result{}, false, err
	}
	probes = append(probes, own)
	results = make([]evidence.Result, len(probes))
	err = p.runBaselines(ctx, on, probes, indexesUpTo(len(probes)-1, probes), results, purpose)
	last := results[len(probes)-1]
	return last, passes(c, last), err
}

func passes(c check.Check, result evidence.Result) bool {
	strict := evidence.Leniency{Strict: true, TrustExit: evidence.Tolerates(c.Run)}
	return evidence.Compare(result, result, strict).Standing != evidence.Red && !evidence.RanNothing(c.Run, result)
}

// Unkept names the promised tests that still fail on a commit.
func (p *Prover) Unkept(ctx context.Context, on repo.Commit, promises []evidence.Failures) ([]string, error) {
	defer p.borrowing()()
	probes, err := p.repositoryProbes(ctx, on)
	if err != nil {
		return nil, err
	}
	results, err := p.baselines(ctx, on, probes, "recheck of the tests that were landed failing")
	var names []string
	for i, result := range results {
		names = append(names, unkept(promises, probes[i].Name, result)...)
	}
	return names, err
}

func (p *Prover) repositoryProbes(ctx context.Context, on repo.Commit) ([]probe, error) {
	checks, err := p.Checks(ctx, on)
	var probes []probe
	for _, c := range checks {
		if c.Severity != check.Warning {
			probes = append(probes, probe{Check: c})
		}
	}
	return probes, err
}

// Known returns a repository check's result on a tree, if it has run there in this environment, or else nil.
func (p *Prover) Known(tree string, c check.Check) (*evidence.Result, error) {
	return p.cached(tree, probe{Check: c})
}
