package session

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// ErrNewerSchema reports a database that a later version has migrated.
var ErrNewerSchema = errors.New("the session database was written by a newer version of Reprise")

// prepare connects and brings the schema up to date.
func (s *Store) prepare(ctx context.Context) (err error) {
	switch {
	case s.db.dialect != sqliteDialect:
		return s.prepareServer(ctx)
	case s.db.file != "":
		err = createPrivate(s.db.file)
	case s.keeper == nil:
		// Data in memory lives for as long as one connection does.
		s.db.SetMaxOpenConns(2)
		s.keeper, err = s.db.Conn(ctx)
	}
	if err != nil {
		return err
	}
	return s.migrate(ctx)
}

// prepareServer migrates under a lock, since replicas may start together.
func (s *Store) prepareServer(ctx context.Context) error {
	// A server that accepts connections and says nothing must not use up the
	// time allowed for a migration.
	ping, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := s.db.PingContext(ping); err != nil {
		return err
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, s.db.dialect.lock); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := detach(ctx)
		defer cancel()
		_, _ = conn.ExecContext(ctx, s.db.dialect.unlock) // a broken connection holds no lock
	}()
	return s.migrate(ctx)
}

func createPrivate(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	// Closing a file that SQLite has open would drop its locks, hence O_EXCL.
	f, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations/"+s.db.dialect.folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(s.db.dialect.goose, s.db.DB, files,
		goose.WithTableName("reprise_schema"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if found > known {
		return fmt.Errorf("%w: its schema is %d, and this version knows %d", ErrNewerSchema, found, known)
	}
	_, err = provider.Up(ctx)
	return err
}
