package task

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestStartable(t *testing.T) {
	for _, c := range []struct{ name, tasks, want string }{
		{"a list that states nothing is independent", "a; b running; c; d; e; f", "a c d e"},
		{"dependencies", "a running; b needs=a; c; d needs=c", "c"},
		{"phases", "a phase=1 running; b phase=1; c phase=2", "b"},
		{"stories go one at a time", "a story=1 running; b story=2", ""},
		{"a failed story holds no other", "a story=1 failed; b story=2; c story=2", "b c"},
		{"an unmarked task runs alone", "a; b P; c P", "a"},
		{"marked tasks run up to the next unmarked one", "a done; b P; c P; d; e P", "b c"},
		{"marks count when their tasks are done", "a P done; b running; c", ""},
		{"issues carry no marks", "a P running; b issue", "b"},
		{"the same file", "a names=src/x.go running; b names=x.go; c names=lib/y.go; d names=src/y.go", "c d"},
		{"the same file keeps the order", "a running; b needs=a names=x.go; c names=x.go", ""},
		{"a party shares a call", "a party=1; b party=1 needs=a; c party=1; d party=1; e", "a+b+c d e"},
		{"a call stays in its phase", "a phase=1 party=1; b phase=2 party=1", "a"},
		{"a call may hold unmarked tasks", "a party=1 P; b party=1; c P", "a+b"},
		{"a call waits for what runs", "x running; a party=1; b party=1 needs=x", "a"},
	} {
		all := items(c.tasks)
		var got []string
		for _, group := range Startable(all, 4, 3) {
			var ids []string
			for _, i := range group {
				ids = append(ids, all[i].ID)
			}
			got = append(got, strings.Join(ids, "+"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: starts %q, want %q", c.name, got, c.want)
		}
	}
}

func drawList(t *rapid.T) []Item {
	all, marked, phase := make([]Item, rapid.IntRange(1, 14).Draw(t, "tasks")), rapid.Bool().Draw(t, "marked"), rapid.IntRange(0, 1).Draw(t, "phases")
	for i := range all {
		if phase > 0 && rapid.IntRange(0, 3).Draw(t, "new phase") == 0 {
			phase++
		}
		one := &Task{ID: strconv.Itoa(i), Parallel: marked && rapid.Bool().Draw(t, "P"), Phase: Phase{Number: phase, Name: "phase"}}
		one.Title = rapid.SampledFrom([]string{"Work", "Work", "Edit a.go", "Edit b.go"}).Draw(t, "title")
		if i > 0 && rapid.IntRange(0, 2).Draw(t, "depends") == 0 {
			one.DependsOn = []string{strconv.Itoa(rapid.IntRange(0, i-1).Draw(t, "on"))}
		}
		all[i] = Item{Task: one, Ready: true, Party: rapid.SampledFrom([]string{"", "1", "1"}).Draw(t, "party")}
	}
	return all
}

// Whatever the order in which workers finish, every task runs once, and after all that it has to follow.
func TestWorkersKeepTheListsRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all, workers, size := drawList(t), rapid.IntRange(1, 5).Draw(t, "workers"), rapid.IntRange(1, 4).Draw(t, "size")
		marked, serial := slices.ContainsFunc(all, func(item Item) bool { return item.Parallel }), Schedule(all).Order
		var running [][]int
		var started []int
		for {
			for _, group := range Startable(all, workers-len(running), size) {
				running, started = append(running, group), append(started, group...)
				for _, i := range group {
					all[i].Running = true
					for k, earlier := range all[:i] {
						follows := slices.Contains(all[i].DependsOn, earlier.ID) || earlier.Phase.Number < all[i].Phase.Number ||
							marked && (!earlier.Parallel || !all[i].Parallel) || earlier.Title == all[i].Title && earlier.Title != "Work"
						if follows && !earlier.Cleared && !slices.Contains(group, k) {
							t.Fatalf("task %d started before %d was done", i, k)
						}
					}
				}
				if len(group) > size || len(running) > workers {
					t.Fatalf("running %v", running)
				}
			}
			if len(running) == 0 {
				break
			}
			at := rapid.IntRange(0, len(running)-1).Draw(t, "finishes")
			for _, i := range running[at] {
				all[i].Running, all[i].Ready, all[i].Cleared = false, false, true
			}
			running = slices.Delete(running, at, at+1)
		}
		if workers > 1 {
			slices.Sort(started)
		}
		if !slices.Equal(started, serial) {
			t.Fatalf("started %v, want %v", started, serial)
		}
	})
}

func TestFiles(t *testing.T) {
	for title, want := range map[string][]string{
		"Create the User model in src/models/user.py.":                     {"src/models/user.py"},
		"Edit `./a.go:12`, (b.ts) and a.go; then the Makefile":             {"a.go", "b.ts", "Makefile"},
		"Add app/[id]/page.tsx and docs/intro.adoc":                        {"app/[id]/page.tsx", "docs/intro.adoc"},
		"Use Node.js 20.1, e.g. with json.Marshal or os.path, and/or v1/2": nil,
		"See https://example.com/guide.html for src/ and GET /users":       nil,
	} {
		if diff := cmp.Diff(want, (&Task{Title: title}).Files()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", title, diff)
		}
	}
}

func TestSplitEndsWithEveryFailureAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		failed := rapid.SliceOfN(rapid.Bool(), 2, 12).Draw(t, "failed")
		rest := failed
		for _, size := range Split(failed) {
			if size < 1 || size >= len(failed) || size > 1 && slices.Contains(rest[:size], true) {
				t.Fatalf("sizes %v", Split(failed))
			}
			rest = rest[size:]
		}
		if len(rest) > 0 {
			t.Fatalf("sizes %v leave tasks out", Split(failed))
		}
	})
}
