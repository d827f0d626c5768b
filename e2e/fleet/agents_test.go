package fleet

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	model "bridle/internal/agent/agenttest"
	"bridle/internal/ledger"
	"bridle/internal/testenv"
)

// hireWith starts a worker that has one real agent, which talks to a scripted model.
func (m *team) hireWith(agent string, script model.Script) *model.Machine {
	account := model.New(m, agent, script, "mktemp", "tee")
	account.Subscribe()
	account.WriteHome(m, ".gitconfig", "[user]\nname = Test User\nemail = user@example.com\n")
	if err := os.Symlink(testenv.Tool(m, "bridle-fleet"), filepath.Join(account.Bin, "bridle-fleet")); err != nil {
		m.Fatal(err)
	}
	m.hireIn(slices.Clone(account.Env), "has-"+agent, "")
	return account
}

func writing(c model.Conversation) model.Reply {
	if len(c.Results) == 0 {
		return model.Shell("echo one > 1.txt")
	}
	return model.Text("Done.")
}

func TestRolesGoToTheirAgentsAndARateLimitIsATimer(t *testing.T) {
	m := newTeam(t, tasks(1)+"; echo 'roles: {reviewer: {agent: codex}}' >bridle.yaml", "")
	var limited atomic.Bool
	m.hire("has-none")
	m.hireWith("claude", func(c model.Conversation) model.Reply {
		if !limited.Swap(true) {
			return model.RateLimited(4 * time.Second)
		}
		return writing(c)
	})
	client := m.start("client", "sh -c 'bridle-fleet run --agent claude --pipeline review --check true --attempts 1 --json >../events'")
	m.await(client, "no worker has codex")
	eventually(t, "the review to be due", m.story, func() bool {
		return strings.Contains(m.sh("bridle-fleet status"), "waits for a worker that has codex")
	})
	m.hireWith("codex", func(c model.Conversation) model.Reply {
		return model.Text(fmt.Sprintf("```json\n{%s, \"verdict\": \"pass\"}\n```", regexp.MustCompile(`"ticket": "\w+"`).FindString(c.Prompt)))
	})
	m.finish(client, 0)
	var story []string
	for _, event := range m.events(m.sh("cat ../events")) {
		if event.Kind == ledger.AgentFinished || event.Kind == ledger.Wait {
			story = append(story, strings.TrimSpace(fmt.Sprint(event.Kind, " ", event.Role, " ", event.Machine)))
		}
	}
	if want := []string{"agent_finished implementer has-claude", "wait", "agent_finished implementer has-claude", "agent_finished reviewer has-codex"}; !slices.Equal(story, want) {
		t.Errorf("%q, want %q", story, want)
	}
	m.wantTasks("reviewed")
	recorded := m.histories()[0]
	if !slices.ContainsFunc(recorded.Events, func(e *history.HistoryEvent) bool { return e.GetEventType() == enums.EVENT_TYPE_TIMER_FIRED }) {
		t.Error("the wait was no timer of Temporal's")
	}
	m.keep("routed", recorded)
}

func TestAUsedUpQuotaSendsTheWorkToTheFallbacksWorker(t *testing.T) {
	m := newTeam(t, tasks(1)+"; echo 'agent: {name: codex}' >bridle.yaml", "")
	m.hireWith("codex", model.Steps(model.Fail(http.StatusTooManyRequests, nil, "insufficient_quota", "You exceeded your current quota.")))
	m.hireWith("claude", writing)
	const command = "bridle-fleet run --task-check 'test -s 1.txt' --attempts 1"
	m.exits(3, command)
	m.wantSaid("codex has used up its quota")
	m.sh("echo 'fallback: {name: claude}' >>bridle.yaml; git commit -q -am Fallback; git push -q; " + command)
	m.wantSaid("going on with the fallback agent")
	m.wantTasks("proven")
}
