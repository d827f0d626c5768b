package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bridle/internal/check"
	"bridle/internal/crash"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/prove"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// refresh brings the base into the branch and proves the result. It returns the head to push, or "" after adding rework.
//
// It merges, since a rebase would part each commit from the tree that its receipt is about.
func (c *courier) refresh(ctx context.Context) (head string, err error) {
	d := c.delivery
	tip, err := c.tip()
	if err != nil {
		return "", err
	}
	record := &forge.Refresh{Verdict: forge.Blocked, BaseFreshness: "STALE", HeadBefore: tip.ID, HeadAfter: tip.ID, BaseHead: c.base.ID, RemoteHead: c.pushed}
	defer func() {
		d.Refresh = record
		err = cmp.Or(err, c.remember(), writeBeside(c.book, ".refresh", []byte(record.String())))
	}()
	merging, err := c.merged(tip, c.base, d.Base)
	if err != nil {
		return "", err
	}
	record.Conflicts = merging.Conflicts
	if len(merging.Conflicts) == 0 && merging.To.Tree == c.base.Tree {
		return "", fault.Refuse("%s changes nothing in %s, so there is nothing to publish", d.Branch, d.Base).Try("if the work is in %s already, nothing is left to do", d.Base)
	}
	var mend *mending
	if len(merging.Conflicts) == 0 {
		if mend, err = c.proveHead(ctx, merging.To); err != nil {
			return "", err
		}
	}
	if mend != nil {
		if err := c.mayRework(mend.ID, mend.why); err != nil {
			return "", err
		}
	}
	if record.Merged = merging.To.ID != tip.ID; record.Merged {
		c.notice("merging %s (%.8s) into %s", d.Base, c.base.ID, d.Branch)
		if err := c.move(merging); err != nil {
			record.Merged = false
			return "", err
		}
	}
	record.Verdict, record.BaseFreshness, record.HeadAfter = forge.Rework, "CURRENT", merging.To.ID
	switch {
	case mend != nil:
		return "", c.rework(mend.docketTask, mend.why, kit.Rework{Problems: mend.problems})
	case len(merging.Conflicts) > 0:
		return "", nil
	case record.Merged:
		record.Verdict = forge.Rebased
	default:
		record.Verdict = forge.Current
	}
	return merging.To.ID, nil
}

// merged returns the move that brings another commit into the branch. No ref moves.
func (c *courier) merged(tip, theirs repo.Commit, name string) (*ledger.Merging, error) {
	m := &ledger.Merging{From: tip, To: tip}
	if holds, err := c.Repo.Contains(tip.ID, theirs.ID); holds || err != nil {
		return m, err
	}
	tree, conflicts, err := c.Repo.Merge(tip, theirs)
	if err != nil {
		return nil, fault.Refuse("merge %s into %s: %w", name, c.book.Branch, err).Try("check --base; a shallow clone needs `git fetch --unshallow`")
	}
	message := forge.Inert(fmt.Sprintf("Merge %s into %s", name, c.book.Branch), 200) + "\n"
	if len(conflicts) > 0 {
		m.Conflicts, m.Work = conflicts, tree
		message += "\nFiles in conflict are taken from the other side; the next commit restores this branch's changes to them.\n"
		edits := map[string]repo.Entry{}
		for _, file := range conflicts {
			if edits[file], err = c.Repo.Lookup(theirs.Tree, file); err != nil {
				return nil, err
			}
		}
		if tree, err = c.Repo.Edit(tree, edits); err != nil {
			return nil, err
		}
	}
	m.To, err = c.Repo.CommitMerge(tree, tip, theirs, message)
	return m, err
}

// join merges what someone else has pushed, on the user's word.
func (c *courier) join(tip, theirs repo.Commit) error {
	name := c.remote.Name + "/" + c.book.Branch
	merging, err := c.merged(tip, theirs, name)
	if err != nil {
		return err
	}
	c.notice("merging %s (%.8s) into %s", name, theirs.ID, c.book.Branch)
	return c.move(merging)
}

func conflictTask(m *ledger.Merging) (t docketTask, why string) {
	files := text.List(m.Conflicts, 3)
	return docketTask{ID: "conflict-" + m.From.ID[:8], Title: forge.Inert("Resolve the conflicts in "+files, 200)}, "the merge conflicts in " + files
}

// move takes the branch forward, and any checkout of it along.
func (c *courier) move(m *ledger.Merging) error {
	if len(m.Conflicts) > 0 {
		t, why := conflictTask(m)
		if err := c.mayRework(t.ID, why); err != nil {
			return err
		}
	}
	m.At, c.delivery.Merging = time.Now(), m
	if err := c.remember(); err != nil {
		return err
	}
	crash.Point("merge-intended")
	return c.finishMove(c.Repo.Advance(c.book.Branch, m.From, m.To))
}

// finishMove does what follows from the outcome of moving the branch. An unknown error leaves the rest to the next run.
func (c *courier) finishMove(advancing error) error {
	d, m := c.delivery, c.delivery.Merging
	if errors.Is(advancing, repo.ErrMoved) {
		if moved, err := c.Repo.Contains("refs/heads/"+d.Branch, m.To.ID); moved && err == nil {
			advancing = nil
		}
	}
	if _, inTheWay := errors.AsType[*repo.InTheWayError](advancing); inTheWay || errors.Is(advancing, repo.ErrMoved) {
		d.Merging = nil
		return cmp.Or[error](c.remember(), fault.Refuse("%s cannot be brought up to date: %w", d.Branch, advancing).Try("commit or stash any work on it, and run the same command"))
	}
	if advancing != nil {
		return advancing
	}
	crash.Point("merged")
	if len(m.Conflicts) > 0 {
		if err := c.reworkConflicts(m); err != nil {
			return err
		}
	}
	d.Merging = nil
	return c.remember()
}

