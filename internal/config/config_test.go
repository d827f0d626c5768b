package config

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"bridle/internal/check"
	"bridle/internal/fault"
	"bridle/internal/pipeline"
	"bridle/internal/task"
)

const sample = `# every kind of key
tasks: specs/003-loans/tasks.md
agent: {name: copilot, model: gpt-5.5}
roles: {reviewer: {agent: claude}, test-writer: {model: small}}
pipeline: tdd
setup: {run: npm ci, inputs: [package-lock.json]}
carry: .env.test
checks:
  - &web {name: test, run: npm test, dir: web, paths: [web/**]}
  - {<<: *web, name: lint, run: npm run lint, severity: warning}
  - name: e2e
    run: |
      npx playwright test
    serve: {run: npm start, port: 3000}
    timeout: 5m
  - {run: sh ~/held-out/run.sh, hidden: true, tasks: [3, T004]}
  - true
protect: [migrations/**]
limits: {attempts: 4, cost_usd: 20, prompts: 200}
`

func load(content string, flags Flags, env ...string) (*Settings, error) {
	file, err := parseFile([]byte(content))
	if err != nil {
		return nil, err
	}
	return resolve(file, flags, env)
}

func mustLoad(t *testing.T, content string, flags Flags, env ...string) *Settings {
	t.Helper()
	s, err := load(content, flags, env...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryKindOfKey(t *testing.T) {
	s := mustLoad(t, sample, Flags{})
	web := []string{"web/**"}
	for name, pair := range map[string][2]any{
		"checks": {s.Checks, []check.Check{
			{Name: "test", Run: "npm test", Dir: "web", Paths: web},
			{Name: "lint", Run: "npm run lint", Dir: "web", Paths: web, Severity: check.Warning},
			{Name: "e2e", Run: "npx playwright test\n", Serve: &check.Serve{Run: "npm start", Port: 3000}, Timeout: 5 * time.Minute},
			{Name: "held-out", Run: "sh ~/held-out/run.sh", Hidden: true, Tasks: []string{"3", "T004"}},
			{Name: "true", Run: "true"},
		}},
		"setup":       {s.Setup, []check.Setup{{Run: "npm ci", Inputs: []string{"package-lock.json"}}}},
		"carry":       {s.Carry, []string{".env.test"}},
		"spend":       {s.Spend, task.Usage{task.CostUSD: 20, task.Prompts: 200}},
		"attempts":    {s.Attempts, 4},
		"timeout":     {s.AgentTimeout, 45 * time.Minute},
		"implementer": {s.AgentFor(pipeline.Implementer), Agent{Name: "copilot", Model: "gpt-5.5"}},
		"reviewer":    {s.AgentFor(pipeline.Reviewer), Agent{Name: "claude"}},
		"test-writer": {s.AgentFor(pipeline.TestWriter), Agent{Name: "copilot", Model: "small"}},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestHoweverTheFileIsSaved(t *testing.T) {
	want := mustLoad(t, sample, Flags{})
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, saved := range map[string]string{"BOM": "\ufeff" + sample, "CRLF": crlf, "UTF-16": utf16, "no last newline": strings.TrimSpace(sample)} {
		if diff := cmp.Diff(want, mustLoad(t, saved, Flags{})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for _, empty := range []string{"", "# nothing\n", "---\n", "checks:\nagent:\n", "{}"} {
		if diff := cmp.Diff(mustLoad(t, "", Flags{}), mustLoad(t, empty, Flags{})); diff != "" {
			t.Errorf("%q: %s", empty, diff)
		}
	}
}

func TestTheStrongerSourceChoosesTheAgent(t *testing.T) {
	const file = "agent: {name: copilot, model: gpt-5.5}"
	for flag, want := range map[[2]string]Agent{
		{"agent-cmd", "x"}:   {Command: "x"},
		{"agent", "claude"}:  {Name: "claude"},
		{"agent", "copilot"}: {Name: "copilot", Model: "gpt-5.5"},
		{"model", "other"}:   {Name: "copilot", Model: "other"},
	} {
		got := mustLoad(t, file, Flags{Values: map[string]string{flag[0]: flag[1]}}, "BRIDLE_AGENT_CMD=weakest").Agent
		if got != want {
			t.Errorf("--%s %s: %+v, want %+v", flag[0], flag[1], got, want)
		}
	}
}

func TestCheckFlagsReplaceTheFilesChecks(t *testing.T) {
	got := mustLoad(t, sample, Flags{Checks: []string{"make", "make"}}).Checks
	if diff := cmp.Diff([]check.Check{{Name: "make", Run: "make"}, {Name: "make 2", Run: "make"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsNameTheLineAndAWayOut(t *testing.T) {
	for content, want := range map[string]string{
		"pipeline: solo\nlimits:\n  atempts: 2":          `:3: unknown key "atempts"; did you mean "attempts"?`,
		"roles: {critic: {agent: x}}":                    `:1: unknown key "critic"; the keys here are`,
		"checks:\n  - run: a\n    sevrity: warning":      `:3: unknown key "sevrity"`,
		"checks:\n  - run: a\n    severity: info":        `:3: "info" is not a severity`,
		"checks:\n  - name: a":                           `:2: an entry of checks has no command`,
		"checks: [{name: a, run: x}, {name: a, run: y}]": `two checks are named "a"`,
		"checks: [{run: a, dir: ../b}]":                  `outside the project`,
		"checks: [{run: a, serve: {run: b}}]":            `serve needs a port`,
		"checks: [{run: [a, b]}]":                        `run takes a single value`,
		"\nlimits: {cost_usd: -1}":                       `:2: "-1" is not a value for limits.cost_usd`,
		"limits:\n  cost_usd:":                           `:2: "" is not a value for limits.cost_usd`,
		"limits: 3":                                      `:1: limits has to hold keys`,
		"protect: ['a[']":                                `is not a glob`,
		"protect:\n  - *.sql":                            `:2: *.sql names no anchor`,
		"task_check: ! grep x y":                         `:1: `,
		"pipeline: solo\npipeline: tdd":                  `:2: `,
		"agent:\n\tname: x":                              `:2: `,
		"pipeline: solo\n---\npipeline: tdd":             `:3: a second YAML document`,
		"- a\n- b":                                       `:1: the file has to hold keys`,
		"a\x00b":                                         `not text`,
	} {
		_, err := load(content, Flags{})
		if err == nil || fault.KindOf(err) != fault.BadInput || !strings.HasPrefix(err.Error(), FileName) ||
			!strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "; ") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(sample)
	f.Add("a: &a [*a]")
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := load(content, Flags{}); err != nil && fault.KindOf(err) != fault.BadInput {
			t.Errorf("not reported as bad input: %v", err)
		}
	})
}
