package engine

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/ledger"
)

func TestDeadline(t *testing.T) {
	at := func(day, hour int) time.Time { return time.Date(2030, 1, day, hour, 0, 0, 0, time.UTC) }
	lastNight := &ledger.Run{Settings: &config.Settings{Until: "07:00"}, Deadline: at(2, 7)}
	for name, c := range map[string]struct {
		until     string
		previous  *ledger.Run
		now, want time.Time
	}{
		"none":                         {"", lastNight, at(2, 8), time.Time{}},
		"later today":                  {"07:00", nil, at(2, 3), at(2, 7)},
		"tomorrow morning":             {"07:00", nil, at(1, 22), at(2, 7)},
		"a restart just after it":      {"07:00", lastNight, at(2, 8), at(2, 7)},
		"the next night":               {"07:00", lastNight, at(2, 22), at(3, 7)},
		"a restart with another clock": {"09:00", lastNight, at(2, 8), at(2, 9)},
	} {
		if got := deadline(c.until, c.previous, c.now); !got.Equal(c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestWaitsGrowAndStayUnderTheCap(t *testing.T) {
	for name, c := range map[string]struct {
		refusal Refusal
		seconds []float64
	}{
		"no reset time":           {Refusal{Ending: agent.Overloaded}, []float64{15, 30, 60}},
		"a reset time gone by":    {Refusal{Ending: agent.RateLimited, RetryAt: time.Unix(1, 0)}, []float64{1, 2, 4, 8, 16, 32}},
		"a reset beyond the cap":  {Refusal{Ending: agent.RateLimited, RetryAt: time.Now().Add(time.Hour)}, nil},
		"a quota has no end time": {Refusal{Ending: agent.Quota}, nil},
	} {
		var waits Patience
		var seconds []float64
		for wait, ok := waits.next(c.refusal, 2*time.Minute, time.Now()); ok; wait, ok = waits.next(c.refusal, 2*time.Minute, time.Now()) {
			seconds = append(seconds, wait.Seconds())
		}
		if diff := cmp.Diff(c.seconds, seconds); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
