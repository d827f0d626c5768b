// Package crash lets tests kill Bridle at an exact step, to show that the next run carries on.
package crash

import (
	"os"
	"syscall"
)

// Point ends the process as SIGKILL would, if BRIDLE_CRASH_AT holds this name.
func Point(name string) {
	if os.Getenv("BRIDLE_CRASH_AT") == name {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
