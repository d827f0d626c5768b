package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"bridle/internal/agent"
	"bridle/internal/crash"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/rounds"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A builder carries out a build's steps. Its job is the current round, whose record holds the build's
// state, so that one save stores both. The job does the writing, the proving and the landing.
type builder struct {
	*job
	plan *BuildPlan
	// browser is the evaluator's browser tool, or nil.
	browser *agent.Server
}

func (b *builder) limits() rounds.Limits {
	return rounds.Limits{Rounds: b.Settings.Rounds, Attempts: b.Settings.Attempts, MinScore: b.Settings.MinScore}
}

func (b *builder) build(ctx context.Context) (err error) {
	if err := b.open(); err != nil {
		return err
	}
	defer func() {
		b.record.Active = false
		err = cmp.Or(b.keepState(), err)
	}()
	if err := b.advance(rounds.Resumed{Note: b.plan.options.Note}); err != nil {
		return err
	}
	if b.record.Build.Halt == nil {
		if err := b.equip(ctx); err != nil {
			return err
		}
	}
	for b.record.Round().Next() != rounds.Stop {
		if err := b.takeStep(ctx); err != nil {
			return err
		}
	}
	return b.conclude()
}

// open loads the build, or stores a new one, and picks up after a kill.
func (b *builder) open() error {
	if err := b.refresh(); err != nil {
		return err
	}
	b.Emit(ledger.Event{Kind: ledger.RunStarted, Planned: len(b.plan.Tasks), Message: fmt.Sprintf("build %s on %s, in at most %s", b.plan.ID, b.book.Branch, text.Count(b.Settings.Rounds, "round"))})
	b.remark(b.plan.Plan)
	if err := b.ensureBranch(); err != nil {
		return err
	}
	if b.plan.options.Reset {
		if err := b.ForgetSpend(); err != nil {
			return err
		}
	}
	if b.record = lastRound(b.records); b.record == nil {
		tip, err := b.tip()
		if err != nil {
			return err
		}
		b.record = newRound(rounds.Start(b.plan.ID, b.plan.Idea, tip.Tree), tip)
	}
	// Recovery reads the list, which may have been deleted with the build's other files.
	if err := cmp.Or(b.keepState(), b.runner.recover()); err != nil {
		return err
	}
	// A proof from an earlier run may have been made with other checks.
	b.record = lastRound(b.records)
	b.record.State = b.record.State.Observe(pipeline.Moved{}, b.Settings.Attempts)
	return nil
}

func newRound(state rounds.State, base repo.Commit) *ledger.Record {
	t := state.Task()
	return &ledger.Record{Key: t.Key, ID: t.ID, Title: t.Title, Started: time.Now(), Base: base, State: state.Work, Build: &state}
}

// equip confirms every role's tools before anything is spent.
func (b *builder) equip(ctx context.Context) error {
	servers, err := b.servers(ctx, rounds.Evaluator)
	if unfit, ok := errors.AsType[*fault.Error](err); ok && errors.Is(err, errNoServer) {
		return b.advance(rounds.Unequipped{Why: unfit.Cause.Error()})
	} else if err != nil {
		return err
	}
	if at := slices.IndexFunc(servers, agent.Server.IsBrowser); at >= 0 {
		b.browser = &servers[at]
	} else if b.record.Round().NeedsBrowser() {
		return b.advance(rounds.Unequipped{Why: rounds.NoBrowser})
	}
	return nil
}

func (b *builder) takeStep(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	step := b.record.Round().Next()
	if step != rounds.Close {
		if moved, err := b.followBranch(); moved != nil || err != nil {
			return b.worked(moved, err)
		}
	}
	switch step {
	case rounds.Write:
		return b.worked(b.write(ctx, rounds.Worker))
	case rounds.Prove:
		return b.worked(b.prove(ctx))
	case rounds.Import:
		return b.worked(b.land())
	}
	seen, err := b.consult(ctx, step)
	if err != nil {
		return err
	}
	return b.advance(seen)
}

// worked hands the worker's pipeline what came of its step.
func (b *builder) worked(seen pipeline.Observation, err error) error {
	if err != nil {
		return err
	}
	return cmp.Or(b.observe(seen), b.writeFiles())
}

