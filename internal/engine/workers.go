package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/mergequeue"
	"bridle/internal/site"
	"bridle/internal/task"
)

// backlog is how many tasks may be under way for each worker, counting those that wait in the merge queue.
const backlog = 4

// Room returns how many more tasks may start in a run with so many workers, of which some are free.
func Room(workers, free, underWay int) int { return min(free, backlog*workers-underWay) }

// A shift is the tasks that are under way, from when a run starts taking them until none is ready. The floor guards it.
type shift struct {
	*runner
	// ctx ends, by abort, when no task may go on.
	ctx   context.Context //nolint:containedctx // batches outlive the task that sets them off
	abort context.CancelFunc
	// stopped is why no further task is started.
	stopped error

	jobs map[string]*job
	// started counts the jobs that were given a goroutine, and begun those that have had the floor.
	started, begun int
	// stirred is set when another task may be able to start, and ended once one has come to its end.
	stirred, ended bool

	// idle holds the workspaces that no job has, and wanting counts the jobs that wait for one.
	idle    []*workspace
	wanting int
	queue   mergequeue.Queue
	// tried holds the task checks that have run on some base.
	tried map[string]bool
}

// A workspace is one worker's. Their number bounds the agents that run at once.
type workspace struct {
	// site is nil until it is first used.
	site   *site.Site
	number int
}

// A berth is where a job stands among the others of its shift.
type berth struct {
	*shift
	stop context.CancelCauseFunc
	// cancelled is the member that a person has stopped, if any.
	cancelled *job
	// workspace is the one that the job has, or had last; it has it while it is seated.
	workspace *workspace
	seated    bool
	ticket
}

func (r *runner) workers() int { return max(r.Settings.Jobs, 1) }

// hasCompany reports whether other tasks may be under way beside this one.
func (j *job) hasCompany() bool { return j.berth != nil && j.workers() > 1 }

// fork returns a runner for one more task or batch. It has no workspace yet.
func (r *runner) fork() *runner {
	session := r.Session.fork()
	return &runner{Session: session, course: r.course, prover: r.prover.For(session.Host)}
}

// runReady takes tasks, as many at once as there are workers, until none is ready.
func (r *runner) runReady(ctx context.Context) error {
	s := &shift{runner: r, jobs: map[string]*job{}, tried: map[string]bool{}, idle: []*workspace{{r.work, 1}}}
	for number := 2; number <= r.workers(); number++ {
		s.idle = append(s.idle, &workspace{number: number})
	}
	s.ctx, s.abort = context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(s.watch)
	r.attend(func() {
		for s.halt(s.startReady()); len(s.jobs) > 0; s.halt(s.startReady()) {
			s.stirred = false
			_ = r.await(context.WithoutCancel(ctx), func() bool { return s.stirred }) // it waits for every job, whatever happens
		}
	})
	s.abort()
	watching.Wait()
	r.work.Lend(r.Host)
	return s.stopped
}

// watch looks out for what people decide in other processes.
func (s *shift) watch() {
	const interval = 200 * time.Millisecond
	session := s.Session.fork()
	for ticks := time.Tick(interval); ; {
		select {
		case <-s.ctx.Done():
			return
		case <-ticks:
		}
		session.attend(func() {
			s.heedStops()
			if revision, err := s.store.Revision(); err == nil && revision != s.revision {
				s.stir()
			}
		})
	}
}

func (s *shift) stir() {
	s.stirred = true
	s.changed.Broadcast()
}

// halt starts no further task after an error. At a limit, the tasks that are under way go on as far as it lets them,
// since their agents are paid for. Any other fault is likely to be theirs too, and may have left a landing half done.
func (s *shift) halt(err error) {
	switch {
	case err == nil:
	case windsDown(err):
		s.stopped = cmp.Or(s.stopped, err)
	case s.stopped == nil || windsDown(s.stopped):
		s.stopped = err
		s.abort()
	}
}

func windsDown(err error) bool {
	return errors.Is(err, ErrLimit) || errors.Is(err, errSameFailure) || fault.KindOf(err) == fault.Waiting
}

