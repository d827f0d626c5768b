package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

func (p *stepper) stage(n *Node, r *NodeReport) {
	r.add(p.world.Check(p.at(n))...)
	r.add(p.judge(p.w.ArtifactsOf(n))...)
	r.Outcome = outcomeOf(r.Summary)
	facts := p.facts(n, r.Outcome, r.Checks)
	switch options := candidates(n, facts); {
	case len(options) > 0:
		p.decide(n, r, options)
	case facts.Verdict == Rejected:
		p.take(r, implicit(n, string(Rejected), Fail, r.Outcome))
	case r.Outcome == Failed:
		p.block(r)
		p.s.log(p.world.Now(), "node_blocked", field("node_id", n.ID), field("summary", r.Summary))
	case n.Type == Terminal:
		p.take(r, implicit(n, string(Complete), Complete, r.Outcome))
	default:
		p.block(r, report.Problem{
			Summary: "No transition matched.", Message: fmt.Sprintf("No transition of node '%s' holds for the outcome '%s'.", n.ID, r.Outcome),
			Suggestion: "Change the work so that the condition of a transition holds, or add a transition for this case.",
			Evidence:   jsonval.Object{field("node_id", n.ID), field("outcome", r.Outcome)},
		}.Result("workflow_transition", report.Error))
	}
}

func implicit(n *Node, id string, action Action, outcome Outcome) move {
	return move{node: n.ID, Transition: Transition{ID: id, Action: action}, outcome: outcome}
}

// decide picks among candidates as the node's policy says.
func (p *stepper) decide(n *Node, r *NodeReport, options []Transition) {
	m := move{node: n.ID, Transition: options[0], outcome: r.Outcome}
	open := len(options) > 1 || n.Policy.AlwaysChoose
	switch mode := n.Policy.Mode; {
	case mode == UserChoice, mode == ModelChoice && open:
		p.offer(n, r, options)
	case mode == RouterCommand && open:
		p.route(n, r, options)
	case n.Type == Parallel:
		m.Transition = together(options)
		p.take(r, m)
	default:
		p.take(r, m)
	}
}

func (p *stepper) offer(n *Node, r *NodeReport, options []Transition) {
	choice := Choice{
		Status: ChoicePending, NodeID: n.ID, Outcome: r.Outcome, Options: optionsOf(options),
		CreatedAt: report.Timestamp(p.world.Now()), CheckSummary: r.Summary, ForPerson: n.Policy.Mode == UserChoice,
	}
	var ids []string
	for i, t := range options {
		if p.owesArtifacts(r, move{node: n.ID, Transition: t, outcome: r.Outcome}) {
			return
		}
		choice.Transitions, ids = append(choice.Transitions, t.Raw), append(ids, choice.Options[i].ID)
	}
	p.s.leave(n.ID)
	p.s.Choosing.add(n.ID)
	p.s.Status, p.s.Choices[n.ID] = StatusChoosing, choice
	p.s.log(p.world.Now(), "choice_required", field("node_id", n.ID), field("options", ids))
	r.Choice, r.Message = &ChoiceReport{n.ID, choice.Options, ChoicePending}, p.Voice.Choice(&Pending{Choice: choice, Address: n.ID})
}

// route lets the node's command pick. It prints an option's id, or {"transition": id, "reason": why}.
func (p *stepper) route(n *Node, r *NodeReport, candidates []Transition) {
	options := optionsOf(candidates)
	out := p.world.Route(p.at(n), options)
	id, reason := strings.TrimSpace(out.Stdout), ""
	if answer, err := jsonval.Parse([]byte(id)); err == nil {
		id = answer.Object().First("transition", "transition_id", "id").Or(answer).Text()
		reason = answer.At("reason").Text()
	}
	i := findOption(options, id)
	problem := report.Problem{
		Summary: "The router did not pick a transition.", Suggestion: "Make the router print one of: " + optionIDs(options) + ".",
		Evidence: out.Metadata(nil),
	}
	switch unfinished := out.Unfinished(); {
	case unfinished != nil:
		problem = *unfinished
	case out.ExitCode != 0:
		problem.Message = fmt.Sprintf("It exited with code %d.", out.ExitCode)
	case i < 0:
		problem.Message = fmt.Sprintf("It printed %.200q, which is not one of the options.", id)
	case candidates[i].RequireReason && strings.TrimSpace(reason) == "":
		problem.Message, problem.Suggestion = "It gave no reason.", `Make the router print {"transition": ID, "reason": TEXT}.`
	default:
		p.take(r, move{n.ID, candidates[i], r.Outcome, cmp.Or(reason, "picked by the router command")})
		return
	}
	p.block(r, problem.Result("workflow_router", report.Error))
}

