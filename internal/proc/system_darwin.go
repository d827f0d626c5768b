package proc

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

var bootID = sync.OnceValue(func() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
})

func inspect(pid int) (processInfo, error) {
	const zombieState = 5
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return processInfo{}, err
	}
	session, _ := unix.Getsid(pid)
	return processInfo{
		parent:  int(process.Eproc.Ppid),
		session: session,
		start:   uint64(process.Proc.P_starttime.Nano()),
		zombie:  process.Proc.P_stat == zombieState,
	}, nil
}

func executable() (string, error) { return os.Executable() }

func allPIDs() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(processes))
	for i := range processes {
		pids[i] = int(processes[i].Proc.P_pid)
	}
	return pids
}

// environOf returns the arguments and the environment of a process, as entries that each end in a zero byte.
func environOf(pid int) []byte {
	environ, _ := unix.SysctlRaw("kern.procargs2", pid)
	return environ
}

func childrenOf(parent int) []int { return scanForChildren(parent) }
