package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/prove"
	"bridle/internal/repo"
	"bridle/internal/site"
)

// Options say which part of a list a run is to do.
type Options struct {
	// Tasks holds ids. With none, the whole list is selected.
	Tasks []string
	// Packages holds the names of the packages to do, and Limit is how many of a queue's to do at most.
	Packages []string
	Limit    int
	// Once stops after one task.
	Once bool
	// Reset forgets attempts, failures and spend first.
	Reset bool
	// Preflight runs setup and the baseline, and calls no agent.
	Preflight bool
}

// A runner takes one list to one branch. Each task that is under way has a runner of its own.
type runner struct {
	*Session
	*course
	prover *prove.Prover
	work   *site.Site
}

// A course is what all the runners of a run share.
type course struct {
	Options
	book   *land.Book
	lander *land.Lander
	// pool is the directory of the workspaces and proving checkouts.
	pool string

	// records mirrors the ledger, as of revision.
	records  map[string]*ledger.Record
	revision int64
	// selection holds the keys of the selected tasks; nil is all.
	selection map[string]bool
	// born is set once the branch has been seen with a commit.
	born bool
	// agentless is set where only accepted work is to be landed.
	agentless bool
	// attempts counts those that this invocation has begun.
	attempts int
	// finished lists the tasks that came to a halt in this run, in order.
	finished []*ledger.Record
	// recovered lists those whose landing an earlier run began.
	recovered []*ledger.Record
}

// Run works through the project's task list. The summary is nil if the run could not start. The
// error is nil only if everything selected is done; its kind says what is left.
func (p *Project) Run(ctx context.Context, options Options, report func(ledger.Event)) (*Summary, error) {
	if err := cmp.Or(p.NeedRepo(), p.refuseRemoteList()); err != nil {
		return nil, err
	}
	book, landing, err := p.bookToRecover(ctx, report)
	if err != nil {
		return nil, err
	}
	// Bad input must change nothing, but a landing that was cut off has to be finished before the list is read.
	if !landing {
		if _, err := p.Plan(options); err != nil {
			return nil, err
		}
	}
	r, err := p.beginRunner(ctx, book, options, report)
	if err != nil {
		return nil, err
	}
	return r.endRun(r.recordPackages(ctx, r.runAll(ctx)))
}

func (p *Project) beginRunner(ctx context.Context, book *land.Book, options Options, report func(ledger.Event)) (*runner, error) {
	home, err := config.Home(p.Env)
	if err != nil {
		return nil, err
	}
	session, err := p.Begin(ctx, book.Scope, report)
	if err != nil {
		return nil, err
	}
	session.Host.ReadOnly = append(session.Host.ReadOnly, site.Pools(home, p.Repo))
	pool := site.Pool(home, p.Repo, book.Branch)
	proofs := make([]string, max(p.Settings.CheckJobs, 1))
	for i := range proofs {
		proofs[i] = pooled(pool, "proof", i+1)
	}
	return &runner{
		Session: session, course: &course{Options: options, pool: pool, book: book, lander: &land.Lander{Book: book, Ledger: session.store}},
		prover: prove.New(session.Host, p.Repo, session.store, proofs...),
		work:   session.Host.Site(p.Repo, pooled(pool, "work", 1)),
	}, nil
}

// pooled returns the directory of one of several checkouts, which are numbered from 1.
func pooled(pool, kind string, number int) string {
	if number > 1 {
		kind += "-" + strconv.Itoa(number)
	}
	return filepath.Join(pool, kind)
}

func (r *runner) runAll(ctx context.Context) error {
	if err := r.recover(); err != nil {
		return err
	}
	plan, err := r.planList(r.Options)
	if err != nil {
		return err
	}
	r.selection = plan.selection
	if err := r.announce(plan); err != nil {
		return err
	}
	if r.Preflight {
		return r.preflight(ctx, plan)
	}
	if err := r.resume(ctx); err != nil {
		return err
	}
	for {
		stopped := r.runReady(ctx)
		if stopped != nil && !errors.Is(stopped, ErrLimit) {
			return stopped
		}
		again, err := r.sweep(ctx)
		if stopped != nil || err != nil || !again || r.Once && len(r.finished) > 0 {
			return cmp.Or(err, stopped)
		}
	}
}

