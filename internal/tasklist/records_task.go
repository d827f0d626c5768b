package tasklist

import (
	"cmp"
	"slices"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

// Folded keys of a record.
var (
	titleKeys    = []string{"title", "name", "description", "task", "feature", "story", "summary", "text"}
	flagKeys     = []string{"passes", "complete", "completed", "done", "passing", "passed"}
	statusKeys   = []string{"status", "state"}
	criteriaKeys = []string{"steps", "acceptance", "acceptancecriteria", "criteria", "verification", "subtasks"}
	checkKeys    = []string{"check", "checks", "testcommand", "verify"}
	dependsKeys  = []string{"dependson", "dependencies", "depends", "deps", "blockedby"}
	testFileKeys = []string{"testfile", "regressiontestfile"}
	// detailKeys are added to the description under their own names.
	detailKeys = []string{
		"details", "uservisiblebehavior", "stepstoreproduce", "teststrategy", "files", "implfile", "artifacts",
		"specref", "sectionref", "notes", "relatedfeatureid",
	}
)

func (l *recordList) task(r record) task.Task {
	t := task.Task{
		ID:        oneLine(cmp.Or(r.key, r.first("id"))),
		Line:      r.line,
		Status:    l.status(r),
		Criteria:  criteriaOf(r),
		Parallel:  isTrue(r.get("parallel")),
		DependsOn: dependenciesOf(r),
		Bug:       slices.ContainsFunc(r.list("category", "type"), func(n *node) bool { return meansBug(n.text) }),
		Check:     checkOf(r),
		TestFile:  r.first(testFileKeys...),
		Category:  oneLine(r.first("category", "type")),
	}
	if l.Format == Issues {
		l.readIssue(r, &t)
	}
	title := r.first(titleKeys...)
	t.Title, t.Description = cmp.Or(oneLine(title), t.ID), descriptionOf(r, title)
	for _, glob := range r.list("mayedit") {
		if glob.scalar() != "" {
			t.MayEdit = append(t.MayEdit, glob.scalar())
		}
	}
	if word := r.first("priority"); word != "" {
		if t.Priority = priorityOf(word); t.Priority == nil {
			l.src.notes.add(r.line, "priority "+quoted(word)+" is not known, and sorts last")
		}
	}
	return t
}

// flagOf returns the boolean that says whether a record is done, if it has one.
// Only passes and complete count whatever they hold: "completed" is often a date.
func flagOf(r *node) *member {
	for i, key := range flagKeys {
		if m := r.member(key); m != nil && (i < 2 || opposite(m.value.scalar()) != "") {
			return m
		}
	}
	return nil
}

func isTrue(n *node) bool {
	word := strings.ToLower(n.scalar())
	return word == "true" || word == "yes" || word == "1"
}

// opposite returns the other value of a boolean, spelled the same way, or "" for anything else.
func opposite(word string) string {
	pairs := []string{"true", "false", "yes", "no", "1", "0"}
	if i := slices.Index(pairs, strings.ToLower(word)); i >= 0 {
		return inCaseOf(word, pairs[i^1])
	}
	return ""
}

func (l *recordList) status(r record) task.Status {
	word := r.first(statusKeys...)
	status, known := statusOf(word)
	flag := flagOf(r.node)
	switch {
	case flag == nil && !known:
		l.src.notes.add(r.line, "status "+quoted(word)+" is read as pending")
	case flag == nil:
	case isTrue(flag.value):
		return task.Done
	case flag.value.kind != null && opposite(flag.value.scalar()) == "":
		l.src.notes.add(flag.line, quoted(flag.name)+" is neither true nor false, and is read as false")
		return task.Pending
	case status == task.Done:
		l.src.notes.add(flag.line, quoted(flag.name)+" is false although the status is "+quoted(word)+"; read as pending")
		return task.Pending
	}
	switch {
	case status != task.Pending:
	case isTrue(r.get("skip", "skipped", "deferred")):
		return task.Skipped
	case isTrue(r.get("blocked")):
		return task.Blocked
	}
	return status
}

func descriptionOf(r record, title string) string {
	var parts []string
	if about := r.get("description").describe(); about != "" && (about != title || strings.Contains(about, "\n")) {
		parts = append(parts, about)
	}
	for _, key := range detailKeys {
		if m := r.member(key); m != nil {
			if detail := m.value.describe(); detail != "" {
				parts = append(parts, m.name+": "+detail)
			}
		}
	}
	return strings.Join(parts, "\n\n")
}

func criteriaOf(r record) []string {
	var out []string
	for _, n := range r.list(criteriaKeys...) {
		criterion := n.first("text", "criterion", "title", "name")
		if about := n.first("description"); about != "" && criterion != "" {
			criterion += ": " + about
		} else if criterion == "" {
			criterion = cmp.Or(about, n.describe())
		}
		if criterion != "" {
			out = append(out, criterion)
		}
	}
	return out
}

func dependenciesOf(r record) []string {
	var ids []string
	for _, key := range dependsKeys {
		if n := r.get(key); n != nil && !n.isContainer() && !meansNothing(n.text) {
			ids = append(ids, strings.Split(n.text, ",")...)
		} else if n != nil {
			for _, item := range n.items {
				ids = append(ids, cmp.Or(item.first("id"), item.scalar()))
			}
		}
	}
	for i, id := range ids {
		ids[i] = oneLine(id)
	}
	return distinct(slices.DeleteFunc(ids, func(id string) bool { return fold(id) == "" || fold(id) == "none" }))
}

// distinct returns the first of each string, in order.
func distinct(all []string) []string {
	var out []string
	seen := make(map[string]bool)
	for _, s := range all {
		if !seen[s] {
			seen[s], out = true, append(out, s)
		}
	}
	return out
}

func checkOf(r record) string {
	var commands []string
	for _, n := range r.list(checkKeys...) {
		commands = append(commands, commandOf(n))
	}
	for _, n := range r.list(criteriaKeys...) {
		commands = append(commands, n.first("testcommand"))
	}
	return allOf(distinct(slices.DeleteFunc(commands, func(s string) bool { return s == "" })))
}

// commandOf reads a shell line, or an object whose command is a shell line or an argument list.
func commandOf(n *node) string {
	if n.kind == str {
		return n.scalar()
	}
	command := n.get("command", "run")
	if severity := fold(n.first("severity")); command == nil || severity == "warning" || severity == "info" {
		return ""
	}
	var words []string
	for _, word := range command.items {
		words = append(words, text.ShellWord(word.text))
	}
	return cmp.Or(command.scalar(), strings.Join(words, " "))
}
