package local

import (
	"errors"
	"fmt"
	"runtime/debug"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var errDamaged = errors.New(databaseFile + " is damaged")

// guard runs calls to SQLite, and notes whether they found the file damaged. On
// such a file the library may also panic, or touch memory that is not mapped.
func (db *database) guard(calls func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("%w: panic of type %T", errDamaged, v) // the value may quote a prompt
		}
		if !errors.Is(err, errDamaged) && showsDamage(err) {
			err = fmt.Errorf("%w: %w", errDamaged, err)
		}
		if errors.Is(err, errDamaged) {
			db.damage.CompareAndSwap(nil, new(err))
		}
	}()
	return calls()
}

func showsDamage(err error) bool {
	switch extendedCode(err) {
	case sqlite3.SQLITE_IOERR_SHORT_READ, sqlite3.SQLITE_IOERR_IN_PAGE, sqlite3.SQLITE_IOERR_CORRUPTFS:
		return true // as when one of its files was cut short while in use
	}
	return sqliteCode(err) == sqlite3.SQLITE_CORRUPT || sqliteCode(err) == sqlite3.SQLITE_NOTADB
}

// damagedIfUnexpected is for the errors of opening a file. There SQLite's
// general error means that a table, a column or the header is not as written.
func damagedIfUnexpected(err error) error {
	if sqliteCode(err) == sqlite3.SQLITE_ERROR {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return err
}

// isFull reports whether err may be for lack of room. SQLite reports a quota, or
// no room for the index of its log, as an I/O error.
func isFull(err error) bool {
	code := sqliteCode(err)
	return code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR && !errors.Is(err, errDamaged)
}

// sqliteCode returns the primary result code in err, or 0.
func sqliteCode(err error) int { return extendedCode(err) & 0xFF }

func extendedCode(err error) int {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code()
	}
	return 0
}
