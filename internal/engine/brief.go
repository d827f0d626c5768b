package engine

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/kit"
	"bridle/internal/land"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// These bounds keep a prompt's size apart from the size of the list and of the change.
const (
	recentNotes = 5
	maxProblems = 5
	maxPatch    = 32 << 10
)

// assignment prepares a role's turn in the workspace.
func (j *job) assignment(ctx context.Context, role pipeline.Role) (Assignment, error) {
	checks, err := j.prover.Checks(ctx, j.record.Base)
	if err != nil {
		return Assignment{}, err
	}
	brief, err := j.brief(role)
	a := Assignment{
		Role: role, TaskID: j.task.ID, Key: j.task.Key, Attempt: j.record.State.Attempt, Dir: j.work.Dir,
		Toolchains: j.prover.Toolchains(j.record.Base),
		Prompt: func(ticket, reportFile string) (string, error) {
			brief.Ticket, brief.ReportFile = ticket, reportFile
			return kit.Prompt(brief)
		},
	}
	if err == nil {
		a.parent, err = j.parentFor(role)
	}
	describeChecks(&brief, checks, j.check)
	for _, c := range checks {
		if !c.Hidden {
			a.Commands = append(a.Commands, c.Run)
		}
	}
	for _, step := range j.Settings.Setup {
		a.Commands = append(a.Commands, step.Run)
	}
	if j.check != nil {
		a.Commands = append(a.Commands, j.check.Run)
	}
	j.briefGroup(&a, &brief)
	return a, err
}

func describeChecks(brief *kit.Brief, checks []check.Check, own *check.Check) {
	for _, c := range checks {
		if c.Mandatory {
			brief.Protect = append(brief.Protect, check.GateScript)
		}
		if !c.Hidden {
			brief.Checks = append(brief.Checks, describeCheck(c))
		}
	}
	if own != nil {
		brief.TaskCheck = own.FromRoot()
	}
}

func describeCheck(c check.Check) string {
	description := "`" + c.Run + "`"
	if c.Dir != "" {
		description += " in " + c.Dir
	}
	if c.Serve != nil {
		description += ", with `" + c.Serve.Run + "` running"
	}
	if len(c.Paths) > 0 {
		description += ", if you change " + text.List(c.Paths, 5)
	}
	if c.Severity == check.Warning {
		description += " (advisory)"
	} else if c.Mandatory {
		description += " (has to pass in full, even if it failed before)"
	}
	return description
}

func (j *job) brief(role pipeline.Role) (brief kit.Brief, err error) {
	state := j.record.State
	brief = kit.Brief{
		Role: role, Task: &j.task, List: j.book.List, Project: j.start.list.Context, Bounded: tasklist.IsRemote(j.book.List),
		Protect: append([]string{config.FileName}, j.Settings.Protect...), MayEdit: slices.Concat(j.task.MayEdit, j.Settings.MayEdit),
		Attempt: state.Attempt, Attempts: j.Settings.Attempts, Feedback: state.Feedback[:min(len(state.Feedback), maxProblems)],
		Resumes: state.Work != j.record.Base.Tree && (state.Red == nil || state.Work != state.Red.Tree),
		Red:     state.Red, MayDispute: !state.Disputed, Proof: state.Proof, Said: state.Said, Fallback: state.Fallback,
	}
	landed := j.start.landed()
	for _, entry := range landed[max(len(landed)-recentNotes, 0):] {
		note := entry.ID + ", " + text.Line(entry.Title, 100)
		if summary := entry.record.Landing.Summary; summary != "" {
			note += ": " + summary
		}
		brief.Notes = append(brief.Notes, note)
	}
	if brief.Instructions, err = j.instructions(role); err != nil {
		return brief, err
	}
	if err := j.briefTeam(&brief); err != nil {
		return brief, err
	}
	if brief.Documents, err = j.documents(); err != nil || !role.Examines() {
		return brief, err
	}
	return brief, j.addPatches(&brief)
}

// addPatches shows a judge the change, with the guarded edits apart.
func (j *job) addPatches(brief *kit.Brief) error {
	base, err := j.reference()
	patch := func(paths []string) string {
		buffer := text.NewBuffer(maxPatch, 0)
		if err == nil {
			err = j.Repo.Patch(buffer, base.Tree, j.record.State.Work, paths...)
		}
		return j.Host.Masker.Mask(buffer.String())
	}
	brief.Patch = patch(nil)
	if guarded := brief.Proof.Guarded; len(guarded) > 0 && brief.Role == pipeline.Reviewer {
		brief.GuardedPatch = patch(guarded)
	}
	return err
}

// documents returns the project's spec, plan and rules. One that the workspace lacks, or has
// in an older form, is named by its place in the user's checkout.
func (j *job) documents() ([]string, error) {
	dir, candidates := path.Dir(j.book.List), []string{j.start.list.Spec}
	if _, home := j.task.AtHome(j.book.List); j.task.File != "" {
		dir, candidates = home, append(candidates, j.task.File)
	}
	for _, name := range []string{"spec.md", "requirements.md", "proposal.md", "plan.md", "design.md", "data-model.md", "research.md", "contracts", "quickstart.md"} {
		candidates = append(candidates, path.Join(dir, name))
	}
	if spec := j.start.list.Spec; spec != "" {
		candidates = append(candidates, path.Join(path.Dir(spec), "plan.md"))
	}
	candidates = append(candidates, ".specify/memory/constitution.md", "memory/constitution.md", "AGENTS.md", land.NotesFile)
	var found []string
	for _, file := range candidates {
		if _, err := os.Stat(filepath.Join(j.Root, file)); err == nil && filepath.IsLocal(file) && file != j.book.List && !slices.Contains(found, file) {
			found = append(found, file)
		}
	}
	if len(found) == 0 || j.record.Supervision != nil && j.offer == nil {
		return found, nil
	}
	dirty, err := j.Repo.Uncommitted(found...)
	for i, file := range found {
		var entry repo.Entry
		if err == nil {
			entry, err = j.Repo.Lookup(j.record.Base.Tree, file)
		}
		if !entry.Exists() || slices.Contains(dirty, file) {
			found[i] = filepath.Join(j.Root, file) + " (read it there; do not write there)"
		}
	}
	return found, err
}
