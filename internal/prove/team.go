package prove

import (
	"path"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
)

// Gated returns checks with the quality gate among them, if a tree has one.
func Gated(r *repo.Repo, tree string, checks []check.Check) ([]check.Check, error) {
	if script, err := r.Leaf(tree, check.GateScript); err != nil || !script.Exists() {
		return checks, err
	}
	return check.WithGate(checks), nil
}

// mustPass reports whether a mandatory check is forgiven nothing. It cannot be while tests are meant to fail.
func (q *inquiry) mustPass(pr probe) bool {
	return pr.Mandatory && !q.seeksRed && !q.Task.WritesFailingTests() && (len(q.Promises) == 0 || q.Last)
}

// TakeTests sorts a test-engineer's changes to the tree from. It fills in the tests and the strayed
// files of its turn, and returns the new files that are no tests, which are only left out.
func (p *Prover) TakeTests(turn *pipeline.Wrote, from, work string) (litter []string, err error) {
	changes, err := p.repo.Diff(from, work)
	if err != nil {
		return nil, err
	}
	q, edits := &inquiry{Prover: p}, map[string]repo.Entry{}
	for _, change := range changes {
		isTest := evidence.IsOnlyTest(change.Path)
		// Rust keeps unit tests in the source file, so there the rest of the file has to be as it was.
		if !isTest && path.Ext(change.Path) == ".rs" && change.Old.IsFile() && change.New.IsFile() {
			isTest = evidence.SameButForTests(change.Path, q.content(change.Old), q.content(change.New))
		}
		switch {
		case isTest:
			edits[change.Path], turn.Tests = change.New, append(turn.Tests, change.Path)
		case change.Old.Exists():
			turn.Strayed = append(turn.Strayed, change.Path)
		default:
			litter = append(litter, change.Path)
		}
	}
	turn.WithTests, err = p.repo.Edit(from, edits)
	return litter, err
}
