package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	model "bridle/internal/agent/agenttest"
	"bridle/internal/cli"
	"bridle/internal/engine"
	"bridle/internal/land"
)

// TestMain makes this binary bridle when it is called so, and when an agent's hook calls it by its real path.
func TestMain(m *testing.M) { model.Main(m, cli.Main) }

// A project is a user's repository, on a machine with one real agent.
type project struct {
	*testing.T
	*model.Machine
	dir string
	// said is all that the last command printed.
	said string
}

// oneTask is a list whose task has a check of its own, so that it takes one launch.
const oneTask = `{"tasks": [{"id": "T1", "title": "Write a.txt", "check": "test -f a.txt", "done": false}]}`

// newProject commits files, given as names and contents in turn.
func newProject(t *testing.T, agent string, files ...string) *project {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs a real agent CLI")
	}
	p := &project{T: t, Machine: model.New(t, agent, model.Steps(model.Text("Done.")), "mktemp", "tee")}
	p.dir = filepath.Join(filepath.Dir(p.Home), "project")
	self, err := os.Executable()
	p.must(err)
	p.must(os.Symlink(self, filepath.Join(p.Bin, "bridle")))
	if bwrap, err := exec.LookPath("bwrap"); err == nil {
		p.must(os.Symlink(bwrap, filepath.Join(p.Bin, "bwrap")))
	}
	p.WriteHome(t, ".gitconfig", "[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch = main\n")
	for i := 0; i < len(files); i += 2 {
		p.write(files[i], files[i+1])
	}
	p.run(0, "sh", "-c", "git init -q && git add -A && git commit -q -m Start")
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(name, content string) {
	p.Helper()
	file := filepath.Join(p.dir, name)
	p.must(os.MkdirAll(filepath.Dir(file), 0o755))
	p.must(os.WriteFile(file, []byte(content), 0o644))
}

// run requires an exit code of a program on the machine, and returns its stdout.
func (p *project) run(code int, program string, args ...string) string {
	p.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.Command(filepath.Join(p.Bin, program), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.Env, &stdout, &stderr
	err := cmd.Run()
	if p.said = stderr.String() + stdout.String(); cmd.ProcessState.ExitCode() != code {
		p.Fatalf("%s %q: %v, want exit %d\n%s", program, args, err, code, p.said)
	}
	return strings.TrimSpace(stdout.String())
}

func (p *project) bridle(code int, args ...string) string {
	p.Helper()
	return p.run(code, "bridle", args...)
}

func (p *project) wantSaid(patterns ...string) {
	p.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(p.said) {
			p.Errorf("nothing matches %q in:\n%s", pattern, p.said)
		}
	}
}

func decoded[T any](p *project, args ...string) (value T) {
	p.Helper()
	p.must(json.Unmarshal([]byte(p.bridle(0, append(args, "--json")...)), &value))
	return value
}

func (p *project) receipt() land.Predicate { return decoded[land.Receipt](p, "receipt").Predicate }
func (p *project) status() engine.Summary  { return decoded[engine.Summary](p, "status") }

func (p *project) lastRequest() model.Conversation {
	seen := p.Seen()
	if len(seen) == 0 {
		p.Fatal("the model was never called")
	}
	return seen[len(seen)-1]
}

// doing returns a model that makes each tool call once, whatever comes of it, and then ends its turn.
func doing(calls ...model.Reply) model.Script {
	return func(c model.Conversation) model.Reply {
		if len(c.Results) < len(calls) {
			return calls[len(c.Results)]
		}
		return model.Text("Done.")
	}
}

func reviewing(c model.Conversation) bool { return strings.Contains(c.Prompt, "# Your role: reviewer") }

// approval is a reviewer's last message, with the ticket of its prompt.
func approval(c model.Conversation) model.Reply {
	ticket := regexp.MustCompile(`"ticket": "\w+"`).FindString(c.Prompt)
	return model.Text(fmt.Sprintf("It is done.\n\n```json\n{%s, \"verdict\": \"pass\"}\n```", ticket))
}
