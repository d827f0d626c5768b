package proc

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"bridle/internal/testenv"
)

var bothSandboxes = []Sandbox{Landlock, Bubblewrap}

func TestOnlyWritablePathsCanBeWritten(t *testing.T) {
	eachSandbox(t, bothSandboxes, func(t *testing.T, sandbox Sandbox) {
		dir := t.TempDir()
		for _, file := range []string{"work/a/file", "outside/file", "state.json", "cache/tool/file", "cache/repo/file", "cache/repo/.git/logs/file", "cache/repo-2/file"} {
			write(t, dir+"/"+file, "original")
		}
		if err := errors.Join(os.Symlink(dir, dir+"/link"), os.Symlink(dir+"/outside", dir+"/cache/out"), os.Symlink("../outside", dir+"/work/out")); err != nil {
			t.Fatal(err)
		}
		confinement := Confinement{
			Sandbox:  sandbox,
			Writable: []string{dir + "/link/work", dir + "/state.json", dir + "/cache/repo/.git/logs", dir + "/cache", dir + "/missing", ""},
			ReadOnly: []string{dir + "/link/cache/repo", dir + "/missing too"},
			Records:  dir + "/cache/records",
		}
		check := func(allowed bool, scripts ...string) {
			for _, script := range scripts {
				result, out := capture(t, Run, Spec{Argv: Shell(script), Dir: dir + "/link/work", Confinement: confinement})
				if (result.Code == 0) != allowed {
					t.Errorf("%s: exit %d\n%s", script, result.Code, out)
				}
			}
		}
		check(true,
			"cat ../outside/file ../cache/repo/file /proc/self/stat",
			"mkdir b && ln a/file b/hard && mv a/file b/ && ln -s b c && mkfifo fifo && chmod 600 b/file && rm -r b",
			"echo x > ../state.json", "echo x > ../cache/tool/new", "echo x > ../cache/repo-2/file", "echo x > ../cache/repo/.git/logs/new",
			"echo x > /dev/null", ": <> /dev/ptmx", `rm "$(mktemp -p /dev/shm)"`,
		)
		check(false,
			"echo x >> ../outside/file", "echo x > ../outside/new", "rm ../outside/file", "mv ../outside/file .", "mkdir ../new",
			"echo x > out/file", "echo x > ../cache/out/file", "ln ../outside/file hard",
			"echo x > ../cache/repo/file", "echo x > ../cache/repo/.git/new", "mv ../cache/repo ../cache/moved", "rm ../cache/records/*",
		)
		for _, file := range []string{"outside/file", "cache/repo/file"} {
			if content, err := os.ReadFile(dir + "/" + file); string(content) != "original" {
				t.Errorf("%s holds %q, %v", file, content, err)
			}
		}
	})
}

func TestWritableRootStillSparesReadOnlyPaths(t *testing.T) {
	eachSandbox(t, bothSandboxes, func(t *testing.T, sandbox Sandbox) {
		dir := t.TempDir()
		write(t, dir+"/open/file", "")
		write(t, dir+"/repo/file", "")
		_, out := capture(t, Run, Spec{
			Argv: Shell("exec 2>/dev/null; for d in open repo; do touch $d/new && echo $d; done"), Dir: dir,
			Confinement: Confinement{Sandbox: sandbox, Writable: []string{"/"}, ReadOnly: []string{dir + "/repo"}},
		})
		if out != "open\n" {
			t.Errorf("wrote to %q", out)
		}
	})
}

func TestSocketsStayUsable(t *testing.T) {
	node := testenv.Tool(t, "node")
	eachSandbox(t, bothSandboxes, func(t *testing.T, sandbox Sandbox) {
		for network, address := range map[string]string{"unix": t.TempDir() + "/s", "tcp": "127.0.0.1:0"} {
			listener, err := net.Listen(network, address)
			if err != nil {
				t.Fatal(err)
			}
			go func() {
				if conn, err := listener.Accept(); err == nil {
					_, _ = conn.Write([]byte("hello"))
					conn.Close()
				}
			}()
			const client = `net.connect(...process.argv[1].split(":").reverse()).pipe(process.stdout)`
			_, out := capture(t, Run, Spec{Argv: []string{node, "-e", client, listener.Addr().String()}, Confinement: Confinement{Sandbox: sandbox}})
			listener.Close()
			if out != "hello" {
				t.Errorf("%s: got %q", network, out)
			}
		}
	})
}

