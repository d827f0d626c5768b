package ledger

import (
	"database/sql"

	"bridle/internal/text"
)

// A Dossier is what a ledger knows of one task, on its way to another ledger.
type Dossier struct {
	Key string `json:"key"`
	// Record is nil for a task that has not been begun, or was reset.
	Record *Record  `json:"record,omitempty"`
	Calls  []*Call  `json:"calls,omitempty"`
	Events []*Event `json:"events,omitempty"`
}

// Dossier returns a task's record, its calls and its newest events.
func (l *Ledger) Dossier(scope Scope, key string) (d Dossier, err error) {
	const mostEvents = 300
	d.Key = key
	if d.Record, err = first[Record](l, "SELECT record FROM tasks WHERE branch = ? AND list = ? AND key = ?", scope.Branch, scope.List, key); err != nil {
		return d, err
	}
	if d.Calls, err = l.Calls(scope, key); err != nil {
		return d, err
	}
	d.Events, err = l.TaskEvents(scope, key)
	d.Events = d.Events[max(len(d.Events)-mostEvents, 0):]
	return d, err
}

// Digests returns, for each task of a scope, a value that changes whenever its dossier does.
func (l *Ledger) Digests(scope Scope) (map[string]string, error) {
	rows, err := l.db.Query(`SELECT key, group_concat(row, '') FROM (
		SELECT key, record AS row FROM tasks WHERE branch = ?1 AND list = ?2
		UNION ALL SELECT key, id || ':' || length(call) FROM calls WHERE branch = ?1 AND list = ?2
		UNION ALL SELECT key, '#' || count(*) FROM events WHERE branch = ?1 AND list = ?2 AND key != '' GROUP BY key
		ORDER BY 1, 2) GROUP BY key`, scope.Branch, scope.List)
	if err != nil {
		return nil, l.explain(err)
	}
	defer rows.Close()
	digests := map[string]string{}
	for rows.Next() {
		var key, all string
		if err := rows.Scan(&key, &all); err != nil {
			return nil, l.explain(err)
		}
		digests[key] = text.Digest(all)
	}
	return digests, l.explain(rows.Err())
}

// Replace puts what other ledgers know of some tasks in place of this one's. Spend is left alone.
func (l *Ledger) Replace(scope Scope, dossiers []Dossier) error {
	if len(dossiers) == 0 {
		return nil
	}
	return l.transact(func(tx *sql.Tx) (err error) {
		for _, d := range dossiers {
			exec := func(statement string, more ...any) {
				if err == nil {
					_, err = tx.Exec(statement, append([]any{scope.Branch, scope.List, d.Key}, more...)...)
				}
			}
			for _, table := range []string{"tasks", "calls", "events"} {
				exec("DELETE FROM " + table + " WHERE branch = ? AND list = ? AND key = ?")
			}
			if d.Record != nil {
				exec("INSERT INTO tasks (branch, list, key, record) VALUES (?, ?, ?, ?)", document(d.Record))
			}
			for _, call := range d.Calls {
				exec("INSERT INTO calls (branch, list, key, run, call) VALUES (?, ?, ?, 0, ?)", document(call))
			}
			for _, event := range d.Events {
				exec("INSERT INTO events (branch, list, key, run, event) VALUES (?, ?, ?, 0, ?)", document(event))
			}
		}
		return err
	})
}
