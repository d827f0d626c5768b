package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"bridle/internal/check/runner"
	"bridle/internal/evidence"
	"bridle/internal/proc"
	"bridle/internal/text"
)

// Run runs a check under `sh -c`, in bounded memory whatever it prints.
//
// A check that fails is a result. An error is ctx's own, or a fault of the environment.
func Run(ctx context.Context, c Check, at Place) (evidence.Result, error) {
	if err := ctx.Err(); err != nil {
		return evidence.Result{}, err
	}
	root, err := filepath.Abs(at.Root)
	if err != nil {
		return evidence.Result{}, fmt.Errorf("locate checkout: %w", err)
	}
	at.Root = root
	at.Log = &sharedLog{w: cmp.Or(at.Log, io.Discard)}
	dir := filepath.Join(root, c.Dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		reason := fmt.Sprintf("the check's directory %s does not exist", text.Line(c.Dir, 200))
		fmt.Fprintln(at.Log, reason)
		return notRun(reason), nil
	}
	at.Env = proc.Setenv(at.Env, "PWD="+dir)
	run := runCommand
	if c.Serve != nil {
		run = runWithServer
	}
	result, err := run(ctx, c, dir, at)
	if err != nil {
		return evidence.Result{}, err
	}
	keep(dir, c.Keep, at)
	return result, nil
}

func runCommand(ctx context.Context, c Check, dir string, at Place) (evidence.Result, error) {
	if c.Command != nil {
		return runProtocol(ctx, c, dir, at)
	}
	watch, err := runner.Start(runner.Command{
		Line: c.Run, Root: at.Root, Dir: dir, Env: at.Env, Scratch: at.Scratch, Results: c.Results, Mask: at.Masker.Mask,
	})
	if err != nil {
		return evidence.Result{}, err
	}

	confinement := at.Confinement
	confinement.Writable = append(slices.Clip(confinement.Writable), watch.Dir())
	digest, tail := sha256.New(), newGist()
	masked := at.Masker.Writer(io.MultiWriter(at.Log, tail))
	output := io.MultiWriter(digest, watch, masked)
	timeout := cmp.Or(c.Timeout, at.Timeout)
	ended, err := proc.Run(ctx, proc.Spec{
		Argv: proc.Shell(c.Run), Dir: dir, Env: watch.Env(),
		Stdout: output, Stderr: output, Timeout: timeout, Confinement: confinement,
	})
	masked.Close()
	if ctx.Err() != nil {
		return evidence.Result{}, ctx.Err()
	}
	if err != nil {
		return evidence.Result{}, fmt.Errorf("run check %s: %w", c.Name, err)
	}

	timedOut := ended.Ending == proc.TimedOut
	if timedOut && ended.Code == 0 {
		ended.Code = timeoutExit
	}
	result, failures := watch.Finish(ended.Code, timedOut)
	result.Digest = hex.EncodeToString(digest.Sum(nil))
	if result.ExitCode != 0 || len(failures) > 0 {
		result.Excerpt = excerpt(result, failures, tail.String(), timeout, at)
	}
	return result, nil
}

// timeoutExit stands in for the 0 of a command that answered the stop signal by exiting cleanly.
const timeoutExit = 124

// notRun is the result of a check whose command could not be given its chance.
func notRun(reason string) evidence.Result {
	digest := sha256.Sum256([]byte(reason))
	return evidence.Result{ExitCode: 1, Unexplained: true, Excerpt: reason, Digest: hex.EncodeToString(digest[:])}
}

// A sharedLog lets a check and its server write to one log. A full log must not break their pipes.
type sharedLog struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.w.Write(p)
	return len(p), nil
}
