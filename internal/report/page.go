package report

import (
	"cmp"
	"fmt"
	"strings"

	"bridle/internal/jsonval"
	"bridle/internal/text"
)

// A Query selects a page of a report. Page and Size are brought into range.
type Query struct {
	Page, Size int
	FailedOnly bool
	// Check is the exact name of the only check to show.
	Check string
}

// A Page is part of a stored report, with one item for each reason.
type Page struct {
	ID         string `json:"report_id"`
	Path       string `json:"report_path"`
	Number     int    `json:"page"`
	Size       int    `json:"page_size"`
	TotalPages int    `json:"total_pages"`
	TotalItems int    `json:"total_items"`
	Items      []Item `json:"items"`

	stored jsonval.Object
}

// An Item is one reason of a check, or a check that has none.
type Item struct {
	Kind   string        `json:"kind"`
	Check  jsonval.Value `json:"check"`
	Reason jsonval.Value `json:"reason"`
}

// Paginate pages a report as it is stored, so reports of any age or origin can be read.
func Paginate(stored jsonval.Object, path string, q Query) Page {
	items := []Item{}
	for _, check := range stored.Get("checks").Items() {
		fields := check.Object()
		if q.FailedOnly && fields.Get("passed").Truthy() || q.Check != "" && fields.Get("check").Text() != q.Check {
			continue
		}
		reasons := fields.Get("reasons").Items()
		if len(reasons) == 0 {
			items = append(items, Item{Kind: "check", Check: check})
		}
		for _, reason := range reasons {
			items = append(items, Item{"reason", check, reason})
		}
	}
	p := Page{ID: stored.Get("report_id").Text(), Path: path, Size: max(q.Size, 1), TotalItems: len(items), stored: stored}
	p.TotalPages = max(len(items)-1, 0)/p.Size + 1
	p.Number = min(max(q.Page, 1), p.TotalPages)
	items = items[p.skipped():]
	p.Items = items[:min(p.Size, len(items))]
	return p
}

func (p Page) skipped() int { return (p.Number - 1) * p.Size }

// Text returns the page for reading. The hint for the next page is made of command, which names
// the report, and flags, which say where it is.
func (p Page) Text(q Query, command, flags string) string {
	var b strings.Builder
	count := func(key string) string { return cmp.Or(p.stored.Get("summary").At(key).Text(), "0") }
	status := "FAILED"
	if p.stored.Get("passed").Truthy() {
		status = "PASSED"
	}
	fmt.Fprintf(&b, "report_id: %s\nreport_path: %s\ntask_id: %s\nstatus: %s\n", p.ID, p.Path, p.stored.Get("task_id").Text(), status)
	fmt.Fprintf(&b, "checks: total=%s failed=%s blocking=%s\n", count("total_checks"), count("failed_checks"), count("blocking_failures"))
	fmt.Fprintf(&b, "page: %d/%d items %d-%d of %d\n", p.Number, p.TotalPages, min(p.skipped()+1, p.TotalItems), p.skipped()+len(p.Items), p.TotalItems)
	for i, item := range p.Items {
		item.write(&b, p.skipped()+i+1)
	}
	if p.Number < p.TotalPages {
		fmt.Fprintf(&b, "\nnext: %s --page %d --page-size %d%s", command, p.Number+1, p.Size, flags)
		if q.FailedOnly {
			b.WriteString(" --failed-only")
		}
		if q.Check != "" {
			b.WriteString(" --check " + text.ShellWord(q.Check))
		}
		b.WriteString("\n")
	}
	return text.Plain(b.String())
}

func (item Item) write(b *strings.Builder, number int) {
	check := item.Check.Object()
	verdict := "FAIL"
	if check.Get("passed").Truthy() {
		verdict = "PASS"
	}
	fmt.Fprintf(b, "\n[%d] %s %s %s", number, check.Get("check").Text(), verdict, check.Get("severity").Text())
	if score := check.Get("score"); score.Given() {
		b.WriteString(" score=" + score.Text())
	}
	b.WriteString("\n")
	line := func(shown bool, label, value string) {
		if shown {
			fmt.Fprintf(b, "    %s%s\n", label, value)
		}
	}
	line(true, "", check.Get("summary").Text())
	if item.Kind == "check" {
		return
	}
	reason := readReason(item.Reason)
	line(reason.File.Truthy(), "file: ", reason.Place())
	line(true, "message: ", reason.Message)
	line(reason.Suggestion.Truthy(), "suggestion: ", reason.Suggestion.Text())
	line(reason.RequiresUserInput, "requires_user_input: ", "true")
	line(reason.Evidence.Truthy(), "evidence: ", jsonval.Line(reason.Evidence))
}
