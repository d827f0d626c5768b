package tasklist

import (
	"slices"
	"strings"

	"bridle/internal/task"
	"bridle/internal/text"
)

// maxDependencies bounds what the ranges in one list may expand to.
const maxDependencies = 1 << 20

var (
	reference  = text.Pattern(`(?:\b` + taskID + `|\b\d+(?:\.\d+)*[a-z]?\b)`)
	rangeJoint = text.Pattern(`(?i)^\s*(?:[-–—~]|\.{2,3}|…|to|through|thru)\s*(?:task\s*)?$`)
	listJoint  = text.Pattern(`(?i)^[\s,;&+/#*_\[\]` + "`" + `]*(?:and\s*)?$`)
	taskWord   = text.Pattern(`(?i)\btasks?[ #]*$`)
	aside      = text.Pattern(`\([^()]*\)`)
	allEarlier = text.Pattern(`(?i)^all(?: (?:the )?(?:previous|prior|preceding|earlier|above|other))?(?: tasks)?(?: above)?\.?$`)
	leadZeros  = text.Pattern(`(^|\D)0+(\d)`)
)

// A resolver turns mentions of tasks into their ids.
type resolver struct {
	*markdown
	// exact and loose give a task's index by its id, and by its id as people mistype it.
	exact, loose map[string]int
	// unknown, if set, is given the ids that match no task. Otherwise they become notes.
	unknown func(id string)
	total   int
}

func newResolver(tasks []task.Task) *resolver {
	r := &resolver{exact: make(map[string]int, len(tasks)), loose: make(map[string]int, len(tasks))}
	for i, t := range slices.Backward(tasks) {
		r.exact[t.ID], r.loose[looseID(t.ID)] = i, i
	}
	return r
}

func looseID(id string) string { return strings.ToUpper(leadZeros().ReplaceAllString(id, "$1$2")) }

// resolveDependencies fills DependsOn from each task's fields. What names no task becomes a note.
func (md *markdown) resolveDependencies(references [][]field) error {
	if !slices.ContainsFunc(references, func(fields []field) bool { return len(fields) > 0 }) {
		return nil
	}
	tasks := md.doc.Tasks
	r := newResolver(tasks)
	r.markdown = md
	for i := range slices.Backward(tasks) {
		r.exact[tasks[i].ID] = i
		for _, f := range references[i] {
			if f.name == aliasField {
				r.exact[f.value] = i
			}
		}
	}
	for i := range tasks {
		if err := r.resolve(tasks, i, references[i]); err != nil {
			return err
		}
	}
	return nil
}

// resolve fills DependsOn of task i.
func (r *resolver) resolve(tasks []task.Task, i int, fields []field) error {
	for _, f := range fields {
		for _, s := range r.spans(f, i) {
			if r.total += s.end - s.first; r.total > maxDependencies {
				return r.fault(f.line, "the list has more than %d dependencies", maxDependencies).Try("use phases in place of long ranges")
			}
			for j := s.first; j < s.end; j++ {
				if j != i {
					tasks[i].DependsOn = append(tasks[i].DependsOn, tasks[j].ID)
				}
			}
		}
	}
	tasks[i].DependsOn = distinct(tasks[i].DependsOn)
	return nil
}

// spans returns the runs of task indexes that a field names. own is the index of the field's task.
func (r *resolver) spans(f field, own int) []span {
	if f.name != dependsField || meansNothing(f.value) {
		return nil
	}
	value := f.value
	if allEarlier().MatchString(value) {
		return []span{{0, own}}
	}
	if plain := aside().ReplaceAllString(value, ""); reference().MatchString(plain) {
		value = plain // as in "T001 (not T002)"
	}
	var out []span
	from, mentions, inList, lastFound := 0, 0, true, false
	for _, m := range reference().FindAllStringIndex(value, -1) {
		joint, id := value[from:m[0]], value[m[0]:m[1]]
		from = m[1]
		isRange := mentions > 0 && rangeJoint().MatchString(joint)
		// A bare number is a task only in a list of them or after the word: not in "React 18".
		if inList = id[0] == 'T' || taskWord().MatchString(joint) || inList && (isRange || listJoint().MatchString(joint)); !inList {
			continue
		}
		mentions++
		i, found := r.find(id)
		switch {
		case !found && r.unknown != nil:
			r.unknown(id)
		case !found:
			r.notes.add(f.line, "dependency "+quoted(id)+" matches no task, and is ignored")
		case isRange && lastFound && i >= out[len(out)-1].first:
			out[len(out)-1].end = i + 1
		default:
			out = append(out, span{i, i + 1})
		}
		lastFound = found
	}
	if mentions == 0 {
		r.notes.add(f.line, "dependency "+quoted(f.value)+" names no task, and is ignored")
	}
	return out
}

// find looks an id up as written, then without leading zeros, then with or without its T.
func (r *resolver) find(id string) (int, bool) {
	if i, ok := r.exact[id]; ok {
		return i, true
	}
	id = looseID(id)
	for _, spelling := range []string{id, "T" + id, "T-" + id, strings.TrimPrefix(id, "T")} {
		if i, ok := r.loose[spelling]; ok {
			return i, true
		}
	}
	return 0, false
}
