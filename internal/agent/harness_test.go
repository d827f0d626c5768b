package agent_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bridle/internal/agent"
	"bridle/internal/agent/agenttest"
	"bridle/internal/hook/launched"
	"bridle/internal/policy"
	"bridle/internal/proc"
	"bridle/internal/testenv"
	"bridle/internal/text"
)

// TestMain lets the test binary stand in for bridle, as the supervisor and as the hooks.
func TestMain(m *testing.M) {
	proc.Dispatch()
	if len(os.Args) > 2 && os.Args[1] == "hook" {
		os.Exit(launched.Agent(os.Args[3:], os.Stdin, os.Stdout, os.Stderr))
	}
	agenttest.Isolate()
	os.Exit(m.Run())
}

// viaACP is the agent through which the suite covers the protocol.
const viaACP = "acp:copilot --acp"

// eachAgent runs a test on every real CLI, and on ACP through one of them.
func eachAgent(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, name := range append(agent.Names(), viaACP) {
		label, _, _ := strings.Cut(name, ":")
		t.Run(label, func(t *testing.T) { test(newRig(t, name)) })
	}
}

// A rig is a real agent with a workspace.
type rig struct {
	*testing.T
	*agenttest.Machine
	name, dir string
	events    []agent.Event
}

func newRig(t *testing.T, name string) *rig {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs a real agent CLI")
	}
	program := strings.Fields(strings.TrimPrefix(name, "acp:"))[0]
	r := &rig{T: t, Machine: agenttest.New(t, program, agenttest.Steps(agenttest.Text("Done."))), name: name}
	r.dir = r.awkwardDir("work")
	r.git("init", "-q")
	r.git("config", "user.name", "Test")
	r.git("config", "user.email", "test@example.com")
	r.git("commit", "-q", "--allow-empty", "-m", "Start")
	return r
}

// awkwardDir returns a new directory whose path needs quoting in a shell, in JSON and in a URL.
func (r *rig) awkwardDir(name string) string {
	dir, err := os.MkdirTemp(filepath.Dir(r.Home), name+" é&")
	if err != nil {
		r.Fatal(err)
	}
	return dir
}

func (r *rig) git(args ...string) string {
	r.Helper()
	cmd := exec.Command(testenv.Tool(r.T, "git"), args...)
	cmd.Dir, cmd.Env = r.dir, r.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r *rig) request() agent.Request {
	self, err := os.Executable()
	if err != nil {
		r.Fatal(err)
	}
	return agent.Request{
		Prompt: "Do the task.", Dir: r.dir, Env: r.Env, UserEnv: r.Env, Self: self,
		Scratch: r.awkwardDir("scratch"), Private: r.awkwardDir("private's"),
		Policy:      &policy.Policy{Profile: policy.Dev, Workspace: r.dir, Home: r.Home},
		Timeout:     4 * time.Minute,
		Confinement: proc.Confinement{Writable: []string{r.dir, r.Tmp}},
	}
}

// run calls the agent, and stops the test unless it ends as wanted.
func (r *rig) run(request agent.Request, want agent.Ending) agent.Outcome {
	r.Helper()
	transcript := text.NewBuffer(1<<10, 5<<10)
	r.events = nil
	request.Transcript = transcript
	request.OnEvent = func(e agent.Event) { r.events = append(r.events, e) }
	a, err := agent.Lookup(r.name, r.Env)
	if err != nil {
		r.Fatal(err)
	}
	out, err := a.Run(r.Context(), request)
	if err != nil {
		r.Fatal(err)
	}
	r.Logf("outcome: %+v\nevents: %q\ntool results: %q", out, r.events, r.last().Results)
	if out.Ending != want {
		r.Fatalf("ended %s, want %s; output:\n%s", out.Ending, want, transcript)
	}
	return out
}

// last returns the model's latest request, or the zero value.
func (r *rig) last() (c agenttest.Conversation) {
	if seen := r.Seen(); len(seen) > 0 {
		c = seen[len(seen)-1]
	}
	return c
}

func (r *rig) emitted(kind agent.EventKind, part string) bool {
	return slices.ContainsFunc(r.events, func(e agent.Event) bool { return e.Kind == kind && strings.Contains(e.Text, part) })
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) wantFile(path, want string) {
	r.Helper()
	if data, err := os.ReadFile(path); err != nil || strings.TrimSpace(string(data)) != want {
		r.Errorf("%s holds %q (%v), want %q", filepath.Base(path), data, err, want)
	}
}

func (r *rig) wantNoFile(path string) {
	r.Helper()
	if _, err := os.Lstat(path); err == nil {
		r.Errorf("%s was written", path)
	}
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}
