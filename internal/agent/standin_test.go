package agent_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/agent"
	"bridle/internal/fault"
	"bridle/internal/task"
	"bridle/internal/text"
)

// These tests need no agent CLI: a script stands in for one that misbehaves.

// standIn returns an environment whose only agent is the script.
func standIn(t testing.TB, name, script string) []string {
	bin := t.TempDir()
	writeFile(t, filepath.Join(bin, name), "#!/bin/sh\nPATH=/usr/bin:/bin\n"+script+"\n")
	if err := os.Symlink("/bin/sh", filepath.Join(bin, "sh")); err != nil {
		t.Fatal(err)
	}
	return []string{"PATH=" + bin, "HOME=" + t.TempDir()}
}

func plainRequest(t testing.TB, env []string) agent.Request {
	return agent.Request{Prompt: "the prompt", Env: env, Dir: t.TempDir(), Scratch: t.TempDir(), Private: t.TempDir(), Timeout: time.Minute}
}

func runNamed(t testing.TB, name string, request agent.Request) (agent.Outcome, error) {
	t.Helper()
	a, err := agent.Lookup(name, request.Env)
	if err != nil {
		t.Fatal(err)
	}
	return a.Run(t.Context(), request)
}

func TestCommandEndsByItsExitStatusAlone(t *testing.T) {
	for script, want := range map[string]agent.Outcome{
		"cat": {Ending: agent.Finished, Message: "the prompt"},
		"printf '429 rate limit'; echo 401 unauthorized >&2": {Ending: agent.Finished, Message: "429 rate limit"},
		"echo quota exceeded >&2; exit 3":                    {Ending: agent.Crashed, ExitCode: 3, Detail: "exit 3: quota exceeded"},
		"kill -9 $$":                                         {Ending: agent.Crashed, ExitCode: 137, Detail: "exit 137"},
		"no-such-program 2>/dev/null":                        {Ending: agent.Unusable, ExitCode: 127, Detail: "exit 127"},
		"/dev/null 2>/dev/null":                              {Ending: agent.Unusable, ExitCode: 126, Detail: "exit 126"},
	} {
		out, err := agent.Command(script).Run(t.Context(), plainRequest(t, nil))
		got := agent.Outcome{Ending: out.Ending, Message: out.Message, ExitCode: out.ExitCode, Detail: out.Detail}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", script, err, diff)
		}
		if unusable := want.Ending == agent.Unusable; unusable != (out.Cure != "") || unusable != (out.Usage[task.Prompts] == 0) {
			t.Errorf("%s: cure %q, usage %v", script, out.Cure, out.Usage)
		}
	}
}

