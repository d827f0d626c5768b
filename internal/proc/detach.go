package proc

import (
	"fmt"
	"os"
	"syscall"
)

// Detach starts a trusted program that is to outlive this one, in a session of its own and with no input.
// Of the spec it takes the arguments, directory and environment. The channel is closed when it has exited.
func Detach(spec Spec, output *os.File) (<-chan struct{}, error) {
	path, err := findProgram(spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer nothing.Close()
	started, err := os.StartProcess(path, spec.Argv, &os.ProcAttr{
		Dir: spec.Dir, Env: spec.Env, Files: []*os.File{nothing, output, output}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_, _ = started.Wait() // its output says how it ended
	}()
	return exited, nil
}
