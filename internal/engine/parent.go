package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/crash"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
)

// farewell is how long a parent that has been told DONE gets to end its turn and report its usage.
const farewell = time.Minute

// errUnobserved blocks a task, one of whose roles never had its start and stop events.
var errUnobserved = errors.New("no hook saw it through")

// A parent hands a job's calls to the subagents of one agent process, which it launches when there is none.
// The job and the socket's handlers share it under the floor. A nil parent is the mode turned off.
type parent struct {
	job     *job
	process *parentProcess
	desk    relay.Desk
	turn    *turn
	gate    relay.Gate
	// checkpoints are the task's, from this run and earlier ones.
	checkpoints []relay.Checkpoint
	// heard is set once any hook event has arrived, and stops counts the parent's tries to leave since its last role.
	heard bool
	stops int
	// atWork is set while a handler uses the job's workspace and prover.
	atWork bool
	// changed is closed, and replaced, whenever any of this changes.
	changed chan struct{}
}

// A parentProcess is one launch. It has a session of its own, since it runs beside the job's steps.
type parentProcess struct {
	*Session
	choice config.Agent
	name   string
	// workspace is the directory that it started in, and files holds its briefs and its `bridle`.
	workspace os.FileInfo
	files     string
	stop      context.CancelFunc

	ended  bool
	answer Answer
	err    error
}

// A turn is one ticket for an assignment.
type turn struct {
	Assignment
	call  *ledger.Call
	brief string
	// last is set on the last ticket that the assignment gets.
	last bool
	// trouble is Bridle's own, met in a handler.
	trouble error
}

// delegate returns a role's answer once the hooks have seen a subagent through it, or else how
// the provider turned the parent away.
func (p *parent) delegate(ctx context.Context, runner agent.Agent, choice config.Agent, a Assignment) (Answer, error) {
	// A subagent has no servers, but a later role may need its own.
	if _, err := p.job.servers(ctx, a.Role); err != nil {
		return Answer{}, err
	}
	why := ""
	for n := 1; n <= relay.MaxTickets; n++ {
		if err := p.offer(ctx, runner, choice, a, n == relay.MaxTickets); err != nil {
			return Answer{}, err
		}
		process := p.process
		inTime := p.awaitTurn()
		desk, err := p.withdraw()
		if desk.Observed() || err != nil {
			return Answer{Outcome: agent.Outcome{Ending: agent.Finished}, Report: desk.Report}, err
		}
		outcome := process.answer.Outcome
		switch {
		case !process.ended:
			why = "the parent gave its ticket up"
		case process.err != nil || ctx.Err() != nil || outcome.Ending.TurnedAway():
			p.process = nil
			return Answer{Outcome: outcome}, cmp.Or(process.err, ctx.Err())
		case !inTime:
			why = fmt.Sprintf("it was not over after %s", p.job.Settings.AgentTimeout)
		default:
			why = "the parent ended early: " + cmp.Or(outcome.Detail, string(outcome.Ending))
		}
		if outcome.HooksMissing {
			why = "the parent did not load Bridle's hooks"
		}
		// Another launch would be paid for, and go the same way.
		if !p.heard && (process.ended || n == relay.MaxTickets) {
			return Answer{}, fault.Refuse("one-parent mode is blocked: no subagent hook event came from %s (%s)", process.name, why).
				Try("see the agent's hook settings and `bridle log %s --raw`, or run with --orchestrated=false; no attempt was used", a.TaskID)
		}
		p.job.notice("the %s's ticket is void, since %s", a.Role, why)
	}
	return Answer{}, fmt.Errorf("the %s had %d tickets, and %w (%s)", a.Role, relay.MaxTickets, errUnobserved, why)
}

// offer notes the workspace's tree, puts out a fresh ticket, and sees to it that there is a parent to take it.
func (p *parent) offer(ctx context.Context, runner agent.Agent, choice config.Agent, a Assignment, last bool) error {
	j := p.job
	workspace, err := os.Stat(a.Dir)
	if err != nil {
		return err
	}
	// A workspace that had to be made anew is out of the old process's reach.
	if old := p.process; old != nil && (old.ended || old.choice != choice || !os.SameFile(old.workspace, workspace)) {
		if err := p.dismiss(); err != nil {
			return err
		}
	}
	if err := cmp.Or(ctx.Err(), j.unguarded, j.checkLimits()); err != nil {
		return err
	}
	call := &ledger.Call{
		Run: j.run.ID, Role: a.Role, Attempt: a.Attempt, Ticket: strings.ToLower(rand.Text()), Agent: runner.Name(), Model: choice.Model,
		Checkpoint: &relay.Checkpoint{Role: a.Role, Attempt: a.Attempt},
	}
	prompt, err := a.Prompt(call.Ticket, "")
	if err != nil {
		return err
	}
	t := &turn{Assignment: a, call: call, last: last}
	if t.brief, err = kit.SubagentBrief(prompt, call.Ticket, a.Role.Examines()); err != nil {
		return err
	}
	if call.Checkpoint.Before, err = p.startingPoint(); err != nil {
		return err
	}
	p.turn, p.desk = t, p.desk.Offer(a.Role, call.Ticket)
	if p.signal(); p.process != nil {
		return nil
	}
	return p.launch(ctx, runner, choice, a, workspace)
}

// startingPoint returns the tree that the next subagent is to find: the one that was loaded for it,
// or after a void ticket the one that was left.
func (p *parent) startingPoint() (string, error) {
	if p.turn != nil {
		return p.job.work.Peek()
	}
	return p.job.work.Loaded(), nil
}

