package rig

import (
	"compress/gzip"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Public returns the rows of name.jsonl.gz in the folder that -data names.
// Without that option it skips t, and says so.
func Public[T any](t testing.TB, name string) []T {
	if *data == "" {
		Row(filepath.Base(t.Name()), "left out: needs -data")
		t.SkipNow()
	}
	file, err := os.Open(filepath.Join(*data, name+".jsonl.gz"))
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err, name)
	return Decode[T](t, text)
}

// Decode returns the rows of a JSON Lines text, of which there is at least one.
func Decode[T any](t testing.TB, text io.Reader) (rows []T) {
	for decoder := jsontext.NewDecoder(text); ; {
		var row T
		err := json.UnmarshalDecode(decoder, &row)
		if errors.Is(err, io.EOF) && len(rows) > 0 {
			return rows
		}
		require.NoError(t, err, "row %d", len(rows)+1)
		rows = append(rows, row)
	}
}

// Limit returns the first rows, as many as -rows allows.
func Limit[T any](rows []T) []T {
	if *Rows <= 0 {
		return rows
	}
	return rows[:min(*Rows, len(rows))]
}
