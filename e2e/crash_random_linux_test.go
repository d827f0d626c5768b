package e2e

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A blow is one way to stop a run.
type blow string

const (
	killAlone blow = "kill -9 of Bridle"
	killGroup blow = "kill -9 of its group"
	killTree  blow = "kill -9 of every process"
	// killLanding is killTree while git moves the user's checkout.
	killLanding blow = "kill -9 of every process in a landing"
	ctrlC       blow = "Ctrl-C"
)

// TestRandomKills stops runs at seeded moments: after so many events, and then so many milliseconds.
func TestRandomKills(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	dealt := map[blow]int{}
	t.Cleanup(func() { t.Logf("blows that stopped a run: %v", dealt) })
	for stream, kind := range rigKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(5, uint64(stream)))
			for left := (cmp.Or(*crashKills, 20) + len(rigKinds) - 1) / len(rigKinds); left > 0 && !t.Failed(); {
				r := newRig(t, kind, 2+*jobs)
				for left > 0 {
					how, hit := r.strike(random)
					if !hit {
						break
					}
					if how != ctrlC {
						left--
					}
					mu.Lock()
					dealt[how]++
					mu.Unlock()
				}
				r.carriesOn()
			}
		})
	}
}

// eventCounter closes reached after so many lines.
type eventCounter struct {
	left    int
	reached chan struct{}
}

func (c *eventCounter) Write(p []byte) (int, error) {
	if c.left > 0 {
		if c.left -= bytes.Count(p, []byte("\n")); c.left <= 0 {
			close(c.reached)
		}
	}
	return len(p), nil
}

// strike starts a run and deals it a blow. It reports false if the run was done first.
func (r *rig) strike(random *rand.Rand) (how blow, hit bool) {
	how = []blow{killAlone, killAlone, killGroup, killGroup, killTree, killTree, killLanding, ctrlC}[random.IntN(8)]
	events := &eventCounter{left: 1 + random.IntN(16**jobs), reached: make(chan struct{})}
	delay, fromStart := time.Duration(random.IntN(60_000))*time.Microsecond, random.IntN(8) == 0
	if how == killLanding && r.kind == otherBranch {
		how = killTree
	}
	r.Logf("%s, after %d events (from the start: %v) and %v", how, events.left, fromStart, delay)
	landing := filepath.Join(r.out, "landing")
	_ = os.Remove(landing)
	cmd := r.command("exec bridle run --json")
	cmd.Stdout = events
	run := r.launch(cmd)
	due := func() bool {
		if how == killLanding {
			return os.Remove(landing) == nil
		}
		select {
		case <-events.reached:
			return true
		default:
			return fromStart
		}
	}
	for !due() && !run.ended() {
		time.Sleep(time.Millisecond)
	}
	if how == killLanding {
		delay /= 2
	}
	if time.Sleep(delay); !run.ended() {
		r.deal(how, run.pid)
	}
	if how == ctrlC {
		r.ends(run, interruptedCode, 0)
	} else {
		r.ends(run, killedCode, 0)
	}
	return how, run.code != 0
}

func (run *rigRun) ended() bool {
	select {
	case <-run.done:
		return true
	default:
		return false
	}
}

// deal ignores errors, since the run may just have ended.
func (r *rig) deal(how blow, pid int) {
	switch how {
	case killAlone:
		_ = syscall.Kill(pid, syscall.SIGKILL)
	case killGroup:
		_ = syscall.Kill(-pid, syscall.SIGKILL)
	case ctrlC:
		_ = syscall.Kill(-pid, syscall.SIGINT)
	case killTree, killLanding:
		_ = syscall.Kill(pid, syscall.SIGSTOP)
		r.killAll()
	}
}
