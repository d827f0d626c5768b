package agenttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"bridle/internal/proc"
	"bridle/internal/testenv"
)

// A Machine is a user's account, built from scratch, whose agents are logged in to a scripted model.
type Machine struct {
	*Server
	// Env is the whole environment. Its PATH is Bin alone.
	Env []string
	// Home, Bin and Tmp are throwaway directories, none inside another.
	Home, Bin, Tmp string
}

// New returns a machine with one pinned agent, git, sh, bash, node, the common file tools, and the
// extra programs named. It skips the test if any is missing. Retries are turned down where a CLI allows.
func New(t testing.TB, agent string, script Script, extras ...string) *Machine {
	t.Helper()
	modules := testenv.NodeModules(t, "agents")
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &Machine{Server: Serve(t, script), Home: filepath.Join(root, "home"), Bin: filepath.Join(root, "bin"), Tmp: filepath.Join(root, "tmp")}
	for _, dir := range []string{m.Home, m.Bin, m.Tmp} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	m.Env = []string{
		"HOME=" + m.Home, "PATH=" + m.Bin, "TMPDIR=" + m.Tmp, "SHELL=" + filepath.Join(m.Bin, "bash"),
		"LANG=C.UTF-8", "TZ=UTC", "NO_COLOR=1", "GIT_CONFIG_NOSYSTEM=1",
		// Copilot unpacks 235 MB at its first start, so the cache outlives the machine.
		"XDG_CACHE_HOME=" + filepath.Join(modules, ".cache"),
		// A hook built with -race would otherwise sleep for a second as it exits.
		"GORACE=atexit_sleep_ms=0",
	}
	for _, name := range append([]string{"git", "sh", "bash", "node"}, extras...) {
		m.link(t, name, testenv.Tool(t, name))
	}
	for _, name := range []string{"basename", "cat", "chmod", "cp", "cut", "dirname", "env", "find", "grep", "head", "ls", "mkdir",
		"mv", "printf", "ps", "pwd", "rm", "sed", "sleep", "sort", "tail", "touch", "tr", "uname", "wc", "which"} {
		if path, err := exec.LookPath(name); err == nil {
			m.link(t, name, path)
		}
	}
	// Gemini and opencode would try to download ripgrep, so they get the one that comes with Codex.
	if found, _ := filepath.Glob(filepath.Join(modules, "@openai", "codex-*", "vendor", "*", "codex-path", "rg")); found != nil {
		m.link(t, "rg", found[0])
	}
	m.Install(t, agent)
	return m
}

// Install adds a pinned agent to the machine.
func (m *Machine) Install(t testing.TB, agent string) {
	t.Helper()
	platform := runtime.GOOS + "-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	program, url := filepath.Join(".bin", agent), m.URL+"/"+agent
	switch agent {
	case "copilot":
		m.Setenv("COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=scripted",
			"COPILOT_PROVIDER_BASE_URL="+url+"/v1", "COPILOT_PROVIDER_API_KEY="+dummyKey)
	case "codex":
		m.Setenv("SCRIPTED_API_KEY=" + dummyKey)
		m.WriteHome(t, ".codex/config.toml", fmt.Sprintf(codexConfig, url))
	case "claude":
		// Here and for opencode, the entry in .bin is a stub until an install script has run.
		program = filepath.Join("@anthropic-ai", "claude-code-"+platform, "claude")
		m.Setenv("ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY="+dummyKey, "CLAUDE_CODE_MAX_RETRIES=0",
			"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	case "gemini":
		m.Setenv("GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY="+dummyKey)
		m.WriteHome(t, ".gemini/settings.json", geminiSettings)
	case "opencode":
		program = filepath.Join("opencode-"+platform, "bin", "opencode")
		m.Setenv("OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			"npm_config_registry="+m.URL+"/registry", "OPENCODE_CONFIG_CONTENT="+fmt.Sprintf(opencodeConfig, url, dummyKey))
	default:
		t.Fatalf("no pinned agent is called %q", agent)
	}
	path := filepath.Join(testenv.NodeModules(t, "agents"), program)
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, agent+" from `npm ci` in testdata/npm/agents")
	}
	m.link(t, agent, path)
}

// Subscribe logs Claude Code in as a subscriber, for whom it reports when a limit resets.
func (m *Machine) Subscribe() {
	m.Env = proc.Setenv(proc.Unsetenv(m.Env, "ANTHROPIC_API_KEY"), "CLAUDE_CODE_OAUTH_TOKEN="+dummyKey)
}

// Setenv sets "KEY=value" entries in Env.
func (m *Machine) Setenv(entries ...string) { m.Env = proc.Setenv(m.Env, entries...) }

// WriteHome creates a file under Home.
func (m *Machine) WriteHome(t testing.TB, name, content string) {
	t.Helper()
	path := filepath.Join(m.Home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (m *Machine) link(t testing.TB, name, target string) {
	t.Helper()
	if err := os.Symlink(target, filepath.Join(m.Bin, name)); err != nil && !os.IsExist(err) {
		t.Fatal(err)
	}
}

const dummyKey = "dummy-key-for-the-scripted-model"

const codexConfig = `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
`

const geminiSettings = `{
  // Users' settings may have comments.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "model": {"name": "gemini-2.5-pro"},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "maxAttempts": 2}
}
`

const opencodeConfig = `{"model": "scripted/model", "share": "disabled", "enabled_providers": ["scripted"],
"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "%s"},
"models": {"model": {"cost": {"input": 3, "output": 15}, "limit": {"context": 200000, "output": 8000}}}}}}`
