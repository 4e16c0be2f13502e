package sqldb

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Split returns a DB for some of the tables, whose transactions never wait for a
// connection of db's. On a server that is a second pool. SQLite has one writer
// for each file, so there it is a second file, such as sessions.NAME.db, to
// which any rows of these tables are moved. A table follows those it refers to.
// That file's log stays small beside maxBytes, unless this is zero.
func (db *DB) Split(name string, maxBytes int64, tables ...string) (*DB, error) {
	options := db.Options
	options.maxLogBytes = maxBytes / 16
	if db.file != nil {
		options.URL = "sqlite:" + db.SplitPath(name)
	}
	part, err := Open(options)
	if err == nil && db.file != nil {
		part.afterMigration = func(ctx context.Context) error { return db.moveRows(ctx, part, tables) }
	}
	return part, err
}

// SplitPath returns the file that Split uses, or "" if it uses none.
func (db *DB) SplitPath(name string) string {
	if db.file == nil {
		return ""
	}
	extension := filepath.Ext(db.file.path)
	return strings.TrimSuffix(db.file.path, extension) + "." + name + extension
}

// moveRows copies before it deletes, so it can be run again if it is cut short.
func (db *DB) moveRows(ctx context.Context, to *DB, tables []string) error {
	var found bool
	err := db.Read(ctx, func(tx Tx) error { return tx.Row("SELECT EXISTS (SELECT 1 FROM " + tables[0] + ")").Scan(&found) })
	if err != nil || !found {
		return err
	}
	if err := db.copyRows(ctx, to, tables); err != nil {
		return err
	}
	// The checkpoint syncs the copy to disk.
	if err := to.Compact(ctx); err != nil {
		return err
	}
	for _, table := range slices.Backward(tables) {
		if _, err := db.DeleteRows(ctx, table, "TRUE"); err != nil {
			return err
		}
	}
	return db.Compact(ctx)
}

func (db *DB) copyRows(ctx context.Context, to *DB, tables []string) error {
	conn, err := to.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	db.file.reading.RLock()
	defer db.file.reading.RUnlock()
	if _, err := conn.ExecContext(ctx, "ATTACH ? AS source", sqliteURI(db.file.path)+"?mode=ro"); err != nil {
		return err
	}
	// If this fails, so does the next ATTACH, which reports it.
	defer func() { _, _ = conn.ExecContext(context.WithoutCancel(ctx), "DETACH source") }()
	for _, table := range tables {
		if _, err := conn.ExecContext(ctx, "INSERT OR IGNORE INTO main."+table+" SELECT * FROM source."+table); err != nil {
			return err
		}
	}
	return nil
}
