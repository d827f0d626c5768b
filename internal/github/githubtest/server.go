// Package githubtest is a stand-in for GitHub on loopback, in front of a real bare repository.
//
// Every request and reply is held to GitHub's OpenAPI description, where that is installed. So names, types and
// statuses are GitHub's; when it answers what is an imitation, written from GitHub's documentation.
package githubtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"bridle/internal/testenv"
	"bridle/internal/text"
)

// The one repository, and the one token that opens it.
const (
	Owner, Name = "acme", "widgets"
	Token       = "stand-in-token-0123456789"
)

const apiPrefix, repoPath = "/api/v3", "/repos/" + Owner + "/" + Name

// A Server answers as a GitHub Enterprise host does: the API under /api/v3, and git over HTTP.
type Server struct {
	*httptest.Server
	// Bare is the repository's directory.
	Bare string

	t   testing.TB
	env []string
	api *http.ServeMux

	mu       sync.Mutex
	state    State
	requests []string
}

// A Fault replaces the replies to some requests.
type Fault struct {
	// Request is a method and a path under the repository, as "GET /issues/7".
	Request       string
	Times, Status int
	Header        http.Header
	Message       string
	// TakesEffect carries the request out all the same, as when only the reply is lost.
	TakesEffect bool
}

// Start serves a new, empty repository until the test ends. Git and CI jobs run in env.
func Start(t testing.TB, env []string) *Server {
	t.Helper()
	s := &Server{Bare: t.TempDir(), t: t, env: env}
	if _, err := s.git("init", "-q", "--bare", "--initial-branch=main"); err != nil {
		t.Fatal(err)
	}
	if _, err := validator(); err != nil {
		t.Fatal(err)
	}
	s.api = s.routes()
	front := http.NewServeMux()
	front.HandleFunc(apiPrefix+"/", s.serveAPI)
	front.HandleFunc("/logs/{job}", s.serveLog)
	front.HandleFunc("/"+Owner+"/"+Name+".git/", s.serveGit)
	s.Server = httptest.NewServer(front)
	t.Cleanup(s.Close)
	return s
}

// Env returns the variables that send a client to this server, whatever its remote says.
func (s *Server) Env() []string {
	return []string{"GITHUB_API_URL=" + s.URL + apiPrefix, "GH_TOKEN=" + Token}
}

// Remote returns the repository's address for git.
func (s *Server) Remote() string { return s.URL + "/" + Owner + "/" + Name + ".git" }

// With reads or changes the state between two requests.
func (s *Server) With(do func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do(&s.state)
}

// Requests returns those of the API so far, as "GET /issues/7 200".
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) git(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-C", s.Bare}, args...)...)
	cmd.Env = s.env
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

// head returns a branch's commit, or "".
func (s *Server) head(branch string) string {
	id, _ := s.git("rev-parse", "-q", "--verify", "refs/heads/"+branch)
	return id
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	if password != Token {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	backend := &cgi.Handler{
		Path: testenv.Tool(s.t, "git"), Args: []string{"http-backend"}, Root: "/" + Owner + "/" + Name + ".git",
		Env: append(slices.Clone(s.env), "GIT_PROJECT_ROOT="+s.Bare, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER="+user),
	}
	backend.ServeHTTP(w, r)
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sent, _ := io.ReadAll(r.Body) // a client that was killed gets no reply anyway
	r.Body = io.NopCloser(bytes.NewReader(sent))
	name := r.Method + " " + cmp.Or(strings.TrimPrefix(r.URL.Path, apiPrefix+repoPath), "/")
	reply := httptest.NewRecorder()
	at := slices.IndexFunc(s.state.Faults, func(f Fault) bool { return f.Request == name && f.Times > 0 })
	switch {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		refuse(reply, http.StatusUnauthorized, "Bad credentials")
	case at >= 0:
		fault := &s.state.Faults[at]
		if fault.Times--; fault.TakesEffect {
			s.api.ServeHTTP(httptest.NewRecorder(), r)
		}
		maps.Copy(reply.Header(), fault.Header)
		refuse(reply, fault.Status, cmp.Or(fault.Message, http.StatusText(fault.Status)))
	default:
		s.api.ServeHTTP(reply, r)
	}
	body, err := Exchange{
		Method: r.Method, Target: strings.TrimPrefix(r.RequestURI, apiPrefix), SentHeader: r.Header, Sent: sent,
		Status: reply.Code, ReplyHeader: reply.Header(), Reply: reply.Body.Bytes(),
	}.conform()
	if err != nil {
		s.t.Errorf("%s departs from GitHub's description: %v", name, err)
	}
	if tag := strconv.Quote(text.Digest(string(body))); r.Method == http.MethodGet && reply.Code == http.StatusOK {
		if reply.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
			reply.Code, body = http.StatusNotModified, nil
		}
	}
	s.requests = append(s.requests, fmt.Sprint(name, " ", reply.Code))
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body)
}

// An object is a piece of GitHub's JSON, which is only ever written.
type object = map[string]any

func send(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // to a recorder
}

func refuse(w http.ResponseWriter, status int, message string) {
	send(w, status, object{"message": message})
}

// page returns the items that a request asks for, and links to the next page.
func (s *Server) page(w http.ResponseWriter, r *http.Request, items []object) []object {
	query := r.URL.Query()
	number, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("per_page"), "30"))
	size = min(size, 100)
	if query.Set("page", strconv.Itoa(number+1)); number*size < len(items) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.URL, r.URL.EscapedPath(), query.Encode()))
	}
	return append([]object{}, items[min((number-1)*size, len(items)):min(number*size, len(items))]...)
}
