package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"bridle/internal/task"
	"bridle/internal/text"
)

// A frame is what drawing depends on, apart from the run.
type frame struct {
	width, height int
	// styled is false under NO_COLOR. Nothing is told by colour alone.
	styled bool
	now    time.Time
}

// A style is a terminal's own attribute or one of its sixteen colours, so that it suits a light theme and a dark one.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	blue   style = "34"
	cyan   style = "36"
)

// paint returns one line of anyone's text in a style. All text reaches the screen through it.
func (f frame) paint(s style, words string) string {
	words = strings.ReplaceAll(tabless(words), "\n", " ")
	if !f.styled || s == plain || words == "" {
		return words
	}
	return "\x1b[" + string(s) + "m" + words + "\x1b[m"
}

// inner is the width between the margins.
func (f frame) inner() int { return max(f.width-2, 1) }

// line sets text against both margins. The left is cut to make room for the right.
func (f frame) line(left, right string) string {
	room := f.inner() - ansi.StringWidth(right) - 2
	if right == "" || room < f.inner()/4 {
		return " " + ansi.Truncate(left, f.inner(), "…")
	}
	return " " + padded(left, room) + "  " + right
}

// padded cuts or fills text to a width.
func padded(s string, width int) string {
	s = ansi.Truncate(s, width, "…")
	return s + strings.Repeat(" ", max(width-ansi.StringWidth(s), 0))
}

// paragraph wraps text after an indent, to at most limit lines.
func (f frame) paragraph(s style, indent, words string, limit int) (lines []string) {
	if words = strings.TrimSpace(tabless(words)); words == "" {
		return nil
	}
	wrapped := strings.Split(ansi.Wrap(words, max(f.inner()-ansi.StringWidth(indent), 1), ""), "\n")
	if len(wrapped) > limit {
		wrapped = append(wrapped[:limit-1], strings.Join(wrapped[limit-1:], " "))
	}
	for _, part := range wrapped {
		lines = append(lines, f.line(indent+f.paint(s, part), ""))
	}
	return lines
}

func tabless(words string) string { return strings.ReplaceAll(text.Plain(words), "\t", "    ") }

// rule starts a section.
func (f frame) rule(title, remark string) string {
	left := f.paint(bold, title) + " "
	if remark != "" {
		remark = " " + remark
	}
	length := f.inner() - ansi.StringWidth(left) - ansi.StringWidth(remark)
	return f.line(left+f.paint(faint, strings.Repeat("─", max(length, 0))+remark), "")
}

// sign returns the mark and the colour of a status.
func sign(status task.Status) (string, style) {
	switch status {
	case task.Done:
		return "✓", green
	case task.Failed:
		return "✗", red
	case task.Waiting, task.Blocked:
		return "!", yellow
	case task.Running:
		return "●", blue
	}
	return "·", faint
}

func span(d time.Duration) string {
	switch seconds := max(int(d.Round(time.Second).Seconds()), 0); {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm %02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh %02dm", seconds/3600, seconds/60%60)
	}
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}
