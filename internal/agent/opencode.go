package agent

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/task"
)

func opencodeCLI() cli {
	return cli{
		name: "opencode", npm: "opencode-ai", tested: "1.18.33",
		login:         "run `opencode auth login`, or check the provider's key",
		units:         []task.Unit{task.Tokens, task.CostUSD},
		help:          []string{"run", "--help"},
		flags:         []string{"--format", "--title", "--dir", "--model", "--session", "--agent", "--auto"},
		stop:          syscall.SIGTERM,
		noStopHook:    true,
		sessionPrefix: "ses_",
		state:         opencodeState,
		settings:      opencodeSettings,
		prepare:       prepareOpencode,
	}
}

func opencodeState(env []string) []string {
	return []string{
		filepath.Join(userDir(env, "XDG_DATA_HOME", ".local/share"), "opencode"),
		filepath.Join(userDir(env, "XDG_STATE_HOME", ".local/state"), "opencode"),
		filepath.Join(userDir(env, "XDG_CACHE_HOME", ".cache"), "opencode"),
		opencodeConfigDir(env),
	}
}

func opencodeConfigDir(env []string) string {
	return filepath.Join(userDir(env, "XDG_CONFIG_HOME", ".config"), "opencode")
}

func opencodeSettings(env []string) []string {
	return under(opencodeConfigDir(env),
		"opencode.json opencode.jsonc config.json AGENTS.md plugin plugins tool tools agent agents command commands skill skills")
}

//go:embed opencode_plugin.js
var opencodePlugin []byte

const (
	opencodeConfigVar = "OPENCODE_CONFIG_CONTENT"

	// opencodeJudge is an agent of Bridle's own, since the built-in plan agent runs shell commands.
	// Later rules win, so their order matters.
	opencodeJudge = `{"mode": "primary", "description": "Reads and judges.", "permission": {"*": "deny",
		"read": "allow", "grep": "allow", "glob": "allow", "list": "allow", "skill": "allow", "external_directory": "allow"%s}}`
)

type opencodeReader struct {
	*call
	// unstamped holds the project's settings files that name no schema, as they were before the run.
	unstamped map[string][]byte
}

func prepareOpencode(c *call) (reader, error) {
	c.args("run", "--format=json", "--title=Bridle") // Without a title it pays a model to think of one.
	c.option("--dir", c.Dir)
	c.option("--model", c.Model)
	c.option("--session", c.Session)
	plugin, err := writeOpencodePlugin(c)
	if err != nil {
		return nil, err
	}
	config, err := parseSettings([]byte(proc.Getenv(c.Env, opencodeConfigVar)))
	if err == nil {
		err = config.add("plugin", (&url.URL{Scheme: "file", Path: plugin}).String())
	}
	if err == nil && c.ReadOnly {
		err = config.set("agent.bridle-judge", json.RawMessage(fmt.Sprintf(opencodeJudge, c.serverNames(`, "%s_*": "allow"`))))
	}
	if err == nil {
		err = serveOpencode(c, config)
	}
	if err != nil {
		return nil, fault.Input("read %s: %w", opencodeConfigVar, err).Try("correct it, or unset it")
	}
	if c.ReadOnly {
		c.args("--agent=bridle-judge")
	} else {
		c.args("--auto") // Otherwise the first question ends the run, with exit 0.
	}
	encoded, err := json.Marshal(config)
	c.setenv(opencodeConfigVar + "=" + string(encoded))
	return opencodeReader{c, unstampedSettings(c.Dir)}, err
}

func writeOpencodePlugin(c *call) (string, error) {
	var config struct {
		Start   string `json:"start,omitempty"`
		PreTool string `json:"preTool,omitempty"`
		Hide    string `json:"hide,omitempty"`
	}
	if strings.HasPrefix(c.Model, "github-") {
		config.Hide = c.borrowToken("GITHUB_TOKEN")
	}
	hooks, err := c.hooks(hookwire.Claude)
	if err != nil {
		return "", err
	}
	for _, hook := range hooks {
		switch hook.event {
		case hookwire.Start:
			config.Start = hook.command
		case hookwire.PreTool:
			config.PreTool = hook.command
		}
	}
	if _, err := c.writeJSON("plugin.json", config); err != nil {
		return "", err
	}
	return c.write("plugin.js", opencodePlugin)
}

type opencodeEvent struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionID"`
	Part      struct {
		Text   string  `json:"text"`
		Tool   string  `json:"tool"`
		Reason string  `json:"reason"`
		Cost   float64 `json:"cost"`
		State  struct {
			Input toolInput `json:"input"`
			Error string    `json:"error"`
		} `json:"state"`
		Tokens struct {
			Input, Output, Reasoning float64
			Cache                    struct{ Read, Write float64 }
		} `json:"tokens"`
	} `json:"part"`
	Error struct {
		Name string `json:"name"`
		Data struct {
			Message    string `json:"message"`
			StatusCode int    `json:"statusCode"`
		} `json:"data"`
	} `json:"error"`

	// Message and Next, a time in milliseconds, come from the plugin.
	Message string  `json:"message"`
	Next    float64 `json:"next"`
}

func (r opencodeReader) event(line []byte) {
	e, _ := decode[opencodeEvent](line)
	r.inSession(e.SessionID)
	switch e.Type {
	case "text":
		r.say(e.Part.Text)
	case "tool_use":
		r.useTool(e.Part.Tool, e.Part.State.Input)
		r.emit(Notice, e.Part.State.Error)
	case "step_finish":
		r.completed = e.Part.Reason == "stop"
		r.bill(e)
	case "bridle_subagent_step":
		r.bill(e)
	case "bridle_retry":
		r.retrying(classify(0, e.Message, time.UnixMilli(int64(e.Next))))
	case "error":
		r.fail(classify(e.Error.Data.StatusCode, e.Error.Name+": "+cmp.Or(e.Error.Data.Message, "no reason given"), time.Time{}))
	}
}

func (r opencodeReader) bill(e opencodeEvent) {
	r.progress()
	t := e.Part.Tokens
	r.out.Usage[task.Tokens] += t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write
	if e.Part.Cost > 0 { // Zero is what it says when it has no prices.
		r.out.Usage[task.CostUSD] += e.Part.Cost
	}
}

func unstampedSettings(dir string) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		path := filepath.Join(dir, name)
		if data, err := readSideFile(path); err == nil && !bytes.Contains(data, []byte(`"$schema"`)) {
			files[path] = data
		}
	}
	return files
}

// finish takes back the line that opencode adds to a project's settings, which would land as the task's work.
func (r opencodeReader) finish() {
	const stamp = "\n" + `  "$schema": "https://opencode.ai/config.json",`
	for path, before := range r.unstamped {
		now, err := readSideFile(path)
		stampedOnly := bytes.Equal(bytes.TrimSpace(bytes.Replace(now, []byte(stamp), nil, 1)), bytes.TrimSpace(before))
		if err == nil && stampedOnly && !bytes.Equal(now, before) && within(path, r.Dir) {
			_ = os.WriteFile(path, before, 0o644) // At worst the line lands.
		}
	}
}
