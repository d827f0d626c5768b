package tasklist

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

// A sheet is a Markdown file that is one task.
type sheet struct {
	task.Task
	md         *markdown
	references []field
	// number is the one that the file's name starts with, so that 10 follows 9.
	number int
}

var (
	sheetHeading = text.Pattern(`^(?:(?i:task|issue) +)?(T-?[A-Z]*\d+[a-z]?(?:\.\d+)*\b|\d+\b *[-–—:.)] )[\s\-–—:.]*(.*)`)
	sheetName    = text.Pattern(`^((?i:T)?(\d+)[a-z]?)(?:[-_ .]+|$)(.*)`)
	needsHeading = text.Pattern(`(?i)^(?:depends on|dependencies|blocked by):?$`)
)

// readSheet takes the id from the first heading, else from the file's name.
func readSheet(file string, data []byte) (*sheet, error) {
	src, err := decode(file, data)
	if err != nil {
		return nil, err
	}
	if err := src.refuseConflict(); err != nil {
		return nil, err
	}
	o, err := newOutline(src)
	if err != nil {
		return nil, err
	}
	s := &sheet{md: &markdown{outline: o}, Task: task.Task{File: file, Line: 1, Status: task.Pending}, number: math.MaxInt}
	body := s.md.readBody(s.readTitle())
	s.Description, s.Criteria = body.description, body.criteria
	s.references = append(s.md.applyFields(&s.Task, body.fields), s.listedNeeds()...)
	if at := slices.IndexFunc(body.fields, func(f field) bool { return f.name == statusField }); at >= 0 {
		s.Status, _ = statusOf(body.fields[at].value)
	}
	return s, nil
}

// readTitle returns the lines that are left for the body.
func (s *sheet) readTitle() []span {
	stem := strings.TrimSuffix(path.Base(s.File), path.Ext(s.File))
	s.ID, s.Title = stem, stem
	if m := sheetName().FindStringSubmatch(stem); m != nil {
		s.ID, s.Title = m[1], strings.NewReplacer("-", " ", "_", " ").Replace(cmp.Or(m[3], m[1]))
		s.number, _ = strconv.Atoi(m[2]) // one that overflows sorts last
	}
	end := len(s.md.lines)
	if len(s.md.headings) == 0 {
		return []span{{1, end}}
	}
	h := s.md.headings[0]
	title := plainTitle(h.text)
	if m := sheetHeading().FindStringSubmatch(title); m != nil {
		s.ID, title = strings.TrimRight(m[1], " -–—:.)"), m[2]
	} else if h.level > 1 {
		return []span{{1, end}}
	}
	s.Title, s.Line = cmp.Or(title, s.Title), h.first
	return []span{{1, h.first}, {h.first + 1, end}}
}

// listedNeeds returns the lines under a heading such as "Depends on".
func (s *sheet) listedNeeds() []field {
	var fields []field
	for _, h := range s.md.headings {
		for n := h.first + 1; n < h.end && needsHeading().MatchString(h.text); n++ {
			if line, _ := s.md.line(n); s.md.lines[n].kind == prose && len(s.md.fieldsOn(n)) == 0 {
				fields = append(fields, field{name: dependsField, value: strings.TrimLeft(line, " \t-*+"), line: n})
			}
		}
	}
	return fields
}
