package tui

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"bridle/internal/engine"
	"bridle/internal/task"
)

// screen returns exactly as many lines as the terminal has.
func (m *model) screen() []string {
	footer := m.footer()
	room := max(m.height-len(footer), 0)
	body := m.overview
	if m.opened != "" {
		body = m.story
	}
	lines := make([]string, room)
	copy(lines, body(room))
	return append(lines, footer...)[:m.height]
}

func (m *model) overview(height int) []string {
	lines := append([]string{m.title(), ""}, m.paragraph(bold, "", m.view.Headline, 2)...)
	if run := m.view.Run; run != nil && !strings.Contains(m.view.Headline, run.Stopped) {
		lines = append(lines, m.paragraph(yellow, "", run.Stopped, 2)...)
	}
	if len(m.cards) > 0 {
		lines = append(lines, m.progress())
	}
	if len(m.view.Spend) > 0 {
		lines = append(lines, m.spend())
	}
	if m.view.Next != "" {
		lines = append(lines, m.line(m.paint(faint, "Next  ")+m.paint(cyan, m.view.Next), ""))
	}
	lines = append(lines, m.paragraph(yellow, "", m.view.Problem, 3)...)
	const leastForTasks = 6
	lines = append(lines, m.workers(height-len(lines)-leastForTasks)...)
	if len(m.cards) == 0 {
		return append(lines, m.feed(height-len(lines))...)
	}
	return append(lines, m.tasks(height-len(lines))...)
}

func (m *model) title() string {
	run := m.view.Run
	if run == nil {
		return m.line(m.paint(bold, "bridle")+"  "+m.paint(plain, dotted(m.view.Project, m.view.List)), m.paint(faint, "no run yet"))
	}
	state := m.paint(faint, "took "+span(run.Ended.Sub(run.Started))+", until "+run.Ended.Local().Format("Jan 2 15:04"))
	if run.Live {
		state = m.paint(blue, "● running "+span(m.now.Sub(run.Started)))
	}
	return m.line(m.paint(bold, "bridle")+"  "+m.paint(plain, dotted(m.view.Project, run.Name)), m.paint(faint, fmt.Sprintf("run %d · ", run.ID))+state)
}

func (m *model) progress() string {
	total, skipped := len(m.cards), 0
	for _, card := range m.cards {
		if card.Status == task.Skipped {
			skipped++
		}
	}
	done := m.view.Lanes[engine.Finished] - skipped
	outlook := fmt.Sprintf("%d of %d", done, total)
	if skipped > 0 {
		outlook += fmt.Sprintf(", %d skipped", skipped)
	}
	switch left := m.view.Finish.Sub(m.now); {
	case m.view.Run == nil || !m.view.Run.Live:
	case m.view.Finish.IsZero():
		outlook += " · no estimate yet"
	case left > 0:
		outlook += " · about " + span(left) + " left"
	default:
		outlook += " · slower than so far"
	}
	width := max(m.inner()-ansi.StringWidth(outlook)-2, 0)
	bar, counted, drawn, lanes := "", 0, 0, m.view.Lanes
	for _, part := range []struct {
		tasks int
		cell  string
		style style
	}{{done, "█", green}, {lanes[engine.AtWork], "▓", blue}, {lanes[engine.Attention], "▒", yellow}, {lanes[engine.Queued] + skipped, "░", faint}} {
		if n := part.tasks; n > 0 {
			counted += n
			cells := min(max(width*counted/total-drawn, 1), width-drawn)
			bar, drawn = bar+m.paint(part.style, strings.Repeat(part.cell, cells)), drawn+cells
		}
	}
	return m.line(bar, outlook)
}

func (m *model) spend() string {
	var parts []string
	for _, amount := range m.view.Spend {
		part := amount.Unit.Format(amount.Run)
		if amount.Unit == task.Tokens && amount.Run >= 1e5 {
			part = fmt.Sprintf("%.1fM tokens", amount.Run/1e6)
		}
		if amount.Limit > 0 {
			part += fmt.Sprintf(" (%.0f%% of the limit)", math.Floor(100*amount.Total/amount.Limit))
		}
		parts = append(parts, part)
	}
	return m.line(m.paint(faint, "Spent ")+m.paint(plain, dotted(parts...)), "")
}

// workers gives each one line, and an agent a second for its latest action where there is room.
func (m *model) workers(height int) []string {
	workers := m.view.Workers
	if len(workers) == 0 || height < 3 {
		return nil
	}
	shown, remark := min(len(workers), height-2), ""
	if shown < len(workers) {
		remark = fmt.Sprintf("%d of %d", shown, len(workers))
	}
	lines, tall := []string{"", m.rule("At work", remark)}, len(workers)
	for _, w := range workers {
		if w.Kind != engine.Checking {
			tall++
		}
	}
	for _, w := range workers[:shown] {
		number, stage, doing := "●", m.paint(blue, w.Stage)+" "+m.paint(faint, span(m.now.Sub(w.Since))), w.Action
		if w.Number > 0 {
			number = fmt.Sprint(w.Number)
		}
		if w.Attempt > 1 {
			stage = m.paint(faint, fmt.Sprintf("attempt %d · ", w.Attempt)) + stage
		}
		if w.Kind == engine.Waiting {
			stage, doing = m.paint(yellow, "resumes in "+span(w.Until.Sub(m.now))), w.Stage
		}
		left, stage := m.paint(blue, number)+" "+m.paint(bold, w.Task)+" ", ansi.Truncate(stage, m.inner()*3/5, "…")
		if tall > height-2 || w.Kind == engine.Checking {
			lines = append(lines, m.line(left+m.paint(plain, cmp.Or(doing, w.Title, "The branch")), stage))
			continue
		}
		if doing != "" {
			doing = "  └ " + doing
		}
		lines = append(lines, m.line(left+m.paint(plain, w.Title), stage), m.line(m.paint(faint, doing), ""))
	}
	return lines
}

