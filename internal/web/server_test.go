package web

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridle/internal/config"
	"bridle/internal/engine"
)

// serving starts a dashboard on a project with one task, and returns it with the project's folder of logs.
func serving(t *testing.T) (*Server, string) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "tasks.md"), "- [ ] The private plan\n")
	project, err := engine.Open(dir, config.Flags{}, []string{"BRIDLE_HOME=" + t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	state, err := project.StateDir()
	if err != nil {
		t.Fatal(err)
	}
	server, err := Listen(project.Viewer(), 0)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
		project.Close()
	})
	return server, filepath.Join(state, "logs")
}

func write(t *testing.T, file, content string) {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask posts a body if there is one. Whatever the header says, the request goes to the test's own server.
func ask(t *testing.T, address, body, header, value string) answer {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if header == "Host" {
		request.Host = value
	} else if header != "" {
		request.Header.Set(header, value)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(content)}
}

func TestOnlyItsOwnPageWithTheTokenIsAnswered(t *testing.T) {
	server, _ := serving(t)
	home, bare := server.Address(0), "http://"+server.listener.Addr().String()
	if !strings.HasPrefix(home, "http://127.0.0.1:") {
		t.Errorf("it listens at %s", home)
	}
	for route, body := range map[string]string{"": "", "view": "", "task?id=1": "", "file?name=a": "", "act": `{"action": "cancel"}`} {
		for _, c := range []struct {
			name, base, header, value string
			refused                   bool
		}{
			{"the printed address", home, "", "", false},
			{"its own origin", home, "Origin", bare, false},
			{"a forwarded port", home, "Host", "localhost:9000", false},
			{"no token", bare + "/", "", "", true},
			{"part of the token", home[:len(home)-2] + "/", "", "", true},
			{"a foreign host", home, "Host", "other.example", true},
			{"a host that only starts well", home, "Host", "localhost.other.example", true},
			{"a foreign origin", home, "Origin", "http://other.example", true},
			{"another local origin", home, "Origin", "http://127.0.0.1:1", true},
			{"an opaque origin", home, "Origin", "null", true},
		} {
			got := ask(t, c.base+route, body, c.header, c.value)
			if got.status == http.StatusForbidden != c.refused || c.refused && strings.Contains(got.body, "private") {
				t.Errorf("/%s with %s: %d %.80s", route, c.name, got.status, got.body)
			}
			if policy := got.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("/%s with %s has the policy %q", route, c.name, policy)
			}
		}
	}
}

func TestKeptFilesAreInertAndStayInTheLogs(t *testing.T) {
	server, logs := serving(t)
	fetch := func(name string) answer {
		return ask(t, server.Address(0)+"file?name="+url.QueryEscape(name), "", "", "")
	}
	for name, c := range map[string]struct{ content, kind string }{
		"report.html":  {"<html><script>1</script>", plainText},
		"chart.svg":    {`<?xml version="1.0"?><svg onload="1"/>`, plainText},
		"misnamed.png": {"<html>", plainText},
		"shot.png":     {"\x89PNG\r\n\x1a\n", "image/png"},
		"paper.pdf":    {"%PDF-1.7", download},
	} {
		write(t, filepath.Join(logs, name), c.content)
		got := fetch(name)
		if got.body != c.content || got.header.Get("Content-Type") != c.kind || !strings.HasSuffix(got.header.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%s: %+v", name, got)
		}
	}
	beside := filepath.Join(logs, "..", "beside")
	write(t, beside, "not a log")
	if err := os.Symlink(beside, filepath.Join(logs, "link")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../beside", beside, "link", ".", ""} {
		if got := fetch(name); got.status != http.StatusNotFound {
			t.Errorf("%q: %+v", name, got)
		}
	}
}

func TestABadRequestIsToldWhy(t *testing.T) {
	server, _ := serving(t)
	for _, c := range []struct{ route, body, want string }{
		{"view?run=9", "", "there is no run 9"},
		{"task?id=9", "", "9"},
		{"act", "{", "the request cannot be read"},
		{"act", `{"note": "` + strings.Repeat("a", maxRequest) + `"}`, "at most 64 KB"},
		{"act", `{"action": "cancel", "id": "1"}`, "unknown field"},
		{"act", `{"action": "tick", "task": "1"}`, "is not an action"},
	} {
		if got := ask(t, server.Address(0)+c.route, c.body, "", ""); got.status != http.StatusBadRequest || !strings.Contains(got.body, c.want) {
			t.Errorf("%s %.40s: %d %s", c.route, c.body, got.status, got.body)
		}
	}
}

func TestAnUnchangedViewIsNotSentAgain(t *testing.T) {
	server, _ := serving(t)
	first := ask(t, server.Address(0)+"view", "", "", "")
	again := ask(t, server.Address(0)+"view", "", "If-None-Match", first.header.Get("ETag"))
	if !strings.Contains(first.body, "The private plan") || again.status != http.StatusNotModified {
		t.Errorf("got %+v, and then %+v", first, again)
	}
}
