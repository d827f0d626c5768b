package proc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var everySandbox = []Sandbox{NoSandbox, Landlock, Bubblewrap}

// Each of these leaves descendants that ignore TERM and hold stdout.
const (
	detached = `(trap '' TERM; setsid sh -c 'sleep 60 & sleep 60' & sleep 60 &) ; `
	// A process with no environment carries no mark.
	disguised = `(trap '' TERM; env -i setsid sleep 60 &) ; `
)

// workingIn lists the running processes, supervisors apart, whose working directory is dir.
func workingIn(dir string) []int {
	return slices.DeleteFunc(allPIDs(), func(pid int) bool {
		cwd, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
		return cwd != dir
	})
}

func wantNoneLeft(t *testing.T, dir string) {
	t.Helper()
	for _, pid := range workingIn(dir) {
		t.Errorf("process %d is left", pid)
		_ = identify(pid).Signal(syscall.SIGKILL)
	}
	if left, _ := filepath.Glob(dir + "/records/*"); len(left) > 0 {
		t.Errorf("records are left: %v", left)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if !poll(t.Context(), 30*time.Second, done) {
		t.Fatalf("still waiting for %s", what)
	}
}

func recordedSupervisor(t *testing.T, dir string) Identity {
	entries, _ := os.ReadDir(dir + "/records")
	for _, entry := range entries {
		if r, ok := loadRecord(dir+"/records", entry.Name()); ok {
			return r.Supervisor
		}
	}
	t.Error("no process is recorded")
	return Identity{}
}

func send(t *testing.T, id Identity, sig syscall.Signal) {
	t.Helper()
	if err := id.Signal(sig); err != nil {
		t.Error(err)
	}
}

func TestProgramBehindALauncherGetsItsGrace(t *testing.T) {
	eachSandbox(t, everySandbox, func(t *testing.T, sandbox Sandbox) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var out bytes.Buffer
		got, err := Run(ctx, Spec{
			Argv: Shell(`(trap 'sleep 0.2; echo saved; exit' TERM; echo ready; while :; do sleep 0.05; done) & wait`), Dir: t.TempDir(),
			Stdout: onOutput(&out, cancel), Confinement: Confinement{Sandbox: sandbox},
		})
		if err != nil || got.Code != 143 || out.String() != "ready\nsaved\n" {
			t.Errorf("got %+v, %v, %q", got, err, &out)
		}
	})
}

func TestNoDescendantOutlivesTheRun(t *testing.T) {
	eachSandbox(t, everySandbox, func(t *testing.T, sandbox Sandbox) {
		for _, c := range []struct {
			name, script string
			act          func(dir string, cancel func())
			want         Result
		}{
			{"exit", detached + disguised + "sleep 0.05; exit 7", nil, Result{Ending: Exited, Code: 7}},
			{"cancel", detached + disguised + "echo; sleep 60", func(_ string, cancel func()) { cancel() }, Result{Ending: Cancelled, Code: 143}},
			{
				"supervisor terminated", detached + "trap 'exit 0' TERM; echo; while :; do sleep 0.05; done",
				func(dir string, _ func()) { send(t, recordedSupervisor(t, dir), syscall.SIGTERM) }, Result{Ending: Exited, Code: 143},
			},
			{
				"supervisor killed", detached + "(env -i sleep 60 &); echo; sleep 60",
				func(dir string, _ func()) { send(t, recordedSupervisor(t, dir), syscall.SIGKILL) }, Result{Ending: Exited, Code: 137},
			},
		} {
			dir := t.TempDir()
			ctx, cancel := context.WithCancel(t.Context())
			got, err := Run(ctx, Spec{
				Argv: Shell(c.script), Dir: dir, Stdout: onOutput(io.Discard, func() { c.act(dir, cancel) }),
				Confinement: Confinement{Sandbox: sandbox, Records: dir + "/records"},
			})
			cancel()
			if err != nil || got != c.want {
				t.Errorf("%s: got %+v, %v, want %+v", c.name, got, err, c.want)
			}
			wantNoneLeft(t, dir)
		}
	})
}

// startStandIn returns a stand-in for Bridle whose script has printed its first line.
func startStandIn(t *testing.T, dir string, sandbox Sandbox, script string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("/proc/self/exe")
	cmd.Dir, cmd.Env = dir, Setenv(os.Environ(), standInScript+"="+script, "BRIDLE_SANDBOX="+string(sandbox))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the stand-in said %q, %v", line, err)
	}
	return cmd
}

func killGroup(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
}

func reap(t *testing.T, dir string) {
	t.Helper()
	if err := Reap(t.Context(), dir+"/records"); err != nil {
		t.Fatal(err)
	}
}

