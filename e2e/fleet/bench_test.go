package fleet

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkFourWorkers reports how many times faster four workers do 24 tasks of 2 s than one does.
func BenchmarkFourWorkers(b *testing.B) {
	timed := func(workers int) float64 {
		m := newTeam(b, tasks(24), "sleep 2\n"+writeOwnFile)
		for i := range workers {
			m.hire(fmt.Sprint("worker-", i))
		}
		start := time.Now()
		// Both runs may have four tasks in hand, so only the workers differ.
		m.sh(run + " -j 4")
		defer m.want(landedTasks, numbers(24))
		return time.Since(start).Seconds()
	}
	for b.Loop() {
		one, four := timed(1), timed(4)
		b.ReportMetric(one, "s-one")
		b.ReportMetric(four, "s-four")
		b.ReportMetric(one/four, "times-faster")
	}
}
