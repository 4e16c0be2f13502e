// Package dataset reads the benchmarks' public data sets.
package dataset

import (
	"compress/gzip"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Read returns the rows of folder/name.jsonl.gz, of which there is at least one.
func Read[Row any](folder, name string) (rows []Row, err error) {
	file, err := os.Open(filepath.Join(folder, name+".jsonl.gz"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	for decoder := jsontext.NewDecoder(text); ; {
		var row Row
		if err := json.UnmarshalDecode(decoder, &row); errors.Is(err, io.EOF) && len(rows) > 0 {
			return rows, nil
		} else if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		rows = append(rows, row)
	}
}