// advance moves the build on, saves it, and says what has happened.
func (b *builder) advance(seen rounds.Observation) error {
	before := b.record.Round()
	after := before.Observe(seen, b.limits())
	b.narrate(before, after)
	if after.Round != before.Round {
		b.record.Active = false
		if err := b.save(b.record); err != nil {
			return err
		}
		b.record, b.counted = newRound(after, b.record.Base), 0
	}
	starts := after.Halt == nil && !b.record.Active
	b.record.Build, b.record.State, b.record.Active = &after, after.Work, after.Halt == nil
	if err := b.takeTask(); err != nil {
		return err
	}
	if starts {
		b.Emit(ledger.Event{Kind: ledger.TaskStarted, Status: task.Running, Message: fmt.Sprintf("%s (%s)", b.task.Title, rounds.Name)})
	}
	crash.Point("build-" + strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", seen), "rounds.")))
	return nil
}

// takeTask saves the round, and makes it the job's task.
func (b *builder) takeTask() (err error) {
	if b.task, err = kit.RoundTask(b.record.Round()); err != nil {
		return err
	}
	b.record.Title = b.task.Title
	b.focus(b.record)
	if err := b.keepState(); err != nil {
		return err
	}
	b.start, err = b.board()
	return err
}

func (b *builder) keepState() error {
	if err := b.save(b.record); err != nil {
		return err
	}
	return b.writeFiles()
}

// writeFiles writes the build's files, in a folder that Git ignores. It puts back any that was edited or removed.
func (b *builder) writeFiles() error {
	state, dir := b.record.Round(), filepath.Dir(b.book.File())
	files, err := state.Files(b.record.Active)
	if err != nil {
		return err
	}
	err = os.MkdirAll(dir, 0o755)
	if state.Halt == nil {
		err = cmp.Or(err, os.RemoveAll(filepath.Join(dir, rounds.ReportFile)))
	}
	for _, file := range append([]rounds.File{{Name: ".gitignore", Content: []byte("*\n")}}, files...) {
		target := filepath.Join(dir, file.Name)
		if old, _ := os.ReadFile(target); err == nil && !bytes.Equal(old, file.Content) {
			err = renameio.WriteFile(target, file.Content, 0o644, renameio.WithTempDir(dir))
		}
	}
	if err != nil {
		return fault.Refuse("write the build's files: %w", err).Try("make %s a folder that you can write to", rounds.Dir)
	}
	return nil
}

func (b *builder) narrate(before, after rounds.State) {
	switch {
	case before.Spec == nil && after.Spec != nil:
		b.notice("spec: %s, with %s", after.Title(), text.Count(len(after.Spec.Scope.MustHave), "must-have"))
	case before.Contract == nil && after.Contract != nil:
		b.notice("contract agreed: %s", after.Contract.Goal)
	case after.Tries > before.Tries || after.Silences > before.Silences:
		b.Emit(ledger.Event{Kind: ledger.Rework, Message: after.Feedback[0], Detail: strings.Join(after.Feedback, "\n")})
	case len(after.Past) > len(before.Past) && after.Failed() != nil:
		problem := after.Failed().Evaluation.Problems()[0]
		b.Emit(ledger.Event{Kind: ledger.TaskFinished, Status: task.Failed, Message: problem.Summary + "; its work is kept at " + b.record.Ref, Detail: problem.Output, Work: b.record.Work()})
	case len(after.Past) > len(before.Past) && !slices.Contains(b.recovered, b.record):
		b.reportHalt(b.record)
	}
}

// conclude returns the error that a halt comes to.
func (b *builder) conclude() error {
	state := b.record.Round()
	halt := *state.Halt
	status, kind := standingOfHalt(halt.Cause)
	if !state.Over() {
		b.Emit(ledger.Event{Kind: ledger.TaskFinished, Status: status, Message: fmt.Sprintf("%s: %s", status, halt)})
	}
	b.focus(nil)
	b.Emit(ledger.Event{Kind: ledger.Notice, Message: "wrote " + path.Join(path.Dir(b.book.List), rounds.ReportFile), Log: filepath.Join(filepath.Dir(b.book.File()), rounds.ReportFile)})
	if halt.Cause == rounds.Complete {
		return nil
	}
	return fault.New(kind, "the build stopped, since %s", halt).Try("%s", b.wayOn(halt, state.Round))
}

// standingOfHalt returns the status of a halted round, and the kind of the build's error.
func standingOfHalt(cause rounds.Cause) (task.Status, fault.Kind) {
	switch cause {
	case rounds.RoundCap, rounds.OutputUnmapped:
		return task.Failed, fault.Failed
	case rounds.ToolUnavailable:
		return task.Blocked, fault.Refused
	case rounds.InTheWay:
		return task.Waiting, fault.Waiting
	}
	return task.Blocked, fault.Waiting
}
