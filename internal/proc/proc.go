// Package proc starts every process that Bridle runs, and sees to it that they end.
//
// [Run] puts a supervisor, which is this same binary, between Bridle and the process. The supervisor
// adopts every orphan of the process, and ends them all when the process exits, when it is told to, or
// when Bridle is gone. On macOS it can only end the process's group, and there is no sandbox.
package proc

import (
	"io"
	"os"
	"syscall"
	"time"
)

// A Spec describes a process.
type Spec struct {
	// Argv[0] is looked up in the PATH of Env.
	Argv []string
	Dir  string
	// Env is the whole environment; nil is Bridle's own. Run adds PWD and a variable that marks the process tree.
	Env []string
	// Stdin need not end, nor be read by the process. Nil is an empty input.
	Stdin io.Reader
	// Stdout and Stderr may be the same writer, which keeps their order. Nil discards.
	// A writer that fails loses the rest of the output; one that blocks holds up the run.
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
	Code int
}

// Shell returns the arguments that run a command line.
func Shell(line string) []string { return []string{"sh", "-c", line} }

// grace is the time between the stop signal and the kill.
const grace = 2 * time.Second

func (s Spec) stopSignal() syscall.Signal {
	if s.StopSignal == 0 {
		return syscall.SIGTERM
	}
	return s.StopSignal
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return signalCode(status.Signal())
	}
	return status.ExitStatus()
}

func signalCode(sig syscall.Signal) int { return 128 + int(sig) }
