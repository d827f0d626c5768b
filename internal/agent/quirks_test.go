package agent_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bridle/internal/agent"
	model "bridle/internal/agent/agenttest"
	"bridle/internal/link"
	"bridle/internal/proc"
	"bridle/internal/task"
)

// These tests run a real CLI on what is peculiar to it.

// delegating is a model that hands one job to a subagent, which gives the reply, and then says "Done.".
func delegating(tool string, args map[string]any, reply model.Reply) model.Script {
	const job = "the-subagents-job"
	args = maps.Clone(args)
	args["prompt"] = job
	return func(c model.Conversation) model.Reply {
		if strings.Contains(c.Prompt, job) {
			return reply
		}
		if len(c.Results) == 0 {
			return model.Tool(tool, args)
		}
		return model.Text("Done.")
	}
}

func TestCopilotStopsAtItsCreditLimit(t *testing.T) {
	r := newRig(t, "copilot")
	r.Machine.Setenv("COPILOT_BILLING_MODE=ai_credits")
	dear := model.Shell("ls")
	dear.Credits = 20
	r.Play(model.Steps(dear, dear, model.Text("Done.")))
	out := r.run(r.request(), agent.Crashed)
	if r.last().Step != 1 || out.Usage[task.AICredits] != 40 || *out.Billing.MaxAICredits != 30 || !strings.Contains(out.Cure, "COPILOT_MAX_AI_CREDITS") {
		t.Error("want 40 credits spent of a soft 30, and the way to raise that")
	}
}

func TestCopilotWithNarrowToolsRunsOnlyWhatNeedsNoApproval(t *testing.T) {
	r := newRig(t, "copilot")
	r.Play(model.Steps(model.Shell("touch a.txt"), model.Text("Done.")))
	request := r.request()
	request.NarrowTools = true
	r.run(request, agent.Finished)
	r.wantNoFile(r.path("a.txt"))
	if !r.emitted(agent.Notice, "") {
		t.Error("the refusal was not shown")
	}
}

func TestLoginTokenIsHiddenFromCommands(t *testing.T) {
	t.Parallel()
	for name, variable := range map[string]string{"copilot": "COPILOT_GITHUB_TOKEN", "opencode": "GITHUB_TOKEN"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			config := strings.ReplaceAll(proc.Getenv(r.Env, "OPENCODE_CONFIG_CONTENT"), "scripted", "github-scripted")
			r.Machine.Setenv("OPENCODE_CONFIG_CONTENT=" + config)
			r.Play(model.Steps(model.Shell("env > env.txt; grep -c dummy-token env.txt > count.txt"), model.Text("Done.")))
			request := r.request()
			request.Model, request.UserEnv = "github-scripted/model", proc.Setenv(r.Env, variable+"=dummy-token")
			r.run(request, agent.Finished)
			r.wantFile(r.path("count.txt"), "0")
		})
	}
}

func TestSubagentsAreBilledButNeitherSpeakNorStop(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]model.Script{
		"copilot":  delegating("task", map[string]any{"name": "w", "description": "Look", "agent_type": "general-purpose"}, model.Text("Aside.")),
		"claude":   delegating("Agent", map[string]any{"description": "Look"}, model.Text("Aside.")),
		"opencode": delegating("task", map[string]any{"description": "Look", "subagent_type": "general"}, model.Text("Aside.")),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			r.Play(script)
			const settings = `{"share": "disabled"}` + "\n"
			writeFile(t, r.path("opencode.json"), settings)
			request := r.request()
			request.StopSocket = filepath.Join(request.Private, "link.sock")
			var stops atomic.Int32
			server, err := link.Serve(request.StopSocket, atStop(func() string { stops.Add(1); return "" }))
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			out := r.run(request, agent.Finished)
			wantUsage(r, out.Usage, 1, 3)
			if r.emitted(agent.Message, "Aside.") || agent.HasStopHook(name) && stops.Load() != 1 {
				t.Errorf("the subagent spoke, or there were %d stops", stops.Load())
			}
			r.wantFile(r.path("opencode.json"), strings.TrimSpace(settings)) // opencode adds a line to it.
		})
	}
}

