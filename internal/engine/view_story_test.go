package engine

import (
	"testing"
	"time"

	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
)

func minute(n int) time.Time { return time.Date(2030, 1, 1, 0, n, 0, 0, time.UTC) }

// viewOf folds the events of a live run that has some tasks left.
func viewOf(workers, left int, events ...ledger.Event) *View {
	s := story{workers: workers}
	for _, e := range events {
		e.Key = e.Task
		s.add(e, false)
	}
	board, view := &Board{}, &View{Run: &RunInfo{Live: true}}
	for range left {
		board.Entries = append(board.Entries, &Entry{Task: task.Task{Status: task.Pending}})
	}
	s.fill(view, board, true)
	return view
}

func TestTheEstimateCountsAWaitOnceAndNotAsPace(t *testing.T) {
	view := viewOf(1, 3,
		ledger.Event{Time: minute(0), Kind: ledger.TaskStarted, Task: "1"},
		ledger.Event{Time: minute(1), Kind: ledger.Wait, Task: "1", Until: minute(21)},
		ledger.Event{Time: minute(30), Kind: ledger.TaskFinished, Task: "1", Status: task.Done},
		ledger.Event{Time: minute(30), Kind: ledger.TaskStarted, Task: "2"},
		ledger.Event{Time: minute(31), Kind: ledger.Wait, Task: "2", Until: minute(36)},
	)
	if want := minute(30 + 5 + 3*10); !view.Finish.Equal(want) {
		t.Errorf("it ends at %v, want %v", view.Finish, want)
	}
	if w := view.Workers; len(w) != 1 || w[0].Kind != Waiting || !w[0].Until.Equal(minute(36)) {
		t.Errorf("the workers are %+v", w)
	}
}

func TestEachWorkerHasItsOwnTaskAndStage(t *testing.T) {
	view := viewOf(2, 3,
		ledger.Event{Time: minute(0), Kind: ledger.TaskStarted, Task: "c", Worker: 1},
		ledger.Event{Time: minute(0), Kind: ledger.Stage, Task: "c", Message: inMergeQueue},
		ledger.Event{Time: minute(0), Kind: ledger.TaskStarted, Task: "b", Worker: 2},
		ledger.Event{Time: minute(0), Kind: ledger.TaskStarted, Task: "a", Worker: 1},
		ledger.Event{Time: minute(1), Kind: ledger.Stage, Task: "b", Worker: 2, Role: pipeline.Reviewer},
		ledger.Event{Time: minute(2), Kind: ledger.Stage, Task: "a", Worker: 1, Role: pipeline.Implementer},
		// A Stop hook has a check run during the turn, which then goes on.
		ledger.Event{Time: minute(3), Kind: ledger.Stage, Task: "a", Worker: 1},
		ledger.Event{Time: minute(4), Kind: ledger.CheckFinished, Task: "a", Worker: 1},
	)
	w := view.Workers
	if len(w) != 3 || w[2].Stage != "waiting for its turn" || w[0].Task != "a" || w[0].Kind != Writing || !w[0].Since.Equal(minute(2)) || w[1].Task != "b" || w[1].Kind != Judging {
		t.Errorf("the workers are %+v", w)
	}
}
