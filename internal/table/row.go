package table

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Row is one record of a file.
type Row struct {
	// Line is where the row starts, from 1.
	Line int
	// Sheet is the name of a workbook's sheet, and empty in any other file.
	Sheet string
	Shape *Shape
	// JSON is the whole object in JSON Lines, and nil in a table.
	JSON []byte

	positions map[string]int
	cells     []string
}

func (l *layout) row(line int, cells []string) Row {
	return Row{Line: line, Shape: l.shape, positions: l.positions, cells: cells}
}

// Text returns a cell without the space around it, or "" if the row has none.
// A JSON value other than a string or null comes as JSON.
func (r Row) Text(column Column) string {
	if i, ok := r.positions[column[0]]; ok && i < len(r.cells) {
		return strings.TrimSpace(r.cells[i])
	}
	return ""
}

// Bool reads a cell as people write it, and as spreadsheets translate it.
func (r Row) Bool(column Column) (bool, error) {
	switch strings.ToLower(norm.NFKC.String(r.Text(column))) {
	case "true", "t", "1", "1.0", "yes", "y", "same", "ya", "benar", "はい", "wahr", "vrai", "verdadero":
		return true, nil
	case "false", "f", "0", "0.0", "no", "n", "different", "tidak", "salah", "いいえ", "falsch", "faux", "falso":
		return false, nil
	}
	return false, r.Errorf("%q must be true or false (or 1 or 0, yes or no)", column[0])
}

// Errorf returns an error that names the row's line.
func (r Row) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", r.Place(), fmt.Errorf(format, args...))
}

// Place says where the row stands in its file.
func (r Row) Place() string {
	if r.Sheet != "" {
		return fmt.Sprintf("sheet %q, row %d", r.Sheet, r.Line)
	}
	return fmt.Sprint("line ", r.Line)
}

func (r Row) checkRequired() error {
	for _, column := range r.Shape.Required {
		if r.Text(column) == "" && !r.Shape.Sparse {
			return r.Errorf("%q is empty; fill it in or remove the row", column[0])
		}
	}
	return nil
}
