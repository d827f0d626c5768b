package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/planning"
	"bridle/internal/repo"
	"bridle/internal/site"
	"bridle/internal/text"
)

// A planner has a feature's documents written, one fresh agent each, in a private workspace.
type planner struct {
	*Session
	*FeaturePlan
	work *repo.Checkout
	// from is the branch that the user's checkout is on.
	from string
}

// A writing is one step in hand.
type writing struct {
	kit.StepBrief
	// base is the commit that the step began at, and start the tree that the agent was given.
	base  repo.Commit
	start string
	// before is the document as the user's checkout had it.
	before []byte

	// These are from the last attempt. Extras are files to commit with the document, and skills the names among them.
	content []byte
	review  planning.Review
	extras  map[string]repo.Entry
	skills  []string
	dropped []string
}

// WriteFeature does a plan's steps, and commits each document once it is valid. What was committed
// stays if a later step fails, and the same command carries on from there.
func (p *Project) WriteFeature(ctx context.Context, plan *FeaturePlan, report func(ledger.Event)) (err error) {
	defer func() { plan.Next = p.nextAfter(plan.Feature, "bridle plan") }()
	if len(plan.Steps) == 0 {
		return nil
	}
	if err := p.readyToWrite(plan); err != nil {
		return err
	}
	home, err := config.Home(p.Env)
	if err != nil {
		return err
	}
	scope := ledger.Scope{Branch: plan.Branch}
	session, err := p.Begin(ctx, scope, report)
	if err != nil {
		return err
	}
	under := filepath.Join(site.Pool(home, p.Repo, plan.Branch), "plan")
	defer func() { err = cmp.Or(err, repo.RemoveAll(under), session.troubled(), session.End(err)) }()
	session.Host.ReadOnly = append(session.Host.ReadOnly, site.Pools(home, p.Repo))
	w := &planner{Session: session, FeaturePlan: plan, work: p.Repo.Checkout(under)}
	// No command resets a plan's spend, so its limits count from each start.
	if err := session.ForgetSpend(); err != nil {
		return err
	}
	if w.from, err = p.Repo.CurrentBranch(); err != nil {
		return err
	}
	for _, step := range plan.Steps {
		if err := w.do(ctx, step); err != nil {
			return err
		}
	}
	w.remarkOnLaterSteps()
	return nil
}

// readyToWrite finds what would stop a step before any agent is paid for, and then asks about the stack.
func (p *Project) readyToWrite(plan *FeaturePlan) (err error) {
	if plan.Branch == "" {
		return fault.Refuse("HEAD is detached, so there is no branch to commit to").Try("switch to one")
	}
	for _, step := range plan.Steps {
		_, unusable := p.resolveAgent(p.Settings.AgentFor(step.Role()))
		_, unreadable := p.instructions(step.Role())
		if err := cmp.Or(unusable, unreadable, p.mayReplace(plan.Feature.File(step))); err != nil {
			return err
		}
	}
	current, _ := p.Repo.CurrentBranch() // it was read a moment ago
	if operation := p.Repo.Unfinished(current); operation != "" {
		return fault.Refuse("a %s is under way on %s", operation, current).Try("finish or abort it")
	}
	if err := p.Repo.CheckIdentity(); err != nil {
		return err
	}
	if plan.options.Ask != nil && p.stackIsOpen(plan) {
		plan.options.Stack.Answers, err = plan.options.Ask()
	}
	return err
}

func (p *Project) stackIsOpen(plan *FeaturePlan) bool {
	known := plan.options.Stack
	return slices.Contains(plan.Steps, planning.Plan) && !p.isWritten(plan.Feature, planning.Plan) &&
		known.Given == "" && known.Detected == "" && len(known.Answers) == 0
}

// mayReplace refuses a document that holds uncommitted work, or that a commit could not put in its place.
func (p *Project) mayReplace(file string) error {
	for at := file; at != "."; at = path.Dir(at) {
		if info, err := os.Lstat(filepath.Join(p.Root, at)); err == nil && (at == file && !info.Mode().IsRegular() || at != file && !info.IsDir()) {
			return fault.Refuse("%s is in the way of %s", at, file).Try("move it; Bridle commits plain files in plain folders")
		}
	}
	state, err := p.standingOf(file)
	if err == nil && state != committed && !isBlank(p.document(file)) {
		return fault.Refuse("%s has uncommitted work, which a new version would replace", file).Try("commit it first; the agent then revises it")
	}
	return err
}

