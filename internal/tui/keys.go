package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"bridle/internal/engine"
	"bridle/internal/text"
)

// keyOf returns the key of a decision about a task.
func keyOf(action engine.Action) string {
	return map[engine.Action]string{engine.Accepting: "a", engine.Rejecting: "x", engine.Retrying: "r", engine.Cancelling: "s"}[action]
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	if name == "ctrl+c" {
		return tea.Quit
	}
	if m.asking != nil {
		return m.answer(key)
	}
	if !m.acting {
		m.said = ""
	}
	page, everything := max(m.height/2, 1), 1<<30
	if by, moves := map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page, "space": page, "home": -everything, "g": -everything, "end": everything, "G": everything,
	}[name]; moves {
		m.move(by)
		return nil
	}
	switch card := m.selected(); {
	case m.opened != "" && (name == "esc" || name == "q" || name == "left"):
		m.opened, m.task = "", nil
		return m.look()
	case name == "q" && m.acting:
		m.said = "Leaving now would cut this short. Wait for it, or press ctrl+c."
	case name == "q":
		return tea.Quit
	case m.opened == "" && card != nil && (name == "enter" || name == "o" || name == "right"):
		m.opened, m.scroll = card.ID, 0
		return m.look()
	case m.opened == "" && (name == "tab" || name == "shift+tab"):
		return m.turn(name == "tab")
	default:
		m.propose(name, card)
	}
	return nil
}

func (m *model) move(by int) {
	if m.opened != "" {
		m.scroll = max(m.scroll+by, 0) // drawing holds it to the end
		return
	}
	m.cursor = max(min(m.cursor+by, len(m.cards)-1), 0)
}

// turn goes to an older run or a newer one, and round.
func (m *model) turn(older bool) tea.Cmd {
	runs := m.view.Runs
	if len(runs) < 2 || m.view.Run == nil {
		return nil
	}
	step := len(runs) - 1
	if older {
		step = 1
	}
	at := slices.IndexFunc(runs, func(run *engine.RunInfo) bool { return run.ID == m.view.Run.ID })
	m.run, m.cursor = runs[(max(at, 0)+step)%len(runs)].ID, 0
	return m.look()
}

// live reports whether there is anything to cancel.
func (m *model) live() bool { return m.view.Run != nil && m.view.Run.Live || len(m.view.Workers) > 0 }

// propose asks whether the decision of a key is meant. The request names its run and task now, so that they cannot change under the question.
func (m *model) propose(key string, card *engine.Card) {
	request := engine.Request{}
	if m.view.Run != nil {
		request.Run = m.view.Run.ID
	}
	for _, action := range []engine.Action{engine.Accepting, engine.Rejecting, engine.Retrying, engine.Cancelling} {
		switch request.Action = action; {
		case action == engine.Cancelling && key == "c" && m.live():
			m.asking = &request
		case action == engine.Cancelling && key == "c":
			m.said, m.failed = "No run is at work.", true
		case key != keyOf(action) || card == nil || m.acting:
			continue
		case slices.Contains(card.Actions, action):
			request.Task, m.asking = card.ID, &request
		default:
			m.said, m.failed = "Task "+card.ID+" is "+string(card.Status)+", so there is nothing to "+string(action)+".", true
		}
		return
	}
}

func takesNote(action engine.Action) bool {
	return action == engine.Retrying || action == engine.Rejecting
}

func (m *model) answer(key tea.KeyPressMsg) tea.Cmd {
	request := *m.asking
	switch name, note := key.String(), takesNote(request.Action); {
	case note && name == "enter", !note && (name == "y" || name == "Y"):
		m.asking, m.acting, m.failed, m.said = nil, true, false, "One moment…"
		if request.Action == engine.Accepting {
			m.said = "Running the checks…"
		}
		return func() tea.Msg {
			said, err := m.viewer.Act(m.ctx, request)
			return acted{said, err}
		}
	case !note || name == "esc":
		m.asking = nil
	case name == "backspace":
		letters := []rune(request.Note)
		m.asking.Note = string(letters[:max(len(letters)-1, 0)])
	default:
		m.write(key.Text)
	}
	return nil
}

func (m *model) write(typed string) {
	if m.asking != nil && takesNote(m.asking.Action) {
		m.asking.Note += text.Plain(typed)
	}
}
