package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"bridle/internal/agent/hookwire"
	"bridle/internal/task"
	"bridle/internal/text"
)

// An acpClient is Bridle's side of one ACP connection. The call's lock guards its fields.
type acpClient struct {
	*call
	acpOffersNothing
	toSDK io.Writer
	// prompted is set once the prompt is sent. Updates before then replay an old session.
	prompted bool
	// replied tells an error that the agent sent from one that the SDK made up for a lost connection.
	replied bool
	// agentName is what the agent calls itself.
	agentName string
	// errorChunk is the latest piece of a message, if it looks like an error.
	errorChunk string
	// refusal is why the agent's latest tool call was refused, if it was.
	refusal string
	// recent holds the latest tool calls, since a permission request need only repeat the id.
	recent []acpToolCall
}

type acpToolCall struct {
	id    acp.ToolCallId
	kind  acp.ToolKind
	title string
	input json.RawMessage
}

const (
	maxRecentToolCalls = 32
	maxRememberedCall  = 128 << 10
)

// An acpUpdate is the part of a session update that Bridle uses.
type acpUpdate struct {
	Type    string `json:"sessionUpdate"`
	Content struct {
		Text string `json:"text"`
	} `json:"content"`
	ToolCallID acp.ToolCallId  `json:"toolCallId"`
	Kind       acp.ToolKind    `json:"kind"`
	Title      string          `json:"title"`
	RawInput   json.RawMessage `json:"rawInput"`
	Cost       struct {
		Amount   float64 `json:"amount"`
		Currency string  `json:"currency"`
	} `json:"cost"`
}

// route takes updates itself, in order and as they arrive, and passes the rest on. The SDK would copy
// each several times and queue it, which is not bounded in bytes and does not survive a flood.
func (c *acpClient) route(line []byte) {
	message, ok := decode[struct {
		Method string    `json:"method"`
		Error  *struct{} `json:"error"`
		Params struct {
			Update acpUpdate `json:"update"`
		} `json:"params"`
	}](line)
	switch {
	case ok && message.Method != acp.ClientMethodSessionUpdate:
		c.replied = c.replied || message.Error != nil
		_, _ = c.toSDK.Write(append(line, '\n')) // If the SDK has stopped reading, the conversation has failed already.
	case ok && c.prompted:
		c.update(message.Params.Update)
	}
}

func (c *acpClient) update(u acpUpdate) {
	switch u.Type {
	case "agent_message_chunk":
		c.sayPart(u.Content.Text)
		if c.errorChunk = ""; strings.HasPrefix(u.Content.Text, "Error: ") {
			c.errorChunk = tail(u.Content.Text, maxStderr)
		}
	case "tool_call":
		tool := acpToolCall{id: u.ToolCallID, kind: u.Kind, title: u.Title, input: u.RawInput}
		if c.announce(tool); len(tool.title)+len(tool.input) > maxRememberedCall {
			tool.title, tool.input = "", nil
		}
		c.recent = append(c.recent[max(len(c.recent)-maxRecentToolCalls, 0):], tool)
	case "tool_call_update":
		c.endMessage()
	case "usage_update":
		if u.Cost.Currency == "USD" && u.Cost.Amount > 0 {
			c.billTotal(task.CostUSD, u.Cost.Amount)
		}
	}
}

func (c *acpClient) announce(tool acpToolCall) {
	c.refusal = ""
	input, _ := decode[toolInput](tool.input)
	c.useTool(cmp.Or(string(tool.kind), "tool"), toolInput{Command: input.Command, Description: tool.title})
}

// RequestPermission never grants more than once, so that the agent keeps asking.
func (c *acpClient) RequestPermission(_ context.Context, request acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tool, announced := c.describe(request.ToolCall)
	if !announced {
		c.announce(tool)
	}
	wanted := acp.PermissionOptionKindAllowOnce
	if c.refusal = c.objection(tool); c.refusal != "" {
		wanted = acp.PermissionOptionKindRejectOnce
		c.emit(Notice, c.refusal)
	}
	for _, option := range request.Options {
		if option.Kind == wanted {
			return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.OptionId)}, nil
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}

