package proc

import (
	"os"
	"strconv"
	"syscall"
	"testing"
)

// These tests are not parallel, so that no other takes the idle supervisor.

func superviseOnce(t *testing.T, sandbox Sandbox, script string) (supervisor Identity, code int) {
	t.Helper()
	dir := t.TempDir()
	result, err := Run(t.Context(), Spec{Argv: Shell(script), Dir: dir, Confinement: Confinement{Sandbox: sandbox}})
	if err != nil {
		t.Fatal(err)
	}
	wantNoneLeft(t, dir)
	if len(idle.posts) != 1 {
		t.Fatalf("%d supervisors are idle", len(idle.posts))
	}
	return idle.posts[0].identity, result.Code
}

func TestASupervisorKeepsNothingFromItsLastRun(t *testing.T) {
	for _, sandbox := range []Sandbox{Landlock, Bubblewrap} {
		t.Run(string(sandbox), func(t *testing.T) {
			needSandbox(t, sandbox)
			DismissIdle()
			first, _ := superviseOnce(t, NoSandbox, ":")
			descriptors := func() int {
				open, _ := os.ReadDir("/proc/" + strconv.Itoa(first.PID) + "/fd")
				return len(open)
			}
			before := descriptors()
			for range 3 {
				if same, code := superviseOnce(t, sandbox, detached+"touch file"); same != first || code == 0 {
					t.Fatalf("confined: supervisor %v after %v, exit %d", same, first, code)
				}
				if same, code := superviseOnce(t, NoSandbox, "touch file"); same != first || code != 0 {
					t.Fatalf("unconfined: supervisor %v after %v, exit %d", same, first, code)
				}
			}
			eventually(t, "the runs' descriptors to be closed", func() bool { return descriptors() <= before })
			if DismissIdle(); first.Alive() {
				t.Error("the supervisor outlived its dismissal")
			}
		})
	}
}

func TestAnIdleSupervisorThatWasKilledIsReplaced(t *testing.T) {
	DismissIdle()
	first, _ := superviseOnce(t, NoSandbox, ":")
	send(t, first, syscall.SIGKILL)
	eventually(t, "the supervisor to end", func() bool { return !first.Alive() })
	if second, code := superviseOnce(t, NoSandbox, "exit 7"); second == first || code != 7 {
		t.Errorf("supervisor %v after %v, exit %d", second, first, code)
	}
}
