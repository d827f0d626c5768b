package proc

import (
	"context"
	"os"
	"syscall"
	"time"
)

// Tool runs a short, trusted program such as git, with no supervisor and no sandbox. It has a session
// of its own, so a signal to Bridle's process group lets it finish.
func Tool(ctx context.Context, spec Spec) (Result, error) { return launch(ctx, spec, startTool) }

type tool struct {
	process    *os.Process
	group      int
	stopSignal syscall.Signal
	exited     chan struct{}
}

func startTool(path string, spec Spec, stdio *streams) (process, error) {
	started, err := os.StartProcess(path, spec.Argv, &os.ProcAttr{
		Dir:   spec.Dir,
		Env:   spec.Env,
		Files: append(stdio.child[:], spec.Inherit...),
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	return &tool{process: started, group: started.Pid, stopSignal: spec.stopSignal(), exited: make(chan struct{})}, nil
}

func (t *tool) wait() (int, error) {
	defer close(t.exited)
	state, err := t.process.Wait()
	if err != nil {
		return 0, err
	}
	return exitCode(state.Sys().(syscall.WaitStatus)), nil
}

func (t *tool) stop() {
	t.signalGroup(t.stopSignal)
	select {
	case <-t.exited:
	case <-time.After(grace):
		t.signalGroup(syscall.SIGKILL)
	}
}

// signalGroup does nothing once the leader has been waited for, as the group's number is then free.
func (t *tool) signalGroup(sig syscall.Signal) {
	if t.process.Signal(syscall.Signal(0)) == nil {
		_ = syscall.Kill(-t.group, sig)
	}
}
