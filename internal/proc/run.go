package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// Run runs an agent, a check or a setup command, and returns when it and its descendants are gone.
// Cancelling ctx stops it, with the ending Cancelled. An error means that it could not be started;
// for a missing program it is [exec.ErrNotFound].
func Run(ctx context.Context, spec Spec) (Result, error) { return launch(ctx, spec, startSupervised) }

// supervised is Bridle's side of a supervisor.
type supervised struct {
	*post
	record record
	// lifeline carries the order. Its end, which Bridle's death also brings, means "stop".
	lifeline *os.File
	report   *os.File
	exited   chan struct{}
	// taken is set by whichever comes first: a stop, or the supervisor's return to the idle ones.
	taken atomic.Bool
}

func startSupervised(path string, spec Spec, stdio *streams) (process, error) {
	if !dispatched.Load() {
		return nil, errors.New("this program cannot supervise: main or TestMain must call proc.Dispatch first")
	}
	dir, err := filepath.Abs(spec.Dir)
	if err != nil {
		return nil, err
	}
	spec.Dir = dir
	if spec.Records != "" {
		if err := os.MkdirAll(spec.Records, 0o700); err != nil {
			return nil, fmt.Errorf("record process: %w", err)
		}
	}
	task, err := confine(path, spec)
	if err != nil {
		return nil, err
	}
	s, err := startSupervisor(stdio)
	if err != nil {
		return nil, fmt.Errorf("start supervisor: %w", err)
	}
	// The supervisor starts nothing until it has its order, so no process ever exists unrecorded.
	s.record = record{Supervisor: s.identity, Owner: Self(), dir: spec.Records}
	if err := s.record.save(); err != nil {
		s.lifeline.Close()
		_, _ = s.wait()
		return nil, fmt.Errorf("record process: %w", err)
	}
	task.Dir, task.StopSignal, task.ExitFile = []byte(dir), spec.stopSignal(), []byte(s.record.file(exitSuffix))
	// A stale PWD would point a check at the directory that Bridle started in.
	task.Env = toBytes(Setenv(spec.Env, "PWD="+dir, s.record.mark()))
	_ = json.NewEncoder(s.lifeline).Encode(task) // If the supervisor has died, wait finds that out.
	return s, nil
}

func startSupervisor(stdio *streams) (*supervised, error) {
	orders, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer orders.Close()
	report, reporting, err := os.Pipe()
	if err != nil {
		lifeline.Close()
		return nil, err
	}
	defer reporting.Close()
	engaged, err := engage(append(stdio.child[:], orders, reporting))
	if err != nil {
		lifeline.Close()
		report.Close()
		return nil, err
	}
	return &supervised{post: engaged, lifeline: lifeline, report: report, exited: make(chan struct{})}, nil
}

func (s *supervised) wait() (int, error) {
	defer close(s.exited)
	defer s.lifeline.Close()
	defer s.report.Close()
	var (
		ended  outcome
		strays error
	)
	if json.NewDecoder(s.report).Decode(&ended) != nil {
		// The supervisor was killed. Until it is waited for, its pid still vouches for its session.
		ended = outcome{Code: signalCode(syscall.SIGKILL)}
		strays = s.record.endStrays(context.Background())
	}
	if strays == nil {
		_ = s.record.remove() // Reap clears what is left.
	}
	if ended.Free && !s.taken.Swap(true) {
		s.rest()
	} else {
		s.dismiss()
	}
	if ended.Failure != "" {
		return 0, errors.New(ended.Failure)
	}
	return ended.Code, nil
}

func (s *supervised) stop() {
	if s.taken.Swap(true) {
		return // The run has just ended, and the supervisor may have another already.
	}
	s.lifeline.Close()
	_ = s.process.Signal(syscall.SIGCONT)
	select {
	case <-s.exited:
	case <-time.After(supervisorPatience):
		_ = s.process.Kill()
	}
}
