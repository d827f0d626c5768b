package engine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/notify"
	"bridle/internal/proc"
	"bridle/internal/secret"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A RunEnd is what the user is told of a run that is over.
type RunEnd struct {
	ledger.Scope
	// Headline is the outcome in one line, and Stopped why the run ended early, if it did.
	Headline, Stopped string
	NeedsPerson       bool
	Usage             task.Usage
}

// NotifyEnded tells the user that a run has ended. Whoever conducts a run calls it once, however many
// sessions that took, and with no lock held, so that the command may start another. Failures go to warn.
func (p *Project) NotifyEnded(end RunEnd, warn func(message string)) {
	if p.Settings.Notify == (config.Notify{}) {
		return
	}
	notice := p.newNotice(notify.RunFinished, end.Scope, withStop(cmp.Or(end.Headline, "the run has ended"), end.Stopped))
	notice.NeedsPerson, notice.Stopped, notice.Usage = end.NeedsPerson, p.withoutSecrets(end.Stopped), end.Usage
	p.newSender(warn).Send(notice)
}

// Conclude is [Project.NotifyEnded] for a run that was this one session, which has ended.
func (s *Session) Conclude(stopped error) {
	if h := s.herald; h != nil {
		needed := h.needsPerson || fault.KindOf(stopped) == fault.Waiting
		s.NotifyEnded(RunEnd{s.run.Scope, h.headline, s.run.Stopped, needed, s.spent}, h.warn)
	}
}

// A herald tells the user of tasks that need them, while a run goes on. A session has one from its
// run_started event on, or for a fleet from the start, so commands that a person waits for, such as `task done`, send nothing.
type herald struct {
	*notify.Sender
	warn        func(message string)
	needsPerson bool
	// headline is that of the run_finished event.
	headline string
}

// proclaim is given each event, with the events' lock held.
func (s *Session) proclaim(event ledger.Event) {
	if s.herald == nil && (event.Kind == ledger.RunStarted || s.errand != nil) && s.Settings.Notify != (config.Notify{}) {
		var said sync.Map
		aloof := s.fork() // its warnings are about no task
		warn := func(message string) {
			if _, again := said.LoadOrStore(message, true); !again {
				aloof.Emit(ledger.Event{Kind: ledger.Warning, Message: message})
			}
		}
		s.herald = &herald{Sender: s.newSender(warn), warn: warn}
	}
	switch h := s.herald; {
	case h == nil:
	case event.Kind == ledger.RunFinished:
		h.headline = event.Message
	case event.Kind == ledger.TaskFinished && (event.Status == task.Waiting || event.Status == task.Blocked):
		notice := s.newNotice(notify.PersonNeeded, s.run.Scope, fmt.Sprintf("task %s needs you; it is %s", event.Task, event.Message))
		h.needsPerson, notice.NeedsPerson, notice.Task, notice.Status = true, true, text.Line(event.Task, 200), event.Status
		h.Queue(notice)
	}
}

func (s *Session) dismissHerald() {
	if s.herald != nil {
		s.herald.Close()
	}
}

func (p *Project) newSender(warn func(string)) *notify.Sender {
	return notify.NewSender(p.Settings.Notify, p.Root, proc.Unsetenv(p.Env, tokenVariable), func(err error) { warn(p.withoutSecrets(err.Error())) })
}

func (p *Project) newNotice(kind notify.Kind, scope ledger.Scope, message string) notify.Notice {
	project := filepath.Base(p.Root)
	notice := notify.Notice{Kind: kind, Time: time.Now(), Project: project, Message: text.Line(p.withoutSecrets("Bridle in "+project+": "+message), 1000)}
	if scope.List != "" { // otherwise the branch is only the name of a lock
		notice.List, notice.Branch = scope.List, scope.Branch
	}
	return notice
}

func (p *Project) withoutSecrets(message string) string {
	if address := p.Settings.Notify.Webhook; address != "" {
		message = strings.ReplaceAll(message, address, "[notify.webhook]")
	}
	return secret.NewMasker(p.Env).Mask(message)
}
