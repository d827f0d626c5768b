package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	Dispatch()
	if script := os.Getenv(standInScript); script != "" {
		standInForBridle(script)
	}
	os.Exit(m.Run())
}

type runner func(context.Context, Spec) (Result, error)

// eachRunner runs a test with Tool, and with Run in each sandbox.
func eachRunner(t *testing.T, test func(*testing.T, runner)) {
	t.Run("tool", func(t *testing.T) { test(t, Tool) })
	eachSandbox(t, []Sandbox{NoSandbox, Landlock, Bubblewrap}, func(t *testing.T, sandbox Sandbox) {
		test(t, func(ctx context.Context, spec Spec) (Result, error) {
			spec.Sandbox = sandbox
			return Run(ctx, spec)
		})
	})
}

func capture(t *testing.T, run runner, spec Spec) (Result, string) {
	t.Helper()
	var out bytes.Buffer
	spec.Stdout, spec.Stderr = &out, &out
	result, err := run(t.Context(), spec)
	if err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return result, out.String()
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// onOutput returns a writer that calls f after each write to out.
func onOutput(out io.Writer, f func()) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		defer f()
		return out.Write(p)
	})
}

func TestExitCodesAndOutput(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		for _, c := range []struct {
			script, output string
			code           int
		}{
			{"echo a; echo b >&2; echo c >/dev/stdout", "a\nb\nc\n", 0},
			{"cat; exit 7", "input", 7},
			{"exit 1", "", 1},
			{"kill -KILL $$", "", 137},
			{`printf %s "$ODD"`, "caf\xe9\nlast", 0},
			{"for fd in 3 4 5; do (: >&$fd) 2>/dev/null && echo $fd is open; done; :", "", 0},
		} {
			env := []string{"ODD=first", "ODD=caf\xe9\nlast"}
			result, out := capture(t, run, Spec{Argv: Shell(c.script), Env: env, Stdin: strings.NewReader("input")})
			if result.Ending != Exited || result.Code != c.code || out != c.output {
				t.Errorf("%s: %+v with %q, want exit %d with %q", c.script, result, out, c.code, c.output)
			}
		}
	})
}

func TestAllOutputReachesASlowWriter(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		var out bytes.Buffer
		slow := onOutput(&out, func() { time.Sleep(5 * time.Millisecond) })
		if _, err := run(t.Context(), Spec{Argv: Shell("head -c 300000 /dev/zero"), Stdout: slow}); err != nil || out.Len() != 300000 {
			t.Errorf("got %d bytes, %v", out.Len(), err)
		}
	})
}

func TestFailingWriterDoesNotBlockTheProcess(t *testing.T) {
	broken := writerFunc(func([]byte) (int, error) { return 0, syscall.ENOSPC })
	result, err := Run(t.Context(), Spec{Argv: Shell("head -c 3000000 /dev/zero"), Stdout: broken, Stderr: broken})
	if err != nil || result.Code != 0 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestInputNeedNotEndOrBeRead(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		open, w := io.Pipe()
		defer w.Close()
		for _, input := range []io.Reader{open, bytes.NewReader(make([]byte, 4<<20))} {
			if _, out := capture(t, run, Spec{Argv: Shell("echo done"), Stdin: input}); out != "done\n" {
				t.Errorf("got %q", out)
			}
		}
	})
}

func TestProgramIsFoundInTheGivenEnvironment(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/bin/greet", "#!/bin/sh\necho hello\n")
	write(t, dir+"/bin/orphan", "#!/no/such/interpreter\n")
	eachRunner(t, func(t *testing.T, run runner) {
		for _, spec := range []Spec{
			{Argv: []string{"greet"}, Env: []string{"PATH=" + dir + "/bin"}},
			{Argv: []string{"bin/greet"}, Dir: dir},
		} {
			if _, out := capture(t, run, spec); out != "hello\n" {
				t.Errorf("%v printed %q", spec.Argv, out)
			}
		}
		for _, name := range []string{"sh", "greet", "./greet"} {
			_, err := run(t.Context(), Spec{Argv: []string{name}, Dir: dir, Env: []string{"PATH=bin"}})
			if !errors.Is(err, exec.ErrNotFound) {
				t.Errorf("%s: got %v, want not found", name, err)
			}
		}
		for _, spec := range []Spec{{}, {Argv: Shell(":"), Dir: dir + "/gone"}, {Argv: []string{dir + "/bin/orphan"}}} {
			if _, err := run(t.Context(), spec); err == nil || errors.Is(err, exec.ErrNotFound) {
				t.Errorf("%v in %q: got %v, want another error", spec.Argv, spec.Dir, err)
			}
		}
	})
}

