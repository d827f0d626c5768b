package agents

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	model "bridle/internal/agent/agenttest"
	"bridle/internal/task"
)

func writeA() model.Reply { return model.Shell("echo one > a.txt") }

func TestARateLimitIsWaitedOutUpToTheCap(t *testing.T) {
	p := newProject(t, "claude", "tasks.json", oneTask)
	p.Subscribe()
	begin := model.Shell("echo begun > begun.txt")
	p.Play(model.Steps(begin, model.RateLimited(2*time.Hour)))
	p.bridle(3, "run", "--attempts", "1")
	p.wantSaid(`claude is rate limited .*run the same command after \d{4}-\d\d-\d\d \d\d:\d\d UTC; no attempt was used`)

	// The next run resumes that session, meets a short limit, waits, and resumes it again.
	var limited atomic.Bool
	p.Play(func(c model.Conversation) model.Reply {
		if !limited.Swap(true) {
			return model.RateLimited(3 * time.Second)
		}
		return doing(begin, writeA())(c)
	})
	p.bridle(0, "run", "--attempts", "1")
	p.wantSaid(`claude is rate limited; trying again at \d\d:\d\d:\d\d`)
	if !strings.Contains(p.lastRequest().Body, "echo begun") {
		t.Error("the session was not resumed")
	}
	if r := p.receipt(); r.Attempts != 1 || r.Usage[task.Prompts] != 2 || r.Usage[task.Tokens] != 3*model.TokensPerReply {
		t.Errorf("want one attempt, two prompts and three replies billed once each: %+v", r)
	}
	p.run(0, "git", "cat-file", "-e", "HEAD:begun.txt")
}

func TestWatchCountsARateLimitDown(t *testing.T) {
	p := newProject(t, "claude", "tasks.json", oneTask)
	p.Subscribe()
	p.Play(model.Steps(model.RateLimited(30 * time.Minute)))
	p.run(0, "sh", "-c", `bridle run & until bridle watch | grep 'resumes in' || ! kill -0 $!; do sleep 0.2; done; bridle cancel; wait`)
	p.wantSaid(`resumes in \d+m \d\ds`)
}

func TestARefusedKeyStopsTheRunWithItsCure(t *testing.T) {
	p := newProject(t, "claude", "tasks.md", "- [ ] One\n- [ ] Two\n")
	p.Play(model.Steps(model.Unauthorized()))
	p.bridle(4, "run", "--check", "true")
	p.wantSaid(`bridle: claude cannot work: .*; .*login`)
	if s := p.status(); s.Counts[task.Pending] != 2 || s.Spend[task.Prompts] != 0 {
		t.Errorf("want both tasks pending and nothing spent: %+v", s)
	}
}

func TestAQuotaGoesToTheFallbackOnlyIfThereIsOne(t *testing.T) {
	p := newProject(t, "codex", "tasks.json", oneTask)
	p.Install(t, "claude")
	p.Play(func(c model.Conversation) model.Reply {
		if c.Agent == "codex" {
			return model.Fail(http.StatusTooManyRequests, nil, "insufficient_quota", "You exceeded your current quota.")
		}
		return doing(writeA())(c)
	})
	p.bridle(3, "run")
	p.wantSaid(`using codex, the first of the installed agents \(codex, claude\)`, "used up its quota.*when the quota has been renewed")
	if p.lastRequest().Agent != "codex" {
		t.Error("another agent was used unasked")
	}
	p.write("bridle.yaml", "fallback: {name: claude, model: claude-haiku-4-5}\n")
	p.bridle(0, "run")
	p.wantSaid("going on with the fallback agent")
	if r := p.receipt(); r.Attempts != 1 || r.Calls[len(r.Calls)-1].Agent != "claude" || p.lastRequest().Model != "claude-haiku-4-5" {
		t.Errorf("want one attempt, finished by the fallback with its own model: %+v", r)
	}
}

func TestACostLimitHoldsAcrossRestarts(t *testing.T) {
	p := newProject(t, "claude", "tasks.md", "- [ ] One\n- [ ] Two\n", "bridle.yaml", "task_check: test -f $BRIDLE_TASK_ID.txt\nlimits: {cost_usd: 0.0001}\n")
	p.Play(doing(model.Shell("echo one > 1.txt")))
	p.bridle(1, "run")
	p.wantSaid(`\$0\.\d+ used, and limits.cost_usd is 0.0001`, "1 of 2 done")
	requests := len(p.Seen())
	if p.bridle(1, "run"); len(p.Seen()) != requests {
		t.Error("the restart called the model")
	}
	inReceipt, inStatus := p.receipt().Usage, p.status().Spend
	if cost := inReceipt[task.CostUSD]; cost <= 0 || math.Abs(cost-inStatus[task.CostUSD]) > 1e-9 || inStatus[task.Tokens] != 2*model.TokensPerReply {
		t.Errorf("the receipt has %v, and the status %v", inReceipt, inStatus)
	}
}

func TestCopilotsBillingPolicyAndNarrowTools(t *testing.T) {
	p := newProject(t, "copilot", "tasks.json", oneTask)
	p.Play(doing(writeA()))
	p.Machine.Setenv("COPILOT_BILLING_MODE=ai_credits", "COPILOT_MAX_AI_CREDITS=29")
	p.bridle(4, "run")
	if p.wantSaid("COPILOT_MAX_AI_CREDITS .* from 30"); len(p.Seen()) > 0 {
		t.Error("the model was called")
	}
	p.Machine.Setenv("COPILOT_MAX_AI_CREDITS=45")
	p.bridle(1, "run", "--narrow-tools", "--attempts", "1")
	p.Machine.Setenv("COPILOT_BILLING_MODE=legacy_premium_requests", "COPILOT_MAX_AI_CREDITS=")
	p.bridle(0, "run", "--attempts", "2")
	calls := p.receipt().Calls
	if len(calls) != 2 || *calls[0].Billing.MaxAICredits != 45 || calls[1].Billing.Unit != "PREMIUM_REQUESTS" || calls[1].Billing.MaxAICredits != nil {
		t.Errorf("want each call with the policy that it ran under:\n%s", p.said)
	}
}

func TestTheStopHookSendsFailedChecksBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// mendsAt is the round in which the model gets it right.
		mendsAt, code, sentBack int
	}{"claude": {1, 0, 1}, "copilot": {1, 0, 1}, "codex": {9, 1, 2}} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, name, "tasks.md", "- [ ] Write a.txt\n", "bridle.yaml",
				"task_check: grep -q right a.txt || { echo wanted the $((2+2))th word; exit 1; }\nlimits: {stop_blocks: 2, attempts: 1}\n")
			p.Play(func(talk model.Conversation) model.Reply {
				switch round := len(talk.Results); {
				case talk.Step > 0:
					return model.Text("Done.")
				case round == c.mendsAt && strings.Contains(talk.Latest, "wanted the 4th word"):
					return model.Shell("echo right > a.txt")
				default:
					return model.Shell(fmt.Sprintf("echo wrong %d > a.txt", round))
				}
			})
			p.bridle(c.code, "run")
			if n := strings.Count(p.said, "sent back while running"); n != c.sentBack {
				t.Errorf("sent back %d times, want %d:\n%s", n, c.sentBack, p.said)
			}
			if spend := p.status().Spend; spend[task.Prompts] != 1 {
				t.Errorf("spent %v, want one prompt", spend)
			}
		})
	}
}
