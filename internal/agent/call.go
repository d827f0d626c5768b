package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"time"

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

	// longWait is the longest that a CLI is left to sleep on a provider's say-so. Past it the
	// engine does the waiting, where the user can see it and it uses up none of the attempt's time.
	longWait = 90 * time.Second
)

// A call is one run of an agent: the process that an adapter describes, and the outcome it builds up.
type call struct {
	Request
	spec   proc.Spec
	stderr *text.Buffer
	// canary is the file that the start hook creates, if hooks were injected.
	canary string

	// mu guards what follows while the process runs, since its two streams arrive apart.
	mu  sync.Mutex
	out Outcome
	// started is set by the CLI's first event, worked by the model's first reply, and completed by
	// the CLI's own word that the turn went well.
	started, worked, completed bool
	// failed is the error that ended the turn, and pending the one that the CLI is retrying.
	failed, pending *failure
	// chunks is a message that is arriving in pieces.
	chunks *text.Buffer
	// abandon stops the process, and abandoned says that this was for a reason in failed.
	abandon   context.CancelFunc
	abandoned bool
}

func newCall(request Request) *call {
	if request.Session == "" {
		request.Billed = nil
	}
	return &call{
		Request: request,
		stderr:  text.NewBuffer(maxStderr, maxStderr),
		out:     Outcome{Usage: task.Usage{}, Total: task.Usage{}},
		spec: proc.Spec{
			Dir:         request.Dir,
			Env:         request.Env,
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
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	c.abandon = cancel
	c.spec.Stdout = &stream{c, stdout}
	c.spec.Stderr = &stream{c, io.MultiWriter(c.stderr, stderr)}
	result, err := proc.Run(inner, c.spec)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out.ExitCode = result.Code
	c.abandoned = c.abandoned && ctx.Err() == nil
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

func (c *call) lines(each func([]byte)) *lineWriter {
	return &lineWriter{each: each, skipped: func() {
		c.emit(Notice, fmt.Sprintf("skipped a line of output longer than %d MB", maxLine>>20))
	}}
}

func (c *call) emit(kind EventKind, s string) {
	if c.OnEvent != nil && strings.TrimSpace(s) != "" {
		c.OnEvent(Event{Kind: kind, Text: strings.TrimSpace(text.Plain(text.Clip(s, maxEvent)))})
	}
}

// progress notes that the model has answered, so whatever was being retried has passed.
func (c *call) progress() { c.worked, c.pending = true, nil }

// say takes a whole message from the main agent. The last one is the final message.
func (c *call) say(message string) {
	c.progress()
	if strings.TrimSpace(message) != "" {
		c.out.Message = tail(message, maxMessage)
		c.emit(Message, message)
	}
}

// sayPart takes a piece of a message, which endMessage completes.
func (c *call) sayPart(piece string) {
	c.progress()
	if c.chunks == nil {
		c.chunks = text.NewBuffer(0, maxMessage)
	}
	_, _ = io.WriteString(c.chunks, piece[max(len(piece)-maxMessage, 0):]) // A Buffer never fails.
}

func (c *call) endMessage() {
	if c.chunks != nil {
		pending := c.pending
		c.say(c.chunks.String())
		c.chunks, c.pending = nil, pending
	}
}

func (c *call) useTool(name string, in toolInput) {
	c.endMessage()
	c.progress()
	c.emit(ToolCall, name+" "+cmp.Or(in.Command, in.Pattern, in.Path, in.SnakePath, in.CamelPath, in.Description))
}

// inSession takes the id that the CLI announces. Any but the one asked for has been billed nothing.
func (c *call) inSession(id string) {
	if id == "" {
		return
	}
	if c.started, c.out.Session = true, id; id != c.Session {
		c.Billed = nil
	}
}

// retrying notes an error that the CLI means to try again, and gives up on a long wait.
func (c *call) retrying(f *failure) {
	c.pending = f
	c.emit(Retry, text.Line(f.message, maxDetail))
	if time.Until(f.retryAt) > longWait {
		if f.ending == Crashed {
			f.ending = RateLimited
		}
		c.giveUp(f)
	}
}

// giveUp stops the process, and ends the call with f whatever the CLI says on its way out.
func (c *call) giveUp(f *failure) {
	if !c.abandoned {
		c.failed, c.abandoned = f, true
		c.abandon()
	}
}

func (c *call) fail(f *failure) {
	if !c.abandoned {
		c.failed = f
	}
}

// billTotal takes an amount that counts from the start of the session, and bills the difference.
func (c *call) billTotal(unit task.Unit, total float64) {
	c.out.Total[unit], c.out.Usage[unit] = total, total
	if billed := c.Billed[unit]; billed <= total { // A lower total means that the count began again.
		c.out.Usage[unit] -= billed
	}
}

// outcome counts the prompt and completes the session's total.
func (c *call) outcome() Outcome {
	c.out.Usage[task.Prompts] = max(c.out.Usage[task.Prompts], 1)
	if !c.worked && (c.out.SessionLost || c.out.Ending.TurnedAway()) {
		c.out.Usage[task.Prompts] = 0
	}
	total := c.out.Usage.Plus(c.Billed)
	maps.Copy(total, c.out.Total)
	c.out.Total = total
	return c.out
}

// tail returns a copy of the end of s, so that the rest can be freed.
func tail(s string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(s[max(len(s)-limit, 0):], ""))
}
