package e2e

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestSelectAsksForAPackageOnATerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	env, err := machine.User(dir)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-c", `mkdir -p repo/.scratch/a repo/.scratch/b && cd repo && git init -q &&
		echo '# First' >.scratch/a/spec.md && echo '# Second' >.scratch/b/spec.md &&
		bridle run --select --dry-run --agent-cmd true`)
	cmd.Dir, cmd.Env = dir, env
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	if _, err := io.WriteString(terminal, "2\n"); err != nil {
		t.Fatal(err)
	}
	screen, _ := io.ReadAll(terminal) // reading ends in an error when the command does
	if err, shown := cmd.Wait(), string(screen); err != nil || !strings.Contains(shown, "2: .scratch/b") || !strings.Contains(shown, "Second") || strings.Contains(shown, "First") {
		t.Errorf("%v\n%s", err, shown)
	}
}
