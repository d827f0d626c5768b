package agent

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/google/uuid"

	"bridle/internal/agent/hookwire"
	"bridle/internal/proc"
	"bridle/internal/task"
)

func copilotCLI() cli {
	return cli{
		name: "copilot", npm: "@github/copilot", tested: "1.0.102",
		login: "run `copilot login`, or set COPILOT_GITHUB_TOKEN",
		units: []task.Unit{task.Tokens, task.AICredits, task.PremiumRequests},
		help:  []string{"--help"},
		flags: []string{"--output-format", "--usage-output-file", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps",
			"--model", "--resume", "--session-id", "--max-ai-credits", "--secret-env-vars", "--add-dir", "--plugin-dir",
			"--available-tools", "--allow-all-tools", "--allow-all-paths", "--allow-all-urls", "--allow-tool", "--additional-mcp-config"},
		stop:     syscall.SIGTERM,
		state:    copilotState,
		settings: copilotSettings,
		check:    func(env []string) error { _, err := CopilotBilling(env); return err },
		prepare:  prepareCopilot,
	}
}

func copilotState(env []string) []string {
	cache := userDir(env, "XDG_CACHE_HOME", ".cache")
	if runtime.GOOS == "darwin" {
		cache = userDir(env, "", "Library/Caches")
	}
	return []string{copilotHome(env), filepath.Join(cache, "copilot")}
}

func copilotHome(env []string) string { return userDir(env, "COPILOT_HOME", ".copilot") }

func copilotSettings(env []string) []string {
	return under(copilotHome(env), "settings.json mcp-config.json lsp-config.json copilot-instructions.md hooks agents skills extensions")
}

type copilotReader struct {
	*call
	id, usageFile string
}

