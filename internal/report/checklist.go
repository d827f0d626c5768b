package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bridle/internal/jsonval"
)

// A Criterion is one item of a Markdown checklist, as asked or as answered.
type Criterion struct {
	ID                                 string
	Met                                bool
	Text, Evidence, Reason, Suggestion string
}

var (
	checklistItem  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*[-*+]\s+\[([ xX]?)\]\s+(\S.*)$`) })
	checklistID    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^[*`]*item_id[*`]*:[*`\\s]*([^\\s*`]+)") })
	checklistField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*(?:[-*+]\s+)?\**(criterion|evidence|reason|suggestion)\**:\**\s*(.*)$`)
	})
)

// ReadChecklist returns the items of a checklist. One written as plain text, with no
// "item_id:", is its own criterion and has its position for an id.
func ReadChecklist(markdown string) []Criterion {
	var items []Criterion
	var open *string
	for line := range strings.Lines(markdown) {
		line = strings.TrimRight(line, " \t\r\n")
		if m := checklistItem().FindStringSubmatch(line); m != nil {
			item := Criterion{ID: fmt.Sprintf("item_%d", len(items)+1), Met: strings.EqualFold(m[1], "x"), Text: m[2]}
			if id := checklistID().FindStringSubmatch(m[2]); id != nil {
				item.ID, item.Text = id[1], ""
			}
			items, open = append(items, item), nil
		} else if m := checklistField().FindStringSubmatch(line); m != nil && len(items) > 0 {
			open = items[len(items)-1].field(m[1])
			*open = m[2]
		} else if open != nil && strings.HasPrefix(line, " ") {
			*open += " " + strings.TrimSpace(line)
		} else {
			open = nil
		}
	}
	return items
}

func (c *Criterion) field(label string) *string {
	switch strings.ToLower(label) {
	case "criterion":
		return &c.Text
	case "evidence":
		return &c.Evidence
	case "reason":
		return &c.Reason
	}
	return &c.Suggestion
}

// BlankChecklist writes criteria out for a judge to fill in.
func BlankChecklist(asked []Criterion) string {
	var b strings.Builder
	for _, c := range asked {
		fmt.Fprintf(&b, "- [ ] item_id: %s\n  Criterion: %s\n  Evidence:\n  Reason:\n  Suggestion:\n", c.ID, cmp.Or(c.Text, c.ID))
	}
	return b.String()
}

// Grade returns the result of a judge's answer. Only the criteria that were asked count, and one
// that the judge left out is not met. Of several answers to one criterion, the last counts.
func Grade(name string, severity Severity, asked []Criterion, answer string) Result {
	answers := ReadChecklist(answer)
	if len(answers) == 0 || len(asked) == 0 {
		return Problem{"The judge did not fill in the checklist.", "Its answer has no checklist item.",
			"Run the check again, or give it another agent or model.", jsonval.Object{}.With("answer", tail(answer))}.Result(name, severity)
	}
	slices.Reverse(answers)
	result := Result{Check: name, Severity: severity, Reasons: []Reason{}}
	for _, c := range asked {
		given := Criterion{Reason: "The judge left this item out."}
		if i := slices.IndexFunc(answers, func(a Criterion) bool { return a.ID == c.ID }); i >= 0 {
			given = answers[i]
		}
		if !given.Met {
			result.Reasons = append(result.Reasons, Problem{
				Message:    c.ID + ": " + cmp.Or(given.Reason, "The criterion is not met."),
				Suggestion: cmp.Or(given.Suggestion, "Meet this criterion: "+cmp.Or(c.Text, c.ID)),
				Evidence:   jsonval.Object{}.With("item_id", c.ID).With("criterion", c.Text).With("evidence", given.Evidence),
			}.reason())
		}
	}
	met := len(asked) - len(result.Reasons)
	result.Passed = met == len(asked)
	result.Summary = fmt.Sprintf("%d of %d criteria are met.", met, len(asked))
	result.Score = jsonval.Of(float64(met) / float64(len(asked)))
	result.Metadata = jsonval.Object{}.With("checked", met).With("total", len(asked))
	return result
}
