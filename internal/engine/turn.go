package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"bridle/internal/agent"
	"bridle/internal/crash"
	"bridle/internal/evidence"
	"bridle/internal/kit"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/rounds"
	"bridle/internal/task"
	"bridle/internal/text"
)

// mayAttempt counts an attempt when its first writer is about to be called, and holds --max-iterations.
func (j *job) mayAttempt() error {
	state := j.record.State
	if step := state.Next(); step.Action != pipeline.Call || step.Role.Examines() || j.counted == state.Attempt {
		return nil
	}
	if err := j.limits().Iterations(j.attempts); err != nil {
		return err
	}
	j.attempts, j.counted = j.attempts+1, state.Attempt
	return j.checkLimits()
}

var errTicked = errors.New("ticked by the user")

// stillWanted saves paying for a task that the user has ticked since it was picked.
func (j *job) stillWanted() error {
	list, err := j.book.Read()
	if err != nil {
		return err
	}
	if now, found := list.Find(j.task); found && now.Status == task.Done && !reopened(j.record) {
		return errTicked
	}
	return nil
}

// write gives a writing role its turn in the workspace, and takes a snapshot however that ends.
func (j *job) write(ctx context.Context, role pipeline.Role) (pipeline.Observation, error) {
	record, from := j.record, j.record.State.Work
	if err := j.stillWanted(); err != nil {
		return nil, err
	}
	if err := j.mayAttempt(); err != nil {
		return nil, err
	}
	if err := j.baseline(ctx); err != nil {
		return nil, err
	}
	crash.Point("baseline")
	j.book.Anticipate(j.task)
	// If setup fails on earlier work, that is the agent's to mend, and the feedback says so.
	if _, err := j.work.Load(ctx, from, record.Base); err != nil {
		return nil, err
	}
	assignment, err := j.assignment(ctx, role)
	if err != nil {
		return nil, err
	}
	if assignment.Resume = record.Session; (role == pipeline.Implementer || role == rounds.Worker) && j.Settings.StopBlocks > 0 {
		assignment.Stop = j.stopHook(from)
	}
	assignment.Pause = func(session *ledger.Session) error {
		record.Session = session
		return j.save(record)
	}
	record.Workspace = j.work.Dir
	if err := j.save(record); err != nil {
		return nil, err
	}
	crash.Point("loaded")
	answer, stopped := j.Call(ctx, assignment)
	crash.Point("called")
	answered := j.interpret(answer)
	if record.Session = answer.Resume; stopped == nil {
		if role == pipeline.TestEngineer && answer.Report != nil {
			j.reportVerdict(role, answer.Report)
		}
		// From here on, a crash does not pay for this turn again.
		record.Answered = &answered
		stopped = j.save(record)
	}
	wrote, err := j.collect(answered)
	if err != nil {
		return nil, errors.Join(stopped, err)
	}
	// A command that did its work, and then could not find a program, did start after all.
	if stopped != nil && (answer.Ending != agent.Unusable || wrote.Work == from) {
		record.State.Work = wrote.Work
		return nil, stopped
	}
	return wrote, nil
}

func (j *job) interpret(answer Answer) pipeline.Wrote {
	wrote := pipeline.Wrote{Report: answer.Report}
	if wrote.Said = text.Clip(text.Plain(pipeline.Prose(answer.Message)), 2000); answer.Report != nil {
		wrote.Said = cmp.Or(answer.Report.Summary, wrote.Said)
	}
	if answer.Ending != agent.Finished {
		wrote.Ended = cmp.Or(answer.Detail, string(answer.Ending))
	}
	if j.task.NeedsPerson() {
		wrote.Person = text.Line(j.task.Title, 200)
	}
	return wrote
}

// collect reads the workspace into a tree, keeps that under a ref, and takes out what is not the agent's to change.
func (j *job) collect(wrote pipeline.Wrote) (pipeline.Wrote, error) {
	record, from := j.record, j.record.State.Work
	snapshot, err := j.work.Snapshot(from, refPrefix(j.book.Scope, record)+"submodule")
	if err != nil {
		return pipeline.Wrote{}, err
	}
	crash.Point("snapshot")
	if snapshot.Tree != from {
		if err := j.keep(snapshot.Tree); err != nil {
			return pipeline.Wrote{}, err
		}
	}
	crash.Point("kept")
	work, dropped, frozen, err := j.tidy(snapshot.Tree)
	if err != nil {
		return pipeline.Wrote{}, err
	}
	record.Workspace, record.Answered, wrote.Work = "", nil, work
	if dropped = slices.DeleteFunc(dropped, func(file string) bool { return file == land.NotesFile }); len(dropped) > 0 {
		j.notice("dropped the agent's edits to %s: only Bridle ticks tasks", text.List(dropped, 3))
	}
	if len(frozen) > 0 {
		j.notice("dropped the agent's edits to %s: those tests are frozen", text.List(frozen, 5))
	}
	if record.State.Next().Role == pipeline.TestEngineer {
		wrote, err = j.collectTests(wrote)
	}
	return j.objections(wrote, snapshot), err
}

func (j *job) tidy(snapshot string) (work string, dropped, frozen []string, err error) {
	work, dropped, err = j.book.Strip(j.record.Base, snapshot)
	if red := j.record.State.Red; red != nil && err == nil {
		work, frozen, err = j.prover.Freeze(work, red)
	}
	return work, dropped, frozen, err
}

