package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/google/go-cmp/cmp"

	"bridle/internal/fault"
	"bridle/internal/policy"
	"bridle/internal/proc"
	"bridle/internal/task"
)

func TestCopilotBilling(t *testing.T) {
	const mode, limit = "COPILOT_BILLING_MODE=", "COPILOT_MAX_AI_CREDITS="
	for _, c := range []struct {
		env               []string
		mode, unit, limit string
	}{
		{nil, "unconfigured", "UNKNOWN", "null"},
		{[]string{mode + "Unconfigured", limit}, "unconfigured", "UNKNOWN", "null"},
		{[]string{mode + " LEGACY_premium_requests "}, "legacy_premium_requests", "PREMIUM_REQUESTS", "null"},
		{[]string{mode + "ai_credits"}, "ai_credits", "AI_CREDITS", "30"},
		{[]string{mode + "ai_credits", limit + "30"}, "ai_credits", "AI_CREDITS", "30"},
		{[]string{mode + "ai_credits", limit + "1000000"}, "ai_credits", "AI_CREDITS", "1000000"},
	} {
		billing, err := CopilotBilling(c.env)
		got, _ := json.Marshal(billing)
		want := fmt.Sprintf(`{"mode":%q,"unit":%q,"max_ai_credits_soft_limit":%s,"provider_usage_verified":false}`, c.mode, c.unit, c.limit)
		if err != nil || string(got) != want {
			t.Errorf("%q: %s, %v", c.env, got, err)
		}
	}
	refused := [][]string{{mode}, {mode + "free"}, {limit + "30"}, {mode + "legacy_premium_requests", limit + "30"}}
	for _, credits := range []string{"29", "0", "1000001", "-40", "+40", "4e1", "40.0", "4_0", "٤٠", "99999999999999999999"} {
		refused = append(refused, []string{mode + "ai_credits", limit + credits})
	}
	for _, env := range refused {
		if err := CheckSettings("copilot", env); fault.KindOf(err) != fault.Refused {
			t.Errorf("%q: %v", env, err)
		}
		if err := CheckSettings("codex", env); err != nil {
			t.Errorf("%q refused codex: %v", env, err)
		}
	}
}

func TestClassify(t *testing.T) {
	for message, want := range map[string]Ending{
		"exceeded retry limit, last status: 429 Too Many Requests":           RateLimited,
		"rate limit exceeded: slow down":                                     RateLimited,
		"You exceeded your current quota. Please retry in 31.5s.":            RateLimited,
		"You have exhausted your daily quota on this model.":                 Quota,
		"You’ve hit your usage limit.":                                       Quota,
		"unexpected status 402 Payment Required":                             Quota,
		`{"error":{"code":401,"message":"usage limit"}}`:                     Unauthenticated,
		"API key not valid. Please pass a valid API key.":                    Unauthenticated,
		"We're currently experiencing high demand":                           Overloaded,
		"stream disconnected before completion":                              Overloaded,
		"Codex ran out of room in the model's context window.":               ContextFull,
		"The 'gpt-9' model is not supported when using Codex with ChatGPT.":  Unusable,
		"wrote 429 lines and then met something that nobody has seen before": Crashed,
	} {
		if got := classify(0, message, time.Time{}).ending; got != want {
			t.Errorf("%s: %s, want %s", message, got, want)
		}
	}
}

func TestResetTimes(t *testing.T) {
	now := time.Date(2026, 3, 2, 6, 0, 0, 0, time.FixedZone("east", 3600))
	for message, want := range map[string]time.Duration{
		"Please try again in 2 hours and 5 minutes.": 125 * time.Minute,
		"Your quota will reset after 1h3m20s.":       time.Hour + 200*time.Second,
		"Retrying after 1500ms...":                   1500 * time.Millisecond,
		"or try again at 7:52 AM.":                   113 * time.Minute,
		"Try again at Mar 3rd, 2026 6:00 PM.":        36*time.Hour + time.Minute,
		"Try again in 1 month.":                      30 * 24 * time.Hour,
		"Try again in 2 weeks, 1 day":                15 * 24 * time.Hour,
		"retry after 3 more requests":                0,
		"try again in a moment":                      0,
		"try again at 77:52 AM":                      0,
		"retry in 99999999999999999999999 days":      0,
	} {
		got := retryHint(message, now)
		if got.IsZero() {
			got = codexResetTime(message, now)
		}
		if got.IsZero() != (want == 0) || want != 0 && got.Sub(now) != want {
			t.Errorf("%s: %v, want %v later", message, got, want)
		}
	}
}

func TestResumeBillsTheDifference(t *testing.T) {
	for name, c := range map[string]struct {
		session      string
		total, spent float64
	}{
		"the same session":         {"a", 130, 30},
		"a count that began again": {"a", 40, 40},
		"another session":          {"b", 130, 130},
	} {
		call := newCall(Request{Session: "a", Billed: task.Usage{task.Tokens: 100}})
		call.inSession(c.session)
		call.billTotal(task.Tokens, c.total)
		out := call.outcome()
		if diff := cmp.Diff(task.Usage{task.Prompts: 1, task.Tokens: c.spent}, out.Usage); diff != "" || out.Total[task.Tokens] != c.total {
			t.Errorf("%s: total %v\n%s", name, out.Total, diff)
		}
	}
}

