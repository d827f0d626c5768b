package tasklist

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/task"
	"bridle/internal/text"
)

// Categories returns the kinds of issue.
func Categories() []string { return []string{"bug", "enhancement", "hotfix", "adhoc"} }

// An Issue is one that is to be added.
type Issue struct {
	Description, Category, Priority string
	// Related is the id of the task that it is about, if any.
	Related string
	At      time.Time
}

const noIssues = `{
  "_meta": {
    "version": "1.0.0",
    "created": %[1]q,
    "last_updated": %[1]q,
    "total_issues": 0,
    "open_issues": 0
  },
  "issues": []
}
`

// AddIssue returns an issues file with one more open issue at its end, and that issue's id.
// Of what was there, only the counts and dates in _meta change. An empty file gets a new list.
func AddIssue(path string, data []byte, issue Issue) (_ []byte, id string, err error) {
	before, err := parse(path, data)
	if err == nil && slices.Contains([]string{"", "{}"}, oneLine(before.src.text)) {
		before, err = parse(path, fmt.Appendf(nil, noIssues, stamp(issue.At)))
	}
	if err != nil {
		return nil, "", err
	}
	l := before.records
	if l == nil || l.container.kind != array {
		return nil, "", fault.Input("%s: the issues are not a JSON array", path).Try(`write them as "issues": [...]`)
	}
	id = nextIssueID(before.Tasks)
	out := before.src.apply(append(l.markMeta(1, 1, issue.At), l.appendRecord(issue.pairs(id))))
	after, err := parse(path, out)
	if err != nil {
		return nil, "", err
	}
	if len(after.Tasks) != len(before.Tasks)+1 {
		return nil, "", fault.Input("%s: an issue cannot be added without changing the others", path).Try("add it by hand")
	}
	return out, id, nil
}

var issueID = text.Pattern(`^(?i:I)?-?(\d{1,9})$`)

func nextIssueID(tasks []task.Task) string {
	highest := 0
	for _, t := range tasks {
		if m := issueID().FindStringSubmatch(t.ID); m != nil {
			n, _ := strconv.Atoi(m[1]) // nine digits always fit
			highest = max(highest, n)
		}
	}
	return fmt.Sprintf("I%03d", highest+1)
}

// A pair is a key with the value to give it.
type pair struct {
	name  string
	value scalar
}

var nothing = scalar{null, "null"}

func (i Issue) pairs(id string) []pair {
	related := scalar{str, i.Related}
	if n, err := strconv.Atoi(i.Related); i.Related == "" {
		related = nothing
	} else if err == nil && strconv.Itoa(n) == i.Related {
		related.kind = literal
	}
	return []pair{
		{"id", scalar{str, id}}, {"category", scalar{str, i.Category}}, {"status", scalar{str, "open"}},
		{"priority", scalar{str, i.Priority}}, {"description", scalar{str, i.Description}}, {"related_feature_id", related},
		{"regression_test_file", nothing}, {"test_fails_before", scalar{literal, "false"}}, {"test_passes_after", scalar{literal, "false"}},
		{"created_at", scalar{str, stamp(i.At)}}, {"closed_at", nothing},
	}
}

// appendRecord returns the edit that adds an object to a JSON array, laid out as the one before it.
func (l *recordList) appendRecord(pairs []pair) edit {
	var members []string
	for _, p := range pairs {
		members = append(members, scalar{str, p.name}.json()+": "+p.value.json())
	}
	spread := func(outer, inner string) string {
		return "{\n" + inner + strings.Join(members, ",\n"+inner) + "\n" + outer + "}"
	}
	if len(l.records) == 0 {
		outer, at := l.src.indentOf(l.container.line), l.container.start+1
		step := cmp.Or(outer, "  ")
		return edit{at, at, "\n" + outer + step + spread(outer+step, outer+step+step) + "\n" + outer}
	}
	last := l.records[len(l.records)-1]
	outer, object := l.src.indentOf(last.line), "{"+strings.Join(members, ", ")+"}"
	if first := last.members[0].line; first > last.line {
		object = spread(outer, l.src.indentOf(first))
	}
	return edit{last.end, last.end, ",\n" + outer + object}
}

func (s *source) indentOf(n int) string {
	line, _ := s.line(n)
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// readIssue fills in what only issues have.
func (l *recordList) readIssue(r record, t *task.Task) {
	t.Issue = true
	written := r.first("createdat", "created")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(written, " ", "T", 1)); err == nil {
			t.Created = at
			return
		}
	}
	if written != "" {
		l.src.notes.add(r.line, "the date "+quoted(written)+" is not like 2026-03-02, so the issue never counts as stale")
	}
}

// markIssue keeps closed_at and the counts in step with an issue that is being closed or reopened.
func (l *recordList) markIssue(r *node, m Mark) []edit {
	closed, change := nothing, 1
	if m.Done {
		closed, change = scalar{str, stamp(m.At)}, -1
	}
	edits := l.markMeta(0, change, m.At)
	if m.Done && !m.At.IsZero() && l.uses("closed_at") || !m.Done && r.first("closedat") != "" {
		edits = append(edits, l.set(r, "closed_at", closed)...)
	}
	return edits
}

// markMeta counts the issues afresh, with those about to be added or opened. It adds no key.
func (l *recordList) markMeta(added, opened int, at time.Time) []edit {
	for _, t := range l.Tasks {
		if !t.Status.Finished() {
			opened++
		}
	}
	pairs := []pair{{"total_issues", scalar{literal, strconv.Itoa(len(l.Tasks) + added)}}, {"open_issues", scalar{literal, strconv.Itoa(max(opened, 0))}}}
	if !at.IsZero() {
		pairs = append(pairs, pair{"last_updated", scalar{str, stamp(at)}})
	}
	var edits []edit
	for _, meta := range cmp.Or(l.wrapper, &node{}).members {
		for _, p := range pairs {
			if meta.folded == "meta" && meta.value.member(fold(p.name)) != nil {
				edits = append(edits, l.set(meta.value, p.name, p.value)...)
			}
		}
	}
	return edits
}
