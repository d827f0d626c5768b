package agents

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bridle/internal/agent"
	model "bridle/internal/agent/agenttest"
	"bridle/internal/rounds"
	"bridle/internal/testenv"
	"bridle/internal/text"
)

func TestEachAgentGivesAJudgeItsMCPServer(t *testing.T) {
	t.Parallel()
	server := text.ShellWord(filepath.Join(testenv.Root(), "e2e", "testdata", "build", "mcp-server.sh"))
	for _, name := range append(agent.Names(), "acp:gemini --acp --skip-trust") {
		t.Run(strings.Split(name, ":")[0], func(t *testing.T) {
			p := newProject(t, strings.Fields(strings.TrimPrefix(name, "acp:"))[0], "tasks.md", "- [ ] Write a.txt\n", "bridle.yaml",
				fmt.Sprintf("agent: {command: touch a.txt}\nroles: {reviewer: {agent: %q, mcp: {notes: %q}}}\n", name, "sh "+server+" recall"))
			p.Machine.Setenv("WORD=plums")
			p.Play(func(c model.Conversation) model.Reply {
				if len(c.Results) == 0 {
					return model.Served("notes", "recall", map[string]any{})
				}
				return approval(c)
			})
			p.bridle(0, "run")
			if got := p.lastRequest().Results[0]; !regexp.MustCompile(`I recall plums in \S+/work/project`).MatchString(got) {
				t.Errorf("want the answer of a server that has the environment and runs in the workspace: %s\n%s", got, p.said)
			}
		})
	}
}

// counterRoles is a planner and a worker. The first round's page has all that the contract names, and
// only a browser can tell that its button does nothing: its script runs before the button is there.
const counterRoles = `cat >"$TMPDIR/prompt"
report() { echo "{\"ticket\": \"$BRIDLE_TICKET\", \"verdict\": \"pass\", $1}" >"$BRIDLE_REPORT"; exit; }
grep -q '^## Write the spec' "$TMPDIR/prompt" &&
	report '"spec": {"title": "Counter", "problem": "Counting", "userOutcomes": ["Counts clicks"], "scope": {"mustHave": ["count"]}, "webApp": true}'
[ $BRIDLE_ROLE = planner ] && report '"contract": {"goal": "Count clicks", "deliverables": ["a page"], "handoffPaths": ["index.html"],
	"app": {"run": "node server.js", "port": @port}, "verificationPlan": [
	{"criterion": "A click on Add shows Count: 1", "howToCheck": "open the page, click Add and read it", "hardFail": true, "browser": true},
	{"criterion": "The page is served", "howToCheck": "fetch it once", "hardFail": true, "command": "node probe.js"}]}'
echo "require('http').createServer((_, out) => out.setHeader('content-type', 'text/html').end(require('fs').readFileSync('index.html'))).listen(@port, '127.0.0.1')" >server.js
script="<script>let n = 0; add.onclick = () => { count.textContent = 'Count: ' + ++n }</script>"
page='<button id="add">Add</button><p id="count">Count: 0</p>'
if grep -q 'round 1 failed' "$TMPDIR/prompt"; then echo "$page$script" && rm draft.txt; else echo "$script$page" && touch draft.txt; fi >index.html
`

// evaluatingInABrowser passes a round only if the page, as the browser tool reports it after a click, has counted.
func evaluatingInABrowser(c model.Conversation) model.Reply {
	address := regexp.MustCompile(`It is running at (\S+)`).FindStringSubmatch(c.Prompt)
	if address == nil {
		return approval(c)
	}
	switch len(c.Results) {
	case 0:
		return model.Served("browser", "browser_navigate", map[string]any{"url": address[1]})
	case 1:
		return model.Served("browser", "browser_click", map[string]any{"element": "Add", "target": "#add"})
	case 2:
		return model.Served("browser", "browser_snapshot", map[string]any{})
	}
	seen, verdict := regexp.MustCompile(`Count: \d+`).FindString(c.Results[2]), "rework"
	if seen == "Count: 1" {
		verdict = "pass"
	}
	return model.Text(fmt.Sprintf("```json\n{%s, \"verdict\": %q, \"evaluation\": {\"criteria\": [{\"number\": 1, \"met\": %t, \"evidence\": %q}],\n"+
		`"scores": {"feature_completeness": 8, "functionality": 8, "ux_or_design_quality": 8, "code_quality": 8}}}`+"\n```",
		regexp.MustCompile(`"ticket": "\w+"`).FindString(c.Prompt), verdict, verdict == "pass", "after a click the page shows "+seen))
}

func TestOnlyTheRoundThatWorksInChromiumIsImported(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()
	browser := text.ShellLine([]string{
		"node", filepath.Join(testenv.NodeModules(t, "browser"), "@playwright", "mcp", "cli.js"), "--headless", "--isolated", "--no-sandbox",
		"--executable-path", testenv.Tool(t, "chromium"), "--allowed-origins", "http://localhost:" + port, "--timeout-action", "60000",
	})
	p := newProject(t, "claude", "roles.sh", strings.ReplaceAll(counterRoles, "@port", port),
		"probe.js", "fetch('http://127.0.0.1:"+port+"/').then(page => page.text()).then(text => process.exit(text.includes('Add') ? 0 : 1))\n",
		"bridle.yaml", fmt.Sprintf("agent: {command: sh roles.sh}\nroles: {evaluator: {agent: claude, mcp: {browser: %q}}}\n", browser))
	// Debian starts Chromium through a script, and Chromium's socket needs a short path.
	p.must(os.Symlink(testenv.Tool(t, "expr"), filepath.Join(p.Bin, "expr")))
	temp, err := os.MkdirTemp("", "b")
	p.must(err)
	t.Cleanup(func() { os.RemoveAll(temp) })
	p.Machine.Setenv("TMPDIR=" + temp)
	p.Play(evaluatingInABrowser)

	p.bridle(0, "build", "A page that counts clicks")
	said := p.said
	p.wantSaid(`MCP server browser has \d+ tools`, `round 1 failed: criterion 1 is not met`)
	for round, want := range map[int]string{1: "Count: 0", 2: "Count: 1"} {
		var e rounds.Evaluation
		data, err := os.ReadFile(filepath.Join(p.dir, rounds.Dir, "001-page-counts-clicks", rounds.TaskID(round)+"-evaluation.json"))
		p.must(err)
		p.must(json.Unmarshal(data, &e))
		if !strings.HasSuffix(e.Criteria[0].Evidence, want) || !e.Criteria[1].Met || e.ImportApproved != (round == 2) {
			t.Errorf("round %d: want %s in the browser, and a served page: %s\n%s", round, want, data, said)
		}
	}
	report := p.status().Build.Report
	if !slices.Equal(report.ImportedFiles, []string{"index.html", "server.js"}) || p.run(0, "git", "rev-list", "--count", "HEAD") != "2" {
		t.Errorf("want one commit, of the second round's files: %+v", report)
	}
	if p.run(0, "git", "show", report.Rounds[0].Kept+":index.html")[:8] != "<script>" || p.run(0, "cat", "index.html")[:7] != "<button" {
		t.Error("want the first round's page kept, and the second's imported")
	}
	p.bridle(0, "verify", "--strict")
}
