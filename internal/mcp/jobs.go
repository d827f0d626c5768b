package mcp

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// jobs lets work take longer than a client will wait for one call. The work goes on, and the same call joins it.
type jobs struct {
	patience time.Duration
	// open lasts as long as the server.
	open    context.Context
	shut    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// unanswered holds the jobs whose answers nobody has had yet, by what was asked.
	unanswered map[string]*job
}

type job struct {
	began  time.Time
	cancel context.CancelFunc
	// answer is set once done is closed.
	done   chan struct{}
	answer answer
}

const stillAtWork = "This is still at work, and has no result yet. Change no file, and call the same tool with the same arguments to go on waiting."

func newJobs(ctx context.Context, patience time.Duration) *jobs {
	j := &jobs{patience: patience, unanswered: map[string]*job{}}
	j.open, j.shut = context.WithCancel(ctx)
	return j
}

// await does the work, or joins what the same call began. A call that the client cancels ends the work.
func (j *jobs) await(ctx context.Context, call string, work func(context.Context) answer) answer {
	job, joined := j.begin(call, work)
	select {
	case <-job.done:
	case <-ctx.Done():
		job.cancel()
		<-job.done
	case <-time.After(j.patience):
		return answer{text: stillAtWork}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.unanswered[call] == job {
		delete(j.unanswered, call)
	}
	said := job.answer
	if joined {
		said.text += fmt.Sprintf("\n\nThis answers the call that began %s ago, and is about the files as they were then.", time.Since(job.began).Round(time.Second))
	}
	return said
}

func (j *jobs) begin(call string, work func(context.Context) answer) (_ *job, joined bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if earlier := j.unanswered[call]; earlier != nil {
		return earlier, true
	}
	ctx, cancel := context.WithCancel(j.open)
	begun := &job{began: time.Now(), cancel: cancel, done: make(chan struct{})}
	j.unanswered[call] = begun
	j.running.Go(func() {
		defer close(begun.done)
		defer cancel()
		begun.answer = work(ctx)
	})
	return begun, false
}

// close ends all work, and waits for it.
func (j *jobs) close() {
	j.shut()
	j.running.Wait()
}
