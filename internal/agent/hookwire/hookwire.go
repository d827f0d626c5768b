// Package hookwire reads what agent CLIs send to their hooks, and writes the answers that they obey.
//
// The formats look alike but do not mix: an answer in another CLI's form lets the tool run.
// There is no way to answer "allow" here, since that overrides the user's own deny rules.
// The package is on the path of every tool call, so it imports nothing heavy.
package hookwire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
)

// A Dialect is one CLI's hook format. It has the agent's name.
type Dialect string

// The dialects. Bridle's plugin for opencode speaks Claude's.
const (
	Copilot Dialect = "copilot"
	Codex   Dialect = "codex"
	Claude  Dialect = "claude"
	Gemini  Dialect = "gemini"
)

// Known reports whether d is one of the dialects.
func (d Dialect) Known() bool { return slices.Contains([]Dialect{Copilot, Codex, Claude, Gemini}, d) }

// An Event is a moment at which Bridle hooks in.
type Event string

// The events, as `bridle hook agent` spells them.
const (
	Start   Event = "start"
	PreTool Event = "pre-tool"
	Stop    Event = "stop"
	// SubagentStart and SubagentStop only log a [Sighting]. They have no name in [Dialect.EventName].
	SubagentStart Event = "subagent-start"
	SubagentStop  Event = "subagent-stop"
	// RoleStart and RoleStop report a subagent to the run, in one-parent mode.
	RoleStart Event = "role-start"
	RoleStop  Event = "role-stop"
)

// EventName returns the CLI's own name for an event.
func (d Dialect) EventName(event Event) string {
	start, preTool, stop, subagent := "SessionStart", "PreToolUse", "Stop", "Subagent"
	switch d {
	case Copilot:
		start, preTool, stop, subagent = "sessionStart", "preToolUse", "agentStop", "subagent"
	case Gemini:
		preTool, stop = "BeforeTool", "AfterAgent"
	}
	return map[Event]string{Start: start, PreTool: preTool, Stop: stop, RoleStart: subagent + "Start", RoleStop: subagent + "Stop"}[event]
}

// A Payload is what a hook is told, in any dialect.
type Payload struct {
	Session string
	// Dir is the CLI's working directory, or the one that a shell call names.
	Dir string
	// Subagent is the id of the subagent that the event is about, and SubagentName its kind.
	// Gemini does not say.
	Subagent, SubagentName string

	Tool string
	// Shell reports that Tool runs the command line in Command.
	Shell   bool
	Command string

	// Delegates reports that Tool gives a subagent the prompt in Handoff.
	Delegates bool
	Handoff   string

	// Message is the final message at a stop. Copilot sends only a subagent's.
	Message string
	// SentBack reports that a stop hook has already blocked this turn.
	SentBack bool
	// StopReason is "end_turn" at an ordinary stop. Only Copilot sends it.
	StopReason string
	// Transcript is the path of the session's record, and Event the CLI's name for this hook. Either may be empty.
	Transcript, Event string
}

// MaxPayload is the size above which a payload is refused. One can hold a whole file.
const MaxPayload = 64 << 20

// Copilot writes in camel case and the others in snake case, so one struct reads them all.
type rawPayload struct {
	Cwd            string          `json:"cwd"`
	StopHookActive bool            `json:"stop_hook_active"`
	SessionID      string          `json:"session_id"`
	AgentID        string          `json:"agent_id"`
	AgentType      string          `json:"agent_type"`
	ToolName       string          `json:"tool_name"`
	ToolInput      json.RawMessage `json:"tool_input"`
	LastMessage    string          `json:"last_assistant_message"`
	PromptResponse string          `json:"prompt_response"`
	Transcript     string          `json:"transcript_path"`
	Event          string          `json:"hook_event_name"`

	CopilotSession string          `json:"sessionId"`
	CopilotAgent   string          `json:"agentId"`
	CopilotName    string          `json:"agentName"`
	StopReason     string          `json:"stopReason"`
	Response       string          `json:"response"`
	CopilotTool    string          `json:"toolName"`
	CopilotArgs    json.RawMessage `json:"toolArgs"`
	CopilotRecord  string          `json:"transcriptPath"`
}

