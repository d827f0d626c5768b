package live

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/jsonval"
	"bridle/internal/proc"
	"bridle/internal/report"
	"bridle/internal/secret"
	"bridle/internal/taskfile"
	"bridle/internal/text"
)

// maxMarked is how many checks that are marked parallel run at once without -j.
const maxMarked = 16

// A batch is some checks and what they are to judge.
type batch struct {
	root      string
	entries   []taskfile.Entry
	artifacts []report.Artifact
	input     jsonval.Object
	timeout   time.Duration
}

// run returns a result for each entry, in their order. Neighbours that may run side by side do;
// any other check starts after those above it and ends before those below. A failure stops nothing.
func (s *Service) run(ctx context.Context, b batch) ([]report.Result, error) {
	results, errs := make([]report.Result, len(b.entries)), make([]error, len(b.entries))
	slots := make(chan struct{}, cmp.Or(s.Jobs, maxMarked))
	var running sync.WaitGroup
	for i, e := range b.entries {
		if e.Parallel != nil && !*e.Parallel || e.Parallel == nil && s.Jobs < 2 {
			running.Wait()
			results[i], errs[i] = s.runCached(ctx, b, e)
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			results[i], errs[i] = s.runCached(ctx, b, e)
		})
	}
	running.Wait()
	return results, cmp.Or(ctx.Err(), cmp.Or(errs...))
}

type cached struct {
	Fingerprint string        `json:"fingerprint"`
	Result      report.Result `json:"result"`
}

// runCached reuses a pass while the check's declaration and the files that it lists are unchanged.
func (s *Service) runCached(ctx context.Context, b batch, e taskfile.Entry) (report.Result, error) {
	if len(e.Cache) == 0 {
		return s.runEntry(ctx, b, e)
	}
	declaration := string(jsonval.Of(e))
	note := taskfile.NotePath(b.root, "pass-"+text.Digest(declaration))
	before, matched := taskfile.Fingerprint(b.root, declaration, e.Cache)
	if old := taskfile.Recall[cached](note); old.Fingerprint == before && !s.NoCache {
		old.Result.Metadata = old.Result.Metadata.With("cached", true)
		return old.Result, nil
	}
	result, err := s.runEntry(ctx, b, e)
	if after, _ := taskfile.Fingerprint(b.root, declaration, e.Cache); err != nil || !result.Passed || !matched || after != before {
		os.Remove(note)
		return result, err
	}
	return result, taskfile.Remember(note, cached{before, result})
}

func (s *Service) runEntry(ctx context.Context, b batch, e taskfile.Entry) (report.Result, error) {
	severity := report.SeverityOf(string(e.Severity))
	switch {
	case e.Invalid != nil:
		return e.Invalid.Result(e.Name, severity), nil
	case e.Judge != nil:
		return s.judge(ctx, b, e)
	}
	var result evidence.Result
	err := s.inPlace(b, e.Check, func(at check.Place) (err error) {
		result, err = check.Run(ctx, e.Check, at)
		return err
	})
	if err != nil && ctx.Err() == nil {
		return report.Output{Command: proc.Shell(e.Run), StartError: err}.Unfinished().Result(e.Name, severity), nil
	}
	return check.Verdict(e.Check, result), err
}

// inPlace gives use the place for a check. When Bridle is driving the agent, checks are confined
// and logged as it is; otherwise they have the user's own rights.
func (s *Service) inPlace(b batch, c check.Check, use func(check.Place) error) error {
	at := check.Place{Root: b.root, Env: s.Env, Masker: secret.NewMasker(s.Env), Timeout: cmp.Or(s.Timeout, b.timeout, DefaultTimeout), Input: b.input, Stdin: s.Stdin}
	if s.crew != nil {
		cell, err := s.crew.Host.Enter(b.root, c.Name)
		if err != nil {
			return err
		}
		defer cell.Close()
		at.Env, at.Scratch, at.Confinement, at.Log = cell.Env, cell.Scratch, cell.Confinement, cell.Output
	} else if c.Command == nil {
		scratch, err := os.MkdirTemp("", "bridle-check-")
		if err != nil {
			return fmt.Errorf("run check %s: %w", c.Name, err)
		}
		defer os.RemoveAll(scratch)
		at.Scratch = scratch
	}
	at.Env = proc.Setenv(at.Env, insideCheck+"=1")
	return use(at)
}
