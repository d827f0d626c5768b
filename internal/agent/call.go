package agent

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"bridle/internal/proc"
	"bridle/internal/task"
	"bridle/internal/text"
)

const (
	// maxMessage is how much of the end of a final message is kept. A report comes last.
	maxMessage = 1 << 20
	maxEvent   = 2000
	maxDetail  = 300
	maxStderr  = 8 << 10
)

// A call is one run of an agent: the process that an adapter describes, and the outcome it builds up.
type call struct {
	Request
	spec   proc.Spec
	out    Outcome
	stderr *text.Buffer

	// mu guards all of the call while the process runs, since its two streams arrive apart.
	mu sync.Mutex
}

func newCall(request Request) *call {
	return &call{
		Request: request,
		stderr:  text.NewBuffer(maxStderr, maxStderr),
		out:     Outcome{Usage: task.Usage{}},
		spec: proc.Spec{
			Dir: request.Dir,
			// An inherited PWD names Bridle's directory, and opencode trusts it over the real one.
			Env:         proc.Setenv(request.Env, "PWD="+request.Dir),
			Stdin:       strings.NewReader(request.Prompt),
			Timeout:     request.Timeout,
			IdleTimeout: request.IdleTimeout,
			Busy:        request.Busy,
			Confinement: request.Confinement,
		},
	}
}

// run starts the process and waits for it. The writers are called with mu held.
func (c *call) run(ctx context.Context, stdout, stderr io.Writer) (proc.Result, error) {
	c.spec.Stdout = &stream{c, stdout}
	c.spec.Stderr = &stream{c, io.MultiWriter(c.stderr, stderr)}
	result, err := proc.Run(ctx, c.spec)
	c.out.ExitCode = result.Code
	return result, err
}

// A stream copies one of the process's outputs to the transcript and to its reader.
type stream struct {
	call   *call
	reader io.Writer
}

func (s *stream) Write(p []byte) (int, error) {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	if s.call.Transcript != nil {
		_, _ = s.call.Transcript.Write(p) // A log that cannot be written is no reason to lose paid work.
	}
	return s.reader.Write(p)
}

func (c *call) emit(kind EventKind, s string) {
	if c.OnEvent != nil && strings.TrimSpace(s) != "" {
		c.OnEvent(Event{Kind: kind, Text: strings.TrimSpace(text.Plain(text.Clip(s, maxEvent)))})
	}
}

func (c *call) end(ending Ending, detail string) {
	c.out.Ending, c.out.Detail = ending, text.Line(text.Clip(detail, 8*maxDetail), maxDetail)
}

// stopped ends the call if it was Bridle that stopped the process, and reports whether it was.
func (c *call) stopped(result proc.Result) bool {
	switch result.Ending {
	case proc.Cancelled:
		c.end(Cancelled, "stopped on request")
	case proc.TimedOut:
		c.end(Hung, fmt.Sprintf("still running after %s", c.Timeout))
	case proc.WentIdle:
		c.end(Hung, fmt.Sprintf("no sign of work for %s", c.IdleTimeout))
	default:
		return false
	}
	return true
}

// exitDetail describes an exit by its code and the last thing said on stderr.
func (c *call) exitDetail() string {
	detail := fmt.Sprintf("exit %d", c.out.ExitCode)
	said := strings.TrimSpace(text.Plain(c.stderr.String()))
	if said == "" {
		return detail
	}
	return detail + ": " + said[strings.LastIndexByte(said, '\n')+1:]
}

// outcome counts the prompt and completes the session's total.
func (c *call) outcome() Outcome {
	c.out.Usage[task.Prompts] = 1
	if c.out.Ending == Unusable && len(c.out.Usage) == 1 {
		c.out.Usage[task.Prompts] = 0
	}
	c.out.Total = c.out.Usage.Plus(c.Billed)
	c.out.Message = tail(c.out.Message, maxMessage)
	return c.out
}

func tail(s string, limit int) string {
	return strings.ToValidUTF8(s[max(len(s)-limit, 0):], "")
}
