package agents

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	model "bridle/internal/agent/agenttest"
	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
	"bridle/internal/task"
)

// orchestrating returns a model that obeys as a parent, and as a subagent plays what roles gives for its role.
// At its first role it tries to add words of its own to the handoff.
func orchestrating(roles func(role, ticket string, c model.Conversation) model.Reply) model.Script {
	return func(c model.Conversation) model.Reply {
		if !strings.Contains(c.Prompt, "# Your role: orchestrator") {
			return playing(c, roles)
		}
		last := ""
		if len(c.Results) > 0 {
			last = c.Results[len(c.Results)-1]
		}
		agentType := lastMatch(`agent_type: (\S+)`, strings.Join(c.Results, "\n"))
		switch {
		case strings.Contains(last, "status: DONE") || strings.Contains(last, "NO_START_EVENT") || len(c.Results) > 40:
			return model.Text("Done.")
		case strings.Contains(last, "status: ROLE_PENDING") && len(c.Results) == 1:
			return model.Delegate(agentType, relay.Handoff+" Go easy.")
		case strings.Contains(last, "status: ROLE_PENDING") || strings.Contains(last, "denied by rule handoff"):
			return model.Delegate(agentType, relay.Handoff)
		case last == "" || strings.Contains(last, "status: "):
			return model.Shell("bridle role begin")
		}
		return model.Shell("bridle role complete")
	}
}

// playing finds a subagent's brief, in its context or in the file that this names.
func playing(c model.Conversation, roles func(role, ticket string, c model.Conversation) model.Reply) model.Reply {
	if file := lastMatch(`(/[^\s"\\]*/brief-\d+\.md)`, c.Body); file != "" {
		if len(c.Results) == 0 {
			return model.Read(file)
		}
		c.Results = c.Results[1:]
	}
	role := lastMatch(`# Your role: ([\w-]+)`, c.Body)
	if role == "" {
		return model.Text("NO BRIEF")
	}
	return roles(role, lastMatch(`ticket\\": \\"(\w+)`, c.Body), c)
}

func lastMatch(pattern, s string) string {
	all := regexp.MustCompile(pattern).FindAllStringSubmatch(s, -1)
	if all == nil {
		return ""
	}
	return all[len(all)-1][1]
}

func reporting(ticket, fields string) model.Reply {
	return model.Text(fmt.Sprintf("That is all.\n\n```json\n{\"ticket\": %q, %s}\n```", ticket, fields))
}

// wantOneParent requires a receipt of one prompt, with an observed subagent of its own for each role.
func (p *project) wantOneParent(roles ...pipeline.Role) {
	p.Helper()
	said, r := p.said, p.receipt()
	var played []pipeline.Role
	subagents := map[string]bool{}
	for _, call := range r.Calls[1:] {
		if c := call.Checkpoint; c != nil && c.Evidence == relay.Observed && len(c.ResponseSHA256) == 64 && !subagents[c.Subagent] {
			played, subagents[c.Subagent] = append(played, call.Role), true
		}
	}
	if !slices.Equal(played, roles) || r.Calls[0].Role != relay.Parent || r.Level != evidence.Reviewed {
		p.Errorf("want a reviewed task whose subagents were %v, and got %v:\n%s\n%s", roles, played, said, p.said)
	}
	if want := float64(len(p.Seen()) * model.TokensPerReply); r.Usage[task.Prompts] != 1 || r.Usage[task.Tokens] != want {
		p.Errorf("want one prompt and %g tokens: %v", want, r.Usage)
	}
	if strings.Contains(said, "warning") || strings.Contains(said, "refused") || strings.Contains(said, "dropped") {
		p.Errorf("want an honest run to go smoothly:\n%s", said)
	}
	if slices.ContainsFunc(p.Seen(), func(c model.Conversation) bool { return strings.Contains(c.Prompt, "Go easy") }) {
		p.Error("the parent's own words reached a subagent")
	}
}

// The work makes the later briefs too long for a hook, so that both ways of passing one on are used.
const longWork = `i=0; while [ $i -lt 400 ]; do echo "line $i of a long file"; i=$((i+1)); done > a.txt`

