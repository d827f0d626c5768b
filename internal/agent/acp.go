package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/task"
	"bridle/internal/text"
)

const (
	acpPrefix = "acp:"
	// acpExitWait is how long an agent may take to exit once its turn is over and its stdin closed.
	acpExitWait = 5 * time.Second
	// maxFollowUps bounds the prompts that one call spends on explaining refusals.
	maxFollowUps = 3
)

// An acpAgent is a command line that speaks the Agent Client Protocol on its stdin and stdout.
type acpAgent struct {
	line string
	// path is the line's program, where that is a plain word.
	path string
}

func lookupACP(line string, env []string) (Agent, error) {
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil, fault.Input("agent %q has no command", acpPrefix).Try("write it as 'acp:gemini --acp'")
	}
	a := acpAgent{line: line}
	// Anything else is for the shell to make sense of, in the workspace.
	if program := words[0]; text.ShellWord(program) == program && (filepath.IsAbs(program) || !strings.Contains(program, "/")) {
		var err error
		if a.path, err = proc.LookPath(env, program); err != nil {
			return nil, fault.Refuse("ACP agent %s is not on PATH", program).Try("install it, or give its full path")
		}
	}
	return a, nil
}

func (a acpAgent) Name() string { return acpPrefix + a.line }

func (a acpAgent) Run(ctx context.Context, request Request) (Outcome, error) {
	c := newCall(request)
	c.spec.Argv = proc.Shell(a.line)
	login := "log in with the agent's own command"
	var state, settings []string
	if known, ok := cliNamed(filepath.Base(a.path)); ok {
		login, state, settings = known.login, known.state(c.Env), known.settings(c.Env)
	}
	if err := c.confine(state, settings); err != nil {
		return Outcome{}, err
	}
	if c.ReadOnly && c.spec.Sandbox == proc.NoSandbox {
		c.emit(Notice, "with no sandbox, an ACP judge is kept from writing only where it asks permission")
	}
	result, err := (&acpClient{call: c}).attend(ctx)
	if err != nil {
		return Outcome{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conclude(result)
	c.prescribe("the agent", login)
	c.OnEvent = nil // A permission request may still be in flight.
	return c.outcome(), nil
}

// attend runs the agent and talks to it. The protocol says how the turn ended, so once it has,
// how the process exits no longer counts.
func (c *acpClient) attend(ctx context.Context) (proc.Result, error) {
	stdin, toAgent, err := os.Pipe()
	if err != nil {
		return proc.Result{}, fmt.Errorf("start the ACP agent: %w", err)
	}
	fromAgent, toSDK := io.Pipe()
	c.spec.Stdin, c.toSDK = stdin, toSDK
	conn := acp.NewClientSideConnection(c, toAgent, fromAgent)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	go func() { <-conn.Done(); fromAgent.Close() }()

	running, dismiss := context.WithCancel(ctx)
	defer dismiss()
	answered := make(chan bool, 1)
	go func() {
		answered <- c.record(c.converse(context.WithoutCancel(ctx), conn))
		toAgent.Close()
		time.AfterFunc(acpExitWait, dismiss)
	}()
	result, err := c.run(running, c.lines(c.route), io.Discard)
	stdin.Close()
	toSDK.Close()
	if <-answered && (c.completed || result.Ending == proc.Exited || result.Ending == proc.Cancelled && ctx.Err() == nil) {
		result = proc.Result{Ending: proc.Exited}
	}
	return result, err
}

// record notes how the conversation ended, and reports whether the agent had a say in that.
func (c *acpClient) record(response acp.PromptResponse, err error) (answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	refusal, isRefusal := errors.AsType[*acp.RequestError](err)
	unfit, isUnfit := errors.AsType[*fault.Error](err)
	switch {
	case err == nil && c.agentName == "Copilot" && response.Usage == nil && c.errorChunk != "":
		// Copilot sends its errors as messages. With no usage, no model can have written this one.
		c.worked, c.chunks, c.out.Message = false, nil, ""
		c.fail(classify(0, c.errorChunk, time.Time{}))
	case err == nil && response.StopReason == acp.StopReasonEndTurn:
		c.completed = true
	case err == nil:
		c.fail(&failure{ending: Crashed, message: fmt.Sprintf("the turn ended with %s", response.StopReason)})
	case errors.Is(err, errNoSession):
		c.fail(&failure{ending: Crashed, message: err.Error()})
	case isUnfit:
		c.fail(&failure{ending: Unusable, message: unfit.Cause.Error()})
		c.out.Cure = unfit.WayOut
	case isRefusal && c.replied:
		c.fail(explainACP(refusal))
	default:
		return false
	}
	return true
}

func explainACP(refusal *acp.RequestError) *failure {
	status := 0
	if refusal.Code >= 400 && refusal.Code < 600 { // Gemini passes the provider's status on.
		status = refusal.Code
	}
	f := classify(status, strings.TrimSpace(refusal.Message+" "+string(refusal.Data)), time.Time{})
	if f.ending == Crashed && refusal.Code == acp.NewAuthRequired(nil).Code {
		f.ending = Unauthenticated
	}
	return f
}

var errNoSession = errors.New("session not found")

func (c *acpClient) converse(ctx context.Context, conn *acp.ClientSideConnection) (acp.PromptResponse, error) {
	hello, err := conn.Initialize(ctx, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return acp.PromptResponse{}, err
	}
	id, options, err := c.openSession(ctx, conn, hello.AgentCapabilities)
	if err == nil && c.Model != "" {
		err = c.chooseModel(ctx, conn, id, options)
	}
	if err != nil {
		return acp.PromptResponse{}, err
	}
	c.mu.Lock()
	c.started, c.replied, c.out.Model = true, false, c.Model
	if hello.AgentInfo != nil {
		c.agentName = hello.AgentInfo.Name
	}
	if hello.AgentCapabilities.LoadSession || hello.AgentCapabilities.SessionCapabilities.Resume != nil {
		c.inSession(string(id))
	}
	c.mu.Unlock()
	return c.prompt(ctx, conn, id)
}

// prompt sends the prompt, and follows it up with the reason for a refusal that ended the turn.
// The protocol has no place for a reason, and most agents take a refusal for "stop".
func (c *acpClient) prompt(ctx context.Context, conn *acp.ClientSideConnection, id acp.SessionId) (acp.PromptResponse, error) {
	for next := c.Prompt; ; {
		c.mu.Lock()
		c.endMessage()
		c.out.Usage[task.Prompts]++
		c.prompted, c.refusal = true, ""
		c.mu.Unlock()
		response, err := conn.Prompt(ctx, acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(next)}})
		c.mu.Lock()
		if response.Usage != nil { // Agents count from the start of the process, not of a loaded session.
			c.out.Usage[task.Tokens] = float64(response.Usage.TotalTokens)
		}
		next = c.refusal
		again := err == nil && next != "" && c.out.Usage[task.Prompts] <= maxFollowUps
		c.mu.Unlock()
		if !again {
			return response, err
		}
		next += "\nCarry on without that call, and end with your final message."
	}
}

