package engine

import (
	"slices"

	"bridle/internal/crash"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
	"bridle/internal/text"
)

// wantsTeam reports whether a task goes to the team where no pipeline is named. That takes an agent,
// which supervised work may be without.
func (p *Project) wantsTeam(t *task.Task) bool {
	if t.File == "" {
		return false
	}
	_, err := p.resolveAgent(p.Settings.AgentFor(pipeline.Reviewer))
	return err == nil
}

// stages returns the roles that a pipeline calls at least, under the user's settings.
func (p *Project) stages(name pipeline.Name) []pipeline.Role {
	if name == pipeline.Team && p.auditsCommits() {
		return append(name.Stages(), pipeline.CommitAuditor)
	}
	return name.Stages()
}

func (p *Project) auditsCommits() bool {
	_, named := p.Settings.Roles[pipeline.CommitAuditor]
	return named
}

// collectTests is collect for the test-engineer. The work stays as it was: only the pipeline
// puts the tests in its place, so a turn that is cut off can slip nothing past the review.
func (j *job) collectTests(turn pipeline.Wrote) (pipeline.Wrote, error) {
	from := j.record.State.Work
	litter, err := j.prover.TakeTests(&turn, from, turn.Work)
	if err != nil {
		return turn, err
	}
	if len(litter) > 0 {
		j.notice("left out the test-engineer's new files %s, which are not tests", text.List(litter, 5))
	}
	if turn.Work != turn.WithTests {
		err = j.keep(turn.WithTests)
	}
	turn.Work = from
	return turn, err
}

// changedPaths returns the files that an auditor has to approve.
func (j *job) changedPaths() ([]string, error) {
	base, err := j.reference()
	if err != nil {
		return nil, err
	}
	return j.book.Changed(base.Tree, j.record.State.Proof.Tree)
}

// holdAuditor adds what an auditor's report is held to. It may list Bridle's own tick, which it can see, or leave it out.
func (j *job) holdAuditor(judged *pipeline.Judged) (err error) {
	if judged.Report != nil {
		judged.Report.ApprovedPaths = slices.DeleteFunc(judged.Report.ApprovedPaths, j.book.Owns())
	}
	judged.Criteria = j.task.Criteria
	judged.Paths, err = j.changedPaths()
	return err
}

// briefTeam adds what a role is told of the others' turns.
func (j *job) briefTeam(brief *kit.Brief) (err error) {
	const maxFindings = 40
	state := j.record.State
	brief.Findings, brief.Refusal = state.Findings[max(len(state.Findings)-maxFindings, 0):], state.Refusal
	if state.Pipeline != pipeline.Team {
		return nil
	}
	if brief.Team = &state.Team; brief.Role == pipeline.Auditor {
		brief.Paths, err = j.changedPaths()
	}
	return err
}

// commit makes the commit that will land, for the pipeline to audit.
func (j *job) commit() (pipeline.Observation, error) {
	delivery, err := j.delivery()
	if err != nil {
		return nil, err
	}
	base, err := j.reference()
	if err != nil {
		return nil, err
	}
	seen, err := j.lander.Commit(delivery, base.Tree)
	seen.Confirm = j.auditsCommits()
	crash.Point("auditing")
	return seen, err
}

// reportTurn says what the pipeline made of a turn, where the role's own word does not show it.
func (j *job) reportTurn(before, after pipeline.State) {
	role := before.Next().Role
	switch {
	case after.Silences > before.Silences && after.Pipeline == pipeline.Team:
		j.notice("the %s %s; asking a fresh one", role, after.Refusal)
	case after.Team.Commit != nil && before.Team.Commit == nil:
		commit := after.Team.Commit
		j.Emit(ledger.Event{Kind: ledger.Verdict, Message: "commit audit: pass: " + commit.ID[:8] + " has the right parent, the proven tree and " + text.Count(len(commit.Paths), "approved path")})
	case len(after.Findings) == 0 && len(before.Findings) > 0:
		j.notice("the fresh review clears %s", text.Count(len(before.Findings), "finding"))
	}
}

// restart returns the first state of supervised work that is offered again. Its findings stay open,
// and a task that was begun without the team is not handed to it halfway.
func (j *job) restart() pipeline.State {
	old, own := j.record.State, j.taskCheck(&j.task, j.record, j.Root)
	state := j.firstState(j.start, &j.task, own)
	if !state.Forced && (state.Pipeline == pipeline.Team) != (old.Pipeline == pipeline.Team) {
		state = pipeline.Start(old.Pipeline, old.Forced)
	}
	state.Findings = old.Findings
	return state
}
