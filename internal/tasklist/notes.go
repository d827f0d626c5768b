package tasklist

import (
	"fmt"
	"slices"
	"strconv"

	"bridle/internal/text"
)

const (
	maxNotes     = 20
	maxNoteLines = 5
)

// notes gathers remarks on a file. A remark made of many lines is said once.
type notes struct {
	order []string
	lines map[string][]int
}

// add records a remark on a line, or on the whole file if line is 0.
func (n *notes) add(line int, remark string) {
	lines, known := n.lines[remark]
	if !known {
		n.order = append(n.order, remark)
	}
	if n.lines == nil {
		n.lines = map[string][]int{}
	}
	if line > 0 && (len(lines) == 0 || lines[len(lines)-1] != line) {
		lines = append(lines, line)
	}
	n.lines[remark] = lines
}

func (n *notes) sentences() []string {
	var out []string
	for _, remark := range n.order[:min(len(n.order), maxNotes)] {
		var numbers []string
		for _, line := range slices.Sorted(slices.Values(n.lines[remark])) {
			numbers = append(numbers, strconv.Itoa(line))
		}
		switch len(numbers) {
		case 0:
			out = append(out, remark)
		case 1:
			out = append(out, "line "+numbers[0]+": "+remark)
		default:
			out = append(out, "lines "+text.List(numbers, maxNoteLines)+": "+remark)
		}
	}
	if more := len(n.order) - maxNotes; more > 0 {
		out = append(out, fmt.Sprintf("and %d more", more))
	}
	return out
}

// quoted returns a short piece of the user's text, fit for a message.
func quoted(s string) string { return `"` + text.Line(s, 40) + `"` }
