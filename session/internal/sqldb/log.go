package sqldb

import (
	"context"
	"errors"
)

// A file with a write-ahead log cannot even be read without room for the log's
// index. So on a full disk it goes without, until there is room again.

// startLog gives a SQLite file its log, if it has none and the disk has room. It
// leaves that to a later call while the file is being read.
func (db *DB) startLog(ctx context.Context) error {
	f := db.file
	if f == nil || f.logged.Load() || !f.reading.TryLock() {
		return nil
	}
	defer f.reading.Unlock()
	_, err := db.pool.ExecContext(ctx, "PRAGMA journal_mode = WAL; SELECT 1 FROM sqlite_schema LIMIT 1") // the read makes the index
	if isWriteFailure(err) {
		return db.stopLog(ctx)
	}
	f.logged.Store(err == nil)
	return f.note(err)
}

// stopLog copies the log into the file, and deletes it. The caller holds
// file.reading.
func (db *DB) stopLog(ctx context.Context) error {
	db.file.logged.Store(false)
	// Only a file's sole connection can do this.
	db.pool.SetMaxIdleConns(0)
	defer db.pool.SetMaxIdleConns(1)
	// Under this lock SQLite keeps the index in memory.
	sole, err := openSQLite(db.file.path, "_pragma=locking_mode(EXCLUSIVE)")
	if err != nil {
		return err
	}
	_, err = sole.ExecContext(ctx, "PRAGMA journal_mode = MEMORY")
	return errors.Join(err, sole.Close())
}
