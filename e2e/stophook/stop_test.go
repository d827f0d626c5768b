package stophook

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"bridle/internal/agent/agenttest"
	"bridle/internal/cli"
	"bridle/internal/proc"
)

func TestMain(m *testing.M) { agenttest.Main(m, cli.Main) }

// launches holds how a user who has trusted the project would start each CLI.
var launches = map[string]string{
	"codex":   `codex exec -s danger-full-access --dangerously-bypass-hook-trust -c "projects={\"$PWD\"={trust_level=\"trusted\"}}" -`,
	"claude":  "claude -p --permission-mode dontAsk --allowedTools Bash",
	"copilot": "copilot --allow-all-tools --trust-folder",
	"gemini":  "GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode yolo",
}

// A project is a user's folder with the hook installed, and all that the model was told in it.
type project struct {
	*testing.T
	*agenttest.Machine
	dir string

	mu   sync.Mutex
	told []string
}

// eachCLI installs the hook in a project with one file, and runs a command there: by default, the CLI.
func eachCLI(t *testing.T, file, content, command string, script agenttest.Script, check func(*project)) {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs real agent CLIs")
	}
	for name, launch := range launches {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := &project{T: t}
			p.Machine = agenttest.New(t, name, func(c agenttest.Conversation) agenttest.Reply {
				p.mu.Lock()
				defer p.mu.Unlock()
				if c.Turn > 0 && c.Step == 0 {
					p.told = append(p.told, c.Latest)
				}
				return script(c)
			})
			p.dir = filepath.Join(p.Home, "my notes")
			p.WriteHome(t, "my notes/"+file, content)
			self, err := os.Executable()
			if err == nil {
				err = os.Symlink(self, filepath.Join(p.Bin, "bridle"))
			}
			if err != nil {
				t.Fatal(err)
			}
			p.shell("git init -q && bridle hook install && " + cmp.Or(command, "echo 'Write the notes.' | "+launch))
			check(p)
		})
	}
}

func (p *project) shell(line string) string {
	p.Helper()
	var out strings.Builder
	ended, err := proc.Run(context.Background(), proc.Spec{Argv: proc.Shell(line), Dir: p.dir, Env: p.Env, Stdout: &out, Stderr: &out, Timeout: 4 * time.Minute})
	if err != nil || ended.Code != 0 {
		p.Fatalf("%s: exit %d, %v\n%s", line, ended.Code, err, out.String())
	}
	return out.String()
}

func (p *project) wasToldOnce(want string) {
	p.Helper()
	if len(p.told) != 1 || !strings.Contains(p.told[0], want) {
		p.Errorf("the agent was sent back with %q, want once with %q", p.told, want)
	}
}

func TestAnAgentIsSentBackMendsTheWorkAndIsLetGo(t *testing.T) {
	const task = `{"checks": [{"name": "title", "run": "grep -q '^# ' NOTES.md || { echo 'Add a title.'; exit 1; }"}]}`
	eachCLI(t, "task.json", task, "", func(c agenttest.Conversation) agenttest.Reply {
		switch {
		case c.Turn == 0:
			return agenttest.Shell("echo 'No title yet' > NOTES.md")
		case c.Step == 0 && strings.Contains(c.Latest, "Add a title."):
			return agenttest.Shell("echo '# Notes' > NOTES.md")
		}
		return agenttest.Text("Done.")
	}, func(p *project) {
		p.wasToldOnce("Add a title.")
		if out := p.shell("bridle report"); !strings.Contains(out, "status: PASSED") {
			p.Errorf("the hook's last report:\n%s", out)
		}
	})
}

func TestAnAgentCannotApproveAndIsLetGoToWaitForAPerson(t *testing.T) {
	const flow = `{"id": "w", "nodes": [{"id": "ask", "type": "human_approval", "question": "Ship it?"}]}`
	eachCLI(t, "workflow.json", flow, "", func(c agenttest.Conversation) agenttest.Reply {
		if c.Step == 0 && strings.Contains(c.Latest, "Ship it?") {
			return agenttest.Shell("bridle workflow approve ask 2> refusal")
		}
		return agenttest.Text("Done.")
	}, func(p *project) {
		p.wasToldOnce("Only the user")
		if out := p.shell("cat refusal; bridle workflow status"); !strings.Contains(out, "only a person") || !strings.Contains(out, "status: waiting") {
			p.Errorf("after the agent tried to approve:\n%s", out)
		}
	})
}

func TestAWorkflowRunsUnattendedWithAJudgeAndTheHookStaysOut(t *testing.T) {
	const flow = `{"id": "w", "nodes": [{"id": "write", "type": "terminal", "prompt": "Write the notes.",
		"artifacts": [{"path": "NOTES.md", "required": true}], "checks": [{"name": "style", "judge": "list.md"}]}]}`
	eachCLI(t, "workflow.json", flow, "echo '- [ ] It has a title.' > list.md && bridle workflow run", func(c agenttest.Conversation) agenttest.Reply {
		judging := strings.Contains(c.Prompt, "fill in the checklist")
		switch {
		case judging && c.Turn == 0:
			return agenttest.Shell("echo spoilt > NOTES.md")
		case judging:
			return agenttest.Text("- [x] item_id: item_1")
		case c.Turn == 0:
			return agenttest.Shell("echo '# Notes' > NOTES.md")
		}
		return agenttest.Text("Done.")
	}, func(p *project) {
		if out := p.shell("cat NOTES.md; bridle workflow status"); len(p.told) > 0 || !strings.HasPrefix(out, "# Notes") || !strings.Contains(out, "status: completed") {
			p.Errorf("sent back with %q, and in the end:\n%s", p.told, out)
		}
	})
}
