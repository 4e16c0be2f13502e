package table

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// delimited reads the rows below a header.
type delimited struct {
	*layout
	records    *csv.Reader
	header     []string
	headerLine int
}

// newDelimited returns nil if the line is not a header. The separator is the
// one that makes it one, so commas in the text below cannot mislead.
func newDelimited(in *lines, line string, shapes []*Shape) (*delimited, error) {
	for _, separator := range ",;\t|" {
		header, err := newCSV(strings.NewReader(line), separator).Read()
		if err != nil {
			continue
		}
		found, err := fit(header, shapes)
		if err != nil {
			return nil, lineError(in.number, "%w", err)
		}
		if found != nil {
			return &delimited{found, newCSV(in, separator), header, in.number}, nil
		}
	}
	return nil, nil
}

// newCSV keeps quotes strict: a lenient reader lets one open quote swallow
// the rows after it.
func newCSV(in io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

func (d *delimited) next() (Row, error) {
	for {
		cells, err := d.records.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return Row{}, lineError(d.headerLine+parse.StartLine,
				`a quote is out of place; put the cell in quotes and double those inside it, as in "a 5"" screen"`)
		} else if err != nil {
			return Row{}, err
		}
		closesFence := len(cells) == 1 && cells[0] == fence
		if closesFence || !slices.ContainsFunc(cells, filled) || slices.EqualFunc(cells, d.header, strings.EqualFold) {
			continue
		}
		line, _ := d.records.FieldPos(0)
		row := d.row(d.headerLine+line, cells)
		if slices.ContainsFunc(cells[min(len(cells), d.width()):], filled) {
			return Row{}, row.Errorf("the row has more cells than the header's %d; put a cell that holds %q in quotes",
				d.width(), d.records.Comma)
		}
		return row, nil
	}
}

// width leaves out the nameless columns that a spreadsheet adds on the right.
func (d *delimited) width() int {
	n := len(d.header)
	for !filled(d.header[n-1]) {
		n--
	}
	return n
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }
