// Package ledger is Bridle's memory: runs, the state of each task, agent calls, events and cached results.
//
// It is one SQLite file, and the only place with SQL. Commits never depend on it: they are in Git.
package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"bridle/internal/fault"
	"bridle/internal/text"
)

// A Ledger is an open database. It is safe for concurrent use.
type Ledger struct {
	db   *sql.DB
	file string

	prepared prepared
}

// A Scope is one task list on one branch. Task states and spend are kept for each.
type Scope struct {
	Branch string `json:"branch"`
	List   string `json:"list"`
}

const fileName, damagedSuffix = "ledger.db", ".damaged"

// migrations holds the step from each schema version to the next. Released steps never change.
func migrations() []string {
	return []string{`
CREATE TABLE runs (
	id INTEGER PRIMARY KEY, branch TEXT NOT NULL, list TEXT NOT NULL, run TEXT NOT NULL
);
CREATE TABLE tasks (
	branch TEXT NOT NULL, list TEXT NOT NULL, key TEXT NOT NULL, record TEXT NOT NULL,
	PRIMARY KEY (branch, list, key)
);
CREATE TABLE calls (
	id INTEGER PRIMARY KEY, branch TEXT NOT NULL, list TEXT NOT NULL, run INTEGER NOT NULL, key TEXT NOT NULL, call TEXT NOT NULL
);
CREATE INDEX calls_by_task ON calls (branch, list, key);
CREATE INDEX calls_by_run ON calls (run);
CREATE TABLE spend (
	branch TEXT NOT NULL, list TEXT NOT NULL, unit TEXT NOT NULL, amount REAL NOT NULL,
	PRIMARY KEY (branch, list, unit)
);
CREATE TABLE events (
	id INTEGER PRIMARY KEY, branch TEXT NOT NULL, list TEXT NOT NULL, run INTEGER NOT NULL, key TEXT NOT NULL, event TEXT NOT NULL
);
CREATE INDEX events_by_task ON events (branch, list, key);
CREATE INDEX events_by_run ON events (run);
CREATE TABLE results (
	id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, result TEXT NOT NULL
);`, `
CREATE TABLE run_spend (
	run INTEGER NOT NULL, unit TEXT NOT NULL, amount REAL NOT NULL,
	PRIMARY KEY (run, unit)
);
INSERT INTO run_spend
	SELECT run, usage.key, sum(usage.value) FROM calls, json_each(call, '$.usage') AS usage GROUP BY run, usage.key;
CREATE TABLE deliveries (
	list TEXT PRIMARY KEY, delivery TEXT NOT NULL
);`}
}

// Open opens the ledger in dir, and creates or migrates it under a file lock.
func Open(dir string) (*Ledger, error) {
	l := &Ledger{file: filepath.Join(dir, fileName)}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, l.explain(err)
	}
	lock := flock.New(filepath.Join(dir, "ledger.lock"))
	if err := lock.Lock(); err != nil {
		return nil, l.explain(err)
	}
	defer lock.Close()
	info, err := os.Stat(l.file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = l.create()
	case err != nil:
		err = l.explain(err)
	case info.Size() == 0:
		// SQLite would take it for a new database, and delete its write-ahead log.
		err = l.explain(errEmpty)
	}
	if err != nil {
		return nil, err
	}
	return l, l.connect(source(l.file))
}

// source keeps SQLite's own cache to 512 KB, since a run seldom reads a page again.
func source(file string) string {
	return (&url.URL{Scheme: "file", Path: file}).String() + "?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(normal)&_pragma=cache_size(-512)"
}

// create builds the database under another name, so that a ledger which exists is whole or damaged, and never half made.
func (l *Ledger) create() error {
	draft := l.file + ".new"
	for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
		_ = os.Remove(draft + suffix)
		// The log of a ledger that was moved aside must not be replayed into this one.
		if err := os.Rename(l.file+suffix, l.file+damagedSuffix+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return l.explain(err)
		}
	}
	if err := l.connect(source(draft)); err != nil {
		return err
	}
	// Closing would also move the log into the file, but would not say if the disk is too full for that.
	_, err := l.db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	if err = errors.Join(err, l.db.Close()); err == nil {
		err = os.Rename(draft, l.file)
	}
	return l.explain(err)
}

// Peek is Open for commands that must leave no trace: with no ledger in dir, it returns an empty one in memory.
func Peek(dir string) (*Ledger, error) {
	if _, err := os.Stat(filepath.Join(dir, fileName)); dir != "" && !errors.Is(err, fs.ErrNotExist) {
		return Open(dir)
	}
	l := &Ledger{}
	return l, l.connect(":memory:")
}

