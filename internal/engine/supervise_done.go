package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// An Outcome is what came of offering supervised work.
type Outcome struct {
	*Entry
	// Files are those that the task changed.
	Files []string `json:"files"`
	// Problems say why the work was sent back.
	Problems []evidence.Problem `json:"problems,omitempty"`
	// Broken holds the earlier tasks whose checks the work broke, and which are open again.
	Broken []*Entry `json:"broken,omitempty"`
}

// errSentBack ends a supervised task's steps where a run would call a writer again.
var errSentBack = errors.New("sent back")

// Done takes the task in hand through its pipeline, with the checkout's changes in place of every writing role's.
// The outcome is nil if the work could not be judged. The error is nil only if the task is done.
func (p *Project) Done(ctx context.Context, id string, report func(ledger.Event)) (outcome *Outcome, err error) {
	err = p.supervise(ctx, report, started(id), func(j *job, entry *Entry) error {
		var files []string
		if inHand(j.record) { // otherwise its landing had been cut off, and is finished by now
			if files, err = j.offerWork(ctx, entry); err != nil {
				return err
			}
		}
		var unkept error
		if !inHand(j.record) {
			_, unkept = j.sweep(ctx)
		}
		if err := j.recordPackages(ctx, nil); err != nil {
			return err
		}
		outcome, err = j.outcome(files)
		return cmp.Or(err, unkept)
	})
	switch {
	case err != nil || outcome.Status == task.Done:
		return outcome, err
	case outcome.Status == task.Waiting || outcome.Status == task.Blocked:
		return outcome, fault.New(fault.Waiting, "%w", ErrUnfinished)
	}
	return outcome, fault.New(fault.Failed, "%w", ErrUnfinished)
}

func (j *job) offerWork(ctx context.Context, entry *Entry) (files []string, err error) {
	record, s := j.record, j.record.Supervision
	j.focus(record)
	if err := j.dropTicks(); err != nil {
		return nil, err
	}
	taken, err := j.take(s)
	if err = cmp.Or(err, taken.untangled(entry.ID)); err != nil {
		return nil, err
	}
	j.offer = &taken
	j.mention(taken)
	if err := j.adopt(taken); err != nil {
		return nil, err
	}
	// A person decides when to give up, so no attempt is the last.
	settings := *j.Settings
	settings.Attempts, settings.MayEdit, settings.Protect = math.MaxInt, s.MayEdit, s.Protect
	j.Settings, j.Host.Settings = &settings, &settings
	j.task.Check, j.task.TestFile, j.task.MayEdit, j.task.Bug = s.Task.Check, s.Task.TestFile, s.Task.MayEdit, s.Task.Bug
	// A verdict on this very work stands. Anything less is worked out again.
	if record.State = record.State.Observe(pipeline.Resumed{}, 0); record.State.Approval == nil || record.State.Halt != nil {
		record.State = j.restart()
		record.State.Work = taken.work
	}
	if err = j.carryOut(ctx); errors.Is(err, errSentBack) {
		record.State.Work = taken.work // seeing red leaves only the tests there
		err = j.save(record)
	}
	return taken.files, err
}

