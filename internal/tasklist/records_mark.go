package tasklist

import (
	"slices"
	"strings"

	"bridle/internal/task"
)

// mark returns the edits that give a record a mark.
func (l *recordList) mark(r *node, now task.Status, m Mark) []edit {
	var edits []edit
	if m.Done && m.Gates != nil {
		edits = l.markGates(r, *m.Gates)
	}
	if (now == task.Done) == m.Done {
		return edits
	}
	name, isFlag := l.markKey(r)
	old := r.get(fold(name))
	value := scalar{literal, "false"}
	switch {
	case !isFlag:
		value = scalar{str, l.statusWords().word(m.Done, old.scalar())}
	case opposite(old.scalar()) != "":
		value = scalar{old.kind, opposite(old.scalar())}
	case m.Done:
		value.text = "true"
	}
	if l.Format == Issues {
		edits = append(edits, l.markIssue(r, m)...)
	}
	return append(edits, l.set(r, name, value)...)
}

// markKey returns the key that says whether r is done: its own, else another record's, else the format's.
func (l *recordList) markKey(r *node) (name string, isFlag bool) {
	for _, model := range append([]record{{node: r}}, l.records...) {
		if m := flagOf(model.node); m != nil {
			return m.name, true
		}
		if m := model.member(statusKeys...); m != nil {
			return m.name, false
		}
	}
	if l.Format == FeatureList || l.Format == PRD {
		return "passes", true
	}
	return "status", false
}

// statusWords returns the words that the records use, or else those that the wrapper declares.
func (l *recordList) statusWords() *statusWords {
	var words statusWords
	for _, r := range l.records {
		words.learn(r.first(statusKeys...))
	}
	for _, word := range l.legend() {
		words.learn(word)
	}
	if l.Format == Issues {
		words.learn("closed")
		words.learn("open")
	}
	return &words
}

// legend returns the keys and scalars of the wrapper's rules, legends and examples.
func (l *recordList) legend() []string {
	if l.wrapper == nil {
		return nil
	}
	var words []string
	for _, m := range l.wrapper.members {
		for _, topic := range []string{"rules", "legend", "statuses", "validstatus", "example", "instructions"} {
			if strings.Contains(m.folded, topic) {
				words = append(words, m.value.words(3)...)
			}
		}
	}
	return words
}

// markGates records red then green, in a list that keeps such fields.
// The two flags go together, since a list may not show the second until a task has passed.
func (l *recordList) markGates(r *node, g Gates) []edit {
	fileKey := "test_file"
	if l.Format == Issues {
		fileKey = "regression_test_file"
	} else if l.Format != FeatureList {
		return nil
	}
	flags := l.uses("test_fails_before") || l.uses("test_passes_after")
	var edits []edit
	if g.TestFile != "" && (flags || l.uses(fileKey)) {
		edits = l.set(r, fileKey, scalar{str, g.TestFile})
	}
	if flags {
		edits = append(edits, l.set(r, "test_fails_before", scalar{literal, "true"})...)
		edits = append(edits, l.set(r, "test_passes_after", scalar{literal, "true"})...)
	}
	return edits
}

func (l *recordList) uses(name string) bool {
	key := fold(name)
	return slices.ContainsFunc(l.records, func(r record) bool { return r.member(key) != nil }) ||
		slices.ContainsFunc(l.legend(), func(word string) bool { return strings.Contains(word, name) })
}

// set returns the edit that gives a key a value, or none if it has that value.
func (l *recordList) set(r *node, name string, v scalar) []edit {
	switch m := r.member(fold(name)); {
	case m != nil && m.value.text == v.text:
		return nil
	case m == nil || m.inherited:
		return []edit{l.writer.add(r, name, v)}
	default:
		return []edit{l.writer.replace(r, m, v)}
	}
}
