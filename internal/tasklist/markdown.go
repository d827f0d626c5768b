package tasklist

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

// A draft is a task as a form finds it, before its body and surroundings are read.
type draft struct {
	id, title string
	// ordinal marks an id that is only a place in a numbered list, which the next edit may give to another task.
	ordinal bool
	status  task.Status
	line    int
	// body holds the lines that belong to the task, after its title.
	body []span
	// fields are those that the form reads itself, such as a table's columns.
	fields []field
	// mark is called only to change the task's state.
	mark func(done bool) []edit
}

// A form is one way to write tasks in Markdown. It finds none in a file that is written another way.
type form struct {
	format Format
	find   func(*markdown) []draft
}

// forms are tried in order, and the first that finds a task is the file's.
var forms = []form{
	{SpecKit, idBoxes},
	{SpecKit, idHeadings},
	{Checklist, taskHeadings},
	{SpecKit, tableRows},
	{SpecKit, numberedHeadings},
	{SpecKit, numberedItems},
	{SpecKit, bareIDs},
	{Checklist, plainBoxes},
}

// A markdown is a Markdown list being read.
type markdown struct {
	*outline
	doc *document
	// boxes are the outermost bullets with a box.
	boxes []*item
	// taskLines holds the lines on which tasks start.
	taskLines map[int]bool
	sections  map[*heading]*section
	phases    map[string]task.Phase
	// byFirstWord finds the heading of a work package. It is built on first use.
	byFirstWord map[string]*heading
}

func readMarkdown(d *document) error {
	o, err := newOutline(d.src)
	if err != nil {
		return err
	}
	md := &markdown{outline: o, doc: d, sections: map[*heading]*section{}, phases: map[string]task.Phase{}}
	for _, it := range o.items {
		if it.box != nil && it.parent == nil && it.number == "" {
			md.boxes = append(md.boxes, it)
		}
	}
	var drafts []draft
	for _, f := range forms {
		if d.Format, drafts = f.format, f.find(md); len(drafts) > 0 {
			break
		}
	}
	md.noteLeftovers(drafts)
	if len(o.headings) > 0 && o.headings[0].level == 1 {
		d.Context = text.Line(plainTitle(strings.ReplaceAll(o.headings[0].text, checkMark, "")), maxContext)
	}
	return md.readTasks(md.dropRepeats(drafts))
}

// isSpecKitFile reports whether the name is Spec Kit's. There, boxes are often criteria rather than tasks.
func (md *markdown) isSpecKitFile() bool {
	return md.name() == "tasks.md" && !md.isIn(".kiro") && !md.isIn("openspec")
}

func (md *markdown) isIn(dir string) bool {
	return strings.Contains("/"+filepath.ToSlash(md.path), "/"+dir+"/")
}

// dropRepeats leaves out later mentions of a Spec Kit id. A number that recurs starts a new count, so its task stays.
func (md *markdown) dropRepeats(drafts []draft) []draft {
	seen := make(map[string]bool, len(drafts))
	kept := drafts[:0]
	for _, d := range drafts {
		switch {
		case d.id == "" || !seen[d.id]:
			seen[d.id] = true
		case strings.HasPrefix(d.id, "T"):
			md.notes.add(d.line, "repeats an earlier id, so it is read as a mention and not as a task")
			continue
		default:
			md.notes.add(d.line, "repeats an earlier number, so the task's id is its position")
			d.id = ""
		}
		kept = append(kept, d)
	}
	return kept
}

func (md *markdown) readTasks(drafts []draft) error {
	md.taskLines = make(map[int]bool, len(drafts))
	for _, d := range drafts {
		md.taskLines[d.line] = true
	}
	needs := make([][]field, len(drafts))
	md.doc.Tasks = slices.Grow(md.doc.Tasks, len(drafts))
	for i, d := range drafts {
		var t task.Task
		t, needs[i] = md.task(d)
		md.doc.add(t, func(m Mark) []edit {
			if m.Done == (d.status == task.Done) {
				return nil
			}
			return d.mark(m.Done)
		})
	}
	identify(md.doc.Tasks)
	return md.resolveDependencies(needs)
}

