package land

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/tasklist"
)

const twoTasks = "- [ ] One\n- [ ] Two\n"

// A desk is a repository with a committed tasks.md, a ledger and a lander.
type desk struct {
	*Lander
	t   *testing.T
	env []string
}

func newDesk(t *testing.T, list string) *desk {
	t.Parallel()
	d := &desk{t: t, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "LIST=" + list}}
	d.Lander = &Lander{Book: &Book{Root: t.TempDir(), Scope: ledger.Scope{List: "tasks.md", Branch: "main"}}}
	d.sh(`git init -q -b main; git config user.name User; git config user.email user@example.com; printf %s "$LIST" >tasks.md; git add .; git commit -qm start`)
	d.Book.Repo = must(repo.Open(d.Book.Root, d.env))
	d.Ledger = must(ledger.Open(d.Book.Repo.StateDir()))
	t.Cleanup(func() { d.Book.Repo.Close(); d.Ledger.Close() })
	return d
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (d *desk) sh(script string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = d.Book.Root, d.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// expect requires a script to print a text.
func (d *desk) expect(script, want string) {
	d.t.Helper()
	if got := d.sh(script); strings.TrimSpace(got) != strings.TrimSpace(want) {
		d.t.Errorf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

func (d *desk) tip() repo.Commit { return must(d.Book.Repo.Tip(d.Book.Branch)) }

func (d *desk) tick(at int) Tick {
	return Tick{Task: must(d.Book.Read()).Tasks[at], Mark: &tasklist.Mark{Done: true}}
}

func (d *desk) with(tree, file, content string) string {
	return must(d.Book.Repo.Edit(tree, map[string]repo.Entry{file: {Mode: repo.File, ID: must(d.Book.Repo.WriteBlob([]byte(content)))}}))
}

// proven returns a delivery of the task at a position, whose work adds a file to a tree.
func (d *desk) proven(at int, onto string) Delivery {
	tick := d.tick(at)
	record := &ledger.Record{Key: tick.Task.Key, ID: tick.Task.ID, Title: tick.Task.Title, Base: d.tip(), Ref: "refs/bridle/" + tick.Task.ID + "/landing"}
	record.State = pipeline.State{Pipeline: pipeline.Solo, Attempt: 1, Work: d.with(onto, "work-"+tick.Task.ID, "done\n")}
	tree, _, err := d.Book.Compose(record.State.Work, tick)
	record.State.Proof = &evidence.Proof{Tree: must(tree, err), Changed: true}
	return Delivery{Tick: tick, Record: record, Receipt: NewReceipt(d.Book.List, record, nil), Mask: func(s string) string { return s }}
}

// stack returns both tasks, proven as one batch.
func (d *desk) stack() []Delivery {
	first := d.proven(0, d.tip().Tree)
	second := d.proven(1, first.Record.State.Proof.Tree)
	first.Record.State.Proof.Batch = &evidence.Batch{Tree: second.Record.State.Proof.Tree, Tasks: []string{"1", "2"}}
	first.Receipt = NewReceipt(d.Book.List, first.Record, nil)
	return []Delivery{first, second}
}

func landed(seen pipeline.Observation) bool {
	halted, ok := seen.(pipeline.Halted)
	return ok && halted.Cause == pipeline.Landed
}

func moved(seen pipeline.Observation) bool {
	_, ok := seen.(pipeline.Moved)
	return ok
}
