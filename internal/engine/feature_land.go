package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/planning"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/text"
)

// stepFiles are what one step puts into the user's checkout.
type stepFiles struct {
	// edits go into the commit, and inPlace straight into the checkout, before the commit lands.
	edits   map[string]repo.Entry
	inPlace map[string][]byte
}

// land commits a valid document on the feature's branch, which the first step makes.
func (w *planner) land(s *writing) error {
	current, err := w.Repo.CurrentBranch()
	if err != nil {
		return err
	}
	if current != w.from {
		return fault.Refuse("your branch changed while the agent was at work on %s", s.File).
			Try("its version is kept at %s; run `git switch %s`, and then the same command", w.ref(s.Step), text.ShellWord(w.from))
	}
	if !bytes.Equal(w.document(s.File), s.before) {
		return fault.Refuse("%s changed while the agent was at work", s.File).
			Try("its version is kept at %s; take that, or run the same command", w.ref(s.Step))
	}
	d := stepFiles{map[string]repo.Entry{}, map[string][]byte{}}
	for _, add := range []func(*writing, stepFiles) error{w.deliverDocument, w.deliverExtras, w.deliverSettings} {
		if err := add(s, d); err != nil {
			return err
		}
	}
	commit, err := w.commit(s, d)
	if blocked, ok := errors.AsType[*repo.InTheWayError](err); ok {
		return fault.Refuse("commit %s: %s", s.File, blocked.Reason).Try("the work is kept at %s; clear the way, and run the same command", w.ref(s.Step))
	} else if err != nil {
		return err
	}
	w.Documents, w.Skills = append(w.Documents, Document{s.review, commit}), append(w.Skills, s.skills...)
	w.announce(s, commit)
	return w.Repo.DeleteRefs(w.ref(s.Step))
}

func (w *planner) deliverDocument(s *writing, d stepFiles) error {
	state, err := w.standingOf(s.File)
	if err != nil {
		return err
	}
	// Only a blank or deleted document gets here uncommitted. Git moves past a file that already is as the commit has it.
	if state != committed {
		d.inPlace[s.File] = s.content
	}
	if state == edited && s.before != nil {
		return nil // it may be staged, and the index is the user's
	}
	if d.edits[s.File], err = w.blob(s.content); err != nil {
		return err
	}
	if idea := w.Feature.IdeaFile(); w.Feature != "" && w.options.Idea != "" && !w.holds(idea) {
		d.edits[idea], err = w.blob([]byte(w.Host.Masker.Mask(w.options.Idea) + "\n"))
	}
	return err
}

func (w *planner) deliverExtras(s *writing, d stepFiles) error {
	for file, entry := range s.extras {
		state, err := w.standingOf(file)
		if err != nil {
			return err
		}
		if state == committed {
			d.edits[file] = entry
		} else {
			s.dropped = append(s.dropped, file)
		}
	}
	return nil
}

// deliverSettings has bridle.yaml name the plan's checks, and then its list.
func (w *planner) deliverSettings(s *writing, d stepFiles) (err error) {
	var amendment config.Amendment
	switch s.Step {
	case planning.Plan:
		amendment = config.Amendment{Checks: w.proposedChecks(w.Feature, s.content), Earlier: w.proposedChecks(w.Feature, s.before)}
	case planning.Tasks:
		amendment = config.Amendment{Tasks: s.File, Checks: w.proposedChecks(w.Feature, w.document(w.Feature.File(planning.Plan)))}
		if w.isImported(s.File) {
			amendment.Tasks = ""
		}
	default:
		return nil
	}
	content, state, unfit := w.amendSettings(amendment)
	switch {
	case unfit != nil:
		w.warn("%s does not get this plan's list and checks: %v", config.FileName, unfit)
	case content == nil:
	case state == untracked || w.isLink(config.FileName):
		if d.inPlace[config.FileName] = content; state == untracked && s.Step == planning.Tasks {
			w.notice("%s names this list and its checks; commit it, so that it stays with this branch and reaches a clone", config.FileName)
		}
	default:
		d.edits[config.FileName], err = w.blob(w.asCommitted(s.base, config.FileName, content))
	}
	return err
}

// asCommitted undoes the line ends that a checkout adds.
func (w *planner) asCommitted(base repo.Commit, file string, content []byte) []byte {
	if stored, _ := w.Repo.ReadFile(base.Tree, file); !bytes.Contains(stored, []byte("\r\n")) {
		return unixLines(content)
	}
	return content
}

// commit returns the new commit's id, or "" if the branch has all of it already.
func (w *planner) commit(s *writing, d stepFiles) (string, error) {
	if err := w.enterBranch(w.Branch); err != nil {
		return "", err
	}
	w.from = w.Branch
	tip, err := w.Repo.Tip(w.Branch)
	if err != nil {
		return "", err
	}
	tree, err := w.Repo.Edit(tip.Tree, d.edits)
	if err != nil {
		return "", err
	}
	var commit repo.Commit
	if tree != tip.Tree {
		if commit, err = w.Repo.Commit(tree, tip, commitMessage(w.Feature, s)); err != nil {
			return "", fmt.Errorf("commit %s: %w", s.File, err)
		}
	}
	for file, content := range d.inPlace {
		if err := w.writeInPlace(file, content); err != nil {
			return "", err
		}
	}
	if commit.ID == "" {
		return "", nil
	}
	return commit.ID, w.Repo.Advance(w.Branch, tip, commit)
}

func commitMessage(feature planning.Feature, s *writing) string {
	verb := "Write"
	if s.Revises {
		verb = "Revise"
	}
	if s.Step == planning.Constitution {
		return verb + " the constitution\n"
	}
	return fmt.Sprintf("%s the %s of %s\n", verb, s.Step, feature)
}

func (w *planner) announce(s *writing, commit string) {
	message := "wrote " + s.File
	if commit != "" {
		message += fmt.Sprintf(" (%.8s on %s)", commit, w.Branch)
	} else if bytes.Equal(s.before, s.content) {
		message = s.File + " is unchanged"
	}
	w.Emit(ledger.Event{Kind: ledger.TaskFinished, Status: task.Done, Message: message, Commit: commit})
	if slices.Sort(s.dropped); len(s.dropped) > 0 {
		w.notice("dropped the agent's edits to %s: this step writes %s", text.List(s.dropped, 5), s.File)
	}
	for _, warning := range s.review.Warnings {
		w.warn("%s", warning)
	}
	settings, err := config.Load(w.Root, config.Flags{}, w.Env)
	for _, command := range s.review.Checks {
		if program, missing := check.MissingProgram(check.Check{Run: command}, w.Env); missing {
			w.warn("the check `%s` needs %s, which is not on PATH; install it before `bridle run`", command, program)
		}
		if err == nil && len(settings.Checks) > 0 && !slices.ContainsFunc(settings.Checks, func(c check.Check) bool { return c.Run == command }) {
			w.notice("the plan proposes the check `%s`; %s has checks already, so add it there if you want it", command, config.FileName)
		}
	}
}
