package ledger

import (
	"database/sql"
	"sync"
)

// prepared keeps statements compiled, since compiling one takes longer than running it. They close with the database.
type prepared struct {
	mu     sync.Mutex
	byText map[string]*sql.Stmt
}

// prepare needs the ledger's one connection, so it must be called before a transaction and not inside it.
func (l *Ledger) prepare(statement string) (*sql.Stmt, error) {
	l.prepared.mu.Lock()
	defer l.prepared.mu.Unlock()
	if compiled := l.prepared.byText[statement]; compiled != nil {
		return compiled, nil
	}
	compiled, err := l.db.Prepare(statement)
	if err == nil {
		l.prepared.byText[statement] = compiled
	}
	return compiled, l.explain(err)
}
