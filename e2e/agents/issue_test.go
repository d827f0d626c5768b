package agents

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	model "bridle/internal/agent/agenttest"
	"bridle/internal/engine"
	"bridle/internal/github/githubtest"
)

func TestCopilotTakesAnIssueToAPullRequestThatIsReady(t *testing.T) {
	p := newProject(t, "copilot", "README.md", "Widgets\n")
	githubtest.NeedDescription(t)
	github := githubtest.Start(t, p.Env)
	github.With(func(s *githubtest.State) {
		s.Add(githubtest.Issue{Number: 7, Title: "Write a.txt", Comments: []githubtest.Post{{Login: "maintainer", Association: "OWNER", Body: "Make it say two."}}})
		s.Jobs, s.Protected = []githubtest.Job{{Name: "unit", Script: "git show $SHA:a.txt | grep -q two"}}, []string{"unit"}
	})
	p.Machine.Setenv(github.Env()...)
	p.run(0, "git", "remote", "add", "origin", github.Remote())
	p.run(0, "git", "push", "-q", github.Bare, "main")
	p.Play(func(c model.Conversation) model.Reply {
		switch {
		case !strings.Contains(c.Prompt, "# Your role: implementer"):
			ticket := regexp.MustCompile(`"ticket": "\w+"`).FindString(c.Prompt)
			return model.Text(fmt.Sprintf("```json\n{%s, \"verdict\": \"pass\", \"approved_paths\": [\"a.txt\"]}\n```", ticket))
		case strings.Contains(c.Prompt, "Make it say two."):
			return doing(model.Shell("echo two > a.txt; env"))(c)
		}
		return model.Text("The amendment is missing.")
	})
	p.bridle(0, "issue", "run", "7", "--execute", "--publish", "--check", "test -f README.md", "--rework", "0")

	standing := decoded[engine.IssueStanding](p, "issue", "status", "7")
	if pushed := p.run(0, "git", "-C", github.Bare, "rev-parse", standing.Branch); standing.State != engine.IssueReady || pushed != standing.Head {
		t.Errorf("want PR_READY on the pushed commit %s: %+v", pushed, standing)
	}
	github.With(func(s *githubtest.State) {
		if pull := s.Issue(8); pull == nil || !pull.Draft || !strings.Contains(pull.Body, "Closes #7") || !strings.Contains(pull.Body, "reviewer, test-engineer, evidence-auditor") {
			t.Errorf("want a draft with the team's evidence: %+v", pull)
		}
	})
	saw := func(text string) bool {
		return slices.ContainsFunc(p.Seen(), func(c model.Conversation) bool { return strings.Contains(c.Body, text) })
	}
	if !saw("BRIDLE_TASK_ID=issue-7") || saw(githubtest.Token) {
		t.Error("want the model to have seen the agent's environment, without the token")
	}
}
