package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"bridle/internal/forge"
	"bridle/internal/text"
)

// unavailable reports whether GitHub keeps something from this token or plan, or has no such thing.
func unavailable(err error) bool {
	return slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusGone}, statusOf(err))
}

// Required returns the checks that a branch's protection and its rulesets require. Read access is enough for both.
func (c *Client) Required(ctx context.Context, branch string) ([]forge.Requirement, error) {
	described, err := get[struct {
		Protection struct {
			Required struct {
				Level    string `json:"enforcement_level"`
				Contexts []string
				Checks   []struct {
					Context string
					App     int64 `json:"app_id"`
				}
			} `json:"required_status_checks"`
		}
	}](ctx, c, "branches", branch)
	if err != nil {
		return nil, err
	}
	var required []forge.Requirement
	if protection := described.Protection.Required; protection.Level != "off" {
		for _, check := range protection.Checks {
			required = append(required, forge.Requirement{Name: check.Context, App: check.App})
		}
		for _, name := range protection.Contexts {
			required = append(required, forge.Requirement{Name: name})
		}
	}
	rules, err := list[struct {
		Parameters struct {
			Checks []struct {
				Context string
				App     int64 `json:"integration_id"`
			} `json:"required_status_checks"`
		}
	}](ctx, c, nil, "rules", "branches", branch)
	for _, rule := range rules {
		for _, check := range rule.Parameters.Checks {
			required = append(required, forge.Requirement{Name: check.Context, App: check.App})
		}
	}
	if unavailable(err) {
		err = nil // some plans and older servers have no rulesets
	}
	return required, err
}

type runReply struct {
	ID                       int64
	Name, Status, Conclusion string
	Head                     string `json:"head_sha"`
	URL                      string `json:"html_url"`
	Output                   struct{ Title, Summary, Text string }
	App                      struct {
		ID   int64
		Slug string
	}
}

// result holds a conclusion that it does not know, since that is no pass.
func (r runReply) result() forge.Result {
	if r.Status != "completed" {
		return forge.Pending
	}
	switch r.Conclusion {
	case "success":
		return forge.Passed
	case "neutral", "skipped":
		return forge.Skipped
	case "failure", "timed_out":
		return forge.Failed
	}
	return forge.Held
}

// Checks returns a commit's latest check runs and statuses, and the workflows that have yet to finish or could not start.
func (c *Client) Checks(ctx context.Context, commit string) ([]forge.Check, error) {
	// Workflows come first: one that is seen to be finished has made all its check runs.
	workflows, err := c.workflows(ctx, commit)
	if err != nil {
		return nil, err
	}
	runs, err := c.checkRuns(ctx, commit)
	if err != nil {
		return nil, err
	}
	statuses, err := c.statuses(ctx, commit)
	return slices.Concat(runs, statuses, workflows), err
}

func (c *Client) checkRuns(ctx context.Context, commit string) (checks []forge.Check, err error) {
	all, err := pages[struct {
		Runs []runReply `json:"check_runs"`
	}](ctx, c, url.Values{"filter": {"latest"}}, "commits", commit, "check-runs")
	for _, page := range all {
		for _, r := range page.Runs {
			checks = append(checks, forge.Check{
				Name: r.Name, Result: r.result(), URL: r.URL, Head: r.Head, App: r.App.ID, Run: r.ID, Job: r.App.Slug == "github-actions",
				Summary: strings.TrimSpace(r.Output.Title + "\n" + r.Output.Summary + "\n" + r.Output.Text),
			})
		}
	}
	// A workflow that runs twice on a commit often cancels its first run, which then says nothing.
	return slices.DeleteFunc(slices.Clone(checks), func(old forge.Check) bool {
		return old.Result == forge.Held && slices.ContainsFunc(checks, func(c forge.Check) bool { return c.Name == old.Name && c.App == old.App && c.Run > old.Run })
	}), err
}

func (c *Client) statuses(ctx context.Context, commit string) (checks []forge.Check, err error) {
	all, err := pages[struct {
		SHA      string
		Statuses []struct {
			Context, State, Description string
			URL                         string `json:"target_url"`
		}
	}](ctx, c, nil, "commits", commit, "status")
	for _, page := range all {
		for _, s := range page.Statuses {
			check := forge.Check{Name: s.Context, Result: forge.Pending, URL: s.URL, Head: page.SHA, Summary: s.Description}
			switch s.State {
			case "success":
				check.Result = forge.Passed
			case "failure", "error":
				check.Result = forge.Failed
			}
			checks = append(checks, check)
		}
	}
	return checks, err
}

// workflows stands in for the jobs that have no check run yet, because they wait for others.
func (c *Client) workflows(ctx context.Context, commit string) (checks []forge.Check, err error) {
	all, err := pages[struct {
		Runs []runReply `json:"workflow_runs"`
	}](ctx, c, url.Values{"head_sha": {commit}}, "actions", "runs")
	for _, page := range all {
		for _, r := range page.Runs {
			if r.result() == forge.Pending || r.Conclusion == "startup_failure" || r.Conclusion == "action_required" {
				checks = append(checks, forge.Check{Name: "workflow " + r.Name, Result: r.result(), URL: r.URL, Head: r.Head})
			}
		}
	}
	if unavailable(err) {
		err = nil
	}
	return checks, err
}

// Failure returns what a failed check says: its summary, its annotations, and its job's log up to the last error.
// What the token may not read is left out.
func (c *Client) Failure(ctx context.Context, check forge.Check) (string, error) {
	const each = 8 << 10
	said := text.Clip(check.Summary, each)
	if check.Run == 0 {
		return said, nil
	}
	annotations, err := list[struct {
		Path, Message string
		Line          int `json:"start_line"`
	}](ctx, c, nil, "check-runs", check.Run, "annotations")
	if err != nil && !unavailable(err) {
		return "", err
	}
	var lines strings.Builder
	for _, a := range annotations {
		fmt.Fprintf(&lines, "%s:%d: %s\n", a.Path, a.Line, a.Message)
	}
	said += "\n" + text.Clip(lines.String(), each)
	if check.Job {
		// The log is on another host, which some networks cannot reach.
		if r, err := c.do(ctx, http.MethodGet, c.address(nil, "actions", "jobs", check.Run, "logs"), nil); err == nil {
			said += "\n" + logEnd(string(r.body), each)
		}
	}
	return strings.TrimSpace(said), ctx.Err()
}

var timestamp = text.Pattern(`(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z `)

// logEnd leaves out the clean-up that follows a job's last error.
func logEnd(log string, size int) string {
	if at := strings.LastIndex(log, "##[error]"); at >= 0 {
		line, _, _ := strings.Cut(log[at:], "\n")
		log = log[:at] + line
	}
	log = timestamp().ReplaceAllString(log[max(len(log)-4*size, 0):], "")
	return strings.ToValidUTF8(log[max(len(log)-size, 0):], "")
}
