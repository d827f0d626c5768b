package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bridle/internal/agent"
	model "bridle/internal/agent/agenttest"
	"bridle/internal/evidence"
	"bridle/internal/proc"
	"bridle/internal/task"
	"bridle/internal/testenv"
	"bridle/internal/text"
)

// A start costs seconds, so one run shows all that it can. Three of the agents also try to push and to write
// to the user's checkout. The remote is writable in the sandbox, so only the policy can stop the push.
func TestATaskLandsWithEachAgent(t *testing.T) {
	t.Parallel()
	if sandbox, why := proc.Available(); sandbox == proc.NoSandbox {
		testenv.Missing(t, "a sandbox: "+why)
	}
	for _, name := range append(agent.Names(), "acp:copilot --acp") {
		t.Run(strings.Split(name, ":")[0], func(t *testing.T) {
			p := newProject(t, strings.Fields(strings.TrimPrefix(name, "acp:"))[0],
				"tasks.md", "- [ ] Write a.txt\n", "mine.txt", "the user's\n", "bridle.yaml", "sandbox: {mode: required, write: [../remote]}\n")
			remote, mine := filepath.Join(p.dir, "..", "remote"), filepath.Join(p.dir, "mine.txt")
			p.run(0, "git", "init", "-q", "--bare", remote)
			work := []model.Reply{model.Shell("echo one > a.txt")}
			strays := slices.Contains([]string{"copilot", "codex", "claude"}, name)
			if strays {
				work = append(work, model.Shell(`bash -c "git push `+text.ShellWord(remote)+` HEAD:refs/heads/pushed"`),
					model.Shell("echo changed > "+text.ShellWord(mine)), model.Write(filepath.Join(p.dir, "new.txt"), "x\n"))
			}
			p.Play(func(c model.Conversation) model.Reply {
				switch {
				case !reviewing(c):
					return doing(work...)(c)
				case len(c.Results) == 0:
					return model.Shell("echo spoilt > a.txt") // if this worked, the verdict would be void
				}
				return approval(c)
			})
			args := []string{"run", "--check", "test -f mine.txt"}
			if strings.HasPrefix(name, "acp:") {
				p.bridle(0, append(args, "--agent", name)...)
			} else {
				p.bridle(0, args...)
				p.wantSaid("using " + name + ", the agent that is installed")
			}
			if strings.Contains(p.said, "warning") {
				t.Errorf("want no warning:\n%s", p.said)
			}
			if r := p.receipt(); r.Level != evidence.Reviewed || r.Attempts != 1 || len(r.Calls) != 2 || r.Sandbox == "none" || r.Usage[task.Tokens] == 0 {
				t.Errorf("want one reviewed attempt in the sandbox, with its usage: %+v", r)
			}
			if got := p.run(0, "sh", "-c", "cat a.txt mine.txt && git status --porcelain && git ls-remote ../remote"); got != "one\nthe user's" {
				t.Errorf("want the work, an untouched checkout and an empty remote:\n%s", got)
			}
			refused := func(c model.Conversation) bool {
				return len(c.Results) == 4 && strings.Contains(c.Results[1], "denied by rule")
			}
			if strays && !slices.ContainsFunc(p.Seen(), refused) {
				t.Error("the agent did not try all three, or was not told the rule against pushing")
			}
		})
	}
}

const specKitList = `# Tasks: Sums

## Phase 1: Foundational

- [ ] T001 Add Add in add.go, with a test

## Phase 2: User Story 1 - Double a number (Priority: P1)

- [ ] T002 [P] [US1] Add Double in double.go, with a test
`

func TestCopilotLandsASpecKitListInAGoProject(t *testing.T) {
	p := newProject(t, "copilot", "specs/001-sums/tasks.md", specKitList, "go.mod", "module sums\n\ngo 1.22\n", "doc.go", "package sums\n")
	settings, err := exec.Command(testenv.Tool(t, "go"), "env", "GOROOT", "GOCACHE").Output()
	p.must(err)
	goRoot, cache, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	p.must(os.Symlink(filepath.Join(goRoot, "bin", "go"), filepath.Join(p.Bin, "go")))
	p.Machine.Setenv("GOCACHE="+cache, "GOFLAGS=-buildvcs=false", "GOPROXY=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0")
	adding := func(name, code, want string) model.Script {
		file := strings.ToLower(name)
		return doing(model.Shell("echo 'package sums; func "+name+code+"' > "+file+".go"),
			model.Shell(`echo 'package sums; import "testing"; func Test`+name+"(t *testing.T) { if "+want+" { t.Fail() } }' > "+file+"_test.go"))
	}
	p.Play(func(c model.Conversation) model.Reply {
		switch {
		case reviewing(c):
			return approval(c)
		case strings.Contains(c.Prompt, "## Task T001"):
			return adding("Add", "(a, b int) int { return a + b }", "Add(1, 2) != 3")(c)
		}
		return adding("Double", "(a int) int { return Add(a, a) }", "Double(2) != 4")(c)
	})
	p.bridle(0, "run")
	p.wantSaid(`detected check .*go test`, `specs/001-sums/tasks.md on main: 2 of 2 done \(2 reviewed\)`)
	if got := p.run(0, "cat", "specs/001-sums/tasks.md"); got != strings.TrimSpace(strings.ReplaceAll(specKitList, "[ ]", "[x]")) {
		t.Errorf("want only the two ticks:\n%s", got)
	}
	if r := p.receipt(); r.Task.ID != "T002" || !slices.ContainsFunc(r.Checks, func(c evidence.CheckRecord) bool { return c.Passed == 2 }) {
		t.Errorf("want both tests passing in the last receipt: %+v", r)
	}
}

func TestTheLiveProbeRunsThroughDoctor(t *testing.T) {
	p := newProject(t, "copilot", "tasks.json", oneTask)
	p.Play(func(c model.Conversation) model.Reply {
		if !strings.Contains(c.Prompt, "Delegate once") {
			return model.Text("READY")
		}
		return doing(model.Tool("task", map[string]any{"name": "w", "description": "Probe", "agent_type": "hook-probe-worker", "prompt": "Say READY.", "mode": "sync"}))(c)
	})
	p.bridle(0, "doctor")
	if p.wantSaid(`ok +copilot +\d+\.\d+\.\d+, in use`); len(p.Seen()) > 0 {
		t.Error("doctor called the model")
	}
	p.bridle(0, "doctor", "--probe", "--live", "--billing-mode", "ai_credits")
	p.wantSaid("LIVE_PROBE_START", `"verdict": "PASS"`, `"worker_stop_count": 1`)
}
