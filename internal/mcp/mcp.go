// Package mcp serves Bridle to an agent over the Model Context Protocol.
//
// A tool that reads asks the engine. A tool that acts runs one of Bridle's own commands, in a process of
// its own: it then has that command's rules, and `bridle cancel` ends the work and not the server.
// No argument becomes a shell command, or changes which checks prove a task.
package mcp

import (
	"context"
	"encoding/json"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/link"
	"bridle/internal/proc"
	"bridle/internal/text"
)

const (
	// patience is how long a call waits for its work. Some clients give up on a call after a minute.
	patience = 45 * time.Second
	// maxAnswer bounds what is passed on of a command's output, in bytes. JSON is never cut; the engine bounds its parts.
	maxAnswer = 60 << 10
)

// Options say where a server works.
type Options struct {
	Dir string
	Env []string
	// Self is the path of this program.
	Self, Version string
}

type server struct {
	Options
	// socket leads to the run that launched the agent, if one did.
	socket string
	jobs   *jobs
}

// Serve answers one client until its input ends or ctx does. It leaves no process behind but a run that it was asked to start.
func Serve(ctx context.Context, options Options, in io.Reader, out io.Writer) error {
	s := &server{Options: options, socket: proc.Getenv(options.Env, link.SocketVar), jobs: newJobs(ctx, patience)}
	defer s.jobs.close()
	instructions, err := kit.ServerInstructions(s.launched())
	if err != nil {
		return err
	}
	served := sdk.NewServer(&sdk.Implementation{Name: "bridle", Version: options.Version}, &sdk.ServerOptions{Instructions: instructions})
	if s.addCommonTools(served); s.launched() {
		s.addLaunchedTools(served)
	} else {
		s.addTaskTools(served)
		s.addDrivingTools(served)
	}
	if err := served.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: staysOpen{out}}); err != nil {
		return fault.Input("talk to the MCP client: %w", err).Try("have a client start this command, and send it one JSON-RPC message a line")
	}
	return nil
}

func (s *server) launched() bool { return s.socket != "" }

type staysOpen struct{ io.Writer }

func (staysOpen) Close() error { return nil }

// An answer is what a tool says. Failed is set wherever the command would not exit 0.
type answer struct {
	text   string
	failed bool
}

func failure(err error) answer { return answer{err.Error(), true} }

// An effect is what calling a tool may do, which clients go by when they ask for the user's consent.
type effect int

const (
	reads effect = iota
	acts
)

// add offers a tool. Its arguments are checked against the schema of In before do sees them.
func add[In any](to *sdk.Server, name string, does effect, description string, do func(context.Context, caller, In) answer) {
	tool := &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: does == reads}}
	if _, bare := any(*new(In)).(noArgs); bare {
		// Some providers refuse an object that lists no properties at all.
		tool.InputSchema = json.RawMessage(`{"type": "object", "properties": {}, "additionalProperties": false}`)
	}
	sdk.AddTool(to, tool, func(ctx context.Context, request *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		said := do(ctx, callerOf(request), in)
		return &sdk.CallToolResult{IsError: said.failed, Content: []sdk.Content{&sdk.TextContent{Text: text.Plain(said.text)}}}, nil, nil
	})
}

// A caller is the client's name for itself. It is never empty, so that no call passes for a person's.
type caller string

func callerOf(request *sdk.CallToolRequest) caller {
	if client := request.ClientInfo(); client != nil && text.Line(client.Name, 60) != "" {
		return caller(text.Line(client.Name, 60))
	}
	return "an MCP client"
}
