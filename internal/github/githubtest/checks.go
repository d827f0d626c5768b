package githubtest

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// actionsApp is the id of the integration that reports the jobs.
const actionsApp = 15368

func (s *Server) getBranch(w http.ResponseWriter, r *http.Request) {
	if s.head(r.PathValue("branch")) == "" {
		refuse(w, http.StatusNotFound, "Branch not found")
		return
	}
	level, checks := "off", []object{}
	for _, name := range s.state.Protected {
		level, checks = "everyone", append(checks, object{"context": name, "app_id": nil})
	}
	required := object{"enforcement_level": level, "contexts": append([]string{}, s.state.Protected...), "checks": checks}
	send(w, http.StatusOK, object{"name": r.PathValue("branch"), "protected": level != "off", "protection": object{"required_status_checks": required}})
}

func (s *Server) listRules(w http.ResponseWriter, r *http.Request) {
	var rules []object
	for _, name := range s.state.Ruled {
		rules = append(rules, object{"type": "deletion"}, object{"type": "required_status_checks", "parameters": object{
			"strict_required_status_checks_policy": false, "required_status_checks": []object{{"context": name, "integration_id": actionsApp}},
		}})
	}
	send(w, http.StatusOK, s.page(w, r, rules))
}

// run runs the jobs of one kind on a commit, and returns the ids of those that report.
func (s *Server) run(commit string, statuses bool) (ids []int) {
	for _, job := range s.state.Jobs {
		if job.Status != statuses {
			continue
		}
		cmd := exec.Command("sh", "-c", job.Script)
		cmd.Dir, cmd.Env = s.Bare, append(slices.Clone(s.env), "SHA="+commit)
		log, _ := cmd.CombinedOutput() // the exit code says it
		at := slices.IndexFunc(s.state.results, func(r result) bool { return r.Job == job && r.commit == commit })
		if at < 0 {
			at, s.state.results = len(s.state.results), append(s.state.results, result{})
		}
		if s.state.results[at] = (result{job, commit, string(log), cmd.ProcessState.ExitCode()}); s.state.results[at].code != exitAbsent {
			ids = append(ids, at+1)
		}
	}
	return ids
}

func (s *Server) result(id string) result {
	n, _ := strconv.Atoi(id)
	return s.state.results[n-1]
}

func (s *Server) listCheckRuns(w http.ResponseWriter, r *http.Request) {
	var runs []object
	for _, id := range s.run(r.PathValue("ref"), false) {
		result := s.state.results[id-1]
		run := object{
			"id": id, "name": result.Name, "head_sha": result.commit, "html_url": s.web("runs", id), "status": "completed", "conclusion": "failure",
			"app": object{"id": actionsApp, "slug": "github-actions"}, "output": object{"title": nil, "summary": nil, "text": nil},
		}
		switch result.code {
		case 0:
			run["conclusion"] = "success"
		case exitPending:
			run["status"], run["conclusion"] = "in_progress", nil
		case exitCancelled:
			run["conclusion"] = "cancelled"
		}
		runs = append(runs, run)
	}
	send(w, http.StatusOK, object{"total_count": len(runs), "check_runs": s.page(w, r, runs)})
}

func (s *Server) getStatus(w http.ResponseWriter, r *http.Request) {
	var statuses []object
	for _, id := range s.run(r.PathValue("ref"), true) {
		result, state := s.state.results[id-1], "failure"
		switch result.code {
		case 0:
			state = "success"
		case exitPending:
			state = "pending"
		}
		statuses = append(statuses, object{"context": result.Name, "state": state, "description": strings.TrimSpace(result.log), "target_url": nil})
	}
	send(w, http.StatusOK, object{"sha": r.PathValue("ref"), "total_count": len(statuses), "statuses": s.page(w, r, statuses)})
}

// listWorkflowRuns has one workflow for all the jobs that have been seen on a commit.
func (s *Server) listWorkflowRuns(w http.ResponseWriter, r *http.Request) {
	var runs []object
	if commit := r.URL.Query().Get("head_sha"); slices.ContainsFunc(s.state.results, func(r result) bool { return r.commit == commit && !r.Status && r.code == 0 }) {
		runs = append(runs, object{"id": 1, "name": "CI", "head_sha": commit, "status": "completed", "conclusion": "success", "html_url": s.web("actions/runs", 1)})
	}
	send(w, http.StatusOK, object{"total_count": len(runs), "workflow_runs": s.page(w, r, runs)})
}

func (s *Server) listAnnotations(w http.ResponseWriter, r *http.Request) {
	message := fmt.Sprintf("Process completed with exit code %d.", s.result(r.PathValue("check_run_id")).code)
	send(w, http.StatusOK, s.page(w, r, []object{{"path": ".github", "start_line": 1, "message": message}}))
}

func (s *Server) redirectToLog(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Location", s.URL+"/logs/"+r.PathValue("job_id"))
	w.WriteHeader(http.StatusFound)
}

func (s *Server) serveLog(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range strings.Lines(s.result(r.PathValue("job")).log + "##[error]Process completed.\nCleaning up orphan processes\n") {
		fmt.Fprint(w, "2026-01-01T00:00:00.0000000Z ", line)
	}
}
