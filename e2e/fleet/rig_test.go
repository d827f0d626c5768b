package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"bridle/internal/agent/agenttest"
	"bridle/internal/cli"
	"bridle/internal/engine"
	"bridle/internal/fleet"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/testenv"
)

var (
	machine *testenv.Machine
	// shared is the server of the tests that do not restart it.
	shared struct {
		sync.Mutex
		*server
		dir string
	}
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	dir, err := os.MkdirTemp("", "fleet-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	machine, shared.dir = testenv.NewMachine(dir), filepath.Join(dir, "server.d")
	defer func() {
		if shared.server != nil {
			shared.end()
		}
	}()
	return s.M.Run()
}

func TestMain(m *testing.M) {
	if strings.HasSuffix(os.Args[0], ".test") {
		agenttest.Isolate()
	}
	testscript.Main(suite{m}, map[string]func(){"bridle": func() { os.Exit(cli.Main()) }, "bridle-fleet": func() { os.Exit(fleet.Main()) }})
}

// A process is a program in the background, whose output goes to a file.
type process struct {
	*exec.Cmd
	log  string
	gone chan struct{}
}

func spawn(t testing.TB, dir string, env []string, log string, argv ...string) *process {
	t.Helper()
	output, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	p := &process{Cmd: exec.CommandContext(context.Background(), argv[0], argv[1:]...), log: log, gone: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = dir, env, output, output
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = p.Wait(); close(p.gone) }()
	return p
}

func (p *process) signal(signal syscall.Signal) { _ = p.Process.Signal(signal) } // it may have ended

func (p *process) end() {
	p.signal(syscall.SIGKILL)
	<-p.gone
}

func (p *process) said() string {
	output, _ := os.ReadFile(p.log)
	return string(output)
}

// A server is `temporal server start-dev` on a database file.
type server struct {
	*process
	dir, address string
	flags        []string
}

func freePort(t testing.TB) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func newServer(t testing.TB, dir string, flags ...string) *server {
	s := &server{dir: dir, flags: flags, address: "127.0.0.1:" + freePort(t)}
	s.start(t)
	return s
}

func (s *server) start(t testing.TB) {
	temporal, env := testenv.Tool(t, "temporal"), []string{"HOME=" + s.dir}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(s.address)
	argv := []string{temporal, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", "temporal.db"}
	s.process = spawn(t, s.dir, env, filepath.Join(s.dir, "log"), append(argv, s.flags...)...)
	eventually(t, "the server to start", s.said, func() bool { return strings.Contains(s.said(), ":"+port) })
}

// eventually waits for a condition. Its limit only keeps a broken test from hanging.
func eventually(t testing.TB, what string, story func() string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Since(start) > 5*time.Minute {
			t.Fatalf("gave up waiting for %s:\n%s", what, story())
		}
	}
}

// A team is a bare remote, a user with a clone of it, and workers. Agents and checks on all of them can write to $OUT.
type team struct {
	testing.TB
	server           *server
	dir, remote, out string
	env              []string
	processes        []*process
	// said is all that the user's last command printed.
	said string
}

// newTeam pushes the gauntlet's shell project, as prepare leaves it. The agent, $AGENT, is a script that can use the gauntlet's moves.
func newTeam(t testing.TB, prepare, agent string) *team {
	testenv.Tool(t, "temporal")
	if parallel, ok := t.(*testing.T); ok {
		parallel.Parallel()
	}
	dir, err := os.MkdirTemp("", "team-") // the test's own has too long a name for Unix sockets
	if err != nil {
		t.Fatal(err)
	}
	m := &team{TB: t, dir: dir, remote: filepath.Join(dir, filepath.Base(dir)+".git"), out: filepath.Join(dir, "cache", "out")}
	t.Cleanup(func() {
		for _, p := range m.processes {
			p.end()
		}
		if t.Failed() {
			t.Log(m.story())
		}
		os.RemoveAll(dir)
	})
	testdata := filepath.Join(testenv.Root(), "e2e", "testdata")
	m.write("cache/out/.keep", "")
	m.write("agent.sh", fmt.Sprintf(". %q\n. %q\n%s\n", filepath.Join(dir, "moves.sh"), filepath.Join(testdata, "agent-lib.sh"), agent))
	m.unpack(filepath.Join(testdata, "gauntlet"))
	m.env = append(m.account("user"), "AGENT=sh "+filepath.Join(dir, "agent.sh"), "REMOTE="+m.remote)
	m.sh(`git init -q --bare "$REMOTE"; git init -q; git remote add origin "$REMOTE"` + "\n" + prepare + "\ngit add -A; git commit -q -m start; git tag start; git push -q -u origin main")
	return m
}

func (m *team) write(name, content string) {
	file := filepath.Join(m.dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644)); err != nil {
		m.Fatal(err)
	}
}

func (m *team) unpack(gauntlet string) {
	moves, err := os.ReadFile(filepath.Join(gauntlet, "moves.sh"))
	archive, archiveErr := txtar.ParseFile(filepath.Join(gauntlet, "projects", "shell.txtar"))
	if err = cmp.Or(err, archiveErr); err != nil {
		m.Fatal(err)
	}
	for _, file := range archive.Files {
		if file.Name == "moves.sh" {
			file.Data = append(moves, file.Data...)
		}
		m.write(file.Name, string(file.Data))
	}
}

// account returns the environment of a new home.
func (m *team) account(name string) []string {
	env, err := machine.User(filepath.Join(m.dir, name))
	if err != nil {
		m.Fatal(err)
	}
	return proc.Setenv(env, "OUT="+m.out, "XDG_CACHE_HOME="+filepath.Dir(m.out), "MACHINE="+name)
}

