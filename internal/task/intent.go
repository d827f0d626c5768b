package task

import (
	"regexp"
	"strings"
	"sync"
)

var (
	mentionsTests = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(tests?|specs?)\b|_test\b|\btest_`) })
	mendsTests    = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\W*(fix|repair|make|get|implement|debug|mend|resolve)\b`)
	})
	asksForRed = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(write|add|create|commit|land)\b[^.\n]{0,40}\b(failing|red)\b[^.\n]{0,30}\b(tests?|specs?)\b` +
			`|\b(they|these|tests?|it|which|that|and)\s+(\w+\s+)?(must|should|will|are expected to|is expected to)\s+(initially\s+|still\s+)?fail\s*($|[^\w\s]|\n|\s(before|until|first|initially|for now|at first))` +
			`|\b(ensure|verify|confirm|see|watch)\s+(that\s+)?(they|them|it|(the\s+|these\s+)?tests?)\s+fails?\b` +
			`|\btests?[ -]first\b|\bred phase\b|\(red\)|\((must|should|expected to) fail\b|^\W*failing\s+(\w+\s+)?tests?\b`)
	})
	asksForPerson = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)[\[(](manual|human|person)[\])]|^\W*(manually\s+(verify|test|check|confirm|inspect|review)|manual(\s+(qa|test|testing|check|verification|review)\b|:))`)
	})
)

// WritesFailingTests reports whether the task's own words, or its section's, ask for tests
// that fail until a later task is done.
func (t *Task) WritesFailingTests() bool {
	if !mentionsTests().MatchString(t.Title) || mendsTests().MatchString(t.Title) {
		return false
	}
	return asksForRed().MatchString(strings.Join(append([]string{t.Title, t.Description, t.Section}, t.Criteria...), "\n"))
}

// NeedsPerson reports whether the title marks the task as one that only a person can confirm.
func (t *Task) NeedsPerson() bool { return asksForPerson().MatchString(t.Title) }
