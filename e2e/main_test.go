package e2e

import (
	"flag"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bridle/internal/cli"
	"bridle/internal/testenv"
)

// machine has this test binary on its PATH as bridle, and no coding agent.
var machine *testenv.Machine

var (
	jobs          = flag.Int("jobs", 1, "run the gauntlet and the crash tests with this -j")
	everyLanguage = flag.Bool("every-language", false, "run the gauntlet's trials in all their languages, and not only in one")
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	dir, err := os.MkdirTemp("", "e2e-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	machine = testenv.NewMachine(dir)
	return s.M.Run()
}

func TestMain(m *testing.M) {
	bridle := func() { os.Exit(cli.Main()) }
	testscript.Main(suite{m}, map[string]func(){"bridle": bridle, "agent-harness": bridle, "task-harness": bridle})
}
