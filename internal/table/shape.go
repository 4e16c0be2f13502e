package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Column lists the names that a column may have, the usual one first. Case,
// width, spaces and punctuation in a header do not count.
type Column []string

// The columns that several commands read.
var (
	Question = Column{"text", "question", "prompt", "query"}
	Answer   = Column{"answer", "response", "completion", "reply"}
)

// Shape is a set of columns that a file may have. Others are ignored.
type Shape struct {
	// Required columns must be there, and filled in every row.
	Required []Column
	Optional []Column
	// Sparse lets a row leave Required columns empty, for its reader to judge.
	Sparse bool
}

func (s *Shape) String() string {
	var names []string
	for _, column := range s.Required {
		names = append(names, column[0])
	}
	return strings.Join(names, ",")
}

func describe(shapes []*Shape) string {
	var each []string
	for _, shape := range shapes {
		each = append(each, fmt.Sprintf("%q", shape))
	}
	return strings.Join(each, " or ")
}

// layout places a shape's columns, by their usual name, among a file's.
type layout struct {
	shape     *Shape
	positions map[string]int
}

// fit returns the layout of the first shape that the names fit, or nil.
func fit(names []string, shapes []*Shape) (*layout, error) {
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = plainName(name)
	}
	for _, shape := range shapes {
		absent := func(c Column) bool { return len(c.positionsIn(plain)) == 0 }
		if slices.ContainsFunc(shape.Required, absent) {
			continue
		}
		l := &layout{shape, map[string]int{}}
		for _, column := range slices.Concat(shape.Required, shape.Optional) {
			if at := column.positionsIn(plain); len(at) == 1 {
				l.positions[column[0]] = at[0]
			} else if len(at) > 1 {
				return nil, fmt.Errorf("both %q and %q could be the column %q; rename one", names[at[0]], names[at[1]], column[0])
			}
		}
		return l, nil
	}
	return nil, nil
}

// Has reports whether a header or a field's name means this column.
func (c Column) Has(name string) bool { return c.positionsIn([]string{plainName(name)}) != nil }

func (c Column) positionsIn(plainNames []string) []int {
	var positions []int
	for i, name := range plainNames {
		if slices.ContainsFunc(c, func(known string) bool { return plainName(known) == name }) {
			positions = append(positions, i)
		}
	}
	return positions
}

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}
