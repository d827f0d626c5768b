package tasklist

import (
	"cmp"
	"slices"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

// doneCell is Spec Kitty's mark for a finished row.
const doneCell = "[D]"

var (
	idCell    = text.Pattern(`^(?:` + checkMark + `\x{fe0f}? *)?(~~)?[*` + "`" + `]*(` + taskID + `)[*` + "`" + `]*(?:~~)?(?: *` + checkMark + `\x{fe0f}?)?$`)
	tableRule = text.Pattern(`^[\s|:]*-[\s|:-]*$`)
)

// A cell is the text between two pipes, without the spaces around it.
type cell struct {
	text string
	at   int
	// column is the cell's header, or "" beyond the header's width.
	column string
}

func (c cell) set(text string) edit {
	if c.text == "" {
		text += " "
	}
	return edit{c.at, c.at + len(c.text), text}
}

// box returns the box that fills the cell, or nil.
func (c cell) box() *box {
	if b := boxAt(c.text, c.at); b != nil && b.size == len(c.text) {
		return b
	}
	return nil
}

func (c cell) isStatus() bool {
	return slices.Contains([]string{"status", "state", "done"}, fold(c.column))
}

func (c cell) saysDone() bool {
	return c.text == doneCell || c.box().ticked() || c.isStatus() && (writtenStatus(c.text) == task.Done || fold(c.text) == "yes")
}

// A row is a table row that starts with a task id.
type row struct {
	id     string
	line   int
	cells  []cell
	struck bool
	// end is the offset after the row's last character, and closed says that this is a pipe.
	end    int
	closed bool
}

// cells splits a line at its pipes. Rows are split here because a mark may stand beyond the header's width.
func cells(line string, start int) []cell {
	var out []cell
	masked := strings.ReplaceAll(maskCode(line), `\|`, "\x00\x00")
	from := 0
	for i, part := range strings.Split(masked, "|") {
		written := line[from : from+len(part)]
		c := cell{text: strings.TrimSpace(written), at: start + from + len(written)}
		if c.text != "" {
			c.at = start + from + strings.Index(written, c.text)
		}
		if from += len(part) + 1; c.text != "" || i > 0 && from <= len(line) {
			out = append(out, c)
		}
	}
	return out
}

func (md *markdown) rows() []row {
	var rows []row
	var header []cell
	for n := 1; n < len(md.lines); n++ {
		line, start := md.line(n)
		if md.lines[n].kind != prose || !strings.Contains(line, "|") {
			header = nil
			continue
		}
		if tableRule().MatchString(line) && n > 1 {
			header = cells(md.line(n - 1))
			continue
		}
		line = strings.TrimRight(line, " \t")
		r := row{line: n, cells: cells(line, start), end: start + len(line), closed: strings.HasSuffix(line, "|")}
		if len(r.cells) < 2 {
			continue
		}
		if m := idCell().FindStringSubmatch(r.cells[0].text); m != nil {
			for i := range min(len(header), len(r.cells)) {
				r.cells[i].column = header[i].text
			}
			r.id, r.struck = m[2], m[1] != ""
			rows = append(rows, r)
		}
	}
	return rows
}

// tableRows finds "| T001 | text | [x] |".
func tableRows(md *markdown) []draft {
	rows := md.rows()
	if !md.isSpecKitFile() && len(rows) < len(md.boxes) {
		return nil
	}
	drafts := make([]draft, len(rows))
	for i, r := range rows {
		drafts[i] = r.draft()
		drafts[i].mark = func(done bool) []edit {
			if done {
				return r.tick(rows)
			}
			return r.untick(rows)
		}
	}
	return drafts
}

func (r row) status() task.Status {
	if r.struck || strings.Contains(r.cells[0].text, checkMark) || slices.ContainsFunc(r.cells, cell.saysDone) {
		return task.Done
	}
	for _, c := range r.cells {
		if b := c.box(); b != nil {
			return b.status()
		}
		if c.isStatus() {
			return writtenStatus(c.text)
		}
	}
	return task.Pending
}

func (r row) draft() draft {
	d := draft{id: r.id, status: r.status(), line: r.line}
	rest := slices.DeleteFunc(slices.Clone(r.cells[1:]), func(c cell) bool {
		return c.text == "" || c.text == doneCell || c.box() != nil || c.isStatus()
	})
	title := slices.IndexFunc(rest, func(c cell) bool {
		return slices.Contains([]string{"title", "task", "name", "description", "summary"}, fold(c.column))
	})
	if title < 0 {
		title = slices.IndexFunc(rest, func(c cell) bool { return plainTitle(c.text) != "" && fieldNamed(c.column) == noField })
	}
	for i, c := range rest {
		value := strings.ReplaceAll(c.text, `\|`, "|")
		switch name := fieldNamed(c.column); {
		case i == title:
			d.title = value + d.title
		case c.text == "[P]" || fold(c.column) == "parallel" && (fold(c.text) == "yes" || c.text == checkMark):
			d.title += " [P]"
		case name != noField:
			d.fields = append(d.fields, field{name: name, value: value, line: r.line})
		default:
			d.fields = append(d.fields, field{name: detailField, value: strings.TrimPrefix(c.column+": "+value, ": ")})
		}
	}
	return d
}

// tick uses the row's own box or status cell, or else marks it as a finished row is marked.
func (r row) tick(rows []row) []edit {
	var model row
	var boxes []*box
	var mark cell
	for _, other := range rows {
		if model.id == "" && other.status() == task.Done {
			model = other
		}
		for _, c := range other.cells {
			if boxes = append(boxes, c.box()); mark.text == "" && c.saysDone() {
				mark = c
			}
		}
	}
	if i := slices.IndexFunc(r.cells, func(c cell) bool { return c.box() != nil }); i >= 0 {
		return []edit{r.cells[i].box().set(true, tickMark(boxes))}
	}
	if model.id != "" && mark.text == "" {
		return []edit{r.cells[0].set(strings.Replace(model.cells[0].text, model.id, r.id, 1))}
	}
	if i := slices.IndexFunc(r.cells, cell.isStatus); i >= 0 {
		word, _, _ := strings.Cut(mark.text, " (")
		if _, known := statusOf(word); !known && fold(word) != "yes" && !strings.HasPrefix(word, "[") {
			word = "" // another row's date or remark is not this one's
		}
		return []edit{r.cells[i].set(cmp.Or(word, inCaseOf(r.cells[i].text, "done")))}
	}
	if mark.text == "" || mark.isStatus() {
		mark.text = doneCell
	}
	switch last := r.cells[len(r.cells)-1]; {
	case last.text == "":
		return []edit{last.set(mark.text)}
	case r.closed:
		return []edit{{r.end, r.end, " " + mark.text + " |"}}
	}
	return []edit{{r.end, r.end, " | " + mark.text}}
}

func (r row) untick(rows []row) []edit {
	var words statusWords
	for _, other := range rows {
		if i := slices.IndexFunc(other.cells, cell.isStatus); i >= 0 {
			words.learn(other.cells[i].text)
		}
	}
	id := r.cells[0]
	edits := []edit{id.set(strings.TrimSpace(strings.ReplaceAll(strip(id.text, checkMarks()), "~~", "")))}
	for _, c := range r.cells[1:] {
		switch {
		case !c.saysDone():
		case c.box() != nil:
			edits = append(edits, c.box().set(false, ""))
		case c.text == doneCell:
			end := c.at + len(c.text)
			if r.closed && end+len(" |") == r.end {
				end++
			}
			edits = append(edits, edit{c.at, end, ""})
		default:
			edits = append(edits, c.set(words.word(false, c.text)))
		}
	}
	return edits
}

// noteDisagreeingTable says where an index table calls a task done that its box does not.
func (md *markdown) noteDisagreeingTable(drafts []draft) {
	if len(drafts) == 0 {
		return
	}
	done := map[string]int{}
	for _, r := range md.rows() {
		if r.status() == task.Done {
			done[r.id] = r.line
		}
	}
	for _, d := range drafts {
		if line, ok := done[d.id]; ok && d.status != task.Done {
			md.notes.add(line, "the table marks this task done but its box does not; the box counts")
		}
	}
}
