package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"bridle/internal/engine"
	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
)

// story returns the screen of the task that is open: its attempts, the latest first.
func (m *model) story(height int) []string {
	t := m.task
	if t == nil {
		return []string{m.title()}
	}
	mark, colour := sign(t.Status)
	head := []string{m.title(), "", m.line(m.paint(colour, mark)+" "+m.paint(bold, t.ID+"  "+t.Title), m.paint(colour, standing(t.Card)))}
	lines := m.paragraph(colour, "  ", reasonOf(t.Card), 8)
	lines = append(lines, m.paragraph(faint, "  ", dotted(t.Commit[:min(len(t.Commit), 8)], t.Usage.String()), 2)...)
	lines = append(lines, m.paragraph(plain, "  ", t.Description, 12)...)
	if t.Receipt != nil {
		lines = append(lines, m.paragraph(plain, "  ", "Receipt: "+t.Receipt.Predicate.Summary(), 2)...)
	}
	for _, attempt := range slices.Backward(t.History) {
		lines = append(lines, "", m.rule(fmt.Sprintf("Attempt %d", attempt.Number), attempt.Started.Local().Format("Jan 2 15:04")))
		for _, step := range attempt.Steps {
			lines = append(lines, m.step(step)...)
		}
		lines = append(append(lines, ""), m.paragraph(faint, "  ", attempt.NoDiff, 1)...)
		for line := range strings.Lines(attempt.Diff) {
			lines = append(lines, m.diffLine(line)...)
		}
	}
	if len(t.History) == 0 {
		lines = append(lines, "", m.line(m.paint(faint, "No run has tried this task."), ""))
	}
	m.scroll = max(min(m.scroll, len(lines)-(height-len(head))), 0)
	return append(head, lines[m.scroll:]...)
}

func (m *model) step(step *engine.Step) []string {
	mark, colour, message := "·", faint, step.Message
	report := cmp.Or(step.Report, &pipeline.Report{})
	failed := step.Outcome == evidence.Failed && !step.Baseline
	switch {
	case step.Kind == ledger.TaskFinished:
		mark, colour = sign(step.Status)
	case step.Kind == ledger.Rework:
		mark, colour, message = "↩", red, step.Told()
	case failed, report.Verdict == pipeline.Rework:
		mark, colour = "✗", red
	case step.Outcome == evidence.Passed && !step.Baseline, report.Verdict == pipeline.Pass:
		mark, colour = "✓", green
	}
	lines := m.paragraph(plain, "  ", message, 4)
	if len(lines) > 0 {
		lines[0] = m.line(m.paint(colour, mark)+strings.TrimPrefix(lines[0], "  "), "")
	}
	for _, finding := range report.Findings {
		lines = append(lines, m.paragraph(yellow, "    ", dotted(finding.Severity, finding.File, finding.Message), 4)...)
	}
	if failed || step.Kind == ledger.AgentFinished {
		said := strings.Split(step.Detail, "\n")
		lines = append(lines, m.paragraph(faint, "  │ ", strings.Join(said[max(len(said)-8, 0):], "\n"), 10)...)
	}
	for _, file := range step.Files {
		lines = append(lines, m.line(m.paint(faint, "    kept "+file.Name), ""))
	}
	return lines
}

// diffLine wraps, since a person accepts work on what they see here.
func (m *model) diffLine(line string) (lines []string) {
	colour := plain
	switch {
	case strings.HasPrefix(line, "diff --git "):
		colour = bold
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "index "):
		colour = faint
	case strings.HasPrefix(line, "+"):
		colour = green
	case strings.HasPrefix(line, "-"):
		colour = red
	case strings.HasPrefix(line, "@@"):
		colour = cyan
	}
	for part := range strings.SplitSeq(ansi.Hardwrap(tabless(strings.TrimSuffix(line, "\n")), max(m.inner()-2, 1), true), "\n") {
		lines = append(lines, m.line("  "+m.paint(colour, part), ""))
	}
	return lines
}