// dropTicks takes back a tick that was made by hand while the task was in hand, so that the proof decides.
// In a package, one word can tick every task.
func (j *job) dropTicks() error {
	for _, entry := range j.start.Entries {
		watched := entry.Key == j.task.Key || slices.Contains(j.record.Supervision.Open, entry.Key)
		if !watched || entry.Level != evidence.Unproven {
			continue
		}
		j.notice("dropped the tick of %s: only Bridle ticks tasks", entry.ID)
		if err := j.restorePackage(); err != nil {
			return err
		}
		list, err := j.book.Read()
		if err != nil {
			return err
		}
		if now, _ := list.Find(entry.Task); now.Status == task.Done {
			if err := j.book.Write(land.Tick{Task: entry.Task, Mark: &tasklist.Mark{}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// restorePackage undoes edits to those of a package's own files that had none at the start. They are kept under a ref.
func (j *job) restorePackage() error {
	dir, s := j.start.packageOf(&Entry{Task: j.task}), j.record.Supervision
	if dir == "" {
		return nil
	}
	tip, err := j.tip()
	if err != nil {
		return err
	}
	now, err := j.Repo.WorkingTree()
	if err != nil {
		return err
	}
	changes, err := j.Repo.Diff(now, tip.Tree)
	earlier, earlierErr := j.Repo.Diff(s.Head.Tree, s.Before)
	owns, dirty := j.book.Owns(), repo.Paths(earlier)
	changes = slices.DeleteFunc(changes, func(c repo.Change) bool {
		return !owns(c.Path) || !strings.HasPrefix(c.Path, dir+"/") || !c.New.Exists() || slices.Contains(dirty, c.Path)
	})
	if err = errors.Join(err, earlierErr); err != nil || len(changes) == 0 {
		return err
	}
	kept, err := j.Repo.Draft(now, tip, "Edits to "+dir+" that were dropped")
	if err != nil {
		return err
	}
	ref := fmt.Sprintf("%sdropped-%.8s", refPrefix(j.book.Scope, j.record), kept.ID)
	j.notice("dropped the edits to %s; they are kept at %s", text.List(repo.Paths(changes), 3), ref)
	if err := j.Repo.SetRef(ref, kept.ID); err != nil {
		return err
	}
	return j.Repo.Overwrite(changes)
}

// stand takes a role's turn in supervised work. It returns nil where the turn is an agent's after all.
func (j *job) stand(role pipeline.Role) (pipeline.Observation, error) {
	state := j.record.State
	switch {
	case role.Examines():
		if _, err := j.resolveAgent(j.Settings.AgentFor(role)); fault.KindOf(err) == fault.Refused {
			return pipeline.Halted{Cause: pipeline.NeedsApproval, Reason: "it needs a review (" + whyReview(state) + "), and no agent can give one"}, nil
		}
		return nil, nil
	case len(state.Feedback) > 0:
		return nil, errSentBack
	case j.record.Base != j.offer.base:
		return nil, fault.Refuse("%s moved while the work was being proven", j.book.Branch).Try("run the same command again")
	}
	wrote := pipeline.Wrote{Work: j.offer.work}
	if j.task.NeedsPerson() {
		wrote.Person = text.Line(j.task.Title, 200)
	}
	return wrote, nil
}

func whyReview(state pipeline.State) string {
	switch proof := state.Proof; {
	case !proof.Changed:
		return "no file has changed since the start"
	case len(proof.Guarded) > 0:
		return "it edits " + text.List(proof.Guarded, 5)
	case state.Pipeline == pipeline.Team:
		return "the team pipeline always does"
	case state.Fallback != "":
		return state.Fallback
	case slices.Contains(proof.Doubts, evidence.RedByBuild):
		return "the new tests failed only to build"
	}
	return "no check of its own shows it done"
}

func (j *job) outcome(files []string) (*Outcome, error) {
	board, err := j.board()
	if err != nil {
		return nil, err
	}
	entry, err := board.Find(j.task.ID)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{Entry: entry, Files: append([]string{}, files...)}
	for _, before := range j.start.landed() {
		if now, err := board.Find(before.ID); err == nil && before.Status == task.Done && now.Status != task.Done {
			outcome.Broken = append(outcome.Broken, now)
		}
	}
	if mask := j.Host.Masker.Mask; entry.Supervised {
		for _, p := range j.record.State.Feedback {
			outcome.Problems = append(outcome.Problems, evidence.Problem{Summary: mask(p.Summary), Remedy: mask(p.Remedy), Output: mask(p.Output)})
		}
	}
	return outcome, nil
}

// release ends the supervision of a task whose work has landed.
func (j *job) release() error {
	if record := j.record; record.Supervision == nil || cause(record) != pipeline.Landed && cause(record) != pipeline.NeedsPerson {
		return nil
	}
	j.record.Supervision = nil
	return j.Repo.DeleteRefs(startRef(j.book.Scope, j.record))
}

// takeForAccepting makes the checkout's changes the work of a task that is still in hand.
func (p *Project) takeForAccepting(entry *Entry) error {
	if !entry.Supervised {
		return nil
	}
	taken, err := p.take(entry.record.Supervision)
	if err = cmp.Or(err, taken.untangled(entry.ID)); err == nil {
		taken.hold(entry.record)
	}
	return err
}
