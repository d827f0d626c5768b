package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"bridle/internal/proc"
	"bridle/internal/testenv"
)

// The figures of so small a run mean nothing. It shows that each row still drives the real binary to the end.
func TestEveryRowIsMeasured(t *testing.T) {
	if sandbox, why := proc.Available(); sandbox == proc.NoSandbox {
		testenv.Missing(t, "a sandbox ("+why+")")
	}
	tiny := sizes{
		rounds: 1, tasks: 3, largeFiles: 50, largeTasks: 3, shortList: 3, longList: 4, earlyTask: 1,
		jobs: 2, parallelTasks: 2, agentTime: 50 * time.Millisecond, suiteTime: 10 * time.Millisecond, attemptsEach: 3, statusCalls: 1,
	}
	var out strings.Builder
	allMet, err := measure(t.Context(), options{sizes: tiny}, &out, io.Discard)
	table := out.String()
	if err != nil || allMet == strings.Contains(table, "missed") || !strings.Contains(table, "sandbox: ") {
		t.Fatalf("all met: %t, %v\n%s", allMet, err, table)
	}
	for _, name := range rowNames() {
		_, rest, _ := strings.Cut(table, "\n| `"+name+"` |")
		line, _, _ := strings.Cut(rest, "\n")
		cells := strings.Split(line, "|")
		if len(cells) != 6 || !strings.ContainsAny(cells[2], "123456789") || strings.Contains(cells[2], "Inf") || strings.Contains(cells[2], "NaN") {
			t.Errorf("row %s has no figure: %q", name, line)
		}
	}
}

func TestAnUnknownRowIsRefused(t *testing.T) {
	if _, err := measure(t.Context(), options{rows: []string{"speed"}}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "task, files") {
		t.Errorf("got %v", err)
	}
}

func TestTargets(t *testing.T) {
	for bound, want := range map[bound][3]bool{atMost: {true, true, false}, atLeast: {false, true, true}, under: {true, false, false}} {
		limit := target{bound, 2, times}
		if got := [3]bool{limit.holds(1.99), limit.holds(2), limit.holds(2.01)}; got != want {
			t.Errorf("%s: got %v, want %v", limit, got, want)
		}
	}
}
