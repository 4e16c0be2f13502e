package bert

// dense is a linear layer.
type dense interface {
	// apply sets each row of dst to the layer's output for that row of src.
	apply(dst, src matrix, s *scratch)
}

// floatDense is for processors without an 8-bit kernel. Its weights lie panel after panel, in the
// order in which a pass reads them.
type floatDense struct {
	weights, bias []float32
}

// newFloatDense takes a row of weights for each output.
func newFloatDense(weights matrix, bias []float32) dense {
	return floatDense{inPanels(weights.values, len(bias)), bias}
}

func (d floatDense) apply(dst, src matrix, _ *scratch) {
	rows, in := src.rows(), src.stride
	for out := 0; out < len(d.bias); out += panelWidth {
		multiply(dst.from(0, out), src.plain(), matrix{d.weights[out*in:], panelWidth}, rows, panelWidth, in)
	}
	for row := range rows {
		add(dst.row(row), d.bias)
	}
}

// inPanels transposes each run of panelWidth rows.
func inPanels(values []float32, rows int) []float32 {
	panels, columns := make([]float32, len(values)), len(values)/rows
	for row := range rows {
		panel := panels[row/panelWidth*panelWidth*columns:]
		for i, value := range values[row*columns:][:columns] {
			panel[i*panelWidth+row%panelWidth] = value
		}
	}
	return panels
}
