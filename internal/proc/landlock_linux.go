package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock is called directly because one thread is to be restricted, the one that starts the child.
// The library restricts whole processes, which would take one more exec, or the supervisor's own rights.

// The versions of Landlock that brought what is used here.
const (
	// Before this one, no file could be moved from one directory to another.
	landlockWithRename   = 2
	landlockWithTruncate = 3
	landlockWithSignals  = 6
)

const (
	fileWrites      = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	deviceCreation  = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	directoryWrites = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
)

// probeLandlock passes only if it sees a write refused.
var probeLandlock = sync.OnceValue(func() error {
	verdict := make(chan error)
	goOnSpareThread(func() {
		err := restrictThread(nil)
		if err == nil {
			fd, openErr := unix.Open(os.DevNull, unix.O_WRONLY|unix.O_CLOEXEC, 0)
			if openErr == nil {
				unix.Close(fd)
				err = errors.New("the kernel accepts Landlock rules but does not enforce them")
			}
		}
		verdict <- err
	})
	return <-verdict
})

// restrictThread lets the calling thread, and every process that it starts, write only under the
// given paths, and signal only each other.
func restrictThread(writable []string) error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return fmt.Errorf("the kernel does not offer Landlock: %w", errno)
	}
	if version < landlockWithRename {
		return errors.New("the kernel's Landlock is too old: Linux 5.19 is needed")
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: fileWrites | directoryWrites | deviceCreation}
	if version < landlockWithTruncate {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= landlockWithSignals {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("create Landlock rules: %w", errno)
	}
	defer unix.Close(int(ruleset))
	for _, path := range writable {
		if err := grant(ruleset, path, attr.Handled_access_fs&^deviceCreation); err != nil {
			return fmt.Errorf("allow writes to %s: %w", path, err)
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return fmt.Errorf("enforce Landlock rules: %w", errno)
	}
	return nil
}

func grant(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileWrites
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// landlockGrants returns the paths to make writable. Landlock cannot take back part of what it has
// granted, so a directory with a read-only zone under it gives way to its other entries. The price
// is that nothing can be added to, or removed from, that directory itself.
func landlockGrants(zones []zone) []string {
	var grants []string
	var add func(path string)
	add = func(path string) {
		if !slices.ContainsFunc(zones, func(z zone) bool { return !z.writable && within(z.path, path) }) {
			grants = append(grants, path)
			return
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if inner := filepath.Join(path, entry.Name()); entry.Type() != fs.ModeSymlink && writableIn(zones, inner) {
				add(inner)
			}
		}
	}
	for _, z := range zones {
		if z.writable {
			add(z.path)
		}
	}
	return grants
}
