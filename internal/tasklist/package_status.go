package tasklist

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/task"
	"bridle/internal/text"
)

// standingsKey is the key of a status file under which Bridle records each task.
const standingsKey = "task_status"

// A Standing is where one task of a package stands.
type Standing struct {
	Status         task.Status
	Reason, Commit string
}

// readStatus applies a status file, which may be empty, to the package's tasks.
func (p *Package) readStatus(data []byte) error {
	f, err := openStatus(path.Join(p.Dir, StatusFile), data)
	if err != nil {
		return err
	}
	if p.dependsOn, err = f.words("depends_on"); err != nil {
		return err
	}
	root, err := f.tree(standingsKey)
	if err != nil {
		return err
	}
	p.recorded = map[string]Standing{}
	halted := false
	for _, m := range cmp.Or(root.get("k"), &node{}).members {
		s := Standing{task.Status(fold(cmp.Or(m.value.first("status"), m.value.scalar()))), m.value.first("reason"), m.value.first("commit")}
		p.recorded[keyOf(m.name)], halted = s, halted || s.Status == task.Blocked || s.Status == task.Waiting
	}
	whole := p.wholeStatus(f)
	// A block that Bridle recorded is the ledger's to lift.
	if whole == task.Blocked && halted {
		whole = task.Pending
	}
	p.SetAside = whole == task.Blocked || whole == task.Skipped
	for i, t := range p.Tasks {
		recorded, listed := p.recorded[t.Key]
		switch {
		case meansDone(string(recorded.Status)):
			p.Tasks[i].Status = task.Done
		case t.Status.Finished():
		case whole == task.Done && !listed && len(p.recorded) > 0: // added since the package was done
		case whole != task.Pending:
			p.Tasks[i].Status = whole
		}
	}
	return nil
}

// wholeStatus returns what the package's own status makes of its open tasks.
func (p *Package) wholeStatus(f *statusFile) task.Status {
	word := f.word("status")
	if shelf := path.Base(path.Dir(p.Dir)); word == "" && (shelf == "done" || shelf == "archived") {
		word = shelf
	}
	switch status, known := statusOf(word); {
	case fold(word) == "archived":
		return task.Skipped
	case !known && fold(word) != "partial":
		p.notes = append(p.notes, f.path+": status "+quoted(word)+" is read as pending")
		return task.Pending
	default:
		return status
	}
}

// rows returns where every task stands once changes, which are by key, are made.
func (p *Package) rows(changes map[string]Standing) []Standing {
	rows := make([]Standing, len(p.Tasks))
	for i, t := range p.Tasks {
		recorded := p.recorded[t.Key]
		row, changed := changes[t.Key]
		if !changed {
			if row = recorded; t.Status.Finished() || row.Status == "" {
				row = Standing{Status: t.Status}
			}
		}
		if row.Status == task.Done && recorded.Status == task.Done {
			row.Commit = cmp.Or(row.Commit, recorded.Commit)
		}
		rows[i] = Standing{row.Status, text.Line(row.Reason, 300), row.Commit}
	}
	return rows
}

// overall returns a package's status word. It is done only if no task was left out from outside its file.
func (p *Package) overall(rows []Standing) string {
	count := map[task.Status]int{}
	for i, row := range rows {
		if row.Status == task.Skipped && p.Tasks[i].Status == task.Skipped {
			row.Status = task.Done
		}
		count[row.Status]++
	}
	switch {
	case count[task.Done] == len(rows):
		return "done"
	case count[task.Failed] > 0:
		return "failed"
	case count[task.Blocked]+count[task.Waiting] > 0:
		return "blocked"
	case count[task.Done]+count[task.Skipped] == len(rows):
		return "partial"
	}
	return "in_progress"
}

// WriteStatus returns the package's status file, which may be empty, with changes made at a time.
// Keys and comments that are not Bridle's stay as they are.
func (p *Package) WriteStatus(data []byte, changes map[string]Standing, at time.Time) ([]byte, error) {
	f, err := openStatus(path.Join(p.Dir, StatusFile), data)
	if err != nil {
		return nil, err
	}
	commits, err := f.words("related_commits")
	if err != nil {
		return nil, err
	}
	rows := p.rows(changes)
	var table strings.Builder
	var reasons []string
	for i, row := range rows {
		fmt.Fprintf(&table, "\n%s  %s: {status: %s", f.indent, yamlText(scalar{str, p.Tasks[i].ID}), yamlText(scalar{str, string(row.Status)}))
		if row.Commit != "" {
			commits = append(commits, row.Commit)
			table.WriteString(", commit: " + scalar{str, row.Commit}.json())
		}
		if row.Reason != "" {
			reasons = append(reasons, p.Tasks[i].ID+": "+row.Reason)
			table.WriteString(", reason: " + scalar{str, row.Reason}.json())
		}
		table.WriteString("}")
	}
	overall, now := p.overall(rows), scalar{str, stamp(at)}.json()
	f.set("status", overall)
	if p.runID != "" {
		f.set("last_run_id", scalar{str, p.runID}.json())
	}
	if f.word("started_at") == "" && !at.IsZero() {
		f.set("started_at", now)
	}
	if completed := f.word("completed_at") != ""; overall == "done" && !completed && !at.IsZero() {
		f.set("completed_at", now)
	} else if overall != "done" && completed {
		f.set("completed_at", "null")
	}
	if len(reasons) > 0 {
		f.set("reason", scalar{str, text.Line(strings.Join(reasons, "; "), 600)}.json())
	} else if f.word("reason") != "" {
		f.set("reason", "null")
	}
	if len(commits) > 0 {
		f.set("related_commits", flowList(distinct(commits)))
	}
	f.set(standingsKey, table.String())
	return p.readsBack(f.bytes(), rows)
}

// readsBack refuses a status file that would not say which tasks are done.
func (p *Package) readsBack(data []byte, rows []Standing) ([]byte, error) {
	again := &Package{Dir: p.Dir}
	err := again.readStatus(data)
	for i, row := range rows {
		if err != nil || again.recorded[p.Tasks[i].Key].Status != row.Status {
			return nil, fault.Input("%s: the tasks cannot be recorded in it", path.Join(p.Dir, StatusFile)).Try("write it as one `key: value` a line")
		}
	}
	return data, nil
}

func flowList(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = scalar{str, word}.json()
	}
	return "[" + strings.Join(words, ", ") + "]"
}
