// Package agenttest runs the real, pinned agent CLIs against a scripted model on loopback.
//
// Nothing here uses an account or the machine's own agents, settings or credentials.
// The errors are imitations: they show how a CLI reacts, not what a vendor really sends.
package agenttest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// TokensPerReply is the usage that every reply reports, input and output together.
const TokensPerReply = inputTokens + outputTokens

const inputTokens, outputTokens = 100, 10

// A Script is the model. It may be called for several conversations at once.
type Script func(Conversation) Reply

// A Conversation is what a CLI has sent to the model so far, resumed history included.
type Conversation struct {
	// Agent is the name of the CLI, and Model the model that it asked for.
	Agent, Model string
	// Prompt is the user's text before the model's first reply, and Latest the user's last text since
	// a reply: a Stop hook's reason, or the prompt of a resume. CLIs add words of their own to both.
	Prompt, Latest string
	// Results holds the output of every tool call, in order.
	Results []string
	// Turn counts the model's replies so far, and Step those since Latest.
	Turn, Step int
	// Body is the whole request, for finding instructions, skills and tools.
	Body string
}

// A Reply is what the model does next. The zero value is an empty message.
type Reply struct {
	// Credits is the AI credits that Copilot is told the reply cost.
	Credits float64

	text string
	// tool returns the call in the terms of the named agent.
	tool   func(agent string) toolCall
	status int
	header http.Header
	// code and text make up an error, in the provider's own shape. resetsIn is its wait.
	code     string
	resetsIn time.Duration
	hang     bool
}

type toolCall struct {
	name string
	args object
}

// An object is a piece of a provider's JSON, which is only ever written.
type object = map[string]any

// Text ends the model's turn with a message.
func Text(message string) Reply { return Reply{text: message} }

// Tool calls a tool by the name that the CLI gives it.
func Tool(name string, args map[string]any) Reply {
	return Reply{tool: func(string) toolCall { return toolCall{name, args} }}
}

// Shell calls the CLI's shell tool, whether or not that was offered. Gemini refuses $(…).
func Shell(command string) Reply {
	return Reply{tool: func(agent string) toolCall {
		return map[string]toolCall{
			"copilot":  {"bash", object{"command": command, "description": "Run a command", "initial_wait": 120}},
			"codex":    {"exec_command", object{"cmd": command, "login": false, "yield_time_ms": 30000}},
			"claude":   {"Bash", object{"command": command}},
			"gemini":   {"run_shell_command", object{"command": command}},
			"opencode": {"bash", object{"command": command, "description": "Run a command"}},
		}[agent]
	}}
}

// Write calls the CLI's own tool for creating a file, given an absolute path and lines of text.
func Write(path, content string) Reply {
	added := "+" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
	patch := fmt.Sprintf("apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: %s\n%s\n*** End Patch\nPATCH", path, added)
	return Reply{tool: func(agent string) toolCall {
		return map[string]toolCall{
			"copilot":  {"create", object{"path": path, "file_text": content}},
			"codex":    {"exec_command", object{"cmd": patch}},
			"claude":   {"Write", object{"file_path": path, "content": content}},
			"gemini":   {"write_file", object{"file_path": path, "content": content}},
			"opencode": {"write", object{"filePath": path, "content": content}},
		}[agent]
	}}
}

// Read calls the CLI's own tool for reading a file, given an absolute path.
func Read(path string) Reply {
	return Reply{tool: func(agent string) toolCall {
		return map[string]toolCall{
			"copilot":  {"view", object{"path": path}},
			"codex":    {"exec_command", object{"cmd": "cat " + strconv.Quote(path), "login": false}},
			"claude":   {"Read", object{"file_path": path}},
			"gemini":   {"read_file", object{"file_path": path}},
			"opencode": {"read", object{"filePath": path}},
		}[agent]
	}}
}

// Delegate has Copilot or Claude Code start a subagent, and wait for it.
func Delegate(agentType, prompt string) Reply {
	return Reply{tool: func(agent string) toolCall {
		return map[string]toolCall{
			"copilot": {"task", object{"name": "turn", "description": "Take a turn", "agent_type": agentType, "prompt": prompt, "mode": "sync"}},
			"claude":  {"Agent", object{"description": "Take a turn", "subagent_type": agentType, "prompt": prompt}},
		}[agent]
	}}
}

// Fail answers with an HTTP error that has the provider's code and message. The header may be nil.
func Fail(status int, header http.Header, code, message string) Reply {
	return Reply{status: status, header: header, code: code, text: message}
}

// Unauthorized refuses the key.
func Unauthorized() Reply {
	return Fail(http.StatusUnauthorized, nil, "invalid_api_key", "The key is not valid.")
}

// RateLimited answers 429 with a reset time, in the form that each CLI's provider uses.
// Claude Code passes the time on only under [Machine.Subscribe].
func RateLimited(wait time.Duration) Reply {
	reset := strconv.FormatInt(time.Now().Add(wait).Unix(), 10)
	header := http.Header{}
	header.Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
	header.Set("Anthropic-Ratelimit-Unified-Status", "rejected")
	header.Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
	header.Set("Anthropic-Ratelimit-Unified-Reset", reset)
	reply := Fail(http.StatusTooManyRequests, header, "rate_limit_exceeded", "Rate limit reached.")
	reply.resetsIn = wait
	return reply
}

// Hang never answers.
func Hang() Reply { return Reply{hang: true} }

// Steps plays the replies in order, from the start after each message from the user. It repeats the last.
func Steps(replies ...Reply) Script {
	return func(c Conversation) Reply { return replies[min(c.Step, len(replies)-1)] }
}

// A Server is a scripted model that speaks the protocols of all five CLIs.
type Server struct {
	// URL is the server's address. Each CLI's requests go under URL/<agent>.
	URL string

	closing chan struct{}
	mu      sync.Mutex
	script  Script
	seen    []Conversation
}

// Serve starts a server that lasts as long as the test.
func Serve(t testing.TB, script Script) *Server {
	s := &Server{script: script, closing: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(s.answer))
	s.URL = server.URL
	t.Cleanup(func() { close(s.closing); server.Close() })
	return s
}

// Play replaces the script.
func (s *Server) Play(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Seen returns every request that the script was given, in order.
func (s *Server) Seen() []Conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	wire := protocolAt(r.URL.Path)
	body, err := io.ReadAll(r.Body)
	if wire == nil || err != nil {
		http.NotFound(w, r) // This also stands in for the npm registry, which opencode asks at every start.
		return
	}
	c := Conversation{Body: string(body)}
	c.Agent, _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if err := c.read(body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if _, model, ok := strings.Cut(r.URL.Path, "/models/"); ok {
		c.Model, _, _ = strings.Cut(model, ":")
	}
	s.mu.Lock()
	s.seen = append(s.seen, c)
	script, id := s.script, strconv.Itoa(len(s.seen))
	s.mu.Unlock()

	switch reply := script(c); {
	case reply.hang:
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
	case reply.status != 0:
		maps.Copy(w.Header(), reply.header)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.status)
		_ = json.NewEncoder(w).Encode(errorBody(c.Agent, reply)) // The CLI may have been stopped.
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		out := answer{id: id, model: c.Model, text: reply.text, credits: reply.Credits}
		if reply.tool != nil {
			out.call = new(reply.tool(c.Agent))
		}
		wire(w, out)
	}
}