var setAside = text.Pattern(`(?:[(\[]|\*\*|[-–—] |^)(?:SKIPPED|DEFERRED)(?:$|[)\]*:]| [-–—(]| to | until )|(?i:[(\[](?:skipped|deferred)(?:[)\]:]| [-–—]| to | until ))`)

// task returns the task of a draft, and the fields that name its dependencies.
func (md *markdown) task(d draft) (task.Task, []field) {
	t := task.Task{ID: d.id, Title: cmp.Or(plainTitle(d.title), d.id), Status: d.status, Line: d.line}
	if d.ordinal && d.id != "" {
		t.Key = digest(t.Title)
	}
	t.Parallel = strings.Contains(d.title, "[P]") && strings.Contains(maskCode(d.title), "[P]")
	lower := strings.ToLower(d.title)
	if t.Status == task.Pending && (strings.Contains(lower, "skipped") || strings.Contains(lower, "deferred")) &&
		setAside().MatchString(maskCode(d.title)) {
		md.notes.add(d.line, "the text says skipped or deferred, so the task is skipped")
		t.Status = task.Skipped
	}
	s := md.sectionOf(d)
	t.Section, t.Phase, t.Priority = s.text, s.phase, s.priority
	body := md.readBody(d.body)
	t.Description, t.Criteria = body.description, body.criteria
	return t, md.applyFields(&t, slices.Concat(titleFields(d), d.fields, body.fields))
}

var boxLike = text.Pattern(`^\s*(?:[-*+•–]|\d+[.)])?\s*\[[ xX]\](?:\s|$)`)

// noteLeftovers says where the file has boxes, or items with an id, that are neither tasks nor part of one.
func (md *markdown) noteLeftovers(drafts []draft) {
	owned, ids := make([]bool, len(md.lines)), make(map[string]bool, len(drafts))
	for _, d := range drafts {
		owned[d.line], ids[d.id] = true, true
		for _, s := range d.body {
			for n := s.first; n < s.end; n++ {
				owned[n] = true
			}
		}
	}
	for n := 1; n < len(md.lines); n++ {
		line, _ := md.line(n)
		switch it := md.lines[n].item; {
		case md.lines[n].kind != prose:
		case it != nil && !owned[n] && (it.box != nil || startsWithNewID(it.text, ids)):
			md.notes.add(n, "not read as a task"+md.whyNot(drafts))
		case it == nil && strings.Contains(line, "[") && boxLike().MatchString(line):
			md.notes.add(n, `not read as a task: write it as "- [ ] text", indented by fewer than four spaces`)
		}
	}
	if len(drafts) == 0 && strings.TrimSpace(md.text) != "" {
		md.notes.add(0, `no tasks found: write each as "- [ ] text"`)
	}
}

func startsWithNewID(s string, known map[string]bool) bool {
	m := idAfterBox().FindStringSubmatch(strings.TrimLeft(s, checkMark+" "))
	return m != nil && !known[m[2]]
}

func (md *markdown) whyNot(drafts []draft) string {
	if len(drafts) == 0 {
		return ""
	}
	return fmt.Sprintf(": this list's tasks are written like the one on line %d", drafts[0].line)
}

// tickMark returns the mark that the file's boxes are mostly ticked with.
func tickMark(boxes []*box) string {
	counts, best := map[string]int{}, "x"
	for _, b := range boxes {
		if b.ticked() {
			mark := strings.TrimSpace(b.mark)
			if counts[mark]++; counts[mark] > counts[best] {
				best = mark
			}
		}
	}
	return best
}

// boxStatus reads a task's own box, and notes the marks that tools disagree about.
func (md *markdown) boxStatus(b *box, line int) task.Status {
	if b != nil && b.optional {
		md.notes.add(line, "an optional task ([ ]*) is run like any other")
	}
	if b.status() != task.Skipped {
		return b.status()
	}
	if b.mark == "-" && md.isIn(".kiro") {
		md.notes.add(line, "[-] is Kiro's mark for work in progress, so the task is pending")
		return task.Pending
	}
	md.notes.add(line, "["+b.mark+"] is read as skipped; change it to [ ] to have the task run")
	return task.Skipped
}
