package proc

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// supervisorName is the supervisor's argv[0].
	supervisorName = "bridle-supervisor"
	// killPatience is how long a killed process gets to go. One that is stuck in the kernel, or
	// belongs to another user, never does.
	killPatience = 5 * time.Second
	// supervisorPatience is the longest that a working supervisor takes to end.
	supervisorPatience = grace + killPatience + time.Second
)

// dispatched keeps Run from starting a binary that would run its main, or its tests, all over again.
var dispatched atomic.Bool

// An order is what a supervisor is to run. Text travels as bytes because JSON would alter invalid UTF-8.
type order struct {
	Path, Dir, ExitFile []byte
	Argv, Env           [][]byte
	StopSignal          syscall.Signal
	Sandbox             Sandbox
	// Writable is for Landlock. Bubblewrap has its paths in Argv.
	Writable [][]byte

	// stdio comes over the line.
	stdio []int
}

// An outcome is a supervisor's report, and the content of its exit file.
type outcome struct {
	Code int `json:"code"`
	// Failure says why the program never ran.
	Failure string `json:"failure,omitempty"`
	// Free, in the report alone, says that the supervisor has no descendant left and awaits another run.
	Free bool `json:"free,omitempty"`
}

// Dispatch turns this process into one of proc's helpers if it was started as one, and then never
// returns. It must be the first call of main, and of TestMain in every package whose tests use [Run].
func Dispatch() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName {
		dispatched.Store(true)
		withholdInherited()
		return
	}
	syscall.CloseOnExec(lineFD)
	// A supervisor keeps next to nothing, and would otherwise fill with 4 MB of garbage over a long run.
	debug.SetGCPercent(20)
	childEvents, interrupts := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(childEvents, syscall.SIGCHLD)
	signal.Notify(interrupts, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	for free := true; free; {
		fds, err := receive()
		if err != nil {
			break
		}
		// A signal that came between runs was not meant for this one.
		select {
		case <-interrupts:
		default:
		}
		free = (&supervisor{childEvents: childEvents, interrupts: interrupts}).serve(fds)
	}
	syscall.Exit(0) // In a race-detecting build, os.Exit sleeps for a second.
}

// serve sees one run through, and reports whether the supervisor is fit for another.
func (s *supervisor) serve(fds []int) (free bool) {
	stdio := fds[:3]
	_ = syscall.SetNonblock(fds[3], true) // It only saves a thread.
	lifeline, report := os.NewFile(uintptr(fds[3]), "lifeline"), os.NewFile(uintptr(fds[4]), "report")
	defer lifeline.Close()
	defer report.Close()
	if json.NewDecoder(lifeline).Decode(&s.order) != nil {
		return false
	}
	s.order.stdio = stdio
	cut := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		close(cut)
	}()
	ended := s.supervise(cut)
	s.main.release()
	for _, fd := range stdio {
		syscall.Close(fd)
	}
	// Either write may fail, on a full disk or with Bridle gone; the other still counts.
	status, _ := json.Marshal(ended)
	if path := string(s.order.ExitFile); path != "" && os.WriteFile(path+partSuffix, status, 0o600) == nil {
		_ = os.Rename(path+partSuffix, path)
	}
	ended.Free = ended.Failure == "" && !s.interrupted && !s.collect()
	return json.NewEncoder(report).Encode(ended) == nil && ended.Free
}

// A supervisor waits and signals from one goroutine only. A child that it has not waited for keeps
// its pid, so a signal can never reach a stranger.
type supervisor struct {
	order                   order
	childEvents, interrupts chan os.Signal
	main                    child
	// status is set once main has been waited for.
	status *syscall.WaitStatus
	// interrupted is set if the supervisor itself was signalled.
	interrupted bool
}

func (s *supervisor) supervise(cut <-chan struct{}) outcome {
	var err error
	if s.main, err = spawn(s.order); err != nil {
		return outcome{Failure: err.Error()}
	}
	s.awaitMain(cut)
	s.endDescendants()
	switch {
	case s.status == nil:
		return outcome{Code: signalCode(syscall.SIGKILL)}
	case s.interrupted:
		// Bridle did not ask for this, and must not take a clean exit for a finished job.
		return outcome{Code: signalCode(syscall.SIGTERM)}
	case s.status.Exited() && s.main.neverRan():
		return outcome{Failure: "bubblewrap could not set up the sandbox or start the program, and says why on stderr"}
	}
	return outcome{Code: exitCode(*s.status)}
}

// awaitMain returns when the main child has exited or, once asked to stop, when its process group is
// gone or has outlasted the grace.
func (s *supervisor) awaitMain(cut <-chan struct{}) {
	var graceOver, look <-chan time.Time
	// A launcher may die of the stop signal at once, while the program behind it is still saving its state.
	for s.status == nil || graceOver != nil && s.order.Sandbox != Bubblewrap && s.main.lingers() {
		select {
		case <-look:
			if s.status == nil && !s.main.lingers() {
				s.main.letGo()
			}
		case <-s.childEvents:
			s.collect()
			continue
		case <-graceOver:
			s.heedHeld()
			return
		case <-cut:
			cut = nil
		case <-s.interrupts:
			s.interrupted = true
		}
		if graceOver == nil {
			graceOver, look = time.After(grace), time.Tick(10*time.Millisecond)
			if !s.main.askToStop(s.order.StopSignal) {
				break
			}
		}
	}
}

// heedHeld gives a bubblewrap that was held for the whole grace a moment to pass on how its program ended, if it has.
func (s *supervisor) heedHeld() {
	if s.status != nil || s.order.Sandbox != Bubblewrap {
		return
	}
	s.main.letGo()
	for moment := time.After(grace / 4); s.status == nil; s.collect() {
		select {
		case <-s.childEvents:
		case <-moment:
			return
		}
	}
}

// collect waits for the children that have ended, and reports whether any are left.
func (s *supervisor) collect() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			return err == nil
		case pid == s.main.pid && s.status == nil:
			s.status = &status
		}
	}
}

// endDescendants kills the supervisor's children until it has none. Each round makes it the parent of
// the next generation.
func (s *supervisor) endDescendants() {
	const relist = 50 * time.Millisecond // The kernel's list of children can miss one that is on its way.
	s.main.killUnadopted()
	for deadline := time.Now().Add(killPatience); s.collect() && time.Now().Before(deadline); {
		for _, pid := range childrenOf(os.Getpid()) {
			// Killing the whole group at once outruns a process that keeps forking.
			if group, err := syscall.Getpgid(pid); err == nil && group != os.Getpid() {
				_ = syscall.Kill(-group, syscall.SIGKILL)
			}
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		select {
		case <-s.childEvents:
		case <-time.After(relist):
		}
	}
}

// signalGroup also wakes the group, as a stopped process would not act on the signal.
func signalGroup(group int, sig syscall.Signal) bool {
	return syscall.Kill(-group, sig) == nil && syscall.Kill(-group, syscall.SIGCONT) == nil
}

func (o order) forkExec(sys *syscall.SysProcAttr, extra ...uintptr) (int, error) {
	return syscall.ForkExec(string(o.Path), toStrings(o.Argv), &syscall.ProcAttr{
		Dir:   string(o.Dir),
		Env:   toStrings(o.Env),
		Files: append([]uintptr{uintptr(o.stdio[0]), uintptr(o.stdio[1]), uintptr(o.stdio[2])}, extra...),
		Sys:   sys,
	})
}

func toBytes(list []string) [][]byte   { return convert[[]byte](list) }
func toStrings(list [][]byte) []string { return convert[string](list) }

func convert[To, From string | []byte](list []From) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = To(item)
	}
	return out
}
