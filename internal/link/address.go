package link

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// maxAddress is the longest socket address on macOS. Linux allows four bytes more.
const maxAddress = 103

// withAddress calls use with an address for path that fits in a sockaddr_un.
// The address is only valid during the call.
func withAddress[T any](path string, use func(*net.UnixAddr) (T, error)) (T, error) {
	if len(path) > maxAddress {
		alias, release, err := shortAlias(filepath.Dir(path))
		if err != nil {
			var none T
			return none, err
		}
		defer release()
		path = filepath.Join(alias, filepath.Base(path))
	}
	return use(&net.UnixAddr{Name: path, Net: "unix"})
}

// shortAlias returns a short path that leads to dir. On Linux it writes nothing, so it works in a sandbox.
func shortAlias(dir string) (alias string, release func(), err error) {
	if runtime.GOOS == "linux" {
		file, err := os.Open(dir)
		if err != nil {
			return "", nil, err
		}
		return fmt.Sprintf("/proc/self/fd/%d", file.Fd()), func() { file.Close() }, nil
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", nil, err
	}
	holder, err := os.MkdirTemp("/tmp", "bridle")
	if err != nil {
		return "", nil, err
	}
	alias, release = filepath.Join(holder, "d"), func() { _ = os.RemoveAll(holder) }
	if err := os.Symlink(dir, alias); err != nil {
		release()
		return "", nil, err
	}
	return alias, release, nil
}
