package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An operation is named as in GitHub's description, under the repository's path.
type operation struct {
	method, path string
	serve        func(*Server, http.ResponseWriter, *http.Request)
}

func operations() []operation {
	const get = http.MethodGet
	return []operation{
		{get, "", func(s *Server, w http.ResponseWriter, _ *http.Request) { send(w, http.StatusOK, s.repository()) }},
		{get, "/issues", (*Server).listIssues},
		{get, "/issues/{issue_number}", withIssue((*Server).getIssue)},
		{get, "/issues/{issue_number}/comments", withIssue((*Server).listComments)},
		{get, "/pulls", (*Server).listPulls},
		{http.MethodPost, "/pulls", (*Server).createPull},
		{get, "/pulls/{pull_number}", withIssue((*Server).getPull)},
		{http.MethodPatch, "/pulls/{pull_number}", withIssue((*Server).updatePull)},
		{get, "/pulls/{pull_number}/reviews", withIssue((*Server).listReviews)},
		{get, "/pulls/{pull_number}/reviews/{review_id}/comments", withIssue((*Server).listReviewComments)},
		{get, "/branches/{branch}", (*Server).getBranch},
		{get, "/rules/branches/{branch}", (*Server).listRules},
		{get, "/commits/{ref}/check-runs", (*Server).listCheckRuns},
		{get, "/commits/{ref}/status", (*Server).getStatus},
		{get, "/actions/runs", (*Server).listWorkflowRuns},
		{get, "/check-runs/{check_run_id}/annotations", (*Server).listAnnotations},
		{get, "/actions/jobs/{job_id}/logs", (*Server).redirectToLog},
	}
}

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for _, op := range operations() {
		mux.HandleFunc(op.method+" "+apiPrefix+repoPath+op.path, func(w http.ResponseWriter, r *http.Request) { op.serve(s, w, r) })
	}
	return mux
}

func withIssue(serve func(*Server, http.ResponseWriter, *http.Request, *Issue)) func(*Server, http.ResponseWriter, *http.Request) {
	return func(s *Server, w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.PathValue("issue_number") + r.PathValue("pull_number"))
		if issue := s.state.Issue(number); issue != nil {
			serve(s, w, r, issue)
		} else {
			refuse(w, http.StatusNotFound, "Not Found")
		}
	}
}

func (s *Server) repository() object {
	branch, _ := s.git("symbolic-ref", "--short", "HEAD") // a bare repository has one
	return object{
		"full_name": Owner + "/" + Name, "default_branch": branch, "archived": false,
		"permissions": object{"admin": false, "pull": true, "push": !s.state.ReadOnly},
	}
}

func (s *Server) web(kind string, number int) string {
	return fmt.Sprintf("%s/%s/%s/%s/%d", s.URL, Owner, Name, kind, number)
}

// moment returns the time of the nth post.
func moment(n int) time.Time { return time.Date(2026, 1, 1, 0, n, 0, 0, time.UTC) }

// with adds a post's author and body to an object.
func (p Post) with(o object) object {
	o["user"], o["body"], o["author_association"] = nil, p.Body, cmp.Or(p.Association, "NONE")
	if strings.HasSuffix(p.Login, "[bot]") {
		o["user"] = object{"login": p.Login, "type": "Bot"}
	} else if p.Login != "" {
		o["user"] = object{"login": p.Login, "type": "User"}
	}
	return o
}

func (i *Issue) state() string {
	if i.Closed {
		return "closed"
	}
	return "open"
}

func (i *Issue) common(url string) object {
	o := i.with(object{"number": i.Number, "title": i.Title, "state": i.state(), "html_url": url})
	if i.Body == "" {
		o["body"] = nil
	}
	return o
}

func (s *Server) issue(i *Issue) object {
	o := i.common(s.web("issues", i.Number))
	if o["repository_url"] = s.URL + apiPrefix + repoPath; i.Branch != "" {
		o["pull_request"] = object{"html_url": s.web("pull", i.Number)}
	}
	return o
}

func (s *Server) getIssue(w http.ResponseWriter, _ *http.Request, i *Issue) {
	send(w, http.StatusOK, s.issue(i))
}