func TestCodexSubagentsAreBilledOnce(t *testing.T) {
	t.Parallel()
	for name, fork := range map[string]bool{"fresh": false, "with the parent's history": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "codex")
			const job = "the-subagents-job"
			r.Play(func(c model.Conversation) model.Reply {
				var spawned struct {
					ID string `json:"agent_id"`
				}
				switch {
				case strings.Contains(cmp.Or(c.Latest, c.Prompt), job):
					return model.Text("Aside.")
				case len(c.Results) == 0:
					return model.Shell("true")
				case len(c.Results) == 1:
					return model.Tool("multi_agent_v1/spawn_agent", map[string]any{"message": job, "fork_context": fork})
				case len(c.Results) == 2 && json.Unmarshal([]byte(c.Results[1]), &spawned) == nil:
					return model.Tool("multi_agent_v1/wait_agent", map[string]any{"targets": []string{spawned.ID}})
				}
				return model.Text("Done.")
			})
			first := r.run(r.request(), agent.Finished)
			wantUsage(r, first.Usage, 1, 5)
			request := r.request()
			request.Session, request.Billed = first.Session, first.Total
			wantUsage(r, r.run(request, agent.Finished).Usage, 1, 1)
			r.Play(model.Steps(model.Text("Done.")))
			wantUsage(r, r.run(r.request(), agent.Finished).Usage, 1, 1)
		})
	}
}

func TestKilledCopilotIsBilledFromItsLog(t *testing.T) {
	r := newRig(t, "copilot")
	// The command's parent is the Copilot that this test started. Killed, it writes no usage file.
	ask := model.Shell(`until grep -qs usage_record ~/.copilot/session-state/*/events.jsonl; do sleep 0.1; done; echo $PPID`)
	ask.Credits = 2
	r.Play(func(c model.Conversation) model.Reply {
		if len(c.Results) == 0 {
			return ask
		}
		var pid int
		if _, err := fmt.Sscan(c.Results[0], &pid); err != nil || pid <= 1 || syscall.Kill(pid, syscall.SIGKILL) != nil {
			r.Errorf("kill Copilot: the command said %q", c.Results[0])
		}
		return model.Text("Too late.")
	})
	killed := r.run(r.request(), agent.Crashed)
	wantUsage(r, killed.Usage, 1, 1)

	done := model.Text("Done.")
	done.Credits = 3
	r.Play(model.Steps(done))
	request := r.request()
	request.Session, request.Billed = killed.Session, killed.Total
	resumed := r.run(request, agent.Finished)
	wantUsage(r, resumed.Usage, 1, 1)
	if killed.Usage[task.AICredits] != 2 || resumed.Usage[task.AICredits] != 3 {
		r.Errorf("billed %v and then %v, want 2 credits and then 3", killed.Usage, resumed.Usage)
	}
}

func TestRepositoryCannotTurnTheHooksOff(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"copilot", "claude", "gemini"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			writeFile(t, r.path(".claude/settings.json"), `{"disableAllHooks": true}`)
			writeFile(t, r.path(".github/copilot/settings.json"), `{"disableAllHooks": true}`)
			writeFile(t, r.path(".gemini/settings.json"), `{"hooksConfig": {"enabled": false}}`)
			if r.run(r.request(), agent.Finished).HooksMissing {
				t.Error("the hooks did not load")
			}
		})
	}
}

func TestGeminiKeepsTheUsersKeyFileAndHooks(t *testing.T) {
	r := newRig(t, "gemini")
	r.Env = proc.Unsetenv(r.Env, "GEMINI_API_KEY")
	r.WriteHome(t, ".gemini/.env", "GEMINI_API_KEY=dummy\n")
	const settings = `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
		"general": {"enableAutoUpdate": false}, "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo ran > own-hook"}]}]}}`
	r.WriteHome(t, ".gemini/settings.json", settings)
	request := r.request()
	request.Model = "gemini-2.5-pro"
	if r.run(request, agent.Finished).HooksMissing {
		t.Error("Bridle's hooks did not load")
	}
	r.wantFile(r.path("own-hook"), "ran")
	r.wantFile(filepath.Join(r.Home, ".gemini/settings.json"), settings)
}

