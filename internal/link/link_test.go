package link

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func echo(request Request) Reply { return Reply{Block: request.Kind == Stop, Reason: request.Message} }

func TestAskGetsTheHandlersReplyAtAnyPathLength(t *testing.T) {
	for _, dir := range []string{"a", strings.Repeat("long name ", 20)} {
		path := filepath.Join(t.TempDir(), dir, "link.sock")
		if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		server, err := Serve(path, echo)
		if err != nil {
			t.Fatal(err)
		}
		reply, err := Ask(path, Request{Kind: Stop, Message: "two\nlines"})
		if want := (Reply{Block: true, Reason: "two\nlines"}); err != nil || reply != want {
			t.Errorf("Ask = %+v, %v; want %+v", reply, err, want)
		}
		if err := server.Close(); err != nil {
			t.Error(err)
		}
		if _, err := os.Lstat(path); err == nil {
			t.Error("the socket outlived the server")
		}
		if _, err := Ask(path, Request{Kind: Stop}); err == nil {
			t.Error("a closed server answered")
		}
	}
}

func TestCloseWaitsForHandlersButNotForSilentClients(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	started := make(chan struct{})
	var finished atomic.Bool
	server, err := Serve(path, func(Request) Reply {
		close(started)
		time.Sleep(50 * time.Millisecond)
		finished.Store(true)
		return Reply{}
	})
	if err != nil {
		t.Fatal(err)
	}
	silent := dial(t, path)
	defer silent.Close()
	asked := make(chan error)
	go func() { _, err := Ask(path, Request{Kind: Stop}); asked <- err }()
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
	server, err := Serve(path, echo)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	conn := dial(t, path)
	if _, err := conn.Write([]byte("not json\n")); err != nil {
		t.Fatal(err)
	}
	conn.Close()
	if reply, err := Ask(path, Request{Kind: Stop}); err != nil || !reply.Block {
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
