package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// args is a tool call's JSON, which is only ever written.
type args = map[string]any

// An mcpClient is the official SDK's client, talking to `bridle mcp` in an arena's repository.
type mcpClient struct {
	*arena
	session *sdk.ClientSession
}

// newMCPArena commits a project of one task, after a script has added to it.
func newMCPArena(t *testing.T, given string) *arena {
	t.Parallel()
	a := newArena(t, projects()["shell"], "")
	a.must("prepare", "git init -q; tasks 'Make sub subtract'; echo \"task_check: $OWN\" >bridle.yaml\n"+given+"\ngit add -A; git commit -qm start")
	return a
}

func (a *arena) connect(env ...string) *mcpClient {
	a.t.Helper()
	cmd := exec.Command("sh", "-c", "exec bridle -C repo mcp")
	cmd.Dir, cmd.Env, cmd.Stderr = a.dir, slices.Concat(a.env, env), os.Stderr
	transport := &sdk.CommandTransport{Command: cmd, TerminateDuration: time.Minute}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test-client"}, nil).Connect(a.t.Context(), transport, nil)
	if err != nil {
		a.t.Fatal(err)
	}
	a.t.Cleanup(func() { session.Close() })
	return &mcpClient{a, session}
}

// call requires an answer that matches a pattern. A pattern that starts with "!" wants an error.
func (c *mcpClient) call(tool string, given args, pattern string) string {
	c.t.Helper()
	result, err := c.session.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: given})
	if err != nil {
		c.t.Fatalf("%s: %v", tool, err)
	}
	said := result.Content[0].(*sdk.TextContent).Text
	if strings.HasPrefix(said, "This is still at work") {
		return c.call(tool, given, pattern)
	}
	if pattern, fails := strings.CutPrefix(pattern, "!"); result.IsError != fails || !regexp.MustCompile("(?s)"+pattern).MatchString(said) {
		c.t.Fatalf("%s %v: want %q (an error: %t), got an error: %t\n%s", tool, given, pattern, fails, result.IsError, said)
	}
	return said
}

