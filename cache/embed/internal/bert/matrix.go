package bert

import "slices"

// panelWidth is how many columns of a product a kernel computes in one call.
// It is a whole number of vector pairs on every processor, and one head.
const panelWidth = headWidth

// tileRows is how many rows the kernels multiply at once.
const tileRows = 4

// matrix holds rows that start stride values apart.
type matrix struct {
	values []float32
	stride int
}

// resize reuses the memory, and leaves the values undefined.
func (m *matrix) resize(rows, columns int) {
	m.values, m.stride = resized(m.values, rows*columns), columns
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (m matrix) rows() int { return len(m.values) / m.stride }

func (m matrix) row(i int) []float32 { return m.values[i*m.stride:][:m.stride] }

// from returns the part of m below and to the right of a cell.
func (m matrix) from(row, column int) matrix {
	return matrix{m.values[row*m.stride+column:], m.stride}
}
