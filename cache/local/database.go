package local

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync/atomic"
	"time"
)

// Why a folder cannot be opened.
var (
	ErrLocked      = errors.New("another Reprise process is using this folder; stop it, or set REPRISE_DATA_DIR to another")
	ErrNewerFormat = errors.New("a newer Reprise wrote this cache; upgrade, or set REPRISE_DATA_DIR to another folder")
)

const (
	databaseFile  = "cache.db"
	formatVersion = 1
	maxReaders    = 4
	pageSize      = 1024
	// maxLogPages is the length at which the log is copied into the file.
	maxLogPages = 4000
	// closeTimeout bounds the wait for a damaged file to close.
	closeTimeout = 2 * time.Second
)

// Rows are found through the catalogue in memory, so the tables need no index
// and a Put writes few pages. A vector has its entry's id.
const schema = `
PRAGMA page_size = 1024;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = MEMORY;
BEGIN;
CREATE TABLE entries (id INTEGER PRIMARY KEY, head BLOB NOT NULL, spacer BLOB, payload BLOB NOT NULL, padding BLOB);
CREATE TABLE vectors (id INTEGER PRIMARY KEY, spacer BLOB, vector BLOB NOT NULL, padding BLOB);
CREATE TABLE flags (name TEXT PRIMARY KEY, until INTEGER NOT NULL) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT;`

// secure_delete alone leaves text behind: when SQLite rebalances a tree, it
// moves rows and does not wipe where they were. It never moves overflow pages,
// so the spacer and the padding put all of a payload or a vector there. By
// SQLite's file format, a row with pages of 1,024 bytes keeps at least 103 in
// the tree, and overflows in whole pages of 1,020.
const (
	putEntry  = `REPLACE INTO entries VALUES (?1, ?2, zeroblob(103 - length(?2)), ?3, zeroblob(1019 - (length(?3) - 1) % 1020))`
	putVector = `REPLACE INTO vectors VALUES (?1, zeroblob(103), ?2, zeroblob(1019 - (length(?2) - 1) % 1020))`
)

// journalMode is SQLite's name for a way to make a transaction atomic.
type journalMode string

const (
	// logged is the usual mode. A commit reaches the operating system but is not
	// synced: it survives the process, and a power cut loses the last few without
	// damaging the file.
	logged journalMode = "WAL"
	// inPlace needs no room beside the file, so it works on a full disk. A crash
	// in the middle of a commit may damage the file.
	inPlace journalMode = "MEMORY"
)

const writerSettings = `
PRAGMA journal_mode = %s;
PRAGMA locking_mode = NORMAL;
PRAGMA wal_autocheckpoint = %d;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = %d;
SELECT 1 FROM flags LIMIT 1;` // a read, which opens the log or gives up the exclusive lock

// background is the context of every statement. Each is short, and the driver
// would start a goroutine to watch a context that can end.
var background = context.Background()

// database is the SQLite file. Reads may run at any time; the caller lets one
// write run at a time.
type database struct {
	mode   journalMode
	file   *os.File // closing it would drop SQLite's locks, so it stays open
	pool   *sql.DB
	writer *sql.Conn
	damage atomic.Pointer[error] // the first sign of it

	readEntries, readPoints                        *sql.Stmt
	begin, commit, pageCount                       *sql.Stmt
	putEntry, deleteEntry, putVector, deleteVector *sql.Stmt
	putFlag, deleteFlag                            *sql.Stmt
	prepared                                       []*sql.Stmt
}

// openDatabase opens or creates the file, in the first of the modes for which
// the disk has room. Its log stays small beside maxBytes.
func openDatabase(path string, maxBytes int64, modes ...journalMode) (db *database, err error) {
	for _, mode := range modes {
		db = &database{mode: mode}
		err = db.guard(func() error { return damagedIfUnexpected(db.connect(path, min(maxLogPages, 1+maxBytes/16/pageSize))) })
		if err == nil {
			return db, nil
		}
		_ = db.close() // err says what went wrong
		if !isFull(err) {
			break
		}
	}
	return nil, err
}

func (db *database) connect(path string, logPages int64) (err error) {
	// SQLite would make the file readable by all. Its log copies this mode.
	if db.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	if db.pool, err = sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_pragma=busy_timeout(5000)"); err != nil {
		return err
	}
	db.pool.SetMaxOpenConns(maxReaders + 1)
	db.pool.SetMaxIdleConns(maxReaders + 1)
	if db.writer, err = db.pool.Conn(background); err != nil {
		return err
	}
	if db.mode == inPlace {
		// Under this lock SQLite reads a log without making an index file for it.
		if err := db.exec("PRAGMA locking_mode = EXCLUSIVE"); err != nil {
			return err
		}
	}
	if err := db.migrate(); err != nil {
		return err
	}
	if err := db.exec(fmt.Sprintf(writerSettings, db.mode, logPages, 4*logPages*pageSize)); err != nil {
		return err
	}
	return db.prepare()
}

func (db *database) exec(script string, args ...any) error {
	_, err := db.writer.ExecContext(background, script, args...)
	return err
}

