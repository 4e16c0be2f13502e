package bert

import "slices"

// panelWidth is how many outputs of a dense layer a kernel computes in one call.
// It is a whole number of vector pairs on every processor.
const panelWidth = 32

// tileRows is how many rows the float kernel multiplies at once.
const tileRows = 4

// matrix holds rows that start stride values apart.
type matrix struct {
	values []float32
	stride int
}

// resize reuses the memory, and leaves the values undefined. It keeps room for
// one more row, since dense layers write rows in pairs.
func (m *matrix) resize(rows, columns int) {
	m.values, m.stride = resized(m.values, (rows+1)*columns)[:rows*columns], columns
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (m matrix) rows() int { return len(m.values) / m.stride }

func (m matrix) row(i int) []float32 { return m.values[i*m.stride:][:m.stride] }

// from returns the part of m below and to the right of a cell.
func (m matrix) from(row, column int) matrix {
	return matrix{m.values[row*m.stride+column:], m.stride}
}

// view reads a matrix by rows or by columns: cell (i, k) is values[i*rowStep+k*columnStep].
type view struct {
	values              []float32
	rowStep, columnStep int
}

func (m matrix) plain() view      { return view{m.values, m.stride, 1} }
func (m matrix) transposed() view { return view{m.values, 1, m.stride} }
