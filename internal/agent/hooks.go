package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/text"
)

const (
	hookTimeout = time.Minute
	// stopHookTimeout is for a call with no time limit. The Stop hook waits for the checks.
	stopHookTimeout = 24 * time.Hour
)

// An injectedHook is a command that a CLI is to run at an event.
type injectedHook struct {
	event hookwire.Event
	// name is the CLI's own for the event.
	name, command string
	timeout       time.Duration
}

func (h injectedHook) seconds() int { return int(h.timeout.Seconds()) }

// hooks writes the scripts and the policy that the request calls for. Each hook is a script, so that
// its command line means the same in whichever shell the CLI picks.
func (c *call) hooks(dialect hookwire.Dialect) ([]injectedHook, error) {
	if c.Self == "" {
		return nil, nil
	}
	c.canary = filepath.Join(c.outbox(), "canary")
	_ = os.Remove(c.canary) // There is one only if the caller reuses the directory.
	paths := map[hookwire.Event]string{hookwire.Start: c.canary, hookwire.Stop: c.StopSocket}
	if c.Policy != nil {
		file, err := c.writeJSON("policy.json", c.Policy)
		if err != nil {
			return nil, err
		}
		paths[hookwire.PreTool] = file
	}
	if c.Parent != nil {
		paths[hookwire.RoleStart], paths[hookwire.RoleStop] = c.Parent.Socket, c.Parent.Socket
	}
	var hooks []injectedHook
	for _, event := range []hookwire.Event{hookwire.Start, hookwire.PreTool, hookwire.Stop, hookwire.RoleStart, hookwire.RoleStop} {
		if paths[event] == "" {
			continue
		}
		hook := injectedHook{event: event, name: dialect.EventName(event), timeout: hookTimeout}
		line := hookLine(c.Self, event, dialect, paths[event])
		// Exit 2 with a reason refuses a tool call in every CLI. At a stop it would block without end.
		onFailure := "exit 1"
		switch event {
		case hookwire.PreTool:
			onFailure = `{ echo "Bridle could not check this call, so it is denied." >&2; exit 2; }`
		case hookwire.Stop, hookwire.RoleStart, hookwire.RoleStop:
			hook.timeout = cmp.Or(c.Timeout, stopHookTimeout) + hookTimeout
		}
		script, err := c.write(string(event)+".sh", []byte(line+" || "+onFailure+"\n"))
		if err != nil {
			return nil, err
		}
		hook.command = "/bin/sh " + text.ShellWord(script)
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

func hookLine(self string, event hookwire.Event, dialect hookwire.Dialect, path string) string {
	return fmt.Sprintf("%s hook agent %s %s %s", text.ShellWord(self), event, dialect, text.ShellWord(path))
}

func (c *call) hooksMissing() bool {
	if c.canary == "" || !c.worked {
		return false
	}
	_, err := os.Stat(c.canary)
	return err != nil
}

// A hookGroup is an entry under an event in Claude Code's settings, and in Gemini's.
type hookGroup struct {
	Hooks []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

func (h injectedHook) group(timeout int) hookGroup {
	return hookGroup{[]hookCommand{{"command", h.command, timeout}}}
}

// write creates a file under Private and returns its path.
func (c *call) write(name string, data []byte) (string, error) {
	path := filepath.Join(c.Private, name)
	if err := writePrivately(path, data); err != nil {
		return "", fmt.Errorf("prepare the agent's files: %w", err)
	}
	return path, nil
}

func writePrivately(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func (c *call) writeJSON(name string, value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("encode %s: %w", name, err)
	}
	return c.write(name, data)
}
