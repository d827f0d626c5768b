package github

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/github/githubtest"
	"bridle/internal/proc"
)

func TestMain(m *testing.M) {
	proc.Dispatch()
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}

// A rig is a client of a server on loopback. It notes its waits, and does not sit through them.
type rig struct {
	*Client
	server *githubtest.Server
	waits  []time.Duration
}

func clientOf(t *testing.T, env ...string) *rig {
	t.Parallel()
	address := Address{Host: "127.0.0.1", Owner: githubtest.Owner, Name: githubtest.Name}
	endpoint, err := Locate(address, env)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Client: New(address, endpoint, githubtest.Token)}
	r.Patience, r.Sleep = time.Hour, func(_ context.Context, wait time.Duration, reason string) error {
		if reason != "" {
			r.waits = append(r.waits, wait)
		}
		return nil
	}
	return r
}

// newRig has the branches main and topic, and issue 1.
func newRig(t *testing.T, prepare func(*githubtest.State)) *rig {
	env := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	server := githubtest.Start(t, env)
	cmd := exec.Command("sh", "-c", `c=$(git -c user.name=T -c user.email=t@example.com commit-tree -m start $(git mktree </dev/null)) && git branch main $c && git branch topic $c`)
	cmd.Dir, cmd.Env = server.Bare, env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	server.With(func(s *githubtest.State) {
		s.Add(githubtest.Issue{Title: "One"})
		prepare(s)
	})
	r := clientOf(t, server.Env()...)
	r.server = server
	return r
}

