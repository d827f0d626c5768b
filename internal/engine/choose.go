package engine

import (
	"bridle/internal/check"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/prove"
	"bridle/internal/task"
)

// taskCheck returns a task's own check, or nil. A task that was reopened keeps the one that it landed with.
func (p *Project) taskCheck(t *task.Task, record *ledger.Record, dir string) *check.Check {
	if record != nil && record.Reopened > 0 && record.Landing != nil {
		return record.Landing.Check
	}
	own := prove.TaskCheck(t, p.Settings.TaskCheck, dir, p.Env)
	if own == nil && record != nil && record.State.Red != nil && record.State.Red.Run != "" {
		return prove.AsTaskCheck(record.State.Red.Run, record.State.Red.Dir)
	}
	return own
}

// firstState chooses a task's pipeline. A bug cannot fall back from tdd, since it needs its regression test.
func (p *Project) firstState(board *Board, t *task.Task, own *check.Check) pipeline.State {
	switch {
	case needsRegressionTest(t):
		return pipeline.Start(pipeline.TDD, true)
	case p.Settings.Pipeline != "":
		return pipeline.Start(p.Settings.Pipeline, true)
	case p.wantsTeam(t):
		return pipeline.Start(pipeline.Team, false)
	}
	return pipeline.Start(pipeline.Choose(t, board.list.TestFirst && !t.Issue, own != nil), t.Bug)
}

// needsRegressionTest reports whether a task is test-first whatever pipeline the settings name.
func needsRegressionTest(t *task.Task) bool { return t.Issue && t.Bug }