func (j *job) objections(wrote pipeline.Wrote, snapshot repo.Snapshot) pipeline.Wrote {
	if len(snapshot.Submodules) > 0 {
		wrote.Report = &pipeline.Report{Verdict: pipeline.Blocked, Summary: "the agent edited inside the submodule " + text.List(snapshot.Submodules, 3) +
			", where Bridle does not land work; if it is checked out, the edits are kept in it at " + refPrefix(j.book.Scope, j.record) + "submodule"}
	}
	if len(snapshot.Nested) > 0 {
		wrote.Problems = []evidence.Problem{{
			Summary: text.List(snapshot.Nested, 3) + " is a Git repository of its own, whose files a commit cannot hold",
			Remedy:  "Its .git has been removed, and its files are now plain files. Keep them so, or delete them.",
		}}
	}
	return wrote
}

// stopHook returns the answer to a running agent that wants to stop: the problems of its work so far,
// which saves paying for a new agent. It gives up once the work stops changing, and at the cap.
// What it sees counts for nothing; the proof after the agent is gone decides.
func (j *job) stopHook(from string) func(context.Context) string {
	blocks, last := 0, from
	return func(ctx context.Context) string {
		if blocks >= j.Settings.StopBlocks {
			return ""
		}
		problems, work, err := j.tryOut(ctx, from, last)
		if last = work; err != nil || len(problems) == 0 {
			return ""
		}
		blocks++
		j.Emit(ledger.Event{Kind: ledger.Rework, Message: "sent back while running: " + problems[0].Summary, Detail: problems[0].Output})
		reason, _ := kit.SendBack(problems) // with no reason, the agent stops and is judged as usual
		return reason
	}
}

func (j *job) tryOut(ctx context.Context, from, last string) (problems []evidence.Problem, work string, err error) {
	snapshot, err := j.work.Snapshot(from, refPrefix(j.book.Scope, j.record)+"submodule")
	if err != nil {
		return nil, last, err
	}
	if work, _, _, err = j.tidy(snapshot.Tree); err != nil || work == last || len(snapshot.Submodules) > 0 {
		return nil, last, err
	}
	if j.group != nil {
		joint, err := j.proveJointly(ctx, work)
		return j.problemsOf(joint), work, err
	}
	subject, err := j.subject(work)
	if err != nil {
		return nil, last, err
	}
	// Beside other tasks, the repository checks wait for the merge queue, unless the work is bound to come back anyway.
	if j.hasCompany() {
		if passes, err := j.prover.Screen(ctx, subject); passes || err != nil {
			return nil, work, err
		}
	}
	proof, _, err := j.prover.Prove(ctx, subject)
	return proof.Problems, work, err
}

// judge gives a judging role its turn on the very tree that was proven.
func (j *job) judge(ctx context.Context, role pipeline.Role) (pipeline.Observation, error) {
	judged := pipeline.Judged{Tree: j.record.State.Proof.Tree}
	base, err := j.reference()
	if err != nil {
		return nil, err
	}
	head := base
	if role == pipeline.CommitAuditor {
		head = repo.Commit{ID: j.record.State.Team.Commit.ID, Tree: judged.Tree}
	}
	if _, err := j.work.Load(ctx, judged.Tree, head); err != nil {
		return nil, err
	}
	assignment, err := j.assignment(ctx, role)
	if err != nil {
		return nil, err
	}
	answer, err := j.Call(ctx, assignment)
	if err != nil {
		return nil, err
	}
	crash.Point("reviewed")
	judged.Report, judged.Why, judged.Futile = j.weigh(answer)
	if j.group != nil {
		j.holdReviewer(&judged)
	}
	if judged.Report != nil {
		j.reportVerdict(role, judged.Report)
	} else {
		j.Emit(ledger.Event{Kind: ledger.Verdict, Role: role, Message: string(role) + " " + judged.Why})
	}
	if role == pipeline.Auditor {
		err := j.holdAuditor(&judged)
		return judged, err
	}
	return judged, nil
}

// weigh returns the report of a role that may change nothing, or else why its answer does not count,
// and whether asking again would end the same way.
func (j *job) weigh(answer Answer) (_ *pipeline.Report, why string, futile bool) {
	switch modified, err := j.work.Modified(); {
	case err != nil:
		return nil, "wrecked its checkout", false
	case len(modified) > 0:
		return nil, "changed " + text.List(modified, 3) + ", which voids its verdict", false
	case answer.Ending != agent.Finished:
		return nil, "did not finish (" + cmp.Or(answer.Detail, string(answer.Ending)) + ")", answer.Ending == agent.ContextFull || answer.Cure != ""
	case answer.Report == nil:
		return nil, pipeline.NoVerdict, false
	}
	return answer.Report, "", false
}

func (j *job) reportVerdict(role pipeline.Role, report *pipeline.Report) {
	message := string(role) + ": " + cmp.Or(string(report.Outcome), string(report.Verdict))
	if report.Summary != "" {
		message += ": " + text.Line(report.Summary, 200)
	}
	j.Emit(ledger.Event{Kind: ledger.Verdict, Role: role, Message: message, Report: report})
}