func (r *runner) selected(entry *Entry) bool { return r.selection == nil || r.selection[entry.Key] }

// board reads the list afresh, and the records too if another command has changed them.
func (r *runner) board() (*Board, error) {
	// The user may switch branches during a run.
	current, err := r.Repo.CurrentBranch()
	if err != nil {
		return nil, err
	}
	r.book.Elsewhere = current != r.book.Branch
	list, err := r.book.Read()
	if err != nil {
		return nil, err
	}
	err = r.refresh()
	return newBoard(r.book.Scope, list, r.records, true), err
}

// tip returns the branch's tip, and refuses once a branch that had commits is gone.
func (r *runner) tip() (repo.Commit, error) {
	tip, err := r.Repo.Tip(r.book.Branch)
	if err == nil && tip.ID == "" && r.born {
		err = fault.Refuse("the branch %s was renamed or deleted during the run", r.book.Branch).
			Try("bring it back to carry on from the kept work, or start afresh on another")
	}
	r.born = r.born || tip.ID != ""
	return tip, err
}

func (r *runner) refresh() error {
	revision, err := r.store.Revision()
	if err != nil || r.records != nil && revision == r.revision {
		return err
	}
	r.revision = revision
	r.records, err = r.store.Records(r.book.Scope)
	return err
}

func (r *runner) save(record *ledger.Record) error {
	r.records[record.Key] = record
	return cmp.Or(r.store.Save(r.book.Scope, record), r.troubled())
}

// announce says what the run is about to do, and makes the branch if it is new.
func (r *runner) announce(plan *Plan) error {
	r.Emit(ledger.Event{Kind: ledger.RunStarted, Planned: len(plan.Tasks), Message: fmt.Sprintf("%s on %s: %d of %d tasks to do", r.book.List, r.book.Branch, len(plan.Tasks), plan.Total)})
	r.remark(plan)
	if r.Preflight {
		return nil
	}
	return r.ensureBranch()
}

func (s *Session) remark(plan *Plan) {
	for _, note := range plan.Notes {
		s.notice("%s", note)
	}
	for _, warning := range plan.Warnings {
		s.warn("%s", warning)
	}
}

func (r *runner) ensureBranch() error {
	tip, err := r.Repo.Tip(r.book.Branch)
	if err != nil || tip.ID != "" || !r.book.Elsewhere {
		return err
	}
	start, err := r.Repo.StartOf(r.book.Branch)
	if err != nil {
		return err
	}
	head, err := r.Repo.Resolve(start)
	if err != nil || head.ID == "" {
		return err
	}
	r.notice("made branch %s from %s", r.book.Branch, start)
	return r.Repo.Advance(r.book.Branch, tip, head)
}

func (r *runner) preflight(ctx context.Context, plan *Plan) error {
	if plan.reached != nil {
		return cmp.Or(r.checkLimits(), plan.reached)
	}
	for role := range plan.Agents {
		choice := r.Settings.AgentFor(role)
		if found, err := r.resolveAgent(choice); err == nil && slices.Contains(agent.Names(), found.Name()) && !r.warned[found.Name()] {
			r.warned[found.Name()] = true
			if diagnosis := agent.Diagnose(ctx, found.Name(), r.Env); diagnosis.Problem != "" {
				r.warn("%s: %s; %s", found.Name(), diagnosis.Problem, diagnosis.Cure)
			}
		}
	}
	board, err := r.board()
	if err != nil {
		return err
	}
	tip, err := r.tipOrStart(r.book.Branch)
	if err != nil {
		return err
	}
	if _, err := r.work.Load(ctx, tip.Tree, tip); err != nil {
		return err
	}
	if order := board.schedule(r.selected); len(order) > 0 {
		return r.prover.Baseline(ctx, tip, order[0].ID, r.taskCheck(&order[0].Task, order[0].record, r.work.Dir))
	}
	return r.prover.Baseline(ctx, tip, "", nil)
}
