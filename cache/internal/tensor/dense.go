package tensor

// Dense is a linear layer.
type Dense interface {
	// Apply sets each row of dst to the layer's output for that row of src.
	Apply(dst, src Matrix, s *Scratch)
}

// floatDense is for processors without an 8-bit kernel. Its weights lie panel after panel, in the
// order in which a pass reads them.
type floatDense struct {
	weights, bias []float32
}

// NewFloatDense takes a row of weights for each output.
func NewFloatDense(weights Matrix, bias []float32) Dense {
	return floatDense{inPanels(weights.Values, len(bias)), bias}
}

func (d floatDense) Apply(dst, src Matrix, _ *Scratch) {
	rows, in := src.Rows(), src.Stride
	for out := 0; out < len(d.bias); out += panelWidth {
		Multiply(dst.From(0, out), src.Plain(), Matrix{d.weights[out*in:], panelWidth}, rows, panelWidth, in)
	}
	for row := range rows {
		Add(dst.Row(row), d.bias)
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
