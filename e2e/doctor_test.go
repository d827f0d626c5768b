package e2e

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"bridle/internal/testenv"
)

// bareMachine returns `bridle doctor --install` for a user whose whole PATH is a shell and stand-ins for
// sudo and apt-get. The stand-in logs each package, and can install git; the agent is a shell command.
func bareMachine(t *testing.T, args ...string) (cmd *exec.Cmd, installed func() string) {
	dir := t.TempDir()
	bin, log := filepath.Join(dir, "bin"), filepath.Join(dir, "installed")
	err := errors.Join(
		os.Mkdir(bin, 0o755),
		os.Symlink(testenv.Tool(t, "sh"), filepath.Join(bin, "sh")),
		os.WriteFile(filepath.Join(bin, "sudo"), []byte("#!/bin/sh\n[ $1 != -n ] || shift\nexec \"$@\"\n"), 0o755),
		os.WriteFile(filepath.Join(bin, "apt-get"), []byte(`#!/bin/sh
[ $1 = install ] || exit 0
echo $3 >>"$LOG"
case $3 in git) "$LN" -s "$GIT" "$PATH/git" ;; nodejs) echo 'E: no such package'; exit 100 ;; esac
`), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	cmd = exec.Command("bridle", append([]string{"doctor", "--install", "--sandbox=off", "--agent-cmd=sh"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + bin, "HOME=" + dir, "LOG=" + log, "LN=" + testenv.Tool(t, "ln"), "GIT=" + testenv.Tool(t, "git")}
	return cmd, func() string {
		packages, _ := os.ReadFile(log)
		return strings.Join(strings.Fields(string(packages)), " ")
	}
}

func TestInstallOffersAllNoneOrASelection(t *testing.T) {
	for typed, want := range map[string]string{"\n": "git make", "n\n": "", "s\nn\ny\n": "make", "\x04": ""} {
		cmd, installed := bareMachine(t, "--check=make test")
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := terminal.WriteString(typed); err != nil {
			t.Fatal(err)
		}
		screen, _ := io.ReadAll(terminal) // reading ends in an error when the command does
		_ = errors.Join(cmd.Wait(), terminal.Close())
		// The stand-in never really installs make, which the second look has to notice.
		if got := installed(); got != want || cmd.ProcessState.ExitCode() != 4 {
			t.Errorf("typing %q installed %q and exited %d, want %q and 4:\n%s", typed, got, cmd.ProcessState.ExitCode(), want, screen)
		}
	}
}

func TestInstallNeverAsksWithoutATerminal(t *testing.T) {
	for _, c := range []struct {
		args            []string
		code            int
		installed, says string
	}{
		{nil, 4, "", "add --yes"},
		{[]string{"--yes"}, 0, "git", "0 problems"},
		{[]string{"--yes", "--check=npm test", "--check=make"}, 4, "git nodejs make", "apt-get install -y nodejs npm` exited 100"},
	} {
		cmd, installed := bareMachine(t, c.args...)
		cmd.Stdin = strings.NewReader("y\n")
		out, _ := cmd.CombinedOutput()
		if got := installed(); got != c.installed || cmd.ProcessState.ExitCode() != c.code || !strings.Contains(string(out), c.says) {
			t.Errorf("%q installed %q and exited %d, want %+v:\n%s", c.args, got, cmd.ProcessState.ExitCode(), c, out)
		}
	}
}
