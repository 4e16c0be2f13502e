// Package tensor has the arithmetic of the embedders and the verifiers: dense
// layers in 8 bits, and a few kernels in floats, for matrices of a few rows.
package tensor

import "slices"

// panelWidth is how many outputs of a dense layer a kernel computes in one call.
// It is a whole number of vector pairs on every processor.
const panelWidth = 32

// tileRows is how many rows the float kernel multiplies at once.
const tileRows = 4

// Matrix holds rows that start stride values apart.
type Matrix struct {
	Values []float32
	Stride int
}

// Resize reuses the memory, and leaves the values undefined. It keeps room for
// one more row, since dense layers write rows in pairs.
func (m *Matrix) Resize(rows, columns int) {
	m.Values, m.Stride = resized(m.Values, (rows+1)*columns)[:rows*columns], columns
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Rows is the number of rows.
func (m Matrix) Rows() int { return len(m.Values) / m.Stride }

// Row returns one row.
func (m Matrix) Row(i int) []float32 { return m.Values[i*m.Stride:][:m.Stride] }

// From returns the part of m below and to the right of a cell.
func (m Matrix) From(row, column int) Matrix {
	return Matrix{m.Values[row*m.Stride+column:], m.Stride}
}

// View reads a matrix by rows or by columns: cell (i, k) is values[i*rowStep+k*columnStep].
type View struct {
	values              []float32
	rowStep, columnStep int
}

// At returns a cell.
func (v View) At(i, k int) float32 { return v.values[i*v.rowStep+k*v.columnStep] }

// Plain reads m by rows.
func (m Matrix) Plain() View { return View{m.Values, m.Stride, 1} }

// Transposed reads m by columns.
func (m Matrix) Transposed() View { return View{m.Values, 1, m.Stride} }

// Norm is the weights of a layer norm.
type Norm struct{ Gain, Bias []float32 }

const normEpsilon = 1e-12
