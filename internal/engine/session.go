package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/site"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A Session is one run's hold on a scope: its lock, its row in the ledger, and the means
// to launch agents under the supervisor, the sandbox and the limits.
// Each task that is under way has a session of its own, forked from the run's.
type Session struct {
	*Project
	*common
	Host *site.Host

	// subject is copied into events: the task in hand, if any, and worker the number of its workspace.
	subject ledger.Event
	worker  int
	// hasFloor is set while this session holds the floor.
	hasFloor atomic.Bool
	// paid is set once a prompt has been counted for the session's task.
	paid bool
}

// common is what all the sessions of a run share.
type common struct {
	// floor guards all that tasks share, here and in the runner; see [Session.attend].
	floor   sync.Mutex
	changed sync.Cond

	store  *ledger.Ledger
	run    *ledger.Run
	lock   *ledger.Lock
	logs   string
	report func(ledger.Event)
	// takeBack, if set, keeps git from inheriting the lock any longer.
	takeBack func()

	// errand is set where the run is one worker's part in a fleet's.
	errand *Errand

	// spent is what this run has used.
	spent task.Usage
	// exhausted holds the agents whose quota has run out, and warned what has been said once.
	exhausted map[string]bool
	warned    map[string]bool
	// pauses holds the agents that a provider has turned away.
	pauses      map[string]pause
	limitsAsked bool
	// tools holds what each MCP server that was confirmed has listed, by its command.
	tools map[string][]string
	// unguarded forbids further launches, once an agent has shown that it ignores a policy that the user insists on.
	unguarded error

	// mu guards events, which come from any goroutine.
	mu sync.Mutex
	// trouble is the first error from storing an event.
	trouble error
	herald  *herald
}

// Begin takes the lock on a scope's branch, and makes sure that the processes of any earlier
// run there are gone. Outside a repository the branch is just a name to lock. Progress goes to report.
func (p *Project) Begin(ctx context.Context, scope ledger.Scope, report func(ledger.Event)) (*Session, error) {
	host, warning, err := site.NewHost(cmp.Or(p.CarryFrom, p.Root), p.Settings, p.Env)
	if err != nil {
		return nil, err
	}
	s := &Session{Project: p, Host: host, common: &common{report: report, exhausted: map[string]bool{}, warned: map[string]bool{}, pauses: map[string]pause{}}}
	s.changed.L = &s.floor
	if err := s.hold(ctx, scope); err != nil {
		return nil, err
	}
	if err := s.start(ctx, scope); err != nil {
		s.release()
		return nil, err
	}
	if warning != "" {
		s.warn("%s", warning)
	}
	return s, nil
}

func (s *Session) hold(ctx context.Context, scope ledger.Scope) (err error) {
	if s.store, err = s.durableLedger(); err != nil {
		return err
	}
	dir, err := s.StateDir()
	if err != nil {
		return err
	}
	s.lock, err = ledger.Hold(ctx, dir, scope.Branch)
	if !errors.Is(err, ledger.ErrBusy) {
		return err
	}
	holder := ""
	if run, _ := s.store.LastRun(ledger.Scope{Branch: scope.Branch}); run.Live() {
		holder = fmt.Sprintf(" (pid %d, since %s)", run.Process.PID, run.Started.Local().Format(time.TimeOnly))
	}
	return fault.Refuse("%w %s%s", err, scope.Branch, holder).Try("wait for it, stop it with `bridle cancel`, or land elsewhere with --branch")
}

func (s *Session) start(ctx context.Context, scope ledger.Scope) error {
	if err := proc.Reap(ctx, s.lock.Records); err != nil {
		return err
	}
	previous, err := s.store.LastRunUntil(scope, s.Settings.Until)
	if err != nil {
		return err
	}
	now := time.Now()
	s.run = &ledger.Run{Scope: scope, Process: proc.Self(), Started: now, Settings: s.Settings, Flags: s.flags, Accepts: s.accepts, Deadline: deadline(s.Settings.Until, previous, now)}
	if err := s.store.StartRun(s.run); err != nil {
		return err
	}
	dir, err := s.StateDir()
	if err != nil {
		return err
	}
	s.logs = filepath.Join(dir, "logs", "run-"+strconv.FormatInt(s.run.ID, 10))
	s.Host.Records, s.Host.Logs, s.Host.Report, s.Host.Aside = s.lock.Records, s.logs, s.Emit, s.aside
	if s.Repo != nil {
		s.takeBack = s.Repo.Guard(s.lock.Guard)
		s.Host.ReadOnly = slices.Compact([]string{s.Host.Root, s.Root, s.Repo.CommonDir})
	}
	return s.Host.Open(filepath.Join(filepath.Dir(s.lock.Records), "temp"))
}

// End records why the run stopped, if it stopped early, and gives up the lock.
func (s *Session) End(stopped error) error {
	defer s.dismissHerald()
	defer s.release()
	s.Host.Close()
	if s.run.Ended = time.Now(); errors.Is(stopped, context.Canceled) {
		s.run.Stopped = Interrupted
	} else if stopped != nil {
		s.run.Stopped = s.Host.Masker.Mask(text.Line(stopped.Error(), 1000))
	}
	return s.store.SaveRun(s.run)
}

func (s *Session) release() {
	if s.takeBack != nil {
		s.takeBack()
	}
	s.lock.Release()
}

// Emit stores an event and reports it, with secrets masked and as plain text.
func (s *Session) Emit(event ledger.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Task == "" {
		event.Task, event.Key, event.Attempt, event.Batch = s.subject.Task, s.subject.Key, s.subject.Attempt, s.subject.Batch
	}
	if event.Time, event.Worker = time.Now(), s.worker; s.errand != nil {
		event.Machine, event.Worker = s.errand.Machine, 0
	}
	event.Message = text.Line(s.Host.Masker.Mask(event.Message), 1000)
	event.Detail = text.Clip(text.Plain(s.Host.Masker.Mask(event.Detail)), 16<<10)
	if event.Kind != ledger.Activity && s.trouble == nil {
		s.trouble = s.store.AddEvent(s.run, event)
	}
	s.report(event)
	s.proclaim(event)
}

// focus makes later events and logs those of a task's attempt. A nil record ends that.
func (s *Session) focus(record *ledger.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subject, s.Host.Logs = ledger.Event{}, s.logs
	if record != nil {
		s.subject = ledger.Event{Task: record.ID, Key: record.Key, Attempt: record.State.Attempt}
		s.Host.Logs = filepath.Join(s.logs, text.Slug(record.ID)+"-attempt-"+strconv.Itoa(record.State.Attempt))
	}
}

// include makes later events those of one more task of a batch, until the next focus.
func (s *Session) include(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subject.Batch = append(s.subject.Batch, id)
}

// number makes later events those of a worker. Zero ends that.
func (s *Session) number(worker int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.worker = worker
}

func (s *Session) troubled() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trouble
}

func (s *Session) notice(format string, args ...any) {
	s.Emit(ledger.Event{Kind: ledger.Notice, Message: fmt.Sprintf(format, args...)})
}

// warn says a thing once in a run.
func (s *Session) warn(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !s.warned[message] {
		s.warned[message] = true
		s.Emit(ledger.Event{Kind: ledger.Warning, Message: message})
	}
}