func TestARetryThatPassedDoesNotExcuseAHang(t *testing.T) {
	c := newCall(Request{})
	c.retrying(classify(429, "slow down", time.Time{}))
	c.say("Working.")
	if c.conclude(proc.Result{Ending: proc.WentIdle}); c.out.Ending != Hung {
		t.Errorf("ended %s", c.out.Ending)
	}
}

func TestARefusalBeforeAnyWorkIsAFaultOfTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		worked  bool
		want    Ending
		prompts float64
	}{
		{400, "This organization has been disabled.", false, Unusable, 0},
		{0, "unexpected status 451", false, Unusable, 0},
		{0, `{"error":{"type":"invalid_request_error"}}`, false, Unusable, 0},
		{400, "This organization has been disabled.", true, Crashed, 1},
		{400, "prompt is too long", false, ContextFull, 1},
		{429, "slow down", false, RateLimited, 0},
		{0, "something broke", false, Crashed, 1},
	} {
		call := newCall(Request{})
		call.worked = c.worked
		call.fail(classify(c.status, c.message, time.Time{}))
		call.conclude(proc.Result{Ending: proc.Exited, Code: 1})
		if out := call.outcome(); out.Ending != c.want || out.Usage[task.Prompts] != c.prompts || (out.Cure != "") != (c.want == Unusable) {
			t.Errorf("%+v: %+v", c, out)
		}
	}
}

func TestOverlongLineIsSkippedAndTheNextRead(t *testing.T) {
	var got []string
	w := &lineWriter{each: func(line []byte) { got = append(got, string(line)) }, skipped: func() { got = append(got, "skipped") }}
	fmt.Fprint(w, "a\r\n", strings.Repeat("x", maxLine))
	fmt.Fprint(w, "x\n\nb")
	if w.flush(); !slices.Equal(got, []string{"a", "skipped", "b"}) {
		t.Errorf("%.20q", got)
	}
}

func FuzzLinesDoNotDependOnHowOutputArrives(f *testing.F) {
	for size := range uint8(8) {
		f.Add("one\r\n\n two é\nthree", size)
	}
	f.Fuzz(func(t *testing.T, output string, size uint8) {
		var got, want []string
		for line := range strings.Lines(output) {
			if line = strings.TrimSpace(line); line != "" {
				want = append(want, line)
			}
		}
		w := &lineWriter{each: func(line []byte) { got = append(got, string(line)) }}
		for piece := range slices.Chunk([]byte(output), int(size)+1) {
			_, _ = w.Write(piece)
		}
		if w.flush(); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestSettingsKeepWhatTheUserWrote(t *testing.T) {
	s, err := parseSettings([]byte("\ufeff" + `{"z": {"b": 1, "a": 12345678901234567890}, /* why */ "hooks": {"x": ["mine"],}} // end`))
	if err == nil {
		err = s.add("hooks.x", "added")
	}
	got, _ := json.Marshal(s)
	if want := `{"hooks":{"x":["mine","added"]},"z":{"b":1,"a":12345678901234567890}}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if err := s.add("z.b", 1); err == nil {
		t.Error("appended to a number")
	}
}

func TestACPPermissions(t *testing.T) {
	rules := &policy.Policy{Profile: policy.Dev, Workspace: "/w"}
	for _, c := range []struct {
		judge, allowed bool
		announced, ask string
	}{
		{false, true, "", `"kind":"execute","rawInput":{"command":"git status"}`},
		{false, true, "", `"kind":"edit","title":"Explain git push"`},
		{false, false, "", `"kind":"execute","rawInput":{"command":["git","push"]}`},
		{false, false, "", `"kind":"execute","title":"git push"`},
		{false, false, "", `"kind":"execute"`},
		{false, false, `"kind":"execute","title":"Publish","rawInput":{"command":"git push"}`, `"status":"pending"`},
		{true, true, `"kind":"read","title":"Read"`, `"status":"pending"`},
		{true, false, "", `"kind":"edit"`},
		{true, false, "", `"kind":"other"`},
	} {
		client := &acpClient{call: newCall(Request{ReadOnly: c.judge, Policy: rules, Dir: "/w"}), prompted: true}
		if c.announced != "" {
			client.route([]byte(`{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"1",` + c.announced + `}}}`))
		}
		var request acp.RequestPermissionRequest
		if err := json.Unmarshal([]byte(`{"sessionId":"s","toolCall":{"toolCallId":"1",`+c.ask+`},"options":[
			{"optionId":"always","name":"","kind":"allow_always"},{"optionId":"true","name":"","kind":"allow_once"},
			{"optionId":"false","name":"","kind":"reject_once"}]}`), &request); err != nil {
			t.Fatal(err)
		}
		response, err := client.RequestPermission(t.Context(), request)
		if err != nil || string(response.Outcome.Selected.OptionId) != fmt.Sprint(c.allowed) {
			t.Errorf("%+v: %+v, %v", c, response.Outcome.Selected, err)
		}
	}
}
