package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"bridle/internal/config"
)

// send delivers some notices and a last one to a server, and returns what went wrong.
func send(t *testing.T, notices int, serve http.HandlerFunc) string {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	var mu sync.Mutex
	var failures strings.Builder
	sender := NewSender(config.Notify{Webhook: server.URL + "/private"}, "", nil, func(err error) {
		mu.Lock()
		defer mu.Unlock()
		failures.WriteString(err.Error() + "\n")
	})
	for range notices {
		sender.Queue(Notice{Kind: PersonNeeded})
	}
	sender.Send(Notice{Kind: RunFinished})
	return failures.String()
}

func TestAFloodIsCut(t *testing.T) {
	var posts atomic.Int32
	if failures := send(t, 500, func(http.ResponseWriter, *http.Request) { posts.Add(1) }); posts.Load() != maxQueued+1 || failures != "" {
		t.Errorf("%d posts, and %q", posts.Load(), failures)
	}
}

func TestAServerThatHangsIsGivenUpAndTheLastNoticeStillGoes(t *testing.T) {
	t.Parallel()
	var heardOfTheEnd atomic.Bool
	failures := send(t, 3, func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), string(RunFinished)) {
			heardOfTheEnd.Store(true)
			return
		}
		<-r.Context().Done()
	})
	if !heardOfTheEnd.Load() || strings.Count(failures, "took too long") != 3 {
		t.Errorf("heard of the end: %v; failures: %s", heardOfTheEnd.Load(), failures)
	}
}

func TestFailuresNameNoPathAndFollowNoRedirect(t *testing.T) {
	for want, serve := range map[string]http.HandlerFunc{
		"answered 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/other", http.StatusTemporaryRedirect)
		},
		"webhook: ": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		if failures := send(t, 0, serve); !strings.Contains(failures, want) || strings.Contains(failures, "private") {
			t.Errorf("got %q, want %q", failures, want)
		}
	}
}