// startReady starts the tasks that may run beside those under way.
func (s *shift) startReady() error {
	room := Room(s.workers(), len(s.idle)-s.wanting, len(s.jobs))
	if s.Once {
		room = min(room, 1-len(s.jobs)-len(s.finished))
	}
	if room <= 0 || s.stopped != nil {
		return nil
	}
	room, err := s.affordable(room)
	if room <= 0 || err != nil {
		return err
	}
	board, err := s.board()
	if err = cmp.Or(err, s.ctx.Err()); err != nil {
		return err
	}
	running := map[string]bool{}
	for _, j := range s.jobs {
		for _, m := range j.members() {
			running[m.task.Key] = true
		}
	}
	for _, indexes := range s.nextGroups(board, s.Options, s.selected, running, room) {
		if err := s.sameFailure(); err != nil && s.ended {
			return err
		}
		var members []*job
		for _, i := range indexes {
			members = append(members, s.fork().newJob(board.Entries[i], board))
		}
		if len(members) > 1 {
			members[0].group = &group{members: members, blame: make([][]evidence.Problem, len(members))}
		}
		s.start(members[0])
	}
	return nil
}

// affordable returns how many of so many tasks have a first prompt left, so that the list's order decides who gets the last ones.
func (s *shift) affordable(tasks int) (int, error) {
	limit, set := s.limits().Spend[task.Prompts]
	if !set {
		return tasks, nil
	}
	spent, err := s.spend(s.run.Scope)
	left := max(int(limit-spent[task.Prompts]), 1) // a task may need no prompt, and one that does reports the limit
	for _, j := range s.jobs {
		if !j.paid {
			left--
		}
	}
	return min(tasks, left), err
}

// nextGroups returns at most so many groups of selected tasks, by their places on the board, that may run beside the running ones.
func (p *Project) nextGroups(board *Board, options Options, selected func(*Entry) bool, running map[string]bool, most int) [][]int {
	items, size := board.items(selected), p.groupSize(options)
	for i, entry := range board.Entries {
		if items[i].Running = running[entry.Key]; size > 1 && items[i].Ready {
			items[i].Party = p.party(board, entry)
		}
	}
	return task.Startable(items, most, size)
}

// start gives a job a workspace and a goroutine. Jobs begin in the order of the list, so that a limit stops the last.
func (s *shift) start(j *job) {
	ctx, stop := context.WithCancelCause(s.ctx)
	j.berth, s.jobs[j.task.Key] = &berth{shift: s, stop: stop}, j
	for _, m := range j.members() {
		s.askedToStop(m) // word that was meant for an earlier run
	}
	j.sit()
	turn := s.started
	s.started++
	go j.attend(func() {
		defer stop(nil)
		_ = j.await(context.WithoutCancel(ctx), func() bool { return s.begun == turn }) // each job before it gets there
		s.begun++
		s.changed.Broadcast()
		if s.stopped == nil {
			s.halt(j.carryOut(ctx))
		}
		j.leaveQueue()
		j.rise()
		delete(s.jobs, j.task.Key)
		s.ended = true
		s.stir()
	})
}

// takeWorkspace waits for a workspace, unless the job has one.
func (j *job) takeWorkspace(ctx context.Context) error {
	p := j.berth
	if p.seated {
		return nil
	}
	p.wanting++
	p.changed.Broadcast()
	err := j.await(ctx, func() bool { return len(p.idle) > 0 })
	if p.wanting--; err == nil {
		j.sit()
	}
	return err
}

// sit takes an idle workspace. The one that the job had before is the quickest to load, and an agent's session is tied to its path.
func (j *job) sit() {
	p := j.berth
	at := max(slices.Index(p.idle, p.workspace), 0)
	p.workspace, p.seated = p.idle[at], true
	p.idle = slices.Delete(p.idle, at, at+1)
	if p.workspace.site == nil {
		p.workspace.site = j.Host.Site(j.Repo, pooled(j.pool, "work", p.workspace.number))
	}
	if j.work = p.workspace.site.Lend(j.Host); j.hasCompany() {
		j.number(p.workspace.number)
	}
}

// rise gives the workspace back. Low numbers go first, so that a short list makes few checkouts.
func (j *job) rise() {
	if p := j.berth; p.seated {
		p.idle, p.seated, j.work = append(p.idle, p.workspace), false, nil
		slices.SortFunc(p.idle, func(a, b *workspace) int { return a.number - b.number })
		j.number(0)
		p.stir()
	}
}

// baseline runs the checks on the base before an agent is paid for. Beside other tasks, the base will have moved by the
// time of the proof, so a task check is tried only if it is a new command and holds nobody up.
func (j *job) baseline(ctx context.Context) error {
	own := j.check
	if own != nil && j.hasCompany() {
		if j.berth.tried[own.Run] || !j.prover.Idle() {
			own = nil
		} else {
			j.berth.tried[own.Run] = true
		}
	}
	return j.prover.Baseline(ctx, j.record.Base, j.task.ID, own)
}