func (w *planner) do(ctx context.Context, step planning.Step) error {
	if step == planning.Plan && w.stackIsOpen(w.FeaturePlan) {
		w.notice("no stack was given or detected, so the agent chooses; to decide, give --stack, or --project-type, --scale and --needs")
	}
	s, err := w.prepare(step)
	if err != nil {
		return err
	}
	defer w.focus(nil)
	for s.Attempt = 1; s.Attempt <= s.Attempts; s.Attempt++ {
		w.focus(&ledger.Record{ID: string(step), Key: string(step), State: pipeline.State{Attempt: s.Attempt}})
		if err := w.attempt(ctx, s); err != nil {
			return err
		}
		if len(s.review.Problems) == 0 {
			return w.land(s)
		}
		s.Feedback = s.review.Problems[:min(len(s.review.Problems), 4*maxProblems)]
		w.Emit(ledger.Event{Kind: ledger.Rework, Message: s.Feedback[0], Detail: text.List(s.Feedback, len(s.Feedback))})
	}
	return fault.New(fault.Failed, "the %s step failed after %s: %s", step, text.Count(s.Attempts, "attempt"), s.Feedback[0]).
		Try("the last attempt is kept at %s; run the same command to try again, with --note to guide the agent", w.ref(step))
}

// ref keeps a step's work until it has landed.
func (w *planner) ref(step planning.Step) string {
	return "refs/bridle/plan/" + text.Slug(cmp.Or(string(w.Feature), w.Branch)) + "/" + string(step)
}

// prepare fills the workspace from the last commit, with the planning documents as the user's checkout has them.
func (w *planner) prepare(step planning.Step) (s *writing, err error) {
	s = &writing{before: w.document(w.Feature.File(step))}
	if s.StepBrief, err = w.stepBrief(w.FeaturePlan, step); err != nil {
		return nil, err
	}
	if s.base, err = w.Repo.Resolve("HEAD"); err != nil {
		return nil, err
	}
	edits := map[string]repo.Entry{}
	for _, file := range append(slices.Clone(s.Documents), s.File) {
		if content := w.document(file); isBlank(content) {
			edits[file] = repo.Entry{}
		} else if edits[file], err = w.blob(content); err != nil {
			return nil, err
		}
	}
	if s.start, err = w.Repo.Edit(s.base.Tree, edits); err != nil {
		return nil, err
	}
	if _, err := w.work.Reset(s.start, s.base); err != nil {
		return nil, err
	}
	return s, os.MkdirAll(filepath.Join(w.work.Dir, path.Dir(s.File)), 0o755)
}

func (w *planner) blob(content []byte) (repo.Entry, error) {
	id, err := w.Repo.WriteBlob(content)
	return repo.Entry{Mode: repo.File, ID: id}, err
}

// attempt calls the agent, keeps what it did under a ref, and reviews it.
func (w *planner) attempt(ctx context.Context, s *writing) error {
	answer, stopped := w.Call(ctx, Assignment{
		Role: s.Step.Role(), TaskID: string(s.Step), Key: string(s.Step), Attempt: s.Attempt, Dir: w.work.Dir, Output: s.File,
		Toolchains: w.detect().Toolchains,
		Prompt: func(ticket, reportFile string) (string, error) {
			s.Ticket, s.ReportFile = ticket, reportFile
			return kit.StepPrompt(s.StepBrief)
		},
	})
	tree, err := w.keep(s)
	if err = cmp.Or(stopped, err); err != nil {
		return err
	}
	if report := answer.Report; report != nil && report.Verdict == pipeline.Blocked {
		return fault.New(fault.Waiting, "the agent cannot write %s: %s", s.File, cmp.Or(report.Summary, "it gave no reason")).
			Try("run the same command with --note and your answer")
	}
	if s.content = readOutput(w.work.Dir, s.File); s.content == nil || answer.Ending != agent.Finished && bytes.Equal(s.content, s.before) {
		problem := s.File + " was not written; it has to be a plain file at that path"
		if answer.Ending != agent.Finished {
			problem = fmt.Sprintf("%s was not written, and the agent did not finish (%s)", s.File, cmp.Or(answer.Detail, string(answer.Ending)))
		}
		s.review = planning.Review{Problems: []string{problem}}
		return nil
	}
	return w.examine(s, tree)
}

func (w *planner) keep(s *writing) (tree string, err error) {
	snapshot, err := w.work.Snapshot(s.start, w.ref(s.Step)+"-submodule")
	if err != nil {
		return "", err
	}
	draft, err := w.Repo.Draft(snapshot.Tree, s.base, "Draft of "+s.File)
	if err != nil {
		return "", err
	}
	return snapshot.Tree, w.Repo.SetRef(w.ref(s.Step), draft.ID)
}

func (w *planner) remarkOnLaterSteps() {
	last := w.Steps[len(w.Steps)-1]
	for _, step := range planning.Steps()[len(last.Earlier())+1:] {
		if last != planning.Constitution && w.isWritten(w.Feature, step) {
			w.notice("%s was written before this; to revise it: bridle plan --step %s", w.Feature.File(step), step)
		}
	}
}
