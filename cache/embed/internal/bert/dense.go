package bert

// dense is a linear layer.
type dense interface {
	// apply sets each row of dst to the layer's output for that row of src.
	apply(dst, src matrix, scratch *quantized)
}

// quantized holds rows as 16-bit integers, two to a word: value i of a row in
// the low half, and value i+len/2 in the high half.
type quantized struct {
	pairs []int32
	units []float32           // for each row, the value that 1 stands for
	sums  [][panelWidth]int32 // the rows times one panel
}

// floatDense runs on any processor. Its weights lie panel after panel, in the
// order in which a pass reads them.
type floatDense struct {
	weights, bias []float32
}

// newFloatDense takes a row of weights for each output.
func newFloatDense(weights matrix, bias []float32) floatDense {
	return floatDense{inPanels(weights.values, len(bias)), bias}
}

func (d floatDense) apply(dst, src matrix, _ *quantized) {
	rows, in := src.rows(), src.stride
	for out := 0; out < len(d.bias); out += panelWidth {
		multiplyPanel(dst.from(0, out), src, matrix{d.weights[out*in:], panelWidth}, rows, in)
	}
	for row := range rows {
		add(dst.row(row), d.bias)
	}
}

// inPanels transposes each run of panelWidth rows.
func inPanels[T any](values []T, rows int) []T {
	panels, columns := make([]T, len(values)), len(values)/rows
	for row := range rows {
		panel := panels[row/panelWidth*panelWidth*columns:]
		for i, value := range values[row*columns:][:columns] {
			panel[i*panelWidth+row%panelWidth] = value
		}
	}
	return panels
}
