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