func (l *Ledger) connect(source string) (err error) {
	if l.db, err = driver.Open(source); err != nil {
		return l.explain(err)
	}
	// With one connection, data_version moves only when another process writes.
	l.db.SetMaxOpenConns(1)
	l.prepared.byText = map[string]*sql.Stmt{}
	if err := l.migrate(); err != nil {
		l.abandon()
		return err
	}
	return nil
}

// abandon closes a database that is not to be used, without moving its write-ahead log into it.
func (l *Ledger) abandon() {
	defer l.db.Close()
	if log, err := os.Stat(l.file + "-wal"); err != nil || log.Size() == 0 {
		return
	}
	if conn, err := l.db.Conn(context.Background()); err == nil {
		defer conn.Close()
		_ = conn.Raw(func(raw any) error { // the reason for abandoning it is the error that matters
			_, err := raw.(driver.Conn).Raw().Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
			return err
		})
	}
}

func (l *Ledger) migrate() error {
	var version int
	if err := l.db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return l.explain(err)
	}
	steps := migrations()
	if version > len(steps) {
		return fault.Refuse("%s has format %d, from a newer Bridle; this one reads up to %d", l.file, version, len(steps)).Try("upgrade Bridle")
	}
	if version == len(steps) {
		return nil
	}
	if _, err := l.db.Exec("PRAGMA journal_mode = wal"); err != nil {
		return l.explain(err)
	}
	return l.transact(func(tx *sql.Tx) error {
		for _, step := range steps[max(version, 0):] {
			if _, err := tx.Exec(step); err != nil {
				return err
			}
		}
		_, err := tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(steps)))
		return err
	})
}

// Close closes the database.
func (l *Ledger) Close() error { return l.explain(l.db.Close()) }

// Revision returns a number that changes whenever another process has written to the ledger.
func (l *Ledger) Revision() (revision int64, err error) {
	err = l.db.QueryRow("PRAGMA data_version").Scan(&revision)
	return revision, l.explain(err)
}

func (l *Ledger) transact(do func(*sql.Tx) error) error {
	tx, err := l.db.Begin()
	if err != nil {
		return l.explain(err)
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // the first error is the one that matters
		return l.explain(err)
	}
	return l.explain(tx.Commit())
}

var errUnreadable, errEmpty = errors.New("a row cannot be read"), errors.New("the file is empty")

// explain turns the database's troubles into faults with a way out.
func (l *Ledger) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB), errors.Is(err, errUnreadable), errors.Is(err, errEmpty), errors.Is(err, sqlite3.ERROR):
		return fault.Refuse("the ledger %s is damaged (%w)", l.file, err).
			Try("run `mv %s %s`, then the same command: commits, ticks and refs/bridle/ are safe in Git, and only attempt counts, spend and history are lost",
				text.ShellWord(l.file), text.ShellWord(l.file+damagedSuffix))
	}
	return fault.Refuse("write the ledger %s: %w", l.file, err).Try("check that its disk has room and is writable, then run the same command again")
}

// document stores a value as JSON text.
func document(value any) string {
	data, _ := json.Marshal(value) // the ledger's types hold nothing that JSON cannot
	return string(data)
}

// query decodes the JSON in the single column of every row.
func query[T any](l *Ledger, statement string, args ...any) ([]*T, error) {
	compiled, err := l.prepare(statement)
	if err != nil {
		return nil, err
	}
	rows, err := compiled.Query(args...)
	if err != nil {
		return nil, l.explain(err)
	}
	defer rows.Close()
	var values []*T
	for rows.Next() {
		var data []byte
		value := new(T)
		if err := rows.Scan(&data); err != nil {
			return nil, l.explain(err)
		}
		if err := json.Unmarshal(data, value); err != nil {
			return nil, l.explain(fmt.Errorf("%w: %w", errUnreadable, err))
		}
		values = append(values, value)
	}
	return values, l.explain(rows.Err())
}

// first is query for at most one row; it returns nil for none.
func first[T any](l *Ledger, statement string, args ...any) (*T, error) {
	values, err := query[T](l, statement, args...)
	if len(values) == 0 {
		return nil, err
	}
	return values[0], err
}

func (l *Ledger) exec(statement string, args ...any) error {
	compiled, err := l.prepare(statement)
	if err != nil {
		return err
	}
	_, err = compiled.Exec(args...)
	return l.explain(err)
}
