package web

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/text"
)

// maxRequest bounds a decision with its note.
const maxRequest = 64 << 10

// A Server is the dashboard, listening on loopback.
//
// Its token is the first segment of every path. A cookie would also go to every other server on this
// machine, such as the one that an agent's checks start, since cookies know nothing of ports.
type Server struct {
	viewer   *engine.Viewer
	listener net.Listener
	token    string
	page     page
}

// Listen takes a port, or with zero any that is free.
func Listen(viewer *engine.Viewer, port int) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fault.Refuse("%w", err).Try("give another --port, or leave it out to take any free one")
	}
	return &Server{viewer: viewer, listener: listener, token: strings.ToLower(rand.Text()), page: newPage("")}, nil
}

// Address returns the URL of a run, or with zero of the latest. Whoever has it can accept work.
func (s *Server) Address(run int64) string {
	address := fmt.Sprintf("http://%s/%s/", s.listener.Addr(), s.token)
	if run != 0 {
		address += fmt.Sprintf("#overview?run=%d", run)
	}
	return address
}

// Serve answers until ctx ends. A landing that is under way is then interrupted, and waited for.
func (s *Server) Serve(ctx context.Context) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{token}/{$}", s.servePage)
	routes.HandleFunc("GET /{token}/view", inJSON(func(r *http.Request) (any, error) { return s.viewer.View(runOf(r)) }))
	routes.HandleFunc("GET /{token}/task", inJSON(func(r *http.Request) (any, error) { return s.viewer.Task(runOf(r), r.URL.Query().Get("id")) }))
	routes.HandleFunc("GET /{token}/file", s.serveFile)
	// Closing the tab must not cut a landing off, so a decision has the server's context.
	routes.HandleFunc("POST /{token}/act", inJSON(func(r *http.Request) (any, error) { return s.act(ctx, r) }))
	server := &http.Server{Handler: s.guard(routes), ReadHeaderTimeout: 30 * time.Second}
	defer s.viewer.Wait()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if why := s.refusal(r); why != "" {
			http.Error(w, why, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// refusal allows any port in Host, so that the dashboard can be reached through `ssh -L`.
func (s *Server) refusal(r *http.Request) string {
	token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
	switch {
	case host != "127.0.0.1" && host != "localhost" && host != "::1":
		return "The dashboard answers only as 127.0.0.1 or localhost."
	case origin != "" && origin != "http://"+r.Host:
		return "The dashboard answers only its own page."
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		return "This address lacks the token. Open the one that `bridle serve` printed; it is new at every start."
	}
	return ""
}

func (s *Server) servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", s.page.policy+"; frame-ancestors 'none'")
	_, _ = io.WriteString(w, s.page.html) // a reader that has gone needs no more
}

// runOf returns zero, the latest run, where the request names none.
func runOf(r *http.Request) int64 {
	run, _ := strconv.ParseInt(r.URL.Query().Get("run"), 10, 64)
	return run
}

// A message is the answer to a decision, and to any request that fails.
type message struct {
	Message string `json:"message"`
}

// inJSON answers with a value, or with no body if the page has it already.
func inJSON(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := answer(r)
		status := http.StatusOK
		if err != nil {
			value, status = message{text.Line(err.Error(), 2000)}, http.StatusConflict
			if fault.KindOf(err) == fault.BadInput {
				status = http.StatusBadRequest
			}
		}
		body, err := json.Marshal(value)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(body))
		if w.Header().Set("ETag", tag); status == http.StatusOK && r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(body) // a reader that has gone needs no more
	}
}

func (s *Server) act(ctx context.Context, r *http.Request) (message, error) {
	var request engine.Request
	decoder := json.NewDecoder(io.LimitReader(r.Body, maxRequest))
	// A misspelt "task" would otherwise cancel the whole run.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return message{}, fault.Input("the request cannot be read: %w", err).Try("send JSON of at most %d KB", maxRequest>>10)
	}
	said, err := s.viewer.Act(ctx, request)
	return message{said}, err
}

// serveFile sends a picture as one, any text as plain text, and all else as a download, whatever its name says.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("name")
	file, err := s.viewer.OpenFile(name)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	defer file.Close()
	kind := inertType(file)
	if w.Header().Set("Content-Type", kind); kind == download {
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	}
	http.ServeContent(w, r, "", time.Time{}, file)
}

const plainText, download = "text/plain; charset=utf-8", "application/octet-stream"

// inertType returns a media type for a file's content under which nothing in it can run.
func inertType(file io.ReaderAt) string {
	start := make([]byte, 512)
	n, _ := file.ReadAt(start, 0) // a short file is judged by what it has
	switch kind := http.DetectContentType(start[:n]); {
	case kind == "image/png", kind == "image/jpeg", kind == "image/gif", kind == "image/webp":
		return kind
	case strings.HasPrefix(kind, "text/"):
		return plainText
	}
	return download
}
