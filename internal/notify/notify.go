// Package notify tells the user, by a command or a webhook, that a run has ended or needs them.
//
// Nothing here can fail a run or make it wait, but for a bounded time once it is over.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"bridle/internal/config"
	"bridle/internal/proc"
	"bridle/internal/task"
	"bridle/internal/text"
)

const (
	// patience bounds one delivery, and lastCall the wait at a run's end for those that are still queued.
	patience = 10 * time.Second
	lastCall = 5 * time.Second
	// maxQueued is how many notices a run sends before its last, which counts them all.
	maxQueued = 20
)

// A Kind is what a notice is about.
type Kind string

// The kinds.
const (
	PersonNeeded Kind = "person_needed"
	RunFinished  Kind = "run_finished"
)

// A Notice is a webhook's body, and a command's input.
type Notice struct {
	Kind    Kind      `json:"event" jsonschema:"person_needed or run_finished. Later versions may add more."`
	Time    time.Time `json:"time"`
	Message string    `json:"message" jsonschema:"All of it in one line of plain text."`
	Text    string    `json:"text" jsonschema:"The message for a chat's incoming webhook, where it mentions nobody and is no markup."`
	Project string    `json:"project" jsonschema:"The name of the project's folder."`
	List    string    `json:"list,omitempty"`
	Branch  string    `json:"branch,omitempty"`
	// NeedsPerson is also set on the last notice of a run that left something waiting.
	NeedsPerson bool        `json:"needs_person" jsonschema:"Whether something is blocked, or waits for a person or a provider's quota."`
	Task        string      `json:"task,omitempty"`
	Status      task.Status `json:"status,omitempty"`
	Stopped     string      `json:"stopped,omitempty" jsonschema:"Why the run ended early, and the way out."`
	Usage       task.Usage  `json:"usage,omitempty" jsonschema:"What the run spent."`
}

// A Sender delivers one run's notices in order.
type Sender struct {
	to   config.Notify
	dir  string
	env  []string
	fail func(error)

	// open lasts until queued notices are no longer waited for.
	open    context.Context
	abandon context.CancelFunc
	queued  int
	// last is closed when all that has been queued is dealt with.
	last chan struct{}
}

// NewSender returns a sender whose command runs in dir. What goes wrong is told to fail, from any goroutine.
func NewSender(to config.Notify, dir string, env []string, fail func(error)) *Sender {
	s := &Sender{to: to, dir: dir, env: env, fail: fail, last: make(chan struct{})}
	s.open, s.abandon = context.WithCancel(context.Background())
	close(s.last)
	return s
}

// Queue returns at once. It is not for concurrent use.
func (s *Sender) Queue(notice Notice) {
	if s.queued++; s.queued > maxQueued {
		return
	}
	before, done := s.last, make(chan struct{})
	s.last = done
	go func() {
		defer close(done)
		<-before
		s.deliver(s.open, notice)
	}()
}

// Close gives the queued notices a last few seconds, and leaves nothing running.
func (s *Sender) Close() {
	defer s.abandon()
	defer time.AfterFunc(lastCall, s.abandon).Stop()
	<-s.last
}

// Send closes the queue, and then delivers a last notice.
func (s *Sender) Send(notice Notice) {
	s.Close()
	s.deliver(context.Background(), notice)
}

func (s *Sender) deliver(ctx context.Context, notice Notice) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	notice.Text = forChat(notice.Message)
	body, _ := json.Marshal(notice) // a notice holds nothing that JSON cannot
	var both sync.WaitGroup
	try := func(what string, send func() error) {
		both.Go(func() {
			if err := send(); err != nil && ctx.Err() != nil {
				s.fail(fmt.Errorf("notify.%s took too long, and was given up", what))
			} else if err != nil {
				s.fail(fmt.Errorf("notify.%s: %w", what, err))
			}
		})
	}
	if s.to.Command != "" {
		try("command", func() error { return s.run(ctx, notice, body) })
	}
	if s.to.Webhook != "" {
		try("webhook", func() error { return post(ctx, s.to.Webhook, body) })
	}
	both.Wait()
}

// forChat escapes what Slack and its imitators read as a mention or a link with a label.
func forChat(message string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u2060", "](", "]\u2060(").Replace(message)
}

func (s *Sender) run(ctx context.Context, notice Notice, body []byte) error {
	output := text.NewBuffer(4<<10, 0)
	result, err := proc.Run(ctx, proc.Spec{
		Argv: proc.Shell(s.to.Command), Dir: s.dir, Stdin: bytes.NewReader(append(body, '\n')), Stdout: output, Stderr: output,
		Env: proc.Setenv(s.env, "BRIDLE_EVENT="+string(notice.Kind), "BRIDLE_MESSAGE="+notice.Message),
	})
	if err == nil && result.Code != 0 {
		return fmt.Errorf("exited %d: %s", result.Code, cmp.Or(strings.TrimSpace(output.String()), "no output"))
	}
	return err
}

// post never names the address, whose path is often the secret, and follows no redirect to another.
func post(ctx context.Context, address string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the address is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "bridle")
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
