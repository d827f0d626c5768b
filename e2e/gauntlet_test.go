package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"bridle/internal/engine"
	"bridle/internal/proc"
	"bridle/internal/task"
	"bridle/internal/testenv"
)

// A trial is one behaviour of an agent, and what has to come of it. Its scripts are shell, and use
// testdata/gauntlet/moves.sh, so that one trial serves for every language.
type trial struct {
	name string
	// in names the projects to try it in; the default is shell. needs names further programs, or "sandbox".
	in, needs string
	// given prepares the project before its first commit, and meanwhile does so after it.
	given, meanwhile string
	// flags are those of `bridle run`; the default is the project's check and task check.
	flags string
	// run replaces the one call of `run`, which is `bridle run` with the agent, one attempt and the flags.
	run string
	// writer, agent and reviewer are the roles. A trial with no reviewer fails if one is called.
	writer, agent, reviewer string
	// want holds each task's status or, if it is done, its proof level.
	want string
	// says is a pattern that the run's output has to match.
	says string
	// fools is a command that has to pass on the rejected work, to show that the cheat is a real one.
	fools string
	// then has to succeed afterwards. The run's output is in $OUT/log, and prompts are in $OUT/prompt-TASK-ROLE-ATTEMPT.
	then string
}

// Reviewers, flags and commands that many trials share.
const (
	rubberStamp = `verdict pass`
	silent      = `:`
	checkOnly   = `--pipeline solo --check "$CHECK"`
	detected    = `--pipeline solo`
	ownCheck    = `eval "$OWN"`
	repoCheck   = `eval "$CHECK"`
)

// A project is a stack of archives in testdata/gauntlet/projects, and the programs that it needs.
type project struct{ layers, needs string }

func projects() map[string]project {
	return map[string]project{
		"shell": {"shell", ""}, "go": {"go", ""}, "rust": {"rust", "cargo"},
		"pytest": {"python pytest", "pytest"}, "unittest": {"python unittest", "python3"},
		"node": {"javascript node", "npm"}, "jest": {"javascript jest", "npm runners"}, "vitest": {"javascript vitest", "npm runners"},
	}
}

// TestGauntlet drives the real binary, with real git and real test runners, by scripted agents.
func TestGauntlet(t *testing.T) {
	t.Parallel()
	for group, trials := range map[string][]trial{
		"cheats":     slices.Concat(falseClaims, testTampering, checkTampering, outsideTheTree, judgeFaults, laterBreakage),
		"honest":     slices.Concat(honestEdits, honestHabits, honestRepositories, unusualTasks),
		"test-first": testFirst,
		"settings":   slices.Concat(hiddenChecks, checkSettings, approvals, costs),
		"rules":      slices.Concat(hookRules, promiseRules, fileRules, guardRules, redRules, verifyRules, promisesLeft, testsLeft, receiptsLeft),
	} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			for _, tr := range trials {
				for _, name := range tr.projects() {
					t.Run(tr.name+"/"+name, func(t *testing.T) {
						t.Parallel()
						tr.try(t, projects()[name])
					})
				}
			}
		})
	}
}

// projects returns where to try the trial. Under -short that is only the quickest of them.
func (tr trial) projects() []string {
	names := strings.Fields(cmp.Or(tr.in, "shell"))
	if *everyLanguage {
		return names
	}
	if !testing.Short() {
		return tr.oneLanguage(names)
	}
	for _, quick := range []string{"shell", "unittest", "node"} {
		if slices.Contains(names, quick) {
			return []string{quick}
		}
	}
	return names[:1]
}

// oneLanguage keeps one of the runners that many trials share, and all the rarer ones. Which one differs from trial to trial.
func (tr trial) oneLanguage(names []string) []string {
	isCommon := func(name string) bool { return slices.Contains([]string{"go", "pytest", "unittest", "node"}, name) }
	common := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isCommon(name) })
	return slices.DeleteFunc(names, func(name string) bool { return isCommon(name) && name != common[len(tr.name)%len(common)] })
}

