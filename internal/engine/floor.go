package engine

import "context"

// fork returns a session for one more task, with its own events and logs.
func (s *Session) fork() *Session {
	host := *s.Host
	forked := &Session{Project: s.Project, common: s.common, Host: &host}
	host.Logs, host.Report, host.Aside = s.logs, forked.Emit, forked.aside
	return forked
}

// attend runs do with the floor. Tasks run side by side, but only the one that has the floor runs the
// engine's code, so records, limits, the book and the branch need no locks of their own.
// Whatever answers a running agent from another goroutine has to attend too.
func (s *Session) attend(do func()) {
	s.takeFloor()
	defer s.aside()
	do()
}

// aside gives up the floor, if the session has it, until resume is called. It goes round every wait:
// for an agent, a check, a checkout or another task. What was read before it may be stale after it.
func (s *Session) aside() (resume func()) {
	if !s.hasFloor.CompareAndSwap(true, false) {
		return func() {}
	}
	s.floor.Unlock()
	return s.takeFloor
}

// await gives up the floor until a condition holds, or ctx ends. Whoever changes what a condition reads broadcasts on changed.
func (s *Session) await(ctx context.Context, ready func() bool) error {
	defer context.AfterFunc(ctx, func() {
		s.floor.Lock()
		defer s.floor.Unlock()
		s.changed.Broadcast()
	})()
	for ctx.Err() == nil && !ready() {
		s.hasFloor.Store(false)
		s.changed.Wait()
		s.hasFloor.Store(true)
	}
	return ctx.Err()
}

func (s *Session) takeFloor() {
	s.floor.Lock()
	s.hasFloor.Store(true)
}

// passFloor runs do in a goroutine that gets the floor straight from s, so that no other task comes
// between. It returns when s has the floor again.
func (s *Session) passFloor(to *Session, do func()) {
	s.hasFloor.Store(false)
	to.hasFloor.Store(true)
	go func() {
		defer to.aside()
		do()
	}()
	s.takeFloor()
}
