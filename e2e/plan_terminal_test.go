package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestPlanAsksAboutTheStackOnATerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	env, err := machine.User(dir)
	if err != nil {
		t.Fatal(err)
	}
	planner, _ := filepath.Abs("testdata/plan/planner.sh")
	cmd := exec.Command("sh", "-c", `git init -q new && bridle -C new plan greeter --agent-cmd 'cat >"$OUT/$BRIDLE_ROLE"; . "$PLANNER"; act'`)
	cmd.Dir, cmd.Env = dir, append(env, "PLANNER="+planner)
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	if _, err := io.WriteString(terminal, "a toy\npersonal\n\nshell\n\n"); err != nil {
		t.Fatal(err)
	}
	screen, _ := io.ReadAll(terminal) // reading ends in an error when the command does
	if err := cmd.Wait(); err != nil || strings.Count(string(screen), "? ") != 5 {
		t.Fatalf("want five questions and success, got %v\n%s", err, screen)
	}
	prompt, _ := os.ReadFile(filepath.Join(dir, "home", ".cache", "out", "plan"))
	if !strings.Contains(string(prompt), "library)? a toy\n") || !strings.Contains(string(prompt), "prefer? shell\n") || strings.Contains(string(prompt), "need most") {
		t.Errorf("the plan's prompt does not have just the answers:\n%s", prompt)
	}
}
