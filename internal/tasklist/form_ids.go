package tasklist

import (
	"slices"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

var (
	idInBullet = text.Pattern(`^(\*\*)?(` + taskID + `)`)
	idInProse  = text.Pattern(`^(\*\*)(` + taskID + `)`)
)

// bareIDs finds "- T001 text" and "**T001** text" in a Spec Kit file whose tasks were given no boxes.
// Without it, the ticked validation checklist that closes such a file would read as a finished list.
func bareIDs(md *markdown) []draft {
	if !md.isSpecKitFile() {
		return nil
	}
	var drafts []draft
	for n := 1; n < len(md.lines); n++ {
		d, found := md.bareID(n)
		if !found {
			continue
		}
		if last := len(drafts) - 1; last >= 0 {
			drafts[last].body[0].end = min(drafts[last].body[0].end, n)
		}
		drafts = append(drafts, d)
	}
	// After the boxes, ids are more likely a note about them.
	if len(drafts) < 2 || len(md.boxes) > 0 && md.boxes[0].first < drafts[0].line {
		return nil
	}
	md.notes.add(0, "the lines that start with an id are read as the tasks")
	return drafts
}

func (md *markdown) bareID(n int) (d draft, found bool) {
	text, at := md.line(n)
	id, end := idInProse(), len(md.lines)
	it := md.lines[n].item
	if it != nil {
		id, text, at, end = idInBullet(), it.text, it.at, it.end
	}
	text = strings.TrimRight(text, " \t")
	m := id.FindStringSubmatch(text)
	if m == nil || md.lines[n].kind != prose || it != nil && it.parent != nil {
		return d, false
	}
	if next, _ := slices.BinarySearchFunc(md.headings, n+1, func(h *heading, line int) int { return h.first - line }); next < len(md.headings) {
		end = min(end, md.headings[next].first)
	}
	own, rest := innerBox(text, at)
	d = draft{id: m[2], title: afterID(m[1], strip(rest[len(m[0]):], doneMarks())), status: md.boxStatus(own, n), line: n, body: []span{{n + 1, end}}}
	if hasDoneMark(text) {
		d.status = task.Done
	}
	d.mark = func(done bool) []edit {
		switch {
		case own != nil:
			return []edit{own.set(done, "x")}
		case done:
			return []edit{{at + len(text), at + len(text), " " + checkMark}}
		}
		return removeDoneMarks(text, at)
	}
	return d, true
}