func TestSandboxConfinesAnOrdinaryUser(t *testing.T) {
	eachSandbox(t, bothSandboxes, func(t *testing.T, sandbox Sandbox) {
		dir, err := os.MkdirTemp("", "user")
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		if err := errors.Join(os.Mkdir(dir+"/work", 0o777), os.Chmod(dir+"/work", 0o777), os.Chmod(dir, 0o777)); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command(copyOfTestBinary(t, dir))
		script := "exec 2>/dev/null; for d in work .; do touch $d/new && echo $d; done"
		cmd.Dir, cmd.Env = dir, Setenv(os.Environ(), standInScript+"="+script, "BRIDLE_SANDBOX="+string(sandbox))
		if os.Geteuid() == 0 {
			const nobody = 65534
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		out, err := cmd.CombinedOutput()
		if strings.HasPrefix(string(out), "no sandbox") || errors.Is(err, os.ErrPermission) {
			testenv.Missing(t, string(sandbox)+" for an ordinary user: "+string(out))
		}
		if string(out) != "work\n" {
			t.Errorf("wrote to %q, %v", out, err)
		}
	})
}

func TestDeniedWriteReadsRealPrograms(t *testing.T) {
	for program, script := range map[string]string{
		"sh":      `echo x > "$TARGET"`,
		"bash":    `bash -c 'echo x > "$TARGET"'`,
		"mkdir":   `mkdir "$TARGET"`,
		"go":      `GOCACHE="$TARGET" go build`,
		"python3": `python3 -c 'import os; open(os.environ["TARGET"], "w")'`,
		"node":    `node -e 'fs.writeFileSync(process.env.TARGET, "")'`,
		"cargo":   `cargo new --name x "$TARGET"`,
	} {
		t.Run(program, func(t *testing.T) {
			testenv.Tool(t, program)
			eachSandbox(t, bothSandboxes, func(t *testing.T, sandbox Sandbox) {
				work, temp, target := t.TempDir(), t.TempDir(), t.TempDir()+"/my output"
				write(t, work+"/go.mod", "module m\n")
				write(t, work+"/m.go", "package m\n")
				_, out := capture(t, Run, Spec{
					Argv: Shell(script), Dir: work, Env: Setenv(os.Environ(), "TARGET="+target, "TMPDIR="+temp),
					Confinement: Confinement{Sandbox: sandbox, Writable: []string{work, temp}},
				})
				if path, _ := DeniedWrite(out); !strings.HasPrefix(path, target) {
					t.Errorf("found %q in:\n%s", path, out)
				}
			})
		})
	}
}

func TestGoBuildsInAFreshHome(t *testing.T) {
	eachSandbox(t, bothSandboxes, func(t *testing.T, sandbox Sandbox) {
		work, temp := t.TempDir(), t.TempDir()
		write(t, work+"/go.mod", "module m\n")
		write(t, work+"/m.go", "package m\n")
		goRoot, err := exec.Command(testenv.Tool(t, "go"), "env", "GOROOT").Output()
		if err != nil {
			t.Fatal(err)
		}
		env := []string{"PATH=" + strings.TrimSpace(string(goRoot)) + "/bin:" + defaultPath, "HOME=" + t.TempDir(), "TMPDIR=" + temp}
		confinement := Confinement{Sandbox: sandbox, Writable: append(ToolCaches(env), work, temp)}
		if result, out := capture(t, Run, Spec{Argv: Shell("go build"), Dir: work, Env: env, Confinement: confinement}); result.Code != 0 || out != "" {
			t.Errorf("exit %d\n%s", result.Code, out)
		}
	})
}

func TestEnvironmentNarrowsTheChoice(t *testing.T) {
	for spelling, sandbox := range map[string]Sandbox{"bubblewrap": Bubblewrap, "bwrap": Bubblewrap, "landlock": Landlock, "Landlock": Landlock} {
		t.Setenv("BRIDLE_SANDBOX", spelling)
		got, reason := Available()
		if works := probe(sandbox) == nil; works && got != sandbox || !works && (got != NoSandbox || reason == "") {
			t.Errorf("asked for %s, got %q, %q", spelling, got, reason)
		}
	}
	t.Setenv("BRIDLE_SANDBOX", "jail")
	if got, reason := Available(); got != NoSandbox || !strings.Contains(reason, `BRIDLE_SANDBOX is "jail"`) {
		t.Errorf("got %q, %q", got, reason)
	}
}
