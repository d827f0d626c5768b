package tasklist

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bridle/internal/fault"
	"bridle/internal/task"
)

// A memory is files by path.
type memory map[string]string

func (m memory) ReadFile(file string) ([]byte, error) {
	if content, ok := m[file]; ok {
		return []byte(content), nil
	}
	return nil, fs.ErrNotExist
}

func (m memory) Names(dir string) (names []string, isDir bool) {
	tree := fstest.MapFS{}
	for file := range m {
		tree[file] = &fstest.MapFile{}
	}
	entries, err := tree.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err == nil
}

// outcome is each task's id, status, title and dependencies, or else the error.
func (m memory) outcome(dir string) string {
	list, err := new(Loader).Load(m, dir)
	if err != nil {
		return err.Error()
	}
	var tasks []string
	for _, t := range list.Tasks {
		tasks = append(tasks, strings.Join(append([]string{t.ID, string(t.Status), t.Title}, t.DependsOn...), " "))
	}
	return strings.Join(tasks, "; ")
}

func TestFindPackages(t *testing.T) {
	files := memory{}
	for _, file := range []string{"b/spec.md", "a/issues/1.md", "todo/c/task-status.yaml", "archived/e/spec.md", "done/d/spec.md",
		"notes/x.md", ".git/spec.md", "a/reports/spec.md", "kit/spec.md", "kit/tasks.md"} {
		files["s/"+file] = ""
	}
	for dir, want := range map[string]string{"s": "s/a s/b s/todo/c s/done/d s/archived/e", "s/a": "s/a", "s/b": "s/b", "s/todo": "s/todo/c", "s/notes": "", "gone": ""} {
		if got := strings.Join(FindPackages(files, dir), " "); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
	}
}

func TestReadingAPackage(t *testing.T) {
	const one, status = "p/issues/001-one.md", "p/" + StatusFile
	for _, c := range []struct {
		files memory
		want  string
	}{
		{memory{one: "# T001 — One\n\n**Depends on:** T2\n", "p/issues/2.md": "# T002: Two\n\nDepends on: None\n", "p/issues/README.md": "x"}, "T001 pending One T002; T002 pending Two"},
		{memory{"p/issues/10-ten.md": "# Ten\n## Blocked by\n\n- 9\n", "p/issues/9-the-ninth.md": "## Context\nStatus: done\n"}, "9 done the ninth; 10 pending Ten 9"},
		{memory{one: "# 3D view\n\n- [x] A box is a criterion\n```\nDepends on: T7\n```\n"}, "001 pending 3D view"},
		{memory{one: "# T001 — One\nDepends on: T009\n"}, "T001 pending One T009"},
		{memory{one: "# T1 — A\n", "p/issues/2.md": "\n# T1 — B\n"}, `p/issues/2.md:2: id "T1" is already used in ` + one + "; give each task an id of its own"},
		{memory{"p/spec.md": "# The spec\n"}, "spec pending The spec"},
		{memory{one: "", status: "audit:\n  status: failed\nStatus: 'DONE' # yes\nsummary: a: b\n"}, "001 done one"},
		{memory{one: "", status: "package:\n  status: obsolete\n"}, "001 skipped one"},
		{memory{one: "", status: "status: blocked\n"}, "001 blocked one"},
		{memory{one: "", status: "status: blocked\ntask_status:\n  '001':\n    status: blocked\n"}, "001 pending one"},
		{memory{one: "", status: "status: someday\n"}, "001 pending one"},
		{memory{one: "", "p/issues/2-new.md": "", status: "status: done\ntask_status:\n  '001': done\n"}, "001 done one; 2 pending new"},
	} {
		for _, way := range savings {
			saved := memory{}
			for file, content := range c.files {
				saved[file] = way.save(content)
			}
			if got := saved.outcome("p"); got != c.want {
				t.Errorf("%q as %s:\n got %s\nwant %s", c.files, way.name, got, c.want)
			}
		}
	}
}

