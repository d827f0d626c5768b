package tasklist

import (
	"regexp"
	"slices"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

var (
	idHeading       = text.Pattern(`^((?:\*\*|~~|\[)*)(?:Task )?(` + taskID + `)`)
	taskHeading     = text.Pattern(`^(\*\*)?(?:Task|Iteration) (\d+(?:\.\d+)*[a-z]?)(?:[:.：]| [-–—] |$)`)
	numberedHeading = text.Pattern(`^(\*\*)?(\d+)\. `)
	wholeID         = text.Pattern(`^` + taskID + `$`)
	checkMarks      = text.Pattern(`[ \t]*` + checkMark + `\x{fe0f}?`)
	// doneMarks are the ways in which a task's own line says that it is done, other than a box.
	// A closing [X] is what Spec Kit tells agents to write; a closing [x] may be part of the title.
	doneMarks = text.Pattern(`[ \t]*(?:[✅✓✔]\x{fe0f}?|(?i:\((?:done|completed?)\)|\[(?:done|completed?)\])| (?:[-–—] (?:DONE|COMPLETED?)|\[X\])(?: *✅)?$)`)
	boxInLine = text.Pattern(`^(?:\*\*|Task )*` + taskID + `[*:]*(?: \[P\])? (\[[ xX]\])(?:\s|$)`)
	wordFirst = text.Pattern(`(?i)^[^\pL\d]*(\pL+)[*_]*\s*(?:[-–—✅✓✔]|(?:on |in )?\d{4}-)`)
)

func hasDoneMark(s string) bool { return doneMarks().MatchString(maskCode(s)) }

// innerBox returns the box that follows a line's id, and the line without it.
func innerBox(s string, at int) (*box, string) {
	m := boxInLine().FindStringSubmatchIndex(maskCode(s))
	if m == nil || hasDoneMark(s) {
		return nil, s
	}
	start, end := m[2], m[3]
	return boxAt(s[start:end], at+start), s[:start-1] + s[end:]
}

// A headingTask is a heading and the lines under it, up to the next task.
type headingTask struct {
	*heading
	id, title string
	body      span
	// own is a box in the heading itself, and steps are those in the body.
	own   *box
	steps []*box
	// state is the task's Status field.
	state *field
}

// idHeadings finds "### T001: text". A file's title counts only if it is the one task.
func idHeadings(md *markdown) []draft {
	tasks := md.headingTasks(idHeading(), 2, 4)
	if len(tasks) == 0 {
		tasks = md.headingTasks(idHeading(), 1, 1)
	}
	return md.draftHeadings(tasks)
}

// taskHeadings finds "### Task 1: text".
func taskHeadings(md *markdown) []draft {
	return md.draftHeadings(md.headingTasks(taskHeading(), 2, 4))
}

// numberedHeadings finds "### 1. text", unless those headings only group the boxes that are the tasks.
func numberedHeadings(md *markdown) []draft {
	tasks := md.headingTasks(numberedHeading(), 3, 3)
	if len(tasks) == 0 {
		return nil
	}
	inside, criteria := 0, 0
	for _, it := range md.boxes {
		if id, _ := splitNumber(it.afterBox()); id != "" {
			return nil
		}
		if i, _ := slices.BinarySearchFunc(tasks, it.first, func(h *headingTask, line int) int { return h.first - line }); i > 0 && it.first < tasks[i-1].end {
			inside++
		}
		if md.isCriterion(it) {
			criteria++
		}
	}
	switch {
	case len(md.boxes) == 0:
		md.doc.guessed = true
	case 2*criteria > len(md.boxes) && inside > 0:
	case md.isSpecKitFile() && (2*inside > len(md.boxes) || tasks[0].first < md.boxes[0].first):
	default:
		return nil
	}
	md.notes.add(0, "the numbered headings are read as the tasks, and any boxes under them as criteria")
	return md.draftHeadings(tasks)
}

// headingTasks returns the headings within a range of levels that match re, whose groups are markup and the id.
func (md *markdown) headingTasks(re *regexp.Regexp, highest, lowest int) []*headingTask {
	var tasks []*headingTask
	for _, h := range md.headings {
		if h.level < highest || h.level > lowest {
			continue
		}
		t := &headingTask{heading: h, body: span{h.first + 1, h.end}, own: boxAt(h.text, h.at)}
		text := h.text
		if t.own != nil {
			text = text[t.own.size:]
		} else {
			t.own, text = innerBox(text, h.at)
		}
		text = strings.TrimSpace(strip(text, doneMarks()))
		m := re.FindStringSubmatchIndex(text)
		if m == nil {
			continue
		}
		t.id, t.title = text[m[4]:m[5]], afterID(text[:max(m[3], 0)], text[m[5]:])
		if n := len(tasks); n > 0 {
			tasks[n-1].body.end = min(tasks[n-1].body.end, h.first)
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// headingStyle is how a file shows that a heading task is done.
type headingStyle struct {
	checkMark bool
	boxes     []*box
	words     statusWords
}

func (md *markdown) draftHeadings(tasks []*headingTask) []draft {
	style := &headingStyle{}
	drafts := make([]draft, len(tasks))
	for i, t := range tasks {
		d := draft{id: t.id, title: t.title, line: t.first, body: []span{t.body}}
		if id := md.readMarks(t); id != "" && !wholeID().MatchString(t.id) {
			d.id, d.fields = id, []field{{name: aliasField, value: t.id}}
		}
		style.checkMark = style.checkMark || t.hasCheckMark()
		style.boxes = append(append(style.boxes, t.own), t.steps...)
		if t.state != nil {
			style.words.learn(t.state.value)
		}
		d.status = md.headingStatus(t)
		d.mark = func(done bool) []edit {
			if done {
				return t.tick(style)
			}
			return t.untick(style)
		}
		drafts[i] = d
	}
	return drafts
}

// readMarks gathers the boxes and the status in a task's body, and returns its ID field.
func (md *markdown) readMarks(t *headingTask) (id string) {
	for n := t.body.first; n < t.body.end; n++ {
		if it := md.lines[n].item; it != nil && it.box != nil && it.box.status() != task.Skipped {
			t.steps = append(t.steps, it.box)
		}
		for _, f := range md.fieldsOn(n) {
			switch value := strings.Trim(f.value, "`"); {
			case f.name == statusField && t.state == nil && f.value != "":
				t.state = &f
			case f.name == idField && id == "" && wholeID().MatchString(value):
				id = value
			}
		}
	}
	return id
}

func (t *headingTask) hasCheckMark() bool {
	return hasDoneMark(t.text) && (t.own == nil || !hasDoneMark(t.own.mark))
}

func (t *headingTask) stepsDone() bool {
	return len(t.steps) > 0 && !slices.ContainsFunc(t.steps, func(b *box) bool { return !b.ticked() })
}

func (md *markdown) headingStatus(t *headingTask) task.Status {
	switch {
	case t.own != nil:
		return md.boxStatus(t.own, t.first)
	case t.hasCheckMark() || t.stepsDone():
		return task.Done
	case t.state != nil:
		return writtenStatus(t.state.value)
	}
	return task.Pending
}

// writtenStatus reads a status as Markdown has it, perhaps with a check mark, a date or a remark.
func writtenStatus(s string) task.Status {
	word, _, _ := strings.Cut(s, "(")
	if fold(word) == "" && hasDoneMark(word) {
		return task.Done
	}
	status, known := statusOf(word)
	if m := wordFirst().FindStringSubmatch(word); !known && m != nil {
		status, _ = statusOf(m[1])
	}
	return status
}

func (t *headingTask) tick(style *headingStyle) []edit {
	var edits []edit
	switch end := t.at + len(t.text); {
	case t.own != nil:
		return []edit{t.own.set(true, tickMark(style.boxes))}
	case style.checkMark || len(t.steps) == 0 && t.state == nil:
		return []edit{{end, end, " " + checkMark}}
	case t.state != nil:
		edits = append(edits, t.state.set(style.words.word(true, t.state.value)))
	}
	mark := tickMark(style.boxes)
	for _, b := range t.steps {
		if !b.ticked() {
			edits = append(edits, b.set(true, mark))
		}
	}
	return edits
}

// untick takes away everything that makes the task done.
func (t *headingTask) untick(style *headingStyle) []edit {
	if t.own != nil {
		return []edit{t.own.set(false, "")}
	}
	edits := removeDoneMarks(t.text, t.at)
	if t.state != nil && writtenStatus(t.state.value) == task.Done {
		edits = append(edits, t.state.set(style.words.word(false, t.state.value)))
	}
	if t.stepsDone() {
		for _, b := range t.steps {
			edits = append(edits, b.set(false, ""))
		}
	}
	return edits
}

// removeDoneMarks returns the edits that take each mark of being done, and a space beside it, out of s.
func removeDoneMarks(s string, at int) []edit {
	var edits []edit
	for _, m := range doneMarks().FindAllStringIndex(maskCode(s), -1) {
		if m[0] == 0 && strings.HasPrefix(s[m[1]:], " ") {
			m[1]++
		}
		edits = append(edits, edit{at + m[0], at + m[1], ""})
	}
	return edits
}
