// Package tui is `bridle watch`: a run's view on a terminal, with keys for a person's decisions.
//
// It shows what the engine's viewer gives it, and decides nothing.
package tui

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"bridle/internal/engine"
	"bridle/internal/proc"
)

// pause is the time between two looks at the run.
const pause = 500 * time.Millisecond

// A Terminal is where the program runs.
type Terminal struct {
	In  io.Reader
	Out io.Writer
	Env []string
}

// Watch shows a run, or with zero whichever is the latest, until the user leaves. That does nothing to the run.
func Watch(ctx context.Context, viewer *engine.Viewer, run int64, first *engine.View, terminal Terminal) error {
	ctx, leave := context.WithCancel(ctx)
	defer viewer.Wait()
	defer leave()
	m := &model{ctx: ctx, viewer: viewer, run: run, frame: frame{width: 80, height: 24, styled: proc.Getenv(terminal.Env, "NO_COLOR") == ""}}
	m.show(first)
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(terminal.In), tea.WithOutput(terminal.Out),
		tea.WithEnvironment(terminal.Env), tea.WithoutSignalHandler(), tea.WithFPS(30)).Run()
	if errors.Is(err, tea.ErrProgramKilled) && ctx.Err() != nil {
		return nil
	}
	return err
}

// Still returns the first screen as plain text, for where there is no terminal.
func Still(view *engine.View) string {
	m := &model{frame: frame{width: 80, height: 24, now: time.Now()}}
	m.show(view)
	m.cursor = -1
	return strings.TrimRight(strings.Join(m.overview(m.height), "\n"), "\n") + "\n"
}

type model struct {
	frame
	ctx    context.Context
	viewer *engine.Viewer
	run    int64

	view *engine.View
	// cards holds the view's tasks by lane. The cursor is on one of them, and top is the first on the screen.
	cards       []*engine.Card
	cursor, top int
	// opened is the id of the task that fills the screen, if one does.
	opened string
	task   *engine.TaskView
	scroll int

	// asking is a decision that has yet to be confirmed, and acting is set while one is carried out.
	asking *engine.Request
	acting bool
	// said answers the last key, and trouble is why the view is out of date.
	said, trouble string
	failed        bool
	// looks numbers the requests for a view, so that the answer to an overtaken one is dropped.
	looks int
}

type (
	due  struct{ look int }
	seen struct {
		look int
		view *engine.View
		task *engine.TaskView
		err  error
	}
	acted struct {
		said string
		err  error
	}
)

func (m *model) Init() tea.Cmd { return m.look() }

func (m *model) look() tea.Cmd {
	m.looks++
	look, viewer, run, id := m.looks, m.viewer, m.run, m.opened
	return func() tea.Msg {
		answer := seen{look: look}
		if answer.view, answer.err = viewer.View(run); answer.err == nil && id != "" {
			answer.task, answer.err = viewer.Task(run, id)
		}
		return answer
	}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			m.width, m.height = msg.Width, msg.Height
		}
	case due:
		if msg.look == m.looks {
			return m, m.look()
		}
	case seen:
		if msg.look == m.looks {
			return m, m.take(msg)
		}
	case acted:
		if m.acting, m.said, m.failed = false, msg.said, msg.err != nil; m.failed {
			m.said = msg.err.Error()
		}
		return m, m.look()
	case tea.PasteMsg:
		m.write(msg.Content)
	case tea.KeyPressMsg:
		return m, m.press(msg)
	}
	return m, nil
}

func (m *model) take(answer seen) tea.Cmd {
	if m.task, m.trouble = answer.task, ""; answer.err != nil {
		m.trouble = answer.err.Error()
	}
	if answer.view != nil {
		m.show(answer.view)
	}
	wait := pause
	if m.opened != "" {
		wait *= 3 // each look at a task reads its diffs
	}
	return tea.Tick(wait, func(time.Time) tea.Msg { return due{answer.look} })
}

// show takes a new view. The cursor stays with its task, unless it is at the top.
func (m *model) show(view *engine.View) {
	was := m.opened
	if card := m.selected(); card != nil && m.cursor > 0 {
		was = card.ID
	}
	m.view, m.cards = view, make([]*engine.Card, 0, len(view.Cards))
	for _, lane := range []engine.Lane{engine.Attention, engine.AtWork, engine.Queued, engine.Finished} {
		for _, card := range view.Cards {
			if card.Lane == lane {
				m.cards = append(m.cards, card)
			}
		}
	}
	if was != "" {
		m.cursor = max(slices.IndexFunc(m.cards, func(card *engine.Card) bool { return card.ID == was }), 0)
	}
}

// selected is nil if the task that is open has left the list, so that no key acts on another.
func (m *model) selected() *engine.Card {
	if m.cursor < 0 || m.cursor >= len(m.cards) || m.opened != "" && m.cards[m.cursor].ID != m.opened {
		return nil
	}
	return m.cards[m.cursor]
}

func (m *model) View() tea.View {
	m.now = time.Now()
	view := tea.NewView(strings.Join(m.screen(), "\n"))
	view.AltScreen = true
	return view
}
