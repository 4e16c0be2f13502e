package daily

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver
)

const schema = `CREATE TABLE IF NOT EXISTS sheets_v1 (
	sheet TEXT NOT NULL, key TEXT NOT NULL, totals TEXT NOT NULL, PRIMARY KEY (sheet, key)) WITHOUT ROWID`

type fileStore struct {
	path string
	db   *sql.DB
}

// OpenFile returns a Store in a SQLite file, which is created when it is first used.
func OpenFile(path string) (Store, error) {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+
		"?_pragma=busy_timeout(2000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)")
	return &fileStore{path, db}, err
}

func (s *fileStore) close() error { return s.db.Close() }

// transact keeps all of the writes of work or none.
func (s *fileStore) transact(ctx context.Context, work func(*sql.Tx) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", s.path, err)
		}
	}()
	if err := createPrivate(s.path); err != nil {
		return err
	}
	// A commit that a deadline cut short might have happened all the same.
	tx, err := s.db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	if _, err = tx.Exec(schema); err == nil {
		err = work(tx)
	}
	if err != nil {
		_ = tx.Rollback() // it fails where SQLite has rolled back already
		return err
	}
	return tx.Commit()
}

// createPrivate makes an empty file unless there is one. SQLite would let all read it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func (s *fileStore) add(ctx context.Context, b *batch) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		get, err := tx.Prepare("SELECT coalesce((SELECT totals FROM sheets_v1 WHERE sheet = ? AND key = ?), '')")
		if err != nil {
			return err
		}
		put, err := tx.Prepare("REPLACE INTO sheets_v1 VALUES (?, ?, ?)")
		if err != nil {
			return err
		}
		for sheet, rows := range b.Sheets {
			for key, t := range rows {
				var stored string
				if err := get.QueryRow(sheet, key).Scan(&stored); err != nil {
					return err
				}
				before, err := decode(stored)
				if err == nil {
					_, err = put.Exec(sheet, key, before.Plus(t).encode())
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (s *fileStore) read(ctx context.Context, sheets []string, visit func(int, string, Totals)) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for i, sheet := range sheets {
			if err := readSheet(tx, sheet, func(key string, t Totals) { visit(i, key, t) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func readSheet(tx *sql.Tx, sheet string, visit func(string, Totals)) error {
	rows, err := tx.Query("SELECT key, totals FROM sheets_v1 WHERE sheet = ?", sheet)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var key, stored string
		if err := rows.Scan(&key, &stored); err != nil {
			return err
		}
		t, err := decode(stored)
		if err != nil {
			return err
		}
		visit(key, t)
	}
	return rows.Err()
}

func (s *fileStore) prune(ctx context.Context, month string) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec("DELETE FROM sheets_v1 WHERE sheet < ?", month)
		return err
	})
}
