package task

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// items reads tasks such as "b needs=a phase=2 p=1 failed", separated by semicolons.
func items(spec string) []Item {
	var all []Item
	for one := range strings.SplitSeq(spec, ";") {
		words := strings.Fields(one)
		item := Item{Task: &Task{ID: words[0]}, Ready: true}
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			n, _ := strconv.Atoi(value)
			switch key {
			case "needs":
				item.DependsOn = strings.Split(value, ",")
			case "p":
				item.Priority = &n
			case "phase", "story":
				item.Phase = Phase{Number: n, Name: key + " " + value, Story: key == "story"}
			case "done", "failed":
				item.Ready, item.Cleared = false, key == "done"
			case "issue":
				item.Issue = true
			case "P":
				item.Parallel = true
			case "running":
				item.Running = true
			case "names":
				item.Title = "Edit " + value
			case "party":
				item.Party = value
			case "begun":
				item.Begun = true
			default:
				panic(word)
			}
		}
		all = append(all, item)
	}
	return all
}

func TestSchedule(t *testing.T) {
	for _, c := range []struct{ name, tasks, order, after string }{
		{"file order", "a; b; c", "a b c", "||"},
		{"priority, and none last", "a; b p=2; c p=1; d p=2", "c b d a", "|||"},
		{"dependency before priority", "a p=0 needs=b; b p=3; c p=1", "c b a", "task b||"},
		{"phase before priority", "a phase=1 p=3; b phase=2 p=0", "a b", "|phase 1"},
		{"done clears", "a done phase=1; b phase=2 needs=a", "b", "|"},
		{"failure holds only dependants", "a failed; b needs=a; c needs=b; d", "d", "|task a|task b|"},
		{"failure holds later phases", "a failed phase=1; b phase=1; c phase=2", "b", "||phase 1"},
		{"stories hold no story", "a failed story=1; b story=2; c phase=3", "b", "||story 1"},
		{"dependency on a later phase", "a phase=1 needs=c; b phase=2; c phase=2", "c a b", "task c|phase 1|"},
		{"the same by way of a task in no phase", "a phase=1 needs=c; b phase=2; c needs=b", "b c a", "task c||task b"},
		{"unknown id", "a needs=x; b", "b", "task x, which is not in the list|"},
		{"cycle", "a needs=b; b needs=a; c", "c", "task b|task a|"},
		{"issues", "a p=0; low issue p=3; high issue p=1; none issue; now issue p=0", "now high a low none", "||||"},
		{"high issue after the begun task", "a; b begun; high issue p=1; now issue p=0", "now b high a", "|||"},
		{"begun task keeps its place", "a; b begun; low issue p=3", "a b low", "||"},
		{"phases hold no issue", "a failed phase=1; b phase=2; low issue p=3", "low", "|phase 1|"},
	} {
		all := items(c.tasks)
		plan := Schedule(all)
		var order []string
		for _, i := range plan.Order {
			order = append(order, all[i].ID)
		}
		if diff := cmp.Diff([]string{c.order, c.after}, []string{strings.Join(order, " "), strings.Join(plan.After, "|")}); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}

func TestCheckDependencies(t *testing.T) {
	for tasks, want := range map[string]string{
		"a needs=b,c; b needs=d; c needs=d; d": "[]",
		"a done needs=x,b; b needs=a":          "[]",
		"a needs=a":                            "[task a depends on itself: a → a]",
		"a needs=b; b needs=c; c needs=b":      "[task b depends on itself: b → c → b]",
		"a needs=x; b needs=b":                 `[task a depends on "x", which is not in the list task b depends on itself: b → b]`,
	} {
		if got := fmt.Sprint(CheckDependencies(items(tasks))); got != want {
			t.Errorf("%s: got %s, want %s", tasks, got, want)
		}
	}
}

func drawItems(t *rapid.T) []Item {
	all := make([]Item, rapid.IntRange(1, 8).Draw(t, "count"))
	for i := range all {
		phase := rapid.IntRange(0, 3).Draw(t, "phase")
		item := Item{Task: &Task{ID: strconv.Itoa(i), Priority: rapid.Ptr(rapid.IntRange(0, 3), true).Draw(t, "priority")}}
		item.Phase, item.Issue = Phase{Number: phase, Name: "phase", Story: phase > 1}, phase == 0 && rapid.Bool().Draw(t, "issue")
		state := rapid.SampledFrom([]Status{Pending, Pending, Pending, Done, Failed}).Draw(t, "status")
		item.Ready, item.Cleared = state == Pending, state == Done
		for _, dep := range rapid.SliceOfN(rapid.IntRange(0, 4*len(all)), 0, 3).Draw(t, "needs") {
			if dep <= len(all) {
				item.DependsOn = append(item.DependsOn, strconv.Itoa(dep))
			}
		}
		all[i] = item
	}
	return all
}

func TestNoTaskRunsBeforeWhatItNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := drawItems(t)
		plan := Schedule(all)
		for at, i := range plan.Order {
			if !all[i].Ready || slices.Contains(plan.Order[:at], i) {
				t.Fatalf("task %d is in the order %v", i, plan.Order)
			}
			for _, id := range all[i].DependsOn {
				if dep, _ := strconv.Atoi(id); dep >= len(all) || !all[dep].Cleared && !slices.Contains(plan.Order[:at], dep) {
					t.Fatalf("task %d runs before %s in %v", i, id, plan.Order)
				}
			}
		}
		for i, item := range all {
			if item.Ready && !slices.Contains(plan.Order, i) && plan.After[i] == "" {
				t.Fatalf("task %d is held, and nothing says why", i)
			}
		}
	})
}

func TestOnlyAFailureOrAReportedDependencyLeavesWorkUndone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all, open := drawItems(t), 0
		for i := range all {
			if all[i].Ready = !all[i].Cleared; all[i].Ready {
				open++
			}
		}
		order, problems := Schedule(all).Order, CheckDependencies(all)
		if (len(order) == open) != (len(problems) == 0) {
			t.Fatalf("order %v of %d open tasks, with problems %v", order, open, problems)
		}
	})
}
