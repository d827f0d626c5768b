package check

import (
	"fmt"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"bridle/internal/fault"
	"bridle/internal/text"
)

// serveIfAsked makes the test binary a server, which leaves a file in its directory once it has started.
func serveIfAsked() {
	port := os.Getenv("SERVE_ON")
	if port == "" {
		return
	}
	_ = os.WriteFile("serving", fmt.Append(nil, os.Getpid()), 0o644)
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	for err == nil {
		_, err = listener.Accept()
	}
	os.Exit(1)
}

func listen(t *testing.T) (net.Listener, int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

func freeServer(t *testing.T) *Serve {
	listener, port := listen(t)
	listener.Close()
	return &Serve{Run: fmt.Sprintf("SERVE_ON=%d %s", port, text.ShellWord(os.Args[0])), Port: port}
}

func TestParallelChecksEachGetTheirOwnServer(t *testing.T) {
	c := Check{Run: "test -f serving", Serve: freeServer(t)}
	var running sync.WaitGroup
	for range 2 {
		at := place(t, nil)
		running.Go(func() {
			if result, err := Run(t.Context(), c, at); err != nil || result.ExitCode != 0 {
				t.Errorf("%+v, %v", result, err)
			}
		})
	}
	running.Wait()
	if Listening(c.Serve.Port) {
		t.Error("the server outlived the check")
	}
}

func TestBusyPortIsRefused(t *testing.T) {
	_, port := listen(t)
	_, err := Run(t.Context(), Check{Run: "true", Serve: &Serve{Run: "true", Port: port}}, place(t, nil))
	if fault.KindOf(err) != fault.Refused {
		t.Errorf("err = %v", err)
	}
}

func TestServerFailuresAreResults(t *testing.T) {
	good := freeServer(t)
	for says, c := range map[string]Check{
		"status 3 before it listened": {Run: "true", Serve: &Serve{Run: "echo last words; exit 3", Port: good.Port}},
		"did not listen":              {Run: "true", Serve: &Serve{Run: "echo last words; sleep 60", Port: good.Port, Timeout: 2 * time.Second}},
		"during the check":            {Run: "kill $(cat serving); sleep 2", Serve: &Serve{Run: "echo last words; " + good.Run, Port: good.Port}},
	} {
		result := run(t, c, place(t, nil))
		if result.ExitCode == 0 || !result.Unexplained {
			t.Errorf("%+v", result)
		}
		mentions(t, result.Excerpt, says, "last words")
	}
}
