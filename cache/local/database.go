package local

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the database/sql driver
)

// Why a folder cannot be opened.
var (
	ErrLocked      = errors.New("another Reprise process is using this folder; stop it, or set REPRISE_DATA_DIR to another")
	ErrNewerFormat = errors.New("a newer Reprise wrote this cache; upgrade, or set REPRISE_DATA_DIR to another folder")
)

const (
	databaseFile  = "cache.db"
	lockFile      = "cache.lock"
	formatVersion = 1
	maxReaders    = 4
)

// Rows are found through the catalogue in memory, so the tables need no index
// and a Put writes few pages. A vector has its entry's id.
const schema = `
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

// A commit reaches the operating system but is not synced: it survives the
// process, and a power cut loses the last few without damaging the file.
const writerSettings = `
PRAGMA page_size = 1024;
PRAGMA journal_mode = WAL;
PRAGMA wal_autocheckpoint = 4000;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 16777216;`

// background is the context of every statement. Each is short, and the driver
// would start a goroutine to watch a context that can end.
var background = context.Background()

// database is the SQLite file. Reads may run at any time; the caller lets one
// write run at a time.
type database struct {
	lock   *flock.Flock
	pool   *sql.DB
	writer *sql.Conn

	readEntries, readPoints                        *sql.Stmt
	begin, commit                                  *sql.Stmt
	putEntry, deleteEntry, putVector, deleteVector *sql.Stmt
	putFlag, deleteFlag                            *sql.Stmt
	prepared                                       []*sql.Stmt
}

func openDatabase(dir string) (*database, error) {
	if err := makePrivateFolder(dir); err != nil {
		return nil, err
	}
	db := &database{lock: flock.New(filepath.Join(dir, lockFile))}
	if locked, err := db.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrLocked
	}
	if err := db.connect(filepath.Join(dir, databaseFile)); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

func makePrivateFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A folder that is shared on purpose, or that is another user's, such as
	// a mounted volume, stays as it is. The files in it are private anyway.
	info, err := os.Stat(dir)
	if err == nil && info.Mode()&fs.ModeSticky == 0 {
		_ = os.Chmod(dir, 0o700)
	}
	return err
}

func (db *database) connect(path string) error {
	// SQLite would make the file readable by all. Its log copies this mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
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
	if err := db.migrate(); err != nil {
		return err
	}
	return db.prepare()
}

func (db *database) migrate() error {
	var version int
	if err := db.writer.QueryRowContext(background, "PRAGMA user_version").Scan(&version); err != nil {
		return fmt.Errorf("read %s: %w", databaseFile, err)
	}
	if version > formatVersion {
		return fmt.Errorf("format %d is past %d: %w", version, formatVersion, ErrNewerFormat)
	}
	script := writerSettings
	if version == 0 {
		script += schema
	}
	_, err := db.writer.ExecContext(background, script)
	return err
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
	if err := run(db.begin); err != nil {
		return err
	}
	err := change()
	if err == nil {
		err = run(db.commit)
	}
	if err != nil {
		// This fails where SQLite has rolled back already, as on a full disk.
		_, _ = db.writer.ExecContext(background, "ROLLBACK")
	}
	return err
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
	var busy, logged, moved int
	err := db.writer.QueryRowContext(background, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &logged, &moved)
	if err == nil && busy != 0 {
		return errors.New("deleted text stays in the log while another program reads " + databaseFile)
	}
	return err
}

func (db *database) close() error {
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
	return errors.Join(append(errs, db.lock.Unlock())...)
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
			return err
		}
		visit()
	}
	return rows.Err()
}
