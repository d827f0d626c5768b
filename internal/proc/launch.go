package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// A starter starts the program at path, with its standard streams already made.
type starter func(path string, spec Spec, stdio *streams) (process, error)

// A process is a started program, supervised or not.
type process interface {
	// wait returns the exit code, or the reason why the program never ran.
	wait() (int, error)
	// stop asks the program to end, and sees to it that wait returns soon.
	stop()
}

// withholdInherited keeps the files that this process was started with from the programs that it starts.
// No sandbox stops a write to a file that is already open, and a caller's lock would last as long as an agent's strays.
func withholdInherited() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// launch is what Run and Tool share: finding the program, carrying its streams and keeping time.
func launch(ctx context.Context, spec Spec, start starter) (Result, error) {
	if len(spec.Argv) == 0 {
		return Result{}, errors.New("start process: no program is named")
	}
	if ctx.Err() != nil {
		return Result{Ending: Cancelled, Code: signalCode(spec.stopSignal())}, nil
	}
	result, err := attend(ctx, spec, start)
	if err != nil {
		return Result{}, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	return result, nil
}

func attend(ctx context.Context, spec Spec, start starter) (Result, error) {
	spec.Env = (&exec.Cmd{Env: spec.Env, Dir: spec.Dir}).Environ() // The last value of each variable wins.
	path, err := findProgram(spec)
	if err != nil {
		return Result{}, err
	}
	stdio, err := openStreams(spec)
	if err != nil {
		return Result{}, err
	}
	defer stdio.finish()
	running, err := start(path, spec, stdio)
	if err != nil {
		return Result{}, err
	}
	stdio.closeChildEnds()

	var code int
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		code, err = running.wait()
	}()
	ending := awaitEnding(ctx, spec, stdio, exited)
	if ending != Exited {
		running.stop()
		<-exited
	}
	return Result{Ending: ending, Code: code}, err
}

func findProgram(spec Spec) (string, error) {
	// The kernel reports a missing directory just as it does a missing program.
	if spec.Dir != "" {
		if _, err := os.Stat(spec.Dir); err != nil {
			return "", fmt.Errorf("enter directory: %w", err)
		}
	}
	path, err := lookPathFrom(spec.Dir, spec.Env, spec.Argv[0])
	return path, errors.Unwrap(err)
}

// awaitEnding returns when the process has exited, or when it is time to stop it.
func awaitEnding(ctx context.Context, spec Spec, stdio *streams, exited <-chan struct{}) Ending {
	timeout, idle := after(spec.Timeout), after(spec.IdleTimeout)
	for {
		select {
		case <-exited:
			return Exited
		case <-ctx.Done():
			return Cancelled
		case <-timeout:
			return TimedOut
		case <-idle:
			left := spec.IdleTimeout - stdio.silence()
			if left <= 0 {
				if spec.Busy == nil || !spec.Busy() {
					return WentIdle
				}
				left = spec.IdleTimeout
			}
			idle = time.After(left)
		}
	}
}

// after is time.After, except that no duration means never.
func after(d time.Duration) <-chan time.Time {
	if d <= 0 {
		return nil
	}
	return time.After(d)
}
