package tasklist

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"bridle/internal/task"
	"bridle/internal/text"
)

// Bounds in characters, so that a prompt does not grow with the list.
const (
	maxSection = 500
	maxHeading = 100
	maxRemark  = 300
)

// A section is what a task takes from the headings above it.
type section struct {
	text     string
	phase    task.Phase
	priority *int
}

var (
	phaseName       = text.Pattern(`^[^\pL\d]*(?:(?i:phase|wave|work package)[ -]*(?:\d|(?:[A-Z]|[IVX]+)\b)|(?i:final phase)\b|WP-?\d)`)
	storyName       = text.Pattern(`(?i)^[^:—–]*[:—–-]\s*(?:user stor(?:y|ies)\b|US-?\d)`)
	headingPriority = text.Pattern(`(?i)\bpriority:? *(P\d+|critical|high|medium|low)\b|\((P\d+)\)|\b(critical|high|medium|low)[ -]priority\b|^\W*(critical|high|medium|low|P\d)\W*$`)
)

func (md *markdown) sectionOf(d draft) section {
	h := md.lines[d.line].under
	if md.isHeading(d.line) {
		h = h.parent
	}
	for _, f := range d.fields {
		if f.name == phaseField && !meansNothing(f.value) {
			return md.namedSection(f.value, h)
		}
	}
	return *md.sectionUnder(h)
}

// namedSection serves a table row that names its phase. The heading that starts with that name describes it.
func (md *markdown) namedSection(name string, above *heading) section {
	if md.byFirstWord == nil {
		md.byFirstWord = map[string]*heading{}
		for _, h := range slices.Backward(md.headings) {
			first, _, _ := strings.Cut(h.text, " ")
			md.byFirstWord[fold(first)] = h
		}
	}
	if h := md.byFirstWord[fold(name)]; h != nil && phaseName().MatchString(h.text) {
		return *md.sectionUnder(h)
	}
	s := *md.sectionUnder(above)
	s.phase = md.phase(name, name)
	return s
}

func (md *markdown) sectionUnder(nearest *heading) *section {
	if s := md.sections[nearest]; s != nil {
		return s
	}
	s := &section{}
	var chain []*heading
	for h := nearest; h != nil; h = h.parent {
		title := headingTitle(h)
		if s.phase.Number == 0 && phaseName().MatchString(title) {
			s.phase = md.phase("line "+strconv.Itoa(h.first), title)
		}
		if m := headingPriority().FindStringSubmatch(title); m != nil && s.priority == nil {
			s.priority = priorityOf(cmp.Or(m[1:]...))
		}
		if h != md.headings[0] || h.level > 1 { // the file's title is the list's context
			chain = append(chain, h)
		}
	}
	s.text = md.describe(chain)
	md.sections[nearest] = s
	return s
}

func headingTitle(h *heading) string {
	title := h.text
	if b := boxAt(title, h.at); b != nil {
		title = title[b.size:]
	}
	return text.Line(plainTitle(strip(title, checkMarks())), maxHeading)
}

// phase numbers phases in the order in which their first tasks come.
func (md *markdown) phase(key, name string) task.Phase {
	if _, ok := md.phases[key]; !ok {
		md.phases[key] = task.Phase{Number: len(md.phases) + 1, Name: name, Story: storyName().MatchString(name)}
	}
	return md.phases[key]
}

// describe lists headings, given innermost first, with their remarks. The innermost get the room.
func (md *markdown) describe(chain []*heading) string {
	room := maxSection
	parts := make([]string, len(chain))
	for i, h := range chain {
		parts[i] = headingTitle(h)
		room -= utf8.RuneCountInString(parts[i]) + 1
	}
	for i, h := range chain {
		if remark := text.Line(md.remark(h), min(room-1, maxRemark)); room > 20 && remark != "" {
			parts[i] += "\n" + remark
			room -= utf8.RuneCountInString(remark) + 1
		}
	}
	slices.Reverse(parts)
	return strings.Join(parts, "\n")
}

// remark returns the text between a heading and the first task, box, table, code or heading under it.
func (md *markdown) remark(h *heading) string {
	if md.taskLines[h.first] {
		return ""
	}
	var words []string
	for n := h.first + 1; n < min(h.end, h.first+20) && !md.isHeading(n) && !md.taskLines[n]; n++ {
		line, _ := md.line(n)
		line = strings.TrimLeft(line, "> \t")
		if it := md.lines[n].item; it != nil && it.box != nil || strings.HasPrefix(line, "|") ||
			strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			break
		}
		if md.lines[n].kind != hidden && !rule().MatchString(line) {
			words = append(words, plainTitle(strings.ToValidUTF8(line[:min(len(line), 4*maxRemark)], "")))
		}
	}
	return strings.Join(words, " ")
}
