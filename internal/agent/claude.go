package agent

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/proc"
	"bridle/internal/task"
)

func claudeCLI() cli {
	return cli{
		name: "claude", npm: "@anthropic-ai/claude-code", tested: "2.1.328",
		login: "run `claude auth login`, or check ANTHROPIC_API_KEY",
		units: []task.Unit{task.Tokens, task.CostUSD},
		help:  []string{"--help"},
		flags: []string{"--print", "--output-format", "--verbose", "--permission-mode", "--allowedTools", "--tools",
			"--mcp-config", "--strict-mcp-config", "--model", "--resume", "--add-dir", "--settings", "--plugin-dir"},
		stop:     syscall.SIGINT, // At SIGTERM it reports no cost.
		state:    claudeState,
		settings: claudeSettings,
		prepare:  prepareClaude,
	}
}

func claudeHome(env []string) string { return userDir(env, "CLAUDE_CONFIG_DIR", ".claude") }

func claudeState(env []string) []string {
	return []string{
		claudeHome(env),
		filepath.Join(proc.Getenv(env, "HOME"), ".claude.json"),
		filepath.Join(userDir(env, "XDG_CACHE_HOME", ".cache"), "claude-cli-nodejs"),
	}
}

func claudeSettings(env []string) []string {
	return under(claudeHome(env), "settings.json settings.local.json CLAUDE.md hooks agents commands skills rules")
}

type claudeReader struct {
	*call
	// errorClass is that of the last message, if the CLI made it up to report an error.
	errorClass string
	// resetsAt is when a subscription's limit lifts, once it has been hit.
	resetsAt time.Time
	// unpriced is set once Claude Code has guessed the price of a model.
	unpriced bool
}

func prepareClaude(c *call) (reader, error) {
	// Naming the tools, unlike skipping permissions, works as root.
	c.args("--print", "--output-format=stream-json", "--verbose", "--permission-mode=dontAsk")
	if c.ReadOnly {
		c.args("--tools=Read,Grep,Glob", "--allowedTools=Read,Grep,Glob"+c.serverNames(",mcp__%s"), "--strict-mcp-config")
	} else {
		c.args("--allowedTools=Bash,Read,Grep,Glob,Write,Edit,NotebookEdit,Skill,Agent,WebFetch,WebSearch" + c.serverNames(",mcp__%s"))
	}
	c.option("--model", c.Model)
	c.option("--resume", c.Session)
	c.option("--add-dir", c.Scratch)
	// It would otherwise wait for a server that it left in the background.
	c.defaultEnv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
	hooks, err := c.hooks(hookwire.Claude)
	if err == nil && hooks != nil {
		err = injectClaudeSettings(c, hooks)
	}
	return &claudeReader{call: c}, cmp.Or(err, serveClaude(c), prepareClaudeParent(c))
}

func injectClaudeSettings(c *call, hooks []injectedHook) error {
	file := struct {
		// This is sent as false, since a repository's own settings could turn every hook off.
		DisableAllHooks bool                   `json:"disableAllHooks"`
		Hooks           map[string][]hookGroup `json:"hooks"`
	}{Hooks: map[string][]hookGroup{}}
	for _, hook := range hooks {
		file.Hooks[hook.name] = []hookGroup{hook.group(hook.seconds())}
	}
	path, err := c.writeJSON("settings.json", file)
	c.option("--settings", path)
	return err
}

type claudeEvent struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	Model     string `json:"model"`
	// Parent marks the messages of subagents.
	Parent  string `json:"parent_tool_use_id"`
	Error   string `json:"error"`
	Message struct {
		Content []struct {
			Type  string    `json:"type"`
			Text  string    `json:"text"`
			Name  string    `json:"name"`
			Input toolInput `json:"input"`
		} `json:"content"`
	} `json:"message"`
	RateLimit struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	Attempt     int     `json:"attempt"`
	RetryDelay  float64 `json:"retry_delay_ms"`
	ErrorStatus int     `json:"error_status"`

	Result    string                 `json:"result"`
	IsError   bool                   `json:"is_error"`
	Reason    string                 `json:"terminal_reason"`
	APIStatus int                    `json:"api_error_status"`
	Errors    []string               `json:"errors"`
	Total     map[string]claudeUsage `json:"modelUsage"`
	Delta     map[string]claudeUsage `json:"model_usage_since_last_result"`
	Unpriced  bool                   `json:"hasUnknownModelCost"`
}

