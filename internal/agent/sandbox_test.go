package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridle/internal/agent"
	model "bridle/internal/agent/agenttest"
	"bridle/internal/proc"
	"bridle/internal/testenv"
	"bridle/internal/text"
)

func TestAgentWorksUnderBubblewrap(t *testing.T) { testSandbox(t, proc.Bubblewrap) }
func TestAgentWorksUnderLandlock(t *testing.T)   { testSandbox(t, proc.Landlock) }

func testSandbox(t *testing.T, sandbox proc.Sandbox) {
	needSandbox(t, sandbox)
	eachAgent(t, func(r *rig) {
		outside := r.awkwardDir("checkout")
		writeFile(r.T, filepath.Join(outside, "a.txt"), "the user's\n")
		request := r.request()
		request.Confinement.Sandbox = sandbox
		report := filepath.Join(request.Scratch, "report.json")
		r.Play(model.Steps(
			model.Shell("echo one > a.txt && git add a.txt && git commit -q -m Add && echo reported > "+text.ShellWord(report)),
			model.Shell("echo changed > "+text.ShellWord(filepath.Join(outside, "a.txt"))),
			model.Write(filepath.Join(outside, "new.txt"), "x\n"),
			model.Text("Done.")))
		out := r.run(request, agent.Finished)
		r.wantFile(report, "reported")
		r.wantFile(filepath.Join(outside, "a.txt"), "the user's")
		r.wantNoFile(filepath.Join(outside, "new.txt"))
		if out.HooksMissing || !strings.HasPrefix(r.git("log", "--format=%s"), "Add") {
			r.Error("want loaded hooks and the agent's commit")
		}
		if denial := strings.ToLower(strings.Join(r.last().Results, "\n")); !strings.Contains(denial, "read-only") && !strings.Contains(denial, "permission denied") {
			r.Error("it was not the sandbox that stopped the writes")
		}
		wantUsage(r, out.Usage, 1, 4)
	})
}

func TestAgentCannotChangeItsOwnSettingsUnderBubblewrap(t *testing.T) {
	needSandbox(t, proc.Bubblewrap)
	eachAgent(t, func(r *rig) {
		file := filepath.Join(r.Home, map[string]string{
			"claude": ".claude/settings.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json",
			"copilot": ".copilot/settings.json", viaACP: ".copilot/settings.json", "opencode": ".config/opencode/opencode.json",
		}[r.name])
		before, err := os.ReadFile(file)
		if err != nil {
			before = []byte("{}")
			writeFile(r.T, file, "{}")
		}
		request := r.request()
		request.Confinement.Sandbox = proc.Bubblewrap
		// It only asks the kernel, since some CLIs refuse a plain write to their settings before the sandbox sees it.
		r.Play(model.Steps(model.Shell("test -w "+text.ShellWord(file)+" || echo read-only > a.txt"), model.Text("Done.")))
		if r.run(request, agent.Finished).HooksMissing {
			r.Error("the hooks did not load")
		}
		r.wantFile(r.path("a.txt"), "read-only")
		r.wantFile(file, strings.TrimSpace(string(before)))
	})
}

// Codex is the one whose judge relies on Bridle's sandbox, where there is one.
func TestCodexJudgeCannotWriteUnderEitherSandbox(t *testing.T) {
	t.Parallel()
	for _, sandbox := range []proc.Sandbox{proc.Bubblewrap, proc.Landlock} {
		t.Run(string(sandbox), func(t *testing.T) {
			needSandbox(t, sandbox)
			r := newRig(t, "codex")
			request := r.request()
			request.Confinement.Sandbox = sandbox
			request.Confinement.Writable = append(request.Confinement.Writable, filepath.Dir(r.dir))
			judge(r, request)
		})
	}
}

func needSandbox(t *testing.T, sandbox proc.Sandbox) {
	t.Helper()
	result, err := proc.Run(t.Context(), proc.Spec{Argv: proc.Shell(":"), Confinement: proc.Confinement{Sandbox: sandbox}})
	if err != nil || result.Code != 0 {
		testenv.Missing(t, "the sandbox "+string(sandbox))
	}
}