func prepareCopilot(c *call) (reader, error) {
	billing, err := CopilotBilling(c.Env)
	if err != nil {
		return nil, err
	}
	c.out.Billing = billing
	r := &copilotReader{call: c, id: cmp.Or(c.Session, uuid.NewString()), usageFile: filepath.Join(c.outbox(), "usage.json")}
	_ = os.Remove(r.usageFile) // There is one only if the caller reuses the directory.
	// The built-in MCP servers would act on GitHub with the user's login.
	c.args("--output-format=json", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps")
	c.option("--usage-output-file", r.usageFile)
	c.option("--model", c.Model)
	if c.Session != "" {
		c.option("--resume", r.id) // Unlike --session-id, this fails if the session is gone.
	} else {
		c.option("--session-id", r.id)
	}
	if billing.MaxAICredits != nil {
		c.option("--max-ai-credits", strconv.Itoa(*billing.MaxAICredits))
	}
	c.option("--secret-env-vars", c.borrowToken(copilotTokens(c.Env)...))
	c.option("--add-dir", c.Scratch)
	c.args(copilotPermissions(c)...)
	c.args(c.CopilotArgs...)
	hooks, err := c.hooks(hookwire.Copilot)
	if err == nil && hooks != nil {
		err = injectCopilotPlugin(c, hooks)
	}
	return r, cmp.Or(err, serveCopilot(c), prepareCopilotParent(c))
}

// copilotTokens returns the variables that Copilot logs in with, in its order of precedence.
func copilotTokens(env []string) []string {
	if proc.Getenv(env, "COPILOT_PROVIDER_BASE_URL") != "" {
		return []string{"COPILOT_GITHUB_TOKEN"} // The user's own provider needs no general GitHub token.
	}
	return []string{"COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"}
}

func copilotPermissions(c *call) []string {
	switch {
	case c.ReadOnly:
		// Denying the write tool is not enough, as the shell remains. Some models know grep as rg.
		return []string{"--available-tools=view,grep,rg,glob,skill" + c.serverNames(",%s"), "--allow-all-paths"}
	case c.NarrowTools:
		return nil
	case c.spec.Sandbox == proc.NoSandbox:
		return []string{"--allow-all-tools", "--allow-all-urls"}
	}
	// Copilot's path check also refuses honest reads, and the sandbox does its job better.
	return []string{"--allow-all-tools", "--allow-all-urls", "--allow-all-paths"}
}

type copilotHookFile struct {
	Version int                      `json:"version"`
	Hooks   map[string][]copilotHook `json:"hooks"`
}

type copilotHook struct {
	Type    string `json:"type"`
	Bash    string `json:"bash"`
	Timeout int    `json:"timeoutSec"`
}

func copilotHooks(hooks []injectedHook) copilotHookFile {
	file := copilotHookFile{1, map[string][]copilotHook{}}
	for _, hook := range hooks {
		file.Hooks[hook.name] = []copilotHook{{"command", hook.command, hook.seconds()}}
	}
	return file
}

func injectCopilotPlugin(c *call, hooks []injectedHook) error {
	if _, err := c.write("plugin/plugin.json", []byte(`{"name":"bridle"}`)); err != nil {
		return err
	}
	path, err := c.writeJSON("plugin/hooks.json", copilotHooks(hooks))
	c.option("--plugin-dir", filepath.Dir(path))
	return err
}

type copilotEvent struct {
	Type string `json:"type"`
	// AgentID marks the events of subagents.
	AgentID  string `json:"agentId"`
	ExitCode int    `json:"exitCode"`
	Data     struct {
		Content      string    `json:"content"`
		Model        string    `json:"model"`
		ToolName     string    `json:"toolName"`
		Arguments    toolInput `json:"arguments"`
		Message      string    `json:"message"`
		WarningType  string    `json:"warningType"`
		ErrorType    string    `json:"errorType"`
		ErrorCode    string    `json:"errorCode"`
		ErrorMessage string    `json:"errorMessage"`
		StatusCode   int       `json:"statusCode"`
		Error        struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	} `json:"data"`
}

func (r *copilotReader) event(line []byte) {
	e, ok := decode[copilotEvent](line)
	if !ok {
		return
	}
	switch e.Type {
	case "tool.execution_start":
		r.useTool(e.Data.ToolName, e.Data.Arguments)
	case "tool.execution_complete":
		if e.Data.Error.Code == "denied" {
			r.emit(Notice, e.Data.Error.Message)
		}
	case "session.warning":
		r.emit(Notice, e.Data.Message)
		if e.Data.WarningType == "session_limits" {
			r.fail(&failure{ending: Crashed, message: "stopped at the AI credit limit for one call: " + e.Data.Message})
			r.out.Cure = "raise " + maxCreditsVar + ", or split the task"
		}
	default:
		if e.AgentID == "" {
			r.mainEvent(e)
		}
	}
}

func (r *copilotReader) mainEvent(e copilotEvent) {
	switch e.Type {
	case "assistant.turn_start":
		r.inSession(r.id)
	case "assistant.message":
		r.say(e.Data.Content)
		r.out.Model = cmp.Or(e.Data.Model, r.out.Model)
	case "model.call_failure":
		r.pending = classify(e.Data.StatusCode, e.Data.ErrorCode+" "+e.Data.ErrorMessage, time.Time{})
	case "assistant.turn_retry":
		if r.pending != nil {
			r.retrying(r.pending)
		}
	case "session.error":
		r.fail(r.explain(e))
	case "abort":
		r.fail(&failure{ending: Crashed, message: "the turn was aborted"})
	case "result":
		r.completed = e.ExitCode == 0
	}
}

func (r *copilotReader) explain(e copilotEvent) *failure {
	f := classify(e.Data.StatusCode, e.Data.Message, time.Time{})
	byType := map[string]Ending{"rate_limit": RateLimited, "quota": Quota, "context_limit": ContextFull,
		"authentication": Unauthenticated, "authorization": Unauthenticated, "policy": Unusable}
	f.ending = cmp.Or(byType[e.Data.ErrorType], f.ending)
	// Only the failed request has the provider's own code, which tells a quota from a rate limit.
	if last := r.pending; last != nil && (f.ending == Crashed || f.ending == RateLimited && last.ending == Quota) {
		f.ending, f.status = last.ending, cmp.Or(f.status, last.status)
	}
	return f
}

// copilotUsage is the usage file. It counts from the start of the session, subagents included.
type copilotUsage struct {
	Models map[string]struct {
		Usage struct {
			Input  float64 `json:"inputTokens"` // cached tokens included
			Output float64 `json:"outputTokens"`
		} `json:"usage"`
	} `json:"modelMetrics"`
	NanoCredits     float64  `json:"totalNanoAiu"`
	CreditsStatus   string   `json:"aiCreditsStatus"`
	PremiumRequests *float64 `json:"totalPremiumRequestCost"`
}

func (r *copilotReader) finish() {
	data, _ := readSideFile(r.usageFile) // A killed Copilot leaves none.
	usage, ok := decode[copilotUsage](bytes.TrimSpace(data))
	if !ok {
		r.billGrowth(r.loggedTotal())
	}
	if len(usage.Models) == 0 {
		return
	}
	var tokens float64
	for _, model := range usage.Models {
		tokens += model.Usage.Input + model.Usage.Output
	}
	r.billTotal(task.Tokens, tokens)
	if usage.CreditsStatus == "complete" {
		r.billTotal(task.AICredits, usage.NanoCredits/1e9)
	}
	if usage.PremiumRequests != nil {
		r.billTotal(task.PremiumRequests, *usage.PremiumRequests)
	}
}

// A copilotRecord is what the session's log says of one request.
type copilotRecord struct {
	Data struct {
		Usage struct {
			Input   float64 `json:"inputTokens"`
			Output  float64 `json:"outputTokens"`
			Status  string  `json:"aiCreditsStatus"`
			Credits struct {
				Nano float64 `json:"totalNanoAiu"`
			} `json:"copilotUsage"`
		} `json:"usage"`
	} `json:"data"`
}

// loggedTotal adds up the requests in the session's log. That does not say which were premium requests.
func (r *copilotReader) loggedTotal() task.Usage {
	total, priced := task.Usage{}, true
	eachLogged(r.sessionLog(copilotHome(r.Env), "session-state/%s/events.jsonl"), `"type":"session.usage_record"`, func(line []byte) {
		record, _ := decode[copilotRecord](line)
		request := record.Data.Usage
		total[task.Tokens] += request.Input + request.Output
		total[task.AICredits] += request.Credits.Nano / 1e9
		priced = priced && request.Status == "complete"
	})
	if !priced {
		delete(total, task.AICredits)
	}
	return total
}
