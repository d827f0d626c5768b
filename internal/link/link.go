// Package link lets a process inside an attempt ask the Bridle that launched it.
//
// A connection to the attempt's Unix socket carries one JSON request and one JSON reply.
// Whatever the agent starts can reach the socket, so a request is a claim and never evidence.
package link

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"
)

const (
	maxMessage = 4 << 20
	// patience bounds the transfer of one message. The wait for a handler has no bound.
	patience = 30 * time.Second
)

type server struct {
	path     string
	listener *net.UnixListener
	handlers Handlers
	running  sync.WaitGroup
	// open lasts until shut is called.
	open context.Context
	shut context.CancelFunc

	mu     sync.Mutex
	closed bool
	unread map[net.Conn]bool
}

// Serve answers requests on a new socket at path, which may be of any length. Handlers may run at
// the same time. Close removes the socket, ends their contexts and waits for them.
func Serve(path string, handlers Handlers) (io.Closer, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		_ = os.Remove(path) // Left by a run that was killed. If it stays, listening says so.
	}
	listener, err := withAddress(path, func(address *net.UnixAddr) (*net.UnixListener, error) {
		return net.ListenUnix("unix", address)
	})
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	listener.SetUnlinkOnClose(false) // The address it knows may have been an alias.
	s := &server{path: path, listener: listener, handlers: handlers, unread: map[net.Conn]bool{}}
	s.open, s.shut = context.WithCancel(context.Background())
	s.running.Go(s.accept)
	return s, nil
}

func (s *server) accept() {
	for {
		conn, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond) // Out of descriptors, which may pass.
		default:
			s.running.Go(func() { s.answer(conn) })
		}
	}
}

func (s *server) answer(conn net.Conn) {
	defer conn.Close()
	if !s.track(conn, true) {
		return
	}
	var asked request
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	err := json.NewDecoder(io.LimitReader(conn, maxMessage)).Decode(&asked)
	if !s.track(conn, false) || err != nil {
		return
	}
	ctx, hungUp := context.WithCancel(s.open)
	defer hungUp()
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, conn) // This ends when either side closes.
		hungUp()
	}()
	answer := s.handlers.answer(ctx, asked)
	_ = conn.SetWriteDeadline(time.Now().Add(patience))
	_ = json.NewEncoder(conn).Encode(answer) // The asker may have been killed meanwhile.
}

// track notes whether conn has yet to send its request, so that Close need not wait for a silent
// client. It reports whether the server is still open.
func (s *server) track(conn net.Conn, unread bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if unread {
		s.unread[conn] = true
	} else {
		delete(s.unread, conn)
	}
	return !s.closed
}

func (s *server) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	for conn := range s.unread {
		conn.Close()
	}
	s.mu.Unlock()
	s.shut()
	var err error
	if !again {
		err = s.listener.Close()
		_ = os.Remove(s.path) // Its directory may be gone already.
	}
	s.running.Wait()
	return err
}

func exchange(ctx context.Context, path string, asked request) (got reply, err error) {
	conn, err := withAddress(path, func(address *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, address)
	})
	if err != nil {
		return got, fmt.Errorf("reach bridle at %s: %w", path, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := json.NewEncoder(conn).Encode(asked); err != nil {
		return got, cmp.Or(ctx.Err(), fmt.Errorf("ask bridle at %s: %w", path, err))
	}
	if err := json.NewDecoder(io.LimitReader(conn, maxMessage)).Decode(&got); err != nil {
		return got, cmp.Or(ctx.Err(), fmt.Errorf("read the reply from %s: %w", path, err))
	}
	return got, nil
}
