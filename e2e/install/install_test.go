package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bridle/internal/doctest"
	"bridle/internal/proc"
	"bridle/internal/testenv"
)

func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles both programs")
	}
	for _, tool := range []string{"dpkg", "dpkg-deb", "sha256sum", "bash"} {
		testenv.Tool(t, tool)
	}
	// Built here and not in the clone, the tool finds its packages in the build cache.
	release := filepath.Join(t.TempDir(), "release")
	goCommand(t, "build", "-buildvcs=false", "-o", release, "./tools/release")
	// The script has no network.
	goCommand(t, "list", "-deps", "./cmd/...")
	machine, modules := testenv.NewMachine(t.TempDir()), goCommand(t, "env", "GOMODCACHE")
	testscript.Run(t, testscript.Params{Dir: ".", Cmds: doctest.Commands(), RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		vars, err := machine.User(env.WorkDir)
		// With these flags, `go install` shares all that it compiles with the release.
		env.Vars = proc.Setenv(env.Vars, append(vars, "GOFLAGS=-trimpath -gcflags=all=-dwarf=false", "GOMODCACHE="+modules, "RELEASE="+release, "SOURCE="+testenv.Root(), "ARCH="+runtime.GOARCH)...)
		doctest.Setup(env)
		return err
	}})
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = testenv.Root(), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v", args[0], err)
	}
	return strings.TrimSpace(string(out))
}
