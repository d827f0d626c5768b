package runner

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"bridle/internal/evidence"
	"bridle/internal/proc"
	"bridle/internal/testenv"
)

var record = flag.Bool("record", false, "save what the real runners print in testdata/recorded")

func TestMain(m *testing.M) {
	proc.Dispatch()
	os.Exit(m.Run())
}

// A scenario is a project in a txtar file. Its comment has paragraphs, each of commands ("$ ") that must
// all give the result that follows, with text that the failures must hold ("says ") or must not ("omits ").
type scenario struct {
	name    string
	archive *txtar.Archive
	needs   []string
	groups  []group
}

type group struct{ commands, want, says, omits []string }

func scenarios(t testing.TB) []scenario {
	files, _ := filepath.Glob("testdata/*.txtar")
	var all []scenario
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		s := scenario{name: strings.TrimSuffix(filepath.Base(file), ".txtar"), archive: archive}
		for paragraph := range strings.SplitSeq(strings.TrimSpace(string(archive.Comment)), "\n\n") {
			var g group
			for line := range strings.SplitSeq(paragraph, "\n") {
				switch word, rest, _ := strings.Cut(line, " "); word {
				case "#":
				case "needs":
					s.needs = strings.Fields(rest)
				case "$":
					g.commands = append(g.commands, rest)
				case "says":
					g.says = append(g.says, rest)
				case "omits":
					g.omits = append(g.omits, rest)
				default:
					g.want = append(g.want, line)
				}
			}
			if len(g.commands) > 0 {
				s.groups = append(s.groups, g)
			}
		}
		all = append(all, s)
	}
	return all
}

// checkout writes the project to a directory with a space in its name.
func (s scenario) checkout(t *testing.T) string {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(parent, "check out")
	if err := txtar.Write(s.archive, root); err != nil {
		t.Fatal(err)
	}
	return root
}

func (g group) verify(t *testing.T, line string, result evidence.Result, failures []Failure) {
	t.Helper()
	if diff := cmp.Diff(g.want, render(result)); diff != "" {
		t.Errorf("%s: exit %d (-want +got):\n%s", line, result.ExitCode, diff)
	}
	said := fmt.Sprint(failures)
	for _, text := range g.says {
		if !strings.Contains(said, text) {
			t.Errorf("%s: failures lack %q:\n%s", line, text, said)
		}
	}
	for _, text := range g.omits {
		if strings.Contains(said, text) {
			t.Errorf("%s: failures hold %q:\n%s", line, text, said)
		}
	}
}

func render(r evidence.Result) []string {
	head := append([]string{map[bool]string{true: "green", false: "red"}[r.ExitCode == 0]}, r.Runners...)
	if r.NoTests {
		head = append(head, "no-tests")
	}
	if r.Unexplained {
		head = append(head, "unexplained")
	}
	lines := []string{strings.Join(head, " ")}
	for _, suite := range r.Broken {
		lines = append(lines, "broken "+suite)
	}
	for _, test := range r.Tests {
		line := fmt.Sprintf("%s %s | %s", test.Outcome, test.Suite, test.Name)
		if test.Parent != "" {
			line += " | " + test.Parent
		}
		lines = append(lines, line)
	}
	return lines
}

func unmasked(s string) string { return s }

func TestRealRunners(t *testing.T) {
	for _, s := range scenarios(t) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			root := s.checkout(t)
			for _, need := range s.needs {
				if !strings.HasPrefix(need, "node_modules") {
					testenv.Tool(t, need)
				} else if err := os.Symlink(testenv.NodeModules(t, "runners"), filepath.Join(root, "node_modules")); err != nil {
					t.Fatal(err)
				} else if _, err := os.Stat(filepath.Join(root, need)); err != nil {
					testenv.Missing(t, "a fresh `npm ci` in testdata/npm/runners")
				}
			}
			var recording txtar.Archive
			for i, g := range s.groups {
				recording.Files = append(recording.Files, g.run(t, root, g.commands[0], fmt.Sprint(i))...)
				for _, line := range g.commands[1:] {
					g.run(t, root, line, "")
				}
			}
			if *record && !t.Failed() {
				if err := os.WriteFile(s.recordingFile(), txtar.Format(&recording), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func (s scenario) recordingFile() string { return "testdata/recorded/" + s.name + ".txtar" }

// run runs one command, and returns what a replay needs, named under prefix.
func (g group) run(t *testing.T, root, line, prefix string) []txtar.File {
	env := proc.Unsetenv(os.Environ(), "GOFLAGS", "CI", "RUST_BACKTRACE")
	env = proc.Setenv(env, "PWD="+root, "GOFLAGS=", "AGENT=0", "npm_config_update_notifier=false",
		"PATH="+root+"/node_modules/.bin:"+os.Getenv("PATH"))
	w, err := Start(Command{Line: line, Root: root, Dir: root, Env: env, Scratch: filepath.Dir(root), Mask: unmasked, Results: []string{"out/*"}})
	if err != nil {
		t.Fatal(err)
	}
	var printed bytes.Buffer
	output := io.MultiWriter(w, &printed)
	ended, err := proc.Run(t.Context(), proc.Spec{Argv: proc.Shell(line), Dir: root, Env: w.Env(), Stdout: output, Stderr: output, Timeout: 5 * time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	result, failures := w.Finish(ended.Code, ended.Ending == proc.TimedOut)
	g.verify(t, line, result, failures)
	if !cmp.Equal(g.want, render(result)) {
		t.Log(printed.String())
	}
	files := []txtar.File{{Name: prefix + "/exit", Data: fmt.Append(nil, ended.Code)}, {Name: prefix + "/output", Data: portable(printed.Bytes(), root, w.Dir())}}
	save := func(name, path string) {
		content, _ := os.ReadFile(path)
		files = append(files, txtar.File{Name: prefix + name, Data: portable(content, root, w.Dir())})
	}
	reports, _ := filepath.Glob(filepath.Join(w.Dir(), reportsDir, "*"))
	for i, path := range reports {
		runner, _, _ := strings.Cut(filepath.Base(path), ".")
		save(fmt.Sprintf("/reports/%s.%d", runner, i), path)
	}
	for path, now := range resultFiles(w.command) {
		if now != w.before[path] {
			save("/files"+strings.TrimPrefix(path, root), path)
		}
	}
	return files
}
