package repo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"bridle/internal/proc"
	"bridle/internal/text"
)

// A batch is a git process that answers requests for as long as the repository is open, which saves
// starting one for every object and ref. It starts on first use, and again after a failure.
// It ends with its input, so it does not outlive a Bridle that is killed.
type batch struct {
	repo    *Repo
	command command

	mu       sync.Mutex
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
	stderr   *text.Buffer
	// done is closed once the process has ended, with code.
	done chan struct{}
	code int
}

// ask sends a request and hands the first line of the reply, and the rest of the stream, to read.
func (b *batch) ask(request string, read func(line string, rest *bufio.Reader) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-b.done: // it was killed while it had nothing to do
		b.stop()
	default:
	}
	if b.done == nil {
		if err := b.start(); err != nil {
			return err
		}
	}
	_, err := io.WriteString(b.requests, request)
	if err == nil {
		var line string
		if line, err = b.reader.ReadString('\n'); err == nil {
			err = read(strings.TrimSuffix(line, "\n"), b.reader)
		}
	}
	if err == nil {
		return nil
	}
	b.stop()
	verb, said := verbOf(b.command.args), b.stderr.String()
	if b.code != 0 {
		return explain(&gitError{verb: verb, stderr: said, code: b.code}, said)
	}
	return fmt.Errorf("git %s: %s: %w", verb, text.Line(said, 400), err)
}

func (b *batch) start() error {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	replies, stdout, err := os.Pipe()
	if err != nil {
		stdin.Close()
		requests.Close()
		return err
	}
	b.requests, b.replies, b.reader = requests, replies, bufio.NewReader(replies)
	b.stderr, b.done = text.NewBuffer(1024, 0), make(chan struct{})
	spec := b.repo.spec(b.command)
	spec.Stdin, spec.Stdout, spec.Stderr, spec.Env = stdin, stdout, b.stderr, proc.Setenv(spec.Env, "GIT_FLUSH=1")
	go func(done chan struct{}) {
		defer close(done)
		defer stdin.Close()
		defer stdout.Close()
		result, err := proc.Tool(context.Background(), spec)
		if b.code = result.Code; err != nil {
			fmt.Fprint(spec.Stderr, err)
		}
	}(b.done)
	return nil
}

func (b *batch) stop() {
	if b.done != nil {
		b.requests.Close()
		b.replies.Close()
		<-b.done
		b.done = nil
	}
}

func (b *batch) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}
