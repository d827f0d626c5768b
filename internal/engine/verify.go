package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/prove"
	"bridle/internal/repo"
	"bridle/internal/site"
	"bridle/internal/task"
	"bridle/internal/text"
)

// quickSample is how many tasks, and how many commits of a range, a quick verification takes.
const quickSample = 3

// VerifyOptions say what to prove again.
type VerifyOptions struct {
	// Range is a range of commits as git takes it. With none, HEAD alone is proven.
	Range string
	// Quick takes a sample, Reopen unticks the tasks that broke, and Strict fails a tick that has no receipt.
	Quick, Reopen, Strict bool
}

// A Verification is what came of running the checks again.
type Verification struct {
	OK   bool   `json:"ok"`
	List string `json:"list,omitempty"`
	// Commits holds those that were proven, oldest first. The last is HEAD, or the end of the range.
	Commits []VerifiedCommit `json:"commits"`
	// Done counts the tasks that are done there, and Unchecked names those of them that have no check to run.
	Done        int          `json:"done"`
	Unchecked   []string     `json:"unchecked,omitempty"`
	BadReceipts []BadReceipt `json:"bad_receipts,omitempty"`
	// Unreceipted names the tasks that are ticked without a receipt.
	Unreceipted []string `json:"ticked_without_receipt,omitempty"`
	Reopened    []string `json:"reopened,omitempty"`
	Notes       []string `json:"notes,omitempty"`
}

// A VerifiedCommit is one commit with the checks that ran on it.
type VerifiedCommit struct {
	repo.Commit
	Subject string          `json:"subject"`
	Checks  []prove.Finding `json:"checks"`
	// CheckedAt is the later commit that the repository checks ran on instead, where this one landed in a batch.
	CheckedAt string `json:"checked_at,omitempty"`
}

// A BadReceipt is a note that is unreadable, or not about its commit.
type BadReceipt struct {
	Commit  string `json:"commit"`
	Problem string `json:"problem"`
	Cure    string `json:"cure"`
}

// ErrUnverified is the cause of a verification's error where its result says it all.
var ErrUnverified = errors.New("verification failed")

// A verifier works from Git alone, in a checkout of its own that it removes.
type verifier struct {
	*Project
	VerifyOptions
	host   *site.Host
	prover *prove.Prover
	result Verification

	// book is nil without a task list, and done holds the tasks that are done at the last commit.
	book *land.Book
	done []doneTask
	// lineage is the landed commits up to the end of the range, and on to HEAD if that comes later.
	lineage trail
}

// Verify proves HEAD, or the commits of a range, again. Unless it is told to reopen tasks, it leaves
// no trace in the repository. The error is nil only if a check passed and nothing is wrong.
func (p *Project) Verify(ctx context.Context, options VerifyOptions, report func(ledger.Event)) (*Verification, error) {
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	v := &verifier{Project: p, VerifyOptions: options}
	commits, err := v.commits()
	if err = cmp.Or(err, v.mayReopen()); err != nil {
		return nil, err
	}
	if err := v.open(report); err != nil {
		return nil, err
	}
	defer v.host.Close()
	if err := v.prove(ctx, commits); err != nil {
		return nil, err
	}
	verdict := v.verdict()
	if fault.KindOf(verdict) == fault.Refused {
		return nil, verdict
	}
	if v.result.OK = verdict == nil; options.Reopen {
		err = v.reopen(ctx, report)
	}
	return &v.result, cmp.Or(err, verdict)
}

// commits returns those of the range, or else all of HEAD's, newest first.
func (v *verifier) commits() ([]repo.LogEntry, error) {
	if v.Range == "" {
		head, err := v.Repo.Resolve("HEAD")
		if err == nil && head.ID == "" {
			err = fault.Refuse("there is no commit to verify").Try("commit something first")
		}
		if err != nil {
			return nil, err
		}
		return v.Repo.Log(head.ID)
	}
	commits, err := v.Repo.Log(v.Range)
	if err != nil {
		return nil, fault.Input("%q is not a range of commits here", text.Line(v.Range, 80)).Try("give one as git takes it, such as origin/main..HEAD")
	}
	if len(commits) == 0 {
		return nil, fault.Refuse("%s holds no commit, so there is nothing to verify", v.Range).Try("leave the range out to verify HEAD")
	}
	return commits, nil
}

func (v *verifier) open(report func(ledger.Event)) error {
	host, warning, err := site.NewHost(v.Root, v.Settings, v.Env)
	if err != nil {
		return err
	}
	if err := host.Open(""); err != nil {
		return err
	}
	host.Logs, host.ReadOnly = filepath.Join(host.Temp(), "logs"), []string{v.Root, v.Repo.CommonDir}
	host.Report = func(event ledger.Event) {
		event.Time, event.Log, event.Message = time.Now(), "", text.Line(host.Masker.Mask(event.Message), 1000)
		report(event)
	}
	v.host, v.prover = host, prove.New(host, v.Repo, nil, filepath.Join(host.Temp(), "proof"))
	if warning != "" {
		v.note("%s", warning)
	}
	return nil
}

func (v *verifier) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(v.result.Notes, note) {
		v.result.Notes = append(v.result.Notes, note)
	}
}

