package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
)

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

func inspect(pid int) (processInfo, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return processInfo{}, err
	}
	// The name comes in parentheses and may hold anything, so fields count from the last one.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const state, parent, session, threads, start = 0, 1, 3, 17, 19
	if len(fields) <= start {
		return processInfo{}, fmt.Errorf("read status of process %d: too few fields", pid)
	}
	// A process whose first thread has ended shows as a zombie while its other threads run.
	info := processInfo{zombie: fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"}
	info.parent, _ = strconv.Atoi(fields[parent])
	info.session, _ = strconv.Atoi(fields[session])
	info.start, err = strconv.ParseUint(fields[start], 10, 64)
	return info, err
}

// executable names the running binary, even after an upgrade has replaced it on disk.
func executable() (string, error) { return "/proc/self/exe", nil }

func allPIDs() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environOf returns the environment that a process started with, as entries that each end in a zero byte.
func environOf(pid int) []byte {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return environ
}

func childrenOf(parent int) []int {
	tasks := "/proc/" + strconv.Itoa(parent) + "/task/"
	threads, _ := os.ReadDir(tasks)
	var pids []int
	for _, thread := range threads {
		list, _ := os.ReadFile(tasks + thread.Name() + "/children")
		for field := range strings.FieldsSeq(string(list)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	if len(pids) == 0 {
		return scanForChildren(parent) // Not every kernel is built with those lists.
	}
	return pids
}
