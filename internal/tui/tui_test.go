package tui

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/task"
)

// busy returns the model of a live run in which all text is the given words.
func busy(words string, tasks, workers int) *model {
	now := time.Date(2030, 1, 1, 3, 0, 0, 0, time.UTC)
	view := &engine.View{
		Project: words, Headline: words, Run: &engine.RunInfo{ID: 1, Name: words, Live: true, Started: now.Add(-time.Hour)},
		Lanes: map[engine.Lane]int{engine.Attention: tasks}, Finish: now.Add(90 * time.Minute),
		Spend: []engine.Amount{{Unit: task.CostUSD, Run: 5, Total: 10, Limit: 20}}, Feed: []ledger.Event{{Message: words}},
	}
	for i := range tasks {
		view.Cards = append(view.Cards, &engine.Card{
			ID: fmt.Sprint("T", i), Title: words, Reason: words, Status: task.Waiting, Lane: engine.Attention,
			Actions: []engine.Action{engine.Accepting, engine.Rejecting, engine.Retrying},
		})
	}
	for i := range workers {
		view.Workers = append(view.Workers, engine.Worker{Number: i + 1, Task: fmt.Sprint("W", i+1), Title: words, Stage: words, Action: words, Since: now})
	}
	m := &model{frame: frame{width: 80, height: 24, now: now}}
	m.show(view)
	return m
}

func TestEightWorkersAndACountdownFitTheSmallestScreen(t *testing.T) {
	m := busy("words", 5000, 8)
	m.view.Workers[7].Kind, m.view.Workers[7].Until = engine.Waiting, m.now.Add(125*time.Second)
	screen := strings.Join(m.screen(), "\n")
	for _, want := range []string{"1 W1", "8 W8", "resumes in 2m 05s", "about 1h 30m left", "$5.00 (50% of the limit)", "❯ ! T0", "a accept", "q quit"} {
		if !strings.Contains(screen, want) {
			t.Errorf("no %q in:\n%s", want, screen)
		}
	}
}

func TestAnyTextAndKeysStayInertAndOnTheScreen(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"word ", "図書館", "👩‍🔬", "\x1b[2J", "\x1b]0;title\a", "\n", "\r", "\t", "\u009b", "\xff", strings.Repeat("long", 30)}
	keys := []rune{tea.KeyDown, tea.KeyUp, tea.KeyEnd, tea.KeyPgDown, tea.KeyEnter, tea.KeyEscape, tea.KeyBackspace, 'a', 'r', 'c', 'n'}
	for range 150 {
		var words string
		for range random.IntN(12) {
			words += pieces[random.IntN(len(pieces))]
		}
		m := busy(words, random.IntN(40), random.IntN(12))
		m.Update(tea.WindowSizeMsg{Width: 2 + random.IntN(120), Height: 1 + random.IntN(40)})
		for range 10 {
			m.Update(tea.KeyPressMsg{Code: keys[random.IntN(len(keys))]})
			m.Update(tea.PasteMsg{Content: words})
			if m.opened != "" {
				step := &engine.Step{Event: ledger.Event{Kind: ledger.AgentFinished, Message: words, Detail: words}}
				m.task = &engine.TaskView{Card: m.selected(), Description: words, History: []*engine.Attempt{{Diff: words, Steps: []*engine.Step{step}}}}
			}
			lines := m.screen()
			if len(lines) != m.height {
				t.Fatalf("%d lines on a screen of %d", len(lines), m.height)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) > m.width || strings.ContainsAny(line, "\x1b\a\n\r\t\u009b") {
					t.Fatalf("at width %d, %q is drawn as %q", m.width, words, line)
				}
			}
		}
	}
}

func TestAQuestionKeepsItsTaskWhenTheListChanges(t *testing.T) {
	m := busy("words", 3, 0)
	m.Update(tea.KeyPressMsg{Code: 'a', Text: "a"})
	later := *m.view
	later.Cards = later.Cards[1:]
	m.show(&later)
	if screen := strings.Join(m.screen(), "\n"); !strings.Contains(screen, "Accept task T0?") {
		t.Errorf("the question has changed:\n%s", screen)
	}
}

func TestNoKeyActsOnAnotherTaskOnceTheOpenOneIsGone(t *testing.T) {
	m := busy("words", 3, 0)
	m.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	later := *m.view
	later.Cards = later.Cards[1:]
	m.show(&later)
	if m.Update(tea.KeyPressMsg{Code: 'a', Text: "a"}); m.asking != nil {
		t.Errorf("it asks about %+v", m.asking)
	}
}

func TestALongLineOfADiffIsShownToItsEnd(t *testing.T) {
	m := busy("words", 1, 0)
	m.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	m.task = &engine.TaskView{Card: m.selected(), History: []*engine.Attempt{{Diff: "+" + strings.Repeat("long ", 40) + "DROP\n"}}}
	if screen := strings.Join(m.screen(), "\n"); !strings.Contains(screen, "DROP") {
		t.Errorf("its end is missing:\n%s", screen)
	}
}

func TestQDoesNotCutALandingShort(t *testing.T) {
	m := busy("words", 1, 0)
	quits := func() bool {
		_, cmd := m.Update(tea.KeyPressMsg{Code: 'q', Text: "q"})
		return cmd != nil
	}
	m.Update(tea.KeyPressMsg{Code: 'a', Text: "a"})
	m.Update(tea.KeyPressMsg{Code: 'y', Text: "y"})
	if quits() || !strings.Contains(m.said, "ctrl+c") {
		t.Errorf("during the landing it quit, or said %q", m.said)
	}
	if m.Update(acted{said: "It has landed."}); !quits() {
		t.Error("it does not quit afterwards")
	}
}
