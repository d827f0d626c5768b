package kit

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"bridle/internal/agent/agenttest"
	"bridle/internal/cli"
	"bridle/internal/proc"
	"bridle/internal/testenv"
)

func TestMain(m *testing.M) { agenttest.Main(m, cli.Main) }

// A project is an empty folder on a machine with one agent.
type project struct {
	*testing.T
	*agenttest.Machine
	dir string
}

func newProject(t *testing.T, agent string, script agenttest.Script) *project {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs a real agent CLI")
	}
	p := &project{T: t, Machine: agenttest.New(t, agent, script)}
	p.dir = filepath.Join(p.Home, "shelf")
	p.WriteHome(t, ".gitconfig", "[user]\nname = Test User\nemail = user@example.com\n")
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(p.Bin, "bridle"))
	}
	if err != nil || os.Mkdir(p.dir, 0o755) != nil {
		t.Fatal("make the project:", err)
	}
	return p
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

// descriptions returns the start of the description of each of the project's files that match a glob.
func (p *project) descriptions(glob string, count int) []string {
	files, _ := filepath.Glob(filepath.Join(p.dir, glob))
	if len(files) != count {
		p.Fatalf("%s matches %d files, want %d", glob, len(files), count)
	}
	var found []string
	for _, file := range files {
		content, _ := os.ReadFile(file)
		found = append(found, string(regexp.MustCompile(`description(?::| =) "?([\w ,.-]{10,40})`).FindSubmatch(content)[1]))
	}
	return found
}

func TestRealCLIsLoadTheKit(t *testing.T) {
	t.Parallel()
	const skills, commands, agents = 11, 12, 8
	for name, c := range map[string]struct {
		launch string
		// offered counts the files whose descriptions the model has to be shown, and says is more text that it has to see.
		offered map[string]int
		says    []string
	}{
		"copilot": {
			"echo Hello | copilot --allow-all-tools --trust-folder",
			map[string]int{".github/agents/*": agents, ".agents/skills/*/SKILL.md": skills + commands}, []string{"never with force"},
		},
		"claude": {
			"echo '/harness.issue the shelf is upside down' | claude -p",
			map[string]int{".claude/agents/*": agents, ".claude/skills/*/SKILL.md": skills, ".claude/commands/*": commands},
			[]string{"never with force", "if any: the shelf is upside down"},
		},
		"codex": {
			// For a model that it knows, Codex shows its agents only after a tool search.
			`echo Hello | codex exec -m unknown -c "projects={\"$PWD\"={trust_level=\"trusted\"}}" -`,
			map[string]int{".codex/agents/*": agents, ".agents/skills/*/SKILL.md": skills + commands}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, name, agenttest.Steps(agenttest.Text("Done.")))
			p.shell("bridle init --kit && " + c.launch)
			wanted := append(c.says, "Bridle keeps the task list")
			for glob, count := range c.offered {
				wanted = append(wanted, p.descriptions(glob, count)...)
			}
			for _, text := range wanted {
				if !slices.ContainsFunc(p.Seen(), func(seen agenttest.Conversation) bool { return strings.Contains(seen.Body, text) }) {
					t.Errorf("the model was never shown %q", text)
				}
			}
		})
	}
}

func TestRealCLIsWriteAStepInAProjectWithTheKit(t *testing.T) {
	t.Parallel()
	asked := regexp.MustCompile("Write `(\\S+)`")
	for _, name := range []string{"copilot", "claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, name, func(c agenttest.Conversation) agenttest.Reply {
				if file := asked.FindStringSubmatch(c.Prompt); file != nil && c.Step == 0 {
					return agenttest.Shell(`printf '## Requirements\nLend books.\n## Acceptance criteria\nA loan is listed.\n' > ` + file[1])
				}
				return agenttest.Text("Done.")
			})
			p.shell("bridle init --kit && git add -A && git commit -qm Start && bridle plan --step spec --attempts 1 'Lend books'")
			if spec := p.shell("git show 001-lend-books:specs/001-lend-books/spec.md"); !strings.Contains(spec, "A loan is listed.") {
				t.Errorf("the committed spec is %q", spec)
			}
		})
	}
}

func TestSkillsRefAcceptsEverySkill(t *testing.T) {
	validator := filepath.Join(testenv.NodeModules(t, "runners"), "skills-ref", "dist", "index.js")
	p := newProject(t, "codex", nil)
	p.Machine.Setenv("VALIDATOR=" + validator)
	out := p.shell(`bridle init --kit >/dev/null 2>&1 && bridle skill new my-own >/dev/null && mkdir .claude/skills/empty && node --input-type=module -e '
		const { validate } = await import(process.env.VALIDATOR);
		for (const dir of process.argv.slice(1)) console.log((await validate(dir)).join() || "accepted");
	' .agents/skills/* .claude/skills/*`)
	// The empty folder shows that the validator can refuse.
	if rest := strings.ReplaceAll(out, "accepted\n", ""); strings.Count(out, "accepted") != 35 || rest != "Missing required file: SKILL.md\n" {
		t.Errorf("skills-ref said:\n%s", out)
	}
}
