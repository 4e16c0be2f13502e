package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// DeleteRows reads the ids of deleteBatch rows at a time, and deletes deleteStep
// of them in each transaction.
const deleteBatch, deleteStep = 10_000, 100

// DeleteRows deletes the rows that meet a condition, from a table with the
// column id. It works in steps, so that requests get their turn in between.
func (db *DB) DeleteRows(ctx context.Context, table, condition string, args ...any) (total int, err error) {
	for {
		var ids []string
		err := db.Read(ctx, func(tx Tx) (err error) {
			ids, err = tx.Strings(fmt.Sprintf("SELECT id FROM %s WHERE %s LIMIT %d", table, condition, deleteBatch), args...)
			return err
		})
		if err != nil {
			return total, err
		}
		for step := range slices.Chunk(ids, deleteStep) {
			stepArgs := slices.Clone(args)
			for _, id := range step {
				stepArgs = append(stepArgs, id)
			}
			var deleted int
			err := db.Delete(ctx, func(tx Tx) (err error) {
				deleted, err = tx.Count(fmt.Sprintf("DELETE FROM %s WHERE %s AND id IN (%s)", table, condition, List("?", len(step))), stepArgs...)
				return err
			})
			if err != nil {
				return total, err
			}
			total += deleted
		}
		if len(ids) < deleteBatch { // any that match now were added meanwhile
			return total, nil
		}
	}
}

// Delete is Transact for a transaction that deletes. It works on a full disk
// too, where it calls run a second time.
func (db *DB) Delete(ctx context.Context, run func(Tx) error) error {
	err := db.Transact(ctx, run)
	if db.file == nil || !db.ready.Load() || !isWriteFailure(err) {
		return err
	}
	// The log has no room for the changed pages. With the journal in memory they
	// are overwritten in place, which takes none.
	db.file.reading.Lock()
	defer db.file.reading.Unlock()
	if err := db.stopLog(ctx); err != nil {
		return err
	}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "PRAGMA journal_mode = MEMORY"); err != nil {
		return err
	}
	err = db.transactOn(ctx, conn, run)
	_, modeErr := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA journal_mode = DELETE")
	return errors.Join(err, modeErr)
}

// Compact gives the room of deleted rows back to a SQLite file's disk, and
// empties its log, which still holds their text.
func (db *DB) Compact(ctx context.Context) error {
	if db.file == nil {
		return nil
	}
	if err := db.file.damage(); err != nil {
		return err
	}
	db.file.reading.Lock()
	defer db.file.reading.Unlock()
	// A file shrinks by itself once it has been rebuilt with auto_vacuum. That
	// copies what is in use, so it is done only if that is little.
	var rebuild bool
	err := db.pool.QueryRowContext(ctx, `SELECT auto_vacuum = 0 AND page_count - freelist_count <= MAX(1000, freelist_count)
		FROM pragma_auto_vacuum, pragma_page_count, pragma_freelist_count`).Scan(&rebuild)
	if err != nil {
		return err
	}
	if rebuild {
		// Without room for the copy the file stays as it is, and reuses its free pages.
		_, _ = db.pool.ExecContext(ctx, "PRAGMA auto_vacuum = FULL; VACUUM")
	}
	_, err = db.pool.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	return err
}
