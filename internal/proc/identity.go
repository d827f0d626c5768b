package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// An Identity names one process for ever, which a pid alone does not: pids are used again.
type Identity struct {
	PID int `json:"pid"`
	// Start is when the process started, in the kernel's own unit.
	Start uint64 `json:"start"`
	Boot  string `json:"boot"`
}

// Self returns the identity of this process.
func Self() Identity { return identify(os.Getpid()) }

// identify returns an identity that is never alive if the process cannot be read.
func identify(pid int) Identity {
	info, err := inspect(pid)
	if err != nil {
		return Identity{PID: pid}
	}
	return Identity{PID: pid, Start: info.start, Boot: bootID()}
}

// Alive reports whether this very process is still running. A zombie is not.
func (id Identity) Alive() bool {
	if id.PID <= 0 || id.Boot == "" || id.Boot != bootID() {
		return false
	}
	info, err := inspect(id.PID)
	return err == nil && info.start == id.Start && !info.zombie
}

// Signal sends sig to the process. If the process is gone, or cannot be verified to be the same one,
// nothing is sent and the error is [os.ErrProcessDone].
func (id Identity) Signal(sig syscall.Signal) error {
	err := os.ErrProcessDone
	// On Linux, FindProcess opens a pidfd. Verifying after that leaves no moment at which the pid can change hands.
	if process, findErr := os.FindProcess(id.PID); findErr == nil {
		defer func() { _ = process.Release() }()
		if id.Alive() {
			err = process.Signal(sig)
		}
	}
	if err != nil {
		return fmt.Errorf("signal process %d: %w", id.PID, err)
	}
	return nil
}

// SignalGroup sends sig to the group that the process leads, under the same condition as [Identity.Signal].
func (id Identity) SignalGroup(sig syscall.Signal) error {
	err := os.ErrProcessDone
	if id.PID > 1 && id.Alive() { // -1 would be every process
		err = syscall.Kill(-id.PID, sig)
	}
	if err != nil {
		return fmt.Errorf("signal process group %d: %w", id.PID, err)
	}
	return nil
}

// GroupGone reports whether nothing is left of the group that the process led.
func (id Identity) GroupGone() bool {
	return id.Boot != "" && bootID() != "" && id.Boot != bootID() || id.PID > 1 && errors.Is(syscall.Kill(-id.PID, 0), syscall.ESRCH)
}

// processInfo is what the kernel says about a pid.
type processInfo struct {
	parent, session int
	start           uint64
	zombie          bool
}

func scanForChildren(parent int) []int {
	return slices.DeleteFunc(allPIDs(), func(pid int) bool {
		info, err := inspect(pid)
		return err != nil || info.parent != parent
	})
}