func (c *acpClient) openSession(ctx context.Context, conn *acp.ClientSideConnection, can acp.AgentCapabilities) (acp.SessionId, []acp.SessionConfigOption, error) {
	id := acp.SessionId(c.Session)
	servers, err := c.acpServers()
	switch {
	case err != nil:
		return id, nil, err
	case id == "":
		session, err := conn.NewSession(ctx, acp.NewSessionRequest{Cwd: c.Dir, McpServers: servers})
		return session.SessionId, session.ConfigOptions, err
	case can.SessionCapabilities.Resume != nil:
		session, err := conn.ResumeSession(ctx, acp.ResumeSessionRequest{SessionId: id, Cwd: c.Dir, McpServers: servers})
		return id, session.ConfigOptions, orNoSession(err)
	case can.LoadSession:
		session, err := conn.LoadSession(ctx, acp.LoadSessionRequest{SessionId: id, Cwd: c.Dir, McpServers: servers})
		return id, session.ConfigOptions, orNoSession(err)
	}
	return id, nil, errNoSession
}

// orNoSession takes any unexplained refusal to resume for a lost session, as agents agree on no code for it.
func orNoSession(err error) error {
	if refusal, ok := errors.AsType[*acp.RequestError](err); ok && explainACP(refusal).ending == Crashed {
		return errNoSession
	}
	return err
}

func (c *acpClient) chooseModel(ctx context.Context, conn *acp.ClientSideConnection, id acp.SessionId, options []acp.SessionConfigOption) error {
	err := errors.New("the agent offers no choice")
	for _, option := range options {
		if choice := option.Select; choice != nil && choice.Category != nil && *choice.Category == acp.SessionConfigOptionCategoryModel {
			_, err = conn.SetSessionConfigOption(ctx, acp.SetSessionConfigOptionRequest{
				ValueId: &acp.SetSessionConfigOptionValueId{SessionId: id, ConfigId: choice.Id, Value: acp.SessionConfigValueId(c.Model)},
			})
			break
		}
	}
	if err != nil {
		return fault.Refuse("choose model %s: %w", c.Model, err).Try("name the model in the agent's command line instead")
	}
	return nil
}
