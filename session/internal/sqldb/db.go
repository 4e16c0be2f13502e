// Package sqldb opens the session database, migrates it and runs transactions,
// alike on SQLite, MySQL and PostgreSQL.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/session/internal/mask"
)

const migrationTimeout = 10 * time.Minute

// Options configure a DB.
type Options struct {
	URL string
	// Key encrypts what is sealed. Nil leaves it in the clear.
	Key *seal.Key
	// Masked turns Mask on.
	Masked bool
	Now    func() time.Time
	// maxLogBytes, if not zero, keeps a SQLite file's log shorter than usual.
	maxLogBytes int64
}

// DB is a database that is reached and migrated on first use, and again on each
// use until that works.
type DB struct {
	Options
	dialect dialect
	pool    *sql.DB
	// file is nil unless the database is a SQLite file.
	file *file
	// keeper is the connection that keeps a database in memory from ending.
	keeper *sql.Conn
	// afterMigration, if set, is the last step of preparing.
	afterMigration func(context.Context) error

	ready     atomic.Bool
	preparing singleflight.Group

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open fails only for a malformed URL.
func Open(options Options) (*DB, error) {
	db := &DB{Options: options}
	if err := db.openPool(); err != nil {
		return nil, err
	}
	db.life, db.stop = context.WithCancel(context.Background())
	return db, nil
}

// Close closes the database.
func (db *DB) Close() error {
	db.stop()
	<-db.preparing.DoChan("", func() (any, error) { return nil, db.life.Err() })
	db.background.Wait()
	if db.keeper != nil {
		db.keeper.Close()
	}
	return errors.Join(db.pool.Close(), db.file.close())
}

// Embedded reports whether the database is SQLite.
func (db *DB) Embedded() bool { return db.dialect == sqliteDialect }

// Health reports why the database cannot be used now, or nil.
func (db *DB) Health(ctx context.Context) error {
	if err := db.await(ctx); err != nil || db.Embedded() && db.life.Err() == nil {
		return err // a ping would only wait its turn for SQLite's one connection
	}
	return db.pool.PingContext(ctx)
}

// await waits for the schema. Callers share one attempt, which outlives them.
func (db *DB) await(ctx context.Context) error {
	if err := db.file.damage(); err != nil || db.ready.Load() {
		return err
	}
	attempt := db.preparing.DoChan("", func() (any, error) {
		if db.ready.Load() || db.life.Err() != nil {
			return nil, db.life.Err()
		}
		ctx, cancel := context.WithTimeout(db.life, migrationTimeout)
		defer cancel()
		err := db.file.note(db.prepare(ctx))
		db.ready.Store(err == nil)
		return nil, err
	})
	select {
	case result := <-attempt:
		return result.Err
	case <-ctx.Done():
		return fmt.Errorf("open the session database: %w", ctx.Err())
	}
}

// prepare connects and brings the schema up to date.
func (db *DB) prepare(ctx context.Context) (err error) {
	switch {
	case db.file != nil:
		if err = db.prepareFile(ctx); err == nil {
			err = db.startLog(ctx)
		}
	case !db.Embedded():
		// A server that accepts connections and says nothing must not use up the
		// time allowed for a migration.
		ping, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		err = db.pool.PingContext(ping)
	case db.keeper == nil:
		db.pool.SetMaxOpenConns(2)
		db.keeper, err = db.pool.Conn(ctx)
	}
	if err != nil {
		return err
	}
	if err := db.migrate(ctx); err != nil || db.afterMigration == nil {
		return err
	}
	return db.afterMigration(ctx)
}

// NowMilli returns the time as the tables hold it.
func (db *DB) NowMilli() int64 { return db.Now().UnixMilli() }

// Mask returns JSON without secrets and card numbers, if masking is on.
func (db *DB) Mask(data []byte) []byte {
	if !db.Masked {
		return data
	}
	return mask.JSON(data)
}

// sealedMark starts encrypted data. What is stored in the clear is JSON, which
// cannot start with it, so a key can be introduced on an existing database.
const sealedMark = 1

// Seal encrypts JSON, if there is a key. Unseal needs the same label.
func (db *DB) Seal(data []byte, label string) []byte {
	if db.Key == nil || len(data) == 0 {
		return data
	}
	return db.Key.Seal([]byte{sealedMark}, data, []byte(label))
}

// Unseal returns what Seal was given.
func (db *DB) Unseal(data []byte, label string) ([]byte, error) {
	if len(data) == 0 || data[0] != sealedMark {
		return data, nil
	}
	return db.Key.Open(data[1:], []byte(label))
}
