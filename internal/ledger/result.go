package ledger

import (
	"database/sql"

	"bridle/internal/evidence"
)

// keptResults bounds the cache. Only recent trees become baselines.
const keptResults = 500

// Result returns a cached check result, or nil.
func (l *Ledger) Result(key string) (*evidence.Result, error) {
	return first[evidence.Result](l, "SELECT result FROM results WHERE key = ?", key)
}

// SaveResult caches a check result, and drops the oldest.
func (l *Ledger) SaveResult(key string, result evidence.Result) error {
	return l.transact(func(tx *sql.Tx) error {
		if _, err := tx.Exec("INSERT OR REPLACE INTO results VALUES (NULL, ?, ?)", key, document(result)); err != nil {
			return err
		}
		_, err := tx.Exec("DELETE FROM results WHERE id <= (SELECT max(id) FROM results) - ?", keptResults)
		return err
	})
}

// ForgetResults empties the cache.
func (l *Ledger) ForgetResults() error { return l.exec("DELETE FROM results") }