type claudeUsage struct {
	Cost       float64 `json:"costUSD"`
	CostBasis  string  `json:"costBasis"`
	Input      float64 `json:"inputTokens"`
	Output     float64 `json:"outputTokens"`
	CacheRead  float64 `json:"cacheReadInputTokens"`
	CacheWrite float64 `json:"cacheCreationInputTokens"`
}

func (r *claudeReader) event(line []byte) {
	e, _ := decode[claudeEvent](line)
	switch {
	case e.Type == "assistant":
		r.message(e)
	case e.Type == "result":
		r.result(e)
		r.bill(e)
	case e.Type == "rate_limit_event":
		if r.resetsAt = (time.Time{}); e.RateLimit.Status == "rejected" && e.RateLimit.ResetsAt > 0 {
			r.resetsAt = time.Unix(e.RateLimit.ResetsAt, 0)
		}
	case e.Subtype == "init":
		r.inSession(e.SessionID)
		r.out.Model = e.Model
	case e.Subtype == "api_retry":
		f := classify(e.ErrorStatus, fmt.Sprintf("%s (status %d)", e.Error, e.ErrorStatus), after(time.Now(), e.RetryDelay/1000))
		r.retrying(f)
		// It would try a bad key for three minutes. The first tries give a login time to refresh.
		if f.ending == Unauthenticated && e.Attempt >= 3 {
			r.giveUp(&failure{ending: Unauthenticated, message: f.message})
		}
	}
}

func (r *claudeReader) message(e claudeEvent) {
	if e.Parent == "" {
		r.errorClass = e.Error
	}
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "tool_use":
			r.useTool(block.Name, block.Input)
		case e.Error != "":
			r.emit(Notice, block.Text)
		case e.Parent == "":
			r.say(block.Text)
		}
	}
}

// result takes the end of a turn. One process may take several, and the last decides.
func (r *claudeReader) result(e claudeEvent) {
	if r.completed = !e.IsError && cmp.Or(e.Reason, "completed") == "completed"; r.completed {
		r.fail(nil)
		return
	}
	if r.errorClass == "" && e.APIStatus == 0 { // Then Result may be the model's own words.
		r.fail(&failure{ending: Crashed, message: cmp.Or(strings.Join(e.Errors, "; "), e.Reason, e.Subtype)})
		return
	}
	f := classify(e.APIStatus, e.Result, r.resetsAt)
	byClass := map[string]Ending{"authentication_failed": Unauthenticated, "billing_error": Quota, "rate_limit": RateLimited}
	if f.ending = cmp.Or(byClass[r.errorClass], f.ending); f.ending == Crashed && r.errorClass == "server_error" {
		f.ending = Overloaded
	}
	r.fail(f)
}

// bill prefers the amounts since the last result, which hold even if the session's total was lost.
func (r *claudeReader) bill(e claudeEvent) {
	total := r.sum(e.Total)
	if e.Delta != nil {
		r.out.Usage = r.out.Usage.Plus(r.sum(e.Delta))
		return
	}
	for unit, amount := range total {
		r.billTotal(unit, amount)
	}
}

func (r *claudeReader) sum(models map[string]claudeUsage) task.Usage {
	usage := task.Usage{}
	for _, m := range models {
		usage[task.Tokens] += m.Input + m.Output + m.CacheRead + m.CacheWrite
		usage[task.CostUSD] += m.Cost
		r.unpriced = r.unpriced || m.CostBasis == "unknown"
	}
	return usage
}

func (r *claudeReader) finish() {
	if !r.completed {
		r.billFromLog(claudeHome(r.Env), "projects/*/%s.jsonl", `"type":"cost-state"`, func(line []byte) task.Usage {
			e, _ := decode[claudeEvent](line)
			r.unpriced = r.unpriced || e.Unpriced
			return r.sum(e.Total)
		})
	}
	if r.unpriced {
		delete(r.out.Usage, task.CostUSD)
		delete(r.out.Total, task.CostUSD)
		r.emit(Notice, "Claude Code has no price for this model, so the cost is unknown")
	}
}