// Read parses one payload. A shell call whose command cannot be found is an error.
func Read(r io.Reader) (Payload, error) {
	var raw rawPayload
	if err := json.NewDecoder(io.LimitReader(r, MaxPayload)).Decode(&raw); err != nil {
		return Payload{}, fmt.Errorf("read hook payload: %w", err)
	}
	p := Payload{
		Session:      cmp.Or(raw.SessionID, raw.CopilotSession),
		Dir:          raw.Cwd,
		Subagent:     cmp.Or(raw.AgentID, raw.CopilotAgent),
		SubagentName: cmp.Or(raw.AgentType, raw.CopilotName),
		StopReason:   raw.StopReason,
		Tool:         cmp.Or(raw.ToolName, raw.CopilotTool),
		Message:      cmp.Or(raw.LastMessage, raw.PromptResponse, raw.Response),
		SentBack:     raw.StopHookActive,
	}
	p.Transcript, p.Event = cmp.Or(raw.Transcript, raw.CopilotRecord), raw.Event
	input := raw.ToolInput
	if input == nil {
		input = raw.CopilotArgs
	}
	var err error
	switch p.Tool {
	case "Bash", "bash", "run_shell_command":
		p.Command, p.Dir, err = ShellCall(input, p.Dir)
		p.Shell = true
	case "Monitor": // Claude's tool for watching a command, or something that is not a command.
		command, dir, notCommand := ShellCall(input, p.Dir)
		p.Command, p.Dir, p.Shell = command, dir, notCommand == nil
	case "task", "Agent", "Task", "write_agent", "SendMessage":
		var args struct{ Prompt string }
		_ = json.Unmarshal(unquoted(input), &args) // Arguments that cannot be read hold no prompt.
		p.Delegates, p.Handoff = true, args.Prompt
	}
	return p, err
}

// unquoted returns a tool's arguments, which some Copilot versions send as a string of JSON.
func unquoted(input json.RawMessage) json.RawMessage {
	var encoded string
	if json.Unmarshal(input, &encoded) == nil {
		return json.RawMessage(encoded)
	}
	return input
}

// ShellCall returns the command line in a shell tool's arguments, and the directory it would start in.
func ShellCall(input json.RawMessage, cwd string) (command, dir string, err error) {
	var args struct {
		Command *string `json:"command"`
		DirPath string  `json:"dir_path"`
		Workdir string  `json:"workdir"`
	}
	if err := json.Unmarshal(unquoted(input), &args); err != nil || args.Command == nil {
		return "", cwd, errors.New("read hook payload: the shell call has no command")
	}
	if dir = cmp.Or(args.DirPath, args.Workdir); !filepath.IsAbs(dir) {
		dir = filepath.Join(cwd, dir)
	}
	return *args.Command, dir, nil
}

type decision struct {
	Decision string `json:"decision"`
	Reason   string `json:"reason"`
}

type permission struct {
	Event    string `json:"hookEventName,omitempty"`
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason"`
}

// Deny writes the answer that refuses a tool call. The hook must then exit 0.
func (d Dialect) Deny(w io.Writer, reason string) error {
	reason = cmp.Or(reason, "denied by Bridle") // Codex ignores a denial that gives none.
	switch d {
	case Copilot:
		return json.NewEncoder(w).Encode(permission{Decision: "deny", Reason: reason})
	case Gemini:
		return json.NewEncoder(w).Encode(decision{"deny", reason})
	}
	return json.NewEncoder(w).Encode(struct {
		Output permission `json:"hookSpecificOutput"`
	}{permission{d.EventName(PreTool), "deny", reason}})
}

// Block writes the answer that sends a stopping agent back to work. The hook must then exit 0.
func (d Dialect) Block(w io.Writer, reason string) error {
	answer := decision{"block", cmp.Or(reason, "The work is not done yet.")}
	if d == Gemini {
		answer.Decision = "deny"
	}
	return json.NewEncoder(w).Encode(answer)
}

// Brief writes the answer that adds text to the context of a subagent as it starts.
func (d Dialect) Brief(w io.Writer, brief string) error {
	type addition struct {
		Event   string `json:"hookEventName,omitempty"`
		Context string `json:"additionalContext"`
	}
	if d == Copilot {
		return json.NewEncoder(w).Encode(addition{Context: brief})
	}
	return json.NewEncoder(w).Encode(struct {
		Output addition `json:"hookSpecificOutput"`
	}{addition{d.EventName(RoleStart), brief}})
}
