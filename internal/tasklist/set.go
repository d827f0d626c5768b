package tasklist

import (
	"errors"
	"time"

	"bridle/internal/fault"
	"bridle/internal/task"
)

// ErrTaskGone is wrapped by the error of [Set] when the list no longer holds the task.
var ErrTaskGone = errors.New("no longer in the list")

// A Mark is what to record of a task.
type Mark struct {
	// Done ticks the task; false unticks it.
	Done bool
	// Gates is written with a tick, in lists that keep such fields.
	Gates *Gates
	// At is when, for the files that keep dates. With the zero time, none is written.
	At time.Time
}

// Gates says that Bridle saw the task's test fail and then pass.
type Gates struct {
	TestFile string
}

// Set returns data with t marked, and changes nothing else. It finds t as [List.Find] does.
// If the mark is there already, it returns data itself.
func Set(path string, data []byte, t task.Task, m Mark) ([]byte, error) {
	return new(Loader).Set(path, data, t, m)
}

// A marking is a mark that has been read back, and found to change nothing else.
type marking struct {
	before, after *document
	task          int
	done, gates   bool
}

// Set is the package's [Set]. A run makes each tick more than once, and then reads it and builds the next one on it,
// all for one parse. The caller must not change data or the result.
func (l *Loader) Set(path string, data []byte, t task.Task, m Mark) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before, err := l.parse(path, data)
	if err != nil {
		return nil, err
	}
	i := before.index(t)
	if i < 0 {
		return nil, fault.Input("%s: task %s is %w", path, quoted(t.ID+" "+t.Title), ErrTaskGone).Try("put it back to have it ticked")
	}
	edits := before.markers[i](m)
	if len(edits) == 0 && isDone(before.Tasks[i]) == m.Done {
		return data, nil
	}
	out := before.src.apply(edits)
	if !l.last.after.holds(path, out) && !l.last.before.holds(path, out) {
		l.last = marking{before: before} // so that the older versions can be collected during the parse
	}
	after, err := l.parse(path, out)
	made := marking{before, after, i, m.Done, m.Gates != nil}
	if err != nil || made != l.last && !onlyMarked(before.Tasks, after.Tasks, i, m) {
		return nil, before.src.fault(before.Tasks[i].Line, "task %s cannot be marked without changing more than its mark", quoted(t.ID)).
			Try("give it a plain box or status of its own")
	}
	l.last = made
	return out, nil
}

func isDone(t task.Task) bool { return t.Status == task.Done }

// onlyMarked reports whether task i now has the mark, and all else reads as it did.
func onlyMarked(before, after []task.Task, i int, m Mark) bool {
	if len(before) != len(after) || isDone(after[i]) != m.Done {
		return false
	}
	for j := range before {
		want := before[j]
		want.Line = after[j].Line
		if j == i {
			want.Status = after[j].Status
			if m.Gates != nil {
				want.TestFile = after[j].TestFile
			}
		}
		if !want.Equal(&after[j]) {
			return false
		}
	}
	return true
}
