package forge

import (
	"fmt"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

// wordJoiner has no width, and keeps GitHub from reading what is on its two sides as one word.
const wordJoiner = "\u2060"

var live = text.Pattern(`(?i)@[\pL\d]|#\d|\bgh-\d|/(?:issues|pull)/\d|(?:skip|no)[ -](?:ci|actions|checks)|(?:ci|actions) skip`)

// Inert returns other people's text as one line that mentions nobody, refers to no issue, and so closes none,
// and cannot turn a commit's checks off. It looks the same.
func Inert(s string, limit int) string {
	// Matches can overlap, as in @GH-1, so one pass is not enough.
	for s = text.Line(s, limit); live().MatchString(s); {
		s = live().ReplaceAllStringFunc(s, func(match string) string {
			runes := []rune(match)
			return string(runes[:len(runes)-1]) + wordJoiner + string(runes[len(runes)-1:])
		})
	}
	return s
}

// cell returns text as code in a table, where it is neither Markdown nor HTML. It is inert too, since a
// squash merge copies the body into a commit message.
func cell(s string) string {
	s = strings.NewReplacer("`", "'", `\|`, `\`+wordJoiner+`\|`, "|", `\|`, "<!--", "<"+wordJoiner+"!--").Replace(Inert(s, 160))
	if s == "" {
		return ""
	}
	return "`" + s + "`"
}

// A Page is Bridle's part of a pull request's body.
type Page struct {
	// Closes is the issue, or 0.
	Closes         int
	Head, BaseHead string
	// Commits are the branch's own, oldest first, without merges.
	Commits []PageCommit
	// Proof holds the checks that Bridle ran on Head, and Remote those that GitHub reports for it.
	Proof  []evidence.CheckRecord
	Remote Checks
	Ready  bool
}

// A PageCommit is one commit. Level is empty for one without a receipt.
type PageCommit struct {
	ID, Subject string
	Level       evidence.Level
	// Judges names the roles that passed it.
	Judges []string
}

const pageStart, pageEnd = "<!-- bridle:start -->", "<!-- bridle:end -->"

// mostRows bounds each table, so that a body stays under GitHub's 65,536 characters.
const mostRows = 60

func (p Page) String() string {
	var out strings.Builder
	out.WriteString(pageStart + "\n")
	if p.Closes > 0 {
		fmt.Fprintf(&out, "Closes #%d\n\n", p.Closes)
	}
	state := "Not ready yet: GitHub's checks have not all passed on it."
	if p.Ready {
		state = "**PR_READY**: " + p.Remote.Basis() + " on it."
	}
	fmt.Fprintf(&out, "The head is %s, which holds the base's %s. %s\n", p.Head, p.BaseHead, state)
	var commits, checks [][]string
	for _, c := range p.Commits {
		level := string(c.Level)
		if level == "" {
			level = "no receipt"
		}
		commits = append(commits, []string{c.ID, cell(c.Subject), cell(level), cell(strings.Join(c.Judges, ", "))})
	}
	for _, c := range p.Proof {
		checks = append(checks, []string{cell(c.Name), "Bridle", describe(c)})
	}
	if len(p.Proof) == 0 {
		checks = append(checks, []string{"none", "Bridle", "no check is set or detected"})
	}
	for _, c := range p.Remote {
		result := string(c.Result)
		if c.Required {
			result += " (required)"
		}
		checks = append(checks, []string{cell(c.Name), "GitHub", result})
	}
	writeTable(&out, []string{"Commit", "Subject", "Proof level", "Passed by"}, commits)
	writeTable(&out, []string{"Check on the head", "Run by", "Result"}, checks)
	out.WriteString("\nThe receipts are in `refs/notes/bridle`; `bridle verify` runs their checks again.\n" + pageEnd)
	return out.String()
}

func describe(c evidence.CheckRecord) string {
	switch {
	case c.Result == evidence.Green && c.Passed > 0:
		return "passed (" + text.Count(c.Passed, "test") + ")"
	case c.Result == evidence.Green:
		return "passed"
	case c.Result == evidence.Forgiven:
		return "only failures that the base has too"
	case c.Result == evidence.StillRed:
		return "fails, as on the base"
	}
	return "failed (advisory)"
}

func writeTable(out *strings.Builder, header []string, rows [][]string) {
	fmt.Fprintf(out, "\n| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows[:min(len(rows), mostRows)] {
		fmt.Fprintf(out, "| %s |\n", strings.Join(row, " | "))
	}
	if len(rows) > mostRows {
		fmt.Fprintf(out, "\nAnd %d more.\n", len(rows)-mostRows)
	}
}

// Within returns a body with the page in place of Bridle's earlier one. What people wrote around it stays.
func (p Page) Within(body string) string {
	if end := strings.LastIndex(body, pageEnd); end >= 0 {
		if start := strings.LastIndex(body[:end], pageStart); start >= 0 {
			return body[:start] + p.String() + body[end+len(pageEnd):]
		}
	}
	if strings.TrimSpace(body) == "" {
		return p.String()
	}
	return body + "\n\n" + p.String()
}