// reworkConflicts adds a task that starts from both sides of each conflict, as one whose branch had moved would.
func (c *courier) reworkConflicts(m *ledger.Merging) error {
	t, why := conflictTask(m)
	if cause(c.records[t.ID]) != pipeline.Landed {
		state := pipeline.Start(c.Settings.Pipeline, true).Observe(pipeline.Moved{Conflicts: m.Conflicts}, c.Settings.Attempts)
		state.Work = m.Work
		j := &job{runner: c.runner, record: &ledger.Record{Key: t.ID, ID: t.ID, Title: t.Title, Started: time.Now(), Base: m.To, State: state}}
		if err := cmp.Or(j.keep(m.Work), c.save(j.record)); err != nil {
			return err
		}
	}
	return c.rework(t, why, kit.Rework{Conflicts: m.Conflicts})
}

// A mending is the task for a head that fails Bridle's own checks.
type mending struct {
	docketTask
	why      string
	problems []evidence.Problem
}

// proveHead judges the whole branch against the base, so only what fails there too is forgiven. Each commit's
// edits were approved when it landed, and those approvals stand. It returns nil if the head holds.
func (c *courier) proveHead(ctx context.Context, head repo.Commit) (*mending, error) {
	proof, _, err := c.prover.Prove(ctx, prove.Subject{
		Task: &task.Task{ID: "refresh", MayEdit: []string{"**"}}, Base: c.base, Work: head.Tree, Last: true,
		Compose: func(work string) (string, string, error) { return work, head.Tree, nil },
	})
	if err != nil {
		return nil, err
	}
	m := &mending{docketTask: docketTask{ID: "refresh-" + head.ID[:8], Title: "Make the checks pass together with " + c.delivery.Base}, problems: proof.Problems}
	checks, err := c.prover.Checks(ctx, c.base)
	if err != nil {
		return nil, err
	}
	// On the head that the task starts from a failure would be forgiven, so it becomes the task's own check.
	var commands []string
	for i, record := range proof.Checks {
		at := slices.IndexFunc(checks, func(c check.Check) bool { return c.Name == record.Name })
		if record.Result == evidence.Red && !record.Advisory && !record.Hidden && !record.FailedBefore && at >= 0 && checks[at].Serve == nil {
			commands = append(commands, subshell(checks[at], ""))
		}
		if proof.Checks[i].Name, proof.Checks[i].Command = c.Host.Masker.Mask(record.Name), c.Host.Masker.Mask(record.Command); record.Hidden {
			proof.Checks[i].Name, proof.Checks[i].Command = "held-out", ""
		}
	}
	board, err := c.board()
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.Concat(c.carried, board.landed()) {
		own := entry.record.Landing.Check
		if own == nil || entry.WritesFailingTests() {
			continue
		}
		result, holds, err := c.prover.Holds(ctx, head, entry.ID, *own)
		if err != nil {
			return nil, err
		}
		if !holds {
			m.problems = append(m.problems, evidence.Problem{Summary: "the check of task " + entry.ID + " fails", Remedy: "Make `" + own.Run + "` pass.", Output: result.Excerpt})
			commands = append(commands, subshell(*own, entry.ID))
		}
		proof.Checks = append(proof.Checks, evidence.CheckRecord{Name: "task " + entry.ID, Command: c.Host.Masker.Mask(own.Run), Task: true, Result: evidence.Green})
	}
	if len(m.problems) == 0 {
		c.delivery.Proof = proof.Checks
		return nil, nil
	}
	c.delivery.Proof = nil
	m.Check, m.why = strings.Join(commands, " && "), "together with "+c.delivery.Base+", "+m.problems[0].Summary
	return m, nil
}

// subshell returns a check as a command that runs from the root, for any task.
func subshell(c check.Check, taskID string) string {
	var before string
	if taskID != "" {
		before = "export BRIDLE_TASK_ID=" + text.ShellWord(taskID) + "\n"
	}
	if c.Dir != "" {
		before += "cd " + text.ShellWord(c.Dir) + " || exit\n"
	}
	return "(" + before + " " + c.Run + "\n)"
}

// readEvidence takes the word of the project's own refresh script for which remote head its rebase replaces.
// The head is proven all the same.
func (c *courier) readEvidence() error {
	if c.RefreshEvidence == "" {
		return nil
	}
	data, err := tasklist.ReadFile(tasklist.Dir(c.Dir).Path(c.RefreshEvidence))
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return fault.Input("--refresh-evidence: %w", f.Cause).Try("name a file with the output of the refresh script")
	}
	said, err := forge.ParseRefresh(string(data))
	if err != nil {
		return fault.Input("%s: %w", c.RefreshEvidence, err).Try("name a file with the output of the refresh script")
	}
	tip, err := c.tip()
	switch {
	case err != nil:
		return err
	case said.Verdict != forge.Current && said.Verdict != forge.Rebased:
		return fault.Refuse("the refresh ended with %s (conflicts: %s)", said.Verdict, cmp.Or(text.List(said.Conflicts, 5), "none")).
			Try("finish it, or leave --refresh-evidence out to have Bridle refresh the branch")
	case said.HeadAfter != tip.ID:
		return fault.Refuse("the refresh evidence is not about %s, which is at %s", c.book.Branch, short(tip.ID)).Try("run the script again; ISSUE_HEAD_SHA_AFTER has to be the full id")
	case fullCommit().MatchString(said.RemoteHead):
		c.delivery.Known = said.RemoteHead
	}
	return nil
}