// address returns the variable that names the team's server. Unless the team has its own, that is the shared one.
func (m *team) address() string {
	if m.server == nil {
		shared.Lock()
		defer shared.Unlock()
		if shared.server == nil {
			shared.server = newServer(m, shared.dir)
		}
		m.server = shared.server
	}
	return "TEMPORAL_ADDRESS=" + m.server.address
}

func (m *team) background(name string, env []string, script string) *process {
	p := spawn(m, filepath.Join(m.dir, "repo"), env, filepath.Join(m.dir, name+".log"), "sh", "-c", "exec "+script)
	m.processes = append(m.processes, p)
	return p
}

// start runs one of the user's commands in the background.
func (m *team) start(name, script string) *process {
	return m.background(name, append(slices.Clone(m.env), m.address()), script)
}

// hire starts a worker in a home of its own, with some more variables.
func (m *team) hire(name string, vars ...string) *process {
	return m.hireIn(proc.Setenv(m.account(name), vars...), name, "")
}

func (m *team) hireIn(env []string, name, flags string) *process {
	p := m.background(name, append(env, m.address()), fmt.Sprintf("bridle-fleet -C / worker %q --name %s %s", m.remote, name, flags))
	m.await(p, "serves the queue")
	return p
}

func (m *team) story() (all string) {
	for _, p := range m.processes {
		all += "== " + filepath.Base(p.log) + "\n" + p.said()
	}
	return all
}

func (m *team) await(p *process, pattern string) {
	m.Helper()
	wanted := regexp.MustCompile(pattern)
	eventually(m, pattern, m.story, func() bool {
		select {
		case <-p.gone:
			if !wanted.MatchString(p.said()) {
				m.Fatalf("it ended without saying %q:\n%s", pattern, p.said())
			}
		default:
		}
		return wanted.MatchString(p.said())
	})
}

// awaitFile returns the content of a file in $OUT, once it has any.
func (m *team) awaitFile(name string) (content string) {
	m.Helper()
	eventually(m, name, m.story, func() bool {
		data, _ := os.ReadFile(filepath.Join(m.out, name))
		content = strings.TrimSpace(string(data))
		return content != ""
	})
	return content
}

// finish waits for a process, and requires its exit code.
func (m *team) finish(p *process, code int) {
	m.Helper()
	eventually(m, "the end of "+p.log, m.story, func() bool {
		select {
		case <-p.gone:
			return true
		default:
			return false
		}
	})
	if m.said = p.said(); p.ProcessState.ExitCode() != code {
		m.Fatalf("%v, want exit %d:\n%s", p.ProcessState, code, m.said)
	}
}

// exits runs a script as the user, requires its exit code, and returns its stdout.
func (m *team) exits(code int, script string) string {
	m.Helper()
	ctx, cancel := context.WithTimeout(m.Context(), 5*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "sh", "-c", ". ../moves.sh\n"+script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = filepath.Join(m.dir, "repo"), m.env, &stdout, &stderr, time.Second
	if m.server != nil {
		cmd.Env = append(slices.Clone(m.env), m.address())
	}
	err := cmd.Run()
	if m.said = stderr.String() + stdout.String(); cmd.ProcessState.ExitCode() != code {
		m.Fatalf("%s: %v, want exit %d\n%s", script, err, code, m.said)
	}
	return strings.TrimSpace(stdout.String())
}

func (m *team) sh(script string) string {
	m.Helper()
	return m.exits(0, script)
}

func (m *team) want(script, output string) {
	m.Helper()
	if got := m.sh(script); got != output {
		m.Errorf("%s printed\n%s\nwant\n%s", script, got, output)
	}
}

func (m *team) wantSaid(patterns ...string) {
	m.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(m.said) {
			m.Errorf("nothing matches %q in:\n%s", pattern, m.said)
		}
	}
}

// wantTasks requires each task's status or, if it is done, its proof level.
func (m *team) wantTasks(want string) {
	m.Helper()
	var words []string
	for _, entry := range decoded[[]engine.Entry](m, "bridle-fleet task list --json") {
		words = append(words, cmp.Or(string(entry.Level), string(entry.Status)))
	}
	if got := strings.Join(words, " "); got != want {
		m.Errorf("tasks are %q, want %q", got, want)
	}
}

func decoded[T any](m *team, script string) (value T) {
	m.Helper()
	if err := json.Unmarshal([]byte(m.sh(script)), &value); err != nil {
		m.Fatal(err)
	}
	return value
}

func (m *team) events(output string) (all []ledger.Event) {
	m.Helper()
	for line := range strings.Lines(output) {
		var event ledger.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			m.Fatalf("%v: %s", err, line)
		}
		all = append(all, event)
	}
	return all
}

// The usual run, whose tasks each write a file of their own.
const (
	writeOwnFile = `echo "$MACHINE" >"$BRIDLE_TASK_ID.txt"`
	run          = `bridle-fleet run --agent-cmd "$AGENT" --check 'sh test.sh add' --task-check 'test -s "$BRIDLE_TASK_ID.txt"'`
	// landedTasks prints the task of each commit on the remote's branch, in order of their numbers.
	landedTasks = `git -C "$REMOTE" log --format='%(trailers:key=Task-ID,valueonly,separator=)' main | grep . | sort -n | paste -sd' ' -`
)

func numbers(n int) string {
	var all []string
	for i := range n {
		all = append(all, strconv.Itoa(i+1))
	}
	return strings.Join(all, " ")
}

// tasks writes a list of n tasks.
func tasks(n int) string { return "printf -- '- [ ] Task %s\\n' " + numbers(n) + " >tasks.md" }
