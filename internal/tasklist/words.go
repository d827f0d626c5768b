package tasklist

import (
	"strconv"
	"strings"
	"unicode"

	"bridle/internal/task"
	"bridle/internal/text"
)

// fold keeps the letters and digits of s, in lower case, so that dependsOn, depends_on and "Depends On" are one word.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

// statusOf reads a status word. One that it does not know is pending.
func statusOf(word string) (status task.Status, known bool) {
	switch fold(word) {
	case "done", "complete", "completed", "pass", "passed", "passing", "closed", "finished", "resolved":
		return task.Done, true
	case "skip", "skipped", "deferred", "cancelled", "canceled", "wontfix", "wontdo", "obsolete":
		return task.Skipped, true
	case "blocked":
		return task.Blocked, true
	case "", "inprogress", "doing", "started", "active", "wip", "review", "inreview", "fail", "failed":
		return task.Pending, true
	}
	return task.Pending, meansUnstarted(word)
}

func meansUnstarted(word string) bool {
	switch fold(word) {
	case "pending", "todo", "open", "notstarted", "new", "planned", "backlog", "ready", "failing":
		return true
	}
	return false
}

func meansDone(word string) bool {
	status, _ := statusOf(word)
	return status == task.Done
}

// meansNothing reports whether s is a way to write that there is nothing to list.
func meansNothing(s string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(s), " ")
	switch fold(first) {
	case "none", "na", "no", "nothing", "null":
		return true
	}
	return fold(s) == ""
}

func meansBug(word string) bool {
	word = fold(word)
	return word == "bug" || word == "bugfix"
}

var priorityWord = text.Pattern(`(?i)^[^\pL\d-]*(?:P?(-?\d{1,9})|(critical|urgent|high|medium|normal|low))\b`)

// priorityOf reads a number, P and a number, or a word. It returns nil for anything else.
func priorityOf(s string) *int {
	m := priorityWord().FindStringSubmatch(s)
	if m == nil {
		return nil
	}
	switch strings.ToLower(m[2]) {
	case "critical", "urgent":
		return new(0)
	case "high":
		return new(1)
	case "medium", "normal":
		return new(2)
	case "low":
		return new(3)
	}
	n, _ := strconv.Atoi(m[1]) // nine digits always fit
	return &n
}

// inCaseOf returns a lower-case ASCII word in the case of model: done, Done or DONE.
func inCaseOf(model, word string) string {
	letters := strings.TrimFunc(model, func(r rune) bool { return !unicode.IsLetter(r) })
	switch {
	case letters == strings.ToLower(letters):
		return word
	case letters == strings.ToUpper(letters):
		return strings.ToUpper(word)
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// statusWords are the words that a file uses for done and for not started.
type statusWords struct{ done, pending string }

// learn keeps the first word of each meaning.
func (w *statusWords) learn(word string) {
	if w.done == "" && meansDone(word) {
		w.done = word
	}
	if w.pending == "" && meansUnstarted(word) {
		w.pending = word
	}
}

// word returns the word to put in place of old.
func (w *statusWords) word(done bool, old string) string {
	own, usual := w.pending, "pending"
	if done {
		own, usual = w.done, "done"
	}
	if own != "" {
		return own
	}
	return inCaseOf(old, usual)
}

// allOf joins shell commands into one that passes if each does.
// A command that could leak into its neighbours gets a subshell.
func allOf(commands []string) string {
	if len(commands) == 1 {
		return commands[0]
	}
	parts := make([]string, len(commands))
	for i, command := range commands {
		switch first, _, _ := strings.Cut(command, " "); {
		case strings.ContainsAny(command, "#\n"):
			parts[i] = "( " + command + "\n)"
		case strings.ContainsAny(command, ";&|") || first == "cd" || first == "exit" || first == "exec":
			parts[i] = "( " + command + " )"
		default:
			parts[i] = command
		}
	}
	return strings.Join(parts, " && ")
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