func TestSupervisorEndsItsTreeAndRecordsTheExitWhenBridleDies(t *testing.T) {
	eachSandbox(t, everySandbox, func(t *testing.T, sandbox Sandbox) {
		dir := t.TempDir()
		bridle := startStandIn(t, dir, sandbox, "exec 2>/dev/null; "+detached+disguised+"trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done")
		r := record{Supervisor: recordedSupervisor(t, dir), dir: dir + "/records"}
		killGroup(t, bridle)
		eventually(t, "the supervisor to end", func() bool { return !r.Supervisor.Alive() })
		if status, err := os.ReadFile(r.file(exitSuffix)); string(status) != `{"code":7}` {
			t.Errorf("recorded %q, %v", status, err)
		}
		if left := workingIn(dir); len(left) > 0 {
			t.Errorf("processes are left before any recovery: %v", left)
		}
		reap(t, dir)
		wantNoneLeft(t, dir)
	})
}

func TestReapEndsWhatAKilledSupervisorLeft(t *testing.T) {
	eachSandbox(t, everySandbox, func(t *testing.T, sandbox Sandbox) {
		dir := t.TempDir()
		bridle := startStandIn(t, dir, sandbox, detached+"echo ready; sleep 60")
		supervisor := recordedSupervisor(t, dir)
		send(t, identify(bridle.Process.Pid), syscall.SIGSTOP) // Or it would clean up by itself.
		send(t, supervisor, syscall.SIGKILL)
		killGroup(t, bridle)
		reap(t, dir)
		wantNoneLeft(t, dir)
	})
}

func TestReapLeavesARunningBridleAlone(t *testing.T) {
	dir := t.TempDir()
	bridle := startStandIn(t, dir, NoSandbox, "echo ready; sleep 60")
	reap(t, dir)
	if !recordedSupervisor(t, dir).Alive() {
		t.Error("the supervisor was ended")
	}
	killGroup(t, bridle)
	reap(t, dir)
	wantNoneLeft(t, dir)
}

func TestReapSignalsNoStranger(t *testing.T) {
	stranger := exec.Command("sleep", "60")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = stranger.Process.Kill(), stranger.Wait() }()
	id, dir := identify(stranger.Process.Pid), t.TempDir()
	reap(t, dir) // There is no directory yet.

	write(t, dir+"/records/99-1.process", `{"supervisor":{"pi`)
	for _, earlier := range []Identity{{id.PID, id.Start - 1, id.Boot}, {id.PID, id.Start, "another boot"}, {PID: id.PID}, {PID: -1}, {}} {
		if err := earlier.Signal(syscall.SIGKILL); earlier.Alive() || !errors.Is(err, os.ErrProcessDone) {
			t.Errorf("%+v passes for a running process: %v", earlier, err)
		}
		if err := (record{Supervisor: earlier, dir: dir + "/records"}).save(); err != nil {
			t.Fatal(err)
		}
	}
	reap(t, dir)
	wantNoneLeft(t, dir)
	if !id.Alive() {
		t.Fatal("the stranger was killed")
	}
	send(t, id, syscall.SIGKILL)
	eventually(t, "a zombie to count as gone", func() bool { return !id.Alive() })
}

func TestIdentitySurvivesJSON(t *testing.T) {
	var read Identity
	saved, err := json.Marshal(Self())
	if err := errors.Join(err, json.Unmarshal(saved, &read)); err != nil || !read.Alive() {
		t.Errorf("%s is not alive: %v", saved, err)
	}
}

func TestNothingStartsIfItCannotBeRecorded(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/file", "")
	_, err := Run(t.Context(), Spec{Argv: Shell(": > ran"), Dir: dir, Confinement: Confinement{Records: dir + "/file/records"}})
	if _, ran := os.Stat(dir + "/ran"); err == nil || ran == nil {
		t.Errorf("got %v; file: %v", err, ran)
	}
}

func copyOfTestBinary(t *testing.T, dir string) string {
	t.Helper()
	content, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	// No fork may hold the file open for writing, or it could not be run.
	syscall.ForkLock.Lock()
	defer syscall.ForkLock.Unlock()
	write(t, dir+"/bridle", string(content))
	return dir + "/bridle"
}

func TestSupervisorStartsAfterTheBinaryIsGone(t *testing.T) {
	dir := t.TempDir()
	env := Setenv(os.Environ(), standInScript+"=echo ran", "PROC_TEST_UPGRADE=1", "GORACE=atexit_sleep_ms=0")
	if _, out := capture(t, Tool, Spec{Argv: []string{copyOfTestBinary(t, dir)}, Dir: dir, Env: env}); !strings.HasPrefix(out, "ran\n") {
		t.Errorf("got %q", out)
	}
}
