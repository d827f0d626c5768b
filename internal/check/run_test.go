package check

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/evidence"
	"bridle/internal/proc"
	"bridle/internal/secret"
	"bridle/internal/testenv"
	"bridle/internal/text"
)

func TestMain(m *testing.M) {
	proc.Dispatch()
	serveIfAsked()
	os.Exit(m.Run())
}

type files map[string]string

func (f files) write(t *testing.T, root string) string {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func place(t *testing.T, f files) Place {
	return Place{Root: f.write(t, t.TempDir()), Env: append(os.Environ(), "AGENT=0"), Scratch: t.TempDir(), Timeout: 5 * time.Minute}
}

func run(t *testing.T, c Check, at Place) evidence.Result {
	t.Helper()
	result, err := Run(t.Context(), c, at)
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Excerpt) > 4096 || !utf8.ValidString(result.Excerpt) || result.Excerpt != text.Plain(result.Excerpt) {
		t.Errorf("the excerpt of %d bytes is not short and plain: %q", len(result.Excerpt), result.Excerpt)
	}
	return result
}

func mentions(t *testing.T, excerpt string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(excerpt, want) {
			t.Errorf("no %q in:\n%s", want, excerpt)
		}
	}
}

func goModule(tests string) files {
	return files{"go.mod": "module m\n\ngo 1.22\n", "m_test.go": "package m\n\nimport \"testing\"\n\n" + tests}
}

func TestPlainCommand(t *testing.T) {
	at := place(t, files{"web/name": "web\n"})
	var log strings.Builder
	at.Log = &log
	want := evidence.Result{Digest: fmt.Sprintf("%x", sha256.Sum256([]byte("web\nwarning\n")))}
	if diff := cmp.Diff(want, run(t, Check{Run: "cat name; echo warning >&2", Dir: "web"}, at)); diff != "" {
		t.Error(diff)
	}
	if log.String() != "web\nwarning\n" {
		t.Errorf("log = %q", log.String())
	}
	if left, _ := os.ReadDir(at.Root); len(left) != 1 {
		t.Errorf("the checkout holds more than web: %v", left)
	}
}

func TestFailuresAreResults(t *testing.T) {
	for says, c := range map[string]Check{
		"status 7 and printed nothing": {Run: "exit 7"},
		"directory gone does not":      {Run: "true", Dir: "gone"},
		"stopped after 200ms":          {Run: "trap 'exit 0' TERM; sleep 60 & wait", Timeout: 200 * time.Millisecond},
		"\na.go:1: red":                {Run: `printf 'x\n%s/a.go:1: \033[31mred\n' "$PWD"; false`},
	} {
		result := run(t, c, place(t, nil))
		if result.ExitCode == 0 || !result.Unexplained || result.TimedOut != (c.Timeout > 0) {
			t.Errorf("%s: %+v", c.Run, result)
		}
		mentions(t, result.Excerpt, says)
	}
}

func TestCancellationIsAnError(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Run(ctx, Check{Run: "sleep 60"}, place(t, nil)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("err = %v", err)
	}
}

func TestExcerptFindsTheErrorInHugeOutput(t *testing.T) {
	const noise = `head -c 4000000 /dev/zero | tr '\0' '\377'; echo; seq 20000; `
	result := run(t, Check{Run: noise + "echo 'error: the needle'; " + noise + "echo the end; false"}, place(t, nil))
	mentions(t, result.Excerpt, "error: the needle", "the end")
}

func TestSecretsAreMasked(t *testing.T) {
	const value = "correct-horse-battery-staple"
	at := place(t, goModule(`func TestLeak(t *testing.T) { t.Run("`+value+`", func(t *testing.T) { t.Error("`+value+`") }) }`))
	var log strings.Builder
	at.Log, at.Masker = &log, secret.NewMasker([]string{"API_TOKEN=" + value})
	result := run(t, Check{Run: "go test; echo " + value + "; exit 3"}, at)
	if all := fmt.Sprint(result, log.String()); strings.Contains(all, value) || len(result.Tests) != 2 {
		t.Error(all)
	}
}

