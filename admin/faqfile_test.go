package admin_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise-proxy/reprise/admin"
)

func readFAQ(t *testing.T, file []byte) (pairs []string) {
	t.Helper()
	rows, _, err := admin.ReadFAQ(bytes.NewReader(file))
	require.NoError(t, err)
	for _, row := range rows {
		pairs = append(pairs, row.Question+"="+row.Answer)
	}
	return pairs
}

func encoded(t *testing.T, e encoding.Encoding, text string) []byte {
	file, err := e.NewEncoder().Bytes([]byte(text))
	require.NoError(t, err)
	return file
}

func TestAnFAQIsReadAsExcelSavesIt(t *testing.T) {
	const western = "Shop FAQ;\r\nQuestions;Answers\r\nDelivery;\r\n;\r\n\"What’s the fee?\nHow much?\";£9.99, café included\r\n"
	for _, e := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), charmap.Windows1252} {
		assert.Equal(t, []string{"What’s the fee?=£9.99, café included", "How much?=£9.99, café included"}, readFAQ(t, encoded(t, e, western)), e)
	}
	assert.Equal(t, []string{"送料はいくらですか=無料です。"}, readFAQ(t, encoded(t, japanese.ShiftJIS, "質問,回答\r\n配送,\r\n送料はいくらですか,無料です。\r\n")))
	assert.Equal(t, []string{"Open?=Yes."}, readFAQ(t, []byte("Section,Q,A\nHours,,\n,Open?,Yes.\n")))

	for file, cause := range map[string]string{
		"Q,A\nOpen?,Yes.\nShut?,\n":                                `line 3: "answer" is empty`,
		"Q,A\nMy parcel has not come and I am worried now,\n":      `line 2: "answer" is empty`,
		"Q,A\nDelivery,\n":                                         "no rows",
		"Q,A\nCafé?,caf\xe9\n":                                     "not UTF-8",
		string(encoded(t, charmap.Windows1251, "Q,A\nЦена?,Да\n")): "not UTF-8",
		"PK\x03\x04 and no more":                                   "not a workbook",
	} {
		_, _, err := admin.ReadFAQ(strings.NewReader(file))
		assert.ErrorContains(t, err, cause)
	}
}

func workbook(t *testing.T, edit func(*excelize.File), rows ...[]any) []byte {
	book := excelize.NewFile()
	_, err := book.NewSheet("FAQ")
	require.NoError(t, err)
	require.NoError(t, book.SetCellValue("Sheet1", "A1", "Read me first"))
	for i, row := range rows {
		cell, _ := excelize.CoordinatesToCellName(2, i+3)
		require.NoError(t, book.SetSheetRow("FAQ", cell, &row))
	}
	edit(book)
	file, err := book.WriteToBuffer()
	require.NoError(t, err)
	return file.Bytes()
}

func TestAWorkbookWithSectionsAndMergedAnswersIsRead(t *testing.T) {
	rows := [][]any{{"Q", "A"}, {"Delivery"}, {"How long?", "Two days."}, {"When does it come?"}, {"How many?", 12}}
	merge := func(book *excelize.File) {
		require.NoError(t, book.MergeCell("FAQ", "B4", "C4"))
		require.NoError(t, book.MergeCell("FAQ", "C5", "C6"))
	}
	assert.Equal(t, []string{"How long?=Two days.", "When does it come?=Two days.", "How many?=12"}, readFAQ(t, workbook(t, merge, rows...)))
	_, _, err := admin.ReadFAQ(bytes.NewReader(workbook(t, func(*excelize.File) {}, rows...)))
	assert.ErrorContains(t, err, `sheet "FAQ", row 6: "answer" is empty`)
}
