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

// A batch is a git process that answers requests for as long as the repository is open,
// which saves starting one for every object. It starts on first use, and again after a failure.
type batch struct {
	repo *Repo
	args []string

	mu       sync.Mutex
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
	stderr   *text.Buffer
	done     chan struct{}
}

// ask sends a request and hands the first line of the reply, and the rest of the stream, to read.
func (b *batch) ask(request string, read func(line string, rest *bufio.Reader) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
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
	if err != nil {
		b.stop()
		return fmt.Errorf("git %s: %s: %w", b.args[0], text.Line(b.stderr.String(), 400), err)
	}
	return nil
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
	spec := b.repo.spec(command{args: b.args, stdin: stdin})
	spec.Stdout, spec.Stderr = stdout, b.stderr
	go func(done chan struct{}) {
		defer close(done)
		defer stdin.Close()
		defer stdout.Close()
		if _, err := proc.Tool(context.Background(), spec); err != nil {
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
