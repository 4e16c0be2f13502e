package sqldb

import (
	"context"
	"database/sql"
	"strings"
	"time"
)

// callTimeout bounds a request's wait for the database.
const callTimeout = 8 * time.Second

// Tx is a transaction whose queries are written with ? placeholders.
type Tx struct {
	ctx     context.Context
	sql     *sql.Tx
	dialect dialect
}

// Call runs a request's transaction, which finishes even if the client has gone.
func (db *DB) Call(ctx context.Context, run func(Tx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	return db.Transact(ctx, run)
}

// Transact runs a transaction, and commits it unless run fails.
func (db *DB) Transact(ctx context.Context, run func(Tx) error) error {
	if err := db.await(ctx); err != nil {
		return err
	}
	if err := db.startLog(ctx); err != nil {
		return err
	}
	return db.transactOn(ctx, db.pool, func(tx Tx) error {
		if err := run(tx); err != nil {
			return err
		}
		return db.file.allocate(tx)
	})
}

// Read runs a long transaction that writes nothing, and keeps no writer waiting.
func (db *DB) Read(ctx context.Context, run func(Tx) error) error {
	if db.file == nil {
		return db.Transact(ctx, run)
	}
	if err := db.await(ctx); err != nil {
		return err
	}
	db.file.reading.RLock()
	defer db.file.reading.RUnlock()
	return db.transactOn(ctx, db.file.readers, run)
}

// connection is a pool, or one of its connections.
type connection interface {
	BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
}

func (db *DB) transactOn(ctx context.Context, conn connection, run func(Tx) error) (err error) {
	defer func() { err = db.file.note(err) }()
	statements, options := ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	if db.Embedded() {
		// Watching a context costs two goroutines a statement, and a local file
		// does not hang. The transaction as a whole still ends with ctx.
		statements, options = context.Background(), nil
	}
	t, err := conn.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = t.Rollback() }() // does nothing after Commit
	if err := run(Tx{statements, t, db.dialect}); err != nil {
		return err
	}
	return t.Commit()
}

// Count runs a statement and returns the number of rows that it matched.
func (t Tx) Count(query string, args ...any) (int, error) {
	result, err := t.sql.ExecContext(t.ctx, t.dialect.bind(query), args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

// Exec runs a statement.
func (t Tx) Exec(query string, args ...any) error {
	_, err := t.Count(query, args...)
	return err
}

// Row runs a query for one row.
func (t Tx) Row(query string, args ...any) *sql.Row {
	return t.sql.QueryRowContext(t.ctx, t.dialect.bind(query), args...)
}

// Each calls scan for every row of a query.
func (t Tx) Each(query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := t.sql.QueryContext(t.ctx, t.dialect.bind(query), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Strings returns the one column of a query's rows.
func (t Tx) Strings(query string, args ...any) (values []string, err error) {
	err = t.Each(query, args, func(rows *sql.Rows) error {
		values = append(values, "")
		return rows.Scan(&values[len(values)-1])
	})
	return values, err
}

// List repeats item n times, with commas.
func List(item string, n int) string { return strings.Repeat(item+", ", n-1) + item }
