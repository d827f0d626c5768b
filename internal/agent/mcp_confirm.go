package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bridle/internal/proc"
	"bridle/internal/text"
)

// confirmTime is long enough for npx to fetch a server, and for a browser to start on a busy machine.
const confirmTime = 2 * time.Minute

// playwrightNavigate is the one tool that is tried out, since its server lists it whether or not a browser is installed.
const playwrightNavigate = "browser_navigate"

// IsBrowser reports whether a confirmed server can open a page.
func (s Server) IsBrowser() bool {
	return slices.ContainsFunc(s.Tools, func(tool string) bool { return strings.Contains(strings.ToLower(tool), "navigate") })
}

// Confirm starts the server as spec says, asks for its tools and stops it. The error says why it is of no use.
func (s Server) Confirm(ctx context.Context, spec proc.Spec) (Server, error) {
	stdin, toServer, err := os.Pipe()
	if err != nil {
		return s, err
	}
	defer stdin.Close()
	fromServer, stdout := io.Pipe()
	stderr := text.NewBuffer(0, maxStderr)
	spec.Argv, spec.Stdin, spec.Stdout, spec.Stderr = proc.Shell(s.Run), stdin, stdout, io.MultiWriter(stderr, cmp.Or(spec.Stderr, io.Discard))
	running, stop := context.WithTimeout(ctx, confirmTime)
	defer stop()
	asked := make(chan error, 1)
	go func() {
		var err error
		s.Tools, err = listTools(running, &mcp.IOTransport{Reader: fromServer, Writer: toServer})
		asked <- err
		_ = errors.Join(toServer.Close(), fromServer.Close()) // the client may have closed them
		time.AfterFunc(time.Second, stop)
	}()
	ended, runErr := proc.Run(running, spec)
	stdout.Close()
	switch err := <-asked; {
	case err == nil || ctx.Err() != nil:
		return s, ctx.Err()
	case errors.Is(running.Err(), context.DeadlineExceeded):
		return s, fmt.Errorf("it did not answer within %s", confirmTime)
	case ended.Ending == proc.Exited && ended.Code != 0:
		return s, fmt.Errorf("it exited with status %d: %s", ended.Code, cmp.Or(text.Line(tail(stderr.String(), maxDetail), maxDetail), "no output"))
	default:
		return s, cmp.Or(runErr, err)
	}
}

func listTools(ctx context.Context, transport mcp.Transport) (names []string, err error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bridle", Version: "1"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return nil, fmt.Errorf("it does not speak MCP on its stdout: %w", err)
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, fmt.Errorf("list its tools: %w", err)
		}
		names = append(names, tool.Name)
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("it lists no tools")
	case slices.Contains(names, playwrightNavigate):
		return names, openBlankPage(ctx, session)
	}
	return names, nil
}

func openBlankPage(ctx context.Context, session *mcp.ClientSession) error {
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: playwrightNavigate, Arguments: map[string]string{"url": "about:blank"}})
	if err != nil {
		return fmt.Errorf("open a blank page: %w", err)
	}
	if !result.IsError {
		return nil
	}
	var said strings.Builder
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			said.WriteString(part.Text)
		}
	}
	return fmt.Errorf("its browser does not start: %s", text.Line(gistOfLaunch(said.String()), 2*maxDetail))
}

// gistOfLaunch leaves out the browser's long command line, and what is logged after the cause.
func gistOfLaunch(log string) string {
	log, _, _ = strings.Cut(log, "Call log:")
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if !strings.HasPrefix(line, "<launch") && !strings.HasPrefix(line, "#") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
