package proc

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"bridle/internal/testenv"
)

// standInScript makes the test binary play Bridle: it supervises the variable's script in its working
// directory, with records in "records" and only "work" writable.
const standInScript = "PROC_TEST_SCRIPT"

func standInForBridle(script string) {
	confinement := Confinement{Writable: []string{"work"}, Records: "records"}
	if os.Getenv("BRIDLE_SANDBOX") != "" {
		var reason string
		if confinement.Sandbox, reason = Available(); reason != "" {
			fmt.Println("no sandbox:", reason)
			os.Exit(1)
		}
	}
	if os.Getenv("PROC_TEST_UPGRADE") != "" {
		if err := os.Remove(os.Args[0]); err != nil {
			panic(err)
		}
	}
	result, err := Run(context.Background(), Spec{Argv: Shell(script), Stdout: os.Stdout, Stderr: os.Stdout, Confinement: confinement})
	if err != nil {
		panic(err)
	}
	os.Exit(result.Code)
}

func needSandbox(t testing.TB, sandbox Sandbox) {
	t.Helper()
	if sandbox != NoSandbox {
		if err := probe(sandbox); err != nil {
			testenv.Missing(t, fmt.Sprintf("%s (%v)", sandbox, err))
		}
	}
}

func eachSandbox(t *testing.T, sandboxes []Sandbox, test func(*testing.T, Sandbox)) {
	for _, sandbox := range sandboxes {
		t.Run(cmp.Or(string(sandbox), "unconfined"), func(t *testing.T) {
			needSandbox(t, sandbox)
			t.Parallel()
			test(t, sandbox)
		})
	}
}

func atoi(t *testing.T, s string) int {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil {
		t.Fatal(err)
	}
	return n
}
