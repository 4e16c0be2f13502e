package session

import (
	"context"
	"database/sql"
	"time"
)

// detach lets a write finish although the client has gone.
func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
}

// tx is a transaction whose queries are written with ? placeholders.
type tx struct {
	*Store
	ctx context.Context
	sql *sql.Tx
}

// call runs one request's transaction.
func (s *Store) call(ctx context.Context, run func(tx) error) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	return s.transact(ctx, run)
}

// optional runs a transaction that a request can do without, and that must
// therefore not keep it waiting on a database that is down. After a pause, one
// such call is the breaker's trial.
func (s *Store) optional(ctx context.Context, timeout time.Duration, run func(tx) error) error {
	_, err := s.breaker.Execute(func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		return struct{}{}, s.transact(ctx, run)
	})
	return err
}

func (s *Store) transact(ctx context.Context, run func(tx) error) error {
	if err := s.await(ctx); err != nil {
		return err
	}
	t, err := s.db.BeginTx(ctx, &sql.TxOptions{Isolation: s.db.dialect.isolation})
	if err != nil {
		return err
	}
	defer func() { _ = t.Rollback() }() // does nothing after Commit
	statements := ctx
	if s.db.dialect == sqliteDialect {
		// Watching a context costs two goroutines a statement, and a local file
		// does not hang. The transaction as a whole still ends with ctx.
		statements = context.Background()
	}
	if err := run(tx{s, statements, t}); err != nil {
		return err
	}
	return t.Commit()
}

// count runs a statement and returns the number of rows that it matched.
func (t tx) count(query string, args ...any) (int, error) {
	result, err := t.sql.ExecContext(t.ctx, t.db.dialect.bind(query), args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

func (t tx) exec(query string, args ...any) error {
	_, err := t.count(query, args...)
	return err
}

func (t tx) row(query string, args ...any) *sql.Row {
	return t.sql.QueryRowContext(t.ctx, t.db.dialect.bind(query), args...)
}

// each calls scan for every row of a query.
func (t tx) each(query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := t.sql.QueryContext(t.ctx, t.db.dialect.bind(query), args...)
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