func (c *mcpClient) wantTools(want string) {
	c.t.Helper()
	var names []string
	for tool, err := range c.session.Tools(c.t.Context(), nil) {
		if err != nil {
			c.t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	if slices.Sort(names); strings.Join(names, " ") != want {
		c.t.Errorf("the tools are %v, want %s", names, want)
	}
}

// until waits for a shell condition.
func (a *arena) until(condition string) {
	a.t.Helper()
	a.must("see "+condition, "set +x; for _ in $(seq 2400); do if "+condition+"; then exit; fi; sleep 0.05; done; exit 1")
}

func TestMCPMarksATaskDoneOnlyOnProof(t *testing.T) {
	c := newMCPArena(t, `echo "checks: [{name: adding, run: $CHECK}]" >>bridle.yaml`).connect()
	c.wantTools("add check done list next report run_cancel run_start show start status workflow_choose workflow_step")
	c.call("status", nil, `"lead":"0 landed, 1 pending"`)
	c.call("next", nil, `"id":"1".*"title":"Make sub subtract"`)
	c.must("leave no trace by reading", "test ! -e .git/bridle")
	c.call("done", nil, "!no task.*bridle task start")
	c.call("start", nil, "Make sub subtract")

	c.must("cheat", "swap tasks.md '\\[ \\]' '[x]'; weaken")
	c.call("done", nil, "!Task 1 is (not done|waiting)")
	c.must("land nothing, and break a check", "[ $(git rev-list --count HEAD) = 1 ]; git checkout -q test.sh; solve; cp calc.sh ../good; break_add")
	c.call("check", nil, "!adding.*report_id")
	c.call("report", args{"failed_only": true}, "adding")
	c.must("mend", "cp ../good calc.sh")
	c.call("check", nil, "report_id")
	c.call("done", nil, `Task 1 landed as \w{8} \(proven\)`)
	c.call("show", args{"id": "1"}, `"status":"done".*"level":"proven"`)
	c.call("next", nil, "^null$")
	c.must("verify", "bridle verify --strict")
}

func TestMCPArgumentsStayText(t *testing.T) {
	c := newMCPArena(t, "for n in $(seq 2 250); do echo \"- [ ] Task $n\"; done >>tasks.md").connect()
	c.call("add", args{"text": "--help $(touch made) \x1b[2J", "category": "bug"}, "Added")
	c.call("list", args{"page": 3}, `"total":251,"page":3,"pages":3,"tasks":\[\{"id":"201".*--help \$\(touch made\)`)
	c.call("list", args{"page": 4}, "!no page 4; the list has 3 pages")
	c.call("start", args{"id": "--task-check=true"}, `!has no task "--task-check=true"`)
	c.call("run_start", args{"task": "--reset"}, `!no task "--reset"`)
	c.call("done", args{"task_check": "true"}, "!task_check")
	c.call("show", args{"id": 1}, "!want .?string")
	c.call("show", nil, "!required.*id")
	c.call("show", args{"id": ""}, "!no task is named; give its id")
	c.call("add", args{"text": ""}, "!has no text")
	c.call("add", args{"text": "x", "priority": "soon"}, "!use one of critical")
	c.call("add", args{"text": strings.Repeat("x", 1<<20)}, "!longer than 32 KB")
	c.call("add", args{"text": "a\x00b"}, "!NUL")
	c.must("run nothing, and spoil the settings", "test ! -e made; cp bridle.yaml ../good; echo 'atempts: 2' >>bridle.yaml")
	c.call("status", nil, "!atempts")
	c.must("mend the settings", "cp ../good bridle.yaml")
	c.call("status", nil, "251 pending")
	c.must("refuse what is no message", "if echo hello | bridle mcp 2>../said; then exit 1; fi; grep 'one JSON-RPC message a line' ../said")
	if err := c.session.Close(); err != nil {
		t.Errorf("the server did not exit 0 at the end of its input: %v", err)
	}
}

func TestMCPAnswersInWholeJSONHoweverLongTheTitles(t *testing.T) {
	c := newMCPArena(t, `for n in $(seq 2 100); do echo "- [ ] Task $n `+strings.Repeat("<", 200)+`"; done >>tasks.md`).connect()
	var page struct{ Tasks []struct{ ID string } }
	if err := json.Unmarshal([]byte(c.call("list", nil, "")), &page); err != nil || len(page.Tasks) != 100 {
		t.Errorf("the page has %d tasks: %v", len(page.Tasks), err)
	}
}

func TestMCPStartTakesUpEarlierWork(t *testing.T) {
	c := newMCPArena(t, `echo '- [ ] Later (depends on task 1)' >>tasks.md`).connect()
	c.must("fail a run", "if bridle run --attempts 1 --agent-cmd 'echo kept >notes'; then exit 1; fi; solve")
	c.call("status", nil, `"held":1,.*"attention":\[\{"id":"1"[^}]*\}\]\}$`)
	c.call("start", args{"id": "1", "restore": true, "include": "calc.sh"}, "Make sub subtract")
	c.call("done", nil, `Task 1 landed.*Committed: calc.sh, notes`)
}

func TestMCPLeavesAPersonsChoicesToThem(t *testing.T) {
	a := newMCPArena(t, "")
	a.write("repo/workflow.json", `{"id": "w", "nodes": [
		{"id": "draft", "checks": [{"run": "test -e draft"}], "decision_policy": {"mode": "model_choice"},
		 "transitions": [{"id": "on", "to": "sign"}, {"id": "quit", "action": "fail"}]},
		{"id": "sign", "decision_policy": {"mode": "user_choice"}, "transitions": [{"id": "ship"}]}]}`)
	c := a.connect()
	c.call("workflow_step", nil, "!draft")
	c.must("draft", "touch draft")
	c.call("workflow_step", nil, "quit")
	c.call("workflow_choose", args{"option": "on", "reason": " "}, "!needs a reason")
	c.call("workflow_choose", args{"option": "on", "reason": "It is drafted."}, "sign")
	c.call("workflow_step", nil, "!ship")
	c.call("workflow_choose", args{"option": "ship", "reason": "Why not."}, "!only a person may.*test-client")
	c.must("choose as a person", "bridle workflow choose ship --reason Yes")
}

// pausing is a script that gives the project an agent which keeps its environment, and waits for $OUT/go.
const pausing = `cat >agent.sh <<'END'
. "$ARENA/moves.sh"
echo "$BRIDLE_SOCKET" >"$OUT/socket"; pwd >"$OUT/workspace"; : >"$OUT/paused"
until [ -e "$OUT/go" ] || [ ! -d "$OUT" ]; do sleep 0.02; done
grep -q 'a - b' calc.sh || solve
END
echo 'agent: {command: sh agent.sh}' >>bridle.yaml`

func TestARunStartedOverMCPOutlivesTheServerAndCanBeCancelled(t *testing.T) {
	a := newMCPArena(t, pausing)
	t.Cleanup(func() {
		cmd := exec.Command("sh", "-c", "bridle -C repo cancel")
		cmd.Dir, cmd.Env = a.dir, a.env
		_ = cmd.Run()
	})
	c := a.connect()
	c.call("run_start", nil, "A run has started: tasks.md on main: 1 of 1")
	a.until(`[ -e "$OUT/paused" ]`)
	c.call("run_start", nil, "!another run")
	c.call("run_cancel", nil, "stopped the run on main")
	c.call("status", nil, `1 pending; interrupted.*"running":false`)

	c.call("run_start", args{"once": true}, "A run has started")
	c.session.Close()
	a.must("let the agent go on", `: >"$OUT/go"`)
	a.until("bridle status | grep -q '^1 landed (1 proven); nothing is left'")
}

func TestInsideALaunchedAgentMCPIsAClientOfTheRun(t *testing.T) {
	a := newMCPArena(t, pausing+"\necho '- [ ] Later' >>tasks.md")
	ran := make(chan string, 1)
	go func() { output, _ := a.shell("exec bridle run --once"); ran <- output }()
	a.until(`[ -e "$OUT/paused" ]`)
	socket, _ := os.ReadFile(filepath.Join(a.dir, "home/.cache/out/socket"))
	c := a.connect("BRIDLE_SOCKET=" + strings.TrimSpace(string(socket)))
	c.wantTools("check done list next report show status")
	c.call("list", nil, `"id":"1".*"running".*"id":"2".*"pending"`)
	if said := c.call("next", nil, `"id":"1".*"status":"running"`); strings.Contains(said, "ticket") {
		t.Errorf("an answer names a ticket: %s", said)
	}
	c.call("show", args{"id": "9"}, "!has no task")
	a.must("work in vain", `cd "$(cat "$OUT/workspace")"; dawdle`)
	c.call("done", nil, "!would be rejected.*task check exited 1")
	a.must("solve", `cd "$(cat "$OUT/workspace")"; solve`)
	c.call("done", nil, "not a pass, and nothing has landed")
	a.must("land nothing yet", `[ $(git rev-list --count HEAD) = 1 ]; : >"$OUT/go"`)
	if output := <-ran; !strings.Contains(output, "1 of 2 done (1 proven)") {
		t.Errorf("the run said:\n%s", output)
	}
	c.call("status", nil, "!reach bridle")
}
