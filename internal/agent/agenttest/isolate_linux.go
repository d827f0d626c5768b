package agenttest

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const isolatedVar = "BRIDLE_TEST_ISOLATED"

// Isolate starts the test binary again in a network namespace that has only loopback, so that no
// CLI can reach anything but the scripted model. Where the user may not make one, it just returns.
// Call it in TestMain, after the calls that turn the binary into a helper or a hook.
func Isolate() {
	if os.Getenv(isolatedVar) != "" {
		return
	}
	runtime.LockOSThread() // The namespace is this thread's until it replaces the process.
	if unix.Unshare(unix.CLONE_NEWNET) != nil {
		runtime.UnlockOSThread()
		return
	}
	self, err := os.Executable()
	if err == nil {
		err = raiseLoopback()
	}
	if err == nil {
		err = syscall.Exec(self, os.Args, append(os.Environ(), isolatedVar+"=1"))
	}
	fmt.Fprintln(os.Stderr, "enter a network namespace:", err)
	os.Exit(1)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
