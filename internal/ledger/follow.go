package ledger

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"bridle/internal/text"
)

// InMemory reports whether this is the empty ledger that [Peek] gives where there is none.
func (l *Ledger) InMemory() bool { return l.file == "" }

// RecentRuns returns the newest runs, newest first, without those that only landed an accepted task.
// An empty field of the scope matches any.
func (l *Ledger) RecentRuns(scope Scope, limit int) ([]*Run, error) {
	return query[Run](l, `SELECT json_set(run, '$.id', id) FROM runs
		WHERE ?1 IN ('', branch) AND ?2 IN ('', list) AND run -> '$.accepts' IS NULL ORDER BY id DESC LIMIT ?3`, scope.Branch, scope.List, limit)
}

// RunWithSequels returns a run, followed by those that landed accepted tasks before its scope's next run.
func (l *Ledger) RunWithSequels(id int64) ([]*Run, error) {
	return query[Run](l, `WITH scope AS (SELECT runs.* FROM runs JOIN runs AS one USING (branch, list) WHERE one.id = ?1 AND runs.id >= ?1)
		SELECT json_set(run, '$.id', id) FROM scope
		WHERE id < coalesce((SELECT min(id) FROM scope WHERE id > ?1 AND run -> '$.accepts' IS NULL), id + 1) ORDER BY id`, id)
}

// LastRunWithSequels is [Ledger.RunWithSequels] for the newest run of a scope that did more than land an accepted task.
func (l *Ledger) LastRunWithSequels(scope Scope) ([]*Run, error) {
	recent, err := l.RecentRuns(scope, 1)
	if len(recent) == 0 {
		return nil, err
	}
	return l.RunWithSequels(recent[0].ID)
}

// TaskEventsWithBatches returns a task's events, and among them those of the batches that it was in.
func (l *Ledger) TaskEventsWithBatches(scope Scope, key, id string) ([]*Event, error) {
	return query[Event](l, `WITH own AS (SELECT id, event FROM events WHERE branch = ?1 AND list = ?2 AND key = ?3)
		SELECT event FROM (SELECT * FROM own UNION ALL SELECT id, event FROM events
			WHERE branch = ?1 AND list = ?2 AND key = '' AND id BETWEEN (SELECT min(id) FROM own) AND (SELECT max(id) FROM own)
			AND EXISTS (SELECT 1 FROM json_each(event, '$.batch') WHERE value = ?4)) ORDER BY id`, scope.Branch, scope.List, key, id)
}

// A NumberedEvent is an event with its place in the ledger.
type NumberedEvent struct {
	Number int64  `json:"number"`
	Key    string `json:"key"`
	Event  Event  `json:"event"`
}

// EventsAfter returns the events of a run that come after a number, oldest first.
func (l *Ledger) EventsAfter(run, number int64) ([]*NumberedEvent, error) {
	return query[NumberedEvent](l, `SELECT '{"number":' || id || ',"key":' || json_quote(key) || ',"event":' || event || '}'
		FROM events WHERE run = ? AND id > ? ORDER BY id`, run, number)
}

const (
	// actionSize is the fixed size of an action's file, which lets one write replace it whole.
	actionSize = 1024
	// actionDelay is the longest that an action stays unwritten, and the least time between writes.
	actionDelay = 200 * time.Millisecond
)

func actionFile(log string) string { return strings.TrimSuffix(log, ".log") + ".action" }

// A LatestAction tells other processes what an agent is doing. It is a small file beside the call's log,
// since a row for each action would make every reader of the ledger read it again.
// It is a courtesy, so its errors are dropped.
type LatestAction struct {
	mask func(string) string

	mu      sync.Mutex
	file    *os.File
	text    string
	pending bool
}

// NewLatestAction starts the file that goes with a log.
func NewLatestAction(log string, mask func(string) string) *LatestAction {
	file, _ := os.Create(actionFile(log)) // the methods of a nil file only fail
	return &LatestAction{mask: mask, file: file}
}

// Set replaces the action.
func (a *LatestAction) Set(action string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.text = action; !a.pending {
		a.pending = true
		time.AfterFunc(actionDelay, a.write)
	}
}

func (a *LatestAction) write() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pending = false
	padded := make([]byte, actionSize)
	copy(padded, text.Line(a.mask(a.text), actionSize/4))
	_, _ = a.file.WriteAt(padded, 0)
}

// Close removes the file.
func (a *LatestAction) Close() {
	if a.file != nil {
		a.file.Close()
		os.Remove(a.file.Name())
	}
}

// ReadLatestAction returns what the agent with this log is doing. For one that reports no actions, it is the log's last line.
func ReadLatestAction(log string) string {
	if action, err := os.ReadFile(actionFile(log)); err == nil {
		return text.Line(string(action), actionSize/4)
	}
	tail := strings.TrimSpace(LogTail(log, actionSize))
	return text.Line(tail[strings.LastIndexAny(tail, "\r\n")+1:], actionSize/4)
}

// LogTail returns the whole lines among the last bytes of a log, or "" if it is gone.
func LogTail(log string, size int64) string {
	file, err := os.Open(log)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, short := file.Seek(-size, io.SeekEnd)
	data, _ := io.ReadAll(io.LimitReader(file, size))
	if _, rest, found := strings.Cut(string(data), "\n"); short == nil && found && rest != "" {
		return rest
	}
	return string(data)
}
