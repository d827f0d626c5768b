package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"bridle/internal/testenv"
)

// buildBridle returns a new directory that holds bridle as it is released, without the tests' code.
func buildBridle(b *testing.B) string {
	dir := b.TempDir()
	build := exec.Command("go", "build", "-o", filepath.Join(dir, "bridle"), "./cmd/bridle")
	build.Dir, build.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return dir
}

// BenchmarkRunChecks compares one trivial check through the agent-harness link with the same
// script under sh alone. The two take turns, and the figures are medians.
func BenchmarkRunChecks(b *testing.B) {
	dir := buildBridle(b)
	for _, err := range []error{
		os.Symlink("bridle", filepath.Join(dir, "agent-harness")),
		os.WriteFile(filepath.Join(dir, "check.sh"), []byte(`echo '{"passed": true}'`), 0o644),
		os.WriteFile(filepath.Join(dir, "task.json"), []byte(`{"checks": [{"command": ["sh", "check.sh"]}]}`), 0o644),
	} {
		if err != nil {
			b.Fatal(err)
		}
	}
	elapsed := func(program string, args ...string) time.Duration {
		cmd := exec.Command(program, args...)
		cmd.Dir = dir
		start := time.Now()
		if err := cmd.Run(); err != nil {
			b.Fatal(err)
		}
		return time.Since(start)
	}
	var alone, through []time.Duration
	for b.Loop() {
		alone = append(alone, elapsed("sh", "check.sh"))
		through = append(through, elapsed(filepath.Join(dir, "agent-harness"), "run-checks", "--task", "task.json", "--report-id", "latest"))
	}
	median := func(all []time.Duration) float64 {
		return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(median(alone), "sh-ms")
	b.ReportMetric(median(through), "run-checks-ms")
	b.ReportMetric(median(through)/median(alone), "times-sh")
}
