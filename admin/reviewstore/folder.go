package reviewstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is a Store with a folder for each table and a file for each row. It
// creates nothing until the first row is put.
type Folder string

// Close does nothing.
func (f Folder) Close() error { return nil }

func (f Folder) path(table, name string) string { return filepath.Join(string(f), table, name) }

func (f Folder) names(_ context.Context, table string) (names []string, err error) {
	files, err := os.ReadDir(f.path(table, ""))
	for _, file := range files {
		names = append(names, file.Name())
	}
	return names, unlessAbsent(err)
}

func (f Folder) get(_ context.Context, table string, names []string) (rows [][]byte, err error) {
	for _, name := range names {
		data, err := os.ReadFile(f.path(table, name))
		if unlessAbsent(err) != nil {
			return nil, err
		}
		rows = append(rows, data)
	}
	return rows, nil
}

func (f Folder) put(_ context.Context, table, name string, value []byte) error {
	if err := os.MkdirAll(f.path(table, ""), 0o700); err != nil {
		return err
	}
	err := os.WriteFile(f.path(table, name), value, 0o600)
	if err != nil {
		_ = os.Remove(f.path(table, name)) // half a row is of no use
	}
	return err
}

func (f Folder) delete(_ context.Context, table string, names []string) error {
	for _, name := range names {
		if err := unlessAbsent(os.Remove(f.path(table, name))); err != nil {
			return err
		}
	}
	return nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
