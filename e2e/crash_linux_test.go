package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (r *rig) crashAt(point string) {
	r.Helper()
	r.ends(r.start("BRIDLE_CRASH_AT="+point+" exec bridle run"), killedCode)
}

// Each restart runs into the next crash, so every step is also recovered from in the state that the last one left.
func TestCrashAtEveryStepOfAnAttempt(t *testing.T) {
	t.Parallel()
	points := strings.Fields("begun recovered setup baseline loaded called snapshot kept wrote checked proved reviewed judged")
	for _, kind := range rigKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kind, 1)
			for _, point := range points {
				r.crashAt(point)
			}
			r.carriesOn()
		})
	}
	if *crashKills > 0 {
		crashOnceAtEach(t, points)
	}
}

func TestCrashAtEveryStepOfALanding(t *testing.T) {
	t.Parallel()
	points := strings.Fields("committed noted pinned intended advanced ticked unpinned halted")
	for _, kind := range rigKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kind, 1)
			for _, point := range points {
				r.crashAt(point)
			}
			r.carriesOn()
			r.equal("implementers called", "2", strconv.Itoa(strings.Count(r.seen("wrote-T001"), "\n")))
		})
	}
	if *crashKills > 0 {
		crashOnceAtEach(t, points)
	}
}

func crashOnceAtEach(t *testing.T, points []string) {
	for _, kind := range rigKinds {
		for _, point := range points {
			t.Run(string(kind)+"-"+point, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, kind, 1+*jobs)
				r.crashAt(point)
				r.carriesOn()
			})
		}
	}
}

func TestSignalAtEveryStage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stop func(r *rig, pid int)
		code int
	}{
		"ctrl-c":  {func(_ *rig, pid int) { _ = syscall.Kill(-pid, syscall.SIGINT) }, interruptedCode},
		"sigterm": {func(_ *rig, pid int) { _ = syscall.Kill(pid, syscall.SIGTERM) }, interruptedCode},
		"kill":    {func(_ *rig, pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) }, killedCode},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, trackedList, 1)
			for _, stage := range []string{"setup", "baseline", "agent", "check", "review"} {
				run := r.holdAt(stage)
				c.stop(r, run.pid)
				if output := r.ends(run, c.code); c.code == interruptedCode {
					r.says(output, "interrupted; the work so far is kept")
				}
				r.noProcessIsLeft()
				if stage == "agent" && c.code == interruptedCode {
					r.equal("saved work", r.seen("wrote-T001"), r.sh(`git show "$(git for-each-ref --format='%(refname)' refs/bridle):work/T001.txt"`))
				}
			}
			r.carriesOn()
		})
	}
}

func TestRestartEndsAnAgentWhoseSupervisorWasKilledToo(t *testing.T) {
	t.Parallel()
	r := newRig(t, trackedList, 1)
	r.sh("echo 'sandbox: {mode: off}' >>bridle.yaml")
	r.usersWork = r.uncommitted()
	run := r.holdAt("agent")
	_ = syscall.Kill(run.pid, syscall.SIGSTOP)
	for pid, line := range r.processes() {
		if strings.HasPrefix(line, "bridle-supervisor") {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	_ = syscall.Kill(run.pid, syscall.SIGKILL)
	r.ends(run, killedCode)
	r.says(fmt.Sprint(r.processes()), "rig.sh agent")
	r.says(r.carriesOn(), "saved the work of an agent that was cut off")
}

func TestGitIsKilledInTheMiddleOfALanding(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"as git left it":     ":",
		"half-written files": "head -c 9 shared.txt >half; mv half shared.txt; : >tasks.md; mkdir -p work; printf attem >work/T001.txt",
		"list missing":       "rm tasks.md",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, trackedList, 1)
			run := r.holdAt("landing")
			r.killAll()
			r.ends(run, killedCode)
			r.sh("test -f .git/index.lock; " + damage)
			r.says(r.carriesOn(), "finishing a landing that was cut off")
		})
	}
	t.Run("git alone", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, trackedList, 1)
		run := r.holdAt("landing")
		for pid := range r.processes() {
			if group, _ := syscall.Getpgid(pid); group == pid && strings.Contains(r.processes()[pid], " merge ") {
				_ = syscall.Kill(-pid, syscall.SIGKILL)
			}
		}
		r.says(r.ends(run, 4), "land task T001: git merge: killed", "the same command")
		r.carriesOn()
	})
}

func TestRecoveryKeepsWhatTheUserHasEditedSince(t *testing.T) {
	t.Parallel()
	r := newRig(t, trackedList, 1)
	run := r.holdAt("landing")
	r.killAll()
	r.ends(run, killedCode)
	r.sh("echo mine >>shared.txt")
	r.says(r.ends(r.start("exec bridle run"), 3), "uncommitted work in shared.txt is in the way")
	r.equal("the edit", "mine\n", r.sh("tail -n 1 shared.txt"))
	r.sh("git checkout -q shared.txt")
	r.carriesOn()
}

func TestRestartWaitsForTheGitOfAKilledRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, trackedList, 1)
	run := r.holdAt("landing")
	_ = syscall.Kill(run.pid, syscall.SIGKILL)
	r.ends(run, killedCode)
	restart := r.start("exec bridle run")
	// Longer than a lock has to lie untouched to count as stale.
	time.Sleep(1500 * time.Millisecond)
	r.sh("test -f .git/index.lock")
	r.release()
	r.ends(restart, 0)
	r.isWhole()
}

// A real git holds these locks too briefly to be caught, so a stand-in takes one and dies with Bridle.
func TestStaleRefLocksAreCleared(t *testing.T) {
	t.Parallel()
	for kind, steps := range map[rigKind][][2]string{
		trackedList: {{"update refs/notes/", "refs/notes/bridle"}, {"merge --quiet", "ORIG_HEAD"}, {"merge --quiet", "HEAD"}, {"merge --quiet", "refs/heads/main"}, {"delete refs/bridle/", "packed-refs"}},
		otherBranch: {{"update-ref -m", "refs/heads/night"}, {"update refs/bridle/", "$ref"}, {"update-ref -m", "refs/heads/night"}},
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kind, 1)
			shim, git := filepath.Join(r.top, "shim", "git"), strings.TrimSpace(r.sh("command -v git"))
			for _, step := range steps {
				r.write(shim, fmt.Sprintf(`#!/bin/sh
dieAt() {
	case "$*" in *"%s"*)
		for word; do case $word in refs/*) ref=$word ;; esac; done
		mkdir -p "$(dirname ".git/%s")"; : >".git/%[2]s.lock"; kill -9 $PPID $$; exit
	esac
}
dieAt "$@"
case "$*" in *"update-ref --stdin")
	while read -r request; do dieAt $request; echo "$request"; done | '%[3]s' "$@"; exit
esac
exec '%[3]s' "$@"`, step[0], step[1], git))
				if err := os.Chmod(shim, 0o755); err != nil {
					t.Fatal(err)
				}
				r.ends(r.start(`PATH=$(dirname "$PWD")/shim:$PATH exec bridle run`), killedCode)
			}
			r.carriesOn()
		})
	}
}
