package check

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/text"
)

const (
	defaultServeTimeout = time.Minute
	portPoll            = 50 * time.Millisecond
	serverExcerpt       = 1200
)

// portTurns maps a port to a channel of capacity one, so that parallel proofs take turns on it.
var portTurns sync.Map

// Serving runs a server at the root of a place for as long as during takes.
// The failure is empty unless the server did not start, or crashed.
func Serving(ctx context.Context, server Serve, at Place, during func() error) (failure string, err error) {
	at.Log = &sharedLog{w: cmp.Or(at.Log, io.Discard)}
	result, err := withServer(ctx, Check{Name: "app", Serve: &server}, at.Root, at, func() (evidence.Result, error) { return evidence.Result{}, during() })
	return result.Excerpt, err
}

func runWithServer(ctx context.Context, c Check, dir string, at Place) (evidence.Result, error) {
	return withServer(ctx, c, dir, at, func() (evidence.Result, error) { return runCommand(ctx, c, dir, at) })
}

func withServer(ctx context.Context, c Check, dir string, at Place, run func() (evidence.Result, error)) (evidence.Result, error) {
	port := c.Serve.Port
	stored, _ := portTurns.LoadOrStore(port, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return evidence.Result{}, ctx.Err()
	}
	if Listening(port) {
		return evidence.Result{}, fault.Refuse("check %s: port %d is already in use", c.Name, port).
			Try("stop the program that listens there, or change serve.port")
	}

	s := startServer(ctx, c.Serve.Run, dir, at)
	defer s.stop()
	problem, err := s.await(ctx, port, cmp.Or(c.Serve.Timeout, defaultServeTimeout))
	if err != nil {
		return evidence.Result{}, err
	}
	if problem != "" {
		s.stop()
		return notRun(s.account(problem, excerptLimit-200, at)), nil
	}
	result, err := run()
	if err != nil {
		return evidence.Result{}, err
	}
	if s.crashed() {
		problem = fmt.Sprintf("The server exited with status %d during the check.", s.ended.Code)
		result.ExitCode, result.Unexplained = cmp.Or(result.ExitCode, 1), true
		result.Excerpt = strings.TrimSpace(s.account(problem, serverExcerpt, at) + "\n\n" +
			text.Clip(result.Excerpt, excerptLimit-serverExcerpt-200))
	}
	return result, nil
}

// A server's ended, err and output may be read once done is closed.
type server struct {
	cancel context.CancelFunc
	done   chan struct{}
	ended  proc.Result
	err    error
	output *gist
}

func startServer(ctx context.Context, line, dir string, at Place) *server {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{cancel: cancel, done: make(chan struct{}), output: newGist()}
	go func() {
		defer close(s.done)
		output := at.Masker.Writer(io.MultiWriter(at.Log, s.output))
		defer output.Close()
		s.ended, s.err = proc.Run(ctx, proc.Spec{
			Argv: proc.Shell(line), Dir: dir, Env: at.Env, Stdout: output, Stderr: output, Confinement: at.Confinement,
		})
	}()
	return s
}

// await returns once the port answers, or says why it never will.
func (s *server) await(ctx context.Context, port int, timeout time.Duration) (problem string, err error) {
	deadline := time.After(timeout)
	for !Listening(port) {
		select {
		case <-s.done:
			if err := cmp.Or(ctx.Err(), s.err); err != nil {
				return "", err
			}
			return fmt.Sprintf("The server exited with status %d before it listened on port %d.", s.ended.Code, port), nil
		case <-deadline:
			return fmt.Sprintf("The server did not listen on port %d within %s.", port, timeout), nil
		case <-time.After(portPoll):
		}
	}
	return "", nil
}

func (s *server) crashed() bool {
	select {
	case <-s.done:
		return s.ended.Code != 0
	default:
		return false
	}
}

func (s *server) stop() {
	s.cancel()
	<-s.done
}

func (s *server) account(problem string, limit int, at Place) string {
	return strings.TrimSpace(problem + "\n" + text.Clip(tidy(s.output.String(), at), limit))
}

// Listening reports whether a port is in use. It tries both loopback addresses, since "localhost" is either, depending on the server.
func Listening(port int) bool {
	for _, host := range []string{"127.0.0.1", "::1"} {
		if conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, strconv.Itoa(port)), time.Second); err == nil {
			conn.Close()
			return true
		}
	}
	return false
}