func TestNewFailuresComeBeforeKnownOnes(t *testing.T) {
	tests := `func TestZNew(t *testing.T) { t.Error("the news") }` + "\n" + `func TestPasses(t *testing.T) { t.Log("chatter") }` + "\n"
	var baseline []evidence.Test
	for i := range 40 {
		tests += fmt.Sprintf("func TestOld%d(t *testing.T) { t.Error(%q) }\n", i, strings.Repeat("old ", 500))
		baseline = append(baseline, evidence.Test{Suite: "m", Name: fmt.Sprint("TestOld", i), Outcome: evidence.Failed})
	}
	at := place(t, goModule(tests))
	at.Baseline = baseline
	result := run(t, Check{Run: "go test ./..."}, at)
	mentions(t, result.Excerpt, "FAILED m TestZNew\n", "the news", "Also failed: ")
	if strings.Contains(result.Excerpt, "chatter") || result.Unexplained {
		t.Errorf("%+v", result)
	}
}

func TestTimeoutNamesTheTestThatHung(t *testing.T) {
	testenv.Tool(t, "python3")
	at := place(t, files{"test_a.py": "import time, unittest\nclass A(unittest.TestCase):\n  def test_hangs(self): time.sleep(60)\n"})
	result := run(t, Check{Run: "python3 -m unittest", Timeout: 4 * time.Second}, at)
	mentions(t, result.Excerpt, "stopped after 4s", "A.test_hangs")
}

func TestGoTestsAreNeverCached(t *testing.T) {
	at := place(t, goModule(`func TestRuns(t *testing.T) {}`))
	if _, err := proc.Tool(t.Context(), proc.Spec{Argv: proc.Shell("go test ./..."), Dir: at.Root, Env: at.Env}); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		var log strings.Builder
		at.Log = &log
		if result := run(t, Check{Run: "go test ./..."}, at); len(result.Tests) != 1 || strings.Contains(log.String(), "cached") {
			t.Errorf("%+v\n%s", result, log.String())
		}
	}
}

func TestGoSettingsStayInForce(t *testing.T) {
	project := goModule("")
	project["m_test.go"] = "//go:build mine\n\n" + project["m_test.go"] + "func TestTagged(t *testing.T) {}"
	project["goenv"] = "GOFLAGS=-tags=mine\n"
	at := place(t, project)
	for _, setting := range []string{"GOENV=" + filepath.Join(at.Root, "goenv"), "GOFLAGS=-tags=mine"} {
		at.Env = proc.Setenv(proc.Unsetenv(os.Environ(), "GOFLAGS"), setting)
		result := run(t, Check{Run: `go test ./... && test "$(go env GOFLAGS)" = -tags=mine`}, at)
		if result.ExitCode != 0 || len(result.Tests) != 1 {
			t.Errorf("%s: %+v", setting, result)
		}
	}
}

func TestHooksWorkInTheSandbox(t *testing.T) {
	sandbox, why := proc.Available()
	if sandbox == proc.NoSandbox {
		testenv.Missing(t, "a sandbox: "+why)
	}
	at := place(t, goModule(`func TestRuns(t *testing.T) {}`))
	tmp := t.TempDir()
	at.Env = proc.Setenv(at.Env, "TMPDIR="+tmp)
	at.Confinement = proc.Confinement{Sandbox: sandbox, Writable: append(proc.ToolCaches(at.Env), at.Root, tmp)}
	if result := run(t, Check{Run: "go test ./..."}, at); result.ExitCode != 0 || len(result.Tests) != 1 {
		t.Errorf("%+v", result)
	}
}

func TestKeep(t *testing.T) {
	at := place(t, files{"web/out/a/shot.png": "1", "web/report/index.html": "2", "web/other": "3"})
	at.KeepDir = t.TempDir()
	outside := files{"private": "4"}.write(t, t.TempDir())
	run(t, Check{
		Run: fmt.Sprintf("ln -s %s out/dir; ln -s %[1]s/private out/file; mkfifo out/pipe; false", outside),
		Dir: "web", Keep: []string{"out/**", "report", "out/dir/*", "../../*/private"},
	}, at)
	var kept []string
	_ = fs.WalkDir(os.DirFS(at.KeepDir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			kept = append(kept, name)
		}
		return nil
	})
	if diff := cmp.Diff([]string{"web/out/a/shot.png", "web/report/index.html"}, kept); diff != "" {
		t.Error(diff)
	}
}

func TestMissingProgram(t *testing.T) {
	env := []string{"PATH=" + files{"present": ""}.write(t, t.TempDir())}
	for line, want := range map[string]string{
		"absent -x": "absent", "A=1 absent && present": "absent", "(absent | present)": "absent",
		"present; absent": "", "cd x && absent": "", "./absent": "", "$TOOL": "", "PATH=bin absent": "",
		"absent || present": "", "! absent": "", "if absent; then :; fi": "", "'": "", "": "",
	} {
		if got, ok := MissingProgram(Check{Run: line}, env); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %t", line, got, ok)
		}
	}
}
