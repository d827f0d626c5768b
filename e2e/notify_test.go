package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWebhookHearsOfARunAndItsAddressStaysSecret(t *testing.T) {
	t.Parallel()
	posts := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.Method + " " + r.URL.Path + " " + string(body)
		w.WriteHeader(http.StatusTeapot)
	}))
	defer server.Close()
	a := newArena(t, projects()["shell"], "")
	a.must("prepare", "git init -q; tasks 'Make sub subtract'; git add -A; git commit -qm start")
	a.must("run", `export BRIDLE_NOTIFY_WEBHOOK=`+server.URL+`/hooks/private-path
		bridle run --once --task-check false --agent-cmd 'env; echo "FEATURE_BLOCKED: no key"' >../said 2>&1 || [ $? = 3 ]
		bridle config >>../said
		[ $(grep -c 'warning: notify.webhook: the server answered 418' ../said) = 1 ]
		grep -rq BRIDLE_TICKET= .git/bridle/logs
		if grep -r private-path ../said .git/bridle; then exit 1; fi
		if BRIDLE_NOTIFY_WEBHOOK=example/private-path bridle config 2>../said; then exit 1; fi
		grep 'is not a value for notify.webhook; use a URL' ../said | grep -v private-path`)
	if len(posts) != 2 {
		t.Fatalf("%d posts, want 2", len(posts))
	}
	for _, event := range []string{"person_needed", "run_finished"} {
		body, ok := strings.CutPrefix(<-posts, "POST /hooks/private-path ")
		if err := published("notification").Validate([]byte(body)); !ok || err != nil || !strings.Contains(body, `"event":"`+event+`"`) {
			t.Errorf("want %s, got %s (%v)", event, body, err)
		}
	}
}
