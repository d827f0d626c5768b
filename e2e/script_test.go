package e2e

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"bridle/internal/doctest"
	"bridle/internal/proc"
	"bridle/internal/testenv"
)

// TestScripts runs every script under testdata. Beyond testscript's own commands, a script has:
//
//	repo [DIR]           make DIR (default: repo) a repository, commit its files, and go there
//	exits CODE CMD...    exec, and require that exit code
//	status ID STATUS     require a task's status, as `bridle task list` prints it
//	commits N [REV]      require the number of commits
//	await FILE           wait until a file exists
//	needs TOOL...        skip without these programs, "sandbox", or a pinned set such as "npm:browser"
//	conforms NAME FILE   require each JSON value in a file to fit a published schema
//	github start [http]  make a stand-in for GitHub the repository's origin; see [githubtest.Server.Script] for the rest
//	scrub FILE           print a file with WORK, TIME and PRIVATE in place of what differs between runs
//	page, follow, leave  run the commands of a page of the manual; see [doctest.Commands]
//
// $AGENT runs the script's agent.sh, which can use the functions of testdata/agent-lib.sh. $TESTDATA is that folder. $SOURCE is the source tree.
func TestScripts(t *testing.T) {
	dirs, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range dirs {
		if scripts, _ := filepath.Glob(filepath.Join("testdata", dir.Name(), "*.txtar")); len(scripts) > 0 {
			t.Run(dir.Name(), func(t *testing.T) {
				t.Parallel()
				testscript.Run(t, testscript.Params{Files: scripts, Setup: setUp, Cmds: commands(), RequireExplicitExec: true})
			})
		}
	}
}

type testKey struct{}

func setUp(env *testscript.Env) error {
	vars, err := machine.User(env.WorkDir)
	library := filepath.Join(testenv.Root(), "e2e", "testdata", "agent-lib.sh")
	env.Vars = proc.Setenv(env.Vars, append(vars, "TESTDATA="+filepath.Dir(library), "AGENT=. '"+library+"'; . '"+filepath.Join(env.WorkDir, "agent.sh")+"'")...)
	doctest.Setup(env)
	env.Setenv("SOURCE", testenv.Root())
	env.Values[testKey{}], env.Values[standInKey{}] = env.T(), &standIn{env: slices.Clone(env.Vars)}
	return err
}

func commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){
		"repo": makeRepo, "exits": exits, "status": status, "commits": commits, "await": await, "needs": needs, "scrub": scrub,
		"conforms": conforms, "github": github,
	}
	maps.Copy(all, doctest.Commands())
	return all
}

func makeRepo(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(append(args, filepath.Join(ts.Getenv("WORK"), "repo"))[0])
	ts.Check(os.MkdirAll(dir, 0o755))
	ts.Check(ts.Chdir(dir))
	ts.Check(ts.Exec("sh", "-c", "git init -q && git add -A && git commit -q --allow-empty -m start"))
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("bridle", append([]string{"task", "list"}, args[2:]...)...))
	for row := range strings.Lines(ts.ReadFile("stdout")) {
		if fields := strings.Fields(row); fields[0] == args[0] && fields[1] == args[1] {
			return
		}
	}
	ts.Fatalf("task %s is not %s", args[0], args[1])
}

func commits(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("git", "rev-list", "--count", append(args, "HEAD")[1]))
	if count := strings.TrimSpace(ts.ReadFile("stdout")); count != args[0] {
		ts.Fatalf("%s commits, want %s", count, args[0])
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	for start := time.Now(); time.Since(start) < 2*time.Minute; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s never appeared", args[0])
}

func needs(ts *testscript.TestScript, _ bool, tools []string) {
	t := ts.Value(testKey{}).(testing.TB)
	for _, tool := range tools {
		if set, pinned := strings.CutPrefix(tool, "npm:"); pinned {
			testenv.NodeModules(t, set)
		} else if tool != "sandbox" {
			testenv.Tool(t, tool)
		} else if sandbox, why := proc.Available(); sandbox == proc.NoSandbox {
			testenv.Missing(t, "a sandbox: "+why)
		}
	}
}