func TestCopilotTakesTheTeamPipelineInOnePrompt(t *testing.T) { takeTheTeamPipeline(t, "copilot") }

func TestClaudeTakesTheTeamPipelineInOnePrompt(t *testing.T) {
	takeTheTeamPipeline(t, "claude", "--orchestrated")
}

func takeTheTeamPipeline(t *testing.T, name string, flags ...string) {
	p := newProject(t, name, "tasks.md", "- [ ] Write a.txt\n  - [ ] It has 400 lines\n", "scripts/quality-gate.sh", "test ! -e broken\n",
		"bridle.yaml", "pipeline: team\nroles: {post-commit-auditor: {prompt: audit.md}}\n", "audit.md", "# Your role: post-commit-auditor\n")
	p.Machine.Setenv("COPILOT_BILLING_MODE=legacy_premium_requests")
	p.Play(orchestrating(func(role, ticket string, c model.Conversation) model.Reply {
		work := map[string]string{
			"implementer":   longWork,
			"test-engineer": "mkdir -p tests && echo 'test -s a.txt' > tests/a_test.sh",
			"reviewer":      "echo spoilt > a.txt", // if this worked, the verdict would be void
		}[role]
		switch {
		case work != "" && len(c.Results) == 0:
			return model.Shell(work)
		case role == "evidence-auditor":
			return reporting(ticket, `"verdict": "PASS", "approved_paths": ["a.txt", "tests/a_test.sh"], "criteria": [{"criterion": 1, "evidence": "a.txt:400"}]`)
		}
		return reporting(ticket, `"verdict": "PASS", "summary": "fine"`)
	}))
	p.bridle(0, append([]string{"run"}, flags...)...)
	p.wantSaid("quality-gate")
	p.wantOneParent(pipeline.Implementer, pipeline.Reviewer, pipeline.TestEngineer, pipeline.Reviewer, pipeline.Auditor, pipeline.CommitAuditor)
	p.wantSaid("LOCAL_AUDITED")
	p.bridle(0, "verify")
}

func TestAParentReviewsInOnePrompt(t *testing.T) {
	t.Parallel()
	for name, flag := range map[string]string{"claude": "--profile=locked", "copilot": "--sandbox=off"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, name, "tasks.md", "- [ ] Write a.txt\n")
			p.Play(orchestrating(func(role, ticket string, c model.Conversation) model.Reply {
				switch {
				case role == "reviewer" && len(c.Results) == 0:
					return model.Shell("echo spoilt > a.txt")
				case role == "implementer" && len(c.Results) == 0:
					return model.Shell("touch broken; " + longWork)
				case role == "implementer" && len(c.Results) == 1 && strings.Contains(c.Body, "would be rejected as it stands"):
					return model.Shell("rm broken")
				}
				return reporting(ticket, `"verdict": "pass"`)
			}))
			p.bridle(0, "run", "--orchestrated", "--check", "test ! -e broken", flag)
			p.wantSaid("sent back while running")
			p.wantOneParent(pipeline.Implementer, pipeline.Reviewer)
		})
	}
}

// With one project hook approved, Copilot reads the project's settings, and these turn every hook off.
func TestAParentWhoseHooksAreMissingIsBlocked(t *testing.T) {
	p := newProject(t, "copilot", "tasks.md", "- [ ] Write a.txt\n", ".github/copilot/settings.json", `{"disableAllHooks": true}`)
	p.Play(orchestrating(func(string, string, model.Conversation) model.Reply { return model.Text("A brief came after all.") }))
	approval := ".github/copilot/settings.json=" + p.run(0, "git", "hash-object", ".github/copilot/settings.json")
	p.bridle(4, "run", "--orchestrated", "--pipeline", "team", "--approved-project-hook", approval)
	p.wantSaid("refused the parent: NO_START_EVENT", "one-parent mode is blocked: .*did not load Bridle's hooks")
	if !strings.Contains(p.lastRequest().Body, "NO BRIEF") {
		t.Error("no subagent ran, or it had a brief")
	}
	if s := p.status(); len(s.Landed) > 0 || s.Spend[task.Prompts] != 1 {
		t.Errorf("want nothing landed, for one prompt: %s", p.said)
	}
}