func mustPackage(t rapid.TB, files memory) *Package {
	t.Helper()
	p, err := readPackage(files, "p")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWritingAPackageKeepsTheUsersText(t *testing.T) {
	files := memory{"p/issues/1.md": "# T001 — A | B\n", "p/issues/2.md": "# T002 — Done\n"}
	changes := map[string]Standing{"T001": {Status: task.Done, Commit: "abc"}, "T002": {Status: task.Failed, Reason: "no \"key\"\n# here"}}
	const status = "# mine\nstatus: pending # why\nrelated_commits:\n- old\nstarted_at: ~\nresult: \"\"\n"
	const wantStatus = `# mine
status: failed # why
related_commits: ["old", "abc"]
started_at: "2026-03-02T12:00:00Z"
result: ""
reason: "T002: no \"key\" # here"
task_status:
  T001: {status: done, commit: "abc"}
  T002: {status: failed, reason: "no \"key\" # here"}
`
	const index = "Mine\n\n| [T001](issues/1.md) | A | **Todo** |\n| T002 | Done | pending |\n"
	const wantIndex = "Mine\n\n| [T001](issues/1.md) | A | **Done** |\n| T002 | Done | failed |\n\n" + indexBegin + `

Status: failed

| Task | Title | Status | Commit | Reason |
|---|---|---|---|---|
| T001 | A \| B | done | abc |  |
| T002 | Done | failed |  | no "key" # here |

` + indexEnd + "\n"
	for _, way := range slices.DeleteFunc(slices.Clone(savings), func(s saving) bool { return s.name == "no final newline" }) {
		gotStatus, gotIndex := []byte(way.save(status)), []byte(way.save(index))
		for range 2 {
			var statusErr, indexErr error
			files["p/"+StatusFile] = string(gotStatus)
			p := mustPackage(t, files)
			gotStatus, statusErr = p.WriteStatus(gotStatus, changes, noon)
			gotIndex, indexErr = p.WriteIndex(gotIndex, changes)
			if diff := cmp.Diff([]string{way.save(wantStatus), way.save(wantIndex)}, []string{string(gotStatus), string(gotIndex)}); diff != "" || statusErr != nil || indexErr != nil {
				t.Fatalf("%s: %v, %v\n%s", way.name, statusErr, indexErr, diff)
			}
		}
	}
}

func TestWhatIsRecordedReadsBack(t *testing.T) {
	seed(t)
	statuses := []task.Status{task.Pending, task.Done, task.Done, task.Failed, task.Blocked, task.Waiting, task.Skipped}
	rapid.Check(t, func(t *rapid.T) {
		files := memory{"p/issues/1.md": "# T1 — a", "p/issues/002.md": "", "p/issues/a: #b.md": ""}
		want := []task.Status{task.Pending, task.Pending, task.Pending}
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			p, i := mustPackage(t, files), rapid.IntRange(0, 2).Draw(t, "task")
			standing := Standing{Status: rapid.SampledFrom(statuses).Draw(t, "status"), Reason: rapid.String().Draw(t, "reason")}
			data, err := p.WriteStatus([]byte(files["p/"+StatusFile]), map[string]Standing{p.Tasks[i].Key: standing}, noon)
			if err != nil {
				t.Fatal(err)
			}
			// Only done is the file's word. The rest is the ledger's, and must stay open to a retry.
			if files["p/"+StatusFile], want[i] = string(data), task.Pending; standing.Status == task.Done {
				want[i] = task.Done
			}
			for j, got := range mustPackage(t, files).Tasks {
				if got.Status != want[j] {
					t.Fatalf("%s is %s, want %s, in\n%s", got.ID, got.Status, want[j], data)
				}
			}
			if strings.HasPrefix(string(data), "status: done\n") != !slices.Contains(want, task.Pending) {
				t.Fatalf("tasks are %v in\n%s", want, data)
			}
		}
	})
}

func FuzzPackage(f *testing.F) {
	f.Add("# T001 — a\nDepends on: T2\n", "status: pending\nrelated_commits: []\ntask_status:\n  T001: {status: failed}", "- [ ] T001\n| T001 | todo |\n"+indexBegin+indexEnd)
	f.Add("", " status:\n  - x\n reason: |\n  a\n", "")
	f.Fuzz(func(t *testing.T, sheet, status, index string) {
		files := memory{"p/issues/1.md": sheet, path.Join("p", StatusFile): status}
		refused := func(err error) bool {
			if err != nil && fault.KindOf(err) != fault.BadInput {
				t.Fatal(err)
			}
			return err != nil
		}
		p, err := readPackage(files, "p")
		if refused(err) {
			return
		}
		done := map[string]Standing{p.Tasks[0].Key: {Status: task.Done}}
		_, err = p.WriteIndex([]byte(index), done)
		refused(err)
		data, err := p.WriteStatus([]byte(status), done, noon)
		if files["p/"+StatusFile] = string(data); !refused(err) && mustPackage(t, files).Tasks[0].Status != task.Done {
			t.Fatalf("%q does not read as done", data)
		}
	})
}
