package tasklist

import (
	"slices"
	"strings"

	"bridle/internal/text"
)

var (
	idAfterBox  = text.Pattern("^((?:\\*\\*|~~|\\[|`)*)(" + taskID + ")")
	idBeforeBox = text.Pattern(`^\*\*(` + taskID + `):?\*\*:?\s*`)
	leadingTags = text.Pattern(`^(?:\[(?:P|US-?\d+)\] +)+`)
	boxNumber   = text.Pattern(`^(\*\*)?(\d+(?:\.\d+)+|\d+\.)\.?(?:[\s:*]|$)`)
)

// boxedItems drafts the tasks that are list items, and remembers their boxes so that a tick can match the others.
type boxedItems struct {
	*markdown
	seen []*box
}

// draft returns the task that an item is. title is what its first line says, and b may be nil.
func (f *boxedItems) draft(it *item, b *box, id, title string) draft {
	title, next := f.wrapped(it, title)
	f.seen = append(f.seen, b)
	return draft{
		id: id, title: title, status: f.boxStatus(b, it.first), line: it.first, body: []span{{next, it.end}},
		mark: func(done bool) []edit {
			if b == nil {
				return []edit{{it.at, it.at, "[" + tickMark(f.seen) + "] "}}
			}
			return []edit{b.set(done, tickMark(f.seen))}
		},
	}
}

// wrapped joins an item's first line with those that continue it, and returns the line after them.
func (md *markdown) wrapped(it *item, first string) (text string, next int) {
	parts := []string{withoutComments(first)}
	for next = it.first + 1; next < it.paragraphEnd && md.lines[next].kind == prose; next++ {
		line, _ := md.line(next)
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(line, "**") || strings.HasPrefix(line, "<") || startsWithField(trimmed) || boxLike().MatchString(line) {
			break
		}
		parts = append(parts, withoutComments(trimmed))
	}
	return strings.Join(parts, " "), next
}

// idBoxes finds "- [ ] T001 text" and "- **T001**: [ ] text", at any depth.
func idBoxes(md *markdown) []draft {
	type match struct {
		item      *item
		box       *box
		id, title string
	}
	var matches []match
	for _, it := range md.items {
		if it.number != "" {
			continue
		}
		if rest := it.afterBox(); it.box != nil {
			tags := leadingTags().FindString(rest)
			if m := idAfterBox().FindStringSubmatch(rest[len(tags):]); m != nil {
				matches = append(matches, match{it, it.box, m[2], tags + afterID(m[1], rest[len(tags)+len(m[0]):])})
			}
		} else if m := idBeforeBox().FindStringSubmatch(rest); m != nil {
			if b := boxAt(rest[len(m[0]):], it.at+len(m[0])); b != nil {
				matches = append(matches, match{it, b, m[1], rest[len(m[0])+b.size:]})
			}
		}
	}
	// In a plain checklist, "T5 support" is a title.
	if !md.isSpecKitFile() && 2*len(matches) < len(md.boxes) {
		return nil
	}
	f := &boxedItems{markdown: md}
	drafts := make([]draft, len(matches))
	for i, m := range matches {
		drafts[i] = f.draft(m.item, m.box, m.id, m.title)
	}
	md.noteDisagreeingTable(drafts)
	return drafts
}

// plainBoxes finds the outermost boxes of a checklist. Nested boxes and Kiro's 2.1 after 2 are steps of their task.
func plainBoxes(md *markdown) []draft {
	f := &boxedItems{markdown: md}
	var drafts []draft
	byID := map[string]int{}
	for _, it := range md.outermostBoxes() {
		id, title := splitNumber(it.afterBox())
		if parent, ok := parentOf(id, byID); ok {
			md.notes.add(it.first, "read as a step of the task whose number it extends, not as a task")
			drafts[parent].body = append(drafts[parent].body, it.span)
			continue
		}
		if len(drafts) > 0 && md.isCriterion(it) {
			if last := &drafts[len(drafts)-1]; md.lines[last.line].under == md.lines[it.first].under {
				last.body = append(last.body, it.span)
			}
			md.notes.add(it.first, "read as an acceptance criterion, not as a task")
			continue
		}
		if id == "" && plainTitle(title) == "" {
			continue
		}
		d := f.draft(it, it.box, id, title)
		if id == "" && it.number != "" {
			d.id, d.ordinal = it.number, true
		}
		byID[id], drafts = len(drafts), append(drafts, d)
	}
	md.noteNumberedSteps(drafts)
	return drafts
}

