package engine

import (
	"context"
	"slices"

	"bridle/internal/agent"
	"bridle/internal/check"
	"bridle/internal/kit"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/rounds"
)

// consult carries out a step that is not the worker's.
func (b *builder) consult(ctx context.Context, step rounds.Step) (rounds.Observation, error) {
	switch step {
	case rounds.Specify:
		reply, _, err := b.ask(ctx, rounds.Planner, b.record.State.Work)
		return rounds.Specified{Reply: reply, Browser: b.browser != nil}, err
	case rounds.Propose:
		reply, _, err := b.ask(ctx, rounds.Planner, b.record.State.Work)
		return rounds.Proposed{Reply: reply, Means: b.means(reply)}, err
	case rounds.Negotiate:
		reply, _, err := b.ask(ctx, rounds.Evaluator, b.record.State.Work)
		return rounds.Negotiated{Reply: reply, Contract: b.record.Build.Draft.Digest()}, err
	case rounds.Evaluate:
		return b.evaluate(ctx)
	}
	return b.closing()
}

// means finds out which of a proposal's commands could not be run. An agent wrote them, so the command policy holds.
func (b *builder) means(reply rounds.Reply) rounds.Means {
	means := rounds.Means{Browser: b.browser != nil, Missing: map[string]string{}, Denied: map[string]string{}}
	terms, err := reply.Terms()
	if err != nil {
		return means // it is sent back as it is
	}
	means.PortTaken = terms.App != nil && check.Listening(terms.App.Port)
	var vouched []string
	for _, c := range b.plan.Checks {
		vouched = append(vouched, c.Run)
	}
	rules := b.Policy(b.work.Dir, vouched, b.work.Detected.Toolchains)
	for _, command := range terms.Commands() {
		if program, found := b.work.Finds(check.Check{Run: command}); !found {
			means.Missing[command] = program
		} else if decision := rules.Check(command, b.work.Dir); !decision.Allowed {
			means.Denied[command] = decision.String()
		}
	}
	return means
}

// evaluate shows the evaluator the very tree that was proven, with the app running from a copy of it.
func (b *builder) evaluate(ctx context.Context) (_ rounds.Observation, err error) {
	contract := b.record.Build.Contract
	seen := rounds.Evaluated{Tree: b.record.State.Proof.Tree, Contract: contract.Digest()}
	ask := func() (err error) {
		seen.Reply, seen.Browsed, err = b.ask(ctx, rounds.Evaluator, seen.Tree)
		return err
	}
	if contract.App == nil {
		err = ask()
	} else {
		seen.AppFailure, err = b.prover.Serve(ctx, b.record.Base, seen.Tree, *contract.App, ask)
	}
	return seen, err
}

// ask gives the planner or the evaluator a turn on a tree that it may only read.
func (b *builder) ask(ctx context.Context, role pipeline.Role, tree string) (reply rounds.Reply, browsed bool, err error) {
	brief, err := b.roundBrief(ctx, role)
	if err != nil {
		return reply, false, err
	}
	if _, err := b.work.Load(ctx, tree, b.record.Base); err != nil {
		return reply, false, err
	}
	answer, err := b.Call(ctx, Assignment{
		Role: role, TaskID: b.task.ID, Key: b.task.Key, Attempt: brief.Tries + brief.Silences + 1, Dir: b.work.Dir, ReadOnly: true,
		Toolchains: b.work.Detected.Toolchains,
		Prompt: func(ticket, reportFile string) (string, error) {
			brief.Ticket, brief.ReportFile = ticket, reportFile
			return kit.RoundPrompt(brief)
		},
		OnToolCall: func(call string) { browsed = browsed || b.browser != nil && b.browser.Serves(call) },
	})
	if err != nil {
		return reply, false, err
	}
	if reply.Report, reply.Why, _ = b.weigh(answer); reply.Report != nil {
		if reply.Data = answer.ReportData; role == rounds.Evaluator {
			b.reportVerdict(role, reply.Report)
		}
	}
	// Only the built-in adapters are sure to name each tool that is called.
	return reply, browsed || !slices.Contains(agent.Names(), answer.Agent), nil
}

func (b *builder) roundBrief(ctx context.Context, role pipeline.Role) (brief kit.RoundBrief, err error) {
	brief = kit.RoundBrief{State: b.record.Round(), Limits: b.limits()}
	if b.browser != nil {
		brief.Browser = b.browser.Name
	}
	// A fault of the environment shows here, before the first agent is paid for.
	if err := b.prover.Baseline(ctx, b.record.Base, "", nil); err != nil {
		return brief, err
	}
	checks, err := b.prover.Checks(ctx, b.record.Base)
	if err != nil {
		return brief, err
	}
	shared := kit.Brief{Proof: b.record.State.Proof}
	if describeChecks(&shared, checks, nil); shared.Proof != nil {
		if err := b.addPatches(&shared); err != nil {
			return brief, err
		}
	}
	brief.Checks, brief.Patch, brief.GuardedPatch = shared.Checks, shared.Patch, shared.GuardedPatch
	brief.Instructions, err = b.instructions(role)
	return brief, err
}

// closing says what became of the round's work.
func (b *builder) closing() (rounds.Observation, error) {
	if cause(b.record) != pipeline.Landed {
		var err error
		if b.record.Ref == "" && b.record.State.Work != b.record.Base.Tree {
			err = b.keep(b.record.State.Work)
		}
		return rounds.Closed{Kept: b.record.Ref}, err
	}
	commit := b.record.Landing.Commit
	parent, err := b.Repo.Resolve(commit.ID + "^")
	if err != nil {
		return nil, err
	}
	changes, err := b.Repo.Diff(parent.Tree, commit.Tree)
	return rounds.Closed{Commit: commit.ID, Files: repo.Paths(changes)}, err
}