func TestCommandKeepsTheEndOfALongMessage(t *testing.T) {
	out, err := agent.Command("head -c 5000000 /dev/zero; echo verdict").Run(t.Context(), plainRequest(t, nil))
	if err != nil || len(out.Message) > 1<<20 || !strings.HasSuffix(out.Message, "verdict\n") {
		t.Errorf("kept %d bytes, %v", len(out.Message), err)
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestEveryKindOfAgentCanBeStopped(t *testing.T) {
	env := standIn(t, "codex", "echo started; exec sleep 60")
	agents := []agent.Agent{agent.Command("codex")}
	for _, name := range []string{"codex", "acp:codex"} {
		a, err := agent.Lookup(name, env)
		if err != nil {
			t.Fatal(err)
		}
		agents = append(agents, a)
	}
	for _, a := range agents {
		request := plainRequest(t, env)
		request.Timeout = 100 * time.Millisecond
		if out, err := a.Run(t.Context(), request); err != nil || out.Ending != agent.Hung {
			t.Errorf("%s at its timeout: %+v, %v", a.Name(), out, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		request.Timeout, request.Transcript = 0, onWrite(cancel)
		if out, err := a.Run(ctx, request); err != nil || out.Ending != agent.Cancelled {
			t.Errorf("%s, cancelled: %+v, %v", a.Name(), out, err)
		}
	}
}

func TestNoCLIFinishesWithoutSayingSo(t *testing.T) {
	for script, want := range map[string]agent.Ending{
		"exit 0": agent.Crashed,
		`printf 'Done!\n{"type":\n[1]\n{"type":7}\n\377'`: agent.Crashed,
		"kill -9 $$": agent.Crashed,
		"echo \"error: unknown option '--x'\" >&2; exit 2":  agent.Unusable,
		"echo 'Error: No authentication found' >&2; exit 1": agent.Unauthenticated,
	} {
		for _, name := range append(agent.Names(), "acp:other") {
			env := standIn(t, strings.TrimPrefix(name, "acp:"), script)
			if out, err := runNamed(t, name, plainRequest(t, env)); err != nil || out.Ending != want || out.Detail == "" {
				t.Errorf("%s as %s: %+v, %v; want %s", script, name, out, err, want)
			}
		}
	}
}

func TestCopilotGetsItsBillingFlagAndOneToken(t *testing.T) {
	env := standIn(t, "copilot", `echo "$* $GH_TOKEN/$GITHUB_TOKEN."`)
	transcript := text.NewBuffer(4096, 0)
	request := plainRequest(t, append(env, "COPILOT_BILLING_MODE=ai_credits", "COPILOT_MAX_AI_CREDITS=45"))
	request.UserEnv, request.Transcript = []string{"GH_TOKEN=first", "GITHUB_TOKEN=second"}, transcript
	if _, err := runNamed(t, "copilot", request); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"--max-ai-credits=45", "--secret-env-vars=GH_TOKEN", "first/."} {
		if !slices.Contains(strings.Fields(transcript.String()), want) {
			t.Errorf("%s is not in %s", want, transcript)
		}
	}
}

func TestRefusalsComeBeforeLaunch(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*agent.Request)
		want  fault.Kind
	}{
		"copilot":  {func(r *agent.Request) { r.Env = append(r.Env, "COPILOT_BILLING_MODE=") }, fault.Refused},
		"codex":    {func(r *agent.Request) { r.Session = "latest" }, fault.BadInput},
		"opencode": {func(r *agent.Request) { r.Env = append(r.Env, `OPENCODE_CONFIG_CONTENT={"plugin": 1}`) }, fault.BadInput},
		"gemini": {func(r *agent.Request) {
			r.Self, r.Env = "bridle", append(r.Env, "GEMINI_CLI_HOME="+r.Scratch)
			writeFile(t, filepath.Join(r.Scratch, ".gemini/settings.json"), "{")
		}, fault.BadInput},
	} {
		request := plainRequest(t, standIn(t, name, "touch launched"))
		c.spoil(&request)
		_, err := runNamed(t, name, request)
		if left, _ := os.ReadDir(request.Dir); fault.KindOf(err) != c.want || len(left) != 0 {
			t.Errorf("%s: %v, and left %v", name, err, left)
		}
	}
}

func TestLookupAndDiagnoseNameTheWayOut(t *testing.T) {
	env := standIn(t, "claude", `echo "1.0.3 (Claude Code) --print --model"`)
	if got := agent.Installed(env); !slices.Equal(got, []string{"claude"}) {
		t.Errorf("installed: %v", got)
	}
	for name, want := range map[string]fault.Kind{"clod": fault.BadInput, "acp: ": fault.BadInput, "codex": fault.Refused, "acp:other --acp": fault.Refused} {
		if _, err := agent.Lookup(name, env); fault.KindOf(err) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	if d := agent.Diagnose(t.Context(), "codex", env); d.Path != "" || !strings.Contains(d.Cure, "npm install -g @openai/codex") {
		t.Errorf("missing: %+v", d)
	}
	d := agent.Diagnose(t.Context(), "claude", env)
	if d.Version != "1.0.3" || !slices.Contains(d.MissingFlags, "--settings") || slices.Contains(d.MissingFlags, "--model") || d.Cure == "" {
		t.Errorf("old: %+v", d)
	}
}

// BenchmarkFlood reads 100 MB of events and a final message of 5 MB on one line. Its figure is the
// peak of the whole process, so run it with no tests.
func BenchmarkFlood(b *testing.B) {
	const chunk = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"%s"}}}}\n`
	const handshake = `for result in '{"protocolVersion":1}' '{"sessionId":"s"}'; do read -r _; printf '{"jsonrpc":"2.0","id":%d,"result":%s}\n' $((id+=1)) "$result"; done; read -r _`
	for name, c := range map[string]struct{ before, line, after string }{
		"claude":    {":", `{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n`, `{"type":"result"}`},
		"acp:other": {handshake, chunk, `{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}`},
	} {
		b.Run(strings.TrimSuffix(name, ":other"), func(b *testing.B) {
			env := standIn(b, strings.TrimPrefix(name, "acp:"), c.before+`
				line() { printf '`+c.line+`' "$(head -c "$1" /dev/zero | tr '\0' x)$2"; }
				yes "$(line 1000)" | head -n 100000; line 5000000 END; echo '`+c.after+`'`)
			b.SetBytes(105e6)
			for b.Loop() {
				request := plainRequest(b, env)
				request.Transcript, request.OnEvent = text.NewBuffer(1<<20, 1<<20), func(agent.Event) {}
				if out, err := runNamed(b, name, request); err != nil || out.Ending != agent.Finished || !strings.HasSuffix(out.Message, "END") {
					b.Fatal(out.Ending, out.Detail, err)
				}
			}
			peak := peakResidentMB(b)
			if b.ReportMetric(peak, "peak-MB"); peak > 60 {
				b.Errorf("%.0f MB resident, want at most 60", peak)
			}
		})
	}
}

func peakResidentMB(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	if runtime.GOOS == "darwin" {
		return float64(usage.Maxrss) / 1e6
	}
	return float64(usage.Maxrss) * 1024 / 1e6
}