// outermostBoxes returns the unindented boxes, or if there are none, those that only plain bullets enclose.
func (md *markdown) outermostBoxes() []*item {
	var top, nested []*item
	end := 0
	for _, it := range md.items {
		switch {
		case it.box == nil:
		case it.parent == nil:
			top = append(top, it)
		case it.first >= end:
			nested, end = append(nested, it), it.end
		}
	}
	if len(top) > 0 {
		return top
	}
	return nested
}

// splitNumber cuts a leading number that holds or ends in a dot. A bare number is part of the title.
func splitNumber(s string) (id, title string) {
	m := boxNumber().FindStringSubmatch(s)
	if m == nil {
		return "", s
	}
	return strings.TrimSuffix(m[2], "."), afterID(m[1], s[len(m[1])+len(m[2]):])
}

func parentOf(id string, byID map[string]int) (int, bool) {
	for i := range len(id) {
		if id[i] != '.' {
			continue
		}
		if parent, ok := byID[id[:i]]; ok {
			return parent, true
		}
	}
	return 0, false
}

func (md *markdown) noteNumberedSteps(drafts []draft) {
	for _, it := range md.items {
		if it.box == nil || it.parent == nil {
			continue
		}
		_, inTask := slices.BinarySearchFunc(drafts, it.parent.first, func(d draft, line int) int { return d.line - line })
		if id, _ := splitNumber(it.afterBox()); id != "" && inTask {
			md.notes.add(it.first, "read as a step of the task whose number it extends, not as a task")
		}
	}
}

// numberedItems finds "1. text" and "1. [x] text", where a task may have no box until it is started.
func numberedItems(md *markdown) []draft {
	var lists [][]*item
	count := 0
	for _, it := range md.items {
		if it.parent != nil || it.number == "" {
			continue
		}
		if n := len(lists); n == 0 || lists[n-1][0].list != it.list {
			lists = append(lists, nil)
		}
		lists[len(lists)-1] = append(lists[len(lists)-1], it)
		count++
	}
	hasIDs := count > 0 && idAfterBox().MatchString(lists[0][0].afterBox())
	if len(md.boxes) > 0 && (!md.isSpecKitFile() || count <= len(md.boxes) && !hasIDs || lists[0][0].first > md.boxes[0].first) {
		return nil
	}
	f := &boxedItems{markdown: md}
	var drafts []draft
	for _, it := range slices.Concat(md.withoutProse(lists)...) {
		id, title := it.number, it.afterBox()
		m := idAfterBox().FindStringSubmatch(title)
		if m != nil {
			id, title = m[2], afterID(m[1], title[len(m[0]):])
		}
		d := f.draft(it, it.box, id, title)
		d.ordinal = m == nil
		drafts = append(drafts, d)
	}
	if len(drafts) > 0 && !slices.ContainsFunc(md.items, hasBox) {
		md.doc.guessed = true
		md.notes.add(0, "the file has no boxes, so its numbered items are read as the tasks")
	}
	return drafts
}

func hasBox(it *item) bool { return it.box != nil }

// withoutProse drops the lists that have no box and start at a number which another list uses.
func (md *markdown) withoutProse(lists [][]*item) [][]*item {
	taken := map[string]bool{}
	take := func(list []*item) {
		for _, it := range list {
			taken[it.number] = true
		}
	}
	for _, list := range lists {
		if slices.ContainsFunc(list, hasBox) {
			take(list)
		}
	}
	return slices.DeleteFunc(lists, func(list []*item) bool {
		if taken[list[0].number] && !slices.ContainsFunc(list, hasBox) {
			md.notes.add(list[0].first, "this numbered list has no boxes and repeats the tasks' numbers, so it is read as prose")
			return true
		}
		take(list)
		return false
	})
}
