package ledger

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3/driver"

	"bridle/internal/task"
)

func TestTheSpendOfEachRunIsAddedUpFromFormat1(t *testing.T) {
	dir := t.TempDir()
	db, err := driver.Open(source(filepath.Join(dir, fileName)))
	must(t, err)
	_, err = db.Exec(migrations()[0] + `PRAGMA user_version = 1;
		INSERT INTO calls VALUES
			(1, 'main', 'tasks.md', 1, 'a', '{"usage": {"prompts": 1, "cost_usd": 0.25}}'),
			(2, 'main', 'tasks.md', 1, 'b', '{"usage": {"prompts": 1, "cost_usd": 0.5}}'),
			(3, 'main', 'tasks.md', 1, 'c', '{}'),
			(4, 'main', 'tasks.md', 2, 'c', '{"usage": {"prompts": 1}}')`)
	must(t, err)
	must(t, db.Close())

	l, err := Open(dir)
	must(t, err)
	defer l.Close()
	must(t, l.SaveCall(Scope{"main", "tasks.md"}, "c", &Call{ID: 4, Run: 2, Usage: task.Usage{task.Prompts: 1, "cost_usd": 2}}))
	for run, want := range map[int64]task.Usage{1: {task.Prompts: 2, "cost_usd": 0.75}, 2: {task.Prompts: 1, "cost_usd": 2}, 3: {}} {
		if got, err := l.RunSpend(&Run{ID: run}); err != nil || !maps.Equal(got, want) {
			t.Errorf("run %d spent %v, %v; want %v", run, got, err, want)
		}
	}
}