// launch starts the process, and returns once its prompt has been counted.
func (p *parent) launch(ctx context.Context, runner agent.Agent, choice config.Agent, first Assignment, workspace os.FileInfo) (err error) {
	process := &parentProcess{Session: p.job.Session.fork(), choice: choice, name: agentName(runner), workspace: workspace}
	process.worker = p.job.worker
	process.focus(p.job.record)
	if p.desk.Dir, err = filepath.EvalSymlinks(first.Dir); err != nil {
		return err
	}
	if process.files, err = os.MkdirTemp(p.job.Host.Temp(), "parent"); err != nil {
		return err
	}
	// The parent's `bridle` has to be this one, whatever it is called and wherever it is.
	if err := os.Symlink(self(), filepath.Join(process.files, "bridle")); err != nil {
		return err
	}
	a, err := p.assignment(process, first)
	if err != nil {
		return err
	}
	ctx, process.stop = context.WithCancel(ctx)
	p.process, p.desk.Session, p.stops, p.job.paid = process, "", 0, true
	p.job.passFloor(process.Session, func() {
		process.answer, process.err = process.launch(ctx, runner, choice, a)
		process.ended = true
		process.stop()
		_ = os.RemoveAll(process.files) // the host removes what is left
		p.signal()
	})
	return nil
}

func (p *parent) assignment(process *parentProcess, first Assignment) (Assignment, error) {
	instructions, err := kit.SubagentInstructions()
	family := &agent.Parent{Briefs: process.files, ProjectHooks: len(p.job.Settings.ApprovedHooks) > 0}
	for _, role := range pipeline.Roles() {
		family.Subagents = append(family.Subagents, agent.Subagent{Name: string(role), Instructions: instructions, ReadOnly: role.Judges()})
	}
	return Assignment{
		Role: relay.Parent, TaskID: first.TaskID, TaskIDs: first.TaskIDs, Key: first.Key, Attempt: first.Attempt, Dir: first.Dir,
		Commands: first.Commands, Toolchains: first.Toolchains, family: family,
		Prompt: func(string, string) (string, error) { return kit.ParentPrompt() },
		Stop:   p.mayLeave, Handlers: p.handlers(process, first.Handlers),
	}, err
}

// awaitTurn waits until the ticket is completed or given up, or the parent is gone. The time limit of
// an agent holds for each role, and it reports whether that was kept.
func (p *parent) awaitTurn() (inTime bool) {
	process, t := p.process, p.turn
	late := func() bool { return false }
	if limit := p.job.Settings.AgentTimeout; limit > 0 {
		timer := time.AfterFunc(limit, process.stop)
		late = func() bool { return !timer.Stop() }
	}
	p.await(context.Background(), p.job.Session, func() bool {
		return !p.atWork && (process.ended || t.trouble != nil || p.desk.Stage == relay.Completed || p.desk.Stage == relay.Abandoned)
	})
	if late() {
		p.await(context.Background(), p.job.Session, func() bool { return process.ended })
		return false
	}
	return true
}

// withdraw takes the ticket back, records what came of it, and leaves in the workspace only what its subagent did.
func (p *parent) withdraw() (relay.Desk, error) {
	desk, t := p.desk, p.turn
	p.desk = desk.Clear()
	defer p.signal()
	point, err := t.call.Checkpoint, t.trouble
	switch {
	case desk.Observed():
		p.turn, p.stops = nil, 0
		point.Evidence, t.call.Ending = relay.Observed, agent.Finished
		err = cmp.Or(err, p.putBack(point.After))
	case point.Evidence != relay.Incomplete || t.Role.Judges():
		err = cmp.Or(err, p.putBack(point.Before))
	}
	if point.Evidence == "" {
		return desk, err
	}
	t.call.Ended, t.call.Ending = time.Now(), cmp.Or(t.call.Ending, agent.Crashed)
	p.checkpoints = append(p.checkpoints, *point)
	err = cmp.Or(err, p.record(t))
	p.job.Emit(ledger.Event{Kind: ledger.AgentFinished, Role: t.Role, Log: t.call.Log, Message: fmt.Sprintf("%s %s", t.Role, point.Evidence.Words())})
	crash.Point("relayed")
	return desk, err
}

// dismiss tells the parent that it is done, and waits for it to go.
func (p *parent) dismiss() error {
	if p == nil || p.process == nil {
		return nil
	}
	process := p.process
	p.desk.Stage = relay.Closed
	p.signal()
	defer time.AfterFunc(farewell, process.stop).Stop()
	p.await(context.Background(), p.job.Session, func() bool { return process.ended })
	p.process, p.desk = nil, p.desk.Clear()
	return process.err
}

// observe keeps the gate in step with the job.
func (p *parent) observe(seen pipeline.Observation) {
	if p == nil {
		return
	}
	switch proved, ok := seen.(pipeline.Proved); {
	case ok:
		p.gate = relay.GateOf(proved.Proof)
	case p.job.record.State.Next().Action == pipeline.Prove:
		p.gate = relay.Gate{Status: relay.GateRunning}
	case p.job.record.State.Proof != nil: // A test-engineer that changed nothing leaves it standing.
		p.gate = relay.GateOf(*p.job.record.State.Proof)
	}
	p.signal()
}

// running reports whether a process is there to take roles, which then cost no launch.
func (p *parent) running() bool { return p != nil && p.process != nil && !p.process.ended }

func (p *parent) signal() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// await gives up the floor of the caller's session until a condition holds, or ctx ends.
func (p *parent) await(ctx context.Context, s *Session, holds func() bool) {
	for !holds() && ctx.Err() == nil {
		changed := p.changed // read with the floor, or a signal could be missed
		resume := s.aside()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		resume()
	}
}
