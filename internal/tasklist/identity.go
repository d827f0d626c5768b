package tasklist

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"

	"bridle/internal/task"
)

// identify gives every task a key, and its position as ID if it has no id of its own.
// The ids that tasks come with must be unique.
func identify(tasks []task.Task) {
	ids, keys := make(names, len(tasks)), make(names, len(tasks))
	for i := range tasks {
		if t := &tasks[i]; t.ID != "" {
			ids.claim(t.ID)
			if t.Key == "" {
				t.Key = keyOf(t.ID)
			}
			t.Key = keys.claim(t.Key)
		}
	}
	for i := range tasks {
		if t := &tasks[i]; t.ID == "" {
			t.ID, t.Key = ids.claim(strconv.Itoa(i+1)), keys.claim(digest(t.Title))
		}
	}
}

// names counts the claims on each name.
type names map[string]int

// claim returns name, with an ordinal if it is taken.
func (n names) claim(name string) string {
	unique := name
	for n[unique] > 0 {
		n[name]++
		unique = name + "-" + strconv.Itoa(n[name])
	}
	n[unique] = 1
	return unique
}

// keyOf returns id, or a digest of it if it would not be one short word in a commit trailer.
func keyOf(id string) string {
	unsafe := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if len(id) > 64 || strings.ContainsFunc(id, unsafe) {
		return "id-" + digest(id)
	}
	return id
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:4])
}

// hasOwnID reports whether t's ID is a name that the list gave it, rather than a position.
func hasOwnID(t task.Task) bool { return t.Key == keyOf(t.ID) }

// Find returns the task that t is now, after the user may have edited the list:
// the one with its id and title, else the only one with its title, else the one with its own id.
// A position alone never matches.
func (l *List) Find(t task.Task) (task.Task, bool) {
	if i := l.index(t); i >= 0 {
		return l.Tasks[i], true
	}
	return task.Task{}, false
}

func (l *List) index(t task.Task) int {
	sameID := func(c *task.Task) bool { return c.ID == t.ID && hasOwnID(*c) && hasOwnID(t) }
	sameTitle := func(c *task.Task) bool { return c.Title == t.Title }
	for _, matches := range []func(*task.Task) bool{
		func(c *task.Task) bool { return sameTitle(c) && sameID(c) },
		sameTitle,
		// Tasks that share a title are told apart by their surroundings first, since ordinals shift.
		func(c *task.Task) bool {
			return sameTitle(c) && c.Section == t.Section && c.Description == t.Description && !hasOwnID(t)
		},
		func(c *task.Task) bool { return sameTitle(c) && c.Key == t.Key },
		func(c *task.Task) bool { return sameTitle(c) && c.ID == t.ID },
		sameID,
	} {
		if i := l.only(matches); i >= 0 {
			return i
		}
	}
	return -1
}

// only returns the index of the one task that matches, or -1 if none or several do.
func (l *List) only(matches func(*task.Task) bool) int {
	found := -1
	for i := range l.Tasks {
		if matches(&l.Tasks[i]) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}