func (s *Server) listIssues(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	var items []object
	for _, i := range s.state.Issues {
		lacks := slices.ContainsFunc(strings.Split(query.Get("labels"), ","), func(label string) bool { return !slices.Contains(i.Labels, label) })
		if i.state() == query.Get("state") && !lacks {
			items = append(items, s.issue(i))
		}
	}
	if query.Get("direction") != "asc" {
		slices.Reverse(items)
	}
	send(w, http.StatusOK, s.page(w, r, items))
}

func (s *Server) listComments(w http.ResponseWriter, r *http.Request, i *Issue) {
	var items []object
	for n, post := range i.Comments {
		id := 1001 + n
		items = append(items, post.with(object{
			"id": id, "created_at": moment(n), "updated_at": moment(n), "html_url": fmt.Sprint(s.web("issues", i.Number), "#issuecomment-", id),
		}))
	}
	send(w, http.StatusOK, s.page(w, r, items))
}

func (s *Server) pull(i *Issue) object {
	o, repository := i.common(s.web("pull", i.Number)), object{"full_name": Owner + "/" + Name}
	o["head"] = object{"ref": i.Branch, "sha": cmp.Or(i.Shown, s.head(i.Branch)), "repo": repository}
	o["base"] = object{"ref": i.Base, "sha": s.head(i.Base), "repo": repository}
	if o["draft"], o["merged_at"] = i.Draft, nil; i.Merged {
		o["merged_at"] = moment(0)
	}
	return o
}

func (s *Server) wholePull(i *Issue) object {
	o := s.pull(i)
	o["mergeable_state"] = "clean"
	if _, err := s.git("merge-tree", "--write-tree", i.Base, i.Branch); err != nil {
		o["mergeable_state"] = "dirty"
	}
	return o
}

func (s *Server) listPulls(w http.ResponseWriter, r *http.Request) {
	var items []object
	for _, i := range s.state.Issues {
		if i.state() == r.URL.Query().Get("state") && Owner+":"+i.Branch == r.URL.Query().Get("head") {
			items = append(items, s.pull(i))
		}
	}
	send(w, http.StatusOK, s.page(w, r, items))
}

func (s *Server) createPull(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Title, Head, Base, Body string
		Draft                   bool
	}
	problem := ""
	switch err := json.NewDecoder(r.Body).Decode(&asked); {
	case err != nil || s.head(asked.Head) == "" || s.head(asked.Base) == "":
		problem = "The head or the base is invalid."
	case asked.Draft && s.state.NoDrafts:
		problem = "Draft pull requests are not supported in this repository."
	case slices.ContainsFunc(s.state.Issues, func(i *Issue) bool { return !i.Closed && i.Branch == asked.Head && i.Base == asked.Base }):
		problem = "A pull request already exists for " + Owner + ":" + asked.Head + "."
	}
	if problem != "" {
		send(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"resource": "PullRequest", "code": "custom", "message": problem}}})
		return
	}
	pull := s.state.Add(Issue{Title: asked.Title, Post: Post{"operator", "MEMBER", asked.Body}, Branch: asked.Head, Base: asked.Base, Draft: asked.Draft})
	send(w, http.StatusCreated, s.wholePull(pull))
}

func (s *Server) getPull(w http.ResponseWriter, _ *http.Request, i *Issue) {
	send(w, http.StatusOK, s.wholePull(i))
}

func (s *Server) updatePull(w http.ResponseWriter, r *http.Request, i *Issue) {
	var asked struct{ Body string }
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&asked); err != nil {
		s.t.Errorf("only the body of a pull request is to be changed: %v", err)
	}
	i.Body = asked.Body
	s.getPull(w, r, i)
}

func (s *Server) listReviews(w http.ResponseWriter, r *http.Request, i *Issue) {
	var items []object
	for n, review := range i.Reviews {
		items = append(items, review.with(object{"id": n + 1, "state": review.State, "submitted_at": moment(n), "html_url": s.web("pull", i.Number)}))
	}
	send(w, http.StatusOK, s.page(w, r, items))
}

func (s *Server) listReviewComments(w http.ResponseWriter, r *http.Request, i *Issue) {
	id, _ := strconv.Atoi(r.PathValue("review_id"))
	var items []object
	if review := i.Reviews[id-1]; review.File != "" {
		review.Body = review.Comment
		items = append(items, review.with(object{"id": id, "path": review.File, "line": 1, "diff_hunk": "@@ -0,0 +1 @@", "created_at": moment(id), "updated_at": moment(id)}))
	}
	send(w, http.StatusOK, s.page(w, r, items))
}
