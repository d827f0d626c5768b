package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"bridle/internal/proc"
)

// BenchmarkAgentFlood lands a task whose agent prints 100 MB and then one line of 5 MB, as plain text
// and as a stand-in for Claude Code. The figure is the peak of the largest process, supervisors included.
func BenchmarkAgentFlood(b *testing.B) {
	const flood = `#!/bin/sh
line() { printf "$FORM\n" "$(head -c "$1" /dev/zero | tr '\0' x)"; }
yes "$(line 1000)" | head -n 100000
line 5000000
echo '{"type":"result"}'
touch done.txt
`
	bin := buildBridle(b)
	if err := os.WriteFile(filepath.Join(bin, "claude"), []byte(flood), 0o755); err != nil {
		b.Fatal(err)
	}
	for name, c := range map[string]struct{ flag, form string }{
		"text":   {"--agent-cmd=claude", "%s"},
		"events": {"--agent=claude", `{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}`},
	} {
		b.Run(name, func(b *testing.B) {
			var peak float64
			for b.Loop() {
				dir := b.TempDir()
				env, err := machine.User(dir)
				if err = errors.Join(err, os.Mkdir(filepath.Join(dir, "repo"), 0o755)); err != nil {
					b.Fatal(err)
				}
				cmd := exec.Command("sh", "-c", `git init -q && echo '- [ ] Talk' >tasks.md && exec bridle run --task-check 'test -f done.txt' "$0"`, c.flag)
				cmd.Dir, cmd.Env = filepath.Join(dir, "repo"), proc.Setenv(env, "FORM="+c.form, "PATH="+bin+":"+proc.Getenv(env, "PATH"))
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				peak = max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
			}
			if b.ReportMetric(peak, "peak-MB"); peak > 60 {
				b.Errorf("%.0f MB resident, want at most 60", peak)
			}
		})
	}
}
