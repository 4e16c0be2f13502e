package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
)

const (
	// maxSheet bounds a spreadsheet's file, and maxUnpacked a workbook's contents.
	maxSheet    = 64 << 20
	maxUnpacked = 512 << 20
)

// Sheet is Rows for a file that is small enough to be kept in a spreadsheet. It
// also reads a workbook (.xlsx), and CSV in the code pages that Excel saves.
func Sheet(file io.Reader, shape *Shape) iter.Seq2[Row, error] {
	content, err := io.ReadAll(io.LimitReader(file, maxSheet+1))
	switch {
	case err != nil:
	case len(content) > maxSheet:
		err = fmt.Errorf("the file is larger than %d MB; split it", maxSheet>>20)
	case bytes.HasPrefix(content, []byte("PK\x03\x04")):
		return workbookRows(content, shape)
	case bytes.HasPrefix(content, []byte("\xd0\xcf\x11\xe0")):
		err = errors.New("this workbook is in the old .xls format or has a password; save it as .xlsx without one")
	default:
		return Rows(bytes.NewReader(fromCodePage(content)), shape)
	}
	return func(yield func(Row, error) bool) { yield(Row{}, err) }
}

var (
	kana = regexp.MustCompile(`\p{Hiragana}{2}`)
	// foreignRun is what another code page, or UTF-8, looks like in Windows-1252.
	foreignRun = regexp.MustCompile(`[^\x00-\x7f]{4}|[ÂÃ][\x{a0}-\x{bf}]|â€|\x00|^ÿþ|^þÿ`)
)

// fromCodePage decodes Japanese and Western Excel's plain "CSV". Anything else
// is left for Rows to read or refuse, since a wrong guess would store nonsense.
func fromCodePage(content []byte) []byte {
	if utf8.Valid(content) {
		return content
	}
	if text, err := japanese.ShiftJIS.NewDecoder().Bytes(content); err == nil && kana.Match(text) && !bytes.ContainsRune(text, utf8.RuneError) {
		return text
	}
	if text, err := charmap.Windows1252.NewDecoder().Bytes(content); err == nil && !foreignRun.Match(text) {
		return text
	}
	return content
}

// workbookRows yields the rows of each visible sheet that has the shape's header.
func workbookRows(content []byte, shape *Shape) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		book, err := excelize.OpenReader(bytes.NewReader(content), excelize.Options{UnzipSizeLimit: maxUnpacked})
		if err != nil {
			yield(Row{}, fmt.Errorf("this is not a workbook (.xlsx) that can be read: %w", err))
			return
		}
		defer book.Close()
		var rows []Row
		for _, name := range book.GetSheetList() {
			if visible, _ := book.GetSheetVisible(name); visible && err == nil {
				rows, err = appendSheet(rows, book, name, shape)
			}
		}
		if err == nil && len(rows) == 0 {
			err = fmt.Errorf("no sheet has rows below a header with the columns %q", shape)
		}
		if err != nil {
			yield(Row{}, err)
			return
		}
		for _, row := range rows {
			if err := row.checkRequired(); !yield(row, err) || err != nil {
				return
			}
		}
	}
}

func appendSheet(rows []Row, book *excelize.File, name string, shape *Shape) ([]Row, error) {
	grid, err := book.GetRows(name)
	if err == nil {
		err = fillMerged(grid, book, name)
	}
	var found *layout
	var header []string
	for i := 0; i < len(grid) && err == nil; i++ {
		switch cells := grid[i]; {
		case found == nil:
			found, err = fit(cells, []*Shape{shape})
			header = cells
		case slices.ContainsFunc(cells, filled) && !slices.Equal(cells, header):
			row := found.row(i+1, cells)
			row.Sheet = name
			rows = append(rows, row)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("sheet %q: %w", name, err)
	}
	return rows, nil
}

// fillMerged repeats a cell that is merged downwards in each of its rows.
func fillMerged(grid [][]string, book *excelize.File, name string) error {
	merged, err := book.GetMergeCells(name, true)
	for _, area := range merged {
		// The library has checked both names.
		column, top, _ := excelize.CellNameToCoordinates(area.GetStartAxis())
		_, bottom, _ := excelize.CellNameToCoordinates(area.GetEndAxis())
		for i := top; i < min(bottom, len(grid)) && 0 < column && column <= len(grid[top-1]); i++ {
			if slices.ContainsFunc(grid[i], filled) {
				grid[i] = append(grid[i], make([]string, max(column-len(grid[i]), 0))...)
				grid[i][column-1] = grid[top-1][column-1]
			}
		}
	}
	return err
}
