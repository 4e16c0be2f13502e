package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/reprise-proxy/reprise/internal/breaker"
)

// ErrDamaged reports a SQLite file that is not a whole database.
var ErrDamaged = errors.New("the session file is damaged")

const (
	// firstCheckWait is how long opening waits for a file's first check. That
	// of a large file goes on in the background.
	firstCheckWait = 3 * time.Second
	// The pause between two checks is checkPauseFactor times as long as the last
	// took, and at least minCheckPause.
	minCheckPause    = 3 * time.Second
	checkPauseFactor = 500

	// The log is copied into the file once it is as long as defaultLogBytes.
	defaultLogBytes = 4 << 20
	defaultPageSize = 4096
)

// file is what a SQLite database has on disk. Methods that a DB calls on every
// kind of database accept a nil file.
type file struct {
	path string
	// appender lengthens the file. It stays open as long as the database does,
	// since closing any handle of a file drops all of the process's locks on it.
	appender *os.File
	// readers is a pool of read-only connections, none of which stays open.
	// Whoever uses one holds reading for reading.
	readers *sql.DB
	reading sync.RWMutex
	damaged atomic.Pointer[error]
	// logged is set while the file is known to have a write-ahead log.
	logged atomic.Bool
}

const writerOptions = "_txlock=immediate&_pragma=foreign_keys(1)&_pragma=secure_delete(1)"

func sqliteURI(path string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}

func openSQLite(path, options string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(sqliteURI(path) + "?_pragma=busy_timeout(5000)&" + options)
	if err != nil || path == "" {
		return nil, errAddress
	}
	pool := sql.OpenDB(keepStatements{connector})
	// SQLite has one writer; waiting in the pool is fairer than its polling.
	pool.SetMaxOpenConns(1)
	return pool, nil
}

func (db *DB) openMemory() (err error) {
	db.dialect = sqliteDialect
	db.pool, err = openSQLite("/"+uuid.New().String(), writerOptions+"&vfs=memdb")
	return err
}

func (db *DB) openFile(path string) (err error) {
	db.dialect, db.file = sqliteDialect, &file{path: path}
	logBytes := min(cmp.Or(db.maxLogBytes, defaultLogBytes), defaultLogBytes)
	options := fmt.Sprintf("%s&_pragma=synchronous(NORMAL)&_pragma=wal_autocheckpoint(%d)&_pragma=journal_size_limit(%d)",
		writerOptions, 1+logBytes/defaultPageSize, 2*logBytes)
	if db.pool, err = openSQLite(path, options); err != nil {
		return err
	}
	if db.file.readers, err = openSQLite(path, "mode=ro"); err != nil {
		return err
	}
	db.file.readers.SetMaxOpenConns(0)
	db.file.readers.SetMaxIdleConns(0)
	return nil
}

// prepareFile creates the file if need be, and checks it before anything is written.
func (db *DB) prepareFile(ctx context.Context) error {
	f := db.file
	if f.appender != nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	appender, err := os.OpenFile(f.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	f.appender = appender
	wait, checked := context.WithTimeout(ctx, firstCheckWait)
	db.background.Go(func() { f.checkRegularly(db.life, checked) })
	<-wait.Done()
	return f.damage()
}

func (f *file) close() error {
	if f == nil {
		return nil
	}
	if f.appender != nil {
		f.appender.Close() // an error would repeat that of a write
	}
	return f.readers.Close()
}

// checkRegularly reads the whole file for damage, and calls checked each time.
func (f *file) checkRegularly(ctx context.Context, checked func()) {
	for {
		start := time.Now()
		f.check(ctx)
		checked()
		if f.damage() != nil || !breaker.Sleep(ctx, max(minCheckPause, checkPauseFactor*time.Since(start))) {
			return
		}
	}
}

func (f *file) check(ctx context.Context) {
	f.reading.RLock()
	defer f.reading.RUnlock()
	var verdict string
	if err := f.readers.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		_ = f.note(err) // any other trouble shows when the file is used
	} else if verdict != "ok" {
		f.setDamaged("it fails SQLite's quick_check")
	}
}

// note returns err, or ErrDamaged if that is what it means.
func (f *file) note(err error) error {
	if code := sqliteCode(err); f == nil || code != sqlite3.SQLITE_CORRUPT && code != sqlite3.SQLITE_NOTADB {
		return err
	}
	f.setDamaged(err.Error())
	return f.damage()
}

func (f *file) setDamaged(cause string) {
	f.damaged.CompareAndSwap(nil, new(fmt.Errorf("%w, and is left as it is: %s: %s", ErrDamaged, f.path, cause)))
}

// damage returns ErrDamaged once any has been found. The file is not used after that.
func (f *file) damage() error {
	if f == nil || f.damaged.Load() == nil {
		return nil
	}
	return *f.damaged.Load()
}

// allocate lengthens the file to the size that it will have with the changes of
// tx, which go to the log first. So a full disk fails the transaction, and never
// the checkpoint that empties the log, without which nothing could be deleted.
func (f *file) allocate(tx Tx) error {
	if f == nil {
		return nil
	}
	var pages, pageSize int64
	if err := errors.Join(tx.Row("PRAGMA page_count").Scan(&pages), tx.Row("PRAGMA page_size").Scan(&pageSize)); err != nil {
		return err
	}
	info, err := f.appender.Stat()
	if err == nil && info.Size() < pages*pageSize {
		_, err = f.appender.Write(make([]byte, pages*pageSize-info.Size()))
	}
	return err
}

// sqliteCode returns an error's primary result code, or zero.
func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func isWriteFailure(err error) bool {
	_, allocating := errors.AsType[*fs.PathError](err)
	return allocating || sqliteCode(err) == sqlite3.SQLITE_FULL || sqliteCode(err) == sqlite3.SQLITE_IOERR
}