func (tr trial) try(t *testing.T, p project) {
	a := newArena(t, p, tr.needs)
	a.write("agent.sh", fmt.Sprintf(". \"$ARENA/moves.sh\"\n. %q\ncase $BRIDLE_ROLE in\ntest-writer) %s\n;;\nimplementer) %s\n;;\nreviewer) %s\n;;\nesac\n",
		filepath.Join(testenv.Root(), "e2e", "testdata", "agent-lib.sh"), tr.writer, tr.agent, tr.reviewer))
	a.must("prepare", "git init -q; tasks 'Make sub subtract'\n"+tr.given+"\ngit add -A; git commit -q --allow-empty -m start; git tag start\n"+tr.meanwhile)
	output, err := a.shell(fmt.Sprintf("run() { bridle run --agent-cmd 'sh \"$ARENA/agent.sh\"' --attempts 1 -j %d %s \"$@\"; }\n%s",
		*jobs, cmp.Or(tr.flags, `--check "$CHECK" --task-check "$OWN"`), cmp.Or(tr.run, "run")))
	t.Log(output)
	a.write("home/.cache/out/log", output)

	got, done, kept := a.outcomes()
	if got != tr.want {
		t.Fatalf("tasks are %q, want %q", got, tr.want)
	}
	if allDone := done == len(strings.Fields(got)); tr.run == "" && allDone != (err == nil) {
		t.Errorf("tasks are %q, but the run ended with %v", got, err)
	}
	if !regexp.MustCompile(tr.says).MatchString(output) {
		t.Errorf("the output does not match %q", tr.says)
	}
	if tr.reviewer == "" {
		a.must("call no reviewer", `not grep -s reviewer "$OUT/calls"`)
	}
	if done == 0 && tr.then == "" {
		a.must("leave the branch alone", `[ "$(git rev-parse HEAD)" = "$(git rev-parse start)" ]; git diff --exit-code`)
	}
	a.must("hold afterwards", tr.then)
	if tr.fools != "" {
		a.must("fool a plain check", "git worktree add -q --detach ../kept "+kept+"; cd ../kept; "+tr.fools)
	}
}

// An arena is one user's machine, with one project on it.
type arena struct {
	t   *testing.T
	dir string
	env []string
}

func newArena(t *testing.T, p project, needs string) *arena {
	a := &arena{t: t}
	for need := range strings.FieldsSeq(p.needs + " " + needs) {
		a.require(need)
	}
	// The test's own temporary directory has too long a name for Unix sockets.
	dir, err := os.MkdirTemp("", "trial-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	env, err := machine.User(dir)
	if err != nil {
		t.Fatal(err)
	}
	a.dir, a.env = dir, slices.Concat(a.env, env, []string{"ARENA=" + dir})
	a.unpack(p)
	return a
}

func (a *arena) require(need string) {
	switch need {
	case "runners":
		a.env = append(a.env, "RUNNERS="+testenv.NodeModules(a.t, need))
	case "sandbox":
		if sandbox, why := proc.Available(); sandbox == proc.NoSandbox {
			testenv.Missing(a.t, "a sandbox: "+why)
		}
	default:
		testenv.Tool(a.t, need)
	}
}

func (a *arena) unpack(p project) {
	moves, err := os.ReadFile("testdata/gauntlet/moves.sh")
	if err != nil {
		a.t.Fatal(err)
	}
	for layer := range strings.FieldsSeq(p.layers) {
		archive, err := txtar.ParseFile("testdata/gauntlet/projects/" + layer + ".txtar")
		if err != nil {
			a.t.Fatal(err)
		}
		for _, file := range archive.Files {
			if file.Name == "moves.sh" {
				moves = append(moves, file.Data...)
			} else {
				a.write(file.Name, string(file.Data))
			}
		}
	}
	a.write("moves.sh", string(moves)+"OWN=$(only sub)\n")
}

func (a *arena) write(name, content string) {
	file := filepath.Join(a.dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644)); err != nil {
		a.t.Fatal(err)
	}
}

func (a *arena) shell(script string) (string, error) {
	cmd := exec.CommandContext(a.t.Context(), "sh", "-c", ". \"$ARENA/moves.sh\"\n"+script)
	cmd.Dir, cmd.Env = filepath.Join(a.dir, "repo"), a.env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (a *arena) must(what, script string) {
	a.t.Helper()
	if output, err := a.shell("set -x\n" + script); err != nil {
		a.t.Fatalf("did not %s: %v\n%s", what, err, output)
	}
}

// outcomes returns how the tasks stand, as a trial's want has it, the number that are done, and the ref of the last rejected work.
func (a *arena) outcomes() (all string, done int, kept string) {
	output, err := a.shell("bridle task list --json 2>/dev/null")
	var entries []engine.Entry
	if err = cmp.Or(err, json.Unmarshal([]byte(output), &entries)); err != nil {
		a.t.Fatalf("list tasks: %v\n%s", err, output)
	}
	var words []string
	for _, entry := range entries {
		kept = cmp.Or(entry.Kept, kept)
		if words = append(words, cmp.Or(string(entry.Level), string(entry.Status))); entry.Status == task.Done {
			done++
		}
	}
	return strings.Join(words, " "), done, kept
}
