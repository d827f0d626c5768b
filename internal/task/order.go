package task

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// An Item is a task as the scheduler sees it.
type Item struct {
	*Task
	// Ready is set if the task may be started once nothing holds it.
	Ready bool
	// Cleared is set if the tasks that depend on this one may go on.
	Cleared bool
	// Begun is set if work on the task is under way.
	Begun bool
	// Running is set while a worker has the task.
	Running bool
	// Party is the same, and not empty, for tasks that may share one call of an agent.
	Party string
}

// A Plan says in which order open tasks would run, and why the others cannot.
type Plan struct {
	// Order indexes the items that can run, assuming that each one succeeds.
	Order []int
	// After has, for each item, what must finish before it starts; it is empty if nothing must.
	After []string
}

// Schedule orders tasks by dependencies and phases, then priority, then file order.
// Issues go round the list: critical ones first, high ones after a task that is begun, and the rest last.
// A task that is neither ready nor cleared holds its dependants, and nothing else.
func Schedule(items []Item) Plan {
	g := newGraph(items)
	plan := Plan{After: make([]string, len(items))}
	var open []int
	// A task in no phase sorts with the phase before it in the file, though no phase holds it.
	follows, last := make([]int, len(items)), 0
	for i, item := range items {
		last = cmp.Or(item.Phase.Number, last)
		follows[i] = last
		if item.Ready {
			open = append(open, i)
			plan.After[i] = g.holder(i)
		}
	}
	overtaken := slices.ContainsFunc(open, func(i int) bool { return laneOf(items[i], false) == highLane })
	slices.SortStableFunc(open, func(a, b int) int {
		return cmp.Or(cmp.Compare(laneOf(items[a], overtaken), laneOf(items[b], overtaken)),
			cmp.Compare(cmp.Or(g.phase[a], follows[a]), cmp.Or(g.phase[b], follows[b])), cmp.Compare(rank(items[a].Priority), rank(items[b].Priority)))
	})
	for len(open) > 0 {
		at := slices.IndexFunc(open, func(i int) bool { return g.holder(i) == "" })
		if at < 0 {
			break
		}
		next := open[at]
		plan.Order = append(plan.Order, next)
		g.clear(next)
		copy(open[1:at+1], open[:at])
		open = open[1:]
	}
	return plan
}

// A lane is a task's place among issues and the list's own tasks.
type lane int

const (
	criticalLane lane = iota
	begunLane
	highLane
	listLane
	lastLane
)

// laneOf lets a begun task leave the list's order only where a high issue would overtake it.
func laneOf(item Item, overtaken bool) lane {
	switch {
	case item.Issue && rank(item.Priority) <= Critical:
		return criticalLane
	case item.Begun && overtaken:
		return begunLane
	case item.Urgent():
		return highLane
	case item.Issue:
		return lastLane
	}
	return listLane
}

func rank(priority *int) int {
	if priority == nil {
		return math.MaxInt
	}
	return *priority
}

type graph struct {
	items   []Item
	index   map[string]int
	cleared []bool
	// phase is the task's own, or that of the earliest task that depends on it, so that a
	// dependency on a later phase cannot deadlock.
	phase []int
	// phases is indexed by phase number; left counts each one's tasks that are not cleared.
	phases []Phase
	left   []int
}

func newGraph(items []Item) *graph {
	g := &graph{items: items, index: indexByID(items), cleared: make([]bool, len(items)), phase: make([]int, len(items))}
	for i, item := range items {
		g.cleared[i], g.phase[i] = item.Cleared, item.Phase.Number
		for len(g.phases) <= item.Phase.Number {
			g.phases = append(g.phases, Phase{})
		}
		g.phases[item.Phase.Number] = item.Phase
	}
	due := make([]int, len(items))
	for i := range items {
		g.pullForward(i, g.phase[i], due)
	}
	g.left = make([]int, len(g.phases))
	for i := range items {
		if !g.cleared[i] {
			g.left[g.phase[i]]++
		}
	}
	return g
}

func indexByID(items []Item) map[string]int {
	index := make(map[string]int, len(items))
	for i, item := range slices.Backward(items) {
		index[item.ID] = i
	}
	return index
}

// pullForward brings all that a task needs into a phase, also by way of tasks that are in none.
// due has the earliest phase that is known to need each task.
func (g *graph) pullForward(i, phase int, due []int) {
	if g.cleared[i] || phase == 0 {
		return
	}
	for _, id := range g.items[i].DependsOn {
		if dep, ok := g.index[id]; ok && (due[dep] == 0 || due[dep] > phase) {
			due[dep], g.phase[dep] = phase, min(g.phase[dep], phase)
			g.pullForward(dep, phase, due)
		}
	}
}

func (g *graph) clear(i int) {
	if !g.cleared[i] {
		g.cleared[i] = true
		g.left[g.phase[i]]--
	}
}

func (g *graph) holder(i int) string {
	for _, id := range g.items[i].DependsOn {
		if dep, ok := g.index[id]; !ok {
			return "task " + id + ", which is not in the list"
		} else if !g.cleared[dep] {
			return "task " + id
		}
	}
	own := g.phases[g.phase[i]]
	for earlier := 1; earlier < own.Number; earlier++ {
		if bothStories := own.Story && g.phases[earlier].Story; g.left[earlier] > 0 && !bothStories {
			return g.phases[earlier].Name
		}
	}
	return ""
}

// A DependencyError is a dependency that can never be met.
type DependencyError struct {
	Task    *Task
	Problem string
}

func (e *DependencyError) Error() string { return "task " + e.Task.ID + " " + e.Problem }

// maxDependencyErrors bounds what is reported of a list whose every dependency is wrong.
const maxDependencyErrors = 20

// CheckDependencies reports the unknown ids and cycles among the tasks that are not cleared.
func CheckDependencies(items []Item) (problems []*DependencyError) {
	index := indexByID(items)
	visited, onPath := make([]bool, len(items)), make([]bool, len(items))
	var path []string
	var visit func(i int)
	visit = func(i int) {
		item := items[i]
		if onPath[i] && len(problems) < maxDependencyErrors {
			cycle := strings.Join(path[slices.Index(path, item.ID):], " → ")
			problems = append(problems, &DependencyError{item.Task, "depends on itself: " + cycle + " → " + item.ID})
		}
		if visited[i] || item.Cleared {
			return
		}
		visited[i], onPath[i], path = true, true, append(path, item.ID)
		for _, id := range item.DependsOn {
			if dep, ok := index[id]; ok {
				visit(dep)
			} else if len(problems) < maxDependencyErrors {
				problems = append(problems, &DependencyError{item.Task, fmt.Sprintf("depends on %q, which is not in the list", id)})
			}
		}
		onPath[i], path = false, path[:len(path)-1]
	}
	for i := range items {
		visit(i)
	}
	return problems
}
