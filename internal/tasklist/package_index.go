package tasklist

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

const (
	indexBegin = "<!-- bridle:begin (this table is rewritten) -->"
	indexEnd   = "<!-- bridle:end -->"
)

// WriteIndex returns the package's index, which may be empty, with Bridle's table of the tasks once
// changes are made. Of the user's own text, only the boxes and status cells of tasks change.
func (p *Package) WriteIndex(data []byte, changes map[string]Standing) ([]byte, error) {
	src, err := decode(path.Join(p.Dir, IndexFile), data)
	if err != nil {
		return nil, err
	}
	rows := p.rows(changes)
	table := p.table(rows)
	own := src.appending("\n" + table + "\n")
	before, _, closed := strings.Cut(src.text, indexEnd)
	if begin := strings.LastIndex(before, indexBegin); closed && begin >= 0 {
		own = edit{begin, len(before) + len(indexEnd), table}
	} else if src.text == "" {
		own.text = "# " + p.Name() + "\n" + own.text
	}
	edits := []edit{own}
	for n := 1; n <= len(src.starts); n++ {
		if line, start := src.line(n); start+len(line) < own.start || start > own.end || own.start == own.end {
			edits = append(edits, p.markIndexLine(line, start, rows)...)
		}
	}
	return src.apply(edits), nil
}

func (p *Package) table(rows []Standing) string {
	cell := strings.NewReplacer("|", `\|`, "<", "&lt;", `\`, `\\`).Replace
	var table strings.Builder
	fmt.Fprintf(&table, "%s\n\nStatus: %s\n\n| Task | Title | Status | Commit | Reason |\n|---|---|---|---|---|\n", indexBegin, p.overall(rows))
	for i, row := range rows {
		fmt.Fprintf(&table, "| %s | %s | %s | %.12s | %s |\n", cell(p.Tasks[i].ID), cell(p.Tasks[i].Title), cell(string(row.Status)), cell(row.Commit), cell(row.Reason))
	}
	return table.String() + "\n" + indexEnd
}

// indexLine matches a list item with a box, or a table row, up to the word that it is about.
var indexLine = text.Pattern("^\\s*(?:[-*+] +\\[([ xX])\\]|\\|)[\\s*_`\\[]*([\\w./-]*\\w)")

// markIndexLine keeps a line of the user's own table or checklist in step with its task.
func (p *Package) markIndexLine(line string, start int, rows []Standing) []edit {
	m := indexLine().FindStringSubmatchIndex(line)
	if m == nil {
		return nil
	}
	word := line[m[4]:m[5]]
	i := slices.IndexFunc(p.Tasks, func(t task.Task) bool { return t.ID == word || path.Base(t.File) == path.Base(word) })
	if i < 0 {
		return nil
	}
	done := rows[i].Status == task.Done
	if box := m[2]; box >= 0 {
		if done == (line[box] != ' ') {
			return nil
		}
		return []edit{{start + box, start + box + 1, map[bool]string{true: "x", false: " "}[done]}}
	}
	var last []edit
	for cell := range strings.SplitSeq(line, "|") {
		written := strings.Trim(cell, " \t*`")
		if status, known := statusOf(written); (known && fold(written) != "" || written == string(task.Waiting)) && !strings.Contains(cell, word) {
			at := start + strings.Index(cell, written)
			if last = nil; status != rows[i].Status || !meansUnstarted(written) && status == task.Pending {
				last = []edit{{at, at + len(written), inCaseOf(written, string(rows[i].Status))}}
			}
		}
		start += len(cell) + 1
	}
	return last
}
