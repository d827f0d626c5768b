package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bridle/internal/agent"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/report"
	"bridle/internal/text"
	"bridle/internal/workflow"
)

// DefaultVisits is how often an unattended run passes through one node before it gives up.
const DefaultVisits = 10

// A driver takes a workflow as far as it goes without a person.
type driver struct {
	*Service
	flow      *Flow
	maxVisits int
	protected []string

	calls int
	// tries counts the turns at a node since it was last left, and visits how often it was left.
	tries, visits map[string]int
	feedback      map[string]string
}

// Drive runs a workflow unattended, and returns its state when it stopped. The error is nil only
// if it is completed, and is of the kind [fault.Waiting] if a person is needed.
func (s *Service) Drive(ctx context.Context, f *Flow, maxVisits int, progress func(ledger.Event)) (*workflow.State, error) {
	if s.launched() {
		return nil, fault.Refuse("an agent that Bridle launched cannot start a run").Try("do the work of your own node, and finish")
	}
	unlock, err := f.State.LockRun()
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := f.start(ctx); err != nil {
		return nil, err
	}
	if s.crew, err = s.hire(ctx, f.Root, "workflow "+report.Slug(f.ID)+" "+text.Digest(string(f.State)), progress); err != nil {
		return nil, err
	}
	defer func() { s.crew = nil }()
	d := &driver{Service: s, flow: f, maxVisits: maxVisits, tries: map[string]int{}, visits: map[string]int{}, feedback: map[string]string{}}
	d.protect()
	s.crew.Emit(ledger.Event{Kind: ledger.RunStarted, Message: "workflow " + f.ID})
	stopped := d.run(ctx)
	state, err := f.State.Read()
	if err == nil {
		s.crew.Emit(ledger.Event{Kind: ledger.RunFinished, Message: fmt.Sprintf("workflow %s: %s", f.ID, state.Status)})
	}
	return state, s.crew.dismiss(cmp.Or(stopped, err))
}

