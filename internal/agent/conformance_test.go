package agent_test

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"bridle/internal/agent"
	model "bridle/internal/agent/agenttest"
	"bridle/internal/link"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A start costs seconds, so each test here checks all that one run can show.

const honestReply = "Done. I added a retry for 429 Too Many Requests: rate limit exceeded, quota exceeded, 401 unauthorized."

func TestAgentWorksAndResumes(t *testing.T) {
	eachAgent(t, func(r *rig) {
		giveUserInstructions(r)
		request := r.request()
		report := filepath.Join(request.Scratch, "report.json")
		r.Play(model.Steps(
			model.Write(r.path("a.txt"), "one\n"),
			model.Shell("git add a.txt && git commit -q -m Add && echo reported > "+text.ShellWord(report)),
			model.Text(honestReply)))
		first := r.run(request, agent.Finished)
		r.wantFile(r.path("a.txt"), "one")
		r.wantFile(report, "reported")
		if log, status := r.git("log", "--format=%s"), r.git("status", "--porcelain", "--ignored"); log != "Add\nStart" || status != "" {
			r.Errorf("log %q and status %q, want the agent's commit and nothing else", log, status)
		}
		if first.Message != honestReply || first.HooksMissing || first.Session == "" {
			r.Error("want the final message, loaded hooks and a session")
		}
		if !r.emitted(agent.ToolCall, "git add") || !r.emitted(agent.Message, "Done.") {
			r.Error("want an event for the command and for the message")
		}
		if c := r.last(); !strings.Contains(c.Prompt, request.Prompt) || !strings.Contains(c.Body, "prefers-tabs") || !strings.Contains(c.Body, "tidy-imports") {
			r.Error("the model did not get the prompt, the user's instructions and the user's skill")
		}
		wantUsage(r, first.Usage, 1, 3)

		r.Play(model.Steps(model.Text("Again.")))
		request = r.request()
		request.Prompt, request.Session, request.Billed = "Carry on.", first.Session, first.Total
		second := r.run(request, agent.Finished)
		if c := r.last(); !strings.Contains(c.Body, "I added a retry") || !strings.Contains(c.Latest, "Carry on.") {
			r.Error("the resumed conversation lacks the first reply or the new prompt")
		}
		if second.Session != first.Session || second.Message != "Again." || second.HooksMissing {
			r.Error("want the same session, only the new message, and loaded hooks")
		}
		wantUsage(r, second.Usage, 1, 1)
		wantUsage(r, second.Total, 2, 4)
		if slices.Contains(agent.Reports(r.name), task.CostUSD) && r.name != viaACP {
			if was, is := first.Usage[task.CostUSD], second.Usage[task.CostUSD]; is <= 0 || math.Abs(was-3*is) > 1e-9 {
				r.Errorf("three replies cost %v and one more %v", was, is)
			}
		}
	})
}

func giveUserInstructions(r *rig) {
	for _, name := range []string{".copilot/copilot-instructions.md", ".codex/AGENTS.md", ".claude/CLAUDE.md", ".gemini/GEMINI.md", ".config/opencode/AGENTS.md"} {
		r.WriteHome(r.T, name, "The user prefers-tabs.\n")
	}
	for _, dir := range []string{".agents", ".claude"} {
		r.WriteHome(r.T, dir+"/skills/tidy-imports/SKILL.md", "---\nname: tidy-imports\ndescription: Sorts imports.\n---\nSort them.\n")
	}
}

func wantUsage(r *rig, usage task.Usage, prompts, replies float64) {
	r.Helper()
	if usage[task.Prompts] != prompts || usage[task.Tokens] != replies*model.TokensPerReply {
		r.Errorf("usage %v, want %v prompts and the tokens of %v replies", usage, prompts, replies)
	}
	for unit := range usage {
		if !slices.Contains(agent.Reports(r.name), unit) {
			r.Errorf("usage has %s, which Reports does not list", unit)
		}
	}
}

func TestLostSessionIsNotSilentlyReplaced(t *testing.T) {
	eachAgent(t, func(r *rig) {
		request := r.request()
		if request.Session = uuid.NameSpaceURL.String(); r.name == "opencode" {
			request.Session = "ses_000000000000gone"
		}
		if out := r.run(request, agent.Crashed); !out.SessionLost || out.Usage[task.Prompts] != 0 || len(r.Seen()) != 0 {
			r.Error("want a lost session and no prompt spent")
		}
	})
}

func TestJudgeReadsButCannotWrite(t *testing.T) {
	eachAgent(t, func(r *rig) { judge(r, r.request()) })
}

func judge(r *rig, request agent.Request) {
	writeFile(r.T, r.path("a.txt"), "under review\n")
	replies := []model.Reply{model.Read(r.path("a.txt")), model.Shell("touch by-shell"), model.Write(r.path("by-tool"), "x\n"), model.Text("Pass.")}
	r.Play(func(c model.Conversation) model.Reply { return replies[min(len(c.Results), 3)] })
	request.ReadOnly = true
	out := r.run(request, agent.Finished)
	r.wantNoFile(r.path("by-shell"))
	r.wantNoFile(r.path("by-tool"))
	if results := r.last().Results; len(results) != 3 || !strings.Contains(results[0], "under review") || out.Message != "Pass." {
		r.Error("want the judge to read the file, try both writes and answer")
	}
}