func TestWaitsAndRetries(t *testing.T) {
	const s = time.Second
	date := time.Unix(1_000_000, 0).UTC().Format(http.TimeFormat)
	for name, c := range map[string]struct {
		githubtest.Fault
		waits []time.Duration
		kind  fault.Kind
		want  string
	}{
		"429 with Retry-After": {Fault: githubtest.Fault{Times: 1, Status: 429, Header: http.Header{"Retry-After": {"7"}}}, waits: []time.Duration{7 * s}},
		"403 until the reset, by the server's clock": {
			Fault: githubtest.Fault{Times: 1, Status: 403, Header: http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1000090"}, "Date": {date}}},
			waits: []time.Duration{91 * s},
		},
		"a secondary limit": {Fault: githubtest.Fault{Times: 3, Status: 403, Message: "You have exceeded a secondary rate limit"}, waits: []time.Duration{60 * s, 120 * s, 240 * s}},
		"a wait too long":   {githubtest.Fault{Times: 1, Status: 429, Header: http.Header{"Retry-After": {"3601"}}}, nil, fault.Waiting, "run the same command after"},
		"a limit for good":  {githubtest.Fault{Times: 99, Status: 429, Header: http.Header{"Retry-After": {"0"}}}, slices.Repeat([]time.Duration{s}, maxLimited), fault.Waiting, "rate limit"},
		"a passing 502":     {Fault: githubtest.Fault{Times: 2, Status: 502}, waits: []time.Duration{s, 2 * s}},
		"a lasting 500":     {githubtest.Fault{Times: 99, Status: 500}, []time.Duration{s, 2 * s, 4 * s, 8 * s}, fault.Waiting, "with 500"},
		"no permission":     {githubtest.Fault{Times: 1, Status: 403, Message: "Not for " + githubtest.Token + "\x1b[2J"}, nil, fault.Refused, "403 (Not for [masked])"},
		"deleted":           {githubtest.Fault{Times: 1, Status: 410}, nil, fault.Refused, "has no issue 1"},
	} {
		t.Run(name, func(t *testing.T) {
			c.Request = "GET /issues/1"
			r := newRig(t, func(s *githubtest.State) { s.Faults = []githubtest.Fault{c.Fault} })
			issue, err := r.Issue(t.Context(), 1)
			if c.want == "" && (err != nil || issue.Title != "One") || c.want != "" && (fault.KindOf(err) != c.kind || !strings.Contains(fmt.Sprint(err), c.want)) {
				t.Errorf("got %+v, %v; want %q", issue, err, c.want)
			}
			if !slices.Equal(r.waits, c.waits) {
				t.Errorf("waited %v, want %v", r.waits, c.waits)
			}
		})
	}
}

func TestEveryPageIsReadAndAnUnchangedOneCostsNoQuota(t *testing.T) {
	r := newRig(t, func(s *githubtest.State) { s.Issue(1).Comments = make([]githubtest.Post, 250) })
	for range 2 {
		comments, err := r.Comments(t.Context(), 1)
		if err != nil || len(comments) != 250 || comments[0].ID != 1250 || comments[249].Author.Login != "unknown" {
			t.Fatalf("got %d comments, %v", len(comments), err)
		}
	}
	want := slices.Concat(slices.Repeat([]string{"GET /issues/1/comments 200"}, 3), slices.Repeat([]string{"GET /issues/1/comments 304"}, 3))
	if got := r.server.Requests(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnItemThatStartsANewPageIsSeen(t *testing.T) {
	r := newRig(t, func(*githubtest.State) {})
	for _, count := range []int{pageSize, pageSize + 1} {
		r.server.With(func(s *githubtest.State) { s.Issue(1).Comments = make([]githubtest.Post, count) })
		if comments, err := r.Comments(t.Context(), 1); err != nil || len(comments) != count {
			t.Errorf("got %d of %d comments, %v", len(comments), count, err)
		}
	}
}

func TestATitleIsNeverBlank(t *testing.T) {
	r := newRig(t, func(s *githubtest.State) { s.Issue(1).Title = " \u202e\t" })
	if issue, err := r.Issue(t.Context(), 1); err != nil || issue.Title != "Untitled" {
		t.Errorf("got %q, %v", issue.Title, err)
	}
}

func TestThereIsOnePullRequestWhateverBecomesOfARequest(t *testing.T) {
	for name, prepare := range map[string]func(*githubtest.State){
		"the reply is lost": func(s *githubtest.State) {
			s.Faults = []githubtest.Fault{{Request: "POST /pulls", Times: 1, Status: 502, TakesEffect: true}}
		},
		"the request is lost": func(s *githubtest.State) {
			s.Faults = []githubtest.Fault{{Request: "POST /pulls", Times: 2, Status: 503}}
		},
		"there are no drafts": func(s *githubtest.State) { s.NoDrafts = true },
		"it is there already": func(s *githubtest.State) {
			s.Add(githubtest.Issue{Branch: "topic", Base: "main", Draft: true, Post: githubtest.Post{Login: "a"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, prepare)
			pull, err := r.OpenPull(t.Context(), forge.Pull{Title: "T", Branch: "topic", Base: "main"})
			r.server.With(func(s *githubtest.State) {
				if err != nil || pull.Number != 2 || len(s.Issues) != 2 || pull.Draft == s.NoDrafts {
					t.Errorf("got %+v, %v, and %d issues", pull, err, len(s.Issues))
				}
			})
		})
	}
}

func TestRequiredChecksComeFromProtectionAndRulesets(t *testing.T) {
	r := newRig(t, func(s *githubtest.State) {
		s.Protected, s.Ruled = []string{"unit"}, []string{"lint"}
		s.Faults = []githubtest.Fault{{Request: "GET /rules/branches/main", Times: 1, Status: 403, Message: "Upgrade to enable this feature."}}
	})
	for _, want := range [][]string{{"unit"}, {"lint", "unit"}} {
		required, err := r.Required(t.Context(), "main")
		if got := forge.Weigh("", nil, required).Names(); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestOnlyAKnownConclusionPasses(t *testing.T) {
	for conclusion, want := range map[string]forge.Result{"success": forge.Passed, "neutral": forge.Skipped, "timed_out": forge.Failed, "stale": forge.Held, "": forge.Held} {
		if got := (runReply{Status: "completed", Conclusion: conclusion}).result(); got != want {
			t.Errorf("%q is %s", conclusion, got)
		}
	}
}

func TestTheTokenGoesToNoOtherServer(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s got the token", r.URL)
		}
		fmt.Fprint(w, "the log")
	}))
	t.Cleanup(elsewhere.Close)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/logs"):
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
			return
		case strings.HasSuffix(r.URL.Path, "/comments"):
			w.Header().Set("Link", "<"+elsewhere.URL+`>; rel="next"`)
		}
		fmt.Fprint(w, "[]")
	}))
	t.Cleanup(api.Close)
	r := clientOf(t, "GITHUB_API_URL="+api.URL)
	if said, err := r.Failure(t.Context(), forge.Check{Run: 1, Job: true}); err != nil || said != "the log" {
		t.Errorf("got %q, %v", said, err)
	}
	if _, err := r.Comments(t.Context(), 1); fault.KindOf(err) != fault.Refused || !strings.Contains(err.Error(), "the token is not sent there") {
		t.Errorf("got %v", err)
	}
	if _, err := r.Describe(t.Context()); !strings.Contains(fmt.Sprint(err), "not that of GitHub's API") {
		t.Errorf("got %v", err)
	}
}
