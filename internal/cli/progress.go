package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"bridle/internal/ledger"
	"bridle/internal/text"
)

// A progress shows a run's events. On a terminal its last line is live: the task, the stage and
// the time that the task has taken. Elsewhere every event is a plain line.
type progress struct {
	app *app
	// terminal is stderr's descriptor if the live line is shown, or -1.
	terminal int
	done     chan struct{}

	mu       sync.Mutex
	stage    ledger.Event
	activity string
	since    time.Time
}

func (a *app) newProgress() *progress {
	// A reader that goes away must not take the night's run with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	p := &progress{app: a, terminal: -1, done: make(chan struct{}), since: time.Now()}
	if a.canDraw(a.stderr) {
		p.terminal = int(terminalOf(a.stderr).Fd())
		go p.tick()
	}
	return p
}

func (p *progress) tick() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-p.done:
			return
		case <-ticker.C:
			p.mu.Lock()
			p.draw()
			p.mu.Unlock()
		}
	}
}

const clearLine = "\r\x1b[K"

func (p *progress) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.done)
	if p.terminal >= 0 {
		fmt.Fprint(p.app.stderr, clearLine)
	}
	p.terminal = -1
}

func (p *progress) report(event ledger.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.app.json {
		_ = writeJSON(p.app.stdout, event, "") // the ledger has the event, whoever is listening
		return
	}
	switch event.Kind {
	case ledger.TaskStarted:
		p.since = event.Time
		fallthrough
	case ledger.Stage, ledger.Wait:
		p.stage, p.activity = event, ""
	case ledger.Activity:
		p.activity = event.Message
	}
	live := p.terminal >= 0
	transient := event.Kind == ledger.Stage && (live || event.Role == "") || event.Kind == ledger.Activity || event.Kind == ledger.RunFinished
	if live {
		fmt.Fprint(p.app.stderr, clearLine)
	}
	if !transient {
		writeEvent(p.app.stderr, event)
	}
	p.draw()
}

func writeEvent(w io.Writer, event ledger.Event) {
	message := event.Told()
	switch event.Kind {
	case ledger.Warning:
		message = "warning: " + message
	case ledger.Stage:
		if event.Role != "" && event.Attempt > 1 {
			message += fmt.Sprintf(", attempt %d", event.Attempt)
		}
	case ledger.AgentFinished:
		if usage := event.Usage.String(); len(event.Usage) > 1 {
			message += " (" + usage + ")"
		}
	}
	if event.Task != "" {
		message = "[" + event.Task + "] " + message
	}
	fmt.Fprintln(w, event.Time.Local().Format(time.TimeOnly), text.Line(message, 1200))
}

func (p *progress) draw() {
	if p.terminal < 0 || p.stage.Kind == "" {
		return
	}
	status := time.Since(p.since).Round(time.Second).String()
	if p.stage.Task != "" {
		status += fmt.Sprintf(" · task %s, attempt %d", p.stage.Task, p.stage.Attempt)
	}
	if p.stage.Kind == ledger.Wait {
		status += " · " + max(time.Until(p.stage.Until), 0).Round(time.Second).String() + " to wait"
	}
	if status += " · " + p.stage.Message; p.activity != "" {
		status += " · " + p.activity
	}
	columns, _, err := term.GetSize(p.terminal)
	if err != nil || columns <= 0 {
		columns = 80
	}
	fmt.Fprint(p.app.stderr, clearLine+fit(text.Line(status, columns), columns-1))
}

// fit cuts a line to a number of terminal columns, so that it never wraps.
func fit(s string, columns int) string {
	for i, r := range s {
		columns--
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns--
		}
		if columns < 0 {
			return s[:i]
		}
	}
	return s
}

// watching shows the progress of something for as long as it lasts.
func watching[T any](a *app, do func(report func(ledger.Event)) (T, error)) (T, error) {
	progress := a.newProgress()
	defer progress.close()
	return do(progress.report)
}

// reportWaits is for commands whose stdout is one result.
func (a *app) reportWaits(event ledger.Event) { writeEvent(a.stderr, event) }