func (db *database) migrate() error {
	var version int
	if err := db.writer.QueryRowContext(background, "PRAGMA user_version").Scan(&version); err != nil {
		return fmt.Errorf("read %s: %w", databaseFile, err)
	}
	switch {
	case version > formatVersion:
		return fmt.Errorf("format %d is past %d: %w", version, formatVersion, ErrNewerFormat)
	case version == 0:
		return db.exec(schema)
	}
	return nil
}

func (db *database) prepare() error {
	read, write := db.pool.PrepareContext, db.writer.PrepareContext
	for _, s := range []struct {
		stmt    **sql.Stmt
		prepare func(context.Context, string) (*sql.Stmt, error)
		query   string
	}{
		{&db.readEntries, read, "SELECT ids.key, head, payload FROM json_each(?) AS ids CROSS JOIN entries ON entries.id = ids.value"},
		{&db.readPoints, read, "SELECT id, head, vector FROM entries LEFT JOIN vectors USING (id) WHERE id > ? ORDER BY id LIMIT 256"},
		{&db.begin, write, "BEGIN IMMEDIATE"},
		{&db.commit, write, "COMMIT"},
		{&db.pageCount, write, "PRAGMA page_count"},
		{&db.putEntry, write, putEntry},
		{&db.deleteEntry, write, "DELETE FROM entries WHERE id = ?"},
		{&db.putVector, write, putVector},
		{&db.deleteVector, write, "DELETE FROM vectors WHERE id = ?"},
		{&db.putFlag, write, "REPLACE INTO flags VALUES (?, ?)"},
		{&db.deleteFlag, write, "DELETE FROM flags WHERE name = ?"},
	} {
		stmt, err := s.prepare(background, s.query)
		if err != nil {
			return err
		}
		*s.stmt, db.prepared = stmt, append(db.prepared, stmt)
	}
	return nil
}

// transact keeps all of the writes of change or none.
func (db *database) transact(change func() error) error {
	return db.guard(func() error {
		err := run(db.begin)
		if err != nil {
			return err
		}
		if err = change(); err == nil {
			err = db.allocate()
		}
		if err == nil {
			err = run(db.commit)
		}
		if err != nil {
			_ = db.exec("ROLLBACK") // it fails where SQLite has rolled back already, as on a full disk
		}
		return err
	})
}

// allocate makes the file as long as it will be once the log has been copied
// into it. That copy, which a purge needs, then works on a full disk too.
func (db *database) allocate() error {
	if db.mode != logged {
		return nil
	}
	var pages int64
	if err := db.pageCount.QueryRow().Scan(&pages); err != nil {
		return err
	}
	info, err := db.file.Stat()
	if err != nil || info.Size() >= pages*pageSize {
		return err
	}
	if _, err := db.file.WriteAt(make([]byte, pages*pageSize-info.Size()), info.Size()); err != nil {
		return errors.Join(err, db.file.Truncate(info.Size()))
	}
	return nil
}

// shrink gives up to 4 MB of unused pages back to the disk, and reports whether
// there were any. It runs in a transaction.
func (db *database) shrink() (shrunk bool, err error) {
	rows, err := db.writer.QueryContext(background, "PRAGMA incremental_vacuum(4096)")
	if err != nil {
		return false, err
	}
	err = eachRow(rows, nil, func() { shrunk = true })
	return shrunk, err
}

func (db *database) deleteRows(records []*record) error {
	for _, r := range records {
		if err := run(db.deleteEntry, r.id); err != nil {
			return err
		}
		if r.vectorSize > 0 {
			if err := run(db.deleteVector, r.id); err != nil {
				return err
			}
		}
	}
	return nil
}

// scrub empties the write-ahead log, which holds old copies of deleted rows.
func (db *database) scrub() error {
	var busy, inLog, moved int
	err := db.guard(func() error {
		return db.writer.QueryRowContext(background, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &inLog, &moved)
	})
	if err == nil && busy != 0 {
		return errors.New("deleted text stays in the log while another program reads " + databaseFile)
	}
	return err
}

func (db *database) close() error {
	if db.damage.Load() == nil {
		return db.guard(db.release)
	}
	// A panic may have left locks held, which release would wait for.
	done := make(chan error, 1)
	go func() { done <- db.guard(db.release) }()
	select {
	case err := <-done:
		return err
	case <-time.After(closeTimeout):
		return errors.New(databaseFile + " did not close")
	}
}

func (db *database) release() error {
	var errs []error
	for _, stmt := range db.prepared {
		errs = append(errs, stmt.Close())
	}
	if db.writer != nil {
		errs = append(errs, db.writer.Close())
	}
	if db.pool != nil {
		errs = append(errs, db.pool.Close())
	}
	if db.file != nil {
		errs = append(errs, db.file.Close())
	}
	return errors.Join(errs...)
}

func run(stmt *sql.Stmt, args ...any) error {
	_, err := stmt.Exec(args...)
	return err
}

// eachRow scans every row of a query's result into fields and calls visit.
func eachRow(rows *sql.Rows, fields []any, visit func()) error {
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return fmt.Errorf("%w: a row cannot be read", errDamaged) // err would quote it
		}
		visit()
	}
	return rows.Err()
}
