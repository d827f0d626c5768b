package engine

import (
	"errors"
	"slices"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// A taking is a supervised task's work, told apart from the rest of the user's checkout.
type taking struct {
	base repo.Commit
	// work is the base's tree with the task's changes, which are to files.
	work  string
	files []string
	// earlier lists the user's own uncommitted work, and tangled the files in which the task has changed the same lines.
	earlier, tangled []string
	// leftOut lists new files that are not the task's: they were there, ignored, or they are repositories.
	leftOut []string
}

// take reads the checkout, and returns the branch's tip plus what has changed since the start.
func (p *Project) take(s *ledger.Supervision) (t taking, err error) {
	if t.base, err = p.Repo.Tip(p.book.Branch); err != nil {
		return t, err
	}
	before, err := p.earlierWork(s, t.base)
	if err != nil {
		return t, err
	}
	now, err := p.Repo.WorkingTree()
	if err != nil {
		return t, err
	}
	own, shared, err := p.sortChanges(&t, s, before, now)
	if err != nil {
		return t, err
	}
	if t.work, err = p.Repo.Edit(t.base.Tree, own); err != nil {
		return t, err
	}
	// Of a file that the user had changed too, only the task's lines are taken.
	since, err := p.Repo.Edit(before, shared)
	if err != nil {
		return t, err
	}
	merged, tangled, err := p.Repo.Reapply(repo.Commit{Tree: before}, since, repo.Commit{Tree: t.work})
	if t.tangled = tangled; err == nil && len(tangled) == 0 {
		t.work = merged
	}
	changes, diffErr := p.Repo.Diff(t.base.Tree, t.work)
	earlier, earlierErr := p.Repo.Diff(t.base.Tree, before)
	t.files, t.earlier = repo.Paths(changes), slices.DeleteFunc(repo.Paths(earlier), p.book.Owns())
	return t, errors.Join(err, diffErr, earlierErr)
}

// earlierWork returns a tip with what was uncommitted at the start. What no longer applies has been committed since.
func (p *Project) earlierWork(s *ledger.Supervision, tip repo.Commit) (string, error) {
	return p.carryOver(s.Head, s.Before, tip.Tree, tip.Tree)
}

// carryOver makes the change from a commit to a tree on another tree. Files that conflict are taken from winner.
func (p *Project) carryOver(from repo.Commit, to, onto, winner string) (string, error) {
	merged, conflicts, err := p.Repo.Reapply(from, to, repo.Commit{Tree: onto})
	edits := map[string]repo.Entry{}
	for _, file := range conflicts {
		if err == nil {
			edits[file], err = p.Repo.Leaf(winner, file)
		}
	}
	if err != nil {
		return "", err
	}
	return p.Repo.Edit(merged, edits)
}

// sortChanges splits what has changed since the start into the files that were clean then, and those that were not.
func (p *Project) sortChanges(t *taking, s *ledger.Supervision, before, now string) (own, shared map[string]repo.Entry, err error) {
	changes, err := p.Repo.Diff(before, now)
	own, shared = map[string]repo.Entry{}, map[string]repo.Entry{}
	owns := p.book.Owns()
	for _, change := range changes {
		committed, err := p.Repo.Leaf(t.base.Tree, change.Path)
		wasIgnored := func(path string) bool {
			return path == change.Path || strings.HasSuffix(path, "/") && strings.HasPrefix(change.Path, path)
		}
		switch isNew := !committed.Exists(); {
		case err != nil:
			return nil, nil, err
		case owns(change.Path), change.New == committed, isNew && evidence.Matches(p.Settings.Carry, change.Path):
		case isNew && (change.New.Mode == repo.Submodule || slices.ContainsFunc(s.Ignored, wasIgnored)):
			t.leftOut = append(t.leftOut, change.Path)
		case change.Old == committed:
			own[change.Path] = change.New
		default:
			shared[change.Path] = change.New
		}
	}
	return own, shared, err
}

func (t taking) untangled(id string) error {
	if len(t.tangled) == 0 {
		return nil
	}
	return fault.Refuse("the task's changes to %s cannot be told from your uncommitted work from before it", text.List(t.tangled, 5)).
		Try("make that work part of the task with `bridle task start %s --include %s`, or undo the task's changes there", text.ShellWord(id), text.ShellWord(t.tangled[0]))
}

// mention says what a taking leaves out.
func (j *job) mention(t taking) {
	if len(t.leftOut) > 0 {
		j.warn("left out %s: ignored when the task was started, or a repository of its own", text.List(t.leftOut, 5))
	}
	if err := t.untangled(j.task.ID); err != nil && j.offer == nil {
		j.warn("%s", err)
	}
	// An error here is met again when the work is proven.
	if _, own, _ := j.sortCommits(t.base); own > 0 {
		j.notice("judged as part of the task: %s made on %s since the start", text.Count(own, "commit"), j.book.Branch)
	} else if j.record.Supervision.Head.ID != t.base.ID {
		j.notice("%s has moved since the start; what was committed meanwhile is the base, and no part of the task", j.book.Branch)
	}
}

// hold makes a taking the record's work. It reports whether that is other work than before, of which nothing is known yet.
func (t taking) hold(record *ledger.Record) bool {
	if t.base == record.Base && t.work == record.Supervision.Offered {
		return false
	}
	feedback, findings := record.State.Feedback, record.State.Findings
	record.State = pipeline.Start(record.State.Pipeline, record.State.Forced)
	record.Base, record.State.Work, record.State.Feedback, record.Supervision.Offered = t.base, t.work, feedback, t.work
	record.State.Findings = findings
	return true
}

// adopt is hold, and keeps the work under a ref.
func (j *job) adopt(t taking) error {
	if !t.hold(j.record) && j.record.Ref != "" || len(t.files) == 0 {
		return nil
	}
	return j.keep(t.work)
}

// A pending is a change, with what the user's checkout has at its path now.
type pending struct {
	repo.Change
	now repo.Entry
}

func (p *Project) againstCheckout(from, to string) ([]pending, error) {
	now, err := p.Repo.WorkingTree()
	if err != nil {
		return nil, err
	}
	changes, err := p.Repo.Diff(from, to)
	all := make([]pending, len(changes))
	for i, change := range changes {
		if all[i].Change = change; err == nil {
			all[i].now, err = p.Repo.Leaf(now, change.Path)
		}
	}
	return all, err
}

// handOver readies the checkout for the commit of work that was done in it. The task's changes are
// staged, so that whatever else those files hold stays in them, uncommitted. A file that is still as it was
// offered also gets the pre-commit hook's fixes.
func (j *job) handOver() (pipeline.Observation, error) {
	s := j.record.Supervision
	if current, err := j.Repo.CurrentBranch(); err != nil || current != j.book.Branch || j.Repo.Unfinished(current) != "" {
		return nil, err
	}
	changes, err := j.againstCheckout(j.record.Base.Tree, j.record.State.Work)
	if err != nil {
		return nil, err
	}
	staged, err := j.Repo.Staged()
	if err != nil {
		return nil, err
	}
	var stage, fix []repo.Change
	for _, c := range changes {
		offered, err := j.Repo.Leaf(s.Offered, c.Path)
		switch {
		case err != nil:
			return nil, err
		case c.now == c.Old:
			continue
		case slices.Contains(s.Staged, c.Path) && slices.Contains(staged, c.Path):
			return pipeline.Halted{Cause: pipeline.InTheWay, Reason: "proven, but not landed: your staged work in " + c.Path + " is in the way; unstage it"}, nil
		case c.now == offered && c.now != c.New:
			fix = append(fix, c.Change)
		}
		stage = append(stage, c.Change)
	}
	if err = j.Repo.Overwrite(fix); err == nil {
		err = j.Repo.Stage(stage)
	}
	if blocked, ok := errors.AsType[*repo.InTheWayError](err); ok {
		return pipeline.Halted{Cause: pipeline.InTheWay, Reason: "proven, but not landed: " + blocked.Reason}, nil
	}
	return nil, err
}
