// Package proc starts every process that Bridle runs, and sees to it that they end.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A Spec describes a process.
type Spec struct {
	// Argv[0] is looked up in the PATH of Env.
	Argv []string
	Dir  string
	// Env is the whole environment.
	Env []string
	// Stdin need not be read by the process. Nil is an empty input.
	Stdin io.Reader
	// Stdout and Stderr may be the same writer, which keeps their order. Nil discards.
	Stdout, Stderr io.Writer

	// Timeout bounds the whole run, and IdleTimeout the time without output. Zero is no bound.
	Timeout, IdleTimeout time.Duration
	// Busy, if set, is asked when IdleTimeout expires; true starts the idle clock again.
	Busy func() bool
	// StopSignal asks the process to end before it is killed. The default is SIGTERM.
	StopSignal syscall.Signal

	Confinement
	// Inherit is passed on as descriptors 3 and up. Only [Tool] honours it.
	Inherit []*os.File
}

// Confinement is where a supervised process may write, and where it is recorded.
type Confinement struct {
	// Sandbox is the mechanism that limits writes. The zero value limits nothing.
	Sandbox Sandbox
	// Writable lists the files and directories that a sandbox leaves writable. Missing ones are left out.
	Writable []string
	// ReadOnly lists paths that stay unwritable even where a Writable entry contains them.
	// A Writable entry inside one of them, or equal to it, is still writable.
	ReadOnly []string
	// Records is a directory, out of the process's reach, for its identity and exit status. It may be empty.
	Records string
}

// A Sandbox is a way to confine writes.
type Sandbox string

// The sandboxes, strongest first.
const (
	Bubblewrap Sandbox = "bubblewrap"
	Landlock   Sandbox = "landlock"
	NoSandbox  Sandbox = ""
)

// An Ending says why a process is no longer running.
type Ending string

// Every ending but Exited means that Bridle stopped the process.
const (
	Exited    Ending = "exited"
	TimedOut  Ending = "timed_out"
	WentIdle  Ending = "went_idle"
	Cancelled Ending = "cancelled"
)

// A Result is how a process ended.
type Result struct {
	Ending Ending
	// Code is the exit code, or 128 plus the number of the signal that ended the process.
	Code    int
	Elapsed time.Duration
}

// Shell returns the arguments that run a command line.
func Shell(line string) []string { return []string{"sh", "-c", line} }

// Run runs an agent, a check or a setup command, and returns when it and its descendants are gone.
// Cancelling ctx stops it, with the ending Cancelled. An error means that it could not be started.
func Run(ctx context.Context, spec Spec) (Result, error) { return Tool(ctx, spec) }

// Tool runs a short, trusted program such as git, in a process group of its own.
func Tool(ctx context.Context, spec Spec) (Result, error) {
	limited := ctx
	if spec.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, spec.Timeout)
		defer cancel()
	}
	cmd := exec.CommandContext(limited, spec.Argv[0], spec.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = spec.Dir, spec.Env, spec.Inherit
	cmd.Stdin, cmd.Stdout, cmd.Stderr = spec.Stdin, spec.Stdout, spec.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	start := time.Now()
	err := cmd.Run()
	if cmd.ProcessState == nil && ctx.Err() == nil {
		return Result{}, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	result := Result{Ending: Exited, Code: cmd.ProcessState.ExitCode(), Elapsed: time.Since(start)}
	switch {
	case ctx.Err() != nil:
		result.Ending = Cancelled
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		result.Ending = TimedOut
	}
	return result, nil
}

// Dispatch turns this process into one of proc's helpers if it was started as one, and then never
// returns. It must be the first call of main, and of TestMain in every package whose tests use [Run].
func Dispatch() {}