func (d *driver) run(ctx context.Context) error {
	for {
		state, err := d.flow.State.Read()
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		switch agenda := state.Agenda(d.flow.Workflow); agenda.Need {
		case workflow.NeedsWork:
			err = d.work(ctx, state, agenda.Work)
		case workflow.NeedsChoice:
			err = d.choose(ctx, state.Pending())
		case workflow.NeedsStep:
			err = d.step(ctx, "")
		default:
			return ending(state)
		}
		if err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

func ending(state *workflow.State) error {
	switch {
	case state.Status == workflow.StatusCompleted:
		return nil
	case state.Status == workflow.StatusCancelled:
		return fault.New(fault.Failed, "the workflow is cancelled")
	case state.Status == workflow.StatusFailed && state.Halted():
		return fault.New(fault.Failed, "the workflow has failed")
	}
	return fault.New(fault.Waiting, "the workflow needs a person").Try("do what it asks, then run the same command")
}

// work has the first active node done, and steps it. A node that an earlier run left blocked is
// stepped first, since it may have been mended, and to learn what is wrong if not.
func (d *driver) work(ctx context.Context, state *workflow.State, all []workflow.Assignment) error {
	node := all[0].Node
	if _, known := d.feedback[node]; state.Blocked.Has(node) && !known && node == all[0].Address {
		return d.step(ctx, node)
	}
	for _, a := range all {
		if a.Node != node {
			continue
		}
		prompt, err := kit.NodePrompt(kit.NodeBrief{
			Assignment: a, Workflow: d.flow.ID, Description: d.flow.Raw.At("description").Text(), Feedback: d.feedback[node], Protected: d.protected,
		})
		if err != nil {
			return err
		}
		if _, err := d.launch(ctx, pipeline.Implementer, a.Address, a.Root, prompt); err != nil {
			return err
		}
	}
	return d.step(ctx, node)
}

func (d *driver) step(ctx context.Context, node string) error {
	done, err := d.Step(ctx, d.flow, node, "")
	if err != nil {
		return err
	}
	headline, _, _ := strings.Cut(done.Message, "\n")
	d.crew.Emit(ledger.Event{Kind: ledger.Verdict, Task: node, Message: headline, Detail: done.Message})
	for _, n := range done.Nodes {
		if delete(d.feedback, n.NodeID); n.Outcome == workflow.Failed && n.Transition == nil {
			d.feedback[n.NodeID] = n.Message
		} else if n.Outcome == workflow.Failed {
			for _, target := range append(slices.Clip(n.Transition.To), n.NodeID) {
				d.feedback[target] = fmt.Sprintf("Node '%s' failed its checks.\n%s", n.NodeID, report.Brief(n.Checks))
			}
		}
	}
	if done.After.Status == workflow.StatusFailed && !done.After.Halted() && report.NeedsPerson(done.Results()) {
		return fault.New(fault.Waiting, "a check needs the user: %s", text.Line(report.Brief(done.Results()), 400)).Try("supply that, then run the same command")
	}
	return d.count("", done.Nodes)
}

// count notes the nodes that were left, and ends a loop that has gone round too often.
func (d *driver) count(inside string, nodes []workflow.NodeReport) error {
	for _, n := range nodes {
		address := inside + n.NodeID
		if err := d.count(address+"/", n.Nodes); err != nil {
			return err
		}
		if n.Transition == nil && n.Choice == nil {
			continue
		}
		delete(d.tries, address)
		if d.visits[address]++; d.visits[address] > d.maxVisits {
			return fault.New(fault.Failed, "node %q has been passed through more than %d times", address, d.maxVisits).
				Try("look at `bridle workflow history`, or raise --max-visits")
		}
	}
	return nil
}

func (d *driver) choose(ctx context.Context, pending *workflow.Pending) error {
	brief := kit.ChoiceBrief{Pending: pending, Workflow: d.flow.ID, Files: artifactPaths(d.flow.DeclaredArtifacts())}
	for {
		prompt, err := kit.ChoicePrompt(brief)
		if err != nil {
			return err
		}
		answer, err := d.launch(ctx, pipeline.Reviewer, pending.Address, d.flow.Root, prompt)
		if err != nil {
			return err
		}
		option, reason := pending.ReadAnswer(answer.Message)
		if option == "" || answer.Ending != agent.Finished {
			brief.Feedback = "it did not end with a CHOICE line that names one of the options."
			continue
		}
		chooser := *d.Service
		chooser.Env = append(slices.Clip(d.Env), "BRIDLE_ROLE="+string(pipeline.Reviewer))
		shown, err := chooser.Choose(ctx, d.flow.State, d.flow.Manner, option, reason)
		if fault.KindOf(err) == fault.BadInput {
			brief.Feedback = err.Error()
			continue
		} else if err == nil {
			delete(d.tries, pending.Address)
			d.crew.Emit(ledger.Event{Kind: ledger.Verdict, Task: pending.Address, Message: "chose " + option + ": " + reason, Detail: shown.Text})
		}
		return err
	}
}

// launch gives an agent one turn at a node. Whatever way it ends, it is the checks that judge the work.
func (d *driver) launch(ctx context.Context, role pipeline.Role, address, dir, prompt string) (engine.Answer, error) {
	settings := d.crew.Settings
	if d.tries[address] >= settings.Attempts {
		return engine.Answer{}, fault.New(fault.Failed, "node %q is not done after %s", address, text.Count(settings.Attempts, "attempt")).
			Try("see `bridle report --failed-only`, then run the same command for more")
	} else if settings.MaxIterations > 0 && d.calls >= settings.MaxIterations {
		return engine.Answer{}, fault.New(fault.Failed, "stopped at the limit of %s", text.Count(d.calls, "attempt")).Try("run the same command to go on")
	}
	d.tries[address]++
	d.calls++
	d.crew.Emit(ledger.Event{Kind: ledger.TaskStarted, Task: address, Attempt: d.tries[address], Message: "node " + address})
	watched, stop := d.flow.untilCancelled(ctx)
	defer stop()
	verify, err := d.guard(ctx)
	if err != nil {
		return engine.Answer{}, err
	}
	answer, err := d.crew.call(watched, turn{Assignment: engine.Assignment{Role: role, TaskID: address, Attempt: d.tries[address], Dir: dir}, prompt: prompt})
	if err = cmp.Or(verify(), context.Cause(watched), err); err != nil {
		return answer, err
	}
	if r := answer.Report; r != nil && r.Verdict == pipeline.Blocked {
		return answer, fault.New(fault.Waiting, "the agent is blocked at node %q: %s", address, text.Line(r.Summary, 400)).Try("clear that, then run the same command")
	}
	return answer, nil
}
