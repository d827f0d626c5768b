package engine

import (
	"errors"
	"slices"
	"time"

	"bridle/internal/ledger"
	"bridle/internal/repo"
)

// A reference is what a task's work is compared with, while the branch's tip is a given commit.
type reference struct {
	repo.Commit
	tip string
}

// reference returns the commit that the work is judged against. That is its base, unless a live agent has
// committed part of the work itself: a weakened test would otherwise pass for the state before the task.
func (j *job) reference() (repo.Commit, error) {
	base, s := j.record.Base, j.record.Supervision
	if s == nil || s.Head.ID == base.ID {
		return base, nil
	}
	if j.against.tip != base.ID {
		commit, err := j.withoutOwnCommits(base)
		if err != nil {
			return repo.Commit{}, err
		}
		j.against = reference{commit, base.ID}
	}
	return j.against.Commit, nil
}

// withoutOwnCommits returns the tip as it would be if nothing had been committed for the task.
// It builds up from the start, so that a commit which was amended or rebased hides nothing.
func (j *job) withoutOwnCommits(tip repo.Commit) (repo.Commit, error) {
	s := j.record.Supervision
	others, own, err := j.sortCommits(tip)
	if err != nil || own == 0 {
		return tip, err
	}
	tree, err := j.startWithCommitted(s, tip)
	for _, step := range others {
		if err == nil {
			tree, err = j.carryOver(step.From, step.To.Tree, tree, step.To.Tree)
		}
	}
	if err == nil {
		tree, _, err = j.book.Strip(tip, tree)
	}
	switch {
	case err != nil || tree == tip.Tree:
		return tip, err
	case tree == s.Head.Tree:
		return s.Head, nil
	}
	return j.Repo.Draft(tree, s.Head, "The branch without the commits made for the task")
}

// sortCommits returns the commits since the start that are not the task's, oldest first, and counts the rest.
func (j *job) sortCommits(tip repo.Commit) (others []repo.Step, own int, err error) {
	s := j.record.Supervision
	steps, err := j.Repo.Steps(s.Head, tip)
	if err != nil || len(steps) == 0 {
		return nil, 0, err
	}
	history, err := j.trail(repo.Range(s.Head, tip))
	for _, step := range steps {
		landed := history.newest(func(l *Landed) bool { return l.ID == step.To.ID }).sound()
		older := step.At.Before(s.At.Truncate(time.Second))
		switch last := len(others) - 1; {
		case step.ByUser && !landed && !older && !slices.Contains(s.Aside, step.To.ID):
			own++
		case last >= 0 && others[last].To == step.From:
			others[last].To = step.To // a long pull is then one merge
		default:
			others = append(others, step)
		}
	}
	return others, own, err
}

// startWithCommitted returns the start's tree, with as much of the user's earlier work as has been committed since.
func (p *Project) startWithCommitted(s *ledger.Supervision, tip repo.Commit) (string, error) {
	before, err := p.earlierWork(s, tip)
	if err != nil {
		return "", err
	}
	earlier, err := p.Repo.Diff(s.Head.Tree, s.Before)
	left, leftErr := p.Repo.Diff(tip.Tree, before)
	if err = errors.Join(err, leftErr); err != nil {
		return "", err
	}
	uncommitted, edits := repo.Paths(left), map[string]repo.Entry{}
	for _, change := range earlier {
		if !slices.Contains(uncommitted, change.Path) {
			edits[change.Path] = change.New
		}
	}
	return p.Repo.Edit(s.Head.Tree, edits)
}

// noteAside records what was committed while the task was put aside, which is no part of it.
func (j *job) noteAside(s *ledger.Supervision) error {
	from := s.Head
	if n := len(s.Checkpoints); n > 0 {
		from = s.Checkpoints[n-1].Base
	}
	tip, err := j.tip()
	if err != nil {
		return err
	}
	steps, err := j.Repo.Steps(from, tip)
	for _, step := range steps {
		s.Aside = append(s.Aside, step.To.ID)
	}
	return err
}
