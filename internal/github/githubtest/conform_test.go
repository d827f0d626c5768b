package githubtest

import (
	"net/http"
	"strings"
	"testing"
)

func TestWhatDepartsFromTheDescriptionIsCaught(t *testing.T) {
	NeedDescription(t)
	header := http.Header{"Content-Type": {"application/json"}}
	for _, c := range []struct {
		request, sent string
		status        int
		reply, want   string
	}{
		{"GET /issues/7", "", 200, `{"number": 7, "body": null, "user": null}`, ""},
		{"GET /issues/7", "", 200, `{"numero": 7}`, "no member numero"},
		{"GET /issues/7", "", 200, `{"user": {"name_": "x"}}`, "no member name_"},
		{"GET /issues/7", "", 200, `{"number": "7"}`, "integer"},
		{"GET /issues/7", "", 200, `{"title": null}`, "nullable"},
		{"GET /issues/7", "", 201, `{}`, "status is not supported"},
		{"GET /issues/seven", "", 200, `{}`, "issue_number"},
		{"GET /issues?state=opened", "", 200, `[]`, "allowed values"},
		{"GET /issues?label=bug", "", 200, `[]`, "no parameter label"},
		{"GET /rules/branches/main", "", 200, `[{"type": "required_status_checks", "parameters": {"checks": []}}]`, "doesn't match schema"},
		{"POST /pulls", `{"head": "a", "base": "b"}`, 201, `{}`, ""},
		{"POST /pulls", `{"head": "a"}`, 201, `{}`, `"base" is missing`},
		{"POST /pulls", `{"head": "a", "base": "b", "is_draft": true}`, 201, `{}`, "no member is_draft"},
		{"PUT /pulls/8/merge", "", 200, `{}`, "none of the stand-in's operations"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		_, err := Exchange{Method: method, Target: repoPath + path, Status: c.status, SentHeader: header, ReplyHeader: header, Sent: []byte(c.sent), Reply: []byte(c.reply)}.conform()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s answered with %s: got %v, want %q", c.request, c.sent, c.reply, err, c.want)
		}
	}
}
