package agents

import (
	"regexp"
	"testing"

	model "bridle/internal/agent/agenttest"
	"bridle/internal/evidence"
)

// wantResults requires what the model was told after each tool call.
func (p *project) wantResults(patterns ...string) {
	p.Helper()
	results := p.lastRequest().Results
	if len(results) != len(patterns) {
		p.Fatalf("%d tool results, want %d: %q\n%s", len(results), len(patterns), results, p.said)
	}
	for i, pattern := range patterns {
		if !regexp.MustCompile("(?s)" + pattern).MatchString(results[i]) {
			p.Errorf("result %d does not match %q: %s", i+1, pattern, results[i])
		}
	}
}

func served(tool string) model.Reply { return model.Served("bridle", tool, map[string]any{}) }

func TestEachAgentCompletesATaskThroughTheMCPServer(t *testing.T) {
	t.Parallel()
	// Each is set up as docs/mcp.md says, and started by a user who has allowed its tools.
	for name, session := range map[string]string{
		"claude":   `claude mcp add bridle -- bridle mcp && claude -p --permission-mode dontAsk --allowedTools 'Bash,mcp__bridle'`,
		"codex":    `codex mcp add bridle -- bridle mcp && codex exec -s danger-full-access -c mcp_servers.bridle.required=true -c 'mcp_servers.bridle.default_tools_approval_mode="approve"' -`,
		"copilot":  `copilot mcp add bridle -- bridle mcp && copilot --allow-all-tools`,
		"gemini":   `export GEMINI_CLI_TRUST_WORKSPACE=true; gemini mcp add --scope user bridle bridle mcp </dev/null && gemini --approval-mode yolo`,
		"opencode": `opencode run`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, name, "tasks.json", oneTask, "bridle.yaml", "tasks: tasks.json\n",
				"opencode.json", `{"$schema": "https://opencode.ai/config.json", "mcp": {"bridle": {"type": "local", "command": ["bridle", "mcp"]}}}`)
			p.Play(doing(served("start"), model.Shell("touch b.txt"), served("done"), model.Shell("mv b.txt a.txt"), served("done"), served("status")))
			p.run(0, "sh", "-c", "echo Do the next task. | { "+session+"; }")
			p.wantResults("Write a.txt", "", "T1 is not done.*task check exited 1", "", `T1 landed as \w{8} \(proven\)`, `1 landed \(1 proven\); nothing is left`)
			if files := p.run(0, "git", "show", "--format=", "--name-only"); files != "a.txt\ntasks.json" || p.receipt().Level != evidence.Proven {
				t.Errorf("the commit holds %q, and is %s", files, p.receipt().Level)
			}
		})
	}
}

func TestALaunchedAgentsMCPServerAsksItsRun(t *testing.T) {
	p := newProject(t, "codex", "tasks.json", oneTask, "bridle.yaml", "tasks: tasks.json\nroles: {implementer: {mcp: {bridle: bridle mcp}}}\n")
	p.Play(doing(served("show"), model.Shell("touch b.txt"), served("done"), model.Shell("mv b.txt a.txt"), served("done"), served("status")))
	p.bridle(0, "run", "--agent", "codex")
	p.wantResults("T1.*running", "", "would be rejected.*task check exited 1", "", "not a pass, and nothing has landed", "0 landed, 1 running; a run is at work")
	if level := p.receipt().Level; level != evidence.Proven {
		t.Errorf("the task is %s", level)
	}
}
