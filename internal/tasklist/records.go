package tasklist

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

// containers are the folded keys under which JSON and YAML lists keep their tasks. The first one present counts.
var containers = []struct {
	key    string
	format Format
}{
	{"features", FeatureList},
	{"tests", FeatureList},
	{"userstories", PRD},
	{"stories", PRD},
	{"tasks", JSON},
	{"issues", Issues},
}

// A recordList is a JSON or YAML list: a record for each task, inside an optional wrapper.
type recordList struct {
	*document
	writer  writer
	wrapper *node
	// container is the array or map of records.
	container *node
	records   []record
}

// A record is the object that describes one task.
type record struct {
	*node
	// key is the record's key, where the tasks are a map.
	key  string
	line int
}

func readRecords(d *document, root *node, w writer) error {
	l := &recordList{document: d, writer: w}
	tasks, err := l.locate(root)
	if err != nil {
		return err
	}
	d.records, l.container = l, tasks
	for _, item := range tasks.items {
		l.records = append(l.records, record{node: item, line: item.line})
	}
	for _, m := range tasks.members {
		if !strings.HasPrefix(m.name, "_") {
			l.records = append(l.records, record{m.value, m.name, m.line})
		}
	}
	l.readWrapper()
	if err := l.readTasks(); err != nil {
		return err
	}
	l.readPhases()
	identify(d.Tasks)
	return nil
}

// locate finds the array or map of tasks, and sets the wrapper and the format.
func (l *recordList) locate(root *node) (*node, error) {
	l.Format = formatByName(l.src.name(), FeatureList)
	switch {
	case root == nil || root.kind == null || root.kind == object && len(root.members) == 0:
		return &node{}, nil
	case root.kind == array:
		return root, nil
	}
	if tasks, err := l.unwrap(root); tasks != nil || err != nil {
		return tasks, err
	}
	if root.member("id") != nil && root.member("checks") != nil {
		l.Format = JSON
		return &node{items: []*node{root}}, nil
	}
	for _, m := range root.members {
		if strings.HasPrefix(m.name, "_") {
			continue
		}
		if tasks, _ := l.unwrap(m.value); tasks != nil {
			l.src.notes.add(m.line, "the tasks are read from inside "+quoted(m.name))
			return tasks, nil
		}
	}
	return nil, l.src.fault(max(root.line, 1), "no list of tasks here").
		Try("make the file an array of tasks, or put one under features, userStories or tasks")
}

// unwrap returns the tasks directly under wrapper, or nil if it has no key for them.
func (l *recordList) unwrap(wrapper *node) (*node, error) {
	var chosen, misfit *member
	for _, c := range containers {
		switch m := wrapper.member(c.key); {
		case m == nil:
		case !holdsRecords(m.value):
			misfit = cmp.Or(misfit, m)
		case chosen != nil:
			l.src.notes.add(m.line, quoted(m.name)+" is not read: the tasks are those under "+quoted(chosen.name))
		default:
			chosen, l.Format = m, c.format
		}
	}
	if chosen = cmp.Or(chosen, misfit); chosen == nil {
		return nil, nil
	}
	if v := chosen.value; v.kind != null && !v.isContainer() {
		return nil, l.src.fault(chosen.line, "%s is not a list", quoted(chosen.name)).Try("make it an array of tasks")
	}
	if l.Format == JSON {
		l.Format = formatByName(l.src.name(), JSON)
	}
	l.wrapper = wrapper
	return chosen.value, nil
}

// holdsRecords tells a list of tasks from, say, a list of feature names or a test command beside it.
func holdsRecords(n *node) bool {
	if n.kind == array {
		return len(n.items) == 0 || n.items[0].kind == object
	}
	return slices.ContainsFunc(n.members, func(m member) bool { return m.value.kind == object })
}

func formatByName(name string, otherwise Format) Format {
	switch {
	case strings.Contains(name, "prd"):
		return PRD
	case strings.HasPrefix(name, "feature"):
		return FeatureList
	case strings.HasPrefix(name, "issues"):
		return Issues
	}
	return otherwise
}

func (l *recordList) readWrapper() {
	name := cmp.Or(l.wrapper.first("project", "projectname", "name", "title"), l.wrapper.get("project").first("name"))
	about := cmp.Or(l.wrapper.first("description"), l.wrapper.get("project").first("description"))
	if name != "" && about != "" {
		name += ": "
	}
	l.Context = text.Line(name+about, maxContext)
	l.Spec = l.wrapper.first("specification")
}

func (l *recordList) readTasks() error {
	lines := make(map[string]int, len(l.records))
	l.Tasks = slices.Grow(l.Tasks, len(l.records))
	for _, r := range l.records {
		if r.kind != object || len(r.members) == 0 {
			return l.src.fault(r.line, "this entry is not a task").Try("write it as an object with a title and a status")
		}
		t := l.task(r)
		if t.Title == "" {
			return l.src.fault(r.line, "this task has no title, name or description").Try("give it one")
		}
		if first, taken := lines[t.ID]; taken && t.ID != "" {
			return l.src.fault(r.line, "id %s is already used on line %d", quoted(t.ID), first).Try("give each task an id of its own")
		}
		lines[t.ID] = r.line
		l.add(t, func(m Mark) []edit { return l.mark(r.node, t.Status, m) })
	}
	return nil
}

// readPhases makes phases of numbered waves or phases, in the order of their numbers.
func (l *recordList) readPhases() {
	numbers := make(map[int]int)
	var order []int
	for i, r := range l.records {
		if n, err := strconv.Atoi(r.first("wave", "phase")); err == nil {
			numbers[i], order = n, append(order, n)
		}
	}
	slices.Sort(order)
	order = slices.Compact(order)
	for i, n := range numbers {
		rank, _ := slices.BinarySearch(order, n)
		name := inCaseOf("Title", l.records[i].member("wave", "phase").folded)
		l.Tasks[i].Phase = task.Phase{Number: rank + 1, Name: name + " " + strconv.Itoa(n)}
	}
}
