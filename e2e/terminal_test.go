package e2e

import (
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"

	"bridle/internal/proc"
)

func TestATerminalShowsTaskStageAndElapsedTime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	env, err := machine.User(dir)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bridle", "demo", "--dir", filepath.Join(dir, "demo"))
	cmd.Env = proc.Setenv(env, "TERM=xterm")
	const columns = 50
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: columns})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // reading ends in an error when the command does
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, screen)
	}
	if !regexp.MustCompile(`\d+s · task 2, attempt 2 · implementer`).Match(screen) {
		t.Errorf("no live line for the second attempt:\n%q", screen)
	}
	for drawn := range strings.SplitSeq(string(screen), "\r\x1b[K") {
		if !strings.Contains(drawn, "\n") && utf8.RuneCountInString(drawn) >= columns {
			t.Errorf("the live line would wrap: %q", drawn)
		}
	}
}