func (c *acpClient) describe(asked acp.ToolCallUpdate) (tool acpToolCall, announced bool) {
	if i := slices.IndexFunc(c.recent, func(t acpToolCall) bool { return t.id == asked.ToolCallId }); i >= 0 {
		tool, announced = c.recent[i], true
	}
	if kind, ok := asked.Kind.Value(); ok {
		tool.kind = kind
	}
	if title, ok := asked.Title.Value(); ok {
		tool.title = title
	}
	if input, ok := asked.RawInput.Value(); ok {
		tool.input = input
	}
	return tool, announced
}

func (c *acpClient) objection(tool acpToolCall) string {
	reads := slices.Contains([]acp.ToolKind{acp.ToolKindRead, acp.ToolKindSearch, acp.ToolKindThink}, tool.kind)
	served := (tool.kind == acp.ToolKindOther || tool.kind == "") && slices.ContainsFunc(c.Servers, func(s Server) bool { return s.Serves(tool.title) })
	if served {
		return ""
	}
	if c.ReadOnly && !reads {
		return "denied, since a judge may only read: " + cmp.Or(tool.title, string(tool.kind))
	}
	if c.Policy == nil || tool.kind != acp.ToolKindExecute && tool.kind != "" {
		return ""
	}
	command, dir := tool.command(c.Dir)
	if command == "" {
		return "denied, since the tool call does not say what it would run"
	}
	if decision := c.Policy.Check(command, dir); !decision.Allowed {
		return decision.String()
	}
	return ""
}

// command finds the command line, for which the protocol has no fixed place.
func (t acpToolCall) command(cwd string) (line, dir string) {
	if line, dir, err := hookwire.ShellCall(t.input, cwd); err == nil {
		return line, dir
	}
	input, _ := decode[struct{ Command []string }](t.input)
	for i, word := range input.Command {
		input.Command[i] = text.ShellWord(word)
	}
	return cmp.Or(strings.Join(input.Command, " "), t.title), cwd
}

// acpOffersNothing refuses the files and terminals that a client may offer. Bridle is outside the
// sandbox, so it must not act for the agent.
type acpOffersNothing struct{}

func notOffered[T any](method string) (none T, err error) { return none, acp.NewMethodNotFound(method) }

func (acpOffersNothing) SessionUpdate(context.Context, acp.SessionNotification) error { return nil }

func (acpOffersNothing) CompleteElicitation(context.Context, acp.CompleteElicitationNotification) error {
	return nil
}

func (acpOffersNothing) CreateElicitation(context.Context, acp.CreateElicitationRequest) (acp.CreateElicitationResponse, error) {
	return notOffered[acp.CreateElicitationResponse](acp.ClientMethodElicitationCreate)
}

func (acpOffersNothing) ReadTextFile(context.Context, acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error) {
	return notOffered[acp.ReadTextFileResponse](acp.ClientMethodFsReadTextFile)
}

func (acpOffersNothing) WriteTextFile(context.Context, acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	return notOffered[acp.WriteTextFileResponse](acp.ClientMethodFsWriteTextFile)
}

func (acpOffersNothing) CreateTerminal(context.Context, acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	return notOffered[acp.CreateTerminalResponse](acp.ClientMethodTerminalCreate)
}

func (acpOffersNothing) KillTerminal(context.Context, acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	return notOffered[acp.KillTerminalResponse](acp.ClientMethodTerminalKill)
}

func (acpOffersNothing) TerminalOutput(context.Context, acp.TerminalOutputRequest) (acp.TerminalOutputResponse, error) {
	return notOffered[acp.TerminalOutputResponse](acp.ClientMethodTerminalOutput)
}

func (acpOffersNothing) ReleaseTerminal(context.Context, acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	return notOffered[acp.ReleaseTerminalResponse](acp.ClientMethodTerminalRelease)
}

func (acpOffersNothing) WaitForTerminalExit(context.Context, acp.WaitForTerminalExitRequest) (acp.WaitForTerminalExitResponse, error) {
	return notOffered[acp.WaitForTerminalExitResponse](acp.ClientMethodTerminalWaitForExit)
}
