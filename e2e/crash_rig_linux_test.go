package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/land"
	"bridle/internal/proc"
	"bridle/internal/testenv"
)

var crashKills = flag.Int("kills", 0, "kill Bridle this many times at random, and at every step with every kind of list (default: a short form)")

// A rigKind is where a project's tick and notes are written.
type rigKind string

const (
	trackedList   rigKind = "tracked"
	untrackedList rigKind = "untracked"
	// editedNotes has progress notes with uncommitted edits, and otherBranch has committed ones.
	editedNotes rigKind = "notes"
	otherBranch rigKind = "branch"
)

var rigKinds = []rigKind{trackedList, untrackedList, editedNotes, otherBranch}

// A rig is a project whose user has uncommitted work, and whose agent, setup and checks are testdata/recovery/rig.sh.
type rig struct {
	*testing.T
	kind           rigKind
	top, repo, out string
	env            []string
	ids            []string
	branch         string
	usersWork      string
}

func newRig(t *testing.T, kind rigKind, tasks int) *rig { return newRigIn(t, t.TempDir(), kind, tasks) }

func newRigIn(t *testing.T, top string, kind rigKind, tasks int) *rig {
	t.Helper()
	testenv.Tool(t, "flock")
	testenv.Tool(t, "setsid")
	env, err := machine.User(top)
	if err != nil {
		t.Fatal(err)
	}
	script := filepath.Join(testenv.Root(), "e2e", "testdata", "recovery", "rig.sh")
	r := &rig{T: t, kind: kind, top: top, repo: filepath.Join(top, "repo"), out: proc.Getenv(env, "OUT"), env: append(env, "RIG="+script), branch: "main"}
	t.Cleanup(r.killAll)
	settings := "agent: {command: sh \"$RIG\" agent}\npipeline: review\nsetup: {run: sh \"$RIG\" setup}\n" +
		"checks: [{name: test, run: sh \"$RIG\" check}]\ntask_check: sh \"$RIG\" task-check\n"
	if *jobs > 1 {
		settings, r.env = settings+fmt.Sprintf("jobs: %d\n", *jobs), append(r.env, "SIDE_BY_SIDE=yes")
	}
	if kind == otherBranch {
		r.branch, settings = "night", settings+"branch: night\n"
	}
	r.write(filepath.Join(r.repo, "bridle.yaml"), settings)
	for i := range tasks {
		r.ids = append(r.ids, fmt.Sprintf("T%03d", i+1))
	}
	r.sh(`git init -q && git config filter.slow.smudge 'sh "$RIG" smudge'
		echo '*.slow filter=slow' >.gitattributes; printf 'deps/\n*.local\n' >.gitignore
		for file in shared staged edited deleted; do echo old >$file.txt; done
		for id in $2; do echo "- [ ] $id Write its files" >>tasks.md; mkdir dir-$id; echo old | tee file-$id >dir-$id/inner; done
		case $1 in notes | branch) mkdir memory; echo '# Progress' >memory/claude-progress.md ;; esac
		git add -A; [ $1 != untracked ] || git rm -q --cached tasks.md
		git commit -qm start
		[ $1 != notes ] || echo 'A note of my own.' >>memory/claude-progress.md
		echo staged >>staged.txt; echo added >added.txt; git add staged.txt added.txt
		echo more >>staged.txt; echo edited >>edited.txt; rm deleted.txt; echo mine | tee untracked.txt >ignored.local`,
		string(kind), strings.Join(r.ids, " "))
	r.usersWork = r.uncommitted()
	return r
}

func (r *rig) write(path, content string) {
	r.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		r.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		r.Fatal(err)
	}
}

// seen returns a file in which the scripts have noted something, or "".
func (r *rig) seen(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.out, name))
	return string(content)
}

func (r *rig) command(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = r.repo, r.env
	return cmd
}

func (r *rig) sh(script string, args ...string) string {
	r.Helper()
	out, err := r.command(script, args...).CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (r *rig) uncommitted() string {
	return r.sh(`export GIT_OPTIONAL_LOCKS=0; git status --porcelain --ignored -uall; git diff --cached; git diff -- '*.txt'; git stash list; cat untracked.txt ignored.local`)
}

// A rigRun is Bridle at work, in a process group of its own as under a terminal.
type rigRun struct {
	pid    int
	output bytes.Buffer
	// code is the exit code as a shell reports it. It and output may be read once done is closed.
	code int
	done chan struct{}
}

// start runs a shell command that ends in `exec bridle`.
func (r *rig) start(script string) *rigRun { return r.launch(r.command(script)) }

func (r *rig) launch(cmd *exec.Cmd) *rigRun {
	r.Helper()
	run := &rigRun{done: make(chan struct{})}
	if cmd.Stderr = &run.output; cmd.Stdout == nil {
		cmd.Stdout = &run.output
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		r.Fatal(err)
	}
	run.pid = cmd.Process.Pid
	go func() {
		defer close(run.done)
		_ = cmd.Wait() // the status says it all
		status := cmd.ProcessState.Sys().(syscall.WaitStatus)
		if run.code = status.ExitStatus(); status.Signaled() {
			run.code = 128 + int(status.Signal())
		}
	}()
	return run
}

const killedCode, interruptedCode = 128 + 9, 130

// ends waits for a run, requires one of the exit codes, and returns the output.
func (r *rig) ends(run *rigRun, codes ...int) string {
	r.Helper()
	select {
	case <-run.done:
	case <-time.After(2 * time.Minute):
		r.Fatal("Bridle does not end")
	}
	if !slices.Contains(codes, run.code) {
		r.Fatalf("exit code %d, want one of %v\n%s", run.code, codes, &run.output)
	}
	r.Logf("exit code %d\n%s", run.code, &run.output)
	return run.output.String()
}

func (r *rig) says(output string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			r.Errorf("the output lacks %q:\n%s", part, output)
		}
	}
}

