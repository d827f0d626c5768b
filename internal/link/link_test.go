package link

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bridle/internal/fault"
)

func stopping(f func(context.Context, Stopping) (Objection, error)) Handlers {
	handlers := Handlers{}
	Stop.Handle(handlers, f)
	return handlers
}

func echo() Handlers {
	return stopping(func(_ context.Context, s Stopping) (Objection, error) { return Objection{s.Message}, nil })
}

func TestFaultsKeepTheirKindAndUnknownMethodsAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	server, err := Serve(path, stopping(func(context.Context, Stopping) (Objection, error) {
		return Objection{}, fault.New(fault.Waiting, "not yet").Try("wait")
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if _, err := Stop.Ask(t.Context(), path, Stopping{}); fault.KindOf(err) != fault.Waiting || err.Error() != "not yet; wait" {
		t.Errorf("a handler's fault: %v", err)
	}
	if _, err := Method[int, int]("other").Ask(t.Context(), path, 1); fault.KindOf(err) != fault.Refused {
		t.Errorf("an unknown method: %v", err)
	}
	if _, err := Method[int, int](Stop).Ask(t.Context(), path, 1); fault.KindOf(err) != fault.BadInput {
		t.Errorf("a question of the wrong type: %v", err)
	}
}

func TestAHandlerLearnsThatItsAskerHasGone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	asking, leave := context.WithCancel(t.Context())
	told := make(chan struct{})
	server, err := Serve(path, stopping(func(ctx context.Context, _ Stopping) (Objection, error) {
		leave()
		<-ctx.Done()
		close(told)
		return Objection{}, nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if _, err := Stop.Ask(asking, path, Stopping{}); !errors.Is(err, context.Canceled) {
		t.Errorf("Ask = %v", err)
	}
	<-told
}

func TestAskGetsTheHandlersReplyAtAnyPathLength(t *testing.T) {
	for _, dir := range []string{"a", strings.Repeat("long name ", 20)} {
		path := filepath.Join(t.TempDir(), dir, "link.sock")
		if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		server, err := Serve(path, echo())
		if err != nil {
			t.Fatal(err)
		}
		reply, err := Stop.Ask(t.Context(), path, Stopping{"two\nlines"})
		if want := (Objection{Reason: "two\nlines"}); err != nil || reply != want {
			t.Errorf("Ask = %+v, %v; want %+v", reply, err, want)
		}
		if err := server.Close(); err != nil {
			t.Error(err)
		}
		if _, err := os.Lstat(path); err == nil {
			t.Error("the socket outlived the server")
		}
		if _, err := Stop.Ask(t.Context(), path, Stopping{}); err == nil {
			t.Error("a closed server answered")
		}
	}
}

func TestCloseWaitsForHandlersButNotForSilentClients(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	started := make(chan struct{})
	var finished atomic.Bool
	server, err := Serve(path, stopping(func(context.Context, Stopping) (Objection, error) {
		close(started)
		time.Sleep(50 * time.Millisecond)
		finished.Store(true)
		return Objection{}, nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	silent := dial(t, path)
	defer silent.Close()
	asked := make(chan error)
	go func() { _, err := Stop.Ask(t.Context(), path, Stopping{}); asked <- err }()
	<-started
	server.Close()
	if !finished.Load() {
		t.Error("Close returned before the handler")
	}
	if err := <-asked; err != nil {
		t.Errorf("the request in flight: %v", err)
	}
}

func TestServerSurvivesGarbageAndReplacesAStaleSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	stale, err := withAddress(path, func(a *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", a) })
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	stale.Close()
	server, err := Serve(path, echo())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	conn := dial(t, path)
	if _, err := conn.Write([]byte("not json\n")); err != nil {
		t.Fatal(err)
	}
	conn.Close()
	if reply, err := Stop.Ask(t.Context(), path, Stopping{"x"}); err != nil || reply.Reason != "x" {
		t.Errorf("Ask = %+v, %v", reply, err)
	}
}

func dial(t *testing.T, path string) net.Conn {
	t.Helper()
	conn, err := withAddress(path, func(a *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, a) })
	if err != nil {
		t.Fatal(err)
	}
	return conn
}