func TestRunCorrectsPWD(t *testing.T) {
	dir := t.TempDir()
	if _, out := capture(t, Run, Spec{Argv: []string{"printenv", "PWD"}, Dir: dir, Env: []string{"PWD=/stale"}}); out != dir+"\n" {
		t.Errorf("got %q", out)
	}
}

func TestStopSignalComesFirst(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var out bytes.Buffer
		result, err := run(ctx, Spec{
			Argv:       Shell("trap 'sleep 0.05; echo saved; exit 3' INT; echo ready; while :; do sleep 0.05; done"),
			Stdout:     onOutput(&out, cancel),
			StopSignal: syscall.SIGINT,
		})
		if err != nil || result.Ending != Cancelled || result.Code != 3 || out.String() != "ready\nsaved\n" {
			t.Errorf("got %+v, %v, %q", result, err, &out)
		}
	})
}

func TestProcessThatIgnoresTheStopSignalIsKilled(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result, err := run(ctx, Spec{Argv: Shell("trap '' TERM; echo ready; sleep 60"), Stdout: onOutput(io.Discard, cancel)})
		if err != nil || result.Ending != Cancelled || result.Code != 137 {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestTimeouts(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		for _, limit := range []time.Duration{time.Nanosecond, 100 * time.Millisecond} {
			if result, _ := capture(t, run, Spec{Argv: Shell("sleep 60"), Timeout: limit}); result.Ending != TimedOut || result.Code == 0 {
				t.Errorf("limit %v: got %+v", limit, result)
			}
		}
		asked := 0
		busyTwice := func() bool { asked++; return asked <= 2 }
		result, _ := capture(t, run, Spec{Argv: Shell("sleep 60"), IdleTimeout: 20 * time.Millisecond, Busy: busyTwice})
		if result.Ending != WentIdle || asked != 3 {
			t.Errorf("got %+v after asking %d times", result, asked)
		}
	})
}

func TestDiscardedOutputStillCountsAsActivity(t *testing.T) {
	t.Parallel()
	result, err := Run(t.Context(), Spec{Argv: Shell("while :; do echo; sleep 0.05; done"), IdleTimeout: 1500 * time.Millisecond, Timeout: 2 * time.Second})
	if err != nil || result.Ending != TimedOut {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestCancelledContextStartsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	result, err := Run(ctx, Spec{Argv: Shell(": > ran"), Dir: dir})
	if _, ran := os.Stat(dir + "/ran"); err != nil || result.Ending != Cancelled || result.Code == 0 || ran == nil {
		t.Errorf("got %+v, %v; file: %v", result, err, ran)
	}
}

func TestToolPassesOnInheritedFiles(t *testing.T) {
	path := t.TempDir() + "/lock"
	write(t, path, "held")
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, out := capture(t, Tool, Spec{Argv: Shell("cat <&3"), Inherit: []*os.File{file}}); out != "held" {
		t.Errorf("got %q", out)
	}
}

func TestToolDoesNotWaitForADaemonThatHoldsItsOutput(t *testing.T) {
	_, out := capture(t, Tool, Spec{Argv: Shell("sleep 60 & echo $!")})
	daemon := identify(atoi(t, out))
	if err := daemon.Signal(syscall.SIGKILL); err != nil {
		t.Errorf("the daemon did not outlive the tool: %v", err)
	}
}

func BenchmarkStart(b *testing.B) {
	measure := func(name string, run runner, sandbox Sandbox) {
		b.Run(name, func(b *testing.B) {
			needSandbox(b, sandbox)
			spec := Spec{Argv: []string{"true"}, Stdout: io.Discard}
			spec.Confinement = Confinement{Sandbox: sandbox, Writable: []string{b.TempDir()}, Records: b.TempDir()}
			for b.Loop() {
				if _, err := run(b.Context(), spec); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	measure("tool", Tool, NoSandbox)
	measure("supervised", Run, NoSandbox)
	measure("landlock", Run, Landlock)
	measure("bubblewrap", Run, Bubblewrap)
}
