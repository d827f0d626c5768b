package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/text"
)

// An outcome is what came of one commit.
type outcome string

const (
	landed outcome = "landed"
	// reviewed landed after a reviewer was asked about something other than guarded edits.
	reviewed outcome = "needed a review"
	approved outcome = "needed approval"
	// rightlyRejected is a commit on which a check fails when it is simply run.
	rightlyRejected outcome = "rightly rejected"
	falselyRejected outcome = "falsely rejected"
)

const (
	listFile = "replayed-commits.json"
	// agent makes the commit's tree as the implementer, and approves all its paths as the reviewer.
	agent = `if [ "$BRIDLE_ROLE" = reviewer ]; then
	printf '{"ticket": "%s", "verdict": "pass", "approved_paths": %s}' "$BRIDLE_TICKET" "$(cat "$REPLAY_PATHS")" >"$BRIDLE_REPORT"
else
	git read-tree --reset -u "$BRIDLE_TASK_ID"
fi`
)

type commit struct{ id, parent, subject string }

// A clone is the scratch copy. Each commit starts from its real parent, so one rejection causes no other.
type clone struct {
	options
	dir, pathsFile string
	env            []string
}

func newClone(ctx context.Context, o options, env []string, scratch string) (*clone, []commit, error) {
	c := &clone{options: o, dir: ".", pathsFile: filepath.Join(scratch, "paths.json")}
	c.env = proc.Setenv(repo.WithoutGitContext(env), "BRIDLE_HOME="+filepath.Join(scratch, "state"), "REPLAY_PATHS="+c.pathsFile)
	dir := filepath.Join(scratch, "clone")
	if _, err := c.git(ctx, "clone", "-q", "-c", "user.name=Replay", "-c", "user.email=replay@example.com", "-c", "commit.gpgSign=false", "--", o.repo, dir); err != nil {
		return nil, nil, err
	}
	c.dir = dir
	log, err := c.git(ctx, "log", "--first-parent", "--min-parents=1", "-n", strconv.Itoa(o.commits), "--format=%H%x00%P%x00%s")
	if err != nil {
		return nil, nil, err
	}
	type listed struct {
		ID     string `json:"id"`
		Title  string `json:"title"`
		Passes bool   `json:"passes"`
	}
	var commits []commit
	var tasks []listed
	for _, line := range slices.Backward(slices.Collect(strings.Lines(log))) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\x00", 3)
		commits = append(commits, commit{fields[0], strings.Fields(fields[1])[0], fields[2]})
		tasks = append(tasks, listed{ID: fields[0], Title: cmp.Or(fields[2], fields[0])})
	}
	if len(commits) == 0 {
		return nil, nil, fmt.Errorf("%s has no commit with a parent", o.repo)
	}
	return c, commits, writeJSON(filepath.Join(dir, listFile), tasks)
}

func writeJSON(file string, value any) error {
	data, err := json.Marshal(value)
	return errors.Join(err, os.WriteFile(file, data, 0o644))
}

func (c *clone) run(ctx context.Context, argv ...string) (stdout, stderr string, code int, err error) {
	var out, errOut bytes.Buffer
	result, err := proc.Tool(ctx, proc.Spec{Argv: argv, Dir: c.dir, Env: c.env, Stdout: &out, Stderr: &errOut})
	return out.String(), errOut.String(), result.Code, cmp.Or(ctx.Err(), err)
}

func (c *clone) git(ctx context.Context, args ...string) (string, error) {
	stdout, stderr, code, err := c.run(ctx, append([]string{"git"}, args...)...)
	if err == nil && code != 0 {
		err = fmt.Errorf("git %s: %s", args[0], text.Line(stderr, 300))
	}
	return stdout, err
}

// try runs one commit's task, and returns the outcome and its reason.
func (c *clone) try(ctx context.Context, commit commit) (outcome, string, error) {
	if _, err := c.git(ctx, "checkout", "-qf", "-B", "replay", commit.parent); err != nil {
		return "", "", err
	}
	paths, err := c.git(ctx, "diff", "--name-only", "--no-renames", "-z", commit.parent, commit.id)
	if err = cmp.Or(err, writeJSON(c.pathsFile, strings.Split(paths, "\x00"))); err != nil {
		return "", "", err
	}
	finished, err := c.runTask(ctx, commit.id)
	switch {
	case err != nil:
		return "", "", err
	case finished.Status == task.Done:
		return c.readReceipt(ctx)
	case finished.Status == task.Waiting:
		return approved, finished.Message, nil
	}
	passes, err := c.passesPlainly(ctx, commit.id)
	if passes {
		return falselyRejected, finished.Message, err
	}
	return rightlyRejected, finished.Message, err
}

func (c *clone) runTask(ctx context.Context, id string) (ledger.Event, error) {
	argv := []string{c.bridle, "run", "--json", "--tasks", listFile, "--task", id, "--pipeline", "solo", "--attempts", "1", "--agent-cmd", agent}
	for _, check := range c.checks {
		argv = append(argv, "--check", check)
	}
	stdout, stderr, code, err := c.run(ctx, argv...)
	for line := range strings.Lines(stdout) {
		var event ledger.Event
		if json.Unmarshal([]byte(line), &event) == nil && event.Kind == ledger.TaskFinished {
			return event, err
		}
	}
	return ledger.Event{}, cmp.Or(err, fmt.Errorf("bridle exited %d: %s", code, text.Line(cmp.Or(stderr, stdout), 500)))
}

func (c *clone) readReceipt(ctx context.Context) (outcome, string, error) {
	note, err := c.git(ctx, "notes", "--ref", repo.NotesRef, "show", "HEAD")
	if err != nil {
		return "", "", err
	}
	receipt, err := land.ParseReceipt([]byte(note))
	var files []string
	for _, approval := range receipt.Predicate.Approvals {
		if approval.By == land.ByReviewer {
			files = append(files, approval.Path)
		}
	}
	switch {
	case len(files) > 0:
		return approved, text.List(files, 5), err
	case len(receipt.Predicate.Verdicts) > 0:
		return reviewed, receipt.Predicate.Summary(), err
	}
	return landed, "", err
}

func (c *clone) passesPlainly(ctx context.Context, id string) (bool, error) {
	if _, err := c.git(ctx, "checkout", "-qf", "-B", "replay", id); err != nil {
		return false, err
	}
	passes := true
	for _, check := range c.checks {
		_, _, code, err := c.run(ctx, proc.Shell(check)...)
		if err != nil {
			return false, err
		}
		passes = passes && code == 0
	}
	_, err := c.git(ctx, "clean", "-qfdx", "-e", "/"+listFile)
	return passes, err
}
