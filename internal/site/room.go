package site

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"bridle/internal/fault"
)

const (
	// leastRoom is the free space below which a disk counts as full.
	leastRoom = 128 << 10
	// ampleRoom is the free space above which a command's own complaint of a full disk is not believed.
	ampleRoom = 1 << 30
)

// needRoom refuses if a directory's disk has less free space than that, so that a full disk is never blamed on the work.
func needRoom(bytes uint64, dirs ...string) error {
	for _, dir := range dirs {
		var disk unix.Statfs_t
		// Some file systems report no size at all.
		if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
			continue
		}
		free := disk.Bavail
		if os.Geteuid() == 0 {
			free = disk.Bfree
		}
		if free*uint64(disk.Bsize) < bytes || disk.Files > 0 && disk.Ffree == 0 {
			return fault.Refuse("the disk that holds %s is full", dir).Try("make room there, and run the same command; no attempt was used")
		}
	}
	return nil
}

// ranOutOfRoom catches a command that filled a disk, said so, and removed its files again.
func (c *Cell) ranOutOfRoom(output string) error {
	if !strings.Contains(strings.ToLower(output), "no space left on device") {
		return nil
	}
	return needRoom(ampleRoom, c.disks...)
}
