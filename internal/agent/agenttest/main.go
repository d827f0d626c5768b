package agenttest

import (
	"os"
	"strings"
	"testing"

	"bridle/internal/proc"
)

// Main is TestMain for a test binary that stands in for bridle: through a link, and under its own
// name in injected hooks. Given a command in place of test flags, it runs bridle and not the tests.
func Main(m *testing.M, bridle func() int) {
	proc.Dispatch()
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(bridle())
	}
	Isolate()
	os.Exit(m.Run())
}
