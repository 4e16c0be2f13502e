package sqldb

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// migrations has a folder for each dialect, whose Nth file makes schema N.
//
//go:embed migrations
var migrations embed.FS

// ErrNewerSchema reports a database that a later version has migrated.
var ErrNewerSchema = errors.New("the session database was written by a newer version of Reprise")

const versionQuery = "SELECT COALESCE(MAX(version_id), 0) FROM reprise_schema"

// migrate brings the schema up to date. Replicas may start together, so it takes
// a lock. Lock and changes share one transaction, as PgBouncer needs them to.
func (db *DB) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations, "migrations/"+string(db.dialect)+"/*.sql")
	if err != nil {
		return err
	}
	var version int
	// A current schema needs neither the lock nor the right to create tables.
	if db.pool.QueryRowContext(ctx, versionQuery).Scan(&version) == nil && version == len(files) {
		return nil
	}
	err = db.transactOn(ctx, db.pool, func(tx Tx) error {
		unlock, err := tx.lockSchema()
		if err != nil {
			return err
		}
		defer unlock()
		return tx.applyMigrations(files)
	})
	if err != nil {
		return err
	}
	return db.Compact(ctx)
}

func (t Tx) lockSchema() (unlock func(), err error) {
	switch t.dialect {
	case postgresDialect:
		err = t.Exec("SELECT pg_advisory_xact_lock(7377473)")
	case mysqlDialect:
		var locked bool
		if err = t.Row("SELECT GET_LOCK('reprise_migrations', 60)").Scan(&locked); err == nil && !locked {
			err = errors.New("another replica is still migrating the session database")
		}
		// MySQL's lock outlasts the transaction, but not a broken connection. The
		// next holder must see the new version, so that is committed first.
		return func() {
			_ = t.Exec("COMMIT")
			_ = t.Exec("SELECT RELEASE_LOCK('reprise_migrations')")
		}, err
	}
	return func() {}, err
}

func (t Tx) applyMigrations(files []string) error {
	if err := t.Exec("CREATE TABLE IF NOT EXISTS reprise_schema (version_id BIGINT NOT NULL PRIMARY KEY, is_applied BOOLEAN NOT NULL)"); err != nil {
		return err
	}
	var version int
	if err := t.Row(versionQuery).Scan(&version); err != nil {
		return err
	}
	if version > len(files) {
		return fmt.Errorf("%w: its schema is %d, and this version knows %d", ErrNewerSchema, version, len(files))
	}
	for ; version < len(files); version++ {
		script, err := migrations.ReadFile(files[version])
		if err != nil {
			return err
		}
		for statement := range strings.SplitSeq(strings.TrimSpace(string(script)), ";\n") {
			if err := t.Exec(statement); err != nil && !isAppliedAlready(err) {
				return fmt.Errorf("migrate to schema %d: %w", version+1, err)
			}
		}
		if err := t.Exec("INSERT INTO reprise_schema (version_id, is_applied) VALUES (?, TRUE)", version+1); err != nil {
			return err
		}
	}
	return nil
}

// isAppliedAlready recognises a column left by a migration that was cut short,
// which MySQL cannot roll back.
func isAppliedAlready(err error) bool {
	const duplicateColumn = 1060
	return errors.Is(err, &mysql.MySQLError{Number: duplicateColumn})
}
