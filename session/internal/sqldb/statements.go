package sqldb

import (
	"context"
	"database/sql/driver"
)

// keepStatements makes connections that compile each statement once. SQLite's
// driver compiles it on every call, which would be a fifth of a turn's time, and
// database/sql cannot prepare one while a transaction holds the only connection.
type keepStatements struct{ driver.Connector }

func (k keepStatements) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := k.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &keepingConn{conn.(sqliteConn), map[string]statement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// maxKeptBytes leaves out statements with long lists of values, which come in
// hundreds of lengths.
const maxKeptBytes = 512

type keepingConn struct {
	sqliteConn
	kept map[string]statement
}

func (c *keepingConn) statement(ctx context.Context, query string) (statement, error) {
	if len(query) > maxKeptBytes {
		return nil, driver.ErrSkip // database/sql prepares it for this call alone
	}
	if c.kept[query] == nil {
		prepared, err := c.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		c.kept[query] = prepared.(statement)
	}
	return c.kept[query], nil
}

func (c *keepingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (c *keepingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}

func (c *keepingConn) Close() error {
	for _, s := range c.kept {
		s.Close() // its error would be that of its last run
	}
	return c.sqliteConn.Close()
}