func (m *model) tasks(height int) []string {
	var why []string
	if card := m.selected(); card != nil {
		why = m.paragraph(faint, "    ", reasonOf(card), 2)
	}
	rows := max(height-2-len(why), 1)
	m.top = max(min(m.top, m.cursor, len(m.cards)-rows), m.cursor-rows+1, 0)
	shown := m.cards[m.top:min(m.top+rows, len(m.cards))]
	remark, idWidth := "", 0
	if len(shown) < len(m.cards) {
		remark = fmt.Sprintf("%d–%d of %d", m.top+1, m.top+len(shown), len(m.cards))
	}
	for _, card := range shown {
		idWidth = min(max(idWidth, ansi.StringWidth(card.ID)), m.inner()/3)
	}
	lines := []string{"", m.rule("Tasks", remark)}
	for i, card := range shown {
		mark, colour := sign(card.Status)
		pointer, weight := "  ", plain
		if m.top+i == m.cursor {
			pointer, weight = "❯ ", bold
		}
		left := pointer + m.paint(colour, mark) + " " + padded(m.paint(faint, card.ID), idWidth) + "  " + m.paint(weight, card.Title)
		if lines = append(lines, m.line(left, m.paint(colour, standing(card)))); m.top+i == m.cursor {
			lines = append(lines, why...)
		}
	}
	return lines
}

func standing(card *engine.Card) string {
	switch {
	case card.Held:
		return "held"
	case card.Accepted:
		return "accepted"
	}
	return cmp.Or(string(card.Level), string(card.Status))
}

func reasonOf(card *engine.Card) string {
	if card.Reason == "" && card.After != "" {
		return "after " + card.After
	}
	return card.Reason
}

// feed stands in for the tasks of a run that has none, such as a workflow's.
func (m *model) feed(height int) []string {
	events := m.view.Feed
	if len(events) == 0 {
		return nil
	}
	lines := []string{"", m.rule("Latest", "")}
	for _, event := range events[max(len(events)-max(height-2, 0), 0):] {
		lines = append(lines, m.line(m.paint(faint, event.Time.Local().Format("15:04"))+"  "+m.paint(plain, event.Message), ""))
	}
	return lines
}

func (m *model) footer() []string {
	if request := m.asking; request != nil {
		return m.question(request)
	}
	colour := green
	if m.failed {
		colour = red
	}
	lines := append(m.paragraph(red, "", m.trouble, 3), m.paragraph(colour, "", m.said, 3)...)
	keys := [][2]string{{"↑↓", "scroll"}}
	if m.opened == "" {
		keys = [][2]string{{"enter", "open"}}
	}
	if card := m.selected(); card == nil {
		keys = nil
	} else {
		for _, action := range card.Actions {
			keys = append(keys, [2]string{keyOf(action), strings.Replace(string(action), "cancel", "cancel task", 1)})
		}
	}
	if m.live() {
		keys = append(keys, [2]string{"c", "cancel run"})
	}
	if m.opened != "" {
		return append(lines, m.keys(append(keys, [2]string{"esc", "back"})...))
	}
	if len(m.view.Runs) > 1 {
		keys = append(keys, [2]string{"tab", "runs"})
	}
	return append(lines, m.keys(append(keys, [2]string{"q", "quit"})...))
}

func (m *model) keys(keys ...[2]string) string {
	var parts []string
	for _, key := range keys {
		parts = append(parts, m.paint(bold, key[0])+" "+m.paint(faint, key[1]))
	}
	return m.line(strings.Join(parts, "  "), "")
}

func (m *model) question(request *engine.Request) []string {
	verb, subject := strings.ToUpper(string(request.Action[:1]))+string(request.Action[1:]), " task "+request.Task
	if request.Task == "" {
		subject = " the run"
	}
	if takesNote(request.Action) {
		note := m.paint(plain, request.Note) + "█"
		return []string{
			m.line(m.paint(yellow, verb+subject+". A note for the agent, if you like:"), ""),
			m.line("> "+ansi.TruncateLeft(note, ansi.StringWidth(note)-m.inner()+2, ""), ""),
			m.keys([2]string{"enter", string(request.Action)}, [2]string{"esc", "back"}),
		}
	}
	consequence := "Its work is kept."
	if request.Action == engine.Accepting {
		consequence = "The checks run again, and it lands if they pass."
	}
	return append(m.paragraph(yellow, "", verb+subject+"? "+consequence, 2), m.keys([2]string{"y", "yes"}, [2]string{"n", "no"}))
}
