package planning

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"bridle/internal/evidence"
	"bridle/internal/secret"
	"bridle/internal/task"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

// MaxSize is the size in bytes of the largest document.
const MaxSize = 256 << 10

// A Review is what Bridle makes of a document. It is acceptable if there are no problems.
type Review struct {
	Step     Step     `json:"step"`
	File     string   `json:"file"`
	Problems []string `json:"problems,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Checks are the repository checks that a plan proposes.
	Checks []string `json:"checks,omitempty"`
	// Tasks counts the tasks of a list.
	Tasks int `json:"tasks,omitempty"`

	objection func(command string) string
}

// A section is a part that a document must have. Any heading with one of the words will do.
type section struct {
	title string
	words []string
}

var required = map[Step][]section{
	Constitution: {{"Principles", []string{"principle"}}},
	Spec:         {{"Requirements", []string{"requirement"}}, {"Acceptance criteria", []string{"acceptance", "success criteria", "scenario"}}},
	Plan:         {{"Stack", []string{"stack", "technical context", "technolog"}}},
}

// Validate reviews a step's document. Objection returns why a proposed command must not be run, or "".
func Validate(step Step, file string, content []byte, objection func(command string) string) Review {
	r := Review{Step: step, File: file, objection: objection}
	if r.Problems = Unfit(file, content); len(r.Problems) > 0 {
		return r
	}
	if open := bytes.Count(content, []byte("NEEDS CLARIFICATION")); open > 0 {
		r.warn("%s has %s marked NEEDS CLARIFICATION", file, text.Count(open, "point"))
	}
	if step == Tasks {
		r.readTasks(content)
		return r
	}
	document := readOutline(bytes.TrimPrefix(content, []byte("\ufeff")))
	for _, s := range required[step] {
		if isPlaceholder(document.text(document.under(s.words...)...)) {
			r.object("%s needs a section `## %s` with real content", file, s.title)
		}
	}
	if step == Plan {
		r.readChecks(document)
	}
	return r
}

// Unfit returns why a file must not be committed, whatever it says.
func Unfit(file string, content []byte) []string {
	switch {
	case len(content) > MaxSize:
		return []string{fmt.Sprintf("%s is over %d KB; make it shorter", file, MaxSize>>10)}
	case len(bytes.TrimSpace(content)) == 0:
		return []string{file + " is empty"}
	case bytes.IndexByte(content, 0) >= 0:
		return []string{file + " is not UTF-8 text; save it as that"}
	}
	var problems []string
	for _, found := range secret.Find(content) {
		problems = append(problems, fmt.Sprintf("%s:%d holds a secret (%s); remove it", file, found.Line, found.Kind))
	}
	return problems
}

func (r *Review) object(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

func (r *Review) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func isPlaceholder(body string) bool {
	words := strings.FieldsFunc(strings.ToLower(body), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return !slices.ContainsFunc(words, func(word string) bool { return word != "todo" && word != "tbd" })
}

func (r *Review) readChecks(document outline) {
	if r.Checks = document.commands(document.under("checks")); len(r.Checks) == 0 {
		r.object("%s needs a section `## Checks` that lists at least one command, as in: - `make test`", r.File)
	}
	for _, command := range r.Checks {
		r.checkCommand(r.File, command)
	}
}

func (r *Review) checkCommand(where, command string) {
	shown := text.Line(command, 100)
	if _, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err != nil {
		r.object("%s: `%s` is not a shell command (%v)", where, shown, err)
	} else if why := r.objection(command); why != "" {
		r.object("%s: `%s` cannot be a check: %s", where, shown, why)
	} else if evidence.CannotFail(command) {
		r.warn("%s: `%s` cannot fail, so it proves nothing", where, shown)
	}
}

func (r *Review) readTasks(content []byte) {
	list, err := tasklist.Parse(r.File, content)
	if err != nil {
		r.object("%v", err)
		return
	}
	if r.Tasks = len(list.Tasks); r.Tasks == 0 {
		r.object("%s holds no tasks; write each as `- [ ] T001 title`, outside any code fence", r.File)
		return
	}
	for _, note := range list.Notes {
		if losesWork(note) {
			r.object("%s", note)
		} else {
			r.warn("%s", note)
		}
	}
	items := make([]task.Item, len(list.Tasks))
	for i, t := range list.Tasks {
		items[i].Task = &list.Tasks[i]
		switch where := fmt.Sprintf("%s:%d", r.File, t.Line); {
		case t.Check != "":
			r.checkCommand(where, t.Check)
		case t.TestFile == "" && t.Status == task.Pending && !t.NeedsPerson():
			r.object("%s: task %s has no check; add a line under it such as: - Check: `make test-login`", where, t.ID)
		}
	}
	for _, err := range task.CheckDependencies(items) {
		r.object("%s:%d: %v", r.File, err.Task.Line, err)
	}
}

// losesWork reports whether a reader's note says that a task or a dependency was left out.
func losesWork(note string) bool {
	return slices.ContainsFunc([]string{"matches no task", "repeats an earlier id", "never closed"}, func(s string) bool { return strings.Contains(note, s) })
}

// KeepProgress ticks exactly those tasks of a new list that the old one had done, under the same title,
// since no agent's tick counts. It also returns the done tasks that the new list lacks.
// A list that cannot be read is returned as it is, for [Validate] to report.
func KeepProgress(file string, old, content []byte) (marked []byte, lost []string, err error) {
	list, err := tasklist.Parse(file, content)
	if err != nil {
		return content, nil, nil
	}
	done := map[string]bool{}
	if before, err := tasklist.Parse(file, old); err == nil {
		for _, t := range before.Tasks {
			if now, found := list.Find(t); t.Status == task.Done && found && now.Title == t.Title {
				done[now.Key] = true
			} else if t.Status == task.Done {
				lost = append(lost, t.ID)
			}
		}
	}
	for _, t := range list.Tasks {
		if done[t.Key] == (t.Status == task.Done) {
			continue
		}
		if content, err = tasklist.Set(file, content, t, tasklist.Mark{Done: done[t.Key]}); err != nil {
			return nil, nil, err
		}
	}
	return content, lost, nil
}
