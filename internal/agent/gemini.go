package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/fault"
	"bridle/internal/task"
)

func geminiCLI() cli {
	return cli{
		name: "gemini", npm: "@google/gemini-cli", tested: "0.61.0",
		login: "run `gemini` once and sign in, or check GEMINI_API_KEY",
		units: []task.Unit{task.Tokens},
		help:  []string{"--help"},
		flags: []string{"--output-format", "--skip-trust", "--approval-mode", "--policy", "--model", "--resume", "--include-directories"},
		stop:  syscall.SIGTERM,
		state: func(env []string) []string {
			dir := filepath.Join(geminiHome(env), ".gemini")
			return []string{dir, filepath.Join(dir, "tmp"), filepath.Join(dir, "history")}
		},
		settings: geminiSettings,
		prepare:  prepareGemini,
	}
}

func geminiHome(env []string) string { return userDir(env, "GEMINI_CLI_HOME", "") }

func geminiSettings(env []string) []string {
	return under(filepath.Join(geminiHome(env), ".gemini"),
		"settings.json trustedFolders.json .env GEMINI.md hooks agents commands skills policies extensions")
}

// geminiJudgePolicy is needed because the model can talk its way out of Gemini's own plan mode.
const geminiJudgePolicy = `[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "activate_skill"]
decision = "allow"
priority = 999
`

type geminiReader struct{ *call }

func prepareGemini(c *call) (reader, error) {
	if strings.Contains(c.Scratch+c.Private, ",") {
		return nil, fault.Refuse("gemini splits paths at commas, and %s has one", c.Scratch).Try("set BRIDLE_HOME to a path without one")
	}
	c.args("--output-format=stream-json", "--skip-trust")
	c.option("--model", c.Model)
	c.option("--resume", c.Session)
	c.option("--include-directories", c.Scratch)
	c.setenv("GEMINI_CLI_NO_RELAUNCH=true") // The relaunching parent ignores signals.
	if c.ReadOnly {
		path, err := c.write("judge.toml", []byte(geminiJudgePolicy+c.serverNames(geminiServerPolicy)))
		if err != nil {
			return nil, err
		}
		c.args("--approval-mode=default", "--policy="+path)
	} else {
		c.args("--approval-mode=yolo")
	}
	hooks, err := c.hooks(hookwire.Gemini)
	if err == nil && (hooks != nil || len(c.Servers) > 0) {
		err = injectGeminiSettings(c, hooks)
	}
	return geminiReader{c}, err
}

// injectGeminiSettings adds the hooks to a copy of the user's settings. Gemini takes settings from
// no flag, and from a system file only if root owns it.
func injectGeminiSettings(c *call, hooks []injectedHook) error {
	original := filepath.Join(geminiHome(c.Env), ".gemini", "settings.json")
	merged, err := withGeminiHooks(original, hooks)
	if err == nil {
		err = serveGemini(c, merged)
	}
	if err != nil {
		return fault.Input("read %s: %w", original, err).Try("correct the file")
	}
	path, err := c.writeJSON("settings.json", merged)
	if err != nil {
		return err
	}
	mirror := filepath.Join(c.outbox(), "home")
	if err := mirrorGeminiHome(geminiHome(c.Env), mirror, path); err != nil {
		return fmt.Errorf("prepare gemini's settings: %w", err)
	}
	c.setenv("GEMINI_CLI_HOME=" + mirror)
	return nil
}

func withGeminiHooks(path string, hooks []injectedHook) (settings, error) {
	data, err := readSideFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	merged, err := parseSettings(data)
	if err != nil {
		return nil, err
	}
	err = merged.set("hooksConfig.enabled", true)
	for _, hook := range hooks {
		err = cmp.Or(err, merged.add("hooks."+hook.name, hook.group(int(hook.timeout.Milliseconds()))))
	}
	return merged, err
}

// mirrorGeminiHome builds a home of links into the user's, so that the login, instructions, skills
// and sessions stay theirs and only the settings differ.
func mirrorGeminiHome(home, mirror, settingsFile string) error {
	links := map[string]string{".agents": filepath.Join(home, ".agents"), ".env": filepath.Join(home, ".env")}
	entries, _ := os.ReadDir(filepath.Join(home, ".gemini")) // With no such directory there is nothing to keep.
	for _, entry := range entries {
		links[filepath.Join(".gemini", entry.Name())] = filepath.Join(home, ".gemini", entry.Name())
	}
	links[".gemini/settings.json"] = settingsFile
	// In a folder that the user has not trusted, Gemini looks for a key only in the outer file.
	links[".env"] = cmp.Or(links[".gemini/.env"], links[".env"])
	err := cmp.Or(os.RemoveAll(mirror), os.MkdirAll(filepath.Join(mirror, ".gemini"), 0o700))
	for name, target := range links {
		err = cmp.Or(err, os.Symlink(target, filepath.Join(mirror, name)))
	}
	return err
}

type geminiEvent struct {
	Type       string    `json:"type"`
	SessionID  string    `json:"session_id"`
	Model      string    `json:"model"`
	Role       string    `json:"role"`
	Content    string    `json:"content"`
	ToolName   string    `json:"tool_name"`
	Parameters toolInput `json:"parameters"`
	Status     string    `json:"status"`
	Severity   string    `json:"severity"`
	Message    string    `json:"message"`
	Error      struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
	// Stats covers this process only. Input includes cached tokens, and the total thinking too.
	Stats struct {
		Total float64 `json:"total_tokens"`
	} `json:"stats"`
}

func (r geminiReader) event(line []byte) {
	e, _ := decode[geminiEvent](line)
	switch e.Type {
	case "init":
		r.inSession(e.SessionID)
		r.out.Model = e.Model
	case "message":
		if e.Role == "assistant" {
			r.sayPart(e.Content)
		}
	case "tool_use":
		r.useTool(e.ToolName, e.Parameters)
	case "tool_result":
		if r.emit(Notice, e.Error.Message); e.Error.Type == "stop_execution" {
			r.fail(&failure{ending: Crashed, message: e.Error.Message})
		}
	case "error":
		r.endMessage()
		if r.emit(Notice, e.Message); e.Severity == "error" || strings.HasPrefix(e.Message, "Loop detected") {
			r.fail(&failure{ending: Crashed, message: e.Message})
		}
	case "result":
		if r.completed = e.Status == "success"; !r.completed && e.Error.Message != "" {
			r.fail(classify(0, e.Error.Message, time.Time{}))
		}
		if e.Stats.Total > 0 {
			r.out.Usage[task.Tokens] = e.Stats.Total
		}
	}
}

// warning reads the retries, which Gemini reports only on stderr.
func (r geminiReader) warning(line []byte) {
	if bytes.HasPrefix(line, []byte("Attempt ")) && bytes.Contains(line, []byte("Retrying")) {
		r.retrying(classify(0, string(line), time.Time{}))
	}
}

// finish reads the exit code, which after an API error is the HTTP status modulo 256.
func (r geminiReader) finish() {
	const noLogin = 41
	if r.out.ExitCode == noLogin {
		r.fail(&failure{ending: Unauthenticated, message: "gemini has no login"})
	} else if status := r.out.ExitCode + 256; r.failed != nil && status >= 400 {
		r.fail(classify(status, r.failed.message, r.failed.retryAt))
	}
}
