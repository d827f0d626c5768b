package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"bridle/internal/testenv"
)

func TestEveryCommandAndFlagThatTheKitNamesExists(t *testing.T) {
	t.Parallel()
	mention := regexp.MustCompile("(?m)(?:`|^ *)bridle((?: [a-z]+)+)([^`\n]*)")
	flag := regexp.MustCompile(` --[a-z-]+`)
	// named gives the flags of each command, and a file that has each.
	named := map[string]map[string]string{}
	kit := os.DirFS(filepath.Join(testenv.Root(), "internal", "kit"))
	err := fs.WalkDir(kit, ".", func(file string, _ fs.DirEntry, err error) error {
		content, _ := fs.ReadFile(kit, file) // a folder has none
		for _, m := range mention.FindAllStringSubmatch(string(content), -1) {
			if named[m[1]] == nil {
				named[m[1]] = map[string]string{" --help": file}
			}
			for _, name := range flag.FindAllString(m[2], -1) {
				named[m[1]][name] = file
			}
		}
		return err
	})
	if err != nil || len(named) < 20 {
		t.Fatalf("found only %d commands in the kit: %v", len(named), err)
	}
	for command, flags := range named {
		cmd := exec.Command("bridle", append(strings.Fields(command), "--help")...)
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
		help, _ := cmd.Output() // a command that fails prints no usage
		for name, file := range flags {
			if usage := "Usage:\n  bridle" + command + " "; !strings.Contains(string(help), usage) || !strings.Contains(string(help), name+" ") {
				t.Errorf("%s names `bridle%s%s`, which does not exist", file, command, name)
			}
		}
	}
}
