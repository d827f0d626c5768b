package proc

import (
	"context"
	"os/exec"
	"syscall"
)

// Attended runs a trusted program on the user's own terminal, where it may ask for a password, and returns
// its exit code. It has no supervisor and no sandbox. Of the spec it takes the arguments, directory, environment and streams.
func Attended(ctx context.Context, spec Spec) (int, error) {
	path, err := LookPath(spec.Env, spec.Argv[0])
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, path, spec.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = spec.Dir, spec.Env, spec.Stdin, spec.Stdout, spec.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, grace
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)), ctx.Err()
}