// holdAt starts a run, and returns once that has reached a stage of rig.sh, where it stays.
func (r *rig) holdAt(stage string) *rigRun {
	r.Helper()
	r.release()
	r.write(filepath.Join(r.out, "hold-"+stage), "")
	run := r.start("exec bridle run")
	for {
		if _, err := os.Stat(filepath.Join(r.out, "holding")); err == nil {
			return run
		}
		select {
		case <-run.done:
			r.Fatalf("the run never reached the stage %s\n%s", stage, &run.output)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// release lets a run that is held go on.
func (r *rig) release() { _ = os.Remove(filepath.Join(r.out, "holding")) }

// processes returns those that work in the rig's own directory. Only this test starts any there.
func (r *rig) processes() map[int]string {
	found := map[int]string{}
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, err := os.Readlink(link); err == nil && strings.HasPrefix(dir, r.top+"/") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			line, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
			found[pid] = strings.ReplaceAll(string(line), "\x00", " ")
		}
	}
	return found
}

// killAll ends Bridle's git commands, supervisors and agents as a power cut would: all are stopped before any sees another die.
func (r *rig) killAll() {
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for pid := range r.processes() {
			_ = syscall.Kill(pid, signal) // it may have ended since
		}
	}
}

func (r *rig) noProcessIsLeft() {
	r.Helper()
	// Those that were killed a moment ago may still be on their way out.
	for start := time.Now(); len(r.processes()) > 0; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			r.Fatalf("processes are left: %v", r.processes())
		}
	}
}

// carriesOn runs the same command again, and requires all that is promised after a crash.
func (r *rig) carriesOn() string {
	r.Helper()
	output := r.ends(r.start("exec bridle run"), 0)
	r.isWhole()
	return output
}

func (r *rig) isWhole() {
	r.Helper()
	r.noProcessIsLeft()
	r.equal("agents that started beside another", "", r.seen("overlaps"))
	r.equal("the user's uncommitted work", r.usersWork, r.uncommitted())
	r.equal("git fsck and lock files", "", r.sh(`git fsck --no-dangling --no-progress; find .git -name bridle -prune -o -name '*.lock' -print`))
	landed := strings.Fields(r.sh(`git log --reverse --format='%(trailers:key=Task-ID,valueonly,separator=)' "$1" | tail -n +2 | sed 's/^$/other/'`, r.branch))
	if *jobs > 1 {
		slices.Sort(landed)
	}
	r.equal("commits", strings.Join(r.ids, " "), strings.Join(landed, " "))
	r.equal("temporary files", "", r.sh(`find "$TMPDIR" -mindepth 2`))
	var tasks []struct {
		ID, Status, Level, Commit string
		Attempts                  int
	}
	if err := json.Unmarshal([]byte(r.sh("bridle task list --json")), &tasks); err != nil || len(tasks) != len(r.ids) {
		r.Fatalf("task list: %v, %v", tasks, err)
	}
	for _, task := range tasks {
		attempts := 1
		if task.ID == "T001" {
			attempts = 2
		}
		r.equal(task.ID, fmt.Sprint("done proven ", attempts), fmt.Sprint(task.Status, " ", task.Level, " ", task.Attempts))
		r.hasReceipt(task.Commit, attempts)
		r.keptEveryLine(task.ID)
	}
	r.hasOneNoteEach()
}

func (r *rig) equal(what, want, got string) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (r *rig) hasReceipt(commit string, attempts int) {
	r.Helper()
	tree, note, _ := strings.Cut(r.sh(`git merge-base --is-ancestor $1 $2; git rev-parse $1^{tree}; git notes --ref bridle show $1`, commit, r.branch), "\n")
	if receipt, err := land.ParseReceipt([]byte(note)); err != nil || receipt.Tree() != tree || receipt.Predicate.Attempts != attempts {
		r.Errorf("receipt of %s, with tree %s: %v\n%s", commit, tree, err, note)
	}
}

// keptEveryLine requires that all that any agent wrote has landed, and that no attempt was begun again after a later one.
func (r *rig) keptEveryLine(id string) {
	r.Helper()
	landed, last := r.sh(`git show "$1:work/$2.txt"`, r.branch, id), ""
	for line := range strings.Lines(r.seen("wrote-" + id)) {
		attempt := strings.Fields(line)[1]
		if !strings.Contains(landed, line) || attempt < last {
			r.Errorf("agents wrote\n%sand this landed:\n%s", r.seen("wrote-"+id), landed)
		}
		last = attempt
	}
}

func (r *rig) hasOneNoteEach() {
	r.Helper()
	read := map[rigKind]string{editedNotes: "cat ", otherBranch: "git show night:"}[r.kind]
	if read == "" {
		return
	}
	notes := r.sh(read + land.NotesFile)
	for _, id := range r.ids {
		if strings.Count(notes, ": task "+id) != 1 || r.kind == editedNotes && !strings.Contains(notes, "A note of my own.") {
			r.Errorf("want one note of %s, and the user's own:\n%s", id, notes)
		}
	}
}
