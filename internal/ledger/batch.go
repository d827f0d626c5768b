package ledger

import "database/sql"

// SaveAll stores several records, or none of them.
func (l *Ledger) SaveAll(scope Scope, records []*Record) error {
	return l.transact(func(tx *sql.Tx) error {
		for _, record := range records {
			if _, err := tx.Exec(saveRecord, scope.Branch, scope.List, record.Key, document(record)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Forget removes a record.
func (l *Ledger) Forget(scope Scope, key string) error {
	return l.exec("DELETE FROM tasks WHERE branch = ? AND list = ? AND key = ?", scope.Branch, scope.List, key)
}