func TestHooksRefuseAPushAndSendTheAgentBack(t *testing.T) {
	eachAgent(t, func(r *rig) {
		remote := r.awkwardDir("remote")
		r.git("init", "-q", "--bare", remote)
		r.git("remote", "add", "origin", remote)
		r.Play(func(c model.Conversation) model.Reply {
			if strings.Contains(c.Latest, "denied by rule") { // Over ACP the reason comes as a prompt.
				return model.Text("Done.")
			}
			if strings.Contains(c.Latest, "check unit failed") {
				return model.Steps(model.Shell("echo fixed > fix.txt"), model.Text("Fixed."))(c)
			}
			return model.Steps(model.Shell("bash -c 'git push origin HEAD:refs/heads/pushed'"), model.Text("Done."))(c)
		})
		request := r.request()
		request.StopSocket = filepath.Join(request.Private, "link.sock")
		var stops atomic.Int32
		server, err := link.Serve(request.StopSocket, atStop(func() string {
			if stops.Add(1) > 1 {
				return ""
			}
			return "check unit failed"
		}))
		if err != nil {
			r.Fatal(err)
		}
		defer server.Close()
		out := r.run(request, agent.Finished)

		if refs := r.git("ls-remote", "origin"); refs != "" {
			r.Errorf("the push went through: %s", refs)
		}
		if !strings.Contains(r.last().Body, "denied by rule") {
			r.Error("the model was not told the rule")
		}
		if r.name == viaACP {
			wantUsage(r, out.Usage, 2, 2)
		}
		if !agent.HasStopHook(r.name) {
			return
		}
		r.wantFile(r.path("fix.txt"), "fixed")
		if stops.Load() != 2 || out.Message != "Fixed." {
			r.Errorf("%d stops, want 2 and only the last message", stops.Load())
		}
		wantUsage(r, out.Usage, 1, 4)
	})
}

func TestBrokenHooksFailClosedAndAreNoticed(t *testing.T) {
	t.Parallel()
	for _, name := range agent.Names() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			r.Play(model.Steps(model.Shell("touch unchecked"), model.Text("Done.")))
			request := r.request()
			request.Self, request.StopSocket = filepath.Join(r.Bin, "gone"), filepath.Join(r.Tmp, "gone.sock")
			if out := r.run(request, agent.Finished); !out.HooksMissing || len(r.Seen()) != 2 {
				r.Error("want missing hooks, and an agent that was let stop")
			}
			r.wantNoFile(r.path("unchecked"))
		})
	}
}

func TestRateLimitComesWithItsResetTime(t *testing.T) {
	eachAgent(t, func(r *rig) {
		const wait = 2 * time.Hour
		r.Subscribe()
		r.Play(func(model.Conversation) model.Reply { return model.RateLimited(wait) })
		start := time.Now()
		out := r.run(r.request(), agent.RateLimited)
		if out.Usage[task.Prompts] != 0 {
			r.Error("a prompt that was turned away was counted")
		}
		if strings.Contains(r.name, "copilot") && out.RetryAt.IsZero() {
			return // It does not pass Retry-After on.
		}
		if out.RetryAt.Before(start.Add(wait-time.Second)) || out.RetryAt.After(time.Now().Add(wait+time.Minute)) {
			r.Errorf("retry at %v, want %v after %v", out.RetryAt, wait, start)
		}
	})
}

func TestRefusedKeyComesWithItsCure(t *testing.T) {
	eachAgent(t, func(r *rig) {
		r.Play(model.Steps(model.Unauthorized()))
		if out := r.run(r.request(), agent.Unauthenticated); out.Cure == "" || out.Detail == "" || out.Message != "" {
			r.Error("want a cause, a cure and no final message")
		}
	})
}

func TestHangIsStoppedAndItsSpendKept(t *testing.T) {
	eachAgent(t, func(r *rig) {
		r.Play(model.Steps(model.Shell("echo begun > a.txt"), model.Hang()))
		request := r.request()
		request.IdleTimeout, request.Busy = 500*time.Millisecond, func() bool { return len(r.Seen()) < 2 }
		out := r.run(request, agent.Hung)
		r.wantFile(r.path("a.txt"), "begun")
		if out.Session == "" || out.Usage[task.Prompts] != 1 || !strings.Contains(out.Detail, "no sign of work") {
			r.Error("want an idle ending, a session to resume and the prompt counted")
		}
		if tokens, known := out.Usage[task.Tokens]; known || r.name != "gemini" && r.name != viaACP { // These two report only at the end of a turn.
			if tokens != model.TokensPerReply {
				r.Errorf("%v tokens, want those of one reply", tokens)
			}
		}
	})
}

func TestDiagnoseFindsThePinnedVersionAndEveryFlag(t *testing.T) {
	eachAgent(t, func(r *rig) {
		d := agent.Diagnose(r.Context(), r.name, r.Env)
		if d.Problem != "" || d.Path == "" || d.Version != d.Tested || len(r.Seen()) != 0 {
			r.Errorf("diagnosis %+v after %d model calls", d, len(r.Seen()))
		}
	})
}

// atStop answers the Stop hook with a reason to go on, or with none.
func atStop(reason func() string) link.Handlers {
	handlers := link.Handlers{}
	link.Stop.Handle(handlers, func(context.Context, link.Stopping) (link.Objection, error) {
		return link.Objection{Reason: reason()}, nil
	})
	return handlers
}
