package agent

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/proc"
	"bridle/internal/task"
)

func codexCLI() cli {
	return cli{
		name: "codex", npm: "@openai/codex", tested: "0.169.0",
		login:    "run `codex login`, or check the provider's key",
		units:    []task.Unit{task.Tokens},
		help:     []string{"exec", "--help"},
		flags:    []string{"--json", "--skip-git-repo-check", "--model", "--sandbox", "--config", "--add-dir"},
		stop:     syscall.SIGINT, // SIGTERM leaves its commands running.
		state:    func(env []string) []string { return []string{codexHome(env)} },
		settings: codexSettings,
		prepare:  prepareCodex,
	}
}

func codexHome(env []string) string { return userDir(env, "CODEX_HOME", ".codex") }

func codexSettings(env []string) []string {
	return under(codexHome(env), "config.toml hooks.json AGENTS.md hooks rules prompts")
}

type codexReader struct {
	*call
	// reported is the thread's own total, if the turn ended with one.
	reported *codexTokens
}

func prepareCodex(c *call) (reader, error) {
	c.args("exec", "--json", "--skip-git-repo-check", "--config=features.unbounded_connection_retries=false")
	c.option("--model", c.Model)
	chooseCodexSandbox(c)
	if err := serveCodex(c); err != nil {
		return nil, err
	}
	hooks, err := c.hooks(hookwire.Codex)
	if hooks != nil {
		injectCodexHooks(c, hooks)
	}
	if c.Session != "" {
		c.args("resume", c.Session)
	}
	c.args("-")
	return &codexReader{call: c}, err
}

// chooseCodexSandbox uses Codex's own sandbox only where Bridle has none: under Landlock it cannot
// start, and every command fails while the run exits 0.
func chooseCodexSandbox(c *call) {
	unconfined := c.spec.Sandbox == proc.NoSandbox
	switch {
	case unconfined && c.ReadOnly:
		c.args("--sandbox=read-only")
	case unconfined && runtime.GOOS == "darwin":
		c.args("--sandbox=workspace-write", "--config=sandbox_workspace_write.network_access=true")
		c.option("--add-dir", filepath.Join(c.Dir, ".git")) // Otherwise it stays read-only.
		for _, dir := range c.spec.Writable {
			c.option("--add-dir", dir)
		}
	default:
		c.args("--sandbox=danger-full-access")
	}
}

// injectCodexHooks passes each hook with the hash by which Codex trusts it. The flag that waives
// trust would also run any hook that the repository or the agent supplies.
func injectCodexHooks(c *call, hooks []injectedHook) {
	keys := map[hookwire.Event]string{hookwire.Start: "session_start", hookwire.PreTool: "pre_tool_use", hookwire.Stop: "stop"}
	var trusted []string
	for _, hook := range hooks {
		key, command := keys[hook.event], quoted(hook.command)
		c.option("--config", fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, hook.name, command, hook.seconds()))
		hash := sha256.Sum256(fmt.Appendf(nil,
			`{"event_name":"%s","hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]}`, key, command, hook.seconds()))
		trusted = append(trusted, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={trusted_hash="sha256:%x"}`, key, hash))
	}
	c.args("--config=features.hooks=true", "--config=hooks.state={"+strings.Join(trusted, ",")+"}")
}

// quoted returns s as a string of both JSON and TOML, escaped no more than Codex would.
func quoted(s string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return strings.TrimSpace(out.String())
}

type codexEvent struct {
	Type     string       `json:"type"`
	ThreadID string       `json:"thread_id"`
	Message  string       `json:"message"`
	Usage    *codexTokens `json:"usage"`
	Item     codexItem    `json:"item"`
	Error    struct {
		Message string `json:"message"`
	} `json:"error"`
}

type codexItem struct {
	Type    string      `json:"type"`
	Text    string      `json:"text"`
	Message string      `json:"message"`
	Command string      `json:"command"`
	Tool    string      `json:"tool"`
	Changes []toolInput `json:"changes"`
}

func (r *codexReader) event(line []byte) {
	e, _ := decode[codexEvent](line)
	switch e.Type {
	case "thread.started":
		r.inSession(e.ThreadID)
	case "item.started":
		r.itemStarted(e.Item)
	case "item.completed":
		r.itemCompleted(e.Item)
	case "error": // Not fatal in itself; a fatal one is repeated by turn.failed.
		if strings.HasPrefix(e.Message, "Reconnecting") {
			r.retrying(r.explain(e.Message))
		}
	case "turn.failed":
		r.fail(r.explain(e.Error.Message))
	case "turn.completed":
		r.progress()
		r.completed, r.reported = true, e.Usage
	}
}

func (r *codexReader) itemStarted(item codexItem) {
	switch item.Type {
	case "command_execution":
		r.useTool("shell", toolInput{Command: item.Command})
	case "mcp_tool_call", "collab_tool_call":
		r.useTool(item.Tool, toolInput{})
	}
}

func (r *codexReader) itemCompleted(item codexItem) {
	switch item.Type {
	case "agent_message":
		r.say(item.Text)
	case "file_change":
		for _, change := range item.Changes {
			r.useTool("apply_patch", change)
		}
	case "reasoning":
		r.progress()
	case "error":
		r.emit(Notice, item.Message)
	}
}

func (r *codexReader) explain(message string) *failure {
	now := time.Now()
	if zone := proc.Getenv(r.Env, "TZ"); zone != "" {
		if location, err := time.LoadLocation(zone); err == nil {
			now = now.In(location)
		}
	}
	return classify(0, message, codexResetTime(message, now))
}

var codexResetPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[Tt]ry again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
})

// codexResetTime reads "try again at 7:52 AM", which has a date before it unless that is today.
// It returns the end of that minute, or zero.
func codexResetTime(message string, now time.Time) time.Time {
	match := codexResetPattern().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	date := match[1] + match[2]
	if date == "" {
		date = now.Format("Jan 2, 2006")
	}
	at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", date+" "+match[3], now.Location())
	if err != nil {
		return time.Time{}
	}
	return at.Add(time.Minute)
}
