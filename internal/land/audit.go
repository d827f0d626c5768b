package land

import (
	"fmt"
	"slices"

	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// Teamwork is a receipt's account of the team pipeline.
type Teamwork struct {
	Outcome pipeline.Outcome `json:"outcome"`
	// Commit is what Bridle read back from Git before the branch moved.
	Commit pipeline.CommitAudit `json:"commit"`
	// Calls counts each role's calls. They are not a provider's requests.
	Calls map[pipeline.Role]int `json:"calls"`
}

// addTeam adds the passes that follow the review, where the whole team has given them.
func (p *Predicate) addTeam(state pipeline.State, calls []*ledger.Call) {
	team := state.Team
	if team.Commit == nil {
		return
	}
	p.Verdicts = append(p.Verdicts, Verdict{pipeline.TestEngineer, *team.Tested}, Verdict{pipeline.Auditor, *team.Audit})
	if team.Confirmed != nil {
		p.Verdicts = append(p.Verdicts, Verdict{pipeline.CommitAuditor, *team.Confirmed})
	}
	p.Team = &Teamwork{Outcome: pipeline.LocalAudited, Commit: *team.Commit, Calls: ledger.CallsByRole(calls)}
}

// commit returns the commit of a delivery: the one that was audited, or else a new one.
func (l *Lander) commit(d Delivery) (repo.Commit, error) {
	state := d.Record.State
	if audited := state.Team.Commit; audited != nil {
		return repo.Commit{ID: audited.ID, Tree: audited.Tree}, nil
	}
	commit, err := l.Book.Repo.Commit(state.Proof.Tree, d.Record.Base, l.message(d))
	if err != nil {
		return commit, fmt.Errorf("commit task %s: %w", d.Record.ID, err)
	}
	return commit, nil
}

// Commit makes a delivery's commit, moves no ref, and reads the commit back from Git.
// Its paths are those in which it differs from the tree against.
func (l *Lander) Commit(d Delivery, against string) (seen pipeline.Committed, err error) {
	commit, err := l.commit(d)
	if err != nil {
		return seen, err
	}
	read, err := l.Book.Repo.Inspect(commit.ID)
	if err != nil {
		return seen, err
	}
	seen = pipeline.Committed{
		CommitAudit: pipeline.CommitAudit{ID: commit.ID, Parents: read.Parents, Tree: read.Tree},
		Base:        d.Record.Base.ID, Labelled: slices.Contains(read.Trailers, "Task-ID: "+text.Line(d.Tick.Task.ID, 200)),
	}
	seen.Paths, err = l.Book.Changed(against, read.Tree)
	return seen, err
}

// Changed returns the paths in which two trees differ, in order, without Bridle's own files.
func (b *Book) Changed(from, to string) ([]string, error) {
	changes, err := b.Repo.Diff(from, to)
	paths := slices.DeleteFunc(append([]string{}, repo.Paths(changes)...), b.Owns())
	slices.Sort(paths)
	return paths, err
}
