package proc

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A child is the one process that a supervisor starts.
type child struct {
	pid int
	// bubblewrapStatus is set if the child is bubblewrap, and not the program itself.
	bubblewrapStatus *os.File
	// gone ends the thread that started the child.
	gone chan struct{}
}

// spawn makes this process the parent of all orphans below it, and starts the order's program.
func spawn(o order) (child, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return child{}, fmt.Errorf("become a subreaper: %w", err)
	}
	var (
		c     = child{gone: make(chan struct{})}
		extra []uintptr
	)
	if o.Sandbox == Bubblewrap {
		r, w, err := os.Pipe()
		if err != nil {
			return child{}, err
		}
		defer w.Close()
		c.bubblewrapStatus, extra = r, []uintptr{w.Fd()}
	}
	started := make(chan error)
	goOnSpareThread(func() {
		var err error
		gone := c.gone
		if o.Sandbox == Landlock {
			err = restrictThread(toStrings(o.Writable))
		}
		if err == nil {
			c.pid, err = o.forkExec(&syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}, extra...)
		}
		started <- err
		<-gone // The death signal comes when this thread ends, so it must last as long as the process.
	})
	err := <-started
	return c, err
}

// release gives up what was kept for a child that has ended, or never started.
func (c child) release() {
	c.bubblewrapStatus.Close()
	if c.gone != nil {
		close(c.gone)
	}
}

// goOnSpareThread runs f on a thread that ends with it, so that f may give up the thread's rights.
// That is never the main thread, which stands for the whole process when others signal it.
func goOnSpareThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			f()
			return
		}
		defer runtime.UnlockOSThread()
		moved := make(chan struct{})
		goOnSpareThread(func() {
			close(moved)
			f()
		})
		<-moved
	}()
}

// askToStop signals the program's group, and reports whether there was one to signal.
func (c child) askToStop(sig syscall.Signal) bool {
	if c.bubblewrapStatus == nil {
		return signalGroup(c.pid, sig)
	}
	// Bubblewrap would die of the signal and take the program with it. Its child leads the program's group.
	inner := childrenOf(c.pid)
	// It would also end the sandbox as soon as a launcher had died, so it is held until the whole group has gone.
	return len(inner) > 0 && syscall.Kill(c.pid, syscall.SIGSTOP) == nil && signalGroup(inner[0], sig)
}

// lingers reports whether some of the program's group is left, once it has been asked to stop.
func (c child) lingers() bool {
	if c.bubblewrapStatus == nil {
		return syscall.Kill(-c.pid, 0) == nil
	}
	for _, leader := range childrenOf(c.pid) {
		if slices.ContainsFunc(childrenOf(leader), func(pid int) bool { group, _ := syscall.Getpgid(pid); return group == leader }) {
			return true
		}
	}
	return false
}

// letGo undoes the hold of askToStop, on a child that has not been waited for.
func (c child) letGo() { _ = syscall.Kill(c.pid, syscall.SIGCONT) }

// killUnadopted has nothing to do: a subreaper adopts every descendant.
func (child) killUnadopted() {}

// neverRan tells bubblewrap's own failure from the program's. Only the latter has an exit code in the status.
func (c child) neverRan() bool {
	if c.bubblewrapStatus == nil {
		return false
	}
	status := make([]byte, 4096)
	n := max(readWaiting(c.bubblewrapStatus, status), 0)
	return !bytes.Contains(status[:n], []byte(`"exit-code"`))
}
