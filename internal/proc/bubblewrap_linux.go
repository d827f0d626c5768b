package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"bridle/internal/text"
)

// findBubblewrap returns the path of a bwrap that has been seen to work. Being installed is not
// enough: many systems and most containers forbid the namespaces that it needs.
var findBubblewrap = sync.OnceValues(func() (string, error) {
	bwrap, err := LookPath(os.Environ(), "bwrap")
	if err != nil {
		return "", errors.New("bubblewrap (bwrap) is not installed")
	}
	var complaint strings.Builder
	argv := append(bubblewrapArgs(bwrap, "1", nil), "--", "/bin/sh", "-c", ":")
	result, err := Tool(context.Background(), Spec{Argv: argv, Dir: "/", Stderr: &complaint, Timeout: 10 * time.Second})
	if err != nil {
		return "", fmt.Errorf("bubblewrap does not work here: %w", err)
	}
	if result.Code != 0 {
		return "", fmt.Errorf("bubblewrap does not work here (exit %d): %s", result.Code, text.Line(complaint.String(), 200))
	}
	return bwrap, nil
})

// bubblewrapArgs returns a command line that lacks only the program. The network is not unshared.
func bubblewrapArgs(bwrap, statusFD string, zones []zone) []string {
	args := []string{
		bwrap, "--json-status-fd", statusFD, "--die-with-parent", "--unshare-pid", "--new-session",
		"--ro-bind", "/", "/",
	}
	if len(zones) > 0 && zones[0].path == "/" {
		args, zones = append(args, "--bind", "/", "/"), zones[1:]
	}
	args = append(args, "--dev", "/dev", "--proc", "/proc")
	if os.Geteuid() == 0 {
		// Root keeps what builds expect of it, such as unpacking an archive with its owners, and loses the right to mount.
		args = append(args, "--cap-drop", "ALL")
		for name := range strings.FieldsSeq("CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETUID") {
			args = append(args, "--cap-add", "CAP_"+name)
		}
	}
	for _, z := range zones {
		bind := "--bind-try"
		if !z.writable {
			bind = "--ro-bind"
		} else if within(z.path, "/dev") {
			bind = "--dev-bind-try"
		}
		args = append(args, bind, z.path, z.path)
	}
	return args
}