func TestClaudeIsNotLeftToRetryABadKey(t *testing.T) {
	r := newRig(t, "claude")
	r.Env = proc.Unsetenv(r.Env, "CLAUDE_CODE_MAX_RETRIES")
	r.Play(model.Steps(model.Unauthorized()))
	if r.run(r.request(), agent.Unauthenticated); len(r.Seen()) > 4 {
		t.Errorf("it tried %d times", len(r.Seen()))
	}
}

func TestClaudesGuessAtAPriceIsNotACost(t *testing.T) {
	r := newRig(t, "claude")
	request := r.request()
	request.Model = "own-model"
	out := r.run(request, agent.Finished)
	if _, known := out.Usage[task.CostUSD]; known || out.Usage[task.Tokens] != model.TokensPerReply || r.last().Model != "own-model" {
		t.Error("want the model asked for, its tokens and no cost")
	}
}

func TestCodexAsleepOnRetryAfterIsRateLimited(t *testing.T) {
	r := newRig(t, "codex")
	r.Play(model.Steps(model.Fail(http.StatusTooManyRequests, http.Header{"Retry-After": {"3600"}}, "rate_limit_exceeded", "Slow down.")))
	request := r.request()
	request.IdleTimeout, request.Busy = 3*time.Second, func() bool { return len(r.Seen()) == 0 }
	r.run(request, agent.RateLimited)
}

func TestProviderErrorsAreToldApart(t *testing.T) {
	t.Parallel()
	// Each error is tried on the CLIs that do not spend many seconds retrying it.
	for _, c := range []struct {
		want   agent.Ending
		reply  model.Reply
		agents []string
	}{
		{agent.Quota, model.Fail(429, nil, "insufficient_quota", "You exceeded your current quota."), []string{"codex"}},
		{agent.Quota, model.Fail(400, nil, "invalid_request_error", "Your credit balance is too low."), []string{"claude"}},
		{agent.Overloaded, model.Fail(503, nil, "server_error", "Try later."), []string{"codex", "claude"}},
		{agent.ContextFull, model.Fail(400, nil, "context_length_exceeded", "prompt is too long"), []string{"copilot", "codex", "claude", "gemini"}},
		{agent.Unusable, model.Fail(400, nil, "invalid_request_error", "This account has been suspended."), []string{"copilot", "codex", "claude", "gemini"}},
		{agent.Unusable, model.Fail(404, nil, "model_not_found", "The model does not exist."), []string{"copilot", "codex", "claude", "gemini"}},
	} {
		for _, name := range c.agents {
			t.Run(string(c.want)+"/"+name, func(t *testing.T) {
				r := newRig(t, name)
				r.Play(model.Steps(c.reply))
				r.run(r.request(), c.want)
			})
		}
	}
}

func TestACPChoosesAModelAndReportsCost(t *testing.T) {
	r := newRig(t, "acp:opencode acp")
	const other = `"other": {"cost": {"input": 1, "output": 1}, "limit": {"context": 200000, "output": 8000}}, `
	config := strings.Replace(proc.Getenv(r.Env, "OPENCODE_CONFIG_CONTENT"), `"models": {`, `"models": {`+other, 1)
	r.Machine.Setenv("OPENCODE_CONFIG_CONTENT=" + config)
	request := r.request()
	request.Model = "scripted/other"
	out := r.run(request, agent.Finished)
	if out.Usage[task.CostUSD] <= 0 || !slices.ContainsFunc(r.Seen(), func(c model.Conversation) bool { return c.Model == "other" }) {
		t.Error("want a cost, and a request for the model")
	}
}

func TestACPErrorIsClassifiedByItsCode(t *testing.T) {
	r := newRig(t, "acp:gemini --acp --skip-trust")
	r.Play(model.Steps(model.RateLimited(time.Hour)))
	r.run(r.request(), agent.RateLimited)
}
