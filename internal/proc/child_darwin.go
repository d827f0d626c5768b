package proc

import "syscall"

// A child is the one process that a supervisor starts.
type child struct{ pid int }

func spawn(o order) (child, error) {
	pid, err := o.forkExec(&syscall.SysProcAttr{Setpgid: true})
	return child{pid}, err
}

// askToStop signals the program's group, and reports whether there was one to signal.
func (c child) askToStop(sig syscall.Signal) bool { return signalGroup(c.pid, sig) }

// killUnadopted kills the program's group. macOS has no subreapers, so what has left the group is out of reach.
func (c child) killUnadopted() { _ = syscall.Kill(-c.pid, syscall.SIGKILL) }

func (c child) lingers() bool { return syscall.Kill(-c.pid, 0) == nil }

func (child) letGo() {}

func (child) neverRan() bool { return false }

func (child) release() {}
