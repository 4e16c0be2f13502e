// Package table reads the files that users bring: CSV, TSV or JSON Lines,
// gzipped or not, as people and spreadsheets save them. Its errors name the
// line and the cause, and quote no question or answer.
package table

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxLine is the size of the largest request that is cached by default.
	maxLine = 64 << 20
	// maxTitleLines is how many lines of text may stand above a header.
	maxTitleLines = 50

	fence = "```"
)

// ErrEmpty reports a file without rows.
var ErrEmpty = errors.New("the file has no rows")

// Rows yields the rows of a file that has one of the shapes, and stops at the
// first error. A table takes the first shape that its header fits; in JSON
// Lines each object does.
func Rows(file io.Reader, shapes ...*Shape) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		next, err := start(file, shapes)
		empty := true
		for err == nil {
			var row Row
			if row, err = next(); err == nil {
				err = row.checkRequired()
			}
			if err == nil {
				if empty = false; !yield(row, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(Row{}, err)
		} else if empty {
			yield(Row{}, ErrEmpty)
		}
	}
}

// start reads up to the header or the first object, and returns the function
// that reads each row.
func start(file io.Reader, shapes []*Shape) (func() (Row, error), error) {
	in, err := newLines(file)
	if err != nil {
		return nil, err
	}
	firstTitle := 0
	for titles := 0; titles <= maxTitleLines; {
		line, err := in.next()
		if errors.Is(err, io.EOF) && firstTitle > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		text := strings.TrimSpace(line)
		if text == "" {
			continue
		}
		if titles == 0 && text[0] == '{' {
			in.unread(line)
			return func() (Row, error) { return nextObject(in, shapes) }, nil
		}
		if titles == 0 && (text == "[" || strings.HasPrefix(text, "[{")) {
			return nil, lineError(in.number, "this is a JSON array; write one object a line, as jq -c '.[]' does")
		}
		if d, err := newDelimited(in, line, shapes); d != nil || err != nil {
			return d.next, err
		}
		if firstTitle = cmp.Or(firstTitle, in.number); !isRemark(text) {
			titles++
		}
	}
	return nil, lineError(firstTitle, "found no header row here or below; it needs the columns %s", describe(shapes))
}

// isRemark reports whether a line is a comment, or the fence of pasted Markdown.
func isRemark(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, fence)
}

// lines reads a file as checked text, with any line ending.
type lines struct {
	scanner *bufio.Scanner
	number  int
	// rest is what is left of the current line, after unread or a short Read.
	rest string
}

func newLines(file io.Reader) (*lines, error) {
	buffered := bufio.NewReader(file)
	file = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("unpack: %w", err)
		}
	}
	scanner := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLine)
	scanner.Split(lineSplitter())
	return &lines{scanner: scanner}, nil
}

// lineSplitter splits at LF, CRLF and CR. It remembers how far it has looked,
// or a long line would be searched again after every read.
func lineSplitter() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		i := bytes.IndexAny(data[searched:], "\r\n")
		if i < 0 {
			i = len(data) - searched
		}
		end := searched + i
		if searched = end; len(data) == 0 || (!atEOF && end >= len(data)-1 && !bytes.HasSuffix(data, []byte("\n"))) {
			return 0, nil, nil
		}
		searched = 0
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}

func (l *lines) next() (string, error) {
	if line := l.rest; line != "" {
		l.rest = ""
		return line, nil
	}
	more := l.scanner.Scan()
	l.number++
	// Checked first, since the scanner hands over the piece before an error.
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", lineError(l.number, "the line is longer than %d MB", maxLine>>20)
	case err != nil:
		return "", lineError(l.number, "%w", err)
	case !more:
		return "", io.EOF
	}
	line := l.scanner.Text()
	if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
		return "", lineError(l.number, `this is not UTF-8 text, or holds a NUL; save the file as "CSV UTF-8" or JSON Lines`)
	}
	// Joining files leaves byte-order marks in the middle.
	return strings.TrimPrefix(line, "\ufeff") + "\n", nil
}

func (l *lines) unread(line string) { l.rest = line }

// Read lets encoding/csv read the remaining lines.
func (l *lines) Read(p []byte) (int, error) {
	line, err := l.next()
	n := copy(p, line)
	l.unread(line[n:])
	return n, err
}

func lineError(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}
