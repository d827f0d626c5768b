package proc

import (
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