func (v *verifier) prove(ctx context.Context, commits []repo.LogEntry) error {
	tip, inRange := commits[0], trailOf(commits)
	head, err := v.Repo.Resolve("HEAD")
	history, listAt := inRange, repo.Commit{}
	if err == nil && v.Range != "" {
		history, err = v.trail(tip.ID)
	}
	if err != nil {
		return err
	}
	if tip.ID != head.ID {
		listAt = tip.Commit
	}
	book, list, err := v.listOf(history, listAt)
	if err != nil {
		return err
	}
	if v.book, v.done = book, v.doneIn(history, book, list); book != nil {
		v.result.List = book.List
	}
	v.result.Done = len(v.done)
	v.audit(history, inRange, v.tickedBefore(history, commits[len(commits)-1]))
	if v.lineage = history; v.Range == "" {
		return v.proveCommit(ctx, duty{on: tip, history: history, tasks: v.done}, true)
	}
	if err := v.extendLineage(tip, head); err != nil {
		return err
	}
	earlier := slices.DeleteFunc(slices.Clone(inRange), func(l *Landed) bool { return l.ID == tip.ID })
	for _, d := range v.duties(sample(v, earlier, "earlier commit"), duty{on: tip, history: history, tasks: v.done}) {
		if err := v.proveCommit(ctx, d, d.on.ID == head.ID && d.on.ID == tip.ID); err != nil {
			return err
		}
	}
	return nil
}

// ownTask returns the task that an earlier commit is held to: that of its own receipt.
func (v *verifier) ownTask(l *Landed) []doneTask {
	if t := (doneTask{landed: l}); t.receipted() {
		t.Task = receiptTask(l.Receipt)
		return []doneTask{t}
	}
	return slices.DeleteFunc(slices.Clone(v.done), func(t doneTask) bool { return t.landed == nil || t.landed.ID != l.ID })
}

// proveCommit runs the checks that a commit is held to. Current is set if the commit is HEAD.
func (v *verifier) proveCommit(ctx context.Context, d duty, current bool) error {
	on := d.on
	var own []prove.Claim
	v.result.Unchecked = nil
	for _, t := range d.tasks {
		if claim, found := v.taskClaim(t, on.Commit, current); found {
			own = append(own, claim)
		} else if !t.landed.imports() {
			v.result.Unchecked = append(v.result.Unchecked, t.ID)
		}
	}
	own = append(own, criterionClaims(d.history)...)
	findings, err := v.prover.Verify(ctx, on.Commit, func(detected []check.Check) []prove.Claim {
		var shared []prove.Claim
		if d.checkedAt == "" {
			shared = v.repositoryClaims(d, current, detected)
		}
		return append(shared, sample(v, own, "task check")...)
	})
	v.result.Commits = append(v.result.Commits, VerifiedCommit{on.Commit, on.Subject, findings, d.checkedAt})
	return err
}

// sample returns all the items, or for a quick verification a few of them at random, in their order.
func sample[T any](v *verifier, items []T, noun string) []T {
	if !v.Quick || len(items) <= quickSample {
		return items
	}
	v.note("--quick took %d of %s", quickSample, text.Count(len(items), noun))
	var some []T
	for _, i := range slices.Sorted(slices.Values(rand.Perm(len(items))[:quickSample])) {
		some = append(some, items[i])
	}
	return some
}

// tickedBefore returns the tasks that were done before a range, which are not its to answer for.
func (v *verifier) tickedBefore(history trail, oldest repo.LogEntry) map[[2]string]bool {
	ticked := map[[2]string]bool{}
	if before, err := v.Repo.Resolve(oldest.ID + "^"); err == nil && before.ID != "" && v.Range != "" {
		_, list, _ := v.listOf(history, before) // a list that could not be read had nothing ticked
		for _, t := range list {
			ticked[[2]string{t.Key, t.Title}] = t.Status == task.Done
		}
	}
	return ticked
}

// audit reports the receipts that are wrong, and those that are missing.
func (v *verifier) audit(history, inRange trail, tickedBefore map[[2]string]bool) {
	for _, l := range slices.Backward(inRange) {
		if l.Flaw != "" {
			v.result.BadReceipts = append(v.result.BadReceipts, BadReceipt{l.ID, l.Flaw, dropReceipt(l.ID)})
		}
	}
	for _, t := range v.done {
		if !t.receipted() && !tickedBefore[[2]string{t.Key, t.Title}] {
			v.result.Unreceipted = append(v.result.Unreceipted, t.ID)
		}
	}
	if history.newest(func(l *Landed) bool { return l.Note == "" }) != nil {
		v.note("some of Bridle's commits have no receipt here; if they were pushed, fetch them with `%s`", fetchNotes)
	}
	if len(v.result.Unreceipted) > 0 && v.Repo.Shallow() {
		v.note("this clone is shallow; `git fetch --unshallow` and `%s` bring the older commits and their receipts", fetchNotes)
	}
}

// Findings returns how many checks have a standing, on all commits together. Advisory ones do not count.
func (r *Verification) Findings(standings ...evidence.Standing) (count int) {
	for _, commit := range r.Commits {
		for _, f := range commit.Checks {
			if !f.Advisory && slices.Contains(standings, f.Result) {
				count++
			}
		}
	}
	return count
}

func (v *verifier) verdict() error {
	r := &v.result
	switch {
	case r.Findings(evidence.Red) > 0, len(r.BadReceipts) > 0, v.Strict && len(r.Unreceipted) > 0:
		return fault.New(fault.Failed, "%w", ErrUnverified)
	case r.Findings(evidence.Green, evidence.Forgiven) > 0:
		return nil
	case r.Findings(evidence.StillRed) > 0:
		return fault.Refuse("nothing was verified: every check fails as its receipt records, which shows nothing").Try("give one that can pass with --check or --task-check")
	}
	return fault.Refuse("nothing to verify with: no check was given, named by a receipt or detected").
		Try("add --check or --task-check, or fetch the receipts with `%s`", fetchNotes)
}
