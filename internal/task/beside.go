package task

import (
	"path"
	"slices"
	"strings"
)

// Startable returns what may start now beside the running tasks: at most so many groups, each of at most size
// tasks for one agent call. With nothing running, the first task is the first of [Schedule].
//
// A task waits for its dependencies and for earlier phases, and stories go one at a time. In a list with [P] marks,
// a task without one has the repository to itself. Tasks that name the same file go in the list's order.
func Startable(items []Item, most, size int) (groups [][]int) {
	order, g := Schedule(items).Order, newGraph(items)
	ahead := &crowd{graph: g, files: map[string][]string{}, marked: slices.ContainsFunc(items, func(item Item) bool { return item.Parallel })}
	for i, item := range items {
		if item.Running {
			ahead.add(i)
		}
	}
	order = slices.DeleteFunc(order, func(i int) bool { return items[i].Running })
	for len(order) > 0 && len(groups) < most && !ahead.closed {
		group := order[:1:1]
		if first := order[0]; g.holder(first) == "" && ahead.admits(first) {
			for len(group) < min(size, len(order)) && g.joins(group, order[len(group)]) && ahead.admits(order[len(group)]) {
				group = order[: len(group)+1 : len(group)+1]
			}
			groups = append(groups, group)
		}
		for _, i := range group {
			ahead.add(i)
		}
		order = order[len(group):]
	}
	return groups
}

// joins reports whether a task can be done in one call after those of a group.
func (g *graph) joins(group []int, i int) bool {
	first, item := group[0], g.items[i]
	return item.Party != "" && item.Party == g.items[first].Party && g.phase[i] == g.phase[first] &&
		!slices.ContainsFunc(item.DependsOn, func(id string) bool {
			dep, known := g.index[id]
			return !known || !g.cleared[dep] && !slices.Contains(group, dep)
		})
}

// A crowd is the tasks that run, or have to start before the one in question.
type crowd struct {
	*graph
	// marked is set for a list that says which of its tasks can run side by side.
	marked bool
	size   int
	// closed is set once one of them has to run alone.
	closed  bool
	stories []int
	// files holds the paths that they name, by base name.
	files map[string][]string
}

// alone leaves out issues, which come from a file with no marks.
func (c *crowd) alone(i int) bool { return c.marked && !c.items[i].Parallel && !c.items[i].Issue }

func (c *crowd) add(i int) {
	c.size, c.closed = c.size+1, c.closed || c.alone(i)
	if phase := c.phase[i]; c.phases[phase].Story && !slices.Contains(c.stories, phase) {
		c.stories = append(c.stories, phase)
	}
	for _, file := range c.items[i].Files() {
		if name := path.Base(file); !slices.Contains(c.files[name], file) {
			c.files[name] = append(c.files[name], file)
		}
	}
}

func (c *crowd) admits(i int) bool {
	if c.size == 0 {
		return true
	}
	otherStory := c.phases[c.phase[i]].Story && slices.ContainsFunc(c.stories, func(phase int) bool { return phase != c.phase[i] })
	return !c.alone(i) && !otherStory && !slices.ContainsFunc(c.items[i].Files(), func(file string) bool {
		return slices.ContainsFunc(c.files[path.Base(file)], func(other string) bool { return sameFile(file, other) })
	})
}

// sameFile reports whether two paths may name one file: a task need not spell out the folders above it.
func sameFile(a, b string) bool {
	return strings.HasSuffix("/"+a, "/"+b) || strings.HasSuffix("/"+b, "/"+a)
}

const (
	// extensions tell a file from a dotted name in code. A path with a slash may have any.
	extensions = " c cc cfg cjs conf cpp cs css csv dart env ex exs go gradle graphql h hpp html ini java js json jsx kt lock lua md mjs mod" +
		" php prisma properties proto py rb rs rst scala scss sh sql svelte svg swift tf toml ts tsx txt vue xml yaml yml zig "
	bareFiles = " Makefile Dockerfile Gemfile Rakefile Justfile README .gitignore "
	products  = " node.js next.js nuxt.js vue.js react.js express.js nest.js three.js chart.js d3.js "
)

// Files returns the files that the task's title and description name, and its test file.
func (t *Task) Files() (files []string) {
	separates := func(r rune) bool { return r <= ' ' || strings.ContainsRune("`'\"(),;<>*|", r) }
	for word := range strings.FieldsFuncSeq(t.Title+" "+t.Description, separates) {
		word, _, _ = strings.Cut(word, ":") // a line number, or all of a URL but its scheme
		if word = strings.TrimRight(word, ".!?"); namesFile(word) && !slices.Contains(files, path.Clean(word)) {
			files = append(files, path.Clean(word))
		}
	}
	if t.TestFile != "" && !slices.Contains(files, t.TestFile) {
		files = append(files, t.TestFile)
	}
	return files
}

func namesFile(word string) bool {
	among := func(words, word string) bool { return strings.Contains(words, " "+word+" ") }
	extension := strings.TrimPrefix(path.Ext(word), ".")
	switch {
	case word == "" || among(bareFiles, path.Base(word)):
		return word != ""
	case extension == "" || extension[0] < 'a' || extension[0] > 'z':
		return false
	}
	return strings.Contains(word, "/") || among(extensions, extension) && !among(products, strings.ToLower(word))
}

// Split returns the sizes of the groups, in order, that a group which failed is tried in next. Each task that is known
// to have failed goes alone. If none is known, the group is halved. Every new group is smaller than the old one.
func Split(failed []bool) (sizes []int) {
	if !slices.Contains(failed, true) {
		return []int{len(failed) / 2, len(failed) - len(failed)/2}
	}
	for i, alone := range failed {
		if alone || i == 0 || failed[i-1] {
			sizes = append(sizes, 0)
		}
		sizes[len(sizes)-1]++
	}
	return sizes
}
