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
	"bridle/internal/task"
	"bridle/internal/text"
)

// Conclude tells the user that the session's run has ended. It comes after [Session.End], with no lock held,
// so that the notify command may start another run.
func (s *Session) Conclude(stopped error) {
	h := s.herald
	if h == nil || s.Settings.Notify == (config.Notify{}) {
		return
	}
	notice := s.newNotice(notify.RunFinished, s.run.Scope, withStop(cmp.Or(h.headline, "the run has ended"), s.run.Stopped))
	notice.NeedsPerson = h.needsPerson || fault.KindOf(stopped) == fault.Waiting
	notice.Stopped, notice.Usage = s.withoutSecrets(s.run.Stopped), s.spent
	s.newSender(h.warn).Send(notice)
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
	return p.mask(message)
}
