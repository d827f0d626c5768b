package mcp

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slow is work that takes some time, and counts how often it is begun and how often cut short.
type slow struct {
	takes      time.Duration
	begun, cut int
}

func (s *slow) work(ctx context.Context) answer {
	s.begun++
	select {
	case <-time.After(s.takes):
		return answer{"rejected", true}
	case <-ctx.Done():
		s.cut++
		return failure(ctx.Err())
	}
}

func TestTheSameCallJoinsSlowWorkAndGetsItsAnswerOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, s := newJobs(t.Context(), patience), &slow{takes: 100 * time.Second}
		defer j.close()
		for range 2 {
			if said := j.await(t.Context(), "done", s.work); said != (answer{text: stillAtWork}) {
				t.Fatalf("before the work is over: %+v", said)
			}
		}
		said := j.await(t.Context(), "done", s.work)
		if !said.failed || !strings.HasPrefix(said.text, "rejected") || !strings.Contains(said.text, "began 1m40s ago") || s.begun != 1 {
			t.Errorf("begun %d times: %+v", s.begun, said)
		}
		s.takes = time.Second
		if said := j.await(t.Context(), "done", s.work); said.text != "rejected" || s.begun != 2 {
			t.Errorf("a later call was given an old answer: %+v", said)
		}
	})
}

func TestWorkEndsWithACancelledCallAndWithTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, s := newJobs(t.Context(), patience), &slow{takes: time.Hour}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if j.await(ctx, "check", s.work); s.cut != 1 {
			t.Error("the work outlived its cancelled call")
		}
		j.await(t.Context(), "check", s.work)
		if j.close(); s.begun != 2 || s.cut != 2 {
			t.Errorf("begun %d times, and cut short %d times; want 2 of each", s.begun, s.cut)
		}
	})
}
