// Package link lets a process inside an attempt ask the Bridle that launched it.
//
// A connection to the attempt's Unix socket carries one JSON request and one JSON reply.
// Whatever the agent starts can reach the socket, so a request is a claim and never evidence.
package link

import (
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

// A Kind says what a request asks for.
type Kind string

// Stop asks whether the agent may end its turn.
const Stop Kind = "stop"

// A Request is a question for the Bridle that launched the agent.
type Request struct {
	Kind Kind `json:"kind"`
	// Message is the agent's final message, where its CLI shows that to hooks.
	Message string `json:"message,omitempty"`
}

// A Reply answers a request. The zero value raises no objection.
type Reply struct {
	Block  bool   `json:"block,omitempty"`
	Reason string `json:"reason,omitempty"`
}

const (
	maxMessage = 4 << 20
	// patience bounds the transfer of one message. The wait for a handler has no bound.
	patience = 30 * time.Second
)

type server struct {
	path     string
	listener *net.UnixListener
	handle   func(Request) Reply
	running  sync.WaitGroup

	mu     sync.Mutex
	closed bool
	unread map[net.Conn]bool
}

// Serve answers requests on a new socket at path, which may be of any length. Handlers may run at
// the same time. Close removes the socket and waits for them.
func Serve(path string, handle func(Request) Reply) (io.Closer, error) {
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
	s := &server{path: path, listener: listener, handle: handle, unread: map[net.Conn]bool{}}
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
	var request Request
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	err := json.NewDecoder(io.LimitReader(conn, maxMessage)).Decode(&request)
	if !s.track(conn, false) || err != nil {
		return
	}
	reply := s.handle(request)
	_ = conn.SetWriteDeadline(time.Now().Add(patience))
	_ = json.NewEncoder(conn).Encode(reply) // The asker may have been killed meanwhile.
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
	var err error
	if !again {
		err = s.listener.Close()
		_ = os.Remove(s.path) // Its directory may be gone already.
	}
	s.running.Wait()
	return err
}

// Ask sends a request to the socket at path and waits for the reply, however long that takes.
func Ask(path string, request Request) (Reply, error) {
	conn, err := withAddress(path, func(address *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, address)
	})
	if err != nil {
		return Reply{}, fmt.Errorf("reach bridle at %s: %w", path, err)
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return Reply{}, fmt.Errorf("ask bridle at %s: %w", path, err)
	}
	var reply Reply
	if err := json.NewDecoder(io.LimitReader(conn, maxMessage)).Decode(&reply); err != nil {
		return Reply{}, fmt.Errorf("read the reply from %s: %w", path, err)
	}
	return reply, nil
}
