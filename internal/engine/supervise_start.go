package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/text"
)

// recentCheckpoints is how many notes a briefing repeats.
const recentCheckpoints = 5

// StartOptions say which task to start, and with what.
type StartOptions struct {
	// ID is empty for the task in hand, or else the next.
	ID string
	// Include holds globs of files whose earlier uncommitted changes are part of the task.
	Include []string
	// Restore puts the task's kept work back into the checkout.
	Restore bool
}

// A Briefing is what an agent that a person works with is told about a task.
type Briefing struct {
	ID       string        `json:"id"`
	Title    string        `json:"title"`
	Pipeline pipeline.Name `json:"pipeline"`
	Resumed  bool          `json:"resumed"`
	// Files are those that the task has changed so far.
	Files       []string            `json:"files"`
	Checkpoints []ledger.Checkpoint `json:"checkpoints,omitempty"`
	Text        string              `json:"briefing"`
}

// ErrAllDone is the cause of the error for starting a task where none is left.
var ErrAllDone = errors.New("nothing is left to do")

// Start takes a task in hand, or resumes it. What is uncommitted at its first start stays the user's own.
func (p *Project) Start(ctx context.Context, options StartOptions, report func(ledger.Event)) (briefing *Briefing, err error) {
	pick := func(b *Board) (*Entry, error) { return p.startable(b, options.ID) }
	err = p.supervise(ctx, report, pick, func(j *job, entry *Entry) error {
		if _, err := p.startable(j.start, entry.ID); err != nil {
			return err
		}
		resumed := j.record != nil && j.record.Supervision != nil && cause(j.record) != pipeline.NeedsPerson
		if err := j.takeInHand(resumed, options.Include); err != nil {
			return err
		}
		if options.Restore {
			if err := j.restore(); err != nil {
				return err
			}
		}
		briefing, err = j.briefing(resumed)
		return err
	})
	return briefing, err
}

func (p *Project) startable(b *Board, id string) (entry *Entry, err error) {
	if id == "" {
		if entry, err = b.Next(); entry == nil && err == nil {
			err = fault.Refuse("%w in %s", ErrAllDone, b.List)
		}
		return entry, err
	}
	if entry, err = b.Find(id); err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(b.Entries, func(e *Entry) bool { return e.Supervised && e != entry }); at >= 0 {
		return nil, fault.Refuse("task %s is in hand", b.Entries[at].ID).Try("finish it with `bridle task done`, or put it aside with `bridle task stop`")
	}
	if err := p.settledInList(entry); err != nil {
		return nil, err
	}
	if err := b.checkDependencies(); err != nil {
		return nil, err
	}
	for _, id := range entry.DependsOn {
		if needed, err := b.Find(id); err == nil && !needed.cleared() {
			return nil, fault.Refuse("task %s depends on %s, which is %s", entry.ID, needed.ID, needed.Status).
				Try("start that first, or run `bridle task skip %s`", text.ShellWord(needed.ID))
		}
	}
	return entry, nil
}

func (j *job) takeInHand(resumed bool, include []string) error {
	for _, other := range j.records {
		if other != j.record && inHand(other) {
			other.Supervision.Paused = true
			if err := j.save(other); err != nil {
				return err
			}
		}
	}
	if err := j.begin(); err != nil {
		return err
	}
	record := j.record
	if !resumed {
		if err := j.snapshotStart(); err != nil {
			return err
		}
	}
	s := record.Supervision
	if s.Paused {
		if err := j.noteAside(s); err != nil {
			return err
		}
	}
	if !resumed || s.Paused {
		s.Task, s.MayEdit, s.Protect = j.task, j.Settings.MayEdit, j.Settings.Protect
	}
	s.Flags, s.Paused, record.Active, record.Skipped = j.flags, false, false, false
	record.State = record.State.Observe(pipeline.Retried{}, j.Settings.Attempts)
	record.State.Accepted = false
	if err := j.include(s, include); err != nil {
		return err
	}
	return j.save(record)
}

func (j *job) snapshotStart() (err error) {
	s := &ledger.Supervision{At: time.Now()}
	var errs [4]error
	s.Head, errs[0] = j.tip()
	s.Before, errs[1] = j.Repo.WorkingTree()
	s.Staged, errs[2] = j.Repo.Staged()
	s.Ignored, errs[3] = j.Repo.Ignored()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	for _, entry := range j.start.Entries {
		if entry.File != "" && entry.Origin.List == j.task.Origin.List && entry.Status != task.Done {
			s.Open = append(s.Open, entry.Key)
		}
	}
	j.record.Supervision = s
	return nil
}

