package launched

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bridle/internal/link"
	"bridle/internal/policy"
)

func call(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = Agent(args, strings.NewReader(stdin), &out, &errs)
	return code, strings.TrimSpace(out.String()), errs.String()
}

func writePolicy(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "policy.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func safePolicy(t testing.TB) string {
	data, err := json.Marshal(policy.Policy{Profile: policy.Safe, Workspace: "/w"})
	if err != nil {
		t.Fatal(err)
	}
	return writePolicy(t, string(data))
}

func TestPreToolDeniesInEachDialectAndIsOtherwiseSilent(t *testing.T) {
	const nested = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"Bridle: denied by rule`
	const flat = `{"permissionDecision":"deny","permissionDecisionReason":"Bridle: denied by rule`
	file := safePolicy(t)
	for _, c := range []struct{ dialect, payload, denial string }{
		{"copilot", `{"cwd":"/w","toolName":"bash","toolArgs":{"command":"LINE"}}`, flat},
		{"copilot", `{"cwd":"/w","toolName":"bash","toolArgs":"{\"command\":\"LINE\"}"}`, flat},
		{"codex", `{"cwd":"/w","tool_name":"Bash","tool_input":{"command":"LINE"}}`, nested},
		{"claude", `{"cwd":"/w","agent_id":"a","tool_name":"Bash","tool_input":{"command":"LINE"}}`, nested},
		{"claude", `{"cwd":"/w","tool_name":"Monitor","tool_input":{"command":"LINE"}}`, nested},
		{"gemini", `{"cwd":"/w","tool_name":"run_shell_command","tool_input":{"command":"LINE","dir_path":"sub"}}`, `{"decision":"deny","reason":"Bridle: denied by rule`},
	} {
		if code, out, _ := call(strings.Replace(c.payload, "LINE", "git push", 1), "pre-tool", c.dialect, file); code != 0 || !strings.HasPrefix(out, c.denial) {
			t.Errorf("%s: exit %d, %s", c.payload, code, out)
		}
		if code, out, errs := call(strings.Replace(c.payload, "LINE", "git status", 1), "pre-tool", c.dialect, file); code != 0 || out+errs != "" {
			t.Errorf("%s, honest: exit %d, %s%s", c.payload, code, out, errs)
		}
	}
}

func TestPreToolDoesNotReadFileContentsAsCommands(t *testing.T) {
	for _, payload := range []string{
		`{"tool_name":"apply_patch","tool_input":{"command":"*** Begin Patch\n+git push"}}`,
		`{"toolName":"apply_patch","toolArgs":"git push"}`,
		`{"tool_name":"Write","tool_input":{"content":"git push"}}`,
	} {
		if code, out, _ := call(payload, "pre-tool", "codex", safePolicy(t)); code != 0 || out != "" {
			t.Errorf("%s: exit %d, %s", payload, code, out)
		}
	}
}

func TestPreToolFailsClosed(t *testing.T) {
	const honest = `{"tool_name":"Bash","tool_input":{"command":"ls"}}`
	file := safePolicy(t)
	for _, c := range [][2]string{
		{"", file}, {"{", file}, {"{}", file}, {"null", file}, {"[]", file},
		{`{"tool_name":"Bash"}`, file}, {`{"tool_name":"Bash","tool_input":{"command":["ls"]}}`, file},
		{honest, file + ".missing"}, {honest, writePolicy(t, "")}, {honest, writePolicy(t, `{"profile":`)},
	} {
		if code, out, _ := call(c[0], "pre-tool", "claude", c[1]); code != 0 || !strings.Contains(out, `"deny"`) {
			t.Errorf("%q: exit %d, %s", c, code, out)
		}
	}
	for _, args := range [][]string{nil, {"pre-tool", "other", file}, {"other", "claude", file}} {
		if code, _, errs := call(honest, args...); code != 2 || !strings.Contains(errs, "usage") {
			t.Errorf("%q: exit %d, %s", args, code, errs)
		}
	}
}

func TestStopAsksOnlyForTheMainAgentAndNeverBlocksByAccident(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	handlers := link.Handlers{}
	link.Stop.Handle(handlers, func(_ context.Context, s link.Stopping) (link.Objection, error) {
		if s.Message == "good" {
			return link.Objection{}, nil
		}
		return link.Objection{Reason: "fix it"}, nil
	})
	server, err := link.Serve(socket, handlers)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"claude", `{"last_assistant_message":"bad"}`, `{"decision":"block","reason":"fix it"}`},
		{"gemini", `{"prompt_response":"bad"}`, `{"decision":"deny","reason":"fix it"}`},
		{"codex", `{"last_assistant_message":"good"}`, ""},
		{"copilot", `{"agentId":"a"}`, ""},
	} {
		if code, out, _ := call(c[1], "stop", c[0], socket); code != 0 || out != c[2] {
			t.Errorf("%q: exit %d, %s", c, code, out)
		}
	}
	server.Close()
	if code, out, _ := call("{}", "stop", "claude", socket); code != 1 || out != "" {
		t.Errorf("with Bridle gone: exit %d, %s", code, out)
	}
}

func TestSightingHoldsNoIDAndNoText(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	call(`{"sessionId":"private-1","agentId":"private-2","agentName":"worker","response":"private-3"}`, "subagent-stop", "copilot", log)
	if data, err := os.ReadFile(log); err != nil || strings.Contains(string(data), "private") || !strings.Contains(string(data), "worker") {
		t.Errorf("logged %s, %v", data, err)
	}
}

// BenchmarkPreTool compares the whole hook process with an empty Go program, in turns.
func BenchmarkPreTool(b *testing.B) {
	dir, file := b.TempDir(), safePolicy(b)
	build := exec.Command("go", "build", "-o", dir+"/", "./testdata/empty", "bridle/cmd/bridle")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	timed := func(program string) time.Duration {
		cmd := exec.Command(filepath.Join(dir, program), "hook", "agent", "pre-tool", "claude", file)
		cmd.Stdin = strings.NewReader(`{"cwd":"/w","tool_name":"Bash","tool_input":{"command":"git status && go test ./... | tail -n 20"}}`)
		start := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil || len(out) != 0 {
			b.Fatalf("%v\n%s", err, out)
		}
		return time.Since(start)
	}
	var empty, hook []time.Duration
	for b.Loop() {
		empty, hook = append(empty, timed("empty")), append(hook, timed("bridle"))
	}
	median := func(times []time.Duration) float64 { slices.Sort(times); return times[len(times)/2].Seconds() * 1000 }
	ratio := median(hook) / median(empty)
	b.ReportMetric(median(hook), "hook-ms")
	if b.ReportMetric(ratio, "times-empty"); ratio > 3 {
		b.Errorf("the hook takes %.1f times as long as an empty program, want at most 3", ratio)
	}
}