func (s *State) ready(join *Node) bool {
	return !slices.ContainsFunc(join.WaitFor, func(id string) bool { return !s.Completed.Has(id) })
}

func (p *stepper) join(n *Node, r *NodeReport) {
	if !p.s.ready(n) {
		p.s.Waiting.add(n.ID)
		if len(p.s.Active) == 1 {
			p.s.Status = StatusWaiting
		}
		p.s.log(p.world.Now(), "join_waiting", field("node_id", n.ID), field("wait_for", n.WaitFor))
		r.Outcome, r.Message = StillWaiting, p.Voice.joining(n)
		return
	}
	r.Outcome = Passed
	p.takeFirst(n, r, implicit(n, "join_complete", Complete, Passed))
}

func (p *stepper) takeFirst(n *Node, r *NodeReport, otherwise move) {
	if options := candidates(n, p.facts(n, Passed, nil)); len(options) > 0 {
		otherwise.Transition = options[0]
	}
	p.take(r, otherwise)
}

func (p *stepper) approval(n *Node, r *NodeReport) {
	switch p.s.Decisions[n.ID].Verdict {
	case Approved:
		r.Outcome = UserApproved
		p.takeFirst(n, r, implicit(n, string(Approved), Complete, Passed))
	case Rejected:
		r.Outcome = UserRejected
		p.takeFirst(n, r, implicit(n, string(Rejected), Fail, Passed))
	default:
		p.s.leave(n.ID)
		p.s.Waiting.add(n.ID)
		p.s.Status = StatusWaiting
		p.s.log(p.world.Now(), "waiting_for_user", field("node_id", n.ID))
		r.Outcome, r.Message = StillWaiting, p.Voice.approval(p.w, n.ID)
	}
}

// subworkflow steps the child once. The node stays active, with the child's status, until the
// child has ended; then it is a stage that has the child's result.
func (p *stepper) subworkflow(n *Node, r *NodeReport) {
	child := p.s.Children[n.ID]
	if child == nil {
		child = NewState(n.Child, p.world.Now())
		p.s.Children[n.ID] = child
	}
	inner := (&stepper{n.Child, child, p.world, StepOptions{OneAtATime: p.OneAtATime, Voice: p.Voice.within(n.ID)}}).run()
	r.Nodes = inner.Nodes
	p.s.Blocked.remove(n.ID)
	switch {
	case child.Status == StatusCompleted:
		p.stage(n, r)
	case child.Status == StatusHandoff:
		r.Outcome = Passed
		p.take(r, implicit(n, string(Handoff), Handoff, Passed))
	case child.Over() || child.Halted():
		p.failedSubworkflow(n, r, child)
	default:
		r.add(inner.Results()...)
		r.Outcome, r.Message, p.s.Status = StillWaiting, inner.Message, child.Status
		if child.Status == StatusFailed {
			r.Outcome = Failed
			p.s.Blocked.add(n.ID)
		}
		return
	}
	if len(inner.Nodes) > 0 {
		r.Message = inner.Message + "\n\n" + r.Message
	}
}

func (p *stepper) failedSubworkflow(n *Node, r *NodeReport, child *State) {
	r.add(report.Problem{
		Summary: "The subworkflow failed.", Message: fmt.Sprintf("'%s' ended at node '%s'.", n.Child.ID, child.haltedAt()),
		Suggestion: fmt.Sprintf("Have the user reset the node '%s'.", p.Voice.inside+n.ID), Evidence: jsonval.Object{field("node_id", n.ID)},
	}.Result("workflow_subworkflow", report.Error))
	r.Outcome = Failed
	if options := candidates(n, p.facts(n, Failed, r.Checks)); len(options) > 0 {
		p.decide(n, r, options)
		return
	}
	p.take(r, implicit(n, string(Fail), Fail, Failed))
}