// include makes earlier changes to some files the task's own, and pins what is left against git's pruning.
func (j *job) include(s *ledger.Supervision, globs []string) error {
	earlier, err := j.Repo.Diff(s.Head.Tree, s.Before)
	if err != nil {
		return err
	}
	included := func(file string) bool { return evidence.Matches(globs, file) }
	edits := map[string]repo.Entry{}
	for _, change := range earlier {
		if included(change.Path) {
			edits[change.Path] = change.Old
		}
	}
	s.Staged = slices.DeleteFunc(s.Staged, included)
	s.Ignored = slices.DeleteFunc(s.Ignored, func(path string) bool {
		return slices.Contains(globs, path) || slices.Contains(globs, filepath.Clean(path))
	})
	if s.Before, err = j.Repo.Edit(s.Before, edits); err != nil {
		return err
	}
	pinned, err := j.Repo.Draft(s.Before, s.Head, "The checkout when "+text.Line(j.task.ID, 40)+" was started")
	if err != nil {
		return err
	}
	return j.Repo.SetRef(startRef(j.book.Scope, j.record), pinned.ID)
}

func startRef(scope ledger.Scope, record *ledger.Record) string {
	return refPrefix(scope, record) + "start"
}

// kept returns the last checkpoint that has work, or else what an earlier attempt left.
func (j *job) kept() ledger.Checkpoint {
	for _, point := range slices.Backward(j.record.Supervision.Checkpoints) {
		if point.Ref != "" {
			return point
		}
	}
	return ledger.Checkpoint{Ref: j.record.Ref, Base: j.record.Base, Work: j.record.State.Work}
}

// restore writes kept work into the checkout, but only if every file that it changes has no uncommitted work.
func (j *job) restore() error {
	kept := j.kept()
	if kept.Ref == "" {
		return fault.Refuse("task %s has no kept work to restore", j.task.ID).Try("leave --restore out")
	}
	tip, err := j.tip()
	if err != nil {
		return err
	}
	work, inTheWay, err := j.Repo.Reapply(kept.Base, kept.Work, tip)
	if err != nil {
		return err
	}
	changes, err := j.againstCheckout(tip.Tree, work)
	if err != nil {
		return err
	}
	var missing []repo.Change
	for _, c := range changes {
		// An ignored file is on disk and in no tree.
		if _, absent := os.Lstat(filepath.Join(j.Root, c.Path)); c.now == c.Old && (c.Old.Exists() || absent != nil) {
			missing = append(missing, c.Change)
		} else if c.now != c.New {
			inTheWay = append(inTheWay, c.Path)
		}
	}
	if len(inTheWay) > 0 {
		return fault.Refuse("nothing was restored, since there are other changes to %s", text.List(inTheWay, 5)).Try("take what you need from %s", kept.Ref)
	}
	return j.Repo.Overwrite(missing)
}

func (j *job) briefing(resumed bool) (*Briefing, error) {
	s := j.record.Supervision
	taken, err := j.take(s)
	if err != nil {
		return nil, err
	}
	j.mention(taken)
	brief, err := j.brief(pipeline.Implementer)
	if err != nil {
		return nil, err
	}
	plan := &Plan{}
	j.planChecks(plan)
	describeChecks(&brief, plan.Checks, j.check)
	state := j.firstState(j.start, &j.task, j.check)
	with := &kit.Supervised{TestFirst: state.Pipeline == pipeline.TDD, Files: taken.files, Earlier: taken.earlier, Standing: j.newSummary(j.start, time.Time{}).Headline()}
	if len(taken.files) == 0 {
		with.Kept = j.kept().Ref
	}
	points := s.Checkpoints[max(len(s.Checkpoints)-recentCheckpoints, 0):]
	for _, point := range points {
		if point.Note != "" {
			with.Checkpoints = append(with.Checkpoints, point.At.Local().Format(time.DateTime)+": "+point.Note)
		}
	}
	brief.Supervised, brief.Instructions = with, ""
	prompt, err := kit.Prompt(brief)
	return &Briefing{j.task.ID, j.task.Title, state.Pipeline, resumed, append([]string{}, taken.files...), points, j.Host.Masker.Mask(prompt)}, err
}
