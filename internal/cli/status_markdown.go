package cli

import (
	"bridle/internal/engine"
	"bridle/internal/text"
)

// These bounds keep the page within what GitHub takes for a pull request's body.
const (
	maxMarkdownProblems = 20
	maxMarkdownLanded   = 100
)

// printMarkdown prints the summary with none of the user's or an agent's text as markup.
func (a *app) printMarkdown(s *engine.Summary) {
	a.printf("### %s\n\n- %s\n", text.Markdown(s.Lead, 300), text.Markdown(standing(s), 600))
	for _, fact := range a.facts(s) {
		a.printf("- %s\n", text.Markdown(fact, 1200))
	}
	if len(s.Attention) > 0 {
		a.printf("\n#### Not done\n\n")
	}
	problems, more := shortlist(s.Attention, maxMarkdownProblems)
	for _, entry := range problems {
		word, cause, next := a.explain(entry)
		a.printf("- **%s** %s: %s\n", word, text.Markdown(entry.ID, 40), text.Markdown(entry.Title, 90))
		if cause != "" {
			a.printf("  - %s\n", text.Markdown(cause, 400))
		}
		if next != "" {
			a.printf("  - Next: %s\n", text.CodeSpan(text.Line(next, 300)))
		}
	}
	if more > 0 {
		a.printf("- and %d more; `bridle task list --open` names them\n", more)
	}
	a.printMarkdownLanded(s.Landed)
	if pr := s.Readiness; pr != nil && !pr.Ready {
		a.printf("\n#### Not ready for a pull request\n\n")
		for _, obstacle := range pr.InTheWay {
			a.printf("- %s\n", text.Markdown(obstacle, 600))
		}
	}
	if s.Next != "" {
		a.printf("\nNext: %s\n", text.CodeSpan(s.Next))
	}
}

func (a *app) printMarkdownLanded(landed []*engine.Entry) {
	if len(landed) == 0 {
		return
	}
	a.printf("\n#### Landed in the last run\n\n| Task | Title | Level | Commit |\n|---|---|---|---|\n")
	for _, entry := range landed[:min(len(landed), maxMarkdownLanded)] {
		a.printf("| %s | %s | %s | %.8s |\n", text.Markdown(entry.ID, 40), text.Markdown(entry.Title, 90), levelOf(entry), entry.Commit)
	}
	if more := len(landed) - maxMarkdownLanded; more > 0 {
		a.printf("\nAnd %d more.\n", more)
	}
}
